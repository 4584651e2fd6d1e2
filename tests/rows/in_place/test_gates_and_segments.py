"""Gates and segments stay in their engine, and give the rule that memory gives."""

import datetime
import json

import numpy as np
import pytest

import abstain
from abstain import Budget, Costs, InfeasibleError, InputError, Target
from abstain._fit import auto
from abstain._rows import opening
from abstain._rows.in_place import segments, store
from tests.rows.in_place.test_same_rule import on_duckdb, table
from tests.solve.test_narrowing_in_memory import BY_ROW, COSTS

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")

KEEPING = Costs(error=3, abstain=1)
WEIGHTED = {"sample_weight": "w", "prevalence": 0.3}


def rows(shape="margins"):
    """Seven segments that differ, one too small for a rule of its own, and rows without any."""
    columns = table(shape=shape)
    place = np.random.default_rng(1).integers(0, 8, len(columns["y"]))
    place[:4] = 8
    columns["y"] = columns["y"] ^ ((place < 3) & (columns["t"] > 2))
    columns["y"][place == 6] = columns["u"][place == 6] > 3  # no target can be met there
    names = ["de", "DE", "o'k", "é", " a", "", "1", None, "few"]
    day = datetime.date(2026, 1, 1)
    return columns | {
        "text": [names[at] for at in place],
        "number": [None if at == 7 else int(at) * 3 for at in place],
        "id": place * 10**10 - 5,
        "day": [day + datetime.timedelta(int(at)) for at in place],
        "flag": place < 3,
    }


def without_digest(fields):
    """Only rows in memory have a checksum."""
    return {name: value for name, value in fields.items() if name != "digest"}


def outcome(fit, goal, data, options):
    try:
        rule = fit(options.pop("label", "y"), "s", goal, data=data, **options).to_dict()
    except InfeasibleError as error:
        return str(error)
    rounded = json.loads(
        json.dumps(rule), object_hook=without_digest, parse_float=lambda text: f"{float(text):.9g}"
    )
    return json.dumps(rounded, indent=0).splitlines()


@pytest.fixture
def same(lazy, small_limits, monkeypatch):
    """Asserts that a fit loads nothing, and matches that of the loaded rows."""
    monkeypatch.setattr(auto, "MOST_ROWS", 100)
    monkeypatch.setattr(segments, "ALL_BINS", 900)

    def check(fit, goal, columns, **options):
        source = lazy(columns)
        with monkeypatch.context() as patch:
            patch.setattr(opening, "_stays", lambda *_: False)
            expected = outcome(fit, goal, source, {**options})
        with monkeypatch.context() as patch:
            patch.setattr(opening, "load_rows", None)
            assert outcome(fit, goal, source, {**options}) == expected

    return check


@pytest.fixture
def few_passes(same, monkeypatch):
    """A pass is slow on a cluster, so all the undecided rows come at once."""
    monkeypatch.setattr(store, "HOLD_UP_TO", 10**6)


def test_a_gate_on_every_engine(same, few_passes):
    same(abstain.fit_gate, KEEPING, rows())


@pytest.mark.parametrize(("goal", "by"), [(COSTS, "text"), (Target(error=0.05), "number")])
def test_segments_on_every_engine(same, few_passes, goal, by):
    same(abstain.fit, goal, rows(), by=by)


@on_duckdb
@pytest.mark.parametrize(
    ("goal", "shape", "options"),
    [
        (Target(error=0.2), "piled", {"method": "exact"}),
        (Target(error=1e-9), "constant", {}),
        (Target(improvement=0.5), "margins", {"label": "y == flag", "confirm": "reversed"}),
        (Budget(0.8), "infinities", WEIGHTED),
        (Costs(error="u", abstain=1), "margins", WEIGHTED),
        (KEEPING, "margins", {"lower_is_positive": True, "confirm": "reversed"}),
        (Target(error=0.2), "margins", {"by": "text"}),
    ],
)
def test_gates(same, goal, shape, options):
    same(abstain.fit_gate, goal, rows(shape), **options)


@on_duckdb
@pytest.mark.parametrize(
    ("goal", "shape", "options"),
    [
        (BY_ROW, "infinities", {"by": "id", **WEIGHTED}),
        (COSTS, "piled", {"by": "text", "prevalence": 0.1, "method": "exact"}),
        (COSTS, "sorted", {"by": "flag", "lower_is_positive": True, "confirm": "reversed"}),
        (Budget(0), "margins", {"by": "v"}),
        (Target(improvement=0.6, costs=COSTS), "margins", {"by": "number"}),
        (Target(fnr=0.05, fpr=0.05, max_abstention=0.5), "margins", {"by": "text"}),
        (Target(error=1e-9), "constant", {"by": "text"}),
    ],
)
def test_segments(same, goal, shape, options):
    same(abstain.fit, goal, rows(shape), **options)


@on_duckdb
def test_dates_are_the_segments_that_memory_gives(lazy):
    rule = abstain.fit("y", "s", COSTS, data=lazy(rows()), by="day", method="exact")
    assert [*rule.rules] == sorted(set(rows()["day"]))


@on_duckdb
def test_scarce_segments_are_loaded_to_be_smoothed(lazy):
    columns = table(2000)
    rule = abstain.fit("y", "s", COSTS, data=lazy(columns), by="v")
    assert rule.method == "smooth"
    assert rule == abstain.fit("y", "s", COSTS, data=columns, by="v")


@on_duckdb
@pytest.mark.parametrize("size", [600, 6000])
def test_an_id_is_refused_as_in_memory(lazy, size):
    with pytest.raises(InputError, match="looks like an id"):
        abstain.fit("y", "s", COSTS, data=lazy(table(size)), by="u")
