import json

import numpy as np
import pytest

import abstain
from abstain import (
    Budget,
    Costs,
    File,
    InfeasibleError,
    InputError,
    Target,
    cross_validate,
    evaluate,
    fit,
)
from abstain._validation.cross_validate import better_method, cross_validate_problem, is_quick
from abstain._validation.folds import deal
from benchmarks import expected_cost
from benchmarks.cross_validation import COSTS, covered
from tests.fit.test_window_methods import draw
from tests.populations import Gaussians
from tests.posing import pose


def test_matches_a_loop_written_by_hand():
    y, score = draw(500)
    weight = np.random.default_rng(0).random(500)
    result = cross_validate(y, score, COSTS, cv=4, sample_weight=weight, random_state=3)
    fold = deal(y.astype(int), None, 4, 3)
    for goal, found in ((COSTS, result), (Budget(0, costs=COSTS), result.baselines["threshold"])):
        counts = 0
        for held in fold == np.arange(4)[:, None]:
            rule = fit(y[~held], score[~held], goal, sample_weight=weight[~held])
            counts += evaluate(rule, y[held], score[held], sample_weight=weight[held]).counts
            assert goal != COSTS or rule.lower in result.thresholds["lower"]
        assert found.counts == pytest.approx(counts)
    assert result.baselines["constant"].cost == pytest.approx(0.3)
    assert result.savings["constant"] == pytest.approx(0.3 - result.cost)


@pytest.mark.filterwarnings("ignore:The score looks reversed")
def test_a_useless_score_shows_a_saving_only_on_its_own_rows():
    fitted, held_out = [], []
    for seed in range(20):
        rng = np.random.default_rng(seed)
        y, score = rng.random(200) < 0.5, rng.random(200)
        result = cross_validate(y, score, Budget(0.3), method="exact")
        fitted.append(evaluate(fit(y, score, Budget(0.3), method="exact"), y, score).error)
        held_out.append(result.error)
    assert np.mean(fitted) < 0.45
    assert np.mean(held_out) == pytest.approx(0.5, abs=0.025)
    assert "within noise" in str(result)


@pytest.mark.parametrize("options", [{}, {"size": 10}], ids=["rows", "groups"])
def test_intervals_hold_the_truth(options):
    hits = np.mean([covered(COSTS, 600, seed, **options) for seed in range(60)], axis=0)
    assert (hits >= 0.85).all()


def test_folds_too_small_for_the_chosen_method_still_use_it():
    """Smooth folds would hide the noise of the exact rule that all these rows get."""
    hits = np.mean([covered(COSTS, 1_150, seed, method="auto") for seed in range(40)], axis=0)
    assert (hits >= 0.85).all()


def test_folds_share_out_each_class_and_keep_groups_whole():
    y = (np.arange(103) < 10).astype(int)
    fold = deal(y, None, 5, 0)
    assert np.bincount(fold[y == 1]).tolist() == [2] * 5
    assert np.ptp(np.bincount(fold)) == 1
    groups = np.arange(103) // 2
    fold = deal(y, groups, 5, 0)
    assert all(len(set(fold[groups == group])) == 1 for group in groups)
    assert np.bincount(fold[y == 1]).tolist() == [2] * 5


def test_copies_within_a_group_do_not_narrow_the_intervals():
    y, score = draw(300)
    once = cross_validate(y, score, Budget(0.1))
    copied = cross_validate(y.repeat(9), score.repeat(9), Budget(0.1), groups=np.arange(2700) // 9)
    assert np.ptp(copied.intervals["error"]) == pytest.approx(
        np.ptp(once.intervals["error"]), rel=0.2
    )


def test_groups_follow_the_rows_that_a_file_keeps(tmp_path):
    lines = [f"{'' if n == 3 else n % 2},{n % 2 + n / 50},p{n // 4}" for n in range(80)]
    (tmp_path / "a.csv").write_text("\n".join(["y,s,patient", *lines]))
    data = File(tmp_path / "a.csv", drop_unlabelled=True)
    with pytest.warns(UserWarning, match="Dropped 1"):
        assert cross_validate("y", "s", COSTS, data=data, groups="patient").rows == 79


@pytest.mark.filterwarnings("ignore:The score looks reversed")
def test_an_infeasible_fold_is_reported_and_abstains():
    score = np.arange(40)
    y = score % 2 == 1  # the only rule-in without an error is the top row
    result = cross_validate(y, np.minimum(score // 2 * 2 + (score == 39), 39), Target(ppv=1), cv=2)
    assert len(result.infeasible) == 1
    assert result.thresholds["upper"][result.infeasible[0]] is None
    assert result.abstention >= 0.5
    assert "No rule met the goal in 1 of the 2 folds" in str(result)


def test_a_goal_that_no_fold_meets_is_an_error():
    with pytest.raises(InfeasibleError, match="any of the 5 folds"):
        cross_validate([0, 1] * 20, [1] * 40, Target(error=0.1))


def test_two_positives_finish_with_one_warning():
    y = np.isin(np.arange(40), [30, 38])
    with pytest.warns(UserWarning, match="2 is too few") as caught:
        result = cross_validate(y, np.arange(40), COSTS, method="bagged", prevalence=0.2)
    assert len(caught) == 1
    assert result.counts.sum(axis=1) == pytest.approx([32, 8])


@pytest.mark.parametrize("times", [1, 1000])
def test_a_table_of_counts_is_split_by_its_counts(times):
    score, y = np.divmod(np.arange(40), 2)
    counts = times * np.where(y, 1 + score, 20 - score) ** 2
    cases = cross_validate(y.repeat(counts // times), score.repeat(counts // times), COSTS)
    result = cross_validate(y, score, COSTS, sample_weight=counts)
    assert result.cost == pytest.approx(cases.cost, rel=0.03)
    with pytest.raises(InputError, match="table of counts"):
        cross_validate(y, score, COSTS, sample_weight=counts, cv=[(range(20), range(20, 40))])


def test_a_reversed_score_is_refused():
    y, score = draw(200)
    with pytest.raises(InputError, match="looks reversed"):
        cross_validate(y, -score, COSTS)
    assert cross_validate(y, -score, COSTS, confirm="reversed").rows == 200


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"cv": 1}, "cv must be"),
        ({"cv": 500}, "only 100 rows"),
        ({"groups": [0] * 100}, "one value"),
        ({"groups": [0, 1]}, r"groups has 2\b"),
        ({"groups": [None, *range(99)]}, "groups is missing at row 0"),
        ({"kind": "gates"}, "Did you mean 'gate'"),
        ({"confidence": 95}, "confidence"),
    ],
)
def test_bad_arguments(options, message):
    with pytest.raises(InputError, match=message):
        cross_validate(*draw(100), COSTS, **options)


@pytest.mark.parametrize("method", ["exact", "randomized", "bagged", "smooth", "expected_cost"])
def test_every_method_gives_text_html_and_strict_json(method):
    result = cross_validate(*draw(300), Budget(0.2, costs=COSTS), method=method)
    assert json.loads(json.dumps(result.to_dict(), allow_nan=False))["method"] == method
    assert result.intervals["cost"][0] < result.cost < result.baselines["threshold"].cost
    assert "best single threshold" in str(result)
    assert "<th>best constant rule</th>" in result._repr_html_()


def test_a_gate_is_compared_with_answering_everything():
    correct, confidence = draw(400)
    result = cross_validate(correct, confidence, Budget(0.5), kind="gate")
    assert result.baselines["threshold"].error == pytest.approx(1 - correct.mean())
    assert result.saving_intervals["threshold"][0] > 0


def test_classes_have_a_threshold_each():
    rng = np.random.default_rng(0)
    proba = rng.dirichlet([0.5] * 3, 600)
    y = (rng.random((600, 1)) > proba.cumsum(axis=1)).sum(axis=1)
    options = {"kind": "multiclass", "classes": [0, 1, 2], "per_class": True}
    result = cross_validate(y, proba, Costs(error=4, abstain=1), **options)
    assert result.baselines["threshold"].error == pytest.approx((proba.argmax(1) != y).mean())
    assert [len(values) for values in result.thresholds.values()] == [5, 5, 5]


def test_an_ensemble_of_one_good_model_is_that_model():
    y, score = draw(400)
    scores = np.column_stack([score, np.zeros(400)])
    result = cross_validate(y, scores, COSTS, kind="ensemble", combine="best")
    assert result.cost == cross_validate(y, score, COSTS).cost


def test_a_constant_stage_of_a_cascade_pays_for_itself_alone():
    rng = np.random.default_rng(0)
    correct = np.column_stack([rng.random(300) < 0.5, np.ones(300, dtype=bool)])
    options = {"kind": "cascade", "stage_costs": [0.1, 0.5]}
    confidence = rng.normal(3.0 * correct)
    result = cross_validate(correct, confidence, Costs(error=5, abstain=2), **options)
    constant = result.baselines["constant"]
    assert constant.cost == pytest.approx(0.5)
    assert constant._influence("cost") == pytest.approx(0)


def test_names_a_better_method_only_when_there_is_one():
    data = expected_cost.payments(10_000, 0)[0]
    for goal, method, better in (
        (expected_cost.COSTS, "exact", 'method="expected_cost"'),
        (expected_cost.COSTS, "expected_cost", None),
        (Costs(error=1, abstain=0.2), "smooth", None),
    ):
        problem = pose("y", "score", goal, data=data, method=method)
        advice = better_method(problem, cross_validate_problem(problem))
        assert (advice and advice.split()[0]) == better


def test_is_quick_only_between_few_rows_and_many():
    assert [is_quick(pose(*draw(n), COSTS)) for n in (10, 1_000, 300_000)] == [False, True, False]


def test_warns_as_fit_does_when_one_side_is_not_certified():
    rows, goal = (
        Gaussians(0.1).draw(3000, np.random.default_rng(0)),
        Target(npv=0.97, ppv=0.999, confidence=0.95),
    )
    for function in (abstain.fit, abstain.cross_validate):
        with pytest.warns(UserWarning, match="Only one side") as caught:
            function(*rows, goal)
        assert len(caught) == 1


def test_a_cascade_with_one_score_can_be_validated_with_whole_weights():
    score = np.linspace(0, 1, 40)
    stages = [abstain.Stage(score > 0.5, score, 0), abstain.Stage(score >= 0, None, 0.5)]
    costs = abstain.Costs(error=5, abstain=1)
    result = abstain.cross_validate(stages, costs, cv=2, sample_weight=[1, 2] * 20)
    assert result.abstention == 0
