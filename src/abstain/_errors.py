"""What the library raises, refuses and warns of, and helpers that word it."""

from __future__ import annotations

import contextlib
import functools
import os
import sys
import warnings
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any, Literal, NamedTuple, TypeVar, cast

from abstain._progress import erase

_INTERNAL = (os.path.dirname(__file__) + os.sep, contextlib.__file__)

REFUSALS = (
    "biased",
    "blank_answer",
    "class_order",
    "copies",
    "counts",
    "fitting_rows",
    "index_order",
    "label_is_score",
    "logits",
    "lossy_copy",
    "no_common_label",
    "pending_labels",
    "prevalence",
    "rare_class",
    "repeated_ids",
    "reversed",
    "scale",
    "sorted",
    "spelling",
    "top_label",
    "unaudited",
    "ungrouped",
    "unmatched_labels",
)
"""The names of the evidence on which input is refused, unless `confirm` holds the name."""

Confirm = str | Sequence[str] | None
_F = TypeVar("_F", bound=Callable[..., Any])
_confirmed: ContextVar[frozenset[str] | None] = ContextVar("confirmed", default=None)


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


def refuse(code: str, text: str) -> None:
    """Stop, on strong evidence that the input means something else, unless the user confirmed it.

    Args:
        code: One of `REFUSALS`.
        text: The evidence, and the argument that would fix the input.
    """
    confirmed = _confirmed.get()
    if confirmed is None:  # the function that was called takes no `confirm`
        raise InputError(text)
    if code not in confirmed:
        raise InputError(
            f'{text} If the input is as you mean it, pass confirm="{code}" (--confirm {code}).'
        )


@contextmanager
def confirming(confirm: Confirm) -> Iterator[None]:
    """Within the block, `refuse` lets these names pass, and those of any block around it."""
    names: Iterable[object] = confirm if isinstance(confirm, list | tuple | set) else [confirm]
    if confirm is None:
        names = ()
    for name in names:
        if name not in REFUSALS:
            raise unknown("name to confirm", name, REFUSALS)
    around = _confirmed.get() or frozenset()
    token = _confirmed.set(around.union(map(str, names)))
    try:
        yield
    finally:
        _confirmed.reset(token)


def confirmable(function: _F) -> _F:
    """Make a public function act on its keyword `confirm`."""

    @functools.wraps(function)
    def confirmed(*args: Any, **keywords: Any) -> Any:
        with confirming(keywords.get("confirm")):
            return function(*args, **keywords)

    return cast(_F, confirmed)


class Note(NamedTuple):
    """Something to tell a user. Callers tell notes apart by code, never by text."""

    code: str
    text: str

    def tell(self) -> None:
        """Refuse if the code is one of `REFUSALS`, and otherwise warn."""
        if self.code in REFUSALS:
            refuse(self.code, self.text)
        else:
            warn(self.text)


@contextmanager
def warned(refusing: bool = True) -> Iterator[list[Note]]:
    """A list for notes, each of which is told when the block ends.

    They are told too if the goal cannot be met, because a refusal then says why.

    Args:
        refusing: False for a picture of the rows, which is true whatever they were meant to be.
    """
    notes: list[Note] = []
    try:
        yield notes
    except InfeasibleError:
        _tell(notes, refusing)
        raise
    _tell(notes, refusing)


def _tell(notes: Iterable[Note], refusing: bool) -> None:
    for note in sorted(dict.fromkeys(notes), key=lambda note: note.code not in REFUSALS):
        if refusing:
            note.tell()
        else:
            warn(note.text)


def is_interruption(error: BaseException) -> bool:
    """Whether the user pressed Ctrl-C. DuckDB reports that as one of two errors of its own."""
    by_duckdb = type(error).__name__ == "InterruptException" or str(error) == "Query interrupted"
    return by_duckdb or isinstance(error, KeyboardInterrupt)


def raise_if_interrupted(error: BaseException) -> None:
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
