"""What every certified fit shares, whatever its kind: the refusals, the split and the test."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from typing import TypeVar

import numpy as np

from abstain._assess.evaluate import measure
from abstain._assess.measures import Evaluation
from abstain._errors import InputError, shown
from abstain._fit.problem import Problem
from abstain._goals.costs import Costs
from abstain._goals.limits import FLOORS, Budget, Target
from abstain._guarantee.sequence import (
    LEARNING_SHARE,
    Counts,
    Rate,
    ceilings_of,
    flipped,
    limits_of,
    passed,
    safety,
)
from abstain._guarantee.shortfall import shortfall
from abstain._rows.loaded import Rows
from abstain._rules.certificate import CLAIMS, Certificate
from abstain._rules.rule import Rule
from abstain._types import Ints

R = TypeVar("R", bound=Rule)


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


def refuse_random(rule: Rule) -> None:
    """A rule that draws lots is measured by expected counts, which are not binomial."""
    if len(rule._members) > 1:
        raise InputError(
            'A rule that decides at random (method="randomized" or combine="mixture") cannot be '
            "certified: its counts are expected values, not trials. Use a rule of another kind."
        )


def certifiable(problem: Problem) -> tuple[Budget | Target, float]:
    """The problem's goal and its confidence, if nothing in the problem voids a certificate."""
    goal = problem.goal
    if isinstance(goal, Costs) or goal.confidence is None:
        raise InputError("Only a Budget or a Target with a confidence can be certified.")
    refuse_weights(problem.rows.weight, problem.rows.prevalence)
    if problem.method not in ("exact", "smooth"):
        raise InputError(
            f"method {shown(problem.method)} cannot be combined with confidence, which has its own "
            "way of fitting. Leave out method."
        )
    for name, limit in limits_of(goal).items():
        if name not in CLAIMS:
            raise InputError(
                f"A limit on {name} cannot be certified: only error, ppv, npv, fnr, fpr and a "
                "Budget's abstention can. Leave out confidence, or limit one of those."
            )
        if isinstance(goal, Target) and not flipped(name, limit):
            raise InputError(
                f"{name}={limit:g} cannot be certified: no number of rows proves that a rule "
                "never errs. Allow some errors, or leave out confidence."
            )
    return goal, goal.confidence


def learning_rows(problem: Problem) -> Ints:
    """Which rows choose the candidates. The draw never looks at a score or a label."""
    rows = len(problem.rows)
    size = max(round(LEARNING_SHARE * rows), 1)
    return np.random.default_rng(problem.random_state).choice(rows, size, False, shuffle=False)


def split(problem: Problem) -> tuple[Rows, Rows]:
    """The learning rows and the held-out rows of a problem that can be certified."""
    certifiable(problem)
    held_out = np.ones(len(problem.rows), dtype=bool)
    held_out[learning_rows(problem)] = False
    return problem.rows.take((~held_out).nonzero()[0]), problem.rows.take(held_out.nonzero()[0])


def last_certified(
    candidates: Sequence[R],
    problem: Problem,
    learning: Rows,
    held_out: Rows,
    *,
    first_never_abstains: bool = False,
) -> R:
    """Test candidates in order, and return the last that passes, with its certificate and shares.

    Args:
        candidates: Rules that were made from `learning` alone, each better than the one before
            if it passes: for a `Target` by rising coverage, for a `Budget` by rising abstention.
            For a `Target`, those before the one likeliest to pass are skipped.
        problem: The problem, whose goal has a confidence.
        learning: The first part from `split`.
        held_out: The second.
        first_never_abstains: Whether the first candidate answers every possible row, so that it
            meets a `Budget` without a test.

    Raises:
        InfeasibleError: The first candidate tested fails.
    """
    goal, confidence = certifiable(problem)
    ceilings, risk = ceilings_of(goal), 1 - confidence

    for rule in candidates:
        refuse_random(rule)

    def counts(rules: Sequence[R], rows: Rows) -> Counts:
        return counts_of([measure(rule, rows, None) for rule in rules], ceilings)

    if isinstance(goal, Target):
        start = int(safety(counts(candidates, learning), ceilings, risk).argmax())
        last = None
    elif not goal.max_abstention and not first_never_abstains:
        raise InputError(
            "A budget of 0 cannot be certified for this kind of rule: no number of rows proves "
            "that it never abstains. Allow some abstention, or leave out confidence."
        )
    else:
        start = int(first_never_abstains)
        last = candidates[0] if first_never_abstains else None
    for rule in candidates[start:] if len(held_out) else ():
        if not passed(counts([rule], held_out), ceilings, risk):
            break
        last = rule
    if last is None:
        raise shortfall(counts(candidates, problem.rows), ceilings, risk, 1 - LEARNING_SHARE)
    shares = measure(last, problem.rows, None).counts.sum(axis=0) / len(problem.rows)
    return last._with(
        shares=tuple(round(share, 12) for share in shares.tolist()),
        certificate=certificate_for(limits_of(goal), confidence, len(held_out)),
    )


def certificate_for(bounds: Mapping[str, float], confidence: float, rows: int) -> Certificate:
    """The certificate for limits that have passed."""
    return Certificate(confidence, {name: bounds[name] for name in CLAIMS if name in bounds}, rows)


def counts_of(evaluations: Sequence[Evaluation], names: Iterable[str]) -> Counts:
    """The counts behind some measures, from each candidate's evaluation on the same rows."""
    tables = np.array([evaluation.counts for evaluation in evaluations])
    cells = evaluations[0]._cells
    rates = {}
    for name in names:
        if name not in cells:
            raise InputError(f"{name} needs a rule that answers negative and positive.")
        hits, others = (tables[:, mask].sum(axis=1) for mask in cells[name])
        bad = others if name in FLOORS else hits
        rates[name] = Rate(bad, hits + others, np.zeros(len(tables), dtype=bool))
    return Counts(evaluations[0].rows, tables[..., :-1].sum(axis=(1, 2)), rates)
