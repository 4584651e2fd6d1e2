"""What `abstain fit` prints: what a person needs in order to decide whether to use the rule."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

from abstain._fitting.baselines import best_constant, best_threshold
from abstain._fitting.evaluate import measure
from abstain._fitting.evaluation import MEASURES, Evaluation, show
from abstain._fitting.problem import Problem
from abstain._goals.limits import costs_of
from abstain._rules.rule import Rule
from abstain._text import percent, table


@dataclass(frozen=True)
class Summary:
    """A rule and its baselines, each evaluated on the rows that it was fitted on."""

    rule: Rule
    evaluation: Evaluation
    threshold: Evaluation
    constant: Evaluation

    @classmethod
    def of(cls, problem: Problem) -> Summary:
        rule, rows, costs = problem.solve(), problem.rows, costs_of(problem.goal)
        return cls(
            rule,
            measure(rule, rows, costs),
            measure(best_threshold(problem), rows, costs),
            best_constant(rule, rows, problem.goal)[1],
        )

    def to_dict(self) -> dict[str, Any]:
        return {
            "rule": self.rule.to_dict(),
            "fitting_rows": {
                "rule": self.evaluation.to_dict(),
                "threshold": self.threshold.to_dict(),
                "constant": self.constant.to_dict(),
            },
        }

    def __str__(self) -> str:
        return "\n\n".join(
            [
                str(self.rule),
                f"On the {self.evaluation.rows:,} fitting rows (new rows usually do a little worse):",
                table(self.evaluation._count_table()),
                table(self._comparison()),
            ]
        )

    def _comparison(self) -> list[list[str]]:
        results = (self.evaluation, self.threshold, self.constant)
        return [
            ["", "this rule", "best single threshold", "best constant"],
            *(
                [MEASURES[name], *(show(name, getattr(result, name)) for result in results)]
                for name in self.evaluation._measures()
            ),
        ]
