"""Every engine gives the rule, the evaluation and the decisions that memory gives."""

import warnings
from functools import partial

import numpy as np
import pyarrow
import pytest

import abstain
from abstain import Budget, Costs, File, InfeasibleError, Target, Window
from abstain._fit.baselines import compared
from abstain._fit.entry import open_problem
from abstain._fit.remarks import notes_on_bins
from abstain._fit.window import methods
from abstain._fit.window.methods import WindowKind
from abstain._goals.prices import prices_of
from abstain._io.files import table as files
from abstain._rows.given import Given, binary
from abstain._rows.opening import open_rows
from abstain._solve.narrowing import sweep
from tests.posing import pose
from tests.rows.in_place.conftest import ENGINES
from tests.solve.test_narrowing_in_memory import BY_ROW, COSTS, GOALS, SHAPES

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")
on_duckdb = pytest.mark.parametrize("engine", ["parquet"])

EXTREMES = {
    "sorted": np.sort,
    "around zero": lambda x: np.sign(x - 1) * np.exp(-600 / (1 + abs(x - 1))),
    "subnormal": lambda x: (200 * x).round() * 5e-324,
    "huge": lambda x: x * 2.5e307,
    "a late outlier": lambda x: np.append(x[:-1], 1e9),
    "constant": np.zeros_like,
}


def table(size=6000, shape="margins"):
    rng = np.random.default_rng(len(shape))
    y = rng.random(size) < 0.2
    margin = rng.normal(2.0 * y)
    return {
        "y": y[margin.argsort()] if shape == "sorted" else y,
        "s": (SHAPES | EXTREMES)[shape](margin),
        "t": margin + rng.normal(size=size),
        "u": rng.exponential(4, size),
        "v": rng.integers(0, 4, size),
        "w": rng.integers(0, 4, size) / 10,
    }


def fitted(goal, data, method="exact", **options):
    try:
        rule = abstain.fit("y", "s", goal, data=data, method=method, **options).to_dict()
    except InfeasibleError as error:
        return str(error)
    rule["fitted"].pop("digest", None)  # only loaded rows have one
    rule["fitted"]["shares"] = np.round(rule["fitted"]["shares"], 9).tolist()
    return rule


def assert_same(found, expected):
    assert found._outcomes.sums == pytest.approx(expected._outcomes.sums, rel=1e-9)
    assert str(found) == str(expected)
    assert (found.rows, found.missing) == (expected.rows, expected.missing)


@on_duckdb
@pytest.mark.parametrize(("turn", "shape"), list(enumerate(SHAPES | EXTREMES)))
def test_every_goal_on_every_shape_of_scores(lazy, small_limits, turn, shape):
    columns = table(shape=shape)
    options = [{}, {"sample_weight": "w", "prevalence": 0.3}, {"lower_is_positive": True}]
    source, negated = lazy(columns), columns | {"s": -columns["s"]}
    sources = [(source, columns)] * 2 + [(lazy(negated), negated)]
    for at, goal in list(enumerate(GOALS))[turn % 2 :: 2]:
        variant = (at + turn // 2) % 3
        found, expected = (fitted(goal, data, **options[variant]) for data in sources[variant])
        assert found == expected, goal


@pytest.mark.parametrize(
    ("goal", "shape", "options"),
    [
        (COSTS, "piled", {}),
        (Budget(0.25, costs=BY_ROW), "infinities", {"sample_weight": "w", "prevalence": 0.3}),
        (Target(error=0.05), "around zero", {}),
    ],
)
def test_every_engine(lazy, small_limits, traffic, goal, shape, options):
    columns = table(shape=shape)
    assert fitted(goal, lazy(columns), **options) == fitted(goal, columns, **options)
    assert traffic.passes > 1
    assert traffic.most_rows <= 2 * sweep.BLOCK


def test_labels_and_names_stay_text(lazy):
    columns = table(500)
    labels = np.array(["it's \\ ${ok}", 'fraud"; --'])[columns["y"] * 1]
    columns = {"a.b`c": labels, '^x "y"$': columns["s"].astype(np.float32)}
    rules = [
        abstain.fit(*columns, COSTS, data=data, pos_label='fraud"; --')
        for data in (lazy(columns), columns)
    ]
    assert rules[0].to_dict() == rules[1].to_dict()


@on_duckdb
@pytest.mark.parametrize("scale", [1e-320, 1e307])
def test_extreme_weights(lazy, scale):
    columns = table(2000)
    columns["w"] = columns["v"] * scale
    options = {"sample_weight": "w"}
    assert fitted(COSTS, lazy(columns), **options) == fitted(COSTS, columns, **options)


@on_duckdb
def test_a_cost_matrix_in_either_order(lazy):
    columns = table(2000)
    for classes in ([False, True], [True, False]):
        goal = Costs.from_matrix([[0, "u", 0.5], ["v + 1", 0.1, "0.2*v"]], classes)
        assert fitted(goal, lazy(columns)) == fitted(goal, columns)


@on_duckdb
@pytest.mark.parametrize(
    "goal", [Costs(error=1, abstain=0.5), Budget(0.2, costs=COSTS), Target(error=0.4999)], ids=str
)
def test_a_flat_objective_brings_a_bounded_number_of_rows(lazy, small_limits, traffic, goal):
    order = np.random.default_rng(0).permutation(30_000)
    columns = {"y": order % 2, "s": order / 7}
    assert fitted(goal, lazy(columns)) == fitted(goal, columns)
    assert traffic.most_rows <= 3000
    assert traffic.passes < 200


def test_a_text_file_with_its_options(tmp_path, monkeypatch):
    columns = table(3000)
    spelt = np.array([["no", "No "], ["yes", "YES"], ["", "NA"]])
    labels = spelt[np.where(columns["u"] > 12, 2, columns["y"]), columns["v"] % 2]
    lines = (f"{y};{s:.4f}".replace(".", ",") for y, s in zip(labels, columns["s"], strict=True))
    (tmp_path / "a.csv").write_text("y;s\n" + "\n".join(lines))
    file, rules = File(tmp_path / "a.csv", drop_unlabelled=True), []
    for least in (10**9, 0):
        monkeypatch.setattr(files, "TEXT_FROM", least)
        with (
            warnings.catch_warnings(action="ignore"),
            open_rows(Given({"y": "y"}, {"s": "s"}, binary("yes"), data=file)) as rows,
        ):
            assert rows.in_place == (least == 0)
        with pytest.warns(UserWarning, match=f"Dropped {(columns['u'] > 12).sum()} of 3,000"):
            rules.append(fitted(COSTS, file, pos_label="yes"))
    assert rules[0] == rules[1]


@pytest.fixture(scope="module")
def kinds():
    """A rule of each kind, with the labels to judge it by, and rows that lack some scores."""
    columns = table(600)
    proba = np.random.default_rng(0).dirichlet([1, 1, 1], 600)
    columns |= dict(zip("abc", proba.T, strict=True)) | {"z": columns["u"] > 1}
    columns["k"] = np.where(columns["u"] > 1, proba.argmax(axis=1), 0)
    data, price = {"data": columns}, Costs(error="u", abstain=1)
    stages = [abstain.Stage("y", "s", 0.1), abstain.Stage("z", "u", 0.3)]
    rules = [
        abstain.fit("y", "s", BY_ROW, **data),
        abstain.fit("y", "s", BY_ROW, method="expected_cost", **data),
        abstain.fit_gate("y", "s", price, **data),
        abstain.fit_multiclass("k", [*"abc"], price, classes=[0, 1, 2], gate_on="entropy", **data),
        abstain.fit_ensemble("y", ["s", "t"], COSTS, combine="sum", **data),
        abstain.fit_cascade(stages, Costs(error=3, abstain=1), **data),
        abstain.fit("y", "s", Budget(0.1234), method="randomized", **data),
    ]
    for name, at in (("s", 3), ("a", 5)):
        score = columns[name].copy()
        score[at::50] = np.nan
        columns[name] = pyarrow.array(score, mask=np.arange(600) % 70 == at + 1)
    return rules, columns


def test_evaluate_takes_one_pass_for_every_kind(lazy, traffic, kinds, monkeypatch):
    monkeypatch.setattr("abstain._assess.evaluate.CHECKED_ROWS", 50)  # read to check the scale
    rules, columns = kinds
    source = lazy(columns)
    for at, rule in enumerate(rules):
        options = {"sample_weight": "w"} if at % 2 else {"prevalence": 0.4} if at < 3 else {}
        found, expected = (abstain.evaluate(rule, data=d, **options) for d in (source, columns))
        assert_same(found, expected)
    assert traffic.passes == len(rules)
    assert traffic.most_rows < 100


def collected(frame, engine):
    if engine == "dask":
        return pyarrow.Table.from_pandas(frame.compute(), preserve_index=False)
    if engine == "duckdb":
        return frame.to_arrow_table()
    return frame.toArrow() if engine == "spark" else frame.collect().to_arrow()


def test_assign_is_lazy_and_native(lazy, engine, traffic, kinds):
    if engine == "parquet":
        with pytest.raises(abstain.InputError, match="takes a data frame"):
            Window(0, 1).assign(lazy(table(9)), "s")
        return
    rules, columns = kinds
    by_hand = [Window(0, 1, labels=("o'k", "bad")), Window(-np.inf, np.inf), Window(1, np.inf)]
    rules = [*rules[:-1], *(window._with(["s"]) for window in by_hand)]
    frame = source = lazy(columns)
    for at, rule in enumerate(rules):
        frame = rule.assign(frame, name=f"rule {at}")
    assert type(frame) is type(source)
    assert traffic.passes == 0
    if engine == "spark":
        assert "Python" not in frame._jdf.queryExecution().executedPlan().toString()
    result = collected(frame, engine)
    assert result.column_names[: len(columns)] == list(columns)
    for at, rule in enumerate(rules):
        expected = rule.decide(data=columns).to_list()
        assert repr(result[f"rule {at}"].to_pylist()) == repr(expected), rule
    with pytest.raises(abstain.InputError, match="has a column 'u' already"):
        rules[0].assign(source, name="u")


def test_what_needs_all_rows_collects_a_small_frame(lazy):
    columns = table(400)
    source = lazy(columns)
    found, expected = (abstain.cross_validate("y", "s", COSTS, data=d) for d in (source, columns))
    assert found.cost == expected.cost
    goal = Target(error=0.2, confidence=0.9)
    assert fitted(goal, source) == fitted(goal, columns)
    assert fitted(COSTS, source, method="smooth") == fitted(COSTS, columns, method="smooth")


@on_duckdb
@pytest.mark.parametrize(
    ("goal", "options", "passes"),
    [
        (COSTS, {}, 2),
        (Budget(0.1), {"prevalence": 0.5}, 2),
        (BY_ROW, {"sample_weight": "w"}, 3),
        (Target(npv=0.99, costs=COSTS), {}, 5),
    ],
)
def test_the_baselines_come_with_the_rule(lazy, traffic, goal, options, passes):
    columns = table(40_000)
    with open_problem(WindowKind, "y", "s", goal, {"data": lazy(columns), **options}) as problem:
        found = compared(problem, [])
    assert traffic.passes <= passes
    expected = compared(pose("y", "s", goal, data=columns, **options), [])
    assert (found.rule, found.threshold._rule) == (expected.rule, expected.threshold._rule)
    assert_same(found.evaluation, abstain.evaluate(found.rule, data=columns, **options))
    assert_same(found.threshold, abstain.evaluate(found.threshold._rule, data=columns, **options))
    assert found.constant._rule.action == expected.constant._rule.action
    assert_same(found.constant, expected.constant)


@on_duckdb
@pytest.mark.parametrize("shape", ["sorted", "piled", "odds"])
def test_fine_bins_follow_the_scores(lazy, shape):
    columns = table(200_000, shape)
    with open_rows(Given({"y": "y"}, {"s": "s"}, binary(None), data=lazy(columns))) as rows:
        tally, score = rows.fine_tally(partial(prices_of, None)), np.sort(columns["s"])
    counts = score.searchsorted(tally.high, side="right") - score.searchsorted(tally.low)
    assert tally.weight.tolist() == counts.tolist()
    assert counts.sum() == len(rows) == 200_000
    assert counts[tally.low < tally.high].max() <= 400
    assert f"on {len(tally):,} bins" in notes_on_bins(tally)[0]


@on_duckdb
@pytest.mark.parametrize("method", ["smooth", "randomized"])
def test_a_rule_fitted_on_bins_says_so(lazy, monkeypatch, method):
    monkeypatch.setattr(methods, "ON_BINS_FROM", 0)
    columns, goal = table(50_000), Budget(0.1, costs=COSTS)
    rules = [abstain.fit("y", "s", goal, data=d, method=method) for d in (lazy(columns), columns)]
    assert "bins of scores" in rules[0].notes[-1]
    found, expected = (abstain.evaluate(rule, data=columns) for rule in rules)
    assert found.cost == pytest.approx(expected.cost, rel=2e-3)
    assert found.abstention <= 0.1 + 1e-9


def test_dask_columns_of_arrows_types():
    import dask.dataframe
    import pandas

    def frame(labels):
        table = pyarrow.table({"y": labels, "p": [1.0, 2.0, 3.0, 4.0]})
        return dask.dataframe.from_pandas(table.to_pandas(types_mapper=pandas.ArrowDtype), 2)

    coded = frame(pyarrow.array([*"aabb"]).dictionary_encode())
    assert abstain.fit("y", "p", Budget(0), data=coded, pos_label="b").lower == 2.5
    with pytest.raises(abstain.InputError, match="no label at row 2"):
        abstain.fit("y", "p", Budget(0), data=frame([0.0, 0.0, np.nan, 1.0]))


@pytest.mark.parametrize("engine", [pytest.param("spark", marks=pytest.mark.xdist_group("spark"))])
def test_assign_refuses_names_that_the_engine_cannot_tell_apart(lazy):
    with pytest.raises(abstain.InputError, match="cannot tell 'p', 'P' apart"):
        Window(0.3, 0.7).assign(lazy({"p": [0.1]}).selectExpr("p", "1 - p AS P"), "P")


@pytest.mark.parametrize("engine", ENGINES[1:])
def test_assign_with_many_classes_and_many_segments(lazy, engine):
    rng, names = np.random.default_rng(0), [f"p{at}" for at in range(20)]
    proba = rng.multinomial(8, [0.05] * 20, 300) / 8  # with many ties
    columns = dict(zip(names, proba.T.copy(), strict=True)) | {"g": rng.integers(0, 420, 300)}
    truth = np.where(proba.max(axis=1) > 0.2, proba.argmax(axis=1), 0)
    costs = Costs(error=1, abstain=0.3)
    classes = abstain.fit_multiclass(truth, names, costs, classes=range(20), data=columns)
    windows = {at: Window(at % 3 / 8, at % 3 / 8 + 0.1) for at in range(400)}
    segments = abstain.Segments(windows, Window(0, 0), column="g")
    for rule, scores in (classes, names), (segments, "p0"):
        found = collected(rule.assign(lazy(columns), scores), engine)["decision"].to_pylist()
        assert found == rule.decide(scores, data=columns).to_list()


@pytest.mark.parametrize("kind", [pyarrow.table, pyarrow.record_batch])
def test_assign_queues_the_rows_of_an_arrow_frame(kind):
    frame = kind({"p": [0.1, 0.5, 0.35, 0.9]})
    found = Window(0.3, 0.7).assign(frame, "p", capacity=1)
    assert type(found) is type(frame)
    assert found["overflow"].to_pylist() == [False, False, True, False]
    assert found["decision"].to_pylist() == [0, None, 0, 1]


def test_polars_arrays_and_columns_without_a_type():
    import polars

    frame = polars.LazyFrame({"p": [[0.1, 0.9], None, [0.8, 0.2]], "none": [None] * 3})
    frame = frame.cast({"p": polars.Array(polars.Float32, 2)})
    for name, expected in ("p[1]", [1, None, 0]), ("none", [None] * 3):
        assert Window(0.3, 0.7).assign(frame, name).collect()["decision"].to_list() == expected
