"""Classifiers in a row, each of which answers or passes the case on."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
from scipy.sparse import issparse
from sklearn.utils import check_consistent_length, indexable
from sklearn.utils.validation import check_is_fitted

from abstain._backends.ops import ABSTAIN
from abstain._errors import Confirm, InputError, shown, unknown, warn
from abstain._fit.cascade import CascadeKind
from abstain._fit.ensemble.fit import EnsembleKind
from abstain._fit.entry import load_problem
from abstain._fit.problem import Problem
from abstain._goals import checks
from abstain._goals.costs import Costs
from abstain._goals.limits import SIDED, Goal, Target, costs_of
from abstain._io.arrays import is_missing
from abstain._rules.deciding.decisions import Decisions
from abstain._rules.kinds.gate import beyond_one_price
from abstain._rules.rule import Rule
from abstain._text import counted
from abstain._types import Array, Floats, Ints
from abstain.sklearn._base import Rules, Train
from abstain.sklearn._data import Data, length, take, true_classes
from abstain.sklearn._deciding import OWN_SCORES, positive_last
from abstain.sklearn._models import Model, is_frozen, trained
from abstain.sklearn._several import Several
from abstain.sklearn._splits import Split, inner_splits


class CascadeClassifier(Several):
    """A cheap classifier, then costlier ones, then abstention, with the gates tuned together.

    A later classifier is called only on the rows that reach it, and a skipped one never.
    For two classes that the goal tells apart, by their costs or by a limit such as `fnr`, each
    stage has a window, as in `abstain.fit_ensemble` with `combine="cascade"`.
    Parameters that are not listed here are those of `AbstainingClassifier`.

    Args:
        estimators: (name, classifier) pairs, in the order in which they are asked.
        goal: As in that function, or in `abstain.fit_cascade`.
        stage_costs: What it costs to run each classifier on one row.
        train_on: `"all"`, or `"delegated"` to train each later classifier on just the rows that
            the earlier ones are least sure of, as Ferri's delegating classifiers do. Their share
            is the one that reaches it in a first cascade, trained on all rows. The gates are
            then tuned again for the new classifiers.
        on_abstain: With `"guess"`, the last classifier that was asked answers the rest.

    Attributes:
        rule_: The fitted `Cascade` or `Ensemble`, on what `scores` gives.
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
        pos_label: Any = None,
        on_abstain: str = "none",
        n_jobs: int | None = None,
        random_state: int = 0,
        confirm: Confirm = None,
    ) -> None:
        self.estimators = estimators
        self.goal = goal
        self.stage_costs = stage_costs
        self.train_on = train_on
        self.cv = cv
        self.method = method
        self.response_method = response_method
        self.pos_label = pos_label
        self.on_abstain = on_abstain
        self.n_jobs = n_jobs
        self.random_state = random_state
        self.confirm = confirm

    def scores(self, X: Any) -> Floats:
        """Rows x stages: each classifier's confidence, and NaN where it was not asked.

        `rule_.decide` of them is the index of the stage that answers. With windows, they are the
        scores for the positive class, and it is the class.
        """
        return self._run(X)[1]

    def step(self, X: Any) -> list[tuple[str, Any]]:
        """For each row, `("answer", label)`, `("abstain", None)` or `("run", stage)`.

        A row waits for a later stage whose classifier refuses it for its missing values, as when
        a test is not yet done. `predict` abstains on such a row.
        """
        answers, scores = self._run(X)
        labels = self._decided(X, answers, scores).to_list()
        steps = []
        for label, stage in zip(labels, self._awaited(scores).tolist(), strict=True):
            if label is not None:
                steps.append(("answer", label))
            else:
                steps.append(("abstain", None) if stage < 0 else ("run", stage))
        return steps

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
        has_windows = _tells_apart(self.goal, classes)
        return positive_last(classes, self.pos_label, self.goal) if has_windows else classes

    def _score(self, models: Sequence[Model], X: Any) -> Floats:
        """Rows x (answer, confidence) x stages. Tuning needs every stage on every row."""
        return _ask_all(models, X, _tells_apart(self.goal, models[0].classes))

    def _fit_rules(self, data: Data, classes: Array, rows: Ints, scores: Floats) -> Rules:
        return self._solved(self._problem(self.goal, data, classes, rows, scores)), None

    def _problem(
        self, goal: Goal, data: Data, classes: Array, rows: Ints, scores: Floats
    ) -> Problem:
        columns = dict(zip(self._named(), scores[:, 1].T, strict=True))
        options = self._options(data, rows)
        options["stage_costs"] = self.stage_costs
        if _tells_apart(goal, classes):
            options.update(combine="cascade", pos_label=classes[1])
            return load_problem(EnsembleKind, data.y[rows], columns, goal, options)
        correct = classes[scores[:, 0].astype(np.intp)] == data.y[rows, None]
        return load_problem(CascadeKind, correct, columns, goal, options)

    def _trainer(self, data: Data, classes: Array, rows: Ints, splits: list[Split] | None) -> Train:
        on_all = super()._trainer(data, classes, rows, splits)
        estimators = list(self._named().values())
        if self.train_on == "all" or all(map(is_frozen, estimators[1:])):
            return on_all
        held, scores = self._out_of_fold(on_all, data, splits or inner_splits(data, rows))
        goal = self.goal if isinstance(self.goal, Costs) else replace(self.goal, confidence=None)
        first = self._problem(goal, data, classes, held, scores).solve()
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
        rule = self.rule_
        (X,) = indexable(X)
        shape: tuple[int, ...] = getattr(X, "shape", ())
        expected = getattr(self, "n_features_in_", None)
        if len(shape) == 2 and expected not in (None, shape[1]):  # every model may be skipped
            raise InputError(
                f"X has {shape[1]} features, but {type(self).__name__} is expecting {expected} "
                "features as input."
            )
        waiting = np.arange(length(X) or 0)
        answers = np.full((len(waiting), len(self._models)), ABSTAIN)
        confidence = np.full(answers.shape, np.nan)
        for stage in rule._reads.used:
            best, sure = _ask(self._models, stage, take(X, waiting), self._has_windows)
            answers[waiting, stage], confidence[waiting, stage] = best, sure
            waiting = waiting[_parts(rule)[stage].decide(sure).abstained & ~np.isnan(sure)]
            if not len(waiting):
                break
        return answers, confidence

    def _decide(self, X: Any, guess: bool) -> Decisions:
        answers, scores = self._run(X)
        decisions = self._decided(X, answers, scores)
        awaited = self._awaited(scores)[decisions.abstained]
        for stage in np.unique(awaited[awaited > 0]):
            warn(
                f"Stage {stage} ({shown([*self._named()][stage])}) must be run next on "
                f"{counted(np.sum(awaited == stage), 'row')}, for which it lacks values. Such rows "
                "get no answer. step(X) says what each row needs."
            )
        return decisions.guess if guess else decisions

    def _decided(self, X: Any, answers: Ints, scores: Floats) -> Decisions:
        stages = self.rule_.decide(scores, confirm=OWN_SCORES)
        if self._has_windows:
            return stages
        compute = partial(self._queue_value, X, answers, stages)
        labels = self.classes_.tolist()
        return Decisions(_answered(answers, stages), labels, stages.missing, compute)

    def _awaited(self, scores: Floats) -> Ints:
        """The first stage that is run and has no score for each row, or -1."""
        awaited = np.full(len(scores), -1)
        for stage in reversed(self.rule_._reads.used):
            awaited[np.isnan(scores[:, stage])] = stage
        return awaited

    @property
    def _has_windows(self) -> bool:
        return bool(self.rule_._judging.sides)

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
        scores = _ask_all(self._models, X, self._has_windows)
        return self._verdicts(scores[:, 0].astype(np.intp), scores[:, 1], y)

    def _verdicts(self, answers: Ints, confidence: Floats, y: Any) -> tuple[Any, Floats]:
        if self._has_windows:
            return y, confidence
        check_consistent_length(answers, y)
        truth = true_classes(y, self.classes_.tolist())
        return answers == truth[:, None], confidence


def _tells_apart(goal: Goal, classes: Array) -> bool:
    """Whether there are two classes, and the goal asks more than whether an answer is right."""
    is_sided = isinstance(goal, Target) and any(name in SIDED for name in goal._limits)
    return len(classes) == 2 and (is_sided or bool(beyond_one_price(costs_of(goal))))


def _parts(rule: Any) -> Sequence[Rule]:
    parts: Sequence[Rule] = rule.windows if rule._judging.sides else rule.gates
    return parts


def _ask_all(models: Sequence[Model], X: Any, has_windows: bool) -> Floats:
    return np.array([_ask(models, stage, X, has_windows) for stage in range(len(models))]).T


def _ask(models: Sequence[Model], stage: int, X: Any, has_windows: bool) -> Floats:
    """A stage's answers and scores. A later one has no score for a row whose gaps it refuses."""

    def asked(rows: Any) -> Floats:
        if not has_windows:
            return np.array(models[stage].answer(rows))
        score = models[stage].of_positive(rows)
        return np.array([np.zeros(len(score)), score])

    try:
        return asked(X)
    except ValueError as error:
        if not stage or "NaN" not in str(error) or issparse(X):
            raise
    with np.errstate(invalid="ignore"):  # which comparing a NaN can signal
        gaps = np.vectorize(is_missing)(np.asarray(X, dtype=object))
    patterns, pattern = np.unique(gaps, axis=0, return_inverse=True)
    found = np.outer([ABSTAIN, np.nan], np.ones(len(gaps)))
    for at, has_gap in enumerate(patterns):
        rows = np.flatnonzero(pattern == at)
        try:
            found[:, rows] = asked(take(X, rows))
        except ValueError:
            if not has_gap.any():
                raise
    return found


def _answered(answers: Ints, stages: Decisions) -> Ints:
    """Each row's class, by the stage that answers it."""
    stage = stages._actions
    return np.where(stage == ABSTAIN, ABSTAIN, answers[np.arange(len(stage)), stage])


def _deferral_rates(rule: Rule, confidence: Floats) -> list[float]:
    """For each stage, the share of the rows reaching it that it does not answer."""
    shares = []
    for stage, gate in enumerate(_parts(rule)):
        deferred = gate.decide(confidence[:, stage]).abstained
        shares.append(float(deferred.mean()) if len(deferred) else 0.0)
        confidence = confidence[deferred]
    return shares + [0.0] * (confidence.shape[1] - len(shares))


def _least_sure(model: Model, data: Data, rows: Ints, share: float) -> Ints:
    """That share of the rows, with any ties; or all, if those could not train a classifier."""
    _, confidence = model.answer(take(data.X, rows))
    hard = rows[confidence <= np.quantile(confidence, share, method="inverted_cdf")]
    if len(np.unique(data.y[hard])) > 1:
        return hard
    warn("The delegated rows are all of one class, so the next model is trained on the rest too.")
    return rows
