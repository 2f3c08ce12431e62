"""Dates that a file's reader left as text. As a factor, their levels would be ones that no later row has.

They are known by their shape, since pandas' parser also takes labels such as "May", "T1" and "3rd" for dates.
"""

import re
from collections.abc import Sequence

_DAY, _MONTH, _YEAR = r"(?:0?[1-9]|[12]\d|3[01])", r"(?:0?[1-9]|1[0-2])", r"(?:1[6-9]|2[01])\d\d"
_NAMED = (
    r"(?:jan(?:uary)?|feb(?:ruary)?|mar(?:ch)?|apr(?:il)?|may|june?|july?|aug(?:ust)?|sep(?:t|tember)?|oct(?:ober)?"
    r"|nov(?:ember)?|dec(?:ember)?)\.?"
)
_GAP = r"[-/., ]{0,2}"
_NTH = rf"{_DAY}(?:st|nd|rd|th)?"
_SHAPES = (
    rf"{_YEAR}[-/.]{_MONTH}[-/.]{_DAY}",
    rf"{_YEAR}\d{{4}}(?=[t ]\d)",  # 20240131T1030
    rf"{_DAY}[-/.] ?{_DAY}[-/.] ?{_YEAR}",
    rf"{_DAY}[-/]{_DAY}[-/]\d\d",
    rf"(?=\d\d\.\d\d){_DAY}\.{_MONTH}\.\d\d",  # but not the version 1.2.10
    rf"(?:{_NTH}{_GAP}{_NAMED}|{_NAMED}{_GAP}{_NTH}[-/., ]){_GAP}(?:{_YEAR}|\d\d)",
    rf"{_YEAR}{_GAP}{_NAMED}(?:{_GAP}{_DAY})?",
    # Months, quarters and weeks.
    rf"{_NAMED}(?:{_GAP}{_YEAR}|-\d\d)|{_MONTH}/{_YEAR}|{_YEAR}(?:[-/](?=\d\d){_MONTH}|m{_MONTH})",
    rf"{_YEAR}[- ]?(?:q[1-4]|w\d\d?)|q[1-4][- ]?{_YEAR}",
)
_WEEKDAY = r"(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*\.?,? "
_TIME = r"(?:t|:|,? +(?:at )?)\d\d?(?:[:.]?\d\d|\s?[ap]m).{0,40}"
_DATE = re.compile(rf"(?:{_WEEKDAY})?(?:{'|'.join(_SHAPES)})(?:{_TIME})?", re.IGNORECASE)
_MOST_TRIED = 1000  # only a cap on the work


def date_among(labels: Sequence[str]) -> str | None:
    """One of the labels, if most of them are dates. The rest may be words such as "unknown"."""
    tried = labels[:: 1 + len(labels) // _MOST_TRIED]
    dates = [label for label in tried if _DATE.fullmatch(label.strip())]
    return dates[0] if 2 * len(dates) > len(tried) else None
