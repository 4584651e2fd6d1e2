"""A later writer or a migration voids no stored certificate, and an edit still does."""

import json
import subprocess
import sys
from pathlib import Path

import pytest

import abstain
from abstain import _migrations

HERE = Path(__file__).parent
SEALED = [path for path in sorted(HERE.glob("*/rules/*.json")) if '"seal"' in path.read_text()]
WINDOW = HERE / "0.2.0/rules/window_certified.json"


@pytest.fixture
def add_step():
    changed = []

    def add(steps, step):
        steps.append(step)
        changed.append(steps)

    yield add
    for steps in changed:
        steps.pop()


def written(tmp_path, content):
    path = tmp_path / "edited.json"
    path.write_text(json.dumps(content))
    return path


@pytest.mark.parametrize("path", SEALED, ids=lambda path: path.stem)
def test_a_new_key_in_the_writer_voids_no_stored_certificate(path, monkeypatch):
    before = abstain.load(path)
    write = type(before)._to_fields
    monkeypatch.setattr(type(before), "_to_fields", lambda rule: write(rule) | {"new": True})
    assert before.to_dict()["fitted"]["seal"] != json.loads(path.read_text())["fitted"]["seal"]
    assert before.certificate is not None
    assert abstain.load(path).certificate == before.certificate


def test_a_migration_keeps_the_certificate_and_an_edit_voids_it(tmp_path, add_step):
    stored = json.loads(WINDOW.read_text())
    add_step(_migrations.RULE_FILE_STEPS, lambda content: content | {"labels": ["a", "b"]})
    migrated = abstain.load(WINDOW)
    assert migrated.labels == ("a", "b")
    assert migrated.certificate.to_dict() == stored["fitted"]["certificate"]
    with pytest.warns(UserWarning, match="edited after it was certified"):
        assert abstain.load(written(tmp_path, stored | {"upper": 1e6})).certificate is None


def test_tidying_a_number_is_no_edit(tmp_path):
    rule = abstain.Window(1.0, 2.0)
    certified = abstain.certify(rule, [0, 1], [0, 3]).attach(rule)
    tidied = written(tmp_path, certified.to_dict() | {"lower": 1, "upper": 2})
    assert abstain.load(tidied).certificate == certified.certificate


def test_a_plan_is_checked_as_stored_and_then_migrated(tmp_path, add_step):
    path = HERE / "0.2.0/plan.json"
    add_step(_migrations.PLAN_STEPS, lambda content: content | {"max_labels": 199})
    assert "at most 199 labels" in repr(abstain.Labelling.load(path))
    edited = written(tmp_path, json.loads(path.read_text()) | {"max_labels": 150})
    with pytest.raises(abstain.InputError, match="it was edited"):
        abstain.Labelling.load(edited)


MOVE_EVERY_MODULE = """
import abstain.sklearn
from abstain._migrations import _MODULES_OF_0_1, _OldModule
for name in abstain.__all__:
    getattr(abstain, name)
sys.modules.update({name: _OldModule(name) for name in _MODULES_OF_0_1})
"""


@pytest.mark.parametrize(
    ("library", "first"), [("pickle", ""), ("joblib", MOVE_EVERY_MODULE)], ids=["as is", "moved"]
)
def test_the_first_pickles_open_in_a_fresh_interpreter(library, first):
    script = f"""import sys, {library}
{first}
stored = {library}.load(open(sys.argv[1], "rb"))
print(stored["rules"]["cascade"], stored["estimators"]["cascade"].rule_, stored["scorer"])
"""
    command = [sys.executable, "-c", script, HERE / "0.1.0/stored.pickle"]
    done = subprocess.run(command, capture_output=True, text=True, cwd=HERE.parents[1])
    assert str(abstain.load(HERE / "0.1.0/rules/cascade.json")) in done.stdout, done.stderr
