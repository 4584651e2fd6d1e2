"""Labelled rows as arrays."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field, replace
from functools import cached_property, partial
from itertools import pairwise
from typing import Any, ClassVar, cast

import numpy as np

from abstain._backends.ops import ArrayOps
from abstain._goals.expression import Linear
from abstain._goals.limits import Goal
from abstain._goals.prices import Prices
from abstain._rows.base import Cases, Decided, Decider, Pricing, Rows
from abstain._rows.faults import reweighting
from abstain._rows.logs import Sampling
from abstain._rows.sums import Sums, at_constant_costs, dearest_of
from abstain._solve.curve.expected_tally import smoothed
from abstain._solve.narrowing.in_memory import tally_for
from abstain._solve.sample import Sample
from abstain._solve.tally import Tally
from abstain._types import Array, Floats, Ints

CHUNK = 1 << 16


@dataclass(frozen=True)
class MemoryRows(Rows):
    """Rows in memory.

    Attributes:
        cases: Their scores are finite or missing. A lone one may be float32.
        truth: Each row's index into `classes`; rows x columns if there are several label columns.
        weight: Each row's weight in multiples of `weight_unit`, or `None` for 1. In a log it is
            the weight of the row's label, and 0 where there is none.
        quality: How right each answer is, from 0 to 1, in the shape of `truth`, if labels are
            graded.
        estimated_from: The labelled rows, if these are what a curve through them expects.
    """

    in_place: ClassVar[bool] = False

    cases: Cases
    truth: Ints
    classes: tuple[Any, ...]
    weight: Floats | None = None
    weight_unit: float = 1.0
    prevalence: float | None = None
    score_columns: tuple[str, ...] = ()
    label_columns: tuple[str, ...] = ()
    predicted: str | None = None
    _: KW_ONLY
    log: Sampling | None = None
    quality: Floats | None = None
    graded: tuple[bool, ...] = ()
    category_columns: Mapping[str, str] = field(default_factory=dict)
    biased: bool = False
    estimated_from: MemoryRows | None = None

    def __len__(self) -> int:
        return len(self.truth)

    @property
    def scores(self) -> Sequence[Floats]:
        return self.cases.scores

    @property
    def columns(self) -> Mapping[str, Floats]:
        return self.cases.columns

    @cached_property
    def groups(self) -> Ints | None:
        coded = self.cases.categories.get("groups")
        return None if coded is None else coded.compacted().codes

    @property
    def has_weights(self) -> bool:
        return self.weight is not None

    @property
    def has_even_weights(self) -> bool:
        return not np.ptp(self.own_weight())

    @property
    def segment_count(self) -> int:
        by = self.cases.categories.get("by")
        return len(by.values) if by else 0

    @property
    def lightest(self) -> float:
        weight = self.full_weight()
        return float(weight[weight > 0].min())

    def label_count(self) -> int:
        return len(self) if self.weight is None else int(np.count_nonzero(self.weight))

    def class_counts(self) -> Floats:
        return np.bincount(self.with_weight().truth, minlength=2).astype(np.float64)

    def rarer_count(self) -> float:
        second = self.truth if self.quality is None else self.quality
        counts = np.ones(len(self)) if self.weight is None else np.sign(self.weight)
        if self.log:  # it tells as much as a sample at its lowest rate of audit
            counts = counts * self.log.drawn / self.log.drawn.max()
        having = counts @ second
        return float(np.minimum(having, counts.sum() - having).min())

    def score_ranges(self) -> list[tuple[float, float]]:
        step = 1 if self.log else len(self) * len(self.scores) // 250_000 + 1
        counts = slice(None) if self.weight is None or step > 1 else self.weight > 0
        parts = (score[::step][counts] for score in self.scores)
        return [(float(np.fmin.reduce(part)), float(np.fmax.reduce(part))) for part in parts]

    def some_cases(self, most: int) -> Cases:
        if self.log and self.log.rest:
            return cast(Cases, self.log.rest.some_cases(most))
        return self.cases.take(slice(None, None, len(self) // most + 1))

    def take(self, index: Ints) -> MemoryRows:
        """Some of the rows, reweighted afresh to the same prevalence."""
        return replace(
            self,
            cases=self.cases.take(index),
            truth=self.truth[index],
            weight=None if self.weight is None else self.weight[index],
            log=self.log and self.log.take(index),
            quality=None if self.quality is None else self.quality[index],
        )

    def with_weight(self) -> MemoryRows:
        """The rows whose weight is not zero: of a log, the labelled rows as a weighted sample."""
        rows = replace(self, log=None) if self.log else self
        if self.weight is None or self.weight.all():
            return rows
        return rows.take(self.weight.nonzero()[0])

    def pieces(self) -> list[tuple[Ints, Floats | None]]:
        """The rows' classes, and the share of each row that has them; `None` for all of it.

        An answer of quality q is right for the share q of its row. Sorting a row's qualities cuts
        it into pieces in which every stage is plainly right or wrong.
        """
        if self.quality is None:
            return [(self.truth, None)]
        table = self.quality.reshape(len(self), -1)
        edges = np.pad(np.sort(table), ((0, 0), (1, 1)), constant_values=(0, 1)).T
        return [
            ((table > low[:, None]).reshape(self.truth.shape).view(np.int8), high - low)
            for low, high in pairwise(edges)
        ]

    def in_pieces(self, pieces: Sequence[tuple[Ints, Floats | None]]) -> MemoryRows:
        """Plain rows that are such pieces, each with its share of the weight. A fit takes these."""
        own = self.full_weight()
        weight = np.concatenate([own if share is None else own * share for _, share in pieces])
        truth, kept = np.concatenate([truth for truth, _ in pieces]), weight.nonzero()[0]
        cases = self.cases.take(kept % len(self))
        return replace(
            self,
            cases=cases,
            truth=truth[kept],
            weight=weight[kept],
            prevalence=None,
            log=None,
            quality=None,
            graded=(),
        )

    def expecting(self, chance: Floats) -> MemoryRows:
        """Each row as a negative and a positive one, weighted by its chance of being positive."""
        negative = np.zeros(len(self), np.int8)
        everyone = replace(self, weight=self.log.weight) if self.log else self
        expected = everyone.in_pieces([(negative, 1 - chance), (negative + 1, chance)])
        return replace(expected, estimated_from=self.with_weight())

    def reweighted(self) -> MemoryRows:
        """The rows with the prevalence made part of their weights, so that a part keeps its own."""
        if self.prevalence is None:
            return self
        return replace(self, weight=self.full_weight(), prevalence=None)

    def segments(self) -> Iterator[tuple[Any, MemoryRows]]:
        by = self.cases.categories.get("by")
        if not by:
            return
        whole = self.reweighted()
        for key, index in by.groups():
            own = whole.take(index)
            if own.own_weight().any():
                yield key, own

    def only(self, model: int) -> MemoryRows:
        if self.quality is not None:
            return self.in_pieces(self.pieces()).only(model)
        truth = self.truth if self.truth.ndim == 1 else np.ascontiguousarray(self.truth[:, model])
        names = self.score_columns[model : model + 1]
        rows = replace(
            self.reweighted(), cases=self.cases.only(model), truth=truth, score_columns=names
        )
        missing = np.isnan(self.scores[model])
        return rows.take((~missing).nonzero()[0]) if missing.any() else rows

    @cached_property
    def class_weight(self) -> tuple[float, float]:
        if self.prevalence is None:
            return 1.0, 1.0
        positive = self.truth.view(bool)
        if self.weight is None:
            count = float(np.count_nonzero(positive))
            return reweighting(len(self) - count, count, self.prevalence)
        negatives = float(self.weight.sum(where=~positive))
        positives = float(self.weight.sum(where=positive))
        return reweighting(negatives, positives, self.prevalence)

    def full_weight(self) -> Floats:
        """Each row's weight, the prevalence included."""
        weight = np.ones(len(self)) if self.weight is None else self.weight
        if self.prevalence is None:
            return weight
        factors: Floats = np.take(self.class_weight, self.truth)
        return weight * factors

    def _weight_if_any(self) -> Floats | None:
        """`None` where rows count alike, which lets numpy count instead of adding."""
        return self.full_weight() if self.weighted else None

    def own_weight(self) -> Floats:
        """Each row's weight in a share of all rows. In a log, unlabelled rows have one too."""
        return self.log.weight if self.log else self.full_weight()

    def plain(self) -> MemoryRows:
        """A log or graded answers as plain rows, all with weight."""
        return self.in_pieces(self.pieces()) if self.graded else self.reweighted().with_weight()

    def shares(self, actions: Ints, labels: int) -> tuple[float, ...]:
        """The weighted share of each label and then of abstention, as a `Record` holds them."""
        own = self.log.weight if self.log else self._weight_if_any()
        weight = np.bincount(actions + 1, own, labels + 1)
        return tuple(round(share, 12) for share in np.roll(weight / weight.sum(), -1).tolist())

    def shares_of(self, rule: Decider) -> Floats:
        size = len(rule._answers) + 1
        own = self.log.weight if self.log else self._weight_if_any()
        weight = np.bincount(rule._actions(self.cases) + 1, own, size)
        if self.log and self.log.rest:
            [actions], count = self.log.rest.grouped([rule])
            weight += np.bincount(actions + 1, count, size)
        return cast(Floats, np.roll(weight / weight.sum(), -1))

    def sums(self, truth: Ints, actions: Ints, prices: Prices) -> Sums:
        """Add the rows up, given each one's class and action."""
        return _sums(self._weight_if_any(), None, truth, actions, prices, self.columns)

    def sample(self, prices: Prices, model: int = 0) -> Sample:
        """One score column against two classes, as solvers take it."""
        positive = self.truth.view(bool)
        return Sample(
            self.scores[model], positive, prices, self.weight, self.class_weight, self.columns
        )

    def exact_tally(
        self, pricing: Pricing, goals: Sequence[Goal], lower_is_positive: bool = False
    ) -> Tally:
        return tally_for(self.sample(pricing(self.classes)), goals, lower_is_positive)

    def fine_tally(self, pricing: Pricing) -> Tally:
        return self.sample(pricing(self.classes)).tally()

    def row_counts(self, fine: Tally) -> Floats:
        if self.weight is None:
            return super().row_counts(fine)
        rows = self.with_weight()
        group = fine.low.searchsorted(rows.scores[0], side="right") - 1
        return np.array([np.bincount(group, rows.truth == side, len(fine)) for side in (0, 1)])

    def expected_tally(self, fine: Tally, prices: Prices) -> Tally:
        return smoothed(self.sample(prices), fine)

    def decided(self, rules: Sequence[Decider], prices: Sequence[Prices]) -> Iterator[Decided]:
        weight, pieces = self._weight_if_any(), self.pieces()
        for start in range(0, len(self), CHUNK):
            part = slice(start, start + CHUNK)
            cases = self.cases.take(part)
            actions = [rule._actions(cases) for rule in rules]
            missing = [rule._missing(cases, a) for rule, a in zip(rules, actions, strict=True)]
            own = None if weight is None else weight[part]
            log = self.log and self.log.take(part)
            for truth, share in pieces:
                piece = None if share is None else share[part]
                sums = partial(_sums, own, piece, columns=cases.columns)
                yield Decided(truth[part], actions, missing, sums, log, cases)
                missing, log = [0] * len(rules), None  # these count once for a row

    def condensed(self, rule: Decider, values: Sequence[str]) -> tuple[Rows, dict[str, Array]]:
        lacks = np.broadcast_to(rule._lacks(ArrayOps(), self.cases), len(self))
        computed = {value: rule._compute(self.cases, value) for value in values}
        return self, {"lacks": lacks, **computed}


def _sums(
    weight: Floats | None,
    share: Floats | None,
    truth: Ints,
    actions: Ints,
    prices: Prices,
    columns: Mapping[str, Floats],
) -> Sums:
    matrix, width = prices.matrix, prices.matrix.shape[1]
    cost = prices.of_actions(truth, actions, columns) if prices.columns else None
    # Counting from ABSTAIN = -1 puts it first in each class; the roll moves it to the end.
    is_small = weight is None and share is None and cost is None and matrix.size <= 8
    kind: Any = np.int8 if is_small else np.intp
    cell = truth.astype(kind) * width + actions.astype(kind) + 1

    def total(values: Floats | None) -> Floats:
        cells: Any
        if share is not None:
            values = share if values is None else values * share
        if is_small:  # a few comparisons of bytes are quicker than a histogram
            cells = [np.count_nonzero(cell == index) for index in range(matrix.size)]
        else:
            cells = np.bincount(cell, values, matrix.size)
        return np.roll(np.array(cells, np.float64).reshape(matrix.shape), -1, axis=1)

    first = total(weight)
    second = first if weight is None else total(weight**2)
    if cost is None:
        return at_constant_costs(first, second, matrix)
    by = 1.0 if weight is None else weight
    totals = [first, second, total(by * cost), total(by**2 * cost), total((by * cost) ** 2)]
    counts = slice(None) if weight is None else weight > 0
    dearest = dearest_of(
        prices, truth[counts], lambda terms: Linear(0, terms).value(columns)[counts]
    )
    return Sums(np.array(totals), dearest)
