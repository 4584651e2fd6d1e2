"""What every certified fit does, whatever its kind: the refusals, the split and the test."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Sequence
from functools import cached_property

import numpy as np

from abstain._assess.measures import Evaluation
from abstain._errors import InputError, shown
from abstain._goals.costs import Costs
from abstain._goals.limits import FLOORS, Budget, Goal, Target
from abstain._guarantee.sequence import (
    LEARNING_SHARE,
    Counts,
    Rate,
    ceilings_of,
    flipped,
    limits_of,
)
from abstain._rows.in_memory import MemoryRows
from abstain._rules.certificate import CLAIMS, Certificate
from abstain._rules.policy import Policy
from abstain._types import Ints


class Trial:
    """One attempt to certify a goal.

    A kind of rule proposes candidates from the `learning` rows and counts what they do on the
    `held_out` ones. The trial tests them in order, and issues the certificate or the shortfall.
    """

    def __init__(self, rows: MemoryRows, goal: Goal, method: str, random_state: int) -> None:
        assert not isinstance(goal, Costs)
        assert goal.confidence is not None
        _check(rows, goal, method)
        self.rows, self.goal, self.random_state = rows, goal, random_state
        self.confidence, self.risk = goal.confidence, 1 - goal.confidence
        self.ceilings = ceilings_of(goal)

    @cached_property
    def learning_index(self) -> Ints:
        """Which rows choose the candidates. The draw never looks at a score or a label."""
        rows = len(self.rows)
        size = max(round(LEARNING_SHARE * rows), 1)
        return np.random.default_rng(self.random_state).choice(rows, size, False, shuffle=False)

    @cached_property
    def learning(self) -> MemoryRows:
        return self.rows.take(np.sort(self.learning_index))

    @cached_property
    def held_out(self) -> MemoryRows:
        return self.rows.take(np.delete(np.arange(len(self.rows)), self.learning_index))

    def certificate(self, split: bool = True, without: Collection[str] = ()) -> Certificate:
        """The certificate for the limits, once a candidate has passed."""
        limits = limits_of(self.goal)
        bounds = {name: limits[name] for name in CLAIMS if name in limits and name not in without}
        learning = len(self.learning_index) if split else 0
        return Certificate(self.confidence, bounds, len(self.rows) - learning)


def refuse_weights(sample_weight: object, prevalence: object) -> None:
    """Weighted counts are not binomial, so nothing could be promised."""
    if sample_weight is not None:
        raise InputError(
            "sample_weight (--weight) would void a certificate, which needs independent rows that "
            "count equally. Leave out the weights, or do without the certificate."
        )
    if prevalence is not None:
        raise InputError(
            "prevalence (--prevalence) would void a certificate, which needs rows drawn like the "
            "new ones. Leave it out and certify fnr or fpr, which do not depend on the prevalence."
        )


def refuse_random(rule: Policy) -> None:
    """A rule that draws lots is measured by expected counts, which are not binomial."""
    if len(rule._members) > 1:
        raise InputError(
            'A rule that decides at random (method="randomized" or combine="mixture") cannot be '
            "certified: its counts are expected values, not trials. Use a rule of another kind."
        )


def counts_of(evaluations: Sequence[Evaluation], names: Iterable[str]) -> Counts:
    """The counts behind some measures, from each candidate's evaluation on the same rows."""
    tables = np.array([evaluation.counts for evaluation in evaluations])
    cells = evaluations[0]._figures.cells
    rates = {}
    for name in names:
        if name not in cells:
            raise InputError(f"{name} needs a rule that answers negative and positive.")
        hits, others = (tables[:, mask].sum(axis=1) for mask in cells[name])
        bad = others if name in FLOORS else hits
        rates[name] = Rate(bad, hits + others, np.zeros(len(tables), dtype=bool))
    return Counts(evaluations[0].rows, tables[..., :-1].sum(axis=(1, 2)), rates)


def _check(rows: MemoryRows, goal: Budget | Target, method: str) -> None:
    """Refuse whatever would void a certificate."""
    refuse_weights(rows.weight, rows.prevalence)
    if method not in ("exact", "smooth") and not (
        method == "expected_cost" and isinstance(goal, Budget)
    ):
        raise InputError(
            f"method {shown(method)} cannot be combined with confidence, which has its own "
            "way of fitting. Leave out method."
        )
    for name, limit in limits_of(goal).items():
        if name not in CLAIMS or name == "overall_error":
            raise InputError(
                f"A limit on {name} cannot be certified: only error, ppv, npv, fnr, fpr and a "
                "Budget's abstention can. Leave out confidence, or limit one of those."
            )
        if isinstance(goal, Target) and not flipped(name, limit):
            raise InputError(
                f"{name}={limit:g} cannot be certified: no number of rows proves that a rule "
                "never errs. Allow some errors, or leave out confidence."
            )
