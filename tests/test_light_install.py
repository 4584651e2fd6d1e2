"""Loading a rule and deciding needs numpy alone."""

import json
import os
import pickle
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import abstain
from tests.rules import examples

SERVE = """
import importlib.util, json, pathlib, pickle, sys
import abstain

assert not any(map(importlib.util.find_spec, ["scipy", "duckdb", "click", "pandas"]))
records, answers = json.load(sys.stdin), {}
for path in pathlib.Path().glob("*.json"):
    rule = abstain.load(path)
    assert str(pickle.loads(path.with_suffix(".pickle").read_bytes())) == str(rule)
    ids = {"row_id": "id"} if isinstance(rule, abstain.Mixture) else {}
    together = rule.decide(records, **ids).to_list()
    assert [rule.decide(record, **ids).to_list()[0] for record in records] == together
    answers[path.stem] = together
    if path.stem != "mixture" and not path.stem.startswith(("shortlist", "multilabel")):
        queued = rule.decide(records, capacity=1, audit=0.5, row_id="id")
        assert len(queued.priority) == len(queued.guess) == len(queued.label_weight) == len(records)
        assert rule.to_sql(dialect="postgresql")
print(json.dumps(answers))
"""


@pytest.mark.skipif(os.name != "posix", reason="needs symbolic links")
def test_every_kind_of_rule_is_served_with_numpy_alone(tmp_path):
    packages = tmp_path / "packages"
    packages.mkdir()
    for folder in [Path(abstain.__file__).parent, *Path(np.__file__).parents[1].glob("numpy*")]:
        (packages / folder.name).symlink_to(folder)
    columns = {name: values[:20].tolist() for name, values in examples.rows().items()}
    columns["id"] = [*range(20)]
    records = [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]
    rules = examples.fitted() | examples.listing()
    for name, rule in rules.items():
        rule.save(tmp_path / f"{name}.json")
        (tmp_path / f"{name}.pickle").write_bytes(pickle.dumps(rule))
    done = subprocess.run(
        [sys.executable, "-S", "-c", SERVE],
        input=json.dumps(records),
        cwd=tmp_path,
        env=os.environ | {"PYTHONPATH": str(packages)},
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stderr
    expected = {name: examples.decide(rule, columns) for name, rule in rules.items()}
    assert json.loads(done.stdout) == expected
