"""What was released keeps working: the public interface, and saved rules.

surface.txt is a snapshot that shows a change in review. Files in released/ are never changed.
"""

import json
import pickle
import re
from pathlib import Path

import pytest

import abstain
from abstain._kinds import rule_classes
from tests.released import pickled
from tests.rules import examples
from tests.surface import SNAPSHOT, surface

HERE = Path(__file__).parent
SAVED = sorted((HERE / "released").glob("*/rules/*.json"))
RELEASES = sorted({path.parents[1] for path in SAVED})


def test_the_public_interface_is_the_one_on_record():
    recorded = SNAPSHOT.read_text(encoding="utf-8").splitlines()
    assert surface() == recorded, (
        "If this change is meant, run `make surface`. A line that goes needs a step in "
        "docs/upgrading.md."
    )


def test_every_kind_of_rule_has_a_released_file():
    assert {json.loads(path.read_text())["kind"] for path in SAVED} == set(rule_classes())


def holds(new, old):
    """Whether everything in the old JSON value is in the new one."""
    if isinstance(old, dict):
        return all(key in new and holds(new[key], old[key]) for key in old if key != "format")
    if isinstance(old, list):
        return len(new) == len(old) and all(map(holds, new, old))
    return new == old


@pytest.mark.filterwarnings("ignore:Rows with a missing, negative", "ignore:Rows of a new")
@pytest.mark.parametrize("path", SAVED, ids=lambda path: f"{path.parts[-3]}/{path.stem}")
def test_a_released_file_opens_whole_and_decides_as_it_did(path):
    rule, folder = abstain.load(path), path.parents[1]
    assert holds(rule.to_dict(), json.loads(path.read_text()))
    rows = json.loads((folder / "rows.json").read_text())
    decisions = json.loads((folder / "decisions.json").read_text())[path.stem]
    assert len(set(map(str, decisions))) > 1
    assert examples.decide(rule, rows) == decisions


@pytest.mark.parametrize(
    "path", sorted((HERE / "released").glob("*/plan.json")), ids=lambda p: p.parent.name
)
def test_a_released_labelling_plan_carries_on_to_the_same_rule(path):
    rule = pickled.labelling(abstain.Labelling.load(path), rounds=10).rule()
    assert rule.to_dict()["upper"] == json.loads((path.parent / "answers.json").read_text())["plan"]


def rounded(content):
    """The last digits of a fit differ between processors."""
    return json.loads(json.dumps(content), parse_float=lambda digits: f"{float(digits):.9g}")


@pytest.mark.filterwarnings("ignore:Rows with a missing, negative", "ignore:Rows of a new")
@pytest.mark.parametrize("folder", RELEASES, ids=lambda folder: folder.name)
def test_released_pickles_open_whole_and_answer_as_they_did(folder):
    stored = pickle.loads((folder / "stored.pickle").read_bytes())
    rows, decisions, answers = (
        json.loads((folder / f"{name}.json").read_text())
        for name in ("rows", "decisions", "answers")
    )
    assert set(stored["rules"]) == set(decisions)
    for name, rule in stored["rules"].items():
        saved = abstain.load(folder / "rules" / f"{name}.json")
        assert (rounded(rule.to_dict()), str(rule)) == (rounded(saved.to_dict()), str(saved))
        assert examples.decide(rule, rows) == decisions[name]
    assert stored["goals"].items() <= pickled.goals().items()
    assert pickled.answers(stored, rows) == answers


def test_new_pickles_name_no_module_that_could_move():
    stored = pickled.everything()
    content = pickle.dumps(stored)
    assert set(re.findall(rb"abstain\.[\w.]*_[a-z]+", content)) == {b"abstain._pickles"}
    again, rows = pickle.loads(content), examples.rows(50, seed=2)
    assert {name: str(rule) for name, rule in again["rules"].items()} == {
        name: str(rule) for name, rule in stored["rules"].items()
    }
    assert (again["rules"], again["goals"]) == (stored["rules"], stored["goals"])
    assert pickled.answers(again, rows) == pickled.answers(stored, rows)
