"""What can be asked of labelled rows, wherever they are."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from types import MappingProxyType
from typing import Any, ClassVar, NamedTuple, Protocol

import numpy as np

from abstain._backends.formulas import computed
from abstain._backends.ops import ArrayOps, Ops
from abstain._goals.expression import Formula
from abstain._goals.limits import Goal
from abstain._goals.prices import Prices
from abstain._io.arrays import Place
from abstain._io.columns import position
from abstain._rows.logs import Sampling
from abstain._rows.sums import Sums
from abstain._solve.tally import Tally
from abstain._types import Array, Floats, Ints

Pricing = Callable[[Sequence[Any]], Prices]
"""The table of prices for some classes."""


@dataclass(frozen=True)
class Cases:
    """What a rule reads of some rows, as arrays or as an engine's expressions.

    Attributes:
        scores: A column for each model or class. Those in memory may be the rows of one array.
        columns: The numeric columns that costs read, by the name that the costs use.
        categories: Columns of ids or groups, by their argument's name.
        place: Where a row is, for a message, while its table is open.
        parts: In a fit to several signals, the leaf of their formulas that each score is. A rule
            then computes its own score from those.
    """

    scores: Sequence[Any]
    columns: Mapping[str, Any] = field(default_factory=dict)
    categories: Mapping[str, Any] = field(default_factory=dict)
    place: Place = position
    parts: tuple[Any, ...] = ()

    def __len__(self) -> int:
        return len(self.scores[0])

    def take(self, index: slice | Ints) -> Cases:
        """Some rows of cases in memory."""
        scores: Any = self.scores
        is_matrix = isinstance(scores, np.ndarray)
        return Cases(
            scores[:, index] if is_matrix else tuple(score[index] for score in scores),
            {name: column[index] for name, column in self.columns.items()},
            {name: column.take(index) for name, column in self.categories.items()},
            parts=self.parts,
        )

    def value_of(self, formula: Formula) -> Floats:
        """A formula over the `parts`, for each row."""
        leaves = dict(zip(self.parts, self.scores, strict=True))
        with np.errstate(all="ignore"):
            return np.asarray(computed(formula, ArrayOps(), leaves.__getitem__), np.float64)

    def only(self, model: int) -> Cases:
        """The same rows with one of the scores."""
        return replace(self, scores=(self.scores[model],))


class Decider(Protocol):
    """What rows need of a rule in order to run it. See `_rules.interface.Policy`."""

    @property
    def _answers(self) -> Sequence[Any]: ...

    @property
    def _cuts(self) -> Sequence[float] | None: ...

    @property
    def _reads(self) -> Any: ...

    def _act(self, ops: Ops, cases: Cases) -> Any: ...

    def _actions(self, cases: Cases) -> Ints: ...

    def _express(self, ops: Ops, cases: Cases, value: Any) -> Any: ...

    def _compute(self, cases: Cases, value: Any) -> Array: ...

    def _lacks(self, ops: Ops, cases: Cases) -> Any: ...

    def _missing(self, cases: Cases, actions: Ints) -> int: ...


class Decided(NamedTuple):
    """Rows, or groups of rows that are alike, and what each of some rules does with them.

    Attributes:
        missing: For each rule, how many of its abstentions are for want of a score.
        sums: Adds them up, given each one's class and action, and the prices. In memory, it also
            takes the `columns` that those read.
        cases: The rows themselves, if they are in memory.
    """

    truth: Ints
    actions: Sequence[Ints]
    missing: Sequence[float]
    sums: Callable[..., Sums]
    log: Sampling | None = None
    cases: Cases | None = None


class Rows(ABC):
    """Checked rows. In place, the classes, the count and the weights are known after one query.

    Attributes:
        classes: The labels. Of two, the second is positive.
        has_weights: Whether the rows have weights of their own.
        weight_unit: 1, or a power of two that keeps extreme weights within range.
        prevalence: The share of positives that the rows are reweighted to.
        score_columns: The names of the score columns, if they all have one.
        label_columns: Likewise for the labels.
        predicted: The column of predicted classes by which the scores were converted, if any.
        log: How the labelled rows were chosen, if only some were.
        graded: For each label column whether it holds qualities; empty if none does.
        biased: Whether rows without a label were left out, and differ from the others.
        category_columns: The names of the columns behind the rows' categories.
    """

    in_place: ClassVar[bool]
    classes: tuple[Any, ...]
    weight_unit: float
    prevalence: float | None
    score_columns: tuple[str, ...]
    label_columns: tuple[str, ...]
    predicted: str | None
    log: Sampling | None = None
    graded: tuple[bool, ...] = ()
    biased: bool = False
    category_columns: Mapping[str, str] = MappingProxyType({})

    @abstractmethod
    def __len__(self) -> int: ...

    @property
    @abstractmethod
    def has_weights(self) -> bool: ...

    @property
    @abstractmethod
    def class_weight(self) -> tuple[float, float]:
        """The factors for negatives and for positives that give the prevalence."""

    @cached_property
    def groups(self) -> Ints | None:
        """Each row's group, numbered from 0 with none unused, if the rows come in groups."""
        return None

    @property
    def total(self) -> int:
        """How many rows there are, with those of a log that were not loaded."""
        return len(self) + (self.log.unloaded if self.log else 0)

    @property
    def weighted(self) -> bool:
        """Whether some rows count for more than others."""
        return self.has_weights or self.prevalence is not None

    @property
    def has_own_weights(self) -> bool:
        """Whether the rows have sample weights. The label weights of a log do not count."""
        return bool((self.log.weight != 1).any()) if self.log else self.has_weights

    @property
    def has_even_weights(self) -> bool:
        """Whether all the rows are known to weigh the same."""
        return not self.weighted

    @property
    def segment_count(self) -> int:
        """How many values the category `by` has."""
        return 0

    def segments(self) -> Iterator[tuple[Any, Rows]]:
        """The rows of each value of `by` that has any weight. In place, a tally must come first."""
        return iter(())

    def in_turn(
        self, parts: Iterable[tuple[Any, Rows]], goals: Sequence[Goal], lower_is_positive: bool
    ) -> Iterable[tuple[Any, Rows]]:
        """Some of the `segments` in any order, each when it is ready to give an `exact_tally`."""
        return parts

    @property
    def lightest(self) -> float:
        """The weight of the lightest row that has any, or 0 if that is not known."""
        return 0.0 if self.weighted else 1.0

    @abstractmethod
    def label_count(self) -> int:
        """How many rows have a label and some weight. In place, a tally must come first."""

    @abstractmethod
    def class_counts(self) -> Floats:
        """How many of those have each of two labels."""

    @abstractmethod
    def rarer_count(self) -> float:
        """Of those, how many have the rarer of two labels, in the column where that is least."""

    @abstractmethod
    def score_ranges(self) -> list[tuple[float, float]]:
        """About the lowest and highest of each score. In place, a tally must come first."""

    @abstractmethod
    def some_cases(self, most: int) -> Cases:
        """Up to so many rows in memory, as cheaply as can be."""

    def classes_now(self) -> tuple[Any, ...]:
        """`classes`, before any other query. In place, that takes a pass over the labels."""
        return self.classes

    @abstractmethod
    def only(self, model: int) -> Rows:
        """The rows that have this score, with it and its label column alone."""

    @abstractmethod
    def exact_tally(
        self, pricing: Pricing, goals: Sequence[Goal], lower_is_positive: bool = False
    ) -> Tally:
        """A tally on which each of the goals has the same best window as after a full sort."""

    @abstractmethod
    def fine_tally(self, pricing: Pricing) -> Tally:
        """A group for each distinct score, or in place, fine bins."""

    def row_counts(self, fine: Tally) -> Floats:
        """At least how many rows of each class are in each group of the latest `fine_tally`.

        A subclass restates this for rows with weights of their own.
        """
        counts: Floats = fine.sums[:2] / np.c_[self.class_weight,]
        return counts.round()

    @abstractmethod
    def expected_tally(self, fine: Tally, prices: Prices) -> Tally:
        """A `fine_tally` with the classes that a smooth curve expects in each group."""

    @abstractmethod
    def decided(self, rules: Sequence[Decider], prices: Sequence[Prices]) -> Iterator[Decided]:
        """Run the rules on all the rows, in one pass, ready to be summed at any of the prices."""

    @abstractmethod
    def shares_of(self, rule: Decider) -> Floats:
        """The weighted share of all the rows that a rule gives each label, and then abstention."""

    @abstractmethod
    def condensed(self, rule: Decider, values: Sequence[str]) -> tuple[Rows, dict[str, Array]]:
        """A watched log in memory, with the rule's `values` and whether a row `"lacks"` a score.

        In place, rows that are alike in all of that become one, whose own weight is their number.
        """
