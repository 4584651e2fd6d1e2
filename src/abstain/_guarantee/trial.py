"""What every certified fit does, whatever its kind: the refusals, the split and the test."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Sequence
from copy import copy
from functools import cached_property

import numpy as np

from abstain._assess.measures import Evaluation
from abstain._backends.ops import ABSTAIN
from abstain._errors import InfeasibleError, InputError, shown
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
from abstain._rules.policy import Policy
from abstain._rules.saving.certificate import CLAIMS, Certificate
from abstain._types import Floats, Ints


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

    def part(self, share: float) -> Trial:
        """One of several attempts on the same rows. If their shares of the risk add up to 1, any
        of the rules that they certify may be taken.
        """
        part = copy(self)
        part.risk = share * self.risk
        return part

    @cached_property
    def learning_index(self) -> Ints:
        """Which rows choose the candidates. The draw never looks at a score or a label."""
        rows = len(self.rows)
        size = max(round(LEARNING_SHARE * rows), 1)
        return np.random.default_rng(self.random_state).choice(rows, size, False, shuffle=False)

    @cached_property
    def learning(self) -> MemoryRows:
        rows = self.rows.take(np.sort(self.learning_index))
        if rows.log and not rows.log.labelled_weight.any():
            raise InfeasibleError(
                "No certificate, because the labels are too few: the fifth of the log that is "
                "drawn to choose the rule has none. Label more rows, or leave out confidence.",
                reason="too_few_rows",
            )
        return rows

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


def refuse_biased(is_biased: bool) -> None:
    """Rows that were labelled for their scores are no sample of the population."""
    if is_biased:
        raise InputError(
            "Nothing can be certified here: the rows without a label differ from the others in "
            "their scores, so the labelled rows are no sample of all rows. Audit a share of every "
            "answer, and pass label_weight to certify."
        )


def refuse_random(rule: Policy) -> None:
    """A rule that draws lots is measured by expected counts, which are not binomial."""
    if len(rule._members) > 1:
        raise InputError(
            'A rule that decides at random (method="randomized" or combine="mixture") cannot be '
            "certified: its counts are expected values, not trials. Use a rule of another kind."
        )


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


def losses_of(rule: Policy, rows: MemoryRows) -> dict[str, Floats]:
    """The losses behind each measure of graded answers. Plain answers are counted instead."""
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
    outcomes, wrong = evaluation._figures.labelled, evaluation._figures.judging.wrong
    if (chosen := outcomes.chosen) is None:
        return outcomes.sums[0], outcomes.sums[0]
    every, labelled = np.zeros(outcomes.sums[0].shape), outcomes.sums[0] * outcomes.weight_unit
    every[0], labelled = chosen.rows, labelled / chosen.least
    labelled[wrong.argmax(axis=0), np.arange(wrong.shape[1])] += chosen.pending[:-1]
    return every, labelled if outcomes.graded else labelled.round()


def _check(rows: MemoryRows, goal: Budget | Target, method: str) -> None:
    """Refuse whatever would void a certificate."""
    if rows.log and isinstance(goal, Target):
        raise InputError(
            "A Target cannot be certified while fitting to a log (label_weight): its rows had "
            "unequal chances of a label. Fit without confidence, run the rule with one audit rate "
            "for all its answers, and pass that new log to certify."
        )
    is_plain_log = rows.log is not None and (rows.log.weight == 1).all()
    refuse_weights(None if is_plain_log else rows.weight, rows.prevalence)
    refuse_biased(rows.biased)
    if method not in ("exact", "smooth") and not (
        method == "expected_cost" and isinstance(goal, Budget)
    ):
        raise InputError(
            f"method {shown(method)} cannot be combined with confidence, which has its own "
            "way of fitting. Leave out method."
        )
    for name, limit in limits_of(goal).items():
        if name not in CLAIMS:
            raise InputError(
                f"A limit on {name} cannot be certified: only error, overall_error, ppv, npv, fnr, "
                "fpr and abstention can. Leave out confidence, or limit one of those."
            )
        if name != "abstention" and not flipped(name, limit):
            raise InputError(
                f"{name}={limit:g} cannot be certified: no number of rows proves that a rule "
                "never errs. Allow some errors, or leave out confidence."
            )
