"""A kind that is only entered in the table gets everything that the others have."""

import subprocess
import sys

SCRIPT = """
import dataclasses, duckdb, numpy as np, abstain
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
    "report rule.json a.csv -o page.html",
):
    assert not cli(line.split(), standalone_mode=False)
rule = abstain.load("rule.json")
assert rule == Above(80.0)
assert duckdb.sql(f"SELECT sum({rule.to_sql(dialect='duckdb')}) FROM 'a.csv'").fetchall() == [(21,)]
assert abstain.evaluate(rule, data=duckdb.sql("FROM 'a.csv'")).abstention == 80 / 101
assert abstain.cross_validate("y", "s", abstain.Budget(1), kind="above", data="a.csv").ppv < 1
assert "Answer 1 from 80.0." in open("page.html", encoding="utf-8").read()
"""


def test_an_entry_in_the_table_is_enough(tmp_path):
    done = subprocess.run(
        [sys.executable, "-c", SCRIPT], cwd=tmp_path, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr
