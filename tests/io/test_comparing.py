"""`truth == guess` and its kin mean one thing, whatever holds the rows."""

import duckdb
import numpy as np
import pandas as pd
import polars as pl
import pytest

import abstain
from abstain import Costs, Gate, InputError, fit_gate

COSTS = Costs(error=4, abstain=1)
CODES = {
    "truth": ["aB3x", "Qr7t", "mW2k", "Zp9d", "hT5n"],
    "read": ["aB3x", "Qr7t", "MW2K", "zp9d", "hT6n"],
    "confidence": [0.95, 0.9, 0.6, 0.5, 0.3],
}
PETS = {
    "truth": ["cat", "dog", "cat", "dog", "cat"],
    "guess": ["cat", "dog", None, "", "dog"],
    "confidence": [0.95, 0.9, 0.7, 0.6, 0.3],
}


@pytest.fixture(params=["csv", "parquet", "pandas", "records", "lazy"])
def held(request, tmp_path):
    """Puts columns into one of the forms that `data=` takes."""

    def hold(columns):
        frame, form = pl.DataFrame(columns), request.param
        if form in ("csv", "parquet"):
            getattr(frame, f"write_{form}")(tmp_path / f"rows.{form}")
            return tmp_path / f"rows.{form}"
        return {"pandas": pd.DataFrame(columns), "records": frame.to_dicts()}.get(
            form, frame.lazy()
        )

    return hold


def cost(label, data, **options):
    gate = fit_gate(label, "confidence", COSTS, data=data, **options)
    return abstain.evaluate(gate, data=data, **options).cost


def test_letter_case_alone_is_refused_with_both_meanings(held):
    exact, lower = "exact(truth) == exact(read)", "lower(truth) == lower(read)"
    with pytest.raises(InputError, match="differ only in how they are written") as caught:
        cost("truth == read", held(CODES))
    assert exact in str(caught.value)
    assert lower in str(caught.value)
    assert cost(exact, held(CODES)) == pytest.approx(0.6)
    assert cost(lower, held(CODES)) == pytest.approx(0.2)


def test_two_spellings_of_a_number_are_refused_unless_confirmed(held):
    codes = {
        "truth": ["V1", "E2", "250.1", "4.5", "V7"],
        "read": ["V1", "E2", "250.10", "4.6", "V"],
    }
    data = held(CODES | codes)
    with pytest.raises(InputError, match=r"'250\.1' and '250\.10'.*exact.*confirm"):
        cost("truth == read", data)
    assert cost("exact(truth) == exact(read)", data) == pytest.approx(0.6)
    assert cost("truth == read", data, confirm="spelling") == pytest.approx(0.4)


def test_whole_numbers_are_equal_however_they_are_stored(held):
    numbers = {"truth": [1, 2, 3, 1, 2], "read": [1.0, 2.0, 3.0, None, 3.0]}
    assert cost("truth == read", held(CODES | numbers)) == pytest.approx(0.4)


@pytest.mark.parametrize("label", ["truth == guess", "guess == truth"])
def test_no_answer_is_a_wrong_answer(held, label):
    assert cost(label, held(PETS)) == pytest.approx(0.6)


@pytest.mark.parametrize("label", ["truth == guess", "guess == truth"])
def test_no_truth_is_no_label(label):
    rows = PETS | {"truth": PETS["guess"], "guess": PETS["truth"]}
    with pytest.raises(InputError, match="drop"):
        cost(label, rows)


def test_names_that_do_not_tell_the_truth_from_the_answer_are_asked_about():
    rows = {"a": PETS["truth"], "b": PETS["guess"], "confidence": PETS["confidence"]}
    with pytest.raises(InputError, match=r"'b' is blank in 2 rows.*'b == a'"):
        cost("a == b", rows)
    assert cost("a == b", rows, confirm="blank_answer") == pytest.approx(0.6)


def test_columns_with_no_value_in_common_are_refused(held):
    with pytest.raises(InputError, match="no label in common"):
        cost("truth == guess", held(PETS | {"guess": [0, 1, 0, 1, 1]}))


TEXTS = {
    "a": ["x", "x", "X", "", "nan", "x", None, "NaN"],
    "b": ["x", "y", "x", "", "nan", "", "x", "x"],
    "p": [0.5, 0.2, 0.0, 1.0, -1.0, None, 0.9, 0.1],
}
NO = np.nan


@pytest.mark.parametrize(
    ("name", "values"),
    [
        ("(2*p*(a == b))", [1, 0, 0, NO, NO, NO, NO, NO]),
        ("(a != b)", [0, 1, 1, NO, NO, NO, NO, NO]),
        ("(a == 'x')", [1, 1, 0, NO, NO, 1, NO, NO]),
        ("(lower(a) == lower(b))", [1, 0, 1, NO, NO, NO, NO, NO]),
        ("(exact(a) == exact(b))", [1, 0, 0, NO, NO, NO, NO, NO]),
        ("(logit(p) + abs(p)/max(p, 1 - p))", [1, -1.1, -np.inf, np.inf, NO, NO, 3.2, -2.1]),
    ],
)
def test_a_score_is_the_same_in_every_form_and_in_sql(held, name, values):
    rule = abstain.Window(0.5, 0.5)
    expected = [None if np.isnan(value) else int(value >= 0.5) for value in values]
    data = held(TEXTS)
    assert rule.decide(name, data=data).to_list() == expected
    if isinstance(data, pl.LazyFrame):
        assert rule.assign(data, name).collect()["decision"].to_list() == expected
        sql = f"SELECT {rule.to_sql(name, dialect='duckdb')} FROM data"
        assert [each for (each,) in duckdb.sql(sql).fetchall()] == expected


def test_the_least_of_a_list_is_a_score():
    fields = [[0.99, 0.95], [0.9, 0.97, 0.96], [0.99, 0.3], [0.4, 0.98, 0.99]]
    rows = pl.DataFrame({"fields": fields, "right": [1, 1, 0, 0]})
    gate = fit_gate("right", "min(fields)", COSTS, data=rows)
    assert abstain.evaluate(gate, data=rows).cost == 0.5
    assert gate.decide({"fields": [0.99, 0.3]}).to_list() == [None]
    found = duckdb.sql(f"SELECT {gate.to_sql(dialect='duckdb')} FROM rows").fetchall()
    assert [each for (each,) in found] == [True, True, None, None]


@pytest.mark.parametrize("form", ["pandas", "polars", "csv"])
def test_the_advice_for_an_ordered_category_gives_its_rank(form, tmp_path):
    levels = ["low", "intermediate", "high"]
    risk = pd.Categorical(levels * 2 if form == "csv" else levels[::-1] * 2, levels, ordered=True)
    rows = pd.DataFrame({"risk": risk, "right": risk == "high"})
    rows.to_csv(tmp_path / "rows.csv", index=False)
    ranked = pl.DataFrame({"risk": pl.Series([*risk], dtype=pl.Enum(levels)), "right": rows.right})
    data = {"pandas": rows, "polars": ranked, "csv": tmp_path / "rows.csv"}[form]
    with pytest.raises(InputError, match="rank") as caught:
        fit_gate("right", "risk", COSTS, data=data)
    gate = fit_gate("right", str(caught.value).split('"')[-2], COSTS, data=data)
    assert gate == Gate(1.5)
    assert gate.decide([{"risk": level} for level in levels]).to_list() == [None, None, True]


def test_a_query_judges_answers_as_loaded_rows_do():
    rows = pl.DataFrame(PETS | {"guess": ["cat", "dog", None, "nan", "dog"]})
    for data in (rows, rows.lazy(), duckdb.sql("FROM rows")):
        result = abstain.evaluate(Gate(0.5), "truth == guess", "confidence", data=data)
        assert result.error == 0.5
    with pytest.raises(InputError, match="differ only in how"):
        abstain.evaluate(Gate(0.5), "truth == read", "confidence", data=pl.LazyFrame(CODES))
