"""Certificates of every kind of rule, judged on a population of 50,000 rows.

Each case also fits without the confidence, and requires that this breaks the bar. So a certified
fit that stopped testing its candidates would fail here.
"""

from contextlib import suppress
from dataclasses import replace
from functools import cache

import numpy as np
import pytest
from scipy.special import expit
from scipy.stats import binom

import abstain
from abstain import Budget, Costs, InfeasibleError, InputError, Stage, Target, evaluate
from abstain._guarantee.trial import Trial
from tests.populations import cascade, fitter, limits_of, population

LEVEL, RUNS = 0.97, 20
BAR = binom.isf(0.01, RUNS, 1 - LEVEL)
PRICES = Costs(error=1, abstain=0.5)
ERROR, BUDGET = Target(error=0.1), Budget(0.2)
CHEAPEST = Target(overall_error=0.04, minimize="cost", costs=PRICES)
WITHIN = Target(error=0.2, max_abstention=0.2)


def outcomes(fit, draw, goal, truth, rows):
    """For each run that gives a rule, the highest ratio of a true rate to its limit."""
    ratios = []
    for seed in range(RUNS):
        try:
            rule = fit(*draw(rows, seed), goal, method="exact")
        except InfeasibleError:
            continue
        assert goal.confidence is None or rule.certificate.bounds == limits_of(goal)
        ratios.append(truth(rule, limits_of(goal)))
    return np.array(ratios)


def check(fit, draw, goal, rows, truth=None):
    everyone = cache(lambda: draw(50_000, 999))

    def measured(rule, limits):
        result = evaluate(rule, *everyone())
        return max(getattr(result, name) / limit for name, limit in limits.items())

    sure, plain = (
        outcomes(fit, draw, each, truth or measured, rows)
        for each in (replace(goal, confidence=LEVEL), goal)
    )
    assert (sure > 1).sum() <= BAR < (plain > 1).sum()
    assert len(sure) > RUNS / 3
    assert sure.mean() > 0.4


@pytest.mark.parametrize(
    ("name", "goal"),
    [
        *(
            (n, g)
            for n in ("gate", "shared", "per class", "best", "cascade")
            for g in (ERROR, BUDGET)
        ),
        *((n, g) for n in ("gate", "cascade") for g in (CHEAPEST, WITHIN)),
        ("shared", CHEAPEST),
        ("best", Target(overall_error=0.04)),
    ],
    ids=str,
)
def test_certificates_hold(name, goal):
    kind, fit = fitter(name)
    check(fit, lambda rows, seed: population(kind, rows, seed), goal, 600)


@pytest.mark.parametrize(
    "goal",
    [Target(error=0.06), Target(error=0.06, minimize="cost", costs=PRICES), CHEAPEST],
    ids=str,
)
def test_a_cascade_from_few_rows_holds(goal):
    def draw(rows, seed):
        right, scores = population("cascade", rows, seed)
        return right, expit(scores)

    check(cascade, draw, goal, 330)


def judged(rows, seed):
    rng = np.random.default_rng(seed)
    scores = rng.normal([2, 2.5], 1.5, (rows, 2))
    return rng.beta(2 * expit(scores), 2 * expit(-scores)), scores


@pytest.mark.parametrize(
    ("goal", "rows"), [(Target(error=0.14), 140), (Target(overall_error=0.08), 600)], ids=str
)
def test_a_graded_gate_holds(goal, rows):
    def fit(quality, score, goal, method):
        return abstain.fit_gate(quality, score, goal, graded=True, method=method)

    check(fit, lambda rows, seed: [x[:, 0] for x in judged(rows, seed)], goal, rows)


def test_a_graded_cascade_without_a_last_score_holds():
    def fit(quality, score, goal, method):
        first = Stage(quality[:, 0], score[:, 0], 0.01, graded=True)
        last = Stage(quality[:, 1], None, 0.1, graded=True)
        return abstain.fit_cascade([first, last], goal, method=method)

    def draw(rows, seed):
        quality, scores = judged(rows, seed)
        return np.column_stack([quality[:, 0], quality[:, 1] ** 0.2]), scores[:, :1]

    goal = Target(overall_error=0.11, minimize="cost", costs=Costs(error=0.01, abstain=10))
    check(fit, draw, goal, 600)


def test_a_precision_for_each_class_holds():
    kind, fit = fitter("per class")
    y, proba = population(kind, 50_000, 999)

    def worst(rule, limits):
        answers = np.array(rule.decide(proba).to_list())
        assert rule.goal.confidence is None or rule.certificate.each == "class"
        return max((y[answers == k] != k).mean() for k in set(answers) - {None}) / (
            1 - limits["ppv"]
        )

    check(fit, lambda rows, seed: population(kind, rows, seed), Target(ppv=0.95), 1500, worst)


def test_a_precision_for_each_class_says_what_it_needs():
    y, proba = population("multiclass", 60)
    goal = Target(ppv=0.95, confidence=0.95)
    with pytest.raises(InputError, match="pass per_class=True"):
        abstain.fit_multiclass(y, proba, goal, classes=range(3))
    with pytest.raises(InputError, match="must be the only limit"):
        fitter("per class")[1](y, proba, replace(goal, error=0.1))
    with pytest.raises(InfeasibleError, match="No class has a certified precision") as caught:
        fitter("per class")[1](y, proba, goal)
    assert caught.value.rows_needed > 3 * 80


def test_a_budget_of_an_expected_cost_rule_holds():
    costs = Costs(false_negative="amount", false_positive=2, abstain=0.3)

    def draw(rows, seed):
        rng = np.random.default_rng(seed)
        p = expit(rng.normal(-1, 2, rows))
        return [{"y": rng.random(rows) < p, "p": p, "amount": rng.lognormal(1, 1, rows)}]

    def fit(data, goal, **_):
        return abstain.fit("y", "p", goal, data=data, method="expected_cost")

    [everyone] = draw(50_000, 999)

    def share(rule, limits):
        return rule.decide(data=everyone).abstained.mean() / limits["abstention"]

    check(fit, draw, Budget(0.1, costs=costs), 600, share)


def test_a_cascade_that_must_not_abstain_has_an_open_last_gate():
    goal = Target(error=0.15, max_abstention=0, confidence=0.9)
    rule = cascade(*population("cascade", 1500), goal)
    assert rule.certificate.bounds == {"abstention": 0, "error": 0.15}
    assert not rule.decide([[-1e9, -1e9]]).abstained.any()


def test_a_cascade_keeps_up_with_its_best_gate_and_is_never_called_weak():
    goal, truth, answered = (
        Target(error=0.07, confidence=0.95),
        population("cascade", 20_000, 999),
        [],
    )
    for seed in range(30):
        right, scores = population("cascade", 280, seed)
        shares = []
        for fit, at in ((cascade, slice(None)), (abstain.fit_gate, 1)):
            try:
                rule = fit(right[:, at], scores[:, at], goal)
                shares.append(1 - evaluate(rule, *(x[:, at] for x in truth)).abstention)
            except InfeasibleError as error:
                assert (error.reason, error.rows_needed < 30_000) == ("too_few_rows", True)  # noqa: PT017
                shares.append(0)
        answered.append(shares)
    ours, gate = np.mean(answered, axis=0)
    assert ours > 0.9 * gate > 0.3


@pytest.mark.parametrize(("rows", "goal"), [(150, ERROR), (600, ERROR), (600, CHEAPEST)], ids=str)
def test_the_attempts_of_a_cascade_share_its_risk(monkeypatch, rows, goal):
    risks, part = [], Trial.part

    def recorded(trial, share):
        risks.append((own := part(trial, share)).risk)
        return own

    monkeypatch.setattr(Trial, "part", recorded)
    with suppress(InfeasibleError):
        cascade(*population("cascade", rows), replace(goal, confidence=0.9))
    assert len(risks) > 1
    assert sum(risks) == pytest.approx(0.1)
