"""A kind that follows the recipe in docs/architecture.md gets everything that the others have."""

import subprocess
import sys
from abc import ABC

import pytest

import abstain

ONE_SCORE = """
import dataclasses, math, pickle, duckdb, numpy as np, abstain
from abstain._fit.problem import Kind, with_flag
from abstain._goals import checks
from abstain._kinds import KINDS
from abstain._rows.given import Given, binary

@dataclasses.dataclass(frozen=True, repr=False)
class Above(abstain.Rule):
    _kind = "above"
    bar: float
    labels: tuple = dataclasses.field(default=(0, 1), kw_only=True)
    def _act(self, ops, cases):
        return ops.case([(cases.scores[0] >= self.bar, ops.answer(1))], ops.answer(-1))
    def _guess(self, ops, cases):
        score = cases.scores[0]
        answers = [(score >= self.bar, ops.answer(1)), (score < self.bar, ops.answer(0))]
        return ops.case(answers, ops.answer(-1))
    def _priority(self, ops, cases):
        score = cases.scores[0]
        return ops.case([(ops.missing(score), math.inf)], score - self.bar)
    def _sentence(self):
        return f"Answer 1 from {self.bar}."
    def _to_fields(self):
        return {"bar": self.bar}
    @classmethod
    def _from_fields(cls, fields, labels):
        return cls(fields.take("bar", checks.number), labels=labels)

@dataclasses.dataclass(frozen=True, kw_only=True)
class AboveKind(Kind):
    name, about, rules = "above", "the top scores", (Above,)
    quantile: float = with_flag(0.5, "where they start.", type=float)
    def given(self, y_true, y_score, goal):
        return Given({"y_true": y_true}, {"y_score": y_score}, binary(None))
    def learn(self, problem, notes):
        return Above(float(np.quantile(problem.loaded.scores[0], self.quantile)))

KINDS["above"] = AboveKind
from abstain._cli.main import cli

open("a.csv", "w").write("y,s\\n" + "".join(f"{int(s > 70)},{s}\\n" for s in range(101)))
for line in (
    "fit a.csv --kind above --quantile 0.8 --label y --score s --budget 90% -o rule.json",
    "apply rule.json a.csv -o out.csv",
    "apply rule.json a.csv --capacity 1 --audit 50% --row-id s -o log.csv",
    "evaluate rule.json a.csv --capacity 1",
    "export rule.json --sql sqlite --value priority",
    "report rule.json a.csv -o page.html",
    "report rule.json a.csv --capacity 1 -o queued.html",
):
    assert not cli(line.split(), standalone_mode=False)
rule = abstain.load("rule.json")
assert rule == Above(80.0) == pickle.loads(pickle.dumps(rule))
assert duckdb.sql(f"SELECT sum({rule.to_sql(dialect='duckdb')}) FROM 'a.csv'").fetchall() == [(21,)]
assert abstain.evaluate(rule, data=duckdb.sql("FROM 'a.csv'")).abstention == 80 / 101
assert abstain.cross_validate("y", "s", abstain.Budget(1), kind="above", data="a.csv").ppv < 1
assert "Answer 1 from 80.0." in open("page.html", encoding="utf-8").read()

assert rule.decide([10, 79, 50, 90], capacity=1).to_list() == [0, None, 0, 1]
queued = abstain.evaluate(rule, data="a.csv", capacity=1)
assert (queued.overflow, queued.error) == (79, 8 / 100)
assert "The queue was full for 79 more" in open("queued.html", encoding="utf-8").read()
audited = rule.decide(np.linspace(80, 100, 200), audit=0.5, row_id=range(200)).label_weight
assert set(audited) == {0, 2}
assert abstain.evaluate(rule, data="log.csv", label_weight="label_weight").ppv == 1

limits, scores = abstain.Target(error=0.05), np.random.default_rng(0).integers(0, 101, 1000)
assert 0.95 < abstain.certify(rule, scores > 70, scores, measures="ppv").bounds["ppv"] < 1
assert not abstain.monitor(rule, scores > 70, scores, limits=limits).alarms
assert abstain.monitor(rule, scores > 95, scores, limits=limits).alarms
"""


def test_an_entry_in_the_table_is_enough(tmp_path):
    done = subprocess.run(
        [sys.executable, "-c", ONE_SCORE], cwd=tmp_path, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr


PARTS = ["_kind", "_act", "_guess", "_priority", "_sentence", "_to_fields", "_from_fields"]


@pytest.mark.parametrize("omitted", PARTS)
def test_a_kind_that_omits_a_part_fails_when_it_is_defined(omitted):
    parts = {name: vars(abstain.Window)[name] for name in PARTS if name != omitted}
    with pytest.raises(TypeError, match=f"Partial must define {omitted}\\.$"):
        type("Partial", (abstain.Rule,), parts)


def test_a_base_may_leave_parts_to_its_kinds():
    class Base(abstain.Rule, ABC):
        pass

    with pytest.raises(TypeError, match="Kind must define _kind, _act"):
        type("Kind", (Base,), {})
