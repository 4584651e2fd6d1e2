"""An expression gives the same values in every file, frame and engine, loaded or in place."""

import csv
import json

import duckdb
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import abstain
from abstain import Costs, InputError
from abstain._io import plan
from abstain._io.arrays import as_labels, as_numbers
from abstain._io.files import table as files
from abstain._io.frames import opened
from abstain._io.table import QueryTable


def dense(*values):
    return {"indices": None, "size": None, "type": 1, "values": [*values]}  # in any order


def sparse(size, indices, values):
    return {"type": 0, "size": size, "indices": indices, "values": values}


COLUMNS = {
    "a": [2.0, -1.0, None, 1.0],
    "b": [0, 0, 7, 4],
    "truth": ["cat", "dog", "cat", None],
    "guess": ["cat", "cat", "cat", "dog"],
    "p": [[0.75, 0.25], [0.5, 0.5], None, [1.0]],
    "gaps": [[0.5, None], [], [0.5, np.nan, 1.0], [2.0, -1.0]],
    "out": [{"p": 0.125, "tag": "x"}, None, {"p": None, "tag": "y"}, {"p": 0.5, "tag": "x"}],
    "top": [[{"prob": 0.5}], [], [{"prob": 0.25}, {"prob": 0.125}], None],
    "v": [dense(0.5, 0.25), sparse(3, [0, 1], [0.5, 0.75]), sparse(3, [2], [1.0]), None],
    "printed": ["[0.5 0.25]", "tensor([0.5, 0.75])", None, "[1, 0]"],
}
NUMBERS = {
    "b - a": [-2, 1, None, 3],
    "1 - p[0]": [0.25, 0.5, None, 0],
    "p[1]": [0.25, 0.5, None, None],
    "2*out.p + b": [0.25, None, None, 5],
    "top[0].prob": [0.5, None, 0.25, None],
    "v[1]": [0.25, 0.75, 0, None],
    "a*b": [0, 0, None, 4],
    "a / b": [None, None, None, 0.25],
    "2*p[0]*(truth == guess)": [1.5, 0, None, None],
    "truth == 'cat'": [1, 0, 1, None],
    "(a > 1) + (b == 4)": [1, 0, None, 1],
    "log(a - 1)": [0, None, None, -np.inf],
    "logit(exp(-b*1000))": [np.inf, np.inf, -np.inf, -np.inf],
    "max(a, 1 - a, 1.5) + min(a, b)": [2, 1, None, 2.5],
    "mean(abs(a), b)": [1, 0.5, None, 2.5],
    "min(p)": [0.25, 0.5, None, 1],
    "max(p) - mean(p)": [0.25, 0, None, 0],
    "min(gaps)": [None, None, None, -1],
    "max(gaps)": [None, None, None, 2],
}
LOADED = {
    "printed[1]": [0.25, 0.75, None, 0],
    "max(printed)": [0.5, 0.75, None, 1],
    "3*mean(v)": [1.125, 1.25, 1, None],
    "min(v)": [0.25, 0, 0, None],
}
LABELS = {
    "truth == guess": [True, False, True, None],
    "truth != 'cat'": [False, True, False, None],
    "b == 0": [True, True, False, False],
    "a >= 1": [True, False, None, True],
    "b - a != 1": [True, False, None, True],
    "1 + a": [3, 0, None, 2],
    "a*b > 1": [False, False, None, True],
    "lower(truth) == exact(guess)": [True, False, True, None],
    "out.tag": ["x", None, "y", "x"],
    "out.tag == 'x'": [True, None, False, True],
}
ROWS = [dict(zip(COLUMNS, row, strict=True)) for row in zip(*COLUMNS.values(), strict=True)]
SOURCES = [
    *[
        "dict",
        "records",
        "pandas",
        "polars",
        "arrow",
        "csv",
        "jsonl",
        "parquet",
        "duckdb",
        "lazy",
        "dask",
    ],
    pytest.param("spark", marks=pytest.mark.xdist_group("spark")),
]


@pytest.fixture(params=SOURCES)
def data(request, tmp_path, monkeypatch):
    monkeypatch.setattr(files, "PARQUET_FROM", 0)
    monkeypatch.setattr(files, "TEXT_FROM", 0)
    kind, arrow, path = request.param, pa.table(COLUMNS), tmp_path / "rows"
    if kind == "csv":
        with open(path, "w", newline="") as stream:
            csv.writer(stream).writerows([COLUMNS, *map(dict.values, ROWS)])
    elif kind == "jsonl":
        path.write_text("".join(json.dumps(row) + "\n" for row in ROWS))
    elif kind == "spark":
        return request.getfixturevalue("spark").createDataFrame(arrow)
    else:
        pq.write_table(arrow, path)
    if kind == "dask":
        import dask.dataframe

        with dask.config.set({"dataframe.convert-string": False}):
            return dask.dataframe.from_pandas(arrow.to_pandas(), npartitions=2)
    return {
        "dict": lambda: COLUMNS,
        "records": lambda: ROWS,
        "pandas": arrow.to_pandas,
        "polars": lambda: pl.from_arrow(arrow),
        "arrow": lambda: arrow,
        "duckdb": lambda: duckdb.connect().read_parquet(str(path)),
        "lazy": lambda: pl.scan_parquet(path),
    }.get(kind, lambda: path)()


def floats(values):
    return [None if np.isnan(x) else x for x in values.tolist()]


def decoded(codes, values):
    return [None if code < 0 else values[code] for code in codes]


def test_expressions_are_read_and_viewed_alike(data):
    with opened(data) as table:
        numbers = NUMBERS | LOADED
        read = table.read([*numbers], [*LABELS])
        assert {name: floats(values) for name, values in read.numbers.items()} == numbers
        assert {name: decoded(c.codes, c.values) for name, c in read.labels.items()} == LABELS
        if not isinstance(table, QueryTable):
            return
        assert table.is_worth_querying([*NUMBERS, *LABELS])
        slots = [f"n{at}" for at in range(len(NUMBERS))] + [f"l{at}" for at in range(len(LABELS))]
        columns = iter(table.view([*NUMBERS], [*LABELS]).rows(slots))
        assert {name: floats(as_numbers(next(columns), "")) for name in NUMBERS} == NUMBERS
        for name, expected in LABELS.items():
            raw = as_labels(next(columns), name)
            assert decoded(raw.codes, table.label_values(name, raw.values)) == expected


@pytest.mark.parametrize(
    "data", [s for s in SOURCES if s not in ("records", "csv", "jsonl", "parquet")], indirect=True
)
def test_a_frame_is_assigned_by_an_expression(data):
    for name in ("v[1]", "2*out.p + b", "min(p)"):
        assigned = abstain.Window(0.25, 0.75).assign(data, name)
        expected = [None if x is None or 0.25 <= x < 0.75 else x >= 0.75 for x in NUMBERS[name]]
        with opened(assigned) as table:
            assert table.columns == [*COLUMNS, "decision"]
            decision = table.read([], ["decision"]).labels["decision"]
        assert decoded(decision.codes, decision.values) == expected


@pytest.mark.parametrize("form", ["csv", "pandas"])
@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("exact(truth) == exact(read)", [1, 0, 0, 0, None]),
        ("lower(truth) == lower(read)", [1, 1, 0, 0, None]),
        ("lower(truth) != 'mw2k'", [1, 0, 1, 1, 1]),
    ],
)
def test_text_is_compared_as_written_or_in_lower_case(tmp_path, form, name, expected):
    truth, read = ["aB3x", "mW2k", "250.1", "hT5n", "x"], ["aB3x", "MW2K", "250.10", "hT6n", None]
    frame = pd.DataFrame({"truth": truth, "read": read})
    frame.to_csv(tmp_path / "rows.csv", index=False)
    with opened(frame if form == "pandas" else tmp_path / "rows.csv") as table:
        found = table.read([name], [name])
    assert floats(found.numbers[name]) == expected
    unanswered_is_wrong = [outcome or 0 for outcome in expected]
    assert decoded(found.labels[name].codes, found.labels[name].values) == unanswered_is_wrong


def test_a_wrong_part_is_refused_with_those_that_are_there(data):
    with opened(data) as table:
        with pytest.raises(InputError, match="no part 'out.q'. Choose from 'out.p', 'out.tag'"):
            table.resolve("out.q")
        with pytest.raises(InputError, match=r"'p\[0\]'"):
            table.read(["p"])


def test_a_relation_has_null_where_a_sum_has_no_value(tmp_path):
    (tmp_path / "a.csv").write_text("a,b,g\ninf,inf,Yes\n3,1, yes\n1,,no\n2,2,NA\n0,1,maybe\n")
    with opened(tmp_path / "a.csv") as table:
        rows = table.view(["a - b"], ["g == 'yes'"]).frame.fetchall()
    assert rows == [(None, 1), (2, 1), (None, 0), (0, None), (-1, 0)]


@pytest.mark.parametrize("form", ["csv", "jsonl"])
def test_parts_of_text_may_be_missing(tmp_path, form):
    rng = np.random.default_rng(0)
    rows = [{"y": {"is": i % 2}, "out": {"p": [1 - x, x]}} for i, x in enumerate(rng.random(99))]
    rows[7]["out"], rows[9]["out"]["p"][1] = None, None
    path = tmp_path / "rows"
    if form == "csv":
        pd.DataFrame(rows).map(lambda x: x and json.dumps(x)).to_csv(path, index=False)
    else:
        path.write_text("".join(json.dumps(row) + "\n" for row in rows))
    with opened(path) as table:
        read = table.read(["out.p[1]"], ["y.is"])
    assert floats(read.numbers["out.p[1]"]) == [row["out"] and row["out"]["p"][1] for row in rows]
    assert read.labels["y.is"].codes.tolist() == [row["y"]["is"] for row in rows]


@pytest.mark.parametrize("most", [200, 1])
def test_a_fit_in_place_is_the_fit_in_memory(monkeypatch, most):
    monkeypatch.setattr(plan, "MOST_LISTED", most)
    rng = np.random.default_rng(1)
    truth, logits = rng.integers(0, 3, 500), rng.normal(size=(500, 2))
    guess = np.where(logits[:, 1] - logits[:, 0] > rng.normal(size=500), truth, (truth + 1) % 3)
    bill = [{"sum": x} for x in rng.random(500) * 9]
    frame = pl.DataFrame({"truth": truth, "guess": guess, "z": logits.tolist(), "bill": bill})
    costs = Costs(error="bill.sum + 1", abstain=1)
    lazy, loaded = (
        abstain.fit("truth == guess", "z[1]-z[0]", costs, data=data, sample_weight="truth + 1")
        for data in (frame.lazy(), frame)
    )
    by_hand = abstain.fit(
        truth == guess,
        logits[:, 1] - logits[:, 0],
        Costs(error="x + 1", abstain=1),
        data={"x": [each["sum"] for each in bill]},
        sample_weight=truth + 1,
    )
    assert lazy == loaded == by_hand
    assert lazy.score_columns == loaded.score_columns == ("(z[1] - z[0])",)


@pytest.mark.xdist_group("spark")
def test_a_vector_of_spark_ml(spark):
    from pyspark.ml.linalg import Vectors

    rows = [(0, Vectors.sparse(2, [0], [1.0])), (1, Vectors.dense(0.5, 0.5))]
    frame = spark.createDataFrame(rows, ["label", "probability"])
    for data in (frame, {"label": [0, 1], "probability": [row[1] for row in rows]}):
        rule = abstain.fit("label", "probability[1]", abstain.Budget(0), data=data)
        assert rule == abstain.Window(0.25, 0.25)
    assigned = rule.assign(frame)
    assert assigned.dtypes[:2] == frame.dtypes
    assert [row.decision for row in assigned.collect()] == [0, 1]
