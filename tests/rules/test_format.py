"""Rule files: every kind comes back whole, follows the schema, and is refused when damaged."""

import contextlib
import json
import re
from pathlib import Path

import jsonschema
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import abstain
from abstain import InputError, Window
from abstain._kinds import rule_classes
from abstain._rules.saving.file_format import MAX_BYTES, rule_from
from tests.rules import examples

DOCS = Path(__file__).parents[2] / "docs"
SCHEMA = json.loads((DOCS / "rule.schema.json").read_text())
VALIDATOR = jsonschema.Draft202012Validator(SCHEMA)


def test_every_kind_has_an_example_and_a_place_in_the_schema():
    VALIDATOR.check_schema(SCHEMA)
    kinds = {rule.to_dict()["kind"] for rule in (examples.fitted() | examples.listing()).values()}
    assert kinds == set(rule_classes()) == set(SCHEMA["properties"]["kind"]["enum"])


def test_every_kind_comes_back_whole(tmp_path):
    data, path = examples.rows(seed=1), tmp_path / "rule.json"
    for name, rule in (examples.fitted() | examples.listing()).items():
        rule.save(path)
        content = json.loads(path.read_text(), parse_constant=pytest.fail)
        VALIDATOR.validate(content)
        assert not VALIDATOR.is_valid(content | {"uper": 1})
        loaded = abstain.load(path)
        assert (loaded, loaded.goal, str(loaded)) == (rule, rule.goal, str(rule)), name
        assert loaded.to_dict() == content
        assert examples.decide(loaded, data) == examples.decide(rule, data)


def test_the_manuals_file_is_a_rule():
    page = (DOCS / "rule-format.md").read_text()
    content = json.loads(re.search("```json\n(.*?)```", page, re.DOTALL)[1])
    VALIDATOR.validate(content)
    decisions = rule_from(content, rule_classes()).decide([0.1, 0.1007, 0.59235])
    assert decisions.to_list() == ["benign", None, "malignant"]


GOOD = json.dumps(Window(0.25, 0.75).to_dict())


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "not valid JSON"),
        (GOOD[:-9], "not valid JSON .*line 1, column"),
        ("[]", "must be a JSON object"),
        (b"\x80\x04\x95pickle", "not valid JSON"),
        (GOOD.replace('"format": 1', '"format": 4, "new": 0'), "format 4.*Upgrade"),
        (GOOD.replace('"window"', '"windo"'), "Did you mean 'window'"),
        (GOOD.replace('"upper"', '"uper"'), "'upper' is missing.*'uper'"),
        (GOOD.replace('"fitted"', '"fited"'), "Unknown key 'fited'"),
        (GOOD.replace("0.25", '0.25, "lower": 0.1'), "'lower' appears twice"),
        (GOOD.replace("0.25", "NaN"), "NaN is not a JSON number"),
        (GOOD.replace("0.75", "1e999"), "not a JSON number"),
        (GOOD.replace("0.25", '"0.25"'), "lower must be a number"),
        (GOOD.replace("0.25", "9" * 5000), "not valid JSON"),
        (GOOD.replace("0.25", "0.8"), "must not be above upper"),
        (GOOD.replace("[0, 1]", "[0, null]"), r"labels\[1\]"),
        (GOOD.replace("[]", '["a", "b"]'), "score_columns has 2 entries"),
        ("[" * 100_000, "nests deeper than the limit of 20"),
        (" " * MAX_BYTES + GOOD, "larger than the limit of 16 MB"),
    ],
    ids=lambda value: repr(value[-20:]),
)
def test_a_damaged_file_is_refused_with_the_cause(tmp_path, content, message):
    path = tmp_path / "rule.json"
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    with pytest.raises(InputError, match=f"rule.json: .*{message}"):
        abstain.load(path)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_file_saved_again_on_windows_loads(tmp_path, encoding):
    (tmp_path / "rule.json").write_text(GOOD, encoding=encoding)
    assert abstain.load(tmp_path / "rule.json") == Window(0.25, 0.75)


def test_a_failed_save_leaves_the_file(tmp_path):
    path = tmp_path / "rule.json"
    path.write_text("earlier")
    with pytest.raises(InputError, match="only text, finite numbers and booleans"):
        Window(0, 1, labels=(b"a", b"b")).save(path)
    with pytest.raises(InputError, match="Cannot write"):
        Window(0, 1).save(tmp_path / "absent" / "rule.json")
    assert [file.read_text() for file in tmp_path.iterdir()] == ["earlier"]


def places(value):
    """Every (container, key) inside a JSON value."""
    if isinstance(value, dict | list):
        for key in list(value) if isinstance(value, dict) else range(len(value)):
            yield value, key
            yield from places(value[key])


JUNK = [
    None,
    True,
    -1,
    0,
    3,
    10**9,
    10**400,
    0.5,
    "",
    "inf",
    "a",
    [],
    [[]],
    [0],
    {},
    {"kind": "costs"},
]


@pytest.mark.filterwarnings("ignore::UserWarning")
@settings(max_examples=1500)
@given(st.data())
def test_any_change_gives_a_valid_rule_or_an_input_error(data):
    rule = data.draw(st.sampled_from(list((examples.fitted() | examples.listing()).values())))
    content = json.loads(json.dumps(rule.to_dict()))
    container, key = data.draw(st.sampled_from(list(places(content))))
    if data.draw(st.integers(0, 5)):
        container[key] = data.draw(st.sampled_from(JUNK))
    else:
        del container[key]
    with contextlib.suppress(InputError):
        loaded = rule_from(content, rule_classes())
        assert str(loaded)
        assert rule_from(loaded.to_dict(), rule_classes()) == loaded
        assert len(examples.decide(loaded, examples.rows(3))) == 3
