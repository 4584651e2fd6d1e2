"""Strong evidence that the input means something else stops a call, and weak evidence does not."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy.special import expit
from sklearn.frozen import FrozenEstimator
from sklearn.naive_bayes import GaussianNB

import abstain
from abstain import Costs, InputError, Stage, Target
from abstain.sklearn import AbstainingClassifier
from benchmarks import refusals

COSTS = Costs(error=4, abstain=1)
RNG = np.random.default_rng(0)
P = expit(RNG.normal(-1, 2, 2000))
Y = RNG.random(2000) < P
RULE = abstain.fit(Y[:1000], P[:1000], COSTS)
RARE = RNG.random(5000) < 0.01
RARE_SCORE = RNG.normal(1.5 * RARE)
LEVELS = ["low", "mid", "high"]
FLAWLESS = LEVELS * 20, np.tile(0.1 + 0.7 * np.eye(3), (20, 1))
BOTH = np.c_[P, -P]
LOG = {"label_weight": 10.0 * (np.arange(2000) % 10 == 0)}


def new(score):
    return {"y_true": Y[1000:], "y_score": score[1000:]}


def lazily(score):
    return {"data": pl.LazyFrame({"y": Y, "p": score}), "y_true": "y", "y_score": "p"}


def certified_again(fit, score, **options):
    return abstain.certify(fit(Y, score, COSTS), Y[::-1], score[::-1], **options)


SLIPS = [
    ("reversed", lambda **c: abstain.fit(Y, -P, COSTS, **c)),
    ("reversed", lambda **c: abstain.fit(Y, P, COSTS, lower_is_positive=True, **c)),
    ("reversed", lambda **c: abstain.fit(Y, -P, COSTS, by=np.arange(2000) % 2, **c)),
    ("reversed", lambda **c: abstain.fit(Y, -P, COSTS, **LOG, **c)),
    ("reversed", lambda **c: abstain.fit(goal=COSTS, **lazily(-P), **c)),
    ("reversed", lambda **c: abstain.fit_gate(Y, -P, COSTS, **c)),
    ("reversed", lambda **c: abstain.fit_ensemble(Y, BOTH, COSTS, combine="best", **c)),
    ("reversed", lambda **c: abstain.fit_cascade([Stage(Y, P, 0), Stage(Y, -P, 1)], COSTS, **c)),
    ("index_order", lambda **c: abstain.evaluate(RULE, pd.Series(Y), pd.Series(P)[::-1], **c)),
    ("scale", lambda **c: RULE.decide(100 * P, **c)),
    ("scale", lambda **c: RULE.decide(100 * P**20, **c)),
    ("scale", lambda **c: RULE.assign(pd.DataFrame({"p": 100 * P}), "p", **c)),
    ("scale", lambda **c: abstain.evaluate(RULE, **new(100 * P), **c)),
    ("scale", lambda **c: abstain.evaluate(RULE, **lazily(100 * P), **c)),
    ("scale", lambda **c: abstain.certify(RULE, **new(100 * P), **c)),
    ("top_label", lambda **c: RULE.decide(np.maximum(P, 1 - P), **c)),
    (
        "class_order",
        lambda **c: abstain.fit_multiclass(*FLAWLESS, COSTS, classes=LEVELS[::-1], **c),
    ),
    (
        "logits",
        lambda **c: abstain.fit_multiclass(
            FLAWLESS[0], 9 * FLAWLESS[1] - BOTH[:60, :1], COSTS, classes=LEVELS, **c
        ),
    ),
    ("fitting_rows", lambda **c: certified_again(abstain.fit, P, **c)),
    ("fitting_rows", lambda **c: certified_again(abstain.fit_gate, P, **c)),
    ("rare_class", lambda **c: abstain.fit(RARE, RARE_SCORE, Target(error=0.02), **c)),
    ("rare_class", lambda **c: abstain.fit(~RARE, -RARE_SCORE, Target(ppv=0.98), **c)),
    (
        "rare_class",
        lambda **c: abstain.fit(RARE, RARE_SCORE, Target(error=0.02, confidence=0.95), **c),
    ),
    (
        "rare_class",
        lambda **c: AbstainingClassifier(GaussianNB(), Target(error=0.02), **c).fit(
            RARE_SCORE[:, None], RARE
        ),
    ),
    (
        "reversed",
        lambda **c: AbstainingClassifier(
            FrozenEstimator(GaussianNB().fit(BOTH, ~Y)), COSTS, **c
        ).fit(BOTH, Y),
    ),
]


@pytest.mark.parametrize(("name", "call"), SLIPS)
def test_a_slip_is_refused_until_its_own_name_is_confirmed(name, call):
    with pytest.raises(InputError, match=f'confirm="{name}" \\(--confirm {name}\\)'):
        call(confirm="counts")
    call(confirm=[name])


def test_the_command_refuses_before_it_writes_and_confirms(run, tmp_path):
    RULE.save("rule.json")
    pd.DataFrame({"p": 100 * P}).to_csv("new.csv")
    line = "apply rule.json new.csv --score p -o out.csv"
    assert "--confirm scale" in run(line, status=2).stderr
    assert not (tmp_path / "out.csv").exists()
    assert "Did you mean 'scale'" in run(f"{line} --confirm scales", status=2).stderr
    run(f"{line} --confirm scale")
    run(line.replace("--score p", "--score 'p / 100'"))


def test_the_order_that_fits_is_named():
    with pytest.raises(InputError, match="--classes low,mid,high"):
        abstain.fit_multiclass(*FLAWLESS, COSTS, classes=["high", "low", "mid"])
    with pytest.raises(InputError, match="--classes 1,2,3"):
        abstain.fit_multiclass([1, 2, 3] * 20, FLAWLESS[1], COSTS, classes=[0, 1, 2])


def test_a_limit_on_the_misses_lets_a_rare_class_be_fitted():
    rule = abstain.fit(RARE, RARE_SCORE, Target(error=0.02, fnr=0.2))
    assert abstain.evaluate(rule, RARE, RARE_SCORE).fnr <= 0.2


def test_an_odd_request_is_answered():
    assert RULE.decide([87.0]).to_list() == [True]
    assert len(RULE.decide(np.r_[P, -999, 9999])) == 2002


def test_a_rule_is_judged_at_its_own_prevalence():
    rule = abstain.fit(Y[:1000], P[:1000], Costs(error=4, abstain=3), prevalence=0.1)
    result = abstain.evaluate(rule, **new(P))
    assert result.ppv == abstain.evaluate(rule, **new(P), prevalence=0.1).ppv
    assert result.ppv < abstain.evaluate(rule, **new(P), prevalence=Y.mean()).ppv - 0.1
    assert "reweighted to a prevalence of 10%" in str(result)
    assert "reweighted to a prevalence of 10%" in abstain.report(rule, **new(P)).html
    assert abstain.evaluate(rule, [False] * 3, [0.01] * 3).npv == 1
    with pytest.raises(InputError, match="for a prevalence of 10%"):
        abstain.certify(rule, **new(P))
    assert abstain.certify(rule, **new(P), measures=["fnr", "fpr"]).bounds


@pytest.mark.filterwarnings("ignore::UserWarning")
def test_useless_and_weak_models_are_not_refused():
    rng = np.random.default_rng(1)
    for size in (20, 60, 600) * 10:
        for shape in refusals.SHAPES:
            refusals.life(abstain.fit, *refusals.halves(*refusals.two_classes(rng, size, shape)))
        halves = refusals.halves(*refusals.many_classes(rng, 3 * size, 10))
        refusals.life(abstain.fit_multiclass, *halves, classes=range(10))
        # Of a log, only the labelled rows are evidence, and of groups only their number.
        weight = 100.0 * (np.arange(2000) % 100 == 0)
        abstain.fit(rng.permutation(Y), P, COSTS, label_weight=weight, method="smooth")
        groups = np.arange(2000) % 10
        abstain.fit(groups < 5, rng.random(10)[groups], COSTS, groups=groups)


def test_wekas_scores_are_refused(real_data):
    data = real_data("wild/weka_naive_bayes.csv")
    with pytest.raises(InputError, match="--predicted COLUMN"):
        abstain.fit("actual", "prediction", COSTS, pos_label="2:Y", data=data)
