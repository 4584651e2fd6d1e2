"""Certificates are false no more often than they allow, judged by exact population rates.

A confidence of 80% makes a fault show in few runs. The bar is the count that a procedure which
errs at exactly that rate would stay within 999 times in 1,000.
"""

import warnings
from contextlib import suppress
from dataclasses import replace
from functools import partial

import numpy as np
import pytest
from scipy.stats import binom

import abstain
from abstain import Budget, Costs, InfeasibleError, Target, Window
from abstain._guarantee.any_rule import last_certified
from tests.populations import Flat, Gaussians, Tied, simulate
from tests.posing import pose

RISK, RUNS = 0.2, 200
BAR = binom.isf(0.001, RUNS, RISK) / RUNS
target = partial(Target, confidence=1 - RISK)
budget = partial(Budget, confidence=1 - RISK)
EVEN, TIED, JUST_ABOVE = Gaussians(0.5), Tied(Gaussians(0.3)), Flat(0.1001)
AT_A_TIE = TIED.rates(Window(3, 7))  # a limit just short of such a rate is the hardest to keep


@pytest.mark.parametrize(
    ("population", "goal"),
    [
        (Gaussians(0.1, shift=np.log(9)), target(error=0.05)),
        (Gaussians(0.3, spread=0.6), target(error=0.05)),
        (Gaussians(0.3, spread=1.6), target(error=0.1)),
        (TIED, target(npv=1 - 0.995 * (1 - AT_A_TIE["npv"]))),
        (TIED, target(fnr=0.995 * AT_A_TIE["fnr"], fpr=0.995 * AT_A_TIE["fpr"])),
        (TIED, budget(0.995 * TIED.rates(Window(4, 7))["abstention"])),
        (EVEN, target(npv=0.9)),
        (EVEN, target(ppv=0.9, npv=0.9)),
        (EVEN, target(error=0.1, npv=0.92)),
        (EVEN, target(fnr=0.1, ppv=0.9)),
        (EVEN, target(fnr=0.05)),
        (EVEN, target(fnr=0.05, fpr=0.05)),
        (EVEN, budget(0.1)),
        (EVEN, target(overall_error=0.05)),
        (EVEN, target(fnr=0.05, max_abstention=0)),
        (EVEN, target(error=0.12, max_abstention=0.3)),
        (EVEN, target(error=0.05, minimize="cost", costs=Costs(error=1, abstain=0.4))),
    ],
    ids=repr,
)
def test_fitted_limits_hold(population, goal):
    issued, broken, _ = simulate(population, goal, 1500, RUNS)
    assert issued > 0.8
    assert broken <= BAR < simulate(population, replace(goal, confidence=None), 1500, RUNS)[1]


@pytest.mark.parametrize("goal", [target(error=0.1), target(ppv=0.9, npv=0.9)], ids=repr)
def test_a_population_just_above_the_limit_is_rarely_certified(goal):
    issued, broken, _ = simulate(JUST_ABOVE, goal, 1000, RUNS)
    assert 0 < issued == broken <= BAR


@pytest.mark.parametrize("goal", [target(error=0.1), budget(0.3)], ids=repr)
def test_a_gate_holds(goal):
    population, broken = Gaussians(0.7), 0
    bounds = {"error": 0.1} if isinstance(goal, Target) else {"abstention": 0.3}
    for run in range(RUNS):
        gate = abstain.fit_gate(
            *population.draw(1000, np.random.default_rng(run)), goal, method="exact"
        )
        broken += population.breaks(Window(-np.inf, gate.threshold), bounds)
    assert 0 < broken / RUNS <= BAR


@pytest.mark.parametrize("levels", [3, 10**9])
@pytest.mark.parametrize("wave", [0, 0.08])
def test_a_walk_holds_where_the_error_hovers_about_the_limit(levels, wave):
    def mean_error(share):  # of the most confident share; it crosses the limit eight times
        return 0.1001 + wave * np.sin(27 * share) / (27 * share)

    broken = plain = 0
    for run in range(4 * RUNS):
        rng = np.random.default_rng(run)
        place = rng.random(150)
        rows = rng.random(150) > 0.1001 + wave * np.cos(27 * place), -np.floor(levels * place)
        for goal in (target(error=0.1), Target(error=0.1))[: 1 if run >= RUNS else 2]:
            with suppress(InfeasibleError), warnings.catch_warnings(action="ignore"):
                share = min(
                    (np.floor(-abstain.fit_gate(*rows, goal, method="exact").threshold) + 1)
                    / levels,
                    1,
                )
                broken += bool(goal.confidence and mean_error(share) > 0.1)
                plain += not goal.confidence and mean_error(share) > 0.1
    assert 0 < broken <= binom.isf(0.001, 4 * RUNS, RISK)
    assert plain / RUNS > BAR


def test_a_walk_for_the_overall_error_spends_its_whole_risk():
    population, broken = Gaussians(0.7), 0
    for run in range(RUNS):
        rows = population.draw(300, np.random.default_rng(run))
        gate = abstain.fit_gate(*rows, target(overall_error=0.1), method="exact")
        broken += population.breaks(Window(-np.inf, gate.threshold), gate.certificate.bounds)
    assert RISK / 3 < broken / RUNS <= BAR


def test_any_sequence_of_rules_holds():
    candidates = [Window(t, 1 - t) for t in np.linspace(0.05, 0.5, 15)]
    broken = 0
    for run in range(RUNS):
        problem = pose(*JUST_ABOVE.draw(1000, np.random.default_rng(run)), target(error=0.1))
        try:
            broken += bool(last_certified(candidates, problem.trial))
        except InfeasibleError:
            continue
    assert 0 < broken / RUNS <= BAR


@pytest.mark.parametrize("measures", [None, "error"])
def test_bounds_on_a_fixed_rule_hold_together(measures):
    rule, broken = Window(0.2, 0.8), 0
    for run in range(RUNS):
        rows = EVEN.draw(1000, np.random.default_rng(run))
        certificate = abstain.certify(rule, *rows, confidence=1 - RISK, measures=measures)
        broken += EVEN.breaks(rule, certificate.bounds)
    assert 0 < broken / RUNS <= BAR


def test_certificates_are_tight():
    goal = partial(Target, confidence=0.95)
    assert simulate(Gaussians(0.1), goal(error=0.05), 1000, 60)[2] > 0.84
    assert simulate(Gaussians(0.1, shift=np.log(9)), goal(error=0.02), 10_000, 30)[2] > 0.72
    assert simulate(Gaussians(0.3, spread=0.6), goal(error=0.02), 10_000, 30)[2] > 0.58
    assert simulate(Gaussians(0.3, spread=1.6), goal(error=0.02), 10_000, 30)[0] > 0.6
