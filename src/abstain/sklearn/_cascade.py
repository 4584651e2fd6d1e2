"""Classifiers in a row, each of which answers or passes the case on."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import Any, cast

import numpy as np
from sklearn.utils import check_consistent_length, indexable
from sklearn.utils.validation import check_is_fitted

from abstain._backends.ops import ABSTAIN
from abstain._errors import InputError, shown, unknown, warn, warned
from abstain._fit.cascade import CascadeKind
from abstain._fit.entry import load_problem
from abstain._fit.problem import Problem
from abstain._goals import checks
from abstain._goals.costs import Costs
from abstain._goals.limits import Goal
from abstain._rules.deciding.decisions import Decisions
from abstain._rules.kinds.cascade import Cascade
from abstain._types import Array, Floats, Ints
from abstain.sklearn._base import Rules, Train
from abstain.sklearn._data import Data, length, take, true_classes
from abstain.sklearn._models import Model, is_frozen, trained
from abstain.sklearn._several import Several
from abstain.sklearn._splits import Split, inner_splits


class CascadeClassifier(Several):
    """A cheap classifier, then costlier ones, then abstention, with the gates tuned together.

    A later classifier is called only on the rows that reach it, and a skipped one never.
    Parameters that are not listed here are those of `AbstainingClassifier`.

    Args:
        estimators: (name, classifier) pairs, in the order in which they are asked.
        goal: As in `abstain.fit_cascade`.
        stage_costs: What it costs to run each classifier on one row.
        train_on: `"all"`, or `"delegated"` to train each later classifier on just the rows that
            the earlier ones are least sure of, as Ferri's delegating classifiers do. Their share
            is the one that reaches it in a first cascade, trained on all rows. The gates are
            then tuned again for the new classifiers.
        on_abstain: With `"guess"`, the last classifier that was asked answers the rest.

    Attributes:
        rule_: The fitted `Cascade`, on the confidences that `scores` gives.
        classes_: The labels, sorted.
    """

    def __init__(
        self,
        estimators: Sequence[tuple[str, Any]],
        goal: Goal,
        *,
        stage_costs: Sequence[float],
        train_on: str = "all",
        cv: Any = 5,
        method: str = "auto",
        response_method: str = "auto",
        on_abstain: str = "none",
        n_jobs: int | None = None,
        random_state: int = 0,
    ) -> None:
        self.estimators = estimators
        self.goal = goal
        self.stage_costs = stage_costs
        self.train_on = train_on
        self.cv = cv
        self.method = method
        self.response_method = response_method
        self.on_abstain = on_abstain
        self.n_jobs = n_jobs
        self.random_state = random_state

    def scores(self, X: Any) -> Floats:
        """Rows x stages: each classifier's confidence, and NaN where it was not asked.

        `rule_.decide` of them is the index of the stage that answers.
        """
        return self._run(X)[1]

    def _ordered(self, classes: Array) -> Array:
        if self.train_on not in ("all", "delegated"):
            raise unknown("train_on", self.train_on, ("all", "delegated"))
        stages = list(self._named().values())
        if np.shape(self.stage_costs) != (len(stages),):
            raise InputError(
                f"stage_costs must have a cost for each of the {len(stages)} estimators, not "
                f"{shown(self.stage_costs)}."
            )
        for cost in self.stage_costs:
            checks.price("A stage's cost", cost)
        return classes

    def _score(self, models: Sequence[Model], X: Any) -> Floats:
        """Rows x (answer, confidence) x stages. Tuning needs every stage on every row."""
        return np.array([model.answer(X) for model in models]).T

    def _fit_rules(self, data: Data, classes: Array, rows: Ints, scores: Floats) -> Rules:
        with warned(refusing=False) as notes:
            return self._problem(self.goal, data, classes, rows, scores).solve(notes), None

    def _problem(
        self, goal: Goal, data: Data, classes: Array, rows: Ints, scores: Floats
    ) -> Problem:
        correct = classes[scores[:, 0].astype(np.intp)] == data.y[rows, None]
        columns = dict(zip(self._named(), scores[:, 1].T, strict=True))
        options = {"method": self.method, "random_state": self.random_state, **data.options(rows)}
        options["stage_costs"] = self.stage_costs
        return load_problem(CascadeKind, correct, columns, goal, options)

    def _trainer(self, data: Data, classes: Array, rows: Ints, splits: list[Split] | None) -> Train:
        on_all = super()._trainer(data, classes, rows, splits)
        estimators = list(self._named().values())
        if self.train_on == "all" or all(map(is_frozen, estimators[1:])):
            return on_all
        held, scores = self._out_of_fold(on_all, data, splits or inner_splits(data, rows))
        goal = self.goal if isinstance(self.goal, Costs) else replace(self.goal, confidence=None)
        first = cast(Cascade, self._problem(goal, data, classes, held, scores).solve())
        deferred = _deferral_rates(first, scores[:, 1])

        def delegating(seen: Ints) -> list[Model]:
            models = []
            for index, (estimator, share) in enumerate(zip(estimators, deferred, strict=True)):
                models.append(trained(estimator, data, index, seen, self.response_method, classes))
                if index + 1 < len(estimators) and 0 < share < 1:
                    seen = _least_sure(models[-1], data, seen, share)
            return models

        return delegating

    def _run(self, X: Any) -> tuple[Ints, Floats]:
        """Each stage's answer and confidence, for the rows that reach it."""
        check_is_fitted(self)
        rule = cast(Cascade, self.rule_)
        (X,) = indexable(X)
        shape: tuple[int, ...] = getattr(X, "shape", ())
        expected = getattr(self, "n_features_in_", None)
        if len(shape) == 2 and expected not in (None, shape[1]):  # every model may be skipped
            raise InputError(
                f"X has {shape[1]} features, but {type(self).__name__} is expecting {expected} "
                "features as input."
            )
        waiting = np.arange(length(X) or 0)
        answers = np.full((len(waiting), len(rule.gates)), ABSTAIN)
        confidence = np.full(answers.shape, np.nan)
        for stage in rule._reads.used:
            best, sure = self._models[stage].answer(take(X, waiting))
            answers[waiting, stage], confidence[waiting, stage] = best, sure
            waiting = waiting[rule.gates[stage].decide(sure).abstained & ~np.isnan(sure)]
            if not len(waiting):
                break
        return answers, confidence

    def _decide(self, X: Any, guess: bool) -> Decisions:
        answers, confidence = self._run(X)
        stages = self.rule_.decide(confidence)
        compute = partial(self._queue_value, X, answers, stages)
        decisions = Decisions(
            _answered(answers, stages), self.classes_.tolist(), stages.missing, compute
        )
        return decisions.guess if guess else decisions

    def _queue_value(self, X: Any, answers: Ints, stages: Decisions, value: str) -> Array:
        """The priority, or the class that the guessing stage answers."""
        if not self.rule_._reads.used:  # no classifier was asked
            best, sure = self._models[0].answer(X)
            if value == "guess":
                return np.where(np.isnan(sure), ABSTAIN, best)
            return np.nan_to_num(-sure, nan=np.inf)
        return stages.priority if value == "priority" else _answered(answers, stages.guess)

    def _judged(self, X: Any, y: Any) -> tuple[Any, Floats]:
        return self._verdicts(*self._run(X), y)

    def _judged_in_full(self, X: Any, y: Any) -> tuple[Any, Floats]:
        scores = self._score(self._models, X)
        return self._verdicts(scores[:, 0].astype(np.intp), scores[:, 1], y)

    def _verdicts(self, answers: Ints, confidence: Floats, y: Any) -> tuple[Any, Floats]:
        check_consistent_length(answers, y)
        truth = true_classes(y, self.classes_.tolist())
        return answers == truth[:, None], confidence


def _answered(answers: Ints, stages: Decisions) -> Ints:
    """Each row's class, by the stage that answers it."""
    stage = stages._actions
    return np.where(stage == ABSTAIN, ABSTAIN, answers[np.arange(len(stage)), stage])


def _deferral_rates(rule: Cascade, confidence: Floats) -> list[float]:
    """For each stage, the share of the rows reaching it that it does not answer."""
    shares = []
    for stage, gate in enumerate(rule.gates):
        deferred = gate.decide(confidence[:, stage]).abstained
        shares.append(float(deferred.mean()) if len(deferred) else 0.0)
        confidence = confidence[deferred]
    return shares


def _least_sure(model: Model, data: Data, rows: Ints, share: float) -> Ints:
    """That share of the rows, with any ties; or all, if those could not train a classifier."""
    _, confidence = model.answer(take(data.X, rows))
    hard = rows[confidence <= np.quantile(confidence, share, method="inverted_cdf")]
    if len(np.unique(data.y[hard])) > 1:
        return hard
    warn("The delegated rows are all of one class, so the next model is trained on the rest too.")
    return rows
