"""Checks of what callers pass, with errors that name the value and what is allowed."""

import difflib
import importlib
import math
import numbers
import operator
import reprlib
from collections.abc import Collection, Iterable, Iterator, Sized
from contextlib import contextmanager
from itertools import islice
from types import ModuleType
from typing import Any, TypeVar

import numpy as np

Item = TypeVar("Item")
MOST_ITEMS, MOST_ITERATED = 10_000_000, 1_000_000  # of a collection, and of what has no length


def whole_number(name: str, value: Any, low: int, high: int | None = None) -> int:
    try:
        number = None if isinstance(value, bool | np.bool_) else operator.index(value)
    except TypeError:
        number = None
    if number is None or number < low or (high is not None and number > high):
        allowed = f"of at least {low}" if high is None else f"from {low} to {high}"
        raise ValueError(f"{name} must be an integer {allowed}, not {reprlib.repr(value)}")
    return number


def finite_number(name: str, value: Any) -> float:
    if isinstance(value, bool) or not isinstance(value, numbers.Real) or not math.isfinite(value):
        raise ValueError(f"{name} must be a finite number, not {reprlib.repr(value)}")
    return float(value)


def flag(name: str, value: Any) -> bool:
    if not isinstance(value, bool | np.bool_):
        raise ValueError(f"{name} must be True or False, not {reprlib.repr(value)}")
    return bool(value)


def one_of(name: str, value: Any, allowed: Collection[str]) -> str:
    if not isinstance(value, str) or value not in allowed:
        choices = ", ".join(map(repr, allowed))
        raise ValueError(f"{name} must be one of {choices}, not {reprlib.repr(value)}")
    return str(value)


def known_names(
    kind: str, names: Iterable[Any], allowed: Collection[str], error: type[Exception] = ValueError
) -> None:
    for name in names:
        if name not in allowed:
            close = difflib.get_close_matches(str(name), allowed, n=1)
            hint = f" (did you mean {close[0]!r}?)" if close else ""
            raise error(f"unknown {kind} {name!r}{hint}; allowed: {', '.join(allowed)}")


def listed(name: str, items: Iterable[Item], most: int = MOST_ITEMS) -> list[Item]:
    """The items of an argument, which may be endless."""
    if not isinstance(items, Iterable) or getattr(items, "ndim", 1) == 0:
        raise ValueError(f"{name} must be a list, not {reprlib.repr(items)}")
    if isinstance(items, Sized):
        # The length of a range can be too large for `len`.
        is_long = bool(items[most:]) if isinstance(items, range) else len(items) > most
    else:
        most = min(most, MOST_ITERATED)
        items = list(islice(items, most + 1))
        is_long = len(items) > most
    if is_long:
        hint = f"; a list may have {MOST_ITEMS:,}" if most == MOST_ITERATED else ""
        raise ValueError(f"{name} has more than {most:,} items, which is the limit{hint}")
    return list(items)


@contextmanager
def extra(name: str) -> Iterator[None]:
    """If an import inside fails, say how to install the extra that provides it."""
    try:
        yield
    except ModuleNotFoundError as error:
        raise ModuleNotFoundError(
            f'{error.name} is not installed; run: pip install "solitaire-env[{name}]"',
            name=error.name,
        ) from None


def import_extra(module: str, name: str) -> ModuleType:
    with extra(name):
        return importlib.import_module(module)


def printable(text: str) -> str:
    """Text from a user, which must not steer the terminal."""
    return "".join(character if character.isprintable() else "?" for character in text)
