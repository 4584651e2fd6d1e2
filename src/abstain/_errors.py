"""What the library raises and warns, and helpers that word it."""

from __future__ import annotations

import contextlib
import os
import sys
import warnings
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from typing import Literal, NamedTuple

from abstain._progress import erase

_INTERNAL = (os.path.dirname(__file__) + os.sep, contextlib.__file__)


class InputError(ValueError):
    """An argument, a row or a file is wrong. The message names the cause and the place."""


class UnknownLabelError(InputError):
    """A row has a label that is none of the classes."""


class InfeasibleError(Exception):
    """No rule meets the goal on these rows.

    Attributes:
        reason: `"unreachable"` if the model is too weak, or `"too_few_rows"` if more rows
            could certify the goal.
        best: The best value that can be reached for each limit, by the limit's name.
        rows_needed: About how many rows it would take, or `None` where more would not help.
    """

    def __init__(
        self,
        message: str,
        *,
        reason: Literal["unreachable", "too_few_rows"] = "unreachable",
        best: Mapping[str, float | None] | None = None,
        rows_needed: int | None = None,
    ) -> None:
        super().__init__(message)
        self.reason = reason
        self.best = dict(best or {})
        self.rows_needed = rows_needed

    def _prefixed(self, context: str) -> InfeasibleError:
        """The same facts, with the part of the rows that they concern said first."""
        return InfeasibleError(
            f"{context} {self}", reason=self.reason, best=self.best, rows_needed=self.rows_needed
        )


def warn(message: str) -> None:
    """Issue a `UserWarning` that points at the caller's line, however deep we are."""
    level, frame = 1, sys._getframe()
    while frame.f_back is not None and frame.f_code.co_filename.startswith(_INTERNAL):
        level, frame = level + 1, frame.f_back
    erase()
    warnings.warn(message, UserWarning, stacklevel=level)


class Note(NamedTuple):
    """Something to warn a user of. Callers tell notes apart by code, never by text."""

    code: str
    text: str


@contextmanager
def warned() -> Iterator[list[Note]]:
    """A list for notes, each of which becomes a warning when the block ends, even by an error."""
    notes: list[Note] = []
    try:
        yield notes
    finally:
        for note in dict.fromkeys(notes):
            warn(note.text)


def is_interruption(error: BaseException) -> bool:
    """Whether the user pressed Ctrl-C. DuckDB reports that as one of two errors of its own."""
    by_duckdb = type(error).__name__ == "InterruptException" or str(error) == "Query interrupted"
    return by_duckdb or isinstance(error, KeyboardInterrupt)


def raise_if_interrupted(error: BaseException) -> None:
    """Raise `KeyboardInterrupt` if that is what `error` stands for."""
    if is_interruption(error):
        raise KeyboardInterrupt from None


def shown(value: object) -> str:
    """Quote a user's value for a message, cut short if it is long."""
    text = repr(value)
    return text if len(text) <= 80 else text[:77] + "..."


def listed(values: Iterable[object], most: int = 12) -> str:
    """Quote the first few of a user's values for a message."""
    values = list(values)
    text = ", ".join(shown(value) for value in values[:most])
    return text if len(values) <= most else f"{text} and {len(values) - most:,} more"


def unknown(what: str, name: object, known: Iterable[object], where: str = "") -> InputError:
    """The error for a name that is not among `known`, suggesting the nearest."""
    from difflib import get_close_matches

    known = list(known)
    folded = {str(option).casefold(): option for option in known}
    near = get_close_matches(str(name).casefold()[:200], folded, n=1)
    hint = f" Did you mean {shown(folded[near[0]])}?" if near else ""
    place = f" in {where}" if where else ""
    return InputError(f"Unknown {what} {shown(name)}{place}.{hint} Choose from {listed(known)}.")


def missing_extra(package: str, extra: str) -> ImportError:
    """The error for an optional dependency that is not installed."""
    return ImportError(
        f'This needs {package}. Install it with: pip install ".[{extra}]" in a checkout of '
        f"abstain, or: pip install {package}"
    )
