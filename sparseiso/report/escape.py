"""Keeping a user's text as text in each output format. statsmodels' tables escape too little for that."""

import re
import unicodedata

_LATEX = {
    **{character: "\\" + character for character in "&%$#_{}"},
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    '"': r"\texttt{\char34}",
    "`": r"\textasciigrave{}",
    "[": "{[}",  # after a line break these three would be read as its arguments
    "]": "{]}",
    "*": "{*}",
    "≤": r"$\le$",
    "≥": r"$\ge$",
    "−": "$-$",
}
_GREEK = re.compile(r"GREEK (SMALL|CAPITAL) LETTER (\w+)")
# LaTeX has a command only for the capitals that look unlike a Latin letter.
_GREEK_CAPITALS = {"gamma", "delta", "theta", "lambda", "xi", "pi", "sigma", "upsilon", "phi", "psi", "omega"}
# Grave, acute, circumflex, tilde, diaeresis, ring, caron and cedilla.
_PLAIN_ACCENTS = "\u0300\u0301\u0302\u0303\u0308\u030a\u030c\u0327"
NUMBER = re.compile(r"[-+<]?(\d[\d,]*\.?\d*|\.\d+|inf)(e[-+]?\d+)?%?")  # as the tables print one


def one_line(text: str) -> str:
    """Control characters, line breaks among them, become spaces."""
    return "".join(" " if unicodedata.category(character) in ("Cc", "Zl", "Zp") else character for character in text)


def latex(text: str) -> str:
    """Text that pdflatex sets with no packages. A character that it has no glyph for is shown by its code point."""
    return re.sub("-(?=-)", "-{}", "".join(map(_latex_character, unicodedata.normalize("NFC", text))))


def _latex_character(character: str) -> str:
    if character in _LATEX:
        return _LATEX[character]
    parts = unicodedata.normalize("NFD", character)
    accented = ord(character) < 0x180 and len(parts) == 2 and parts[1] in _PLAIN_ACCENTS
    if character.isascii() or accented or character in "ßæÆøØœŒłŁ°±µ²³×÷£€§–—‘’“”\u00a0":
        return character
    if greek := _GREEK.fullmatch(unicodedata.name(character, "")):
        letter = greek[2].lower().replace("lamda", "lambda")
        if greek[1] == "SMALL" and "α" <= character <= "ω" and letter != "omicron":
            return f"$\\{letter}$"
        if greek[1] == "CAPITAL" and letter in _GREEK_CAPITALS:
            return f"$\\{letter.title()}$"
    return f"{{[}}U+{ord(character):04X}{{]}}"


def spreadsheet(text: str) -> str:
    """A leading apostrophe stops a spreadsheet from running text as a formula."""
    return "'" + text if text.lstrip()[:1] in ("=", "+", "-", "@") and not NUMBER.fullmatch(text) else text


def mathtext(text: str) -> str:
    """For matplotlib, which sets what lies between two dollar signs as mathematics."""
    return one_line(text).replace("$", r"\$")
