"""Strict reading of the objects in a rule file, and the writing of what JSON lacks."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import Any, TypeVar

from abstain._backends.texts import one_spelling
from abstain._errors import InputError, shown, unknown
from abstain._goals import checks

T = TypeVar("T")
Reader = Callable[[str, Any], T]
"""Checks a JSON value, given its path for messages. The functions of `checks` are readers."""


def category(key: Any) -> Any:
    """A category as JSON. One of another type, such as a date, is matched by its text anyway."""
    is_plain = type(key) in (str, bool, int) or (type(key) is float and math.isfinite(key))
    return key if is_plain or key is None else one_spelling(str(key))


class Fields:
    """A JSON object whose every key must be read exactly once."""

    def __init__(self, path: str, value: Any) -> None:
        if not isinstance(value, dict):
            raise InputError(f"{path or 'it'} must be a JSON object, not {shown(value)}.")
        self._path, self._left, self._read = path, dict(value), list[str]()

    def take(self, key: str, read: Reader[T]) -> T:
        """The value of a key that must be there."""
        if key not in self._left:
            raise InputError(f"the key {shown(self._at(key))} is missing.{self._misspelt(key)}")
        self._read.append(key)
        return read(self._at(key), self._left.pop(key))

    def maybe(self, key: str, read: Reader[T]) -> T | None:
        """The value of a key that may be absent or null."""
        self._left.setdefault(key, None)
        return self.take(key, lambda path, value: None if value is None else read(path, value))

    def done(self) -> None:
        """Refuse any key that nobody asked for."""
        for key in self._left:
            raise unknown("key", key, self._read, self._path)

    def _at(self, key: str) -> str:
        return f"{self._path}.{key}" if self._path else key

    def _misspelt(self, key: str) -> str:
        from difflib import get_close_matches

        near = get_close_matches(key, [k[:100] for k in self._left], n=1, cutoff=0.75)
        return f" Is {shown(near[0])} a misspelling of it?" if near else ""


def record(read: Callable[[Fields], T]) -> Reader[T]:
    """A reader of an object, from a function that takes its fields."""

    def reader(path: str, value: Any) -> T:
        fields = Fields(path, value)
        result = read(fields)
        fields.done()
        return result

    return reader


def each(read: Reader[T]) -> Reader[tuple[T, ...]]:
    """A reader of a list."""

    def reader(path: str, value: Any) -> tuple[T, ...]:
        if not isinstance(value, list):
            raise InputError(f"{path} must be a list, not {shown(value)}.")
        return tuple(read(f"{path}[{index}]", item) for index, item in enumerate(value))

    return reader


def text(path: str, value: Any) -> str:
    """A string."""
    if not isinstance(value, str):
        raise InputError(f"{path} must be text, not {shown(value)}.")
    return value


def boolean(path: str, value: Any) -> bool:
    """true or false, and not 1 or 0."""
    if not isinstance(value, bool):
        raise InputError(f"{path} must be true or false, not {shown(value)}.")
    return value


def coefficient(path: str, value: Any) -> float:
    """A number that is small enough for its products to stay finite."""
    number = checks.number(path, value)
    if not abs(number) <= 1e100:
        raise InputError(f"{path} must be between -1e100 and 1e100, not {shown(value)}.")
    return number


def bound(path: str, value: Any) -> float:
    """A number, or "inf" or "-inf"."""
    return float(value) if value in ("inf", "-inf") else checks.number(path, value)


def bound_to_json(value: float) -> float | str:
    """A threshold as strict JSON."""
    return value if math.isfinite(value) else str(value)
