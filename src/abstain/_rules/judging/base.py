"""How a rule's actions are held against the truth, and priced."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, ClassVar, NamedTuple

import numpy as np

from abstain._goals.costs import Costs
from abstain._goals.expression import Linear
from abstain._goals.prices import Prices, prices_of
from abstain._rows.base import Cases
from abstain._rows.in_memory import MemoryRows
from abstain._rules.saving.certificate import Certificate
from abstain._text import amount, percent, printable
from abstain._types import Bools, Floats, Ints

Words = tuple[str, ...]

_AMOUNTS = ("cost", "cost_per_answer", "spend")
_SIDED = ("ppv", "npv", "fnr", "fpr")


class StageResult(NamedTuple):
    """What a stage does. `fnr` and `fpr` are its parts of those rates, and the rest is per row."""

    name: str
    sees: float
    negative: float
    positive: float
    fnr: float | None
    fpr: float | None
    spend: float


def stage_table(stages: Sequence[StageResult], answers: Sequence[str]) -> list[list[str]]:
    """A line for each stage, given the names of the negative and the positive answer."""
    heads = ["", "sees", *answers[:2], "part of FNR", "part of FPR", "spend per row"]
    lines = ([name, *map(percent, shares), amount(spend)] for name, *shares, spend in stages)
    return [heads, *lines]


@dataclass(frozen=True)
class Judging:
    """An answer is right if it is the row's class. Other kinds of rule restate what differs.

    Attributes:
        classes: What a row can truly be.
        measures: Those that have a meaning for these answers.
        shown: The measures that an evaluation prints, whatever the goal.
        limits: The rates that a monitor can watch. Among many classes, `ppv` is each one's own.
        baseline_names: What tables call the best rule that always answers, and the best constant.
        label_advice: What to add to the message about a label that is none of the `classes`.
        columns_advice: What to add to the message about a wrong number of label columns.
    """

    measures: ClassVar[Words] = (*_AMOUNTS, "abstention", "error", "overall_error")
    shown: ClassVar[Words] = ("abstention", "error")
    limits: ClassVar[Words] = ("error", "overall_error", "ppv")
    baseline_names: ClassVar[Words] = ("never abstaining", "best constant rule")
    label_advice: ClassVar[str] = ""
    columns_advice: ClassVar[str] = ""

    classes: tuple[Any, ...]

    @property
    def sides(self) -> tuple[Any, ...]:
        """The negative and the positive class, if the answers are those; otherwise empty."""
        return ()

    @property
    def named_classes(self) -> tuple[Any, ...]:
        """The classes that are the user's own, and so can be given names on a page."""
        return self.classes

    @property
    def per_class(self) -> Judging | None:
        """How to count errors for each true class, if `class_of` does not give that class."""
        return None

    @property
    def label_width(self) -> int:
        """How many label columns there are."""
        return 1

    @property
    def wrong(self) -> Bools:
        """Classes x answers: where an answer is an error."""
        return ~np.eye(len(self.classes), dtype=bool)

    def prices(self, costs: Costs | None) -> Prices:
        """Classes x actions: what each outcome costs."""
        return prices_of(costs, self.classes)

    def spend(self, costs: Costs | None) -> Prices:
        """The part of `prices` that is paid for work rather than lost on errors."""
        plain = replace(costs, reviewer_error=0) if costs and costs.reviewer_error else costs
        cells = self.prices(plain).cells
        free = (Linear(),) * (len(cells[0]) - 1)
        return Prices(tuple((*free, row[-1]) for row in cells))

    def columns(self, cases: Cases, truth: Ints | None = None) -> Mapping[str, Floats]:
        """The columns that `prices` and `spend` read.

        One that depends on the rows' labels is at its dearest if their `truth` is not given.
        """
        return cases.columns

    def answers(self, cases: Cases) -> Bools | None:
        """Rows x labels: what each row would be answered, for a kind whose actions do not tell."""
        return None

    def stages(self, rows: MemoryRows, decide: Callable[[Cases], Ints]) -> tuple[StageResult, ...]:
        """What each stage does, for a rule whose actions do not tell the stage."""
        return ()

    def class_of(self, truth: Ints, actions: Ints, cases: Cases | None = None) -> Ints:
        """Each row's class, for kinds in which that depends on the action or the scores."""
        return truth

    def of_constant(self, action: int) -> Judging:
        """The same for a rule that takes one action, and does no work to choose it."""
        return self

    def class_names(self) -> list[str]:
        """What tables call each class."""
        return [f"truly {printable(str(label))}" for label in self.classes]

    def worth_showing(self, occurs: Sequence[bool]) -> list[bool]:
        """For each action, whether it gets a line in a table, given whether it ever occurs."""
        return [True] * len(occurs)

    def worded(self, certificate: Certificate) -> Certificate:
        """The certificate, speaking of these answers."""
        return certificate


@dataclass(frozen=True)
class TwoClasses(Judging):
    """The answers are negative and positive, so that PPV and its kin have a meaning."""

    measures = (*Judging.measures, *_SIDED)
    shown = (*Judging.shown, *_SIDED)
    limits = ("error", "overall_error", *_SIDED)
    baseline_names: ClassVar[Words] = ("best single threshold", "best constant rule")

    @property
    def sides(self) -> tuple[Any, ...]:
        return self.classes

    def worded(self, certificate: Certificate) -> Certificate:
        return certificate._naming(self.classes)


def by_class(classes: tuple[Any, ...]) -> Judging:
    """The judging of a rule that answers with one of the true classes."""
    return TwoClasses(classes) if len(classes) == 2 else Judging(classes)
