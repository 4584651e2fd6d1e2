"""`certify`, and the `Certificate` that it returns."""

import json
import pickle

import numpy as np
import pytest
from scipy.stats import beta

import abstain
from abstain import Budget, Certificate, InputError, Window
from abstain._rules.saving.certificate import outward
from tests.populations import Gaussians

RULE = Window(0.2, 0.8)
# Ruled out: 57 rightly and 3 wrongly. Abstained: 10 and 20. Ruled in: 5 wrongly and 45 rightly.
SIZES = [57, 3, 10, 20, 5, 45]
Y, SCORE = np.repeat([0, 1] * 3, SIZES), np.repeat([0.1, 0.1, 0.5, 0.5, 0.9, 0.9], SIZES)


def limit(bad, trials, risk):
    return beta.isf(risk, bad + 1, trials - bad)


def test_six_measures_share_the_risk():
    risk = 0.05 / 6
    assert abstain.certify(RULE, Y, SCORE).bounds == pytest.approx(
        {
            "abstention": limit(30, 140, risk),
            "error": limit(8, 110, risk),
            "ppv": 1 - limit(5, 50, risk),
            "npv": 1 - limit(3, 60, risk),
            "fnr": limit(3, 68, risk),
            "fpr": limit(5, 72, risk),
        }
    )


def test_one_measure_has_all_the_risk():
    certificate = abstain.certify(RULE, Y, SCORE, measures=["npv", "npv"], confidence=0.9)
    assert certificate.bounds == pytest.approx({"npv": 1 - limit(3, 60, 0.1)})
    assert (certificate.confidence, certificate.rows) == (0.9, 140)


def test_a_measure_without_trials_gets_no_bound():
    rule_out = Window(0.2, np.inf)
    assert "ppv" not in abstain.certify(rule_out, Y, SCORE).bounds
    with pytest.raises(InputError, match="bears on ppv"):
        abstain.certify(rule_out, Y, SCORE, measures="ppv")


def test_missing_scores_are_abstentions():
    bounds = abstain.certify(RULE, [0] * 4, [0.1, 0.1, 0.1, np.nan], measures="abstention").bounds
    assert bounds["abstention"] == pytest.approx(limit(1, 4, 0.05))


def test_a_file_gives_the_same_bounds(tmp_path):
    path = tmp_path / "rows.csv"
    path.write_text("y,p\n" + "".join(f"{y},{p}\n" for y, p in zip(Y, SCORE, strict=True)))
    assert abstain.certify(RULE, "y", "p", data=path) == abstain.certify(RULE, Y, SCORE)


@pytest.mark.parametrize(
    ("options", "named"),
    [
        ({"sample_weight": np.ones(140)}, "sample_weight"),
        ({"prevalence": 0.1}, "prevalence"),
        ({"confidence": 95}, "0.95"),
        ({"measures": "eror"}, "Did you mean 'error'"),
        ({"measures": []}, "measure"),
        ({"measures": "cost"}, "cost"),
    ],
)
def test_refusals(options, named):
    with pytest.raises(InputError, match=named):
        abstain.certify(RULE, Y, SCORE, **options)


def test_a_randomized_rule_is_refused():
    rule = abstain.fit(Y, SCORE, Budget(0.1), method="randomized")
    with pytest.raises(InputError, match="randomized"):
        abstain.certify(rule, Y, SCORE)


def test_the_fitting_rows_are_refused():
    first, second = (Gaussians(0.5).draw(2000, np.random.default_rng(seed)) for seed in (0, 1))
    rule = abstain.fit(*first, Budget(0.1))
    abstain.certify(rule, *second)
    with pytest.raises(InputError, match="fitted on"):
        abstain.certify(rule, *first)


def test_a_certificate_attaches_to_its_own_rule_alone(tmp_path):
    certificate = abstain.certify(RULE, Y, SCORE)
    certificate.attach(RULE).save(tmp_path / "rule.json")
    loaded = abstain.load(tmp_path / "rule.json")
    assert (loaded, loaded.certificate) == (RULE, certificate)
    assert pickle.loads(pickle.dumps(loaded)).certificate == certificate
    assert str(certificate) in str(loaded)
    assert RULE.certificate is None
    with pytest.raises(InputError, match="attaches only"):
        certificate.attach(Window(0.3, 0.8))


@pytest.mark.parametrize("bounds", [{"eror": 0.1}, {"error": 7}, [0.1]])
def test_a_damaged_certificate_is_refused(bounds, tmp_path):
    content = abstain.certify(RULE, Y, SCORE).attach(RULE).to_dict()
    content["fitted"]["certificate"]["bounds"] = bounds
    (tmp_path / "rule.json").write_text(json.dumps(content))
    with pytest.raises(InputError, match=r"certificate\.bounds"):
        abstain.load(tmp_path / "rule.json")


def test_the_words():
    text = str(Certificate(0.95, {"error": 0.02, "npv": 0.99}, 8000))
    assert text.splitlines()[:3] == [
        "Certified for new rows, with 95% confidence in all of these together:",
        "  - at most 2% of the answers are wrong",
        "  - at least 99% of the negative answers are right (NPV)",
    ]
    assert "8,000 rows" in text


@pytest.mark.parametrize(
    ("share", "down", "text"),
    [
        (0.07, False, "7%"),
        (0.9995, True, "99.95%"),
        (0.020000001, False, "2.01%"),
        (0.94999999, True, "94.9%"),
        (0.99997654321, True, "99.9976%"),
        (1.0, False, "100%"),
        (0.0, True, "0%"),
    ],
)
def test_printed_bounds_round_towards_the_weaker_claim(share, down, text):
    assert outward(share, down) == text


@pytest.mark.parametrize(
    "keys", [np.array(["2026-01-01", "2026-01-02"], "datetime64[D]"), np.array([1.5, np.inf])]
)
def test_a_certificate_by_any_kind_of_category_can_be_saved(keys, tmp_path):
    certificate = abstain.certify(RULE, Y, SCORE, by=np.tile(keys, 70))
    certificate.attach(RULE).save(tmp_path / "rule.json")
    loaded = abstain.load(tmp_path / "rule.json").certificate
    assert list(loaded.by.values()) == list(certificate.by.values())
    assert str(loaded) == str(certificate)


def test_a_certificate_does_not_attach_to_a_rule_that_reads_its_score_another_way():
    converting = RULE._with(["p"], predicted="said")
    data = {"y": Y, "p": np.maximum(SCORE, 1 - SCORE), "said": 1 * (SCORE > 0.5)}
    certificate = abstain.certify(converting, "y", data=data)
    assert certificate.attach(converting).certificate == abstain.certify(RULE, Y, SCORE)
    with pytest.raises(InputError, match="attaches only"):
        certificate.attach(RULE)


def test_a_segments_own_certificate_is_worded_as_the_whole_is():
    certificate = abstain.certify(RULE, Y, SCORE, by=["a", "b"] * 70)
    assert "The positive class is 1" in str(certificate.by["a"])


@pytest.mark.filterwarnings("error::RuntimeWarning")
def test_a_gate_is_certified_on_scores_that_are_all_infinite():
    score = np.repeat([np.inf, -np.inf], [120, 30])
    rule = abstain.fit_gate(score > 0, score, abstain.Target(error=0.1, confidence=0.9))
    assert rule.shares[None] == 0.2
