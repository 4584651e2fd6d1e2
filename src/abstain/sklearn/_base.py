"""What the estimators share: models trained on some rows, and a rule fitted on the others."""

from __future__ import annotations

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from typing import Any, ClassVar, Self

import numpy as np
from sklearn import get_config
from sklearn.base import BaseEstimator, ClassifierMixin, MetaEstimatorMixin
from sklearn.utils import get_tags
from sklearn.utils.metadata_routing import MetadataRouter, MethodMapping, process_routing
from sklearn.utils.parallel import Parallel, delayed
from sklearn.utils.validation import check_is_fitted, has_fit_parameter, validate_data

from abstain._assess.evaluate import evaluate
from abstain._assess.measures import Evaluation
from abstain._errors import (
    InfeasibleError,
    InputError,
    Note,
    confirming,
    listed,
    shown,
    unknown,
    warn,
    warned,
)
from abstain._fit.problem import Problem
from abstain._goals import checks
from abstain._goals.costs import plain
from abstain._goals.limits import (
    Target,
    checked_costs,
    checked_goal,
    confidence_of,
    costs_of,
    seeks_total_cost,
)
from abstain._goals.prices import cost_columns
from abstain._pickles import Pickled
from abstain._report import Report, report
from abstain._rules.deciding.decisions import Decisions
from abstain._rules.rule import Rule
from abstain._types import Array, Floats, Ints
from abstain.sklearn import _splits
from abstain.sklearn._data import Data, cost_data, read, take
from abstain.sklearn._deciding import OWN_SCORES, decide, refuse_ensembles
from abstain.sklearn._models import Model, is_frozen, trained

Train = Callable[[Ints], list[Model]]
"""Trains every model, given the rows that they may see."""

Rules = tuple[Rule, Rule | None]

_ON_ABSTAIN = ("none", "guess")
_BACKWARDS = (
    "A model ranks the held-out rows worse than chance. Check that y names the classes as they "
    "were named in training."
)


class Abstainer(Pickled, ClassifierMixin, MetaEstimatorMixin, BaseEstimator, ABC):  # type: ignore[misc]
    """A subclass names its models, says how they score a row, and fits its kind of rule."""

    __metadata_request__fit: ClassVar[dict[str, bool]] = {"groups": True}

    def fit(
        self, X: Any, y: Any, sample_weight: Any = None, *, groups: Any = None, **params: Any
    ) -> Self:
        """Train the models, and fit the rule on scores for rows that they were not trained on.

        Args:
            X: The features, as the models take them. Cost expressions read its columns.
            y: The labels.
            sample_weight: How much each row counts, for the rule and for the models.
            groups: Rows of one group stay on one side of each split, and a certificate concerns
                each group's own rate.
            **params: For the models' `fit`, or with metadata routing, for whichever asks.
        """
        goal = checked_goal(self.goal)
        seed = checks.whole("random_state", self.random_state)
        if not self._guesses():
            refuse_ensembles(self)
        fit_params, split_params = self._routed(sample_weight, groups, params)
        data = read(X, y, sample_weight, groups, costs_of(goal), fit_params)
        classes = self._ordered(self._classes_of(data))

        certified = confidence_of(goal) is not None
        frozen = all(map(is_frozen, self._named().values()))
        if frozen or certified:
            rows = held = data.index
            if not frozen:
                rows, held = _splits.certifying_split(self.cv, data, split_params, seed)
            models = self._trainer(data, classes, rows, None)(rows)
            scores = self._score(models, take(data.X, held))
        else:
            splits = _splits.splits(self.cv, data, split_params)
            train = self._trainer(data, classes, data.index, splits)
            held, scores = self._out_of_fold(train, data, splits)
            models = train(data.index)

        if (data.y[held] == data.y[held[0]]).all():
            raise InputError(f"The {len(held):,} held-out rows are all of one class.")
        try:
            rule, guess = self._fit_rules(data, classes, held, scores)
        except InfeasibleError as error:
            if len(held) < len(data):
                error.add_note(
                    f"The rule has the {len(held):,} held-out rows of {len(data):,}. cv sets that "
                    "share."
                )
            raise
        validate_data(self, X, skip_check_array=True)  # only records the features
        self.classes_, self.rule_ = np.sort(classes), rule
        self._models, self._guess = models, guess
        return self

    def decide(self, X: Any) -> Decisions:
        """Each row's class, or an abstention, whatever `on_abstain` is."""
        return self._decide(X, guess=False)

    def predict(self, X: Any) -> Array:
        """An object array with `None` for an abstention, unless `on_abstain` is `"guess"`."""
        if not self._guesses():
            refuse_ensembles(self)
            return self.decide(X).fill(None)
        decisions = self._decide(X, guess=True)
        if decisions.abstained.any():
            raise InputError(
                f"A model gave no score for row {decisions.abstained.argmax()} (counting from "
                "0), so there is no guess."
            )
        order = [self.classes_.tolist().index(label) for label in decisions._labels]
        return self.classes_[order][decisions._actions]

    def scores(self, X: Any) -> Floats:
        """The scores that `rule_` reads, for `abstain.curves` and the like."""
        check_is_fitted(self)
        return self._score(self._models, X)

    def evaluate(
        self, X: Any, y: Any, sample_weight: Any = None, *, groups: Any = None
    ) -> Evaluation:
        """`abstain.evaluate` of `rule_` on labelled rows, at the goal's costs."""
        truth, scores = self._judged(X, y)
        data = cost_data(X, cost_columns(costs_of(self.rule_.goal)))
        return evaluate(
            self.rule_,
            truth,
            scores,
            data=data,
            sample_weight=sample_weight,
            groups=groups,
            confirm=OWN_SCORES,
        )

    def report(self, X: Any, y: Any, **options: Any) -> Report:
        """`abstain.report` of `rule_` on labelled rows, with any of that function's options."""
        return report(self, y, X, **{"confirm": OWN_SCORES, **options})

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """What the goal optimises, so that higher is better. It is never accuracy.

        That is minus the cost per row; minus the cost per answered row for a `Budget` that does
        not price abstention; and the share of rows answered for a `Target`.
        """
        result = self.evaluate(X, y, sample_weight)
        goal = checked_goal(self.rule_.goal)
        if isinstance(goal, Target):
            return 1 - result.abstention
        cost = result.cost if seeks_total_cost(goal) else result.cost_per_answer
        return math.nan if cost is None else -cost

    def get_metadata_routing(self) -> MetadataRouter:
        """The rule consumes `sample_weight` and `groups`; models and splitter get their own."""
        router = MetadataRouter(owner=type(self).__name__).add_self_request(self)
        router.add(
            splitter=self.cv, method_mapping=MethodMapping().add(caller="fit", callee="split")
        )
        fitting = MethodMapping().add(caller="fit", callee="fit")
        for index, estimator in enumerate(self._named().values()):
            router.add(**{f"estimator_{index}": estimator}, method_mapping=fitting)
        return router

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        try:
            inputs = [get_tags(estimator).input_tags for estimator in self._named().values()]
        except (InputError, AttributeError, TypeError):  # fit says what is wrong
            return tags
        for name in ("sparse", "allow_nan", "string"):
            setattr(tags.input_tags, name, all(getattr(each, name) for each in inputs))
        for name in ("pairwise", "positive_only"):
            setattr(tags.input_tags, name, any(getattr(each, name) for each in inputs))
        return tags

    def __getstate__(self) -> dict[str, Any]:
        state = dict(super().__getstate__())
        return state | {"_models": [*map(vars, self._models)]} if "_models" in state else state

    def _restore(self, state: dict[str, Any]) -> None:
        BaseEstimator.__setstate__(self, state)
        if "_models" in state:
            self._models = [Model(**model) for model in state["_models"]]

    # What each estimator states.

    @abstractmethod
    def _named(self) -> dict[str, Any]:
        """The user's classifiers, by name."""

    @abstractmethod
    def _ordered(self, classes: Array) -> Array:
        """The sorted classes in the rule's order, if this estimator can take them."""

    @abstractmethod
    def _score(self, models: Sequence[Model], X: Any) -> Floats:
        """What the rule is fitted on, with a row for each row of `X`."""

    @abstractmethod
    def _fit_rules(self, data: Data, classes: Array, rows: Ints, scores: Floats) -> Rules:
        """The rule for these rows' scores, and one that never abstains if guessing needs it."""

    # What one may restate.

    def _decide(self, X: Any, guess: bool) -> Decisions:
        """The rule's decisions, with a best guess in place of each abstention if asked."""
        scores = self.scores(X)
        decisions = decide(self.rule_, scores, X)
        if not guess or self._guess is None:
            return decisions
        guesses = decide(self._guess, scores, X)._actions
        actions = np.where(decisions.abstained, guesses, decisions._actions)
        return Decisions(actions, self.rule_.labels)

    def _trainer(
        self, data: Data, classes: Array, rows: Ints, splits: list[_splits.Split] | None
    ) -> Train:
        """How to train the models. It may look at `rows`, and use these `splits` of them."""
        estimators, response = list(self._named().values()), self.response_method
        return lambda seen: [
            trained(estimator, data, index, seen, response, classes)
            for index, estimator in enumerate(estimators)
        ]

    def _judged(self, X: Any, y: Any) -> tuple[Any, Floats]:
        """The labels and the scores that `abstain.evaluate` takes."""
        return y, self.scores(X)

    def _judged_in_full(self, X: Any, y: Any) -> tuple[Any, Floats]:
        """The same with every model run on every row, so that each can be a baseline."""
        return self._judged(X, y)

    # Shared machinery.

    def _options(self, data: Data, rows: Ints) -> dict[str, Any]:
        """What every fit needs of some rows, beside their labels and scores."""
        return {
            "method": self.method,
            "random_state": self.random_state,
            "data": {name: column[rows] for name, column in data.columns.items()} or None,
            "sample_weight": None if data.weight is None else data.weight[rows],
            "groups": None if data.groups is None else data.groups[rows],
        }

    def _solved(self, problem: Problem) -> Rule:
        """The problem's rule. A model that ranks backwards is poor, unless it came trained."""
        is_trained = all(map(is_frozen, self._named().values()))
        with confirming(self.confirm), warned() as told:
            notes: list[Note] = []
            try:
                return problem.solve(notes)
            finally:
                for note in notes:
                    if note.code in ("reversed", "class_order"):
                        told.append(Note(note.code if is_trained else "poor_model", _BACKWARDS))
                    elif "top_label" not in note.code:
                        told.append(note)

    def _reported(self, y: Any, X: Any, data: Any, costs: Any) -> tuple[Rule, Any, Floats, Any]:
        """The rule, labels, scores and data for `abstain.report`."""
        check_is_fitted(self)
        X = data if X is None else X
        if y is None or X is None:
            raise InputError("For an estimator, write report(estimator, y, X).")
        if len(getattr(y, "shape", ())) == 2 and np.ndim(X) == 1:  # scikit-learn's order
            X, y = y, X
        columns = cost_columns(checked_costs(costs) or costs_of(self.rule_.goal))
        return self.rule_, *self._judged_in_full(X, y), cost_data(X, columns)

    def _out_of_fold(
        self, train: Train, data: Data, splits: list[_splits.Split]
    ) -> tuple[Ints, Floats]:
        """The held-out rows in order, each as often as it was held out, and their scores."""

        def fold(seen: Ints, held: Ints) -> Floats:
            return self._score(train(seen), take(data.X, held))

        scores = Parallel(n_jobs=self.n_jobs)(delayed(fold)(*split) for split in splits)
        rows = np.concatenate([held for _, held in splits])
        order = rows.argsort(kind="stable")
        return rows[order], np.concatenate(scores)[order]

    def _guesses(self) -> bool:
        if self.on_abstain not in _ON_ABSTAIN:
            raise unknown("on_abstain", self.on_abstain, _ON_ABSTAIN)
        return bool(self.on_abstain == "guess")

    def _classes_of(self, data: Data) -> Array:
        classes: Array = np.unique(data.y)
        for name, estimator in self._named().items():
            if is_frozen(estimator):
                check_is_fitted(estimator)
                known = np.unique(estimator.classes_)
                if not set(classes.tolist()) <= set(known.tolist()):
                    raise InputError(
                        f"y has the labels {listed(classes.tolist())}, but the frozen model "
                        f"{shown(name)} knows {listed(known.tolist())}."
                    )
                classes = known
        counted = data.y if data.weight is None else data.y[data.weight > 0]
        if (counted == counted[0]).all():
            raise InputError(
                f"The rows that count are all of one class, {shown(plain(counted[0]))}; two or "
                "more are needed."
            )
        return classes

    def _routed(
        self, weight: Any, groups: Any, params: Mapping[str, Any]
    ) -> tuple[list[dict[str, Any]], dict[str, Any]]:
        """The keywords for each model's `fit`, and for the splitter."""
        named = self._named()
        for estimator in named.values():
            if isinstance(estimator, type) or not hasattr(estimator, "fit"):
                raise InputError(f"{shown(estimator)} is not a classifier that can be fitted.")
        if get_config()["enable_metadata_routing"]:
            own = {"sample_weight": weight, "groups": groups}
            given = {name: value for name, value in own.items() if value is not None}
            routed = process_routing(self, "fit", **given, **params)
            fits = [routed[f"estimator_{index}"].fit for index in range(len(named))]
            return fits, routed.splitter.split
        if params and all(map(is_frozen, named.values())):
            raise InputError(f"A frozen model is not trained, so nothing takes {listed(params)}.")
        fits = [dict(params) for _ in named]
        for estimator, keywords in zip(named.values(), fits, strict=True):
            if weight is None or is_frozen(estimator):
                continue
            if has_fit_parameter(estimator, "sample_weight"):
                keywords["sample_weight"] = weight
            elif not any(name.endswith("__sample_weight") for name in params):
                warn(
                    f"{type(estimator).__name__}.fit takes no sample_weight, so only the rule "
                    "uses the weights. For a Pipeline, pass step__sample_weight too, or enable "
                    "metadata routing."
                )
        return fits, {}
