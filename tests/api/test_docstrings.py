"""Every public callable can be used from its docstring alone."""

import inspect
import re
from typing import get_args

import pytest

import sparseiso as si
import sparseiso.sklearn
from sparseiso.datasets.bundled import Name


def public():
    for module in (si, si.datasets, sparseiso.sklearn):
        for name in module.__all__:
            if not callable(thing := getattr(module, name)):
                continue
            yield name, thing
            for member, method in inspect.getmembers(thing, inspect.isfunction) if inspect.isclass(thing) else ():
                if not member.startswith("_") and method.__module__.startswith("sparseiso."):
                    yield f"{name}.{member}", method


def parameters(thing):
    """Users make estimators, but never results or warnings."""
    if inspect.isclass(thing) and not hasattr(thing, "fit"):
        return set()
    return set(inspect.signature(thing).parameters) - {"self"}


def documented(doc):
    section = re.search(r"^Parameters\n-+\n(.*?)(?=^[\w ]+\n---|\Z)", doc, re.MULTILINE | re.DOTALL)
    described = re.findall(r"^([\w*, ]+?)(?: : .*)?\n    \S", section[1] if section else "", re.MULTILINE)
    return {name.strip("* ") for names in described if not names.startswith(" ") for name in names.split(",")}


@pytest.mark.parametrize("thing", [pytest.param(thing, id=name) for name, thing in public()])
def test_a_public_callable_describes_each_parameter(thing):
    doc = inspect.cleandoc(thing.__doc__ or "")
    assert documented(doc) == parameters(thing)
    assert doc


def test_the_type_of_a_data_sets_name_lists_them_all():
    with pytest.raises(si.InputError) as refusal:
        si.datasets.load("?")
    assert set(re.findall(r"'(\w+)'", str(refusal.value))) == set(get_args(Name))
