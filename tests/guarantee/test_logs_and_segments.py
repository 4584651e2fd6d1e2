"""`certify` on logs, segments and graded answers, and what ties a certificate to its rule."""

import json
import warnings

import numpy as np
import pytest
from scipy.stats import binom

import abstain
from abstain import Budget, InfeasibleError, InputError, Target, Window, certify
from tests.populations import Flat, Gaussians

EVEN, RULE, RUNS = Gaussians(0.5), Window(0.2, 0.8), 200
BAR = binom.isf(0.001, RUNS, 0.2)


def log(rows=3000, rates=(0.1, 0.1), seed=0):
    rng = np.random.default_rng(seed)
    y, score = EVEN.draw(rows, rng)
    chance = np.select([score < 0.2, score >= 0.8], rates, 1)
    weight = (rng.random(rows) < chance) / chance
    return {"y_true": np.where(weight > 0, y, np.nan), "y_score": score, "label_weight": weight}


@pytest.mark.parametrize("measures", [None, "error", "overall_error"])
def test_bounds_from_a_uniform_audit_hold(measures):
    broken = estimated = 0
    for seed in range(RUNS):
        bounds = certify(RULE, **log(seed=seed), confidence=0.8, measures=measures).bounds
        result = abstain.evaluate(RULE, **log(seed=seed))
        broken += EVEN.breaks(RULE, bounds)
        estimated += EVEN.breaks(RULE, {name: getattr(result, name) for name in bounds})
    assert 0 < broken <= BAR < estimated
    assert set(bounds) == ({measures} if measures else {"abstention", "error", "ppv", "npv"})


def test_an_audit_is_certified_as_the_plain_sample_that_it_is():
    rows = log()
    audited = rows["label_weight"] > 1
    plain = certify(RULE, rows["y_true"][audited], rows["y_score"][audited], measures="error")
    assert certify(RULE, **rows, measures="error").bounds == plain.bounds
    every = certify(RULE, np.arange(3000) % 2, rows["y_score"], measures="abstention")
    assert certify(RULE, **rows, measures="abstention").bounds == every.bounds


def test_a_pending_label_counts_as_an_error():
    rows = log()
    late = np.flatnonzero((rows["label_weight"] > 1) & (rows["y_score"] < 0.2))[:5]
    rows["y_true"][late] = 1
    wrong = certify(RULE, **rows)
    rows["y_true"][late] = np.nan
    with pytest.warns(UserWarning, match="still missing on 5 rows"):
        assert certify(RULE, **rows) == wrong


def test_what_an_audit_cannot_certify_is_refused_by_name():
    unequal = log(rates=(0.05, 0.5))
    assert set(certify(RULE, **unequal).bounds) == {"abstention", "ppv", "npv"}
    with pytest.raises(InputError, match=r"error cannot be certified.*same chance"):
        certify(RULE, **unequal, measures="error")
    with pytest.raises(InputError, match="fnr cannot be certified from a log"):
        certify(RULE, **log(), measures="fnr")
    with pytest.raises(InputError, match="Target cannot be certified while fitting to a log"):
        abstain.fit(**log(), goal=Target(error=0.1, confidence=0.9))


def test_a_budget_is_certified_on_every_row_of_a_log():
    rule = abstain.fit(**log(), goal=Budget(0.1, confidence=0.9))
    assert 0.06 < EVEN.rates(rule)["abstention"] < 0.11
    assert rule.certificate.rows == 1500


def test_a_small_audit_is_told_how_large_it_must_be():
    rule = RULE._with(goal=Target(error=0.01))
    with pytest.warns(UserWarning, match="at least 299 audited answers, or about 3,000 if 0.5%"):
        certify(rule, **log(), measures="error")


def test_the_bounds_of_all_segments_hold_together():
    broken, apart = 0, 0
    for run in range(RUNS):
        (y, score), by = EVEN.draw(1800, np.random.default_rng(run)), np.arange(1800) % 6
        options = {"confidence": 0.8, "measures": "error"}
        found = certify(RULE, y, score, by=by, **options)
        broken += any(EVEN.breaks(RULE, own.bounds) for own in found.by.values())
        alone = (certify(RULE, y[by == k], score[by == k], **options) for k in range(6))
        apart += any(EVEN.breaks(RULE, own.bounds) for own in alone)
    assert 0 < broken <= BAR < apart
    assert found.bounds == certify(RULE, y, score, **options).bounds
    assert "error at most" in str(found)


def test_a_bound_on_graded_answers_holds_and_beats_counting():
    gate = abstain.fit_gate([0.5, 1.0], [0, 1], Budget(0), graded=True)
    rng, options = np.random.default_rng(0), {"confidence": 0.8, "measures": "error"}
    coarse = (1.0 * (rng.random(60) > 0.2) for _ in range(60))
    bounds = np.array([certify(gate, q, np.ones(60), **options).bounds["error"] for q in coarse])
    assert (bounds < 0.2).sum() <= binom.isf(0.001, 60, 0.2)
    assert 0.2 < certify(gate, np.full(500, 0.8), np.ones(500), **options).bounds["error"] < 0.21


def test_an_edited_rule_loses_its_certificate(tmp_path):
    y, score = EVEN.draw(2000, np.random.default_rng(0))
    labels = np.where(y, "sick", "well")
    rule = abstain.fit(labels, score, Target(npv=0.9, confidence=0.9), pos_label="sick")
    assert "The positive class is 'sick'." in str(rule)
    path, content = tmp_path / "rule.json", rule.to_dict()
    path.write_text(json.dumps(content | {"score_columns": ["renamed"]}))
    assert abstain.load(path).certificate == rule.certificate
    for edit in ({"lower": 0.9}, {"labels": ["sick", "well"]}):
        path.write_text(json.dumps(content | edit))
        with pytest.warns(UserWarning, match="edited after it was certified"):
            assert "Certified" not in str(abstain.load(path))


@pytest.mark.parametrize(
    ("noise", "rows", "words"),
    [(0.3, 3000, "model is too weak"), (0.052, 300, "too few")],
)
def test_a_model_is_called_weak_only_on_evidence(noise, rows, words):
    told = []
    for seed in range(20):
        try:
            abstain.fit(
                *Flat(noise).draw(rows, np.random.default_rng(seed)),
                Target(error=0.05, confidence=0.95),
            )
        except InfeasibleError as error:
            told.append((words in str(error), error.rows_needed or 0))
    assert np.mean([right for right, _ in told]) >= 0.9
    assert max(needed for _, needed in told) <= 50 * rows


def test_short_lists_are_not_certified_on_rows_that_were_labelled_for_their_scores(tmp_path):
    rng = np.random.default_rng(0)
    proba = rng.dirichlet([1, 1, 1], 600)
    labels = np.where(proba[:, 0] > 0.3, proba.argmax(axis=1).astype(str), "")
    path = tmp_path / "rows.csv"
    lines = [f"{label},{a},{b},{c}" for label, (a, b, c) in zip(labels, proba, strict=True)]
    path.write_text("\n".join(["y,p0,p1,p2", *lines]))
    goal = Target(overall_error=0.1, confidence=0.9)
    rows = abstain.File(path, drop_unlabelled=True)
    with (
        warnings.catch_warnings(action="ignore"),
        pytest.raises(abstain.InputError, match="Nothing can be certified"),
    ):
        abstain.fit_shortlist("y", ["p0", "p1", "p2"], goal, classes=[0, 1, 2], data=rows)
