"""Certifying a gate on all its rows, by walking down them from the most confident.

Nothing has to be learnt first, so no rows are spent on choosing candidates. Every threshold that
the walk reaches is sound at once, except with a chance of at most the risk. The manual has the
proofs, under "Why the certificates hold".
"""

from __future__ import annotations

import numpy as np

from abstain._goals.limits import Target, seeks_total_cost
from abstain._goals.prices import Prices
from abstain._guarantee.betting import EVEN_STAKES, passing_prefixes
from abstain._guarantee.binomial import most_bad, p_value
from abstain._guarantee.sequence import LEARNING_SHARE, Counts, Rate
from abstain._guarantee.shortfall import blaming_tie, shortfall
from abstain._guarantee.trial import Trial
from abstain._rows.base import Cases
from abstain._rules.kinds.gate import Gate, constant_gate
from abstain._rules.saving.record import digits_for
from abstain._solve.tally import below, between
from abstain._types import Bools, Floats, Ints

FEW_ERRORS = 20
"""A limit on error is walked if it allows fewer errors than this among all the rows."""

START = 0.4
"""About the share of the rows from which a walk for a limit on error starts."""


def can_walk(trial: Trial) -> bool:
    """Whether a gate for the trial's goal is better walked than split."""
    if trial.rows.groups is not None:  # the walk takes the rows one by one
        return False
    if not isinstance(trial.goal, Target) or trial.goal.max_abstention is not None:
        return False
    if trial.has_spent_rows:
        return False
    if set(trial.ceilings) == {"error"}:
        return len(trial.rows) * trial.ceilings["error"] < FEW_ERRORS
    return set(trial.ceilings) == {"overall_error"} and not trial.rows.graded


def walked_gate(trial: Trial, cases: Cases, loss: Floats, lower: bool, prices: Prices) -> Gate:
    """The sound gate that answers most, or that costs least if that is the goal.

    Args:
        cases: The trial's rows, with the gate's score.
        loss: How wrong each answer is, from 0 to 1.
        lower: Whether low scores are the confident ones.
        prices: (wrong, right) x actions, of which the last two are to keep and to abstain.
    """
    score, rows = cases.scores[0].astype(np.float64), len(loss)
    shuffled = np.random.default_rng(trial.random_state).permutation(rows)
    order = shuffled[(score if lower else -score)[shuffled].argsort(kind="stable")]
    score = score[order]
    steps = (score[1:] != score[:-1]).nonzero()[0]  # a threshold cannot part a tie
    sizes = np.append(steps + 1, rows)
    sound = sizes[np.isin(sizes, _sound_sizes(trial, loss[order]))]
    if not len(sound):
        [name] = trial.ceilings
        trials = sizes.astype(np.float64) if name == "error" else np.full(len(sizes), float(rows))
        rate = Rate(below(loss[order])[sizes], trials, np.zeros(len(sizes), dtype=bool))
        seen = Counts(rows, sizes.astype(np.float64), {name: rate})
        error = shortfall(seen, trial.ceilings, trial.risk, 1, tested_later=1 - LEARNING_SHARE)
        top = Counts(rows, seen.answered[:1], {name: Rate._make(each[:1] for each in rate)})
        raise blaming_tie(error, top, trial.ceilings, trial.risk)
    size = int(sound[-1])
    if seeks_total_cost(trial.goal):
        wrong, right = (
            keep.value(cases.columns) - review.value(cases.columns)
            for *_, keep, review in prices.cells
        )
        cost_of_keeping = loss * wrong + (1 - loss) * right
        total_costs = below(cost_of_keeping[order])
        size = int(sound[total_costs[sound].argmin()])
    gate, gaps = constant_gate(True, lower), []
    if size < rows:
        a, b = sorted(score[size - 1 : size + 1].tolist())
        gate, gaps = Gate(between(a, b), lower_is_positive=lower), [(a, between(a, b), b)]
    return gate._with(
        shares=(round(size / rows, 12), round(1 - size / rows, 12)),
        digits=digits_for(gaps),
        certificate=trial.certificate(tested=rows),
    )


def _sound_sizes(trial: Trial, loss: Floats) -> Ints:
    """How many of the most confident rows a gate may answer."""
    [(name, rate)] = trial.ceilings.items()
    rows, errors = len(loss), below(loss)
    if name == "overall_error":  # it only grows as the gate opens
        return (errors <= most_bad(rows, rate, trial.risk)).nonzero()[0]
    sizes = np.arange(rows + 1.0)

    def passing(errors: Floats) -> Bools:
        return p_value(errors, sizes, rate) <= trial.risk

    # The start must not depend on the rows. It is best where one more error is first allowed.
    by_errors = (passing(np.full(rows + 1, count)) for count in range(FEW_ERRORS))
    firsts = [int(ok.argmax()) for ok in by_errors if ok.any()]
    if not firsts:
        return np.arange(0)
    if trial.rows.graded:  # most answers lose a little, so the shortest walks seldom pass
        start = max(round(START * rows), firsts[0])
        ok = passing_prefixes(loss, rate, trial.risk, EVEN_STAKES)
    else:
        start = min(firsts, key=lambda size: abs(size - START * rows))
        ok = passing(errors)
    first_failure = start + int(np.append(ok[start:], False).argmin())
    return np.arange(start + 1, first_failure)
