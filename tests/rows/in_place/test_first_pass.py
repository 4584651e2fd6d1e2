"""The quick first pass on a file, against the ordinary one and against memory."""

import duckdb
import numpy as np
import pyarrow
import pytest

import abstain
from abstain import Budget, Costs, InputError, Target
from abstain._backends.engines import ops_for
from abstain._io.engines.duck import DuckView
from abstain._rows.in_place import keys
from abstain._solve.narrowing import in_store
from tests.rows.in_place.test_same_rule import fitted

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")
on_a_file = pytest.mark.parametrize("engine", ["parquet"])
COSTS = Costs(false_negative=5, false_positive=1, abstain=0.3)
NEAR_ZERO = Costs(false_negative=2000, false_positive=1, abstain=0.3)


def probabilities(power=6, size=60_000):
    rng = np.random.default_rng(power)
    score = rng.random(size) ** power
    return {"y": rng.random(size) < score, "s": score}


def bins_of(score):
    return keys.plain_bins(score[:20_000])


def test_the_bins_suit_the_scores():
    assert not bins_of(probabilities(1)["s"]).root
    assert bins_of(probabilities(6)["s"]).root
    assert bins_of(probabilities(40)["s"]) is None
    assert bins_of(-probabilities(6)["s"]) is None


@pytest.mark.parametrize("factor", [2.0**-3, 2.0**15, 2.0**35])
@pytest.mark.parametrize("root", [False, True])
def test_duckdb_puts_each_edge_in_its_bin_and_the_float_before_it_in_the_last(factor, root):
    bins, steps = keys.PlainBins(factor, root), np.arange(1.0, 65_536)
    edges = bins.lowest(steps)
    for score, expected in (edges, steps), (np.nextafter(edges, 0), steps - 1):
        rows = duckdb.connect().from_arrow(pyarrow.table({"n0": score}))
        [found] = rows.project(bins.key(ops_for("duckdb"))).fetchnumpy().values()
        assert np.array_equal(found, expected)


@on_a_file
@pytest.mark.parametrize("on_edges", [False, True])
def test_probabilities_give_the_rule_of_memory_in_two_passes(lazy, traffic, monkeypatch, on_edges):
    monkeypatch.setattr(in_store, "EXACT_UP_TO", 200)
    columns = probabilities()
    bins = bins_of(columns["s"])
    if on_edges:
        edges = bins.lowest(bins.steps(columns["s"][::2]))
        columns["s"][::2] = np.where(np.arange(len(edges)) % 2, edges, np.nextafter(edges, 0))
        assert bins_of(columns["s"]) == bins
    source = lazy(columns)
    for goal in (COSTS, NEAR_ZERO, Budget(0.05), Target(npv=0.99, ppv=0.9)):
        before = traffic.passes
        assert fitted(goal, source) == fitted(goal, columns)
        assert traffic.passes - before == 2


@on_a_file
@pytest.mark.parametrize("late", [-1e-300, -0.0, 1.0, 4.5, np.inf, -np.inf])
def test_a_score_unlike_the_first_rows(lazy, late):
    columns = probabilities()
    columns["s"][-300:], columns["y"][-300:] = late, late < 1
    assert fitted(NEAR_ZERO, lazy(columns)) == fitted(NEAR_ZERO, columns)


@on_a_file
@pytest.mark.parametrize(
    ("column", "cell", "lack"), [("s", np.nan, "score"), ("s", None, "score"), ("y", None, "label")]
)
def test_a_late_gap_is_refused(lazy, column, cell, lack):
    columns = probabilities()
    columns[column] = pyarrow.array([*columns[column][:-1].tolist(), cell])
    with pytest.raises(InputError, match=f"no {lack}"):
        abstain.fit("y", "s", COSTS, data=lazy(columns))


def test_booleans_as_bits_give_the_same_groups_from_an_array():
    connection = duckdb.connect()
    rows = connection.sql(
        "SELECT [true, false, NULL][range % 3 + 1] AS l0, range::DOUBLE AS n0 FROM range(100)"
    )
    query = {"bin": "CAST(n0 / 30 AS TINYINT)"}, ["l0", "bin"], [("max", "n0")]
    view = DuckView(rows)
    found = zip(*(column.tolist() for column in view.groups(*query)), strict=True)
    expected = rows.aggregate("l0, CAST(n0 / 30 AS TINYINT), count(*), max(n0)").fetchall()
    assert sorted(map(repr, found)) == sorted(map(repr, expected))
    assert "perfect" in view._group(rows, ["l0"], []).explain().lower()
