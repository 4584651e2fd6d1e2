"""Rows of which only some have a label: a log of reviews and audits, or a file with gaps."""

from __future__ import annotations

import math
import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, Protocol

import numpy as np

from abstain._errors import InputError, listed
from abstain._io.arrays import Place
from abstain._io.columns import Coded
from abstain._io.dates import day_of, times_of
from abstain._io.table import Table
from abstain._rows.faults import told
from abstain._rows.inputs import Inputs
from abstain._text import counted
from abstain._types import Bools, Floats, Ints

MOST_LABEL_WEIGHT = 1e12

_LOGGED = re.compile(r"(?:(.+)_)?(label_weight|overflow)")

BIASED = (
    "The figures are biased: the rows without a label differ from the others in their scores, so "
    "the labelled rows are no sample of all rows. If only reviewed rows get labels, audit some "
    "answers too, and give label_weight (--label-weight)."
)


class Rest(Protocol):
    """The rows of a large log that were not chosen for labelling, and stay in their engine."""

    rows: int

    def some_cases(self, most: int) -> Any:
        """`Rows.some_cases` of the whole log, since the chosen rows are no sample of it."""

    def grouped(self, rules: Sequence[Any]) -> tuple[list[Ints], Floats]:
        """Groups of rows that each rule treats alike: the rules' actions, and the groups' sizes."""


@dataclass(frozen=True)
class Sampling:
    """What is known of every row of a log that is in memory, labelled or not.

    Attributes:
        weight: The row's own weight.
        drawn: Its label weight.
        pending: Whether it was chosen for labelling, and has no label yet.
        counted: The label weight with which its label counts. That is 0 if it has none, and is
            raised to make up for the pending rows of the same label weight.
    """

    weight: Floats
    drawn: Floats
    pending: Bools
    counted: Floats
    rest: Rest | None = None

    def take(self, index: slice | Ints) -> Sampling:
        weight, drawn = self.weight[index], self.drawn[index]
        return Sampling(weight, drawn, self.pending[index], self.counted[index])

    @property
    def unloaded(self) -> int:
        return self.rest.rows if self.rest else 0

    @property
    def is_whole(self) -> bool:
        """Whether every row has a label and counts once, as in a plain sample."""
        return not self.unloaded and bool((self.counted == 1).all() and (self.weight == 1).all())

    @property
    def labelled_weight(self) -> Floats:
        """The weight with which each row's label counts."""
        return self.weight * self.counted

    def by_action(self, actions: Ints, size: int) -> Chosen:
        """How the rows given each action were chosen. Abstention is the last of `size`."""
        action, chosen = actions % size, self.drawn > 0
        values = self.weight, self.weight**2, None, self.drawn, chosen, self.pending
        least, most = np.full(size, np.inf), np.zeros(size)
        np.minimum.at(least, action[chosen], self.drawn[chosen])
        np.maximum.at(most, action, self.drawn)
        return Chosen(np.array([np.bincount(action, v, size) for v in values]), least, most)


class Chosen(NamedTuple):
    """For each action, sums over a log's rows, and the least and the greatest label weight."""

    sums: Floats
    least: Floats
    most: Floats

    @classmethod
    def none_of(cls, actions: Ints, count: Floats, size: int) -> Chosen:
        """For groups of rows of which none was chosen."""
        sums = np.zeros((6, size))
        sums[:3] = np.bincount(actions % size, count, size)
        return cls(sums, np.full(size, np.inf), np.zeros(size))

    def plus(self, other: Chosen, chance: float = 1.0) -> Chosen:
        ends = np.minimum(self.least, other.least), np.maximum(self.most, other.most)
        return Chosen(self.sums + chance * other.sums, *ends)

    @property
    def weight(self) -> Floats:
        """The weight of all rows, and the sum of its squares."""
        return self.sums[:2]

    @property
    def rows(self) -> Floats:
        return self.sums[2]  # type: ignore[no-any-return]

    @property
    def chosen(self) -> Floats:
        """How many rows were chosen for labelling."""
        return self.sums[4]  # type: ignore[no-any-return]

    @property
    def pending(self) -> Floats:
        return self.sums[5]  # type: ignore[no-any-return]

    @property
    def uncovered(self) -> Bools:
        """The actions whose label weights fall short of their rows beyond chance."""
        spread = np.sqrt(self.rows * max(self.most.max() - 1, 0))
        return self.rows - self.sums[3] > 6 * spread + 1e-6  # type: ignore[no-any-return]

    def is_uniform(self, actions: slice) -> bool:
        """Whether the rows chosen among these actions are a plain random sample of them."""
        used = self.rows[actions] > 0
        least, most = self.least[actions][used], self.most[actions][used]
        covered = not self.uncovered[actions].any()
        return covered and bool(
            used.any() and most.all() and most.max() <= least.min() * (1 + 1e-6)
        )


def logged_columns(table: Table | None, label_weight: Any = None) -> dict[str, str]:
    """The columns that `assign` wrote, under the keys `label_weight`, `overflow` and `decision`.

    With `name="x"` it calls them `x_label_weight`, `x_overflow` and `x`. A `label_weight` that the
    user names says which decision is meant.
    """
    if table is None:
        return {}
    found: dict[str, dict[str, str]] = {}
    for column in table.columns:
        match = _LOGGED.fullmatch(column)
        if match and (match[1] is None or match[1] in table.columns):
            found.setdefault(match[1] or "decision", {})[match[2]] = column
    for name, own in found.items():
        if name in table.columns:
            own["decision"] = name
    if isinstance(label_weight, str):
        named = [own for own in found.values() if own.get("label_weight") == label_weight]
        return named[0] if named else found.get("decision", {})
    audits = [own for own in found.values() if "label_weight" in own]
    if len(audits) > 1 and label_weight is None:
        raise InputError(
            f"The data has the label weights of several audits: "
            f"{listed([own['label_weight'] for own in audits])}. Say which one chose the labels, "
            "with label_weight (--label-weight)."
        )
    return next(iter(audits), found.get("decision") or next(iter(found.values()), {}))


def log_of(
    inputs: Inputs, labels: Collection[str], weight: Floats | None, rest: Rest | None
) -> Sampling:
    """The log behind checked weights and inputs. Without a `label_weight`, every row was chosen."""
    drawn = inputs.numbers.get("label_weight", np.ones(len(inputs)))
    valid = (drawn == 0) | ((drawn >= 1) & (drawn <= MOST_LABEL_WEIGHT))
    if not valid.all():
        row = int(valid.argmin())
        raise bad_label_weight(inputs.what("label_weight"), drawn[row], inputs.place(row))
    pending = (drawn > 0) & inputs.lacking(labels)
    weight = np.ones(len(drawn)) if weight is None else weight
    return Sampling(weight, drawn, pending, _made_up(weight, drawn, pending), rest)


def _made_up(weight: Floats, drawn: Floats, pending: Bools) -> Floats:
    """Label weights by which the labels stand for the pending rows too.

    Reviews tend to be labelled sooner than audits, so each label weight is made up for apart.
    """
    if not pending.any():
        return drawn
    stratum = np.unique(drawn).searchsorted(drawn)
    chosen, arrived = np.bincount(stratum, weight), np.bincount(stratum, weight * ~pending)
    factor = np.divide(chosen, arrived, out=np.ones(len(chosen)), where=arrived > 0)
    return np.where(pending, 0.0, drawn * factor[stratum])


def last_complete(log: Sampling, time: Coded, place: Place) -> Any:
    """The last time with no pending label and few before it, or `None` if there is none."""
    times = times_of(time, place)
    days = [*dict.fromkeys(map(day_of, times.moments))]
    position = {day: at for at, day in enumerate(days)}
    day = np.array([position[day_of(moment)] for moment in times.moments])[times.codes]
    pending, chosen = np.bincount(day, log.pending), np.bincount(day, log.drawn > 0)
    few = pending.cumsum() <= 0.1 * chosen.cumsum() * pending.sum() / chosen.sum()
    complete = ((pending == 0) & (chosen > 0) & few).nonzero()[0]
    if not len(complete):
        return None
    last = int(complete[-1])
    return days[last] if times.are_dates else times.written[last]


def refuse_cut_down(log: Sampling, count: Floats) -> None:
    """Refuse label weights that stand for more rows than there are, beyond chance.

    `count` says how many rows each entry is.
    """
    rows, total = float(count.sum()) + log.unloaded, float(count @ log.drawn)
    if log.drawn.all() and not log.unloaded:  # the chance that an audit took every answer
        is_cut = float(count @ np.log(log.drawn)) > math.log(1e9)
    else:
        spread = math.sqrt(rows * max(float(log.drawn.max()) - 1, 0))
        is_cut = total - rows > 6 * spread + 3 * log.drawn.max()
    if is_cut:
        raise InputError(
            f"The label weights stand for {total:,.0f} rows, but the log has {rows:,.0f}, so rows "
            "without a label have been taken out. Give the whole log. If the rest is gone, fit or "
            "evaluate with the label weights as sample_weight (--weight) instead."
        )


def bad_label_weight(what: str, weight: float, place: str) -> InputError:
    """The error for a label weight that is missing, negative, under 1 or absurd."""
    return InputError(
        f"A label weight is 0, or the number of rows that a label stands for, which is 1 or more. "
        f"{what} is {told(weight)} at {place}."
        + (f" For a row audited at that rate, write {1 / weight:.4g}." if 0 < weight < 1 else "")
    )


def pending_text(count: float) -> str:
    """What to say of rows whose label has not come."""
    return f"The label is still missing on {counted(count, 'row')} chosen for labelling."


def are_unlike(values: Floats, dropped: Bools, counts: Floats | None = None) -> bool:
    """Whether the rows that were dropped differ from the rest in some values, beyond chance.

    This is the test of Kolmogorov and Smirnov at 0.01%, for a gap of at least a tenth.
    """
    index = np.unique(values, return_inverse=True)[1]
    counts = np.ones(len(values)) if counts is None else counts
    sides = [np.bincount(index, np.where(mask, counts, 0)) for mask in (dropped, ~dropped)]
    a, b = (float(side.sum()) for side in sides)
    if not a or not b:
        return False
    gap = np.abs(sides[0].cumsum() / a - sides[1].cumsum() / b).max()
    return bool(gap > max(0.1, 2.23 * math.sqrt(1 / a + 1 / b)))
