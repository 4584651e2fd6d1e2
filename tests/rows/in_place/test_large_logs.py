"""Of a log in an engine, only the rows that were chosen for labelling are loaded."""

import numpy as np
import pyarrow
import pytest

import abstain
from abstain import Budget, Costs, InputError, Log, Window
from abstain._rows.in_place import chosen

pytestmark = pytest.mark.filterwarnings("ignore:The label is still missing")

RULE = Window(-0.4, 0.4)


@pytest.fixture(scope="module")
def log():
    random = np.random.default_rng(0)
    score = random.normal(-1, 2, 4000)
    rows = {"id": np.arange(4000), "s": score, "day": np.arange(4000) // 400}
    rows = RULE.assign(rows, "s", capacity=40, per="day", audit=0.1, row_id="id")
    label = random.random(4000) < 1 / (1 + np.exp(-score))
    blank = (np.array(rows["label_weight"]) == 0) | (random.random(4000) < 0.05)
    return pyarrow.table({**rows, "y": pyarrow.array(label.astype(int), mask=blank)})


@pytest.fixture
def loaded(monkeypatch):
    """How many rows each load brought."""
    sizes, rows_of = [], chosen.rows_of

    def counting(given, inputs, table):
        sizes.append(len(inputs))
        return rows_of(given, inputs, table)

    monkeypatch.setattr(chosen, "rows_of", counting)
    return sizes


def test_the_fit_and_the_evaluation_are_those_of_memory(lazy, log, loaded):
    data, goal = lazy(log), Budget(0.15, costs=Costs(error=4, abstain=1))
    ours, theirs = (abstain.fit("y", "s", goal, data=own, method="exact") for own in (data, log))
    assert ours.to_dict() == theirs.to_dict()
    ours, theirs = (abstain.evaluate(RULE, "y", "s", data=own) for own in (data, log))
    assert (ours.rows, ours.overflow) == (4000, theirs.overflow)
    assert np.allclose(ours.counts, theirs.counts)
    assert ours.intervals["error"] == pytest.approx(theirs.intervals["error"])
    assert loaded == [np.count_nonzero(log["label_weight"])] * 2


def test_labels_are_joined_and_a_period_is_cut_in_the_engine(lazy, log, loaded):
    labels = log.select(["id", "y"]).drop_null()
    labels = labels.set_column(0, "id", labels["id"].cast(pyarrow.string()))
    data = Log(lazy(log.drop_columns("y")), labels, row_id="id", time="day", since=2, until=7)
    ours = abstain.evaluate(RULE, "y", "s", data=data)
    theirs = abstain.evaluate(RULE, "y", "s", data=log[800:3200])
    assert np.allclose(ours.counts, theirs.counts)
    assert loaded == [np.count_nonzero(log["label_weight"][800:3200])]


@pytest.mark.parametrize("engine", ["parquet"])
@pytest.mark.parametrize("order", [[*range(4000), 3999], [*range(3999, -1, -1), 77]])
def test_a_repeated_row_is_found_in_any_order_of_ids(lazy, log, order, monkeypatch):
    monkeypatch.setattr("abstain._io.log.ids._AT_A_TIME", 1000)
    data = Log(lazy(log.drop_columns("y").take(order)), log.select(["id", "y"]), row_id="id")
    with pytest.warns(UserWarning, match="Left out 1 row"):
        assert abstain.evaluate(RULE, "y", "s", data=data).rows == 4000


@pytest.mark.parametrize("engine", ["parquet"])
def test_a_fault_in_a_row_that_was_not_chosen_has_its_place(lazy, log):
    row = 1000 + log["label_weight"].to_pylist()[1000:].index(0)
    score = pyarrow.array(log["s"].to_numpy(), mask=np.arange(4000) == row)
    rows = lazy(log.drop_columns(["s", "y"]).append_column("s", score))
    data = Log(rows, log.select(["id", "y"]), row_id="id", time="day", since=1)
    with pytest.raises(InputError, match=f"no score at row {row + 1} of"):
        abstain.fit("y", "s", Budget(0.1), data=data, method="exact")
