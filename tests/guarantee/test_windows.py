"""Fits with a confidence: what they return, what they refuse, and why they fail."""

import math
import warnings
from dataclasses import replace
from functools import partial

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import binom

import abstain
from abstain import Budget, Costs, InfeasibleError, InputError, Target, Window
from abstain._goals.prices import prices_of
from abstain._guarantee.any_rule import last_certified
from abstain._guarantee.windows import certified_window
from tests.populations import Flat, Gaussians
from tests.posing import pose

target = partial(Target, confidence=0.95)
budget = partial(Budget, confidence=0.95)
Y, SCORE = Gaussians(0.4).draw(4000, np.random.default_rng(1))
GOALS = [
    target(error=0.05),
    target(npv=0.95),
    target(ppv=0.9),
    target(ppv=0.9, npv=0.95),
    target(fnr=0.05),
    target(fnr=0.05, fpr=0.1),
    target(fnr=0.05, ppv=0.85),
    target(error=0.08, npv=0.95),
    budget(0.1),
    budget(0.2, costs=Costs(false_negative=5, false_positive=1, abstain=0.3)),
]


def quietly(*arguments, **options):
    with warnings.catch_warnings(action="ignore", category=UserWarning):
        return abstain.fit(*arguments, **options)


def failure(*arguments, **options):
    with pytest.raises(InfeasibleError) as caught:
        quietly(*arguments, **options)
    return caught.value


def events(rule, y, score):
    """The bad events and the trials of each measure, from the rule's own decisions."""
    answer = np.array([-1 if a is None else a for a in rule.decide(score).to_list()])
    fn, fp = ((answer == 0) & (y == 1)).sum(), ((answer == 1) & (y == 0)).sum()
    return {
        "abstention": ((answer < 0).sum(), len(y)),
        "error": (fn + fp, (answer >= 0).sum()),
        "npv": (fn, (answer == 0).sum()),
        "ppv": (fp, (answer == 1).sum()),
        "fnr": (fn, (y == 1).sum()),
        "fpr": (fp, (y == 0).sum()),
    }


@given(
    st.integers(0, 10**6),
    st.sampled_from([1, 2, 5, 30, 150, 600]),
    st.sampled_from([1, 2, 5, 1000]),
    st.sampled_from([1e-300, 1, 1e300]),
    st.dictionaries(
        st.sampled_from(["error", "ppv", "npv", "fnr", "fpr", "abstention"]),
        st.sampled_from([0.05, 0.2, 0.5, 1.0]),
        min_size=1,
        max_size=3,
    ),
    st.booleans(),
)
def test_every_certified_bound_passes_a_binomial_test(seed, rows, levels, unit, ceilings, mirror):
    y, score = Gaussians(0.4).draw(rows, np.random.default_rng(seed))
    score = np.floor(score * levels) * unit * (-1 if mirror else 1)
    limits = {name: 1 - c if name in ("ppv", "npv") else c for name, c in ceilings.items()}
    goal = budget(limits["abstention"]) if "abstention" in limits else target(**limits)
    try:
        rule = quietly(y, score, goal, lower_is_positive=mirror)
    except InfeasibleError:
        error = failure(y, score, goal, lower_is_positive=mirror)
        assert isinstance(goal, Target)
        assert set(error.best) == set(limits)
        assert (error.reason == "too_few_rows") == ((error.rows_needed or 0) > rows)
        return
    shares = abstain.evaluate(rule, y, score).counts.sum(axis=0) / rows
    assert list(rule.shares.values()) == pytest.approx(shares)
    assert shares[-1] < 1 or isinstance(goal, Budget)
    if not set(limits) <= {"fnr", "fpr"}:
        held_out = pose(y, score, goal).trial.held_out
        y, score = held_out.truth, held_out.scores[0]
    assert rule.certificate.rows == len(y)
    names = set(limits) if isinstance(goal, Target) else {"abstention"}
    apart = "error" not in names and names & {"npv", "fnr"} and names & {"ppv", "fpr"}
    assert rule.certificate.bounds
    for name, bound in rule.certificate.bounds.items():
        assert bound == limits[name]
        if name != "abstention" or rule.lower < rule.upper:
            chance = binom.cdf(*events(rule, y, score)[name], ceilings[name])
            assert chance <= (0.025 if apart else 0.05) + 1e-12


@pytest.mark.filterwarnings("ignore:Only one side")
@given(st.integers(0, 10**6), st.sampled_from([4, 20, 1000]), st.sampled_from([0.1, 0.3]))
def test_fnr_and_fpr_get_the_narrowest_window_that_passes(seed, levels, limit):
    y, score = Gaussians(0.5).draw(90, np.random.default_rng(seed))
    score = np.floor(score * levels)
    cuts = [*np.unique(score), np.inf]
    lowers = [t for t in cuts if binom.cdf((score[y] < t).sum(), y.sum(), limit) <= 0.025]
    uppers = [t for t in cuts if binom.cdf((score[~y] >= t).sum(), (~y).sum(), limit) <= 0.025]
    least = min(
        ((a <= score) & (score < b)).mean()
        for a in [-np.inf, *lowers]
        for b in [*uppers, np.inf]
        if a <= b
    )
    if least == 1:
        failure(y, score, target(fnr=limit, fpr=limit))
    else:
        rule = abstain.fit(y, score, target(fnr=limit, fpr=limit))
        assert rule.shares[None] == pytest.approx(least)


@pytest.mark.parametrize("goal", GOALS, ids=repr)
def test_a_mirrored_score_gets_the_same_decisions(goal):
    margin = np.log(SCORE / (1 - SCORE))
    rule = abstain.fit(Y, margin, goal)
    mirrored = abstain.fit(Y, -margin, goal, lower_is_positive=True)
    assert 0 < rule.shares[None] < 1
    assert mirrored.shares == pytest.approx(rule.shares, abs=0.005)
    assert mirrored.certificate == rule.certificate


@pytest.mark.parametrize("goal", GOALS, ids=repr)
def test_the_certificate_is_saved_and_printed(goal, tmp_path):
    rule = abstain.fit(Y, SCORE, goal)
    rule.save(tmp_path / "rule.json")
    loaded = abstain.load(tmp_path / "rule.json")
    assert loaded.certificate == rule.certificate
    assert str(loaded) == str(rule)
    assert "95% confidence" in str(rule)
    assert "independent" in str(rule)


def test_one_sided_limits_leave_the_other_side_empty():
    assert abstain.fit(Y, SCORE, target(npv=0.95)).upper == math.inf
    assert abstain.fit(Y, SCORE, target(fpr=0.05)).lower == -math.inf


def test_sides_that_would_cross_meet_in_one_threshold():
    rule = abstain.fit(Y, SCORE, target(ppv=0.6, npv=0.7))
    assert rule.lower == rule.upper
    assert dict(rule.certificate.bounds) == {"ppv": 0.6, "npv": 0.7}


def test_a_side_that_fails_is_empty_and_not_claimed():
    with pytest.warns(UserWarning, match="Only one side of the target is certified"):
        rule = abstain.fit(Y, SCORE, target(ppv=0.9, npv=0.9999))
    assert rule.lower == -math.inf
    assert dict(rule.certificate.bounds) == {"ppv": 0.9}
    assert "never answers False" in rule.notes[0]
    assert "No certificate for ruling out" in rule.notes[1]


def test_the_seed_sets_the_split():
    first, again, other = (abstain.fit(Y, SCORE, GOALS[0], random_state=s) for s in (0, 0, 1))
    assert first == again != other


def test_sorted_rows_are_split_at_random():
    order = np.argsort(Y)
    assert abstain.fit(Y[order], SCORE[order], target(error=0.05)).shares[None] < 0.6


def test_flawless_rows_can_be_too_few():
    score = np.arange(200)
    error = failure(score >= 100, score, target(error=0.01))
    assert error.reason == "too_few_rows"
    assert 299 / 0.8 <= error.rows_needed <= 600
    assert error.best["error"] == pytest.approx(1 - 0.05 ** (1 / 160))
    assert f"{error.rows_needed} rows" in str(error)
    score = np.arange(error.rows_needed)
    for seed in range(10):
        rule = abstain.fit(score >= len(score) / 2, score, target(error=0.01), random_state=seed)
        assert rule.shares[None] < 0.1


def test_one_score_with_errors_is_unreachable():
    error = failure(np.arange(5000) % 10 > 0, np.ones(5000), target(error=0.01))
    assert (error.reason, error.rows_needed) == ("unreachable", None)
    assert error.best["error"] == pytest.approx(0.108, abs=0.001)


def test_a_lucky_run_does_not_hide_a_weak_model():
    for seed in range(10):
        y, score = Flat(0.2).draw(2000, np.random.default_rng(seed))
        assert failure(y, score, target(error=0.02)).reason == "unreachable"


def test_a_rare_flawless_class_is_too_few():
    score = np.arange(1000)
    assert failure(score >= 980, score, target(ppv=0.999)).reason == "too_few_rows"
    assert failure(np.zeros(50, int), score[:50], target(fnr=0.05)).reason == "too_few_rows"


def test_both_sides_failing_tells_of_both():
    error = failure(Y[:100], SCORE[:100], target(ppv=0.99, npv=0.99))
    assert "ruling out" in str(error)
    assert "ruling in" in str(error)


def test_a_budget_on_few_rows_falls_back_on_the_best_threshold():
    rule = abstain.fit(Y[:100], SCORE[:100], budget(0.01))
    assert rule == abstain.fit(Y[:100], SCORE[:100], Budget(0), method="exact")
    assert "takes over 374 rows" in rule.notes[0]
    assert abstain.fit(Y, SCORE, budget(0)) == abstain.fit(Y, SCORE, Budget(0))


def test_a_budget_is_nearly_spent_but_only_where_it_pays():
    assert 0.08 < abstain.fit(Y, SCORE, budget(0.1)).shares[None] < 0.1
    costs = Costs(error=1, abstain=0.4)
    free = abstain.fit(Y, SCORE, costs, method="smooth").shares[None]
    rule = abstain.fit(Y, SCORE, budget(0.9, costs=costs))
    assert rule.shares[None] == pytest.approx(free, abs=0.03)


def test_a_budget_takes_costs_by_row():
    import pandas as pd

    frame = pd.DataFrame({"y": Y, "p": SCORE, "amount": np.arange(len(Y)) % 7 + 1})
    costs = Costs(false_negative="amount", false_positive=1, abstain=0.2)
    rule = abstain.fit("y", "p", budget(0.1, costs=costs), data=frame)
    assert 0.07 < rule.shares[None] < 0.1
    assert rule.lower < 0.2 < rule.upper


def test_a_reversed_score_is_refused():
    with pytest.raises(InputError, match="lower_is_positive"):
        abstain.fit(Y, -SCORE, target(error=0.05))


@pytest.mark.parametrize(
    ("goal", "options", "named"),
    [
        (GOALS[0], {"sample_weight": np.ones(len(Y))}, "sample_weight"),
        (budget(0.1), {"prevalence": 0.1}, "prevalence"),
        (GOALS[0], {"method": "randomized"}, "randomized"),
        (GOALS[0], {"method": "bagged"}, "bagged"),
        (GOALS[0], {"method": "expected_cost"}, "expected_cost"),
        (target(improvement=0.2), {}, "improvement"),
        (target(cost_per_answer=0.2, npv=0.9), {}, "cost_per_answer"),
        (target(error=0), {}, "error=0"),
        (target(npv=1), {}, "npv=1"),
    ],
)
def test_what_would_void_a_certificate_is_refused(goal, options, named):
    with pytest.raises(InputError, match=named):
        abstain.fit(Y, SCORE, goal, **options)


@pytest.mark.parametrize("mirror", [False, True])
def test_a_gate_never_answers_negative(mirror):
    problem = pose(Y, -SCORE if mirror else SCORE, target(error=0.1))
    sample = problem.rows.sample(prices_of(None, (0, 1)))

    def certified_gate(problem):
        return certified_window(problem.trial, sample, mirror, [], negative_side=False)

    gate = certified_gate(problem)
    rule_in = replace(problem, goal=target(ppv=0.9))
    assert gate.shares == certified_gate(rule_in).shares
    assert gate.shares[False] == 0
    assert dict(gate.certificate.bounds) == {"error": 0.1}
    shares = certified_gate(replace(problem, goal=budget(0.3))).shares
    assert shares[False] == 0
    assert 0.27 < shares[None] < 0.3


def test_any_sequence_of_rules_can_be_certified():
    narrowing = [Window(t, 1 - t, labels=(False, True)) for t in np.linspace(0.01, 0.5, 50)]

    def last(candidates, goal, **options):
        problem = pose(Y, SCORE, goal)
        rule = last_certified(candidates, problem.trial, **options)
        held_out = problem.trial.held_out
        following = candidates[candidates.index(rule) + 1]
        return rule, *(events(r, held_out.truth, held_out.scores[0]) for r in (rule, following))

    rule, passing, failing = last(narrowing, target(error=0.05))
    assert binom.cdf(*passing["error"], 0.05) <= 0.05 < binom.cdf(*failing["error"], 0.05)
    assert rule.certificate.to_dict() == {
        "confidence": 0.95,
        "bounds": {"error": 0.05},
        "rows": 3200,
    }
    _, passing, failing = last(narrowing[::-1], budget(0.2))
    assert binom.cdf(*passing["abstention"], 0.2) <= 0.05 < binom.cdf(*failing["abstention"], 0.2)
    assert last(narrowing[::-1], budget(0), first_never_abstains=True)[0] == narrowing[-1]
    with pytest.raises(InputError, match="budget of 0"):
        last(narrowing[::-1], budget(0))
    with pytest.raises(InfeasibleError, match="too weak"):
        last(narrowing[30:], target(error=0.01))


def test_the_ovarian_file_cannot_certify_an_npv_of_99_percent(real_data):
    path = real_data("scores/ovarian_tumour_risk.csv")
    error = failure("Outcome1", "pmalwo", target(npv=0.99), data=path)
    assert error.reason == "too_few_rows"
    assert 2000 < error.rows_needed < 100_000
    assert abstain.fit("Outcome1", "pmalwo", target(fnr=0.05, fpr=0.1), data=path).certificate
