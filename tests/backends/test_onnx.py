"""An exported graph gives the decisions of `decide`, in onnxruntime."""

import json
import re
import shutil
import subprocess
import sys
from datetime import date, datetime
from pathlib import Path

import numpy as np
import onnx
import onnxruntime
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import abstain
from abstain import ClassGates, Costs, ExpectedCost, Gate, InputError, Segments, Window
from abstain._backends.formulas import as_formula, remembered_name
from abstain._kinds import rule_classes
from abstain._rules.saving.file_format import rule_from
from tests.rules import examples

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")  # odd rows draw warnings

ROOT = Path(__file__).parents[2]
LARGEST = sys.float_info.max
ODD = [np.nan, np.inf, -np.inf, LARGEST, -LARGEST, 0.0, -0.0, 1.0, 0.5, 5e-324, -1.0, 1e-120]


def session_of(model):
    onnx.checker.check_model(model, full_check=True)
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    return onnxruntime.InferenceSession(model.SerializeToString(), options)


def decided(rule, data, **names):
    """The labels that the graph gives."""
    session, feed = session_of(rule.to_onnx(**names)), {}
    for each in session.get_inputs():
        if each.type == "tensor(string)":
            feed[each.name] = pd.Series(data[each.name], dtype=object).fillna("").to_numpy(object)
        else:
            feed[each.name] = np.asarray(data[each.name], np.float64)
    [positions] = session.run(["decision"], feed)
    assert positions.dtype == np.int64
    assert session.run(None, {name: x[:0] for name, x in feed.items()})[0].shape == (0,)
    return [None if at == -1 else rule.labels[at] for at in positions]


def inputs_of(rule, **names):
    return {each.name: each.type[7:-1] for each in session_of(rule.to_onnx(**names)).get_inputs()}


def numbers_in(content):
    if isinstance(content, dict):
        return numbers_in([value for key, value in content.items() if key != "fitted"])
    if isinstance(content, list):
        return [number for each in content for number in numbers_in(each)]
    return [content] if isinstance(content, float) else []


def awkward(rule, data):
    """The rows, and copies in which numbers are odd, or are at or next to one of the rule's."""
    rng, own = np.random.default_rng(0), np.array([0.5, *numbers_in(rule.to_dict())])
    near = np.concatenate([own, np.nextafter(own, np.inf), np.nextafter(own, -np.inf)])
    data = pd.DataFrame(data)
    copies = [data, data.copy(), data.copy()]
    for copy, values in zip(copies[1:], (near, ODD), strict=True):
        for name in data.select_dtypes(float):
            copy[name] = data[name].mask(rng.random(len(data)) < 0.5, rng.choice(values, len(data)))
    return pd.concat(copies, ignore_index=True)


def assert_agrees(rule, data):
    expected = rule.decide(data=data, confirm="scale").to_list()
    assert len(set(expected)) > 1
    assert decided(rule, data) == expected


def test_every_kind_agrees_at_its_thresholds_and_on_odd_scores():
    for name, rule in examples.fitted().items():
        if name != "mixture":
            assert_agrees(rule, awkward(rule, examples.rows(seed=1)))


def test_learnt_scores_agree():
    data = pd.DataFrame(examples.rows())
    data["guess"] = np.where(data.cheap_right, data.y, np.roll(data.y, 1))
    signals = ["cheap", "y == guess", "dear"]
    gate = abstain.fit_gate("cheap_right", signals, Costs(error=4, abstain=1), data=data)
    options = {"combine": "stack", "data": data, "pos_label": "fraud"}
    stack = abstain.fit_ensemble("y", examples.MODELS, examples.COSTS, **options)
    data.loc[::7, "guess"] = None
    assert inputs_of(gate)["guess"] == "string"
    for rule in (gate, stack):
        assert_agrees(rule, awkward(rule, data))


def reading(expression, rule):
    content = rule.to_dict() | {
        "format": 3,
        "score_columns": [remembered_name(as_formula(expression))],
    }
    return rule_from(content, rule_classes())


@pytest.mark.parametrize(
    "expression",
    [
        "b - 2*a + 0.1",
        "a*b",
        "1/a*b",
        "1.00000001*a",
        "a + 1e-60",
        "min(a, b, 0.6)",
        "max(a, b) - mean(a, c)",
        "abs(b)",
        "(a > c) + (b <= 0.5) + (c == 0.5) + (y != 'ok')",
    ],
)
def test_arithmetic_agrees_to_the_last_bit(expression):
    data = awkward(Gate(0.5), examples.rows(100))
    ranked = reading(expression, Gate(0)).decide(data=data).priority
    scores = np.unique(-ranked[np.abs(ranked) < 1e200])
    for score in [1e-60, *scores[:: max(len(scores) // 4, 1)]]:
        rule = reading(expression, Window(score, np.nextafter(score, np.inf)))
        assert decided(rule, data) == rule.decide(data=data).to_list()


@pytest.mark.parametrize("expression", ["log(a)", "exp(b) - 1", "logit(a)"])
def test_logarithms_agree(expression):
    rule = reading(expression, Window(-0.7, 0.3))
    assert_agrees(rule, awkward(rule, examples.rows()))


BOUNDS = st.sampled_from([x for x in ODD if x == x])


@settings(max_examples=25)
@given(st.lists(BOUNDS, min_size=2, max_size=2).map(sorted), st.booleans())
def test_infinite_bounds_and_rules_that_never_answer(bounds, flipped):
    data = {"score": ODD, "segment": ["a", "b"] * 6}
    for rule in (Window(*bounds, lower_is_positive=flipped), Gate(bounds[0])):
        assert decided(rule, data) == rule.decide(ODD).to_list()
        rule = Segments({"a": rule}, rule)
        assert decided(rule, data) == rule.decide(ODD, by=data["segment"]).to_list()


@pytest.mark.parametrize("gate_on", ["probability", "margin", "entropy"])
def test_tied_classes(gate_on):
    table = np.random.default_rng(0).multinomial(8, [0.2] * 5, 300) / 8
    rule = ClassGates([0.375, 0.125, 1.3, np.inf, 0], labels=tuple("abcde"), gate_on=gate_on)
    data = {f"score[{at}]": column for at, column in enumerate(table.T)}
    assert decided(rule, data) == rule.decide(table).to_list()


TIMES = [
    *(
        "2026-01-02",
        "2026-01-02 00:00:00",
        "2026-01-02T00:00:00.000Z",
        " 2026-01-02 ",
        "2026-01-03",
    ),
    *(
        "2026-01-01T19:00:00-05",
        "2026-01-02 05:30:00+05:30",
        "2026-01-02 00:00:00+01",
        "2026-02-30",
    ),
    *("2026-03-02 03:04:05.120", "2026-03-02T04:04:05.120000999+01:00", "2026-03-02 03:04:05", "T"),
]


@pytest.mark.parametrize(
    ("categories", "cells", "kind"),
    [
        (["DE", "de", "a b", "é"], ["DE", " DE  ", "de", "De", "a b ", "é", " ", None], "string"),
        (["7", "007", "1.1", "1.10"], ["7.00", "007", "07", "1.10", "1.100", "7e0", "x"], "string"),
        (["a", 7], ["a", "7", "7.0", "8"], "string"),
        ([7, 0, 0.1], [7, 7.5, -0.0, 0.1, float(np.float32(0.1)), np.nan, np.inf], "double"),
        ([True, False], [True, False], "double"),
        ([2**60, 2**60 + 1], [str(2**60), str(2**60 + 1), "1"], "string"),
        ([date(2026, 1, 2), datetime(2026, 3, 2, 3, 4, 5, 120_000)], TIMES, "string"),
        (["a", "b"], ["a", "", ""], "string"),
    ],
)
def test_segments_are_matched_by_value(categories, cells, kind):
    windows = {key: Window(at + 1, at + 1) for at, key in enumerate(categories)}
    rule = Segments(windows, Window(-1, 9), column="group")
    data = {"score": [0, 1, 2, 3] * len(cells), "group": [c for c in cells for _ in range(4)]}
    assert inputs_of(rule) == {"score": "double", "group": kind}
    assert decided(rule, data) == rule.decide(data["score"], by=data["group"]).to_list()
    assert decided(rule, {"score": [0], "group": [None]}) == [None]


def test_segments_of_two_columns():
    data = examples.rows() | {"side": np.tile(["left", "a/b"], 300)}
    options = {"by": ["class", "side"], "pos_label": "fraud", "method": "exact"}
    rule = abstain.fit("y", "a", examples.COSTS, data=data, **options)
    assert inputs_of(rule) == {"a": "double", "class": "double", "side": "string"}
    data["class"][::9], data["side"][::11] = 5, "new"
    assert_agrees(rule, awkward(rule, data))


def test_the_probability_of_a_predicted_class(tmp_path):
    rows = pd.DataFrame(examples.rows())
    rows["said"], rows["p"] = np.where(rows.a > 0.5, "fraud", "ok"), np.maximum(rows.a, 1 - rows.a)
    rows.round(2).to_csv(tmp_path / "rows.csv", index=False)
    file = abstain.File(tmp_path / "rows.csv", predicted="said")
    rule = abstain.fit("y", "p", examples.COSTS, data=file, pos_label="fraud")
    rows.loc[::3, "said"] = rows.said.str.upper()
    assert_agrees(rule, rows.round(2))


def test_the_inputs_are_the_columns_that_are_read():
    rule = ExpectedCost([0, 1], [0, 1], examples.BY_ROW, labels=("ok", "fraud"))
    assert inputs_of(rule, columns="risk") == {"risk": "double", "amount": "double"}
    assert list(inputs_of(reading("p[1] - out.q", Gate(0)))) == ["p[1]", "out.q"]
    model = rule.to_onnx()
    assert {each.key: json.loads(each.value) for each in model.metadata_props} == {
        "labels": ["ok", "fraud"]
    }
    assert [each.name for each in model.graph.output] == ["decision"]


def test_the_rest_is_refused_by_name(monkeypatch):
    refused = {
        "randomized rule .* ONNX": examples.fitted()["mixture"],
        "shortlist rule .* ONNX": examples.listing()["shortlist"],
        r"cannot compute lower\(\)": reading("a + (lower(y) == 'ok')", Gate(0)),
        "'a' as a number and as text": reading("a + (a == b)", Gate(0)),
        "cannot be called 'decision'": reading("decision + 1", Gate(0)),
    }
    for message, rule in refused.items():
        with pytest.raises(InputError, match=message):
            rule.to_onnx()
    monkeypatch.setitem(sys.modules, "onnx", None)
    with pytest.raises(ImportError, match=r'pip install "\.\[onnx\]"'):
        Gate(0).to_onnx()


def test_the_command_replaces_only_its_own_output(run, tmp_path, monkeypatch):
    rule = Segments({"DE": Window(2, 4)}, Window(4, 6))
    rule.save("rule.json")
    run("export rule.json --onnx -o rule.onnx")
    run("export rule.json --onnx -o rule.onnx --score risk --by country")
    assert onnx.load("rule.onnx") == rule.to_onnx("risk", by="country")
    (tmp_path / "model.onnx").write_bytes(b"\x08\x09\x12\x08skl2onnx")
    for flags, message in {
        "--onnx -o model.onnx": "is not an ONNX model that abstain wrote",
        "--onnx -o rule.json": "is the input too",
        "--onnx": "-o rule.onnx",
        "--onnx --value guess -o new.onnx": "are for SQL",
        "--onnx --sql duckdb": "either --onnx, or --sql",
        "": "either --onnx, or --sql",
    }.items():
        assert message in run(f"export rule.json {flags}", status=2).stderr
    monkeypatch.setitem(sys.modules, "onnx", None)
    assert "pip install" in run("export rule.json --onnx -o new.onnx", status=2).stderr


EVERY_RULE = """
for (const [file, columns] of JSON.parse(readFileSync("cases.json"))) {
  const feeds = Object.entries(columns).map(([name, [type, cells]]) => [
    name, new Tensor(type, type === "string" ? cells : cells.map(Number)),
  ]);
  const result = await (await InferenceSession.create(file)).run(Object.fromEntries(feeds));
  console.log(JSON.stringify(Array.from(result.decision.data, Number)));
}
"""


def test_the_manuals_javascript_and_every_kind_in_node(absent, tmp_path):
    modules = ROOT / "tests/node/node_modules"
    if not (shutil.which("node") and modules.exists()):
        absent("This needs Node.js, and: npm ci --prefix tests/node")
    (tmp_path / "node_modules").symlink_to(modules)
    window = Window(0.2, 0.8, labels=("ok", "fraud"))
    window.save(tmp_path / "rule.json")
    onnx.save(window.to_onnx("p"), tmp_path / "rule.onnx")
    windows = {date(2026, 1, 2): Window(0.1, 0.2), "7": Window(0.8, 0.9)}
    dated = Segments(windows, Window(0, 1), column="day")
    rules = {**examples.fitted(), "dated": reading("a + 0.1", dated)}
    del rules["mixture"]
    cases, expected = [], []
    for name, rule in rules.items():
        data = awkward(rule, examples.rows(42) | {"day": [*TIMES, "7.0"] * 3})
        model, columns = rule.to_onnx(), {}
        onnx.save(model, tmp_path / f"{name}.onnx")
        for each in model.graph.input:
            columns[each.name] = ["string", data[each.name].tolist()]
            if each.type.tensor_type.elem_type == onnx.TensorProto.DOUBLE:
                columns[each.name] = ["float64", [*map(json.dumps, data[each.name].tolist())]]
        cases.append([f"{name}.onnx", columns])
        labels = rule.decide(data=data, confirm="scale").to_list()
        expected.append([-1 if label is None else rule.labels.index(label) for label in labels])
    (tmp_path / "cases.json").write_text(json.dumps(cases))
    recipe = re.search("```js\n(.*?)```", (ROOT / "docs/serving.md").read_text(), re.DOTALL)[1]
    (tmp_path / "decide.mjs").write_text(recipe + EVERY_RULE)
    # Optimising the runtime's WebAssembly would take longer than the test does.
    command = ["node", "--liftoff-only", "decide.mjs"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr[-2000:]
    first, *others = done.stdout.splitlines()
    assert first == "[ 'fraud', null, null ]"
    assert [*map(json.loads, others)] == expected
