"""What `abstain fit` prints: what a person needs in order to decide whether to use the rule."""

from __future__ import annotations

import textwrap
from dataclasses import dataclass, replace
from typing import Any

from abstain._errors import InfeasibleError
from abstain._fitting.baselines import best_constant, best_threshold
from abstain._fitting.cross_validate import better_method, cross_validate_problem
from abstain._fitting.cross_validation import CrossValidation
from abstain._fitting.evaluate import measure
from abstain._fitting.evaluation import MEASURES, Evaluation, show
from abstain._fitting.problem import Problem
from abstain._goals.limits import costs_of
from abstain._rules.rule import Rule
from abstain._text import table
from abstain._types import Ints


@dataclass(frozen=True)
class Summary:
    """A rule and its baselines on the fitting rows, and what such a fit delivers on other rows."""

    rule: Rule
    evaluation: Evaluation
    threshold: Evaluation
    constant: Evaluation
    held_out: CrossValidation | None = None
    advice: str | None = None

    @classmethod
    def of(cls, problem: Problem) -> Summary:
        rule, rows, costs = problem.solve(), problem.rows, costs_of(problem.goal)
        return cls(
            rule,
            measure(rule, rows, costs),
            measure(best_threshold(problem), rows, costs),
            best_constant(rule, rows, problem.goal)[1],
        )

    def cross_validated(self, problem: Problem, cv: int, groups: Ints | None) -> Summary:
        """The summary with figures from held-out rows, or with the reason why there are none."""
        try:
            held_out = cross_validate_problem(problem, cv, groups)
        except InfeasibleError:
            return replace(
                self,
                advice=f"There is no held-out estimate: in none of {cv} folds could the goal be "
                "met without that fold's rows. These rows only just allow it.",
            )
        return replace(self, held_out=held_out, advice=better_method(problem, held_out))

    def to_dict(self) -> dict[str, Any]:
        return {
            "rule": self.rule.to_dict(),
            "evaluation": self.evaluation.to_dict(),
            "baselines": {
                "threshold": self.threshold.to_dict(),
                "constant": self.constant.to_dict(),
            },
            "cross_validation": self.held_out and self.held_out.to_dict(),
            "advice": self.advice,
        }

    def __str__(self) -> str:
        parts = [
            str(self.rule),
            f"On the {self.evaluation.rows:,} fitting rows, which flatter any fitted rule:",
            table(self.evaluation._count_table()),
            table(self._comparison()),
        ]
        if self.held_out:
            parts.append(str(self.held_out))
        if self.advice:
            parts.append(textwrap.fill(self.advice, 88, break_on_hyphens=False))
        return "\n\n".join(parts)

    def _comparison(self) -> list[list[str]]:
        results = (self.evaluation, self.threshold, self.constant)
        baseline = "best single threshold" if self.rule._is_binary else "never abstaining"
        return [
            ["", "this rule", baseline, "best constant rule"],
            *(
                [MEASURES[name], *(show(name, getattr(result, name)) for result in results)]
                for name in self.evaluation._measures()
            ),
        ]
