"""Several classifiers for two classes, each with a window, combined."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from abstain._errors import Confirm, InputError
from abstain._fit.ensemble.fit import EnsembleKind
from abstain._fit.entry import load_problem
from abstain._goals.limits import Goal
from abstain._types import Array, Floats, Ints
from abstain.sklearn._base import Rules
from abstain.sklearn._data import Data
from abstain.sklearn._deciding import positive_last
from abstain.sklearn._models import Model
from abstain.sklearn._several import Several


class EnsembleClassifier(Several):
    """`abstain.fit_ensemble` on the out-of-fold scores of several classifiers, for two classes.

    Parameters that are not listed here are those of `AbstainingClassifier`.

    Args:
        estimators: (name, classifier) pairs.
        combine: As in `abstain.fit_ensemble`, like `weighting`, `abstain_factor` and `ramp`.
        on_abstain: With `"guess"`, the best model's best single threshold answers the rest.

    Attributes:
        rule_: The fitted rule. Its score columns have the classifiers' names, unless it stacks.
        classes_: The labels, sorted.
    """

    def __init__(
        self,
        estimators: Sequence[tuple[str, Any]],
        goal: Goal,
        *,
        combine: str,
        weighting: str = "inverse",
        abstain_factor: float = 1,
        ramp: int = 1,
        cv: Any = 5,
        method: str = "auto",
        response_method: str = "auto",
        pos_label: Any = None,
        on_abstain: str = "none",
        n_jobs: int | None = None,
        random_state: int = 0,
        confirm: Confirm = None,
    ) -> None:
        self.estimators = estimators
        self.goal = goal
        self.combine = combine
        self.weighting = weighting
        self.abstain_factor = abstain_factor
        self.ramp = ramp
        self.cv = cv
        self.method = method
        self.response_method = response_method
        self.pos_label = pos_label
        self.on_abstain = on_abstain
        self.n_jobs = n_jobs
        self.random_state = random_state
        self.confirm = confirm

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_class = False
        return tags

    def _ordered(self, classes: Array) -> Array:
        if len(classes) != 2:
            raise InputError(
                f"Only binary classification is supported. y has {len(classes)} classes: put a "
                "VotingClassifier inside AbstainingClassifier."
            )
        return positive_last(classes, self.pos_label, self.goal)

    def _score(self, models: Sequence[Model], X: Any) -> Floats:
        return np.column_stack([model.of_positive(X) for model in models])

    def _fit_rules(self, data: Data, classes: Array, rows: Ints, scores: Floats) -> Rules:
        options = self._options(data, rows)
        options.update(
            combine=self.combine,
            weighting=self.weighting,
            abstain_factor=self.abstain_factor,
            ramp=self.ramp,
            pos_label=classes[1],
        )
        if self.combine == "stack":  # its one score reads the models by position
            problem = load_problem(EnsembleKind, data.y[rows], scores, self.goal, options)
            return self._solved(problem), problem.best_threshold()
        columns = dict(zip(self._named(), scores.T, strict=True))
        problem = load_problem(EnsembleKind, data.y[rows], columns, self.goal, options)
        best_model = replace(problem, kind=EnsembleKind(combine="best"))
        return self._solved(problem), best_model.best_threshold()
