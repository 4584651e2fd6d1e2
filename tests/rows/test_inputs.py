"""Every kind of column gives the same rule, and every bad one a message with its place."""

import datetime
import enum
from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

from abstain import Budget, Costs, InputError, Window, fit

COSTS = Costs(error=4, abstain=1)
SCORE = [1.0, 2.0, 3.0, 4.0]
Colour = enum.Enum("Colour", "RED GREEN")


@pytest.mark.parametrize(
    "column",
    [
        list,
        tuple,
        np.array,
        lambda v: np.array(v)[:, None],
        lambda v: np.repeat(v, 2)[::2],
        np.ma.array,
        pd.Series,
        lambda v: pd.Series(v, index=[9, 3, 5, 0]),
        lambda v: pd.Series(v).convert_dtypes(),
        lambda v: pd.Series(v).convert_dtypes(dtype_backend="pyarrow"),
        pd.Categorical,
        pl.Series,
        pa.array,
        lambda v: pa.array(v).dictionary_encode(),
        lambda v: pa.chunked_array([v[:1], v[1:]]),
    ],
)
@pytest.mark.parametrize("labels", [(0, 1), (False, True), ("ok", "fraud")])
def test_any_column(column, labels):
    rule = fit(column(list(labels) * 2), column(SCORE), COSTS, pos_label=labels[1])
    assert rule == Window(1.5, 3.5, labels=labels)
    assert type(rule.labels[0]) is type(labels[0])


@pytest.mark.parametrize(
    "labels",
    [
        (1, 0),
        (2, 4),
        (0.5, 1.5),
        (1, "1"),
        (b"a", b"b"),
        (Colour.RED, Colour.GREEN),
        (datetime.date(2020, 1, 1), datetime.date(2019, 1, 1)),
    ],
)
def test_labels_of_any_type(labels):
    rule = fit(list(labels) * 2, SCORE, COSTS, pos_label=labels[1])
    assert rule.decide(SCORE).to_list() == [labels[0], None, None, labels[1]]


@pytest.mark.parametrize("labels", [(0, 1), (-1, 1), (False, True), (0.0, 1.0)])
def test_conventional_labels_need_no_pos_label(labels):
    assert repr(fit(list(labels) * 2, SCORE, COSTS).labels) == repr(labels)


@pytest.mark.parametrize("frame", [dict, pd.DataFrame, pl.DataFrame, pa.table])
def test_frames_by_column_name(frame):
    data = frame({"y": [0, 1, 0, 1], "p": SCORE, "w": [1, 1, 1, 1], "fee": [1, 1, 1, 1]})
    rule = fit("y", "p", Costs(error=4, abstain="fee"), data=data, sample_weight="w")
    assert (rule, rule.score_columns, rule.label_columns) == (Window(1.5, 3.5), ("p",), ("y",))
    assert rule.decide(data=data).to_list() == [0, None, None, 1]
    decided = rule.assign(data)
    assert type(decided) is type(data)
    assert pa.table(decided)["decision"].to_pylist() == [0, None, None, 1]
    with pytest.raises(InputError, match="'decision' already"):
        rule.assign(decided)


def test_decimals_are_numbers():
    assert fit([0, 1], [Decimal("0.25"), Decimal("0.75")], Budget(0)) == Window(0.5, 0.5)


@pytest.mark.parametrize(
    "column",
    [
        list,
        lambda v: np.array(v, dtype=float),
        lambda v: np.ma.masked_invalid(np.array(v, dtype=float)),
        lambda v: pd.Series(v, dtype="Int64"),
        lambda v: pd.Series(v, dtype="boolean"),
        pd.Categorical,
        pl.Series,
        pa.array,
        lambda v: pa.chunked_array([pa.array(v).dictionary_encode()]),
    ],
)
def test_a_missing_value_is_found_in_any_column(column):
    holed = column([0, 1, None, 1])
    with pytest.raises(InputError, match="no label at row 2"):
        fit(holed, SCORE, COSTS)
    with pytest.raises(InputError, match="no score at row 2"):
        fit([0, 1, 0, 1], holed, COSTS)
    assert Window(0.5, 0.5).decide(holed).to_list() == [0, 1, None, 1]


DATA = {"label": [0, 1, 0, 1], "score": SCORE, "fee": [1, 1, -3, 1], "gap": [1, None, 1, 1]}


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"y_true": [0, 1, 0]}, "unequal .* y_true has 3, y_score has 4"),
        ({"y_true": [], "y_score": []}, "no rows"),
        ({"y_true": [0, 1, 2, 0]}, "two labels, but has 3: 0, 1, 2"),
        ({"y_true": ["ok", "ok", "fraud", "fraud"]}, "'ok', 'fraud'.* pos_label"),
        ({"pos_label": "yes"}, "'yes' does not occur"),
        ({"y_score": [1, 2, "3", 4]}, "'3' at row 2"),
        ({"y_score": np.ones((4, 2))}, r"one column.*\[:, 1\]"),
        ({"y_score": np.ones(4, dtype=complex)}, "must hold numbers"),
        ({"y_score": iter(SCORE)}, "must be a list"),
        ({"y_score": "score"}, "pass data="),
        ({"y_score": "scroe", "data": DATA}, "Did you mean 'score'"),
        ({"data": 5}, "data must be"),
        ({"sample_weight": [1, -1, 1, 1]}, "-1 at row 1"),
        ({"sample_weight": [1, 1, np.inf, 1]}, "inf at row 2"),
        ({"sample_weight": [1, 1, 1, np.nan]}, "missing at row 3"),
        ({"sample_weight": [0, 0, 0, 0]}, "weight of zero"),
        ({"goal": Costs(error="fee", abstain=1)}, "pass data="),
        ({"goal": Costs(error="2*fee", abstain=1), "data": DATA}, "-6 at row 2.*fee is -3"),
        ({"goal": Costs(error="gap", abstain=1), "data": DATA}, "missing at row 1"),
        ({"goal": Costs(error="fees", abstain=1), "data": DATA}, "Did you mean 'fee'"),
        ({"goal": Costs(error=1)}, "do not price abstention"),
        ({"goal": Budget(0.1, costs=Costs(error=2, true_positive=1))}, "correct answers"),
        ({"goal": 0.05}, "goal must be"),
        ({"prevalence": 2}, "write 0.02"),
        ({"prevalence": 0.5, "y_true": [1, 1, 1, 1]}, "both classes"),
        ({"method": "exakt"}, "Did you mean 'exact'"),
        ({"lower_is_positive": "no"}, "True or False"),
    ],
)
def test_bad_input_names_the_cause_and_the_place(changes, message):
    with pytest.raises(InputError, match=message):
        fit(**{"y_true": [0, 1, 0, 1], "y_score": SCORE, "goal": COSTS} | changes)


@pytest.mark.parametrize("stray", [2, np.nan])
def test_a_stray_label_is_found_far_down(stray):
    y = (np.arange(200_000) % 2).astype(float)
    y[150_001] = stray
    with pytest.raises(InputError, match="row 150001"):
        fit(y, np.arange(200_000), COSTS)


def test_the_callers_arrays_are_not_changed():
    rng = np.random.default_rng(0)
    y = rng.random(50_000) < 0.5
    columns = y, np.append(rng.normal(2.0 * y[:-1]), np.inf), rng.random(50_000)
    for column in columns:
        column.flags.writeable = False
    assert fit(*columns[:2], COSTS, sample_weight=columns[2], prevalence=0.4).shares[None] > 0


def test_a_series_in_another_order_than_data_is_noticed():
    frame = pd.DataFrame({"y": [0, 0, 1, 1], "p": SCORE, "w": [4, 3, 2, 1]})
    fit("y", "p", COSTS, data=frame, sample_weight=frame["w"])
    with pytest.raises(InputError, match="sample_weight and data have the same pandas index"):
        fit("y", "p", COSTS, data=frame, sample_weight=frame["w"].sort_values())


@pytest.mark.parametrize("option", ["random_state", "lower_is_positive"])
def test_an_array_in_place_of_an_option_is_refused_by_name(option):
    with pytest.raises(InputError, match=f"{option} must be"):
        fit([0, 0, 1, 1], SCORE, COSTS, **{option: np.array([0, 1])})
