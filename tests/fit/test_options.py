"""Every fit takes every option that describes rows, or refuses it by name with the reason."""

import inspect
import subprocess
import sys
from functools import partial

import numpy as np
import pandas as pd
import polars as pl
import pytest

import abstain
from abstain import Budget, Costs, File, InputError, Stage
from abstain._fit.options import FitOptions

COSTS = Costs(error=1, abstain=0.2)
STAGES = [Stage("y", "p", 0.01), Stage("y", "other", 0.02)]
FITS = {
    "window": (abstain.fit, ("y", "p"), {}),
    "gate": (abstain.fit_gate, ("y", "p"), {}),
    "multiclass": (abstain.fit_multiclass, ("y", ["q", "p"]), {"classes": [0, 1]}),
    "shortlist": (abstain.fit_shortlist, ("y", ["q", "p"]), {"classes": [0, 1], "extra_cost": 0.1}),
    "multilabel": (abstain.fit_multilabel, (["y", "y"], ["p", "other"]), {"classes": [0, 1]}),
    "ensemble": (abstain.fit_ensemble, ("y", ["p", "other"]), {"combine": "best"}),
    "cascade": (abstain.fit_cascade, (STAGES,), {}),
}
CLASSES = {"multiclass", "shortlist"}
REFUSED = {
    "pos_label": CLASSES,
    "prevalence": {*CLASSES, "cascade", "multilabel"},
    "lower_is_positive": {*CLASSES, "cascade", "multilabel"},
    "graded": FITS.keys() - {"gate"},
    "predicted": FITS.keys() - {"window", "ensemble"},
    "abstain_unscored": FITS.keys() - {"window", "gate"},
    "by": FITS.keys() - {"window", "gate"},
}


def frame(size=240):
    rng = np.random.default_rng(0)
    p = rng.beta(0.5, 0.5, size).round(3)
    rows = pd.DataFrame({"p": p, "q": 1 - p, "y": (rng.random(size) < p).astype(int)})
    rows["other"] = ((p + rng.random(size)) / 2).round(3)
    rows["w"] = rng.integers(1, 9, size)
    rows["said"] = (p >= 0.5).astype(int)
    rows["part"] = rng.choice(["a", "b"], size)
    return rows


ROWS = frame()
ODD = ROWS.index % 2 == 1
CASES = {
    "sample_weight": ("w", ROWS),
    "pos_label": ("ill", ROWS.assign(y=np.where(ROWS.y, "ill", "well"))),
    "prevalence": (0.05, ROWS),
    "lower_is_positive": (True, ROWS.assign(p=-ROWS.p, other=-ROWS.other)),
    "graded": (True, ROWS.assign(y=(ROWS.y + ROWS.p) / 2)),
    "label_weight": ("drawn", ROWS.assign(y=ROWS.y.where(ODD), drawn=2 * ODD)),
    "drop_unlabelled": (True, ROWS.assign(y=ROWS.y.where(ODD))),
    "abstain_unscored": (True, ROWS.assign(p=ROWS.p.where(ODD))),
    "predicted": ("said", ROWS.assign(p=np.maximum(ROWS.p, ROWS.q))),
    "by": ("part", ROWS),
}
"""For each option a value, and rows on which it matters."""


def outcome(call, **options):
    try:
        return call(**options).to_dict()
    except InputError as error:
        return str(error)


def test_the_cases_cover_every_option():
    assert FitOptions.__annotations__.keys() - CASES.keys() == {
        "confirm",
        "data",
        "groups",
        "method",
        "random_state",
    }


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize("validating", [False, True], ids=["fit", "cross_validate"])
@pytest.mark.parametrize("option", CASES)
@pytest.mark.parametrize("kind", FITS)
def test_an_option_has_its_effect_or_is_refused_by_name(kind, option, validating):
    function, columns, own = FITS[kind]
    value, rows = CASES[option]
    is_shown = option in inspect.signature(function).parameters
    assert is_shown == (f"\n    {option}: " in function.__doc__)
    if validating:
        function = partial(abstain.cross_validate, kind=kind, cv=2)
    call = partial(function, *columns, COSTS, data=rows, **own)
    if kind in REFUSED.get(option, ()):
        assert not is_shown
        with pytest.raises(InputError, match=rf"{option} .* kind '{kind}'\. \w|Stage .*{option}"):
            call(**{option: value})
    else:
        assert is_shown
        assert call(**{option: value}).to_dict() != outcome(call)


@pytest.mark.parametrize("kind", FITS)
def test_a_misspelt_option_is_named_with_the_right_one(kind):
    function, columns, own = FITS[kind]
    with pytest.raises(InputError, match=r"'sample_weights'.*Did you mean 'sample_weight'"):
        function(*columns, COSTS, data=ROWS, sample_weights="w", **own)


@pytest.mark.filterwarnings("ignore:Dropped")
@pytest.mark.parametrize("option", ["predicted", "drop_unlabelled"])
def test_a_frame_gives_the_rule_that_a_file_does(option, tmp_path):
    value, rows = CASES[option]
    rows.to_csv(tmp_path / "rows.csv", index=False)
    expected = abstain.fit("y", "p", COSTS, data=File(tmp_path / "rows.csv", **{option: value}))
    decisions = expected.decide(data=tmp_path / "rows.csv").to_list()
    for data in (rows, pl.scan_csv(tmp_path / "rows.csv"), tmp_path / "rows.csv"):
        rule = abstain.fit("y", "p", COSTS, data=data, **{option: value})
        assert rule == expected
        assert rule.decide(data=rows).to_list() == decisions


def test_predicted_classes_must_be_a_column_that_the_rule_can_read_again():
    with pytest.raises(InputError, match="name of a column"):
        abstain.fit(ROWS.y, ROWS.p, COSTS, predicted=ROWS.said)
    with pytest.raises(InputError, match="Did you mean 'said'") as caught:
        abstain.fit("y", "p", COSTS, data=ROWS, predicted="sayd")
    assert "was fitted" not in str(caught.value)


def test_rows_without_a_score_use_up_their_share_of_a_budget():
    _, rows = CASES["abstain_unscored"]
    rule = abstain.fit("y", "p", Budget(0.6), data=rows, abstain_unscored=True)
    assert rule == abstain.fit("y", "p", Budget(0.2), data=rows.dropna())
    assert 0.5 < rule.shares[None] <= 0.6


def test_a_plain_fit_does_not_load_the_segments():
    script = (
        "import abstain, sys; abstain.fit([0, 1], [1, 2], abstain.Budget(0)); "
        "assert 'abstain._fit.segments' not in sys.modules"
    )
    subprocess.run([sys.executable, "-c", script], check=True)
