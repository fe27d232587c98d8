"""The one error and the one warning that input can cause."""

import reprlib
import sys
import traceback
import warnings
from collections.abc import Iterable
from itertools import islice, takewhile
from numbers import Real
from pathlib import Path
from typing import Any


class InputError(ValueError):
    """Input that cannot be used. The message names the cause and the remedy."""


class DataWarning(UserWarning):
    """Input that can be used, but may not mean what its owner thinks."""


def warn(message: str) -> None:
    """A `DataWarning`, shown at the user's own line."""
    package = str(Path(__file__).parents[1])
    callers = (frame.f_code.co_filename for frame, _ in traceback.walk_stack(sys._getframe()))
    inside = sum(1 for _ in takewhile(lambda file: file.startswith(package), callers))
    warnings.warn(message, DataWarning, stacklevel=inside + 1)


def quote(value: object) -> str:
    """A user's value for a message: in quotes, short, and with control characters spelled out."""
    shortener = reprlib.Repr()
    shortener.maxstring = 60
    return shortener.repr(str(value))


def some(values: Iterable[object], limit: int = 5) -> str:
    """The first few values, quoted."""
    first = [quote(value) for value in islice(values, limit + 1)]
    return ", ".join(first[:limit]) + (", …" if len(first) > limit else "")


def whole(name: str, value: Any, least: int, most: int) -> int:
    """A count as an integer, such as 100 for 1e2."""
    if not (isinstance(value, Real) and least <= float(value) <= most and value % 1 == 0):
        raise InputError(f"--{name} is {value}; give a whole number from {least} to {most:,}.")
    return int(float(value))
