"""One classifier, and a rule on its scores."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from sklearn.utils.validation import check_is_fitted

from abstain._errors import Confirm
from abstain._fit.classes.fit import ClassesKind
from abstain._fit.entry import load_problem
from abstain._fit.problem import Kind
from abstain._fit.window.methods import WindowKind
from abstain._goals.limits import Goal
from abstain._types import Array, Floats, Ints
from abstain.sklearn._base import Abstainer, Rules
from abstain.sklearn._data import Data
from abstain.sklearn._deciding import positive_last
from abstain.sklearn._models import Model


class AbstainingClassifier(Abstainer):
    """Any classifier, made to abstain as best meets a goal.

    The rule is fitted on out-of-fold scores, and the classifier is then trained on every row.
    If the goal has a `confidence`, the classifier is trained once, on the training side of the
    last split, and the held-out side certifies it.

    There is no `predict_proba`: a wrapper that used it would lose the abstentions.

    Args:
        estimator: A classifier with `predict_proba` or `decision_function`. With a
            `FrozenEstimator`, nothing is trained and every row goes to the rule.
        goal: A `Costs`, a `Budget` or a `Target`.
        cv: A number of folds, any splitter, or a list of splits.
        method: As in `abstain.fit`.
        response_method: `"predict_proba"`, `"decision_function"`, or `"auto"` for the first of
            them that the classifier has.
        pos_label: The positive one of two classes. A goal that treats them differently needs it,
            unless the labels are booleans, 0/1 or -1/+1.
        on_abstain: What `predict` gives for an abstention: `"none"`, or `"guess"` for the answer
            of the best rule that never abstains.
        per_class: For more than two classes, whether each has a gate of its own.
        gate_on: For more than two classes, the confidence, as in `abstain.fit_multiclass`.
        n_jobs: How many folds to train at once.
        random_state: The seed for `method`, and for the split that certifies.
        confirm: The name that a refusal gave, if the input is as you mean it.

    Attributes:
        rule_: The fitted rule, on the values that `scores` gives.
        classes_: The labels, sorted.

    Examples:
        >>> from sklearn.linear_model import LogisticRegression
        >>> from abstain import Costs
        >>> X, y = [[0], [1], [1], [2]] * 10, [0, 0, 1, 1] * 10
        >>> model = AbstainingClassifier(LogisticRegression(), Costs(error=5, abstain=1))
        >>> model.fit(X, y).predict([[0], [1], [2]])
        array([0, None, 1], dtype=object)
    """

    def __init__(
        self,
        estimator: Any,
        goal: Goal,
        *,
        cv: Any = 5,
        method: str = "auto",
        response_method: str = "auto",
        pos_label: Any = None,
        on_abstain: str = "none",
        per_class: bool = False,
        gate_on: str = "probability",
        n_jobs: int | None = None,
        random_state: int = 0,
        confirm: Confirm = None,
    ) -> None:
        self.estimator = estimator
        self.goal = goal
        self.cv = cv
        self.method = method
        self.response_method = response_method
        self.pos_label = pos_label
        self.on_abstain = on_abstain
        self.per_class = per_class
        self.gate_on = gate_on
        self.n_jobs = n_jobs
        self.random_state = random_state
        self.confirm = confirm

    @property
    def estimator_(self) -> Any:
        """The fitted classifier."""
        return self._models[0].estimator

    def onnx_parser(self) -> Any:
        """With the next two methods, this lets `skl2onnx` convert the model and its rule."""
        from abstain.sklearn._onnx import outputs

        check_is_fitted(self)
        return outputs

    def onnx_shape_calculator(self) -> Any:
        """The parser has stated the output's shape already."""
        return lambda operator: None

    def onnx_converter(self) -> Any:
        """What adds the nodes to the graph."""
        from abstain.sklearn._onnx import convert

        return convert

    def _named(self) -> dict[str, Any]:
        return {"estimator": self.estimator}

    def _ordered(self, classes: Array) -> Array:
        return positive_last(classes, self.pos_label, self.goal)

    def _score(self, models: Sequence[Model], X: Any) -> Floats:
        (model,) = models
        return model.of_positive(X) if len(model.classes) == 2 else model.probabilities(X)

    def _fit_rules(self, data: Data, classes: Array, rows: Ints, scores: Floats) -> Rules:
        options = self._options(data, rows)
        kind: type[Kind] = WindowKind
        if len(classes) > 2:
            kind = ClassesKind
            options.update(classes=classes.tolist(), per_class=self.per_class, gate_on=self.gate_on)
        else:
            options.update(pos_label=classes[1])
        problem = load_problem(kind, data.y[rows], scores, self.goal, options)
        return self._solved(problem), problem.best_threshold()
