"""Checks of what a caller passes. Each error names the argument, and never quotes a key."""

import operator
import os
import re
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import SupportsIndex, TypeVar

from ._errors import UnaskedError

T = TypeVar("T")

_SURROGATE = re.compile("[\ud800-\udfff]")
_YEAR = 365 * 24 * 3600


def text(value: object, name: str) -> str:
    if not isinstance(value, str):
        raise _invalid(f"{name} must be a str, not {type(value).__name__}")
    # Python's own error for this would hold the whole text.
    if _SURROGATE.search(value):
        message = f"{name} has a lone surrogate, which UTF-8 cannot hold"
        raise UnaskedError("invalid-input", message, safe_to_retry=False)
    return value


def optional_text(value: object, name: str) -> str | None:
    return None if value is None else text(value, name)


def credential(value: object, name: str) -> tuple[str, str]:
    if not isinstance(value, tuple | list) or len(value) != 2:
        raise _invalid(f"{name} must be a username and a password")
    return text(value[0], f"{name}[0]"), text(value[1], f"{name}[1]")


def whole(value: object, name: str, least: int = 0, bits: int = 64) -> int:
    if isinstance(value, SupportsIndex) and not isinstance(value, bool):
        number = operator.index(value)
        if least <= number < 2**bits:
            return number
    raise _invalid(f"{name} must be a whole number, at least {least} and below 2**{bits}")


def seconds(value: object, name: str) -> float:
    if isinstance(value, bool) or not isinstance(value, int | float) or not 0 < value <= _YEAR:
        raise _invalid(f"{name} must be a number of seconds, above 0 and at most a year")
    return value


def each(values: object, name: str, check: Callable[[object, str], T]) -> list[T]:
    # A str is iterable too, and its letters would be looked up one by one.
    if isinstance(values, str | bytes) or not isinstance(values, Iterable):
        raise _invalid(f"{name} must be a list or another iterable, not {type(values).__name__}")
    return [check(value, f"{name}[{at}]") for at, value in enumerate(values)]


def public_key(value: object, name: str) -> bytes:
    digits = text(value, name)
    if not re.fullmatch("[0-9a-fA-F]{64}", digits):
        raise _invalid(f"{name} must have 64 hexadecimal digits")
    return bytes.fromhex(digits)


def path(value: object, name: str) -> str:
    if not isinstance(value, str | os.PathLike):
        raise _invalid(f"{name} must be a path, not {type(value).__name__}")
    return os.fsdecode(value)


def file_contents(value: object, name: str) -> bytes:
    try:
        return Path(path(value, name)).read_bytes()
    except (OSError, ValueError) as error:
        raise _invalid(f"cannot read {name}: {error}") from error


def _invalid(message: str) -> UnaskedError:
    return UnaskedError("invalid-input", message)
