"""A fit to several signals: first one score is learnt from them, then a rule is fitted to that."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from abstain._backends.formulas import remembered_name
from abstain._errors import InputError, Note, listed
from abstain._fit.problem import Problem
from abstain._fit.segments.problem import SegmentedProblem
from abstain._fit.signals.learning import learn_score, split_for_learning
from abstain._fit.unscored import UnscoredProblem, check_unscored
from abstain._goals.expression import Formula
from abstain._goals.limits import Target
from abstain._guarantee.any_rule import certified
from abstain._rows.in_memory import MemoryRows
from abstain._rules.rule import Rule
from abstain._types import LARGEST


@dataclass(frozen=True, kw_only=True)
class SignalsProblem(Problem):
    """Its rows hold the `parts` of the signals, and its rule remembers the score as a formula.

    Its kind is that of a fit to one score.
    """

    signals: tuple[Formula, ...]
    is_segmented: bool = False

    @property
    def pooled(self) -> Problem:
        return replace(self, is_segmented=False) if self.is_segmented else self

    def solve(self, notes: list[Note] | None = None, *, for_fold: bool = False) -> Rule:
        rows, kind = self.loaded, self.kind
        if kind.name == "gate":
            _refuse_class_probabilities(rows)
        learning, fitting = split_for_learning(self, self.is_segmented)
        score = learn_score(self.signals, learning, self.random_state)
        if score.is_falling is not None:
            direction: dict[str, Any] = {"lower_is_positive": score.is_falling}
            kind = replace(kind, **direction)
        scored = _with_score(fitting, score.formula)
        plain = Problem(scored, self.goal, kind, self.method, self.random_state, self.is_auto)
        rule = self._wrapped(plain).solve(notes, for_fold=for_fold)
        return rule._with(notes=(*score.in_words(rule.labels), *rule.notes), rows=len(rows))

    def _wrapped(self, plain: Problem) -> Problem:
        if np.isnan(plain.loaded.scores[0]).any():
            return (_SegmentsWithGaps if self.is_segmented else _WithGaps)(**vars(plain))
        return SegmentedProblem.wrapping(plain) if self.is_segmented else plain


class _WithGaps(UnscoredProblem):
    """Some rows lack a signal. A certified budget counts them, so it tests whole rules."""

    def bare_rule(self, notes: list[Note]) -> Rule:
        trial = self.trial
        if not trial or trial.goal.max_abstention is None:
            return super().bare_rule(notes)
        if not trial.goal.max_abstention:
            check_unscored(self.goal, None)
        return certified(trial, self.refit, can_tie=True)


class _SegmentsWithGaps(_WithGaps):
    @property
    def inner(self) -> Problem:
        goal = self.goal
        if isinstance(goal, Target) and (goal.overall_error or goal.max_abstention):
            raise InputError(
                "Some rows lack a signal, so a limit on overall_error or abstention cannot be kept "
                "in each segment of by (--by). Fill in or remove those rows."
            )
        return SegmentedProblem.wrapping(super().inner)


def _with_score(rows: MemoryRows, score: Formula) -> MemoryRows:
    values = rows.cases.value_of(score).clip(-LARGEST, LARGEST)
    cases = replace(rows.cases, scores=(values,), parts=())
    return replace(rows, cases=cases, score_columns=(remembered_name(score),))


def _refuse_class_probabilities(rows: MemoryRows) -> None:
    """No weighted sum of them is high wherever any one of them is."""
    table = np.array([score[:1000] for score in rows.scores])
    if (table >= 0).all() and (table % 1).any() and np.allclose(table.sum(axis=0), 1, atol=0.01):
        raise InputError(
            f"The scores {listed(rows.score_columns or range(len(table)))} add up to 1, like the "
            "probabilities of classes. Give their largest, as in max(a, b), or give the true "
            "classes to fit_multiclass (--kind multiclass)."
        )
