"""Which rows each fold's rule is fitted on, and which it is judged on."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

from abstain._errors import InputError, refuse, shown
from abstain._goals import checks
from abstain._goals.prices import prices_of
from abstain._io.dates import times_of
from abstain._rows.in_memory import MemoryRows
from abstain._solve.curve.expected_tally import is_table_of_counts
from abstain._text import counted
from abstain._types import Ints

FORWARD_FOLDS = 5

_MOST_CASES, _FEWEST_PARTS = 500_000, 20


class Split(NamedTuple):
    """A fold's rows. Without `train`, its rule is fitted on all the others."""

    test: Ints
    train: Ints | None = None


@dataclass(frozen=True)
class Folds:
    """The rows that count, and their splits.

    Attributes:
        groups: Each row's group, numbered from 0.
        scheme: How the folds were made, in words that follow their number.
    """

    rows: MemoryRows
    splits: Sequence[Split]
    groups: Ints | None
    scheme: str

    def training(self, split: Split) -> MemoryRows:
        """The rows to fit on."""
        if split.train is None:
            return self.rows.take(np.delete(np.arange(len(self.rows)), split.test))
        return self.rows.take(split.train)

    @cached_property
    def tested(self) -> Ints:
        """The rows of the folds, end to end. A splitter may leave some out and repeat others."""
        return np.concatenate([split.test for split in self.splits])

    @cached_property
    def distinct(self) -> int:
        """How many different rows are tested."""
        return int(np.count_nonzero(np.bincount(self.tested)))

    @cached_property
    def held_out(self) -> MemoryRows:
        """The `tested` rows. The prevalence is applied first, since a fold may lack a class."""
        return self.rows.reweighted().take(self.tested)

    @cached_property
    def places(self) -> list[Ints]:
        """Each fold's positions among the `tested` rows."""
        ends = np.cumsum([0, *(len(split.test) for split in self.splits)])
        return [np.arange(start, stop) for start, stop in pairwise(ends)]

    @cached_property
    def units(self) -> Ints | None:
        """For each tested row, its number among independent units; `None` if each row is one."""
        if self.groups is None and self.distinct == len(self.tested):
            return None
        own = self.tested if self.groups is None else self.groups[self.tested]
        return np.unique(own, return_inverse=True)[1]


def times_in(cv: Any) -> Any:
    """`cv`, if it is a column of times or the name of one."""
    if isinstance(cv, str):
        return cv
    if hasattr(cv, "split") or not hasattr(cv, "__len__") or not len(cv):
        return None
    first = next(iter(cv))
    return cv if isinstance(first, str) or not hasattr(first, "__len__") else None


def folds_of(rows: MemoryRows, cv: Any, random_state: int) -> Folds:
    """The folds that `cv` asks for. If it gave times, they are the rows' category `time`."""
    # In a log, the rows without a label count too.
    kept = rows if rows.log else rows.with_weight()
    groups = None
    coded = kept.cases.categories.get("groups")
    if coded is not None:
        groups = np.unique(coded.codes, return_inverse=True)[1]
    if "time" in rows.cases.categories:
        return Folds(kept, _forward(kept), groups, ", each fitted on earlier rows")
    is_given = hasattr(cv, "split") or isinstance(cv, Iterable)
    if groups is None and _are_counts(kept):
        if is_given:
            refuse(
                "counts",
                "The rows look like a table of counts by score and label, and a split that takes "
                "whole rows would be far too gloomy. Give cv a number of folds.",
            )
        else:
            kept = _as_cases(kept)
    if is_given:
        scheme = f" from {type(cv).__name__}" if hasattr(cv, "split") else ""
        return Folds(kept, [*_from_splitter(cv, rows)], groups, scheme)
    count = checks.whole("cv", cv, 2)
    if groups is not None:
        if not groups.any():
            raise InputError("groups (--groups) has one value, so no rows are left to fit on.")
        count = min(count, int(groups.max()) + 1)
    fold = deal(_strata(kept, groups is None), groups, count, random_state)
    splits = [Split((fold == index).nonzero()[0]) for index in range(count)]
    return Folds(kept, splits, groups, "" if groups is None else " of whole groups")


def _are_counts(rows: MemoryRows) -> bool:
    """Whether each row stands for all the cases of one score, class and segment."""
    is_binary = len(rows.scores) == rows.truth.ndim == 1 and len(rows.classes) == 2
    if not is_binary or rows.weight is None or rows.log or rows.graded:
        return False
    sample = rows.sample(prices_of(None, rows.classes))
    by = rows.cases.categories.get("by")
    if by is not None:
        rank = np.unique(sample.score, return_inverse=True)[1]
        sample = replace(sample, score=rank + len(rows) * by.codes.astype(float))
    return is_table_of_counts(sample)


def _as_cases(rows: MemoryRows) -> MemoryRows:
    """A row for each case that a table counts. Too large a count is cut into equal parts."""
    assert rows.weight is not None
    parts = counts = rows.weight
    if counts.sum() > _MOST_CASES:
        parts = np.minimum(counts, max(_MOST_CASES // len(rows), _FEWEST_PARTS))
    index = np.repeat(np.arange(len(rows)), parts.astype(np.intp))
    weight = None if parts is counts else (counts / parts)[index]
    return replace(rows.take(index), weight=weight)


def _strata(rows: MemoryRows, by_segment: bool) -> Ints:
    """What the folds are even in: the class, the segment, and in a log how a row was chosen."""
    strata = rows.truth
    if rows.log is not None:
        chosen = np.sign(rows.full_weight()) + (rows.log.drawn > 1)
        strata = np.column_stack([chosen, rows.truth]).astype(np.intp)
    by = rows.cases.categories.get("by")
    if by_segment and by is not None:
        flat = strata if strata.ndim == 1 else 2 * strata[:, 0] + strata[:, 1]
        strata = flat.astype(np.intp) * (len(by.values) + 1) + by.codes + 1
    return strata


def _forward(rows: MemoryRows) -> list[Split]:
    """Blocks of whole periods with about as many rows each. All but the first are tested."""
    when = rows.cases.categories["time"]
    rank = times_of(when.compacted(), rows.cases.place).codes
    ends = np.bincount(rank).cumsum()
    if len(ends) < 2:
        raise InputError("Forward validation needs two or more times, and cv (--cv) has one.")
    if len(ends) > FORWARD_FOLDS + 1:
        wanted = np.linspace(0, len(rank), FORWARD_FOLDS + 2)[1:-1]
        ends = np.union1d([ends[np.abs(ends[:-1] - each).argmin()] for each in wanted], ends[-1:])
    order = rank.argsort(kind="stable")
    return [Split(order[start:stop], np.sort(order[:start])) for start, stop in pairwise(ends)]


def _from_splitter(cv: Any, rows: MemoryRows) -> Iterator[Split]:
    """A splitter numbers the rows as the user does, those without weight included."""
    counts = np.ones(len(rows), dtype=bool) if rows.log else rows.full_weight() > 0
    position, found = counts.cumsum() - 1, 0
    for index, pair in enumerate(_pairs(cv, rows)):
        train, test = (position[side[counts[side]]] for side in _sides(pair, index, len(rows)))
        if not len(train) or not len(test):
            raise InputError(
                f"Split {index} of cv has no rows to {'test' if len(train) else 'fit'} on."
            )
        both = np.intersect1d(train, test)
        if len(both):
            raise InputError(
                f"Split {index} of cv tests on {counted(len(both), 'row')} that it also fits on."
            )
        found += 1
        is_the_rest = len(np.union1d(train, test)) == len(train) + len(test) == counts.sum()
        yield Split(test, None if is_the_rest else train)
    if not found:
        raise InputError("cv gave no splits.")


def _pairs(cv: Any, rows: MemoryRows) -> Iterator[Any]:
    if not hasattr(cv, "split"):
        yield from cv
        return
    if isinstance(cv, type):
        raise InputError(f"cv must be a splitter, not its class. Write {cv.__name__}().")
    groups = rows.cases.categories.get("groups")
    truth = rows.truth if rows.truth.ndim == 1 else rows.truth[:, 0]
    try:
        yield from cv.split(rows.scores[0][:, None], truth, groups and groups.codes)
    except ValueError as error:
        raise InputError(f"{type(cv).__name__} cannot split these rows: {error}") from None


def _sides(pair: Any, index: int, size: int) -> list[Ints]:
    """The rows to fit on and to test on, from positions or from masks."""
    sides = [np.asarray(side) for side in pair] if isinstance(pair, Iterable) else []
    sides = [s.nonzero()[0] if s.dtype == bool and s.shape == (size,) else s for s in sides]
    if len(sides) != 2 or not all(_are_positions(side, size) for side in sides):
        raise InputError(
            f"Split {index} of cv must be the positions to fit on and to test on, from 0 to "
            f"{size - 1:,}, and is {shown(pair)}."
        )
    return [side.astype(np.intp) for side in sides]


def _are_positions(side: Ints, size: int) -> bool:
    if side.ndim != 1 or not len(side):
        return side.ndim == 1
    return bool(side.dtype.kind in "iu" and 0 <= side.min() <= side.max() < size)


def deal(truth: Ints, groups: Ints | None, folds: int, random_state: int) -> Ints:
    """Each row's fold. `groups` numbers the groups from 0, with none unused.

    Rows are shuffled, lined up by class and dealt in turn. A group lines up under the rarest
    class that it holds, and within that by how many such rows it has, and then by size.
    """
    size = len(truth) if groups is None else int(groups.max()) + 1
    if size < folds:
        raise InputError(f"cv is {folds:,}, but there are only {size:,} rows to share out.")
    stratum = truth if truth.ndim == 1 else np.unique(truth, axis=0, return_inverse=True)[1].ravel()
    keys: tuple[Any, ...] = (stratum,)
    if groups is not None:
        rarity = np.bincount(stratum).argsort(kind="stable").argsort()[stratum]
        rarest = np.full(size, rarity.max())
        np.minimum.at(rarest, groups, rarity)
        keys = -np.bincount(groups), -np.bincount(groups, rarity == rarest[groups]), rarest
    shuffled = np.random.default_rng(random_state).permutation(size)
    order = shuffled[np.lexsort([key[shuffled] for key in keys])]
    turn = np.arange(size)
    fold = np.empty(size, dtype=np.intp)
    if groups is None:
        fold[order] = turn % folds
        return fold
    # Back and forth, or the first fold would get the largest group of every round.
    fold[order] = np.where(turn // folds % 2, folds - 1 - turn % folds, turn % folds)
    return fold[groups]
