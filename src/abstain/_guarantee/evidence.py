"""What some rows show about each measure of one fixed rule, and the test that suits it.

`certify` asks the evidence for a bound, and a certified fit asks whether a limit passes. So a new
test is a subclass of `Evidence`, and a line in `evidence_of` that says when it applies.
"""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from abstain._assess.evaluate import measure
from abstain._assess.figures import cells_of
from abstain._assess.measures import Evaluation
from abstain._backends.ops import ABSTAIN
from abstain._errors import InputError
from abstain._goals.limits import FLOORS
from abstain._guarantee.betting import (
    EVEN_STAKES,
    HIGH_STAKES,
    Stakes,
    passing_prefixes,
    upper_mean,
)
from abstain._guarantee.binomial import upper_bound
from abstain._guarantee.sequence import Ceilings, Counts, Rate
from abstain._rows.base import Rows
from abstain._rows.in_memory import MemoryRows
from abstain._rules.interface import Policy
from abstain._types import Floats, added_up


@dataclass(frozen=True)
class Evidence(ABC):
    """What so many `trials` show about a rate of bad events."""

    trials: float

    @abstractmethod
    def upper_limit(self, risk: float) -> float:
        """A rate that the true one exceeds with a chance of at most `risk`."""

    def passes(self, ceiling: float, risk: float) -> bool:
        """Whether a rate above `ceiling` is rejected. A subclass may answer more directly."""
        return self.upper_limit(risk) <= ceiling


@dataclass(frozen=True)
class Binomial(Evidence):
    """Independent trials, of which some were `bad`."""

    bad: float

    def upper_limit(self, risk: float) -> float:
        return float(upper_bound(np.array(self.bad), np.array(self.trials), risk))


@dataclass(frozen=True)
class BoundedLosses(Evidence):
    """Independent losses from 0 to 1, whose mean is tested by betting.

    A group's loss is its own rate, whatever its size. The `pooled` rate of its rows could not be
    tested, since one unseen, huge group might decide it, but the rows must meet the limit too.
    """

    losses: Floats
    stakes: Stakes
    pooled: float = 0.0

    def upper_limit(self, risk: float) -> float:
        return max(self.pooled, upper_mean(self.losses, risk, self.stakes))

    def passes(self, ceiling: float, risk: float) -> bool:
        is_rejected = passing_prefixes(self.losses, ceiling, risk, self.stakes)[-1]
        return bool(is_rejected) and self.pooled <= ceiling


@dataclass(frozen=True)
class Product(Evidence):
    """The product of two rates, each bounded at half of the risk."""

    first: Evidence
    second: Evidence

    def upper_limit(self, risk: float) -> float:
        return self.first.upper_limit(risk / 2) * self.second.upper_limit(risk / 2)


def passes(rule: Policy, rows: Rows, ceilings: Ceilings, risk: float) -> bool:
    """Whether a rule passes the test of every limit."""
    evidence = evidence_of(rule, rows, ceilings)
    return all(evidence[name].passes(ceiling, risk) for name, ceiling in ceilings.items())


def evidence_of(
    rule: Policy, rows: Rows, names: Collection[str], evaluation: Evaluation | None = None
) -> dict[str, Evidence]:
    """The rule's `evaluation` on these rows, if it is at hand, spares a pass over them."""
    if isinstance(rows, MemoryRows) and rows.groups is not None:
        return {**own_rates(rule, rows, names)}
    evaluation = evaluation or measure([rule], rows, None)[0]
    rates = counts_of([evaluation], {*names, "abstention", "error"}).rates
    found: dict[str, Evidence] = {
        name: Binomial(rate.trials[0], rate.bad[0]) for name, rate in rates.items()
    }
    if isinstance(rows, MemoryRows):
        for name, losses in _graded_losses(rule, rows).items():
            if name in found:
                found[name] = BoundedLosses(found[name].trials, losses, EVEN_STAKES)
    if "overall_error" in names and evaluation._figures.labelled.chosen:
        # A log shows the share answered on every row, and the error on the audited answers.
        abstained, every, _ = rates["abstention"]
        answered = Binomial(every[0], every[0] - abstained[0])
        found["overall_error"] = Product(found["overall_error"].trials, answered, found["error"])
    return {name: found[name] for name in names}


def own_rates(rule: Policy, rows: MemoryRows, names: Iterable[str]) -> dict[str, BoundedLosses]:
    """The groups' rates of bad events under a rule, for each measure named."""
    groups, judging = rows.groups, rule._judging
    assert groups is not None
    actions, cells = rule._actions(rows.cases), cells_of(judging)
    pieces = [
        (judging.class_of(truth, actions, rows.cases), 1.0 if share is None else share)
        for truth, share in rows.pieces()
    ]
    found = {}
    for name in names:
        sides = cells[name][::-1] if name in FLOORS else cells[name]
        bad, good = (
            added_up(groups, np.sum([side[truth, actions] * share for truth, share in pieces], 0))
            for side in sides
        )
        trials = bad + good
        tried = trials > 0
        pooled = float(bad.sum() / trials.sum()) if tried.any() else 0.0
        rates = bad[tried] / trials[tried]
        found[name] = BoundedLosses(len(rates), rates, HIGH_STAKES, pooled)
    return found


def counts_of(evaluations: Sequence[Evaluation], names: Iterable[str]) -> Counts:
    """The counts behind some measures, from each candidate's evaluation on the same rows.

    Of a log, abstention counts every row, and the other measures the rows chosen for labelling.
    A label that has not come counts as an error. The caller checks how the rows were chosen.
    """
    every, labelled = np.array([_tables(evaluation) for evaluation in evaluations]).swapaxes(0, 1)
    cells = evaluations[0]._figures.cells
    rates = {}
    for name in names:
        if name not in cells:
            raise InputError(f"{name} needs a rule that answers negative and positive.")
        tables = every if name == "abstention" else labelled
        hits, others = (tables[:, mask].sum(axis=1) for mask in cells[name])
        bad = others if name in FLOORS else hits
        rates[name] = Rate(bad, hits + others, np.zeros(len(tables), dtype=bool))
    return Counts(evaluations[0].rows, every[..., :-1].sum(axis=(1, 2)), rates)


def _graded_losses(rule: Policy, rows: MemoryRows) -> dict[str, Floats]:
    """The losses behind each measure, if answers can be partly right."""
    if rows.quality is None:
        return {}
    actions = rule._actions(rows.cases)
    answered = actions != ABSTAIN
    loss = 1 - rows.quality.reshape(len(rows), -1)[np.arange(len(rows)), actions]
    if rows.log:  # of the rows chosen, one whose label has not come is wholly wrong
        return {"error": np.where(rows.log.pending, 1.0, loss)[answered & (rows.log.drawn > 0)]}
    return {"error": loss[answered], "overall_error": np.where(answered, loss, 0)}


def _tables(evaluation: Evaluation) -> tuple[Floats, Floats]:
    """Classes x actions: all the rows, and those that bear on a rate of errors."""
    outcomes = evaluation._figures.labelled.settled()
    table, chosen = outcomes.sums[0], outcomes.chosen
    if chosen is None:
        return table, table
    every = np.zeros(table.shape)
    every[0] = chosen.rows
    labelled = table * outcomes.weight_unit / chosen.least
    wrong = evaluation._figures.judging.wrong
    labelled[wrong.argmax(axis=0), np.arange(wrong.shape[1])] += chosen.pending[:-1]
    return every, labelled if outcomes.graded else labelled.round()
