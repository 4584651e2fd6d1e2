"""A rule for each segment: exact under a shared budget, valid when certified, and borrowing."""

from fractions import Fraction
from itertools import product

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import abstain
from abstain import Budget, Costs, InfeasibleError, InputError, Target
from abstain._solve.segments import shared_budget
from abstain._solve.segments.offsets import shrunk_ratios
from benchmarks.segments import COSTS, WAYS, Population, excesses, false_certificates
from tests import brute

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")


def fit(data, goal, **options):
    return abstain.fit(
        "y", "score", goal, data=data, **{"by": "segment", "method": "exact"} | options
    )


@settings(max_examples=150)
@given(brute.tables(11), brute.shares, brute.fractions(12, 4), st.data())
def test_a_shared_budget_is_the_optimum(table, budget, review, data):
    size = len(table["y"])
    by = ["a", *brute.column(data.draw, size - 1, st.sampled_from(["a", "b", "c", "c", None]))]
    priced, by_row, gate, lower = (data.draw(st.booleans()) for _ in range(4))
    priced = priced or not budget
    prices = {"error": "u"} if gate else {"false_negative": "u", "false_positive": 2}
    prices = prices if by_row else {name: 3 if x == "u" else x for name, x in prices.items()}
    costs = Costs(**prices, abstain=float(review) if priced else None)
    rows = [
        brute.Row(score, bool(y), Fraction(w), {"N": y * dear, "R": review, "P": (1 - y) * alarm})
        for y, score, w, u in zip(*(table[k] for k in ("y", "score", "weight", "u")), strict=True)
        for dear in [u if by_row else 3]
        for alarm in [dear if gate else 2]
    ]
    score = [-x if lower else x for x in table["score"]]
    rule = (abstain.fit_gate if gate else abstain.fit)(
        "y",
        score,
        Budget(float(budget), costs=costs),
        data={"y": table["y"], "u": table["u"]},
        sample_weight=brute.floats(table["weight"]),
        lower_is_positive=lower,
        by=by,
        method="exact",
    )
    done = [{True: "P", False: "N", None: "R"}[x] for x in rule.decide(score, by=by).to_list()]
    options, chosen = [], []
    for key in set(by):
        own = [at for at in range(size) if by[at] == key]
        tried = list(brute.every_window([rows[at] for at in own]))
        chosen.append(next(t for t in tried if t.actions == "".join(done[at] for at in own)))
        options.append(
            [t for t in tried if not (gate and "N" in t.actions)] if key else chosen[-1:]
        )

    def merit(choice):
        cost, wrong, answered, abstained = (
            sum(getattr(t, name) for t in choice)
            for name in ("cost", "answer_cost", "answered", "abstained")
        )
        if abstained > budget * (abstained + answered) or not (priced or answered):
            return np.inf, 0
        return cost if priced else wrong / answered, abstained

    assert merit(chosen) == min(map(merit, product(*options)))


def least_by_counts(data, room):
    """The least cost for each number of abstentions in each segment, then over the segments."""
    best = np.zeros(1)
    for key in np.unique(data["segment"]):
        own = data["segment"] == key
        y = data["y"][own][data["score"][own].argsort()]
        missed, alarms = np.append(0, y.cumsum()), np.append(0, (~y)[::-1].cumsum())[::-1]
        joined = np.full(len(best) + len(y), np.inf)
        for width in range(len(y) + 1):
            cost = (5 * missed[: len(y) + 1 - width] + alarms[width:]).min() + 0.3 * width
            part = joined[width : width + len(best)]
            np.minimum(part, best + cost, out=part)
        best = joined[: room + 1]
    return best.min()


@pytest.mark.parametrize("seed", range(4))
def test_many_segments_match_a_programme_over_counts(seed):
    data = Population(30, 1, seed).draw(2_000)
    rule = fit(data, Budget(0.07, costs=COSTS), method="exact")
    assert abstain.evaluate(rule, data=data).cost * 2_000 == pytest.approx(
        least_by_counts(data, 140)
    )
    assert not any("proven" in note for note in rule.notes)


def test_a_search_that_is_cut_short_states_a_true_gap(monkeypatch):
    monkeypatch.setattr(shared_budget, "FIRST_WINDOWS", 1)
    monkeypatch.setattr(shared_budget, "MOST_WINDOWS", 1)
    monkeypatch.setattr(shared_budget, "PER_CUT", 1e-3)
    gaps = []
    for seed in range(4):
        data = Population(3, 1, seed).draw(2_000)
        rule = fit(data, Budget(0.07, costs=COSTS), method="exact")
        stated = [float(n.split()[-1][:-1]) for n in rule.notes if "proven" in n]
        result = abstain.evaluate(rule, data=data)
        gaps.append(result.cost - least_by_counts(data, 140) / 2_000)
        assert result.abstention <= 0.07
        assert gaps[-1] <= sum(stated) * 1.01 + 1e-12
    assert max(gaps) > 1e-9


@pytest.mark.parametrize("goal", [COSTS, Target(error=0.05), Target(fnr=0.1, max_abstention=0)])
def test_other_goals_give_each_segment_its_own_optimum(goal):
    data = Population(4, 1, 0).draw(1_500)
    rule = fit(data, goal, method="exact")
    assert rule.default == fit(data, goal, by=None, method="exact")
    for key, own in rule.rules.items():
        rows = data["segment"] == key
        assert own == abstain.fit(data["y"][rows], data["score"][rows], goal, method="exact")


def test_a_segment_that_cannot_meet_the_target_abstains_unless_that_is_limited():
    data = {"y": [0, 0, 1, 1, 0, 1], "score": [1, 2, 3, 4, 5, 5], "segment": [*"aaaabb"]}
    rule = fit(data, Target(error=0.1))
    assert rule.decide(data=data).to_list() == [0, 0, 1, 1, None, None]
    assert "no rule meets the target: 'b'" in rule.notes[0]
    with pytest.raises(InfeasibleError, match="cannot be met in 'b'"):
        fit(data, Target(error=0.1, max_abstention=0.5))


def test_certificates_hold_in_all_segments_together():
    # With the whole risk for each of 12 segments, nearly every run has a false certificate.
    failed, answered = false_certificates(12, 6_000, 20, confidence=0.6)
    assert failed <= 0.4
    assert answered > 0.5


def test_under_a_certificate_small_new_and_missing_segments_abstain():
    data = Population(2, 1, 0).draw(3_000)
    data["segment"] = np.array([*["tiny"] * 8, None, *data["segment"][9:].astype(str)])
    rule = fit(data, Target(error=0.1, confidence=0.94))
    assert (rule.certificate.each, rule.certificate.confidence) == ("segment", 0.94)
    assert rule.rules["0"].certificate.confidence == pytest.approx(0.98)
    assert "too few rows to certify the target: 'tiny'" in str(rule)
    decisions = rule.decide([-9] * 4, by=["0", "tiny", "new", None])
    assert (decisions.to_list(), decisions.unseen) == ([False, None, None, None], 2)
    assert decisions.guess.to_list() == [False] * 4
    with pytest.raises(InfeasibleError, match="any segment") as caught:
        fit(
            {name: column[:40] for name, column in data.items()}, Target(error=0.01, confidence=0.9)
        )
    assert caught.value.reason == "too_few_rows"


def test_a_segment_that_is_certified_on_one_side_is_named():
    rule = fit(Population(2, 0, 0).draw(3_000), Target(npv=0.9, ppv=0.999, confidence=0.9))
    assert "never gives the other answer, in the segments 0, 1." in str(rule)
    assert rule.certificate.bounds == {"npv": 0.9}


def test_a_certified_budget_is_one_promise_for_all_the_segments():
    population = Population(3, 1, 0)
    rule = fit(population.draw(3_000), Budget(0.1, confidence=0.95))
    assert (rule.certificate.bounds, rule.certificate.each) == ({"abstention": 0.1}, None)
    assert 0.05 < abstain.evaluate(rule, data=population.draw(50_000)).abstention < 0.1
    assert sum(own._record.rows for own in rule.rules.values()) == 3_000


@pytest.mark.parametrize(("spread", "most"), [(0, 0.01), (1, 0.025)])
def test_smooth_segments_borrow_as_much_as_they_should(spread, most):
    ways = {name: WAYS[name] for name in ("segments, exact", "segments, smooth")}
    exact, smooth = excesses(spread, runs=8, ways=ways).mean(axis=0)
    assert smooth < most < 0.05 < exact


@pytest.mark.parametrize("method", ["exact", "smooth", "expected_cost"])
@pytest.mark.parametrize("costs", [None, COSTS])
def test_a_budget_holds_and_is_used_with_weights_and_missing_segments(method, costs):
    data = Population(8, 1, 2).draw(2_000)
    data["segment"] = np.where(np.arange(2_000) % 10, data["segment"], np.nan)
    weights = {"sample_weight": 1 + np.arange(2_000) % 3, "prevalence": 0.4}
    rule = fit(data, Budget(0.1, costs=costs), method=method, **weights)
    result = abstain.evaluate(rule, data=data, **weights)
    assert 0.095 < result.abstention <= 0.1 + 1e-9
    assert (rule.shares[None], result.unseen) == (pytest.approx(result.abstention), 200)


@pytest.mark.parametrize("goal", [COSTS, Budget(0.1), Budget(0), Target(error=0.05)])
def test_smoothing_a_reversed_score_mirrors_the_bounds(goal):
    data = Population(3, 1, 0).draw(1_500)
    rule = fit(data, goal, method="smooth")
    other = fit(data | {"score": -data["score"]}, goal, method="smooth", lower_is_positive=True)
    for key, own in rule.rules.items():
        mirrored = other.rules[key]
        assert (-mirrored.upper, -mirrored.lower) == pytest.approx((own.lower, own.upper), abs=0.25)


def test_smooth_segments_see_their_own_prices():
    data = Population(2, 0, 0).draw(3_000)
    data["review"] = np.where(data["segment"], 0.6, 0.1)
    rule = fit(data, Costs(false_negative=5, false_positive=1, abstain="review"), method="smooth")
    for own, price in zip(rule.rules.values(), (0.1, 0.6), strict=True):
        best = np.log([price / (5 - price), (1 - price) / price])
        assert (own.lower, own.upper) == pytest.approx(list(best), abs=0.5)


@pytest.mark.parametrize("method", ["exact", "smooth"])
def test_logs_and_graded_answers(method):
    population = Population(3, 1.5, 1)
    data = population.draw(12_000)
    weight = np.where(data["score"] > -2, 1, 4 * (np.arange(12_000) % 4 == 0))
    rule = fit(data, Budget(0.1, costs=COSTS), method=method, label_weight=weight)
    assert population.excess(rule) < 0.03
    assert rule.shares[None] == pytest.approx(rule.decide(data=data).abstained.mean())
    quality = 1 / (1 + np.exp(-data["score"] - population.offsets[data["segment"]]))
    options = {"graded": True, "by": data["segment"], "method": method}
    gates = abstain.fit_gate(quality, data["score"], Costs(error=2, abstain=1), **options)
    found = [gate.threshold for gate in gates.rules.values()]
    assert found == pytest.approx(-population.offsets, abs=0.1)


@pytest.mark.parametrize("method", ["exact", "smooth"])
@pytest.mark.parametrize("goal", [COSTS, Budget(0.5), Budget(1), Target(error=0.5)])
@pytest.mark.parametrize(
    ("y", "score"), [([0, 0, 0], [1, 2, 3]), ([0, 1, 1], [1, 1, 1]), ([0, 1, 0], [-np.inf, 9, 0])]
)
def test_degenerate_rows(y, score, goal, method):
    rule = abstain.fit(y, score, goal, by=[*"abb"], method=method)
    assert not rule.decide(score, by=[*"abb"]).abstained.all()


def test_refusals():
    data = Population(2, 1, 0).draw(50)
    for options, message in (
        ({"method": "bagged"}, "'bagged' cannot be combined with by"),
        ({"by": [None] * 50}, "no segments"),
        ({"by": "segmnt"}, "Did you mean 'segment'"),
        ({"by": [1, 2]}, "by has 2"),
        ({"by": data["score"] / 7}, "50 different values in 50 rows"),
    ):
        with pytest.raises(InputError, match=message):
            fit(data, COSTS, **options)
    with pytest.raises(InputError, match="not for the kind 'ensemble'"):
        abstain.cross_validate(
            "y", ["score"] * 2, COSTS, data=data, kind="ensemble", combine="best", by="segment"
        )


def test_the_ratios_of_segments_costs_do_not_depend_on_their_unit():
    segment = np.arange(60) % 3
    actual = (1 + segment) * np.random.default_rng(0).uniform(0.5, 1.5, 60)
    small, huge = (
        shrunk_ratios(unit * actual, np.full(60, 2 * unit), np.ones(60), segment, 3)
        for unit in (1.0, 1e200)
    )
    assert huge == pytest.approx(small)
    assert small[0] < 1 < small[2]
