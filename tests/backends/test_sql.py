"""`to_sql` gives the action that `decide` does, on each real engine."""

import sqlite3
import sys
from contextlib import closing

import duckdb
import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from abstain import ClassGates, Costs, ExpectedCost, InputError, Segments, Window
from benchmarks.deciding import expected_cost_rule
from tests.backends import engines
from tests.rules import examples

SPARK = pytest.param("spark", marks=pytest.mark.xdist_group("spark"))
POSTGRESQL = pytest.param("postgresql", marks=pytest.mark.xdist_group("postgresql"))


MYSQL = pytest.param("mysql", marks=pytest.mark.xdist_group("mysql"))
DIALECTS = ["duckdb", "sqlite", POSTGRESQL, MYSQL, SPARK]


@pytest.fixture(scope="module", params=DIALECTS)
def engine(request, absent):
    """The dialect, and a function from expressions and columns to a list for each expression."""
    dialect = request.param
    if dialect in engines.SERVERS:
        with engines.connect(dialect, absent) as connection:
            yield dialect, getattr(engines, dialect)(connection)
    elif dialect == "spark":
        yield dialect, engines.spark(request.getfixturevalue("spark"))
    else:
        yield dialect, engines.duck() if dialect == "duckdb" else engines.sqlite()


def storable(dialect, columns):
    """MySQL has no NaN and no infinity. 1e300 stands in for the latter."""
    if dialect != "mysql":
        return columns
    return {
        name: [x if x is not None and abs(x) < 1e300 else None for x in values]
        for name, values in columns.items()
    }


def effort(dialect):
    return settings(max_examples=12 if dialect in ("spark", "mysql") else 80)


def assert_same(engine, rules, columns, kind="double"):
    dialect, select = engine
    columns = storable(dialect, columns)
    names = [rule.score_columns or list(columns) for rule in rules]
    sql = [rule.to_sql(name, dialect=dialect) for rule, name in zip(rules, names, strict=True)]
    for rule, name, found in zip(rules, names, select(sql, columns, kind), strict=True):
        expected = rule.decide(list(name), data=columns).to_list()
        assert found == expected, repr(rule)
        if dialect not in ("sqlite", "mysql") or not isinstance(rule.labels[0], bool):  # 0 and 1
            assert [*map(type, found)] == [*map(type, expected)]


def test_the_probability_of_the_predicted_class(engine):
    rule = Window(0.1, 0.3)._with(["p"], predicted="guess")
    scores = [*(np.arange(50, 101) / 100).tolist(), None]
    assert_same(engine, [rule], {"p": scores * 2, "guess": [0.0] * 52 + [1.0] * 52})


@pytest.mark.parametrize("kind", ["double", "float", "integer"])
def test_the_bounds_themselves(engine, kind):
    dialect, select = engine
    sql = Window(3, 7).to_sql("p", dialect=dialect)
    assert select([sql], {"p": [2, 3, 6, 7, None]}, kind) == [[0, None, None, 1, None]]


LARGEST = sys.float_info.max
bounds = st.one_of(
    st.floats(allow_nan=False),
    st.floats(0, 1),
    st.floats(0, 1, width=32),
    st.integers(-9999, 9999).map(lambda n: n / 1000),
    st.sampled_from([np.inf, -np.inf, LARGEST, -LARGEST, 5e-324, -0.0]),
)
windows = st.builds(
    lambda a, b, flag: Window(min(a, b), max(a, b), lower_is_positive=flag),
    bounds,
    bounds,
    st.booleans(),
)


@pytest.mark.parametrize("kind", ["double", "float"])
def test_every_row_gets_the_same_action(engine, kind):
    @effort(engine[0])
    @given(st.lists(windows, min_size=6, max_size=6))
    def check(rules):
        with np.errstate(over="ignore"):
            edges = np.array([[rule.lower, rule.upper] for rule in rules], dtype=kind[0]).ravel()
            near = [edges, np.nextafter(edges, np.inf), np.nextafter(edges, -np.inf)]
        scores = [*np.concatenate(near).tolist(), None, np.nan, np.inf, -np.inf, 0.0, -0.0]
        assert_same(engine, rules, {"p": scores}, kind)

    check()


@pytest.mark.filterwarnings("ignore:Rows with a missing, negative", "ignore:Rows of a new")
@pytest.mark.parametrize("kind", ["double", "float"])
def test_every_kind_of_rule(engine, kind):
    rules = [rule for name, rule in examples.fitted().items() if name != "mixture"]
    names = sorted({name for rule in rules for name in rule.score_columns} | {"amount", "class"})
    data, rng = examples.rows(400, seed=2), np.random.default_rng(0)
    odd = [None, np.nan, np.inf, -np.inf, 0.0, 1.0, -1.0, 0.5]
    odd += [5e-324, 1e-300, 1e308, -1e308] * (kind == "double")
    odd += [float(np.array(v, kind[0])) for rule in rules for v in rule._thresholds.values()]
    columns = {name: data[name].astype(kind[0]).tolist() for name in names}
    for values in columns.values():
        for row in rng.choice(300, 150):
            values[row] = odd[rng.integers(len(odd))]
    assert_same(engine, rules, columns, kind)


HOSTILE = [
    "'",
    '"',
    "`",
    "\\",
    "--",
    "/*",
    ";",
    "${env:HOME}",
    "%s",
    "?",
    ":x",
    "\n",
    " ",
    "é",
    "a.b",
]
texts = st.lists(st.sampled_from([*HOSTILE, "select", "NULL"]), min_size=1, max_size=4).map("".join)


def test_names_and_labels_stay_text(engine):
    dialect = engine[0]

    @effort(dialect)
    @given(
        texts.filter(lambda name: dialect != "spark" or "${" not in name).filter(
            lambda name: dialect != "mysql" or not name[-1].isspace()
        ),
        st.lists(st.tuples(texts, texts).filter(lambda p: p[0] != p[1]), min_size=4, max_size=4),
    )
    def check(name, pairs):
        assert_same(engine, [Window(1, 2, labels=p) for p in pairs], {name: [0.0, 1.0, 2.0]})

    check()


def test_labels_keep_their_type(engine):
    pairs = [(False, True), (-1, 1), (0.1, 2.0), ("0", "007"), ("", "x"), (0, 2**40)]
    assert_same(engine, [Window(1, 2, labels=pair) for pair in pairs], {"p": [0.0, 1.0, 2.0]})


@pytest.mark.parametrize("dialect", ["duckdb", SPARK])
def test_nan_in_parquet_abstains_though_the_files_statistics_omit_it(dialect, tmp_path, request):
    path = tmp_path / "scores.parquet"
    pq.write_table(pa.table({"p": [0.1, 0.9, np.nan, 0.5]}), path)
    for rule in (Window(2, 3), Window(-2, -1), Window(0.2, 0.8)):
        sql, expected = rule.to_sql("p", dialect=dialect), rule.decide("p", data=path)
        if dialect == "duckdb":
            rows = duckdb.connect().read_parquet(str(path))
            found, queue = rows.project(sql).fetchall(), len(rows.filter(f"({sql}) IS NULL"))
        else:
            rows = request.getfixturevalue("spark").read.parquet(str(path))
            found, queue = rows.selectExpr(sql).collect(), rows.filter(f"({sql}) IS NULL").count()
        assert [row[0] for row in found] == expected.to_list()
        assert queue == expected.abstained.sum()


def test_sqlite_abstains_on_an_empty_cell_and_refuses_an_unknown_column():
    select, rule = engines.sqlite(), Window(0.2, 0.8)
    cells = {"p": ["", "n/a", None, "0.1", "0.9"]}
    assert select([rule.to_sql("p", dialect="sqlite")], cells, "text") == [[None, None, None, 0, 1]]
    with pytest.raises(sqlite3.OperationalError, match="no such column"):
        select([rule.to_sql("q", dialect="sqlite")], cells, "text")


@pytest.mark.parametrize(
    ("rule", "column", "dialect", "message"),
    [
        (Window(0, 1), "p", "postgres", "Did you mean 'postgresql'"),
        (Window(0, 1), None, "duckdb", "name one"),
        (Window(0, 1), "a\0", "duckdb", "cannot hold"),
        (Window(0, 1), "${x}", "spark", "Rename"),
        (Window(0, 1, labels=(0, "a")), "p", "duckdb", "cannot hold the labels"),
    ],
)
def test_what_sql_cannot_say_is_refused(rule, column, dialect, message):
    with pytest.raises(InputError, match=message):
        rule.to_sql(column, dialect=dialect)


@pytest.mark.filterwarnings("ignore:Rows with a missing, negative", "ignore:Rows of a new")
def test_the_guess_and_the_priority_of_every_kind(engine):
    dialect, select = engine
    rules = [rule for name, rule in examples.fitted().items() if name != "mixture"]
    ends = [(0, 5), (-np.inf, 0.5), (0.5, np.inf), (np.inf, np.inf), (-1e308, 1e308)]
    rules += [Window(*pair)._with(["b"]) for pair in ends]
    data, rng = examples.rows(200, seed=2), np.random.default_rng(0)
    odd = [None, np.nan, np.inf, -np.inf, 0.0, 1.0, 5e-324, 1e-300, 1e308, -1e308]
    names = sorted({name for rule in rules for name in rule.score_columns} | {"amount", "class"})
    columns = {name: data[name].tolist() for name in names}
    for values in columns.values():
        for row in rng.choice(150, 50):
            values[row] = odd[rng.integers(len(odd))]
    columns = storable(dialect, columns)
    for rule in rules:
        guess, priority = select(
            [rule.to_sql(dialect=dialect, value=v) for v in ("guess", "priority")], columns
        )
        decisions = rule._with(scales=()).decide(data=columns)
        assert guess == decisions.guess.to_list()
        expected = decisions.priority.clip(max=1e300 if dialect == "mysql" else np.inf)
        assert priority == pytest.approx(expected.tolist(), rel=1e-9, abs=1e-12)


@pytest.mark.filterwarnings("ignore:Rows with a missing, negative")
def test_an_expected_cost_rule_has_a_short_form_that_decides_alike(engine):
    dialect, select = engine
    rule, rng = expected_cost_rule()._with(scales=()), np.random.default_rng(0)
    scores = np.concatenate([np.nextafter(rule.scores, side) for side in (-1, rule.scores, 2)])
    amounts = [None, -1.0, *rng.lognormal(3, 3, len(scores) - 2).tolist()]
    columns = {"p": scores.tolist(), "amount": amounts}
    short, flat = (rule.to_sql(dialect=dialect, compact=compact) for compact in (True, False))
    assert len(rule.scores) == 40
    assert len(short) < 10_000 or dialect == "mysql"
    assert select([short, flat], columns) == [rule.decide(data=columns).to_list()] * 2


def test_columns_may_have_the_names_that_the_sql_gives_its_own_values(engine):
    costs = Costs(false_negative="score + `Chance of it`", false_positive="chance", abstain="used")
    names = ["given", "score", "Chance of it", "chance", "used"]
    values = np.random.default_rng(0).random((5, 60)) * [[1], [9], [4], [9], [2]]
    rule = ExpectedCost([0, 0.5, 1], [0, 0.3, 1], costs)._with(["given"])
    columns = dict(zip(names, values.tolist(), strict=True))
    assert set(rule.decide(data=columns).to_list()) == {0, 1, None}
    dialect, select = engine
    forms = [rule.to_sql(dialect=dialect, compact=compact) for compact in (False, True)]
    assert select(forms, columns) == [rule.decide(data=columns).to_list()] * 2


@pytest.mark.parametrize("dialect", ["duckdb", "sqlite", POSTGRESQL])
def test_the_long_form_can_define_a_generated_column(dialect, absent):
    connection = engines.connect(dialect, absent)
    rule = ExpectedCost([0, 1], [0, 1], Costs(false_negative="n", false_positive=10, abstain=2))
    sql = rule.to_sql("p", dialect=dialect, compact=False)
    column = f"INT GENERATED ALWAYS AS ({sql}) {'STORED' if dialect == 'postgresql' else ''}"
    with closing(connection):
        connection.execute(f"CREATE TEMP TABLE t (p FLOAT8, n FLOAT8, decision {column})")
        connection.execute("INSERT INTO t VALUES (0.1, 5), (0.1, 5000), (0.9, 5000)")
        names = [f"p{k}" for k in range(13)]
        many = ClassGates([0.5] * 13, labels=range(13), gate_on="margin").to_sql(
            names, dialect=dialect
        )
        connection.execute(
            f"CREATE TEMP TABLE u ({' FLOAT8, '.join(names)} FLOAT8, d {column.replace(sql, many)})"
        )
        connection.execute(f"INSERT INTO u VALUES ({'0, ' * 12}1)")
        assert connection.execute("SELECT d FROM u").fetchall() == [(12,)]
        assert connection.execute("SELECT decision FROM t").fetchall() == [(0,), (None,), (1,)]


@pytest.mark.parametrize(
    ("gate_on", "bounds"), [("probability", (3, 7)), ("margin", (0, 3)), ("entropy", (11, 17))]
)
def test_duckdbs_lists_of_many_classes_decide_as_python_does(gate_on, bounds):
    rng, size = np.random.default_rng(0), 13
    proba = rng.multinomial(8, rng.dirichlet([0.3] * size, 80)) / 8  # so that classes tie
    proba[rng.integers(0, 80, 8), rng.integers(0, size, 8)] = [np.nan, np.inf, -0.0, -1] * 2
    columns = {f"p{k}": proba[:, k].tolist() for k in range(size)}
    thresholds = [np.inf, -np.inf, *rng.integers(*bounds, size - 2) / 10]
    for costs in (None, rng.integers(0, 3, (size, size)).tolist()):
        labels = list("abcdefghijklm")
        rule = ClassGates(thresholds, labels=labels, gate_on=gate_on, error_costs=costs)
        decisions = rule.decide(proba)
        forms = [{}, {"value": "guess"}] if costs is None else [{}]
        sql = [rule.to_sql(list(columns), dialect="duckdb", **form) for form in forms]
        expected = [decisions.to_list(), decisions.guess.to_list()]
        assert "list_position" in sql[0]
        assert engines.duck()(sql, columns) == expected[: len(forms)]
    rule = ClassGates(thresholds, labels=labels, gate_on=gate_on)
    [found] = engines.duck()(
        [rule.to_sql(list(columns), dialect="duckdb", value="priority")], columns
    )
    assert found == pytest.approx(rule.decide(proba).priority.tolist())


@pytest.mark.filterwarnings("ignore:Rows of a new")
@pytest.mark.parametrize("dialect", [POSTGRESQL])
@pytest.mark.parametrize("kind", ["double", "float"])
def test_postgresql_keeps_ties_when_it_prints_floats_short(dialect, kind, absent):
    values = np.random.default_rng(0).random(20).astype(kind[0]).tolist()
    windows = [Window(2 * x, 2 * x)._with(["(2*p)"]) for x in values]
    costs = [Costs(false_negative="p", false_positive=x, abstain=9) for x in values]
    priced = [ExpectedCost([0], [0.5], c)._with(["p"]) for c in costs]
    segmented = [Segments({}, rule, column="p")._with(["p"]) for rule in priced]
    with engines.connect(dialect, absent) as connection:
        connection.execute("SET extra_float_digits = 0")
        engine = dialect, engines.postgresql(connection)
        assert_same(engine, windows + priced + segmented, {"p": values}, kind)
        long = [rule.to_sql(dialect=dialect, compact=False) for rule in priced]
        expected = [rule.decide(data={"p": values}).to_list() for rule in priced]
        assert engine[1](long, {"p": values}, kind) == expected
