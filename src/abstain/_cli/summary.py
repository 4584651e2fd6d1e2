"""What `abstain fit` prints: what a person needs in order to decide whether to use the rule."""

from __future__ import annotations

import textwrap
import warnings
from dataclasses import dataclass, replace
from typing import Any

from abstain._assess.evaluate import evaluate, measure
from abstain._assess.measures import MEASURES, Evaluation, show
from abstain._errors import InfeasibleError
from abstain._fit.baselines import best_constant, best_threshold, threshold_goal
from abstain._fit.problem import Problem
from abstain._fit.validation.cross_validate import better_method, cross_validate_problem
from abstain._fit.validation.result import CrossValidation
from abstain._goals.costs import Costs
from abstain._goals.limits import Goal, confidence_of, costs_of
from abstain._io.table import Table
from abstain._rows.opening import out_of_core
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

    @classmethod
    def in_place(
        cls, data: Table, label: str, score: str, goal: Goal, options: dict[str, Any]
    ) -> Summary | None:
        """The summary of a window on a file that is better not loaded; `None` for any other."""
        if confidence_of(goal) or not out_of_core(data, label, score, options.get("sample_weight")):
            return None
        from abstain._fit.window.in_place import fit_and_compare, fit_in_place

        exact = {k: v for k, v in options.items() if k not in ("method", "random_state")}
        if options.get("method", "exact") == "exact":
            found = fit_and_compare(label, score, goal, data=data, **exact)
            rule, evaluation = found.rule, found.evaluation
        elif other := fit_in_place(data, label, score, goal, **options):
            with warnings.catch_warnings(action="ignore", category=UserWarning):  # given already
                plain = goal if isinstance(goal, Costs) else threshold_goal(goal)
                found = fit_and_compare(label, score, plain, data=data, **exact)
            exact.pop("lower_is_positive", None)
            rule, evaluation = other, evaluate(other, label, score, data=data, **exact)
        else:
            return None
        return cls(rule, evaluation, found.threshold_evaluation, found.constant_evaluation)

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
            f"On the {self.evaluation.rows:,} fitting rows, which flatter any fitted rule:"
            if self.evaluation.rows > 1
            else "On the one fitting row:",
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
