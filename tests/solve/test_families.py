"""The searches that are not exact still do their work, and the quick paths change nothing."""

from itertools import combinations, product

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import abstain
from abstain import Budget, ClassGates, Costs, InputError, Stage, Target
from abstain._backends.choosing import cheapest
from abstain._backends.ops import ArrayOps, Ops
from abstain._solve.families import linear, packing, two_gates
from abstain._solve.families.knapsack import Knapsack
from abstain._solve.families.stages import Stages
from abstain._solve.tally import Tally
from tests.populations import population

PRICED = Costs(error=1, abstain=0.3)


def test_a_cascade_of_three_uses_all_three_when_each_knows_its_own_rows():
    knows = np.eye(3, dtype=int).repeat(10, axis=1)
    stages = [Stage(mine, mine, 0.01) for mine in knows]
    rule = abstain.fit_cascade(stages, Costs(error=1, abstain=0.5))
    assert rule.decide(knows.T).to_list() == knows.argmax(axis=0).tolist()


@pytest.mark.parametrize("combine", ["sum", "majority"])
def test_a_vote_comes_close_to_its_limit(combine):
    y, scores = population("ensemble", 1000)
    for goal, measure, limit in (
        (Budget(0.15), "abstention", 0.15),
        (Target(error=0.05), "error", 0.05),
    ):
        rule = abstain.fit_ensemble(y, scores, goal, combine=combine)
        assert rule.combine == combine
        assert 0.7 * limit < getattr(abstain.evaluate(rule, y, scores), measure) <= limit


options = st.lists(st.tuples(st.integers(0, 30), st.integers(-9, 9)), min_size=1, max_size=4)


@given(st.lists(options, min_size=1, max_size=6))
def test_the_knapsack_finds_the_least_value_then_the_least_load(lists):
    sums = (tuple(map(sum, zip(*choice, strict=True))) for choice in product(*lists))
    best = min((each for each in sums if each[1] <= 0), default=None)
    value, load = np.eye(2)
    found = Knapsack([np.array(each, dtype=float).T for each in lists]).least([value], [load])
    assert (found and tuple(found.totals)) == best


@pytest.mark.parametrize("goal", [Budget(0.2), Budget(0.2, costs=PRICED), Target(error=0.12)])
def test_a_knapsack_that_gives_up_is_within_the_gap_that_it_states(goal, monkeypatch):
    gaps = []
    for seed in range(8):
        rng = np.random.default_rng(seed)
        weights = rng.exponential(size=(30, 4)) * (rng.random((2, 30, 4)) < [[[0.3]], [[0.8]]])
        sums = (
            np.array([wrong, right, 0 * wrong, wrong, 0.3 * (wrong + right)])
            for wrong, right in zip(*weights, strict=True)
        )
        place = np.arange(4.0)
        lists = [linear.window_totals(Tally(place, place, each), 0, np.arange(5)) for each in sums]
        exact = linear.best_of(Knapsack(lists), goal)
        with monkeypatch.context() as patch:
            patch.setattr(packing, "MOST_AT_ONCE", 30)
            found = linear.best_of(Knapsack(lists), goal)
        if isinstance(goal, Target):
            assert found.ratio <= 0.12 + 1e-9
            loss = found.per_row(linear.ABSTAINED) - exact.per_row(linear.ABSTAINED)
        else:
            assert found.per_row(linear.ABSTAINED) <= 0.2 + 1e-9
            ours, best = (f.per_row(linear.COST) if goal.costs else f.ratio for f in (found, exact))
            loss = ours - best
        assert exact.gap == 0
        assert -1e-9 <= loss <= found.gap + 1e-9 < 0.03
        gaps.append(loss)
    assert max(gaps) > 1e-6


def test_gates_by_class_tell_their_gap(monkeypatch):
    rng = np.random.default_rng(0)
    proba, weight = rng.dirichlet([0.02] * 40, 300), rng.exponential(size=300)
    y = np.where(rng.random(300) < 0.3, 0, proba.argmax(axis=1))
    options = {"classes": range(40), "per_class": True, "sample_weight": weight}
    monkeypatch.setattr(packing, "MOST_AT_ONCE", 30)
    rule = abstain.fit_multiclass(y, proba, Budget(0.1), method="exact", **options)
    assert "It is proven that no rule" in rule.notes[0]
    assert 0.09 < rule.shares[None] <= 0.1


@pytest.mark.parametrize("classes", [2, 10, 33])
@pytest.mark.parametrize("unit", [1e-300, 0.1, 1e99])
def test_the_matrix_product_picks_the_class_that_every_engine_would(classes, unit):
    rng = np.random.default_rng(classes)
    costs = (rng.integers(0, 3, (classes, classes)) * unit).tolist()
    chances = rng.integers(0, 3, (classes, 3000)) / 10
    odd = rng.random(chances.shape) < 0.1 / classes
    chances[odd] = rng.choice([np.nan, np.inf, -np.inf, -0.01, 1e-200, 1e308], odd.sum())
    with np.errstate(all="ignore"):
        quick, plain = (
            choose(ArrayOps(), chances, costs)(range(classes))
            for choose in (cheapest, cheapest.dispatch(Ops))
        )
    assert quick.tolist() == plain.tolist()


def test_a_row_is_decided_alike_alone_and_among_others():
    rng = np.random.default_rng(0)
    proba = rng.multinomial(10, [0.2] * 5, 300) / 10
    rule = ClassGates([0.2] * 5, labels=range(5), error_costs=rng.integers(1, 3, (5, 5)) / 10)
    assert rule.decide(proba).to_list() == [rule.decide([row]).to_list()[0] for row in proba]
    assert rule.decide(proba[:0]).to_list() == []


@pytest.mark.parametrize(
    ("row", "fault"), [([0.5, 0.2, 0.1], "sums to 0.8"), ([1.5, -0.5, 0], "has 1.5")]
)
def test_a_late_row_that_is_no_probability_is_named(row, fault):
    y, proba = population("multiclass", 60_000)
    proba[54_321] = row
    with pytest.raises(InputError, match=f"54,?321.* {fault}"):
        abstain.fit_multiclass(y, proba, Budget(0.1), classes=range(3), gate_on="entropy")


def test_cross_validation_shows_no_single_ppv_for_many_classes():
    y, proba = population("multiclass", 300)
    many = abstain.cross_validate(y, proba, Target(ppv=0.9), kind="multiclass", classes=range(3))
    assert "PPV" not in str(many)
    assert "PPV" in str(abstain.cross_validate(y == 0, proba[:, 0], Target(ppv=0.9)))


CASCADE_GOALS = [
    Costs(error="1 + u", abstain=0.4),
    Budget(0.05, costs=Costs(error=1, abstain=0.3)),
    Budget(0.2),
    Budget(max_spend=0.02),
    Target(error=0.1),
    Target(error=0.3),
    Target(overall_error=0.06, error=0.08, max_abstention=0.4),
]


@pytest.mark.filterwarnings("ignore:The score of stage")
@pytest.mark.parametrize("shape", ["skilled", "weighted", "coarse", "useless"])
def test_a_cascade_on_a_grid_equals_summing_every_pair(shape, monkeypatch):
    rng = np.random.default_rng(len(shape))
    right, score = population("cascade", 400, len(shape))
    score = {"coarse": score.round(1), "useless": rng.random(score.shape)}.get(shape, score)
    stages = [Stage(right[:, s], score[:, s], cost) for s, cost in enumerate([0, "0.04 * u"])]
    options = {"data": {"u": rng.exponential(size=400)}}
    if shape == "weighted":
        options["sample_weight"] = rng.exponential(size=400)

    def fitted(goal):
        try:
            return abstain.fit_cascade(stages, goal, **options)
        except abstain.InfeasibleError as error:
            return str(error)

    with monkeypatch.context() as plain:
        plain.setattr(two_gates, "EVERY_PAIR_UP_TO", np.inf)
        plain.setattr(two_gates._Box, "thinned", lambda box: box)
        expected = [*map(fitted, CASCADE_GOALS)]
    monkeypatch.setattr(two_gates, "EVERY_PAIR_UP_TO", 400)
    monkeypatch.setattr(two_gates, "GRID", 16)
    assert [*map(fitted, CASCADE_GOALS)] == expected


@pytest.mark.parametrize("seed", range(4))
def test_no_two_gates_of_a_long_cascade_can_do_better(seed):
    rng = np.random.default_rng(seed)
    ranks = rng.integers(0, 5, (4, 60))
    wrong = rng.random((4, 60)) * (5 - ranks) / 5
    costs, spend = np.vstack([wrong, np.full(60, 0.4)]), rng.random((5, 60)) / 30
    amounts, mix = np.vstack([np.ones(60), wrong, costs, spend]), np.split(np.eye(15)[1:], [4, 9])
    family, budget = Stages(ranks, amounts, *mix), linear.within(0.1)
    found = family.least([linear.COST], [budget])
    for a, b in combinations(range(4), 2):
        for cuts in product([None, *range(5)], repeat=2):
            plan = [*found.choice]
            plan[a], plan[b] = cuts
            totals = family.totals(tuple(plan))
            assert budget @ totals > 0 or linear.COST @ (totals - found.totals) > -1e-9
