"""What `abstain fit` prints: what a person needs in order to decide whether to use the rule."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Any

from abstain._assess.figures import MEASURES, show
from abstain._assess.measures import Evaluation
from abstain._errors import InfeasibleError, Note
from abstain._fit.baselines import compared
from abstain._fit.problem import Problem
from abstain._rules.rule import Rule
from abstain._text import table, wrapped
from abstain._validation.cross_validate import better_method, cross_validate_problem, is_quick
from abstain._validation.result import CrossValidation


@dataclass(frozen=True)
class FitSummary:
    """A rule and its baselines on the fitting rows, and what such a fit delivers on other rows."""

    rule: Rule
    evaluation: Evaluation
    threshold: Evaluation
    constant: Evaluation
    held_out: CrossValidation | None = None
    advice: str | None = None

    @classmethod
    def of(cls, problem: Problem, cv: int | str | None, notes: list[Note]) -> FitSummary:
        """Fit, and cross-validate in `cv` folds; by default in five, if the rows are few enough."""
        summary = cls(*compared(problem, notes))
        is_loaded = not problem.rows.in_place and len(problem.rows) == problem.rows.total
        if cv is None and is_loaded and is_quick(problem):
            cv = 5
        if not cv:
            return summary
        own: list[Note] = []
        try:
            held_out = cross_validate_problem(problem, cv, notes=own)
        except InfeasibleError:
            return replace(
                summary,
                advice="There is no held-out estimate: in no fold could the goal be "
                "met without that fold's rows. These rows only just allow it.",
            )
        finally:  # the fit itself has told of the input
            notes += [note for note in own if note.code == "few_rows"]
        return replace(summary, held_out=held_out, advice=better_method(problem, held_out))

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
        else:
            parts += self.evaluation._sides()
        if self.advice:
            parts.append(wrapped(self.advice, 88))
        return "\n\n".join(parts)

    def _comparison(self) -> list[list[str]]:
        results = (self.evaluation, self.threshold, self.constant)
        return [
            ["", "this rule", *self.rule._judging.baseline_names],
            *(
                [MEASURES[name], *(show(name, getattr(result, name)) for result in results)]
                for name in self.evaluation._measures()
            ),
        ]
