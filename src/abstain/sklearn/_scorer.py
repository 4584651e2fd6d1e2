"""A scorer that knows what an abstention costs."""

from __future__ import annotations

from typing import Any, Self

import numpy as np
from sklearn.utils import check_consistent_length
from sklearn.utils.metadata_routing import MetadataRequest

from abstain._backends.ops import ABSTAIN
from abstain._errors import InputError, listed, shown
from abstain._goals.costs import Costs
from abstain._goals.prices import cost_columns, prices_of
from abstain._io.arrays import as_column
from abstain._pickles import restored
from abstain._rows.given import Given
from abstain._rows.loading import load_rows
from abstain.sklearn._base import Abstainer
from abstain.sklearn._data import cost_data, true_classes
from abstain.sklearn._deciding import positive_last
from abstain.sklearn._models import final_step


def cost_scorer(costs: Costs, *, pos_label: Any = None) -> CostScorer:
    """A scorer for `scoring=`: minus the mean cost of what `predict` returns.

    `None` is priced as an abstention, so ordinary classifiers can be compared with those that
    abstain. A cascade's `stage_costs` are not counted; its own `score` counts them.

    Args:
        costs: The prices. Expressions read the columns of `X`.
        pos_label: The positive class. By default it is an abstaining estimator's own `pos_label`.
            Unequal costs need one, unless the labels are booleans, 0/1 or -1/+1.

    Examples:
        >>> from sklearn.dummy import DummyClassifier
        >>> X, y = [[0]] * 4, [0, 0, 0, 1]
        >>> scorer = cost_scorer(Costs(false_negative=6, false_positive=1))
        >>> scorer(DummyClassifier().fit(X, y), X, y)
        -1.5
    """
    if not isinstance(costs, Costs):
        raise InputError(f"costs must be a Costs, not {shown(costs)}.")
    return CostScorer(costs, pos_label)


class CostScorer:
    """What `cost_scorer` returns. `make_scorer` would not show it `X`, or the positive class."""

    def __init__(self, costs: Costs, pos_label: Any) -> None:
        self._costs, self._pos_label = costs, pos_label
        self._weight_request: bool | str | None = None

    def __call__(self, estimator: Any, X: Any, y_true: Any, sample_weight: Any = None) -> float:
        classes = self._classes(estimator)
        data = cost_data(X, cost_columns(self._costs))
        return -self._mean_cost(y_true, estimator.predict(X), classes, data, sample_weight)

    def _mean_cost(
        self, y_true: Any, y_pred: Any, classes: list[Any], data: Any, sample_weight: Any
    ) -> float:
        rows = load_rows(
            Given(
                {"y_true": y_true},
                {},
                lambda *_: classes,
                data=data,
                sample_weight=sample_weight,
                costs=self._costs,
            )
        )
        predicted = as_column(y_pred, "The prediction")
        check_consistent_length(predicted, rows.truth)
        answered = np.array([label is not None for label in predicted.tolist()])
        if not (answered.all() or self._costs._prices_abstention):
            raise InputError("The estimator abstains, and these costs give that no price.")
        actions = np.full(len(rows), ABSTAIN)
        if answered.any():
            actions[answered] = true_classes(predicted[answered], classes)
        cost = prices_of(self._costs, classes).of_actions(rows.truth, actions, rows.columns)
        return float(np.average(cost, weights=rows.weight))

    def set_score_request(self, *, sample_weight: bool | str | None) -> Self:
        """With metadata routing, say whether the scorer takes `sample_weight`, or its alias."""
        self._weight_request = sample_weight
        return self

    def get_metadata_routing(self) -> MetadataRequest:
        """What `set_score_request` asked for."""
        request = MetadataRequest(owner="cost_scorer")
        request.score.add_request(param="sample_weight", alias=self._weight_request)
        return request

    def __repr__(self) -> str:
        positive = "" if self._pos_label is None else f", pos_label={self._pos_label!r}"
        return f"cost_scorer({self._costs!r}{positive})"

    def __reduce__(self) -> tuple[Any, ...]:
        return restored, ("abstain.sklearn", "cost_scorer", self._costs), vars(self)

    def _accept_sample_weight(self) -> bool:
        """A weighted search with several scorers calls this on each, and fails without it."""
        return True

    # TunedThresholdClassifierCV takes a scorer apart into these parts, and never calls it.

    _sign = -1
    _get_metadata_request = get_metadata_routing  # its name there before scikit-learn 1.9

    @property
    def _kwargs(self) -> dict[str, Any]:
        return {"pos_label": self._pos_label}

    def _score_func(
        self, y_true: Any, y_pred: Any, pos_label: Any = None, sample_weight: Any = None
    ) -> float:
        columns = cost_columns(self._costs)
        if columns:
            raise InputError(
                f"These costs read {listed(columns)}, and TunedThresholdClassifierCV does not show "
                "X to a scorer. AbstainingClassifier finds the best threshold for them, and never "
                "abstains if they give that no price."
            )
        classes = positive_last(np.union1d(y_true, y_pred), pos_label, self._costs)
        return self._mean_cost(y_true, y_pred, classes.tolist(), None, sample_weight)

    def _classes(self, estimator: Any) -> list[Any]:
        final = final_step(estimator)
        if isinstance(final, Abstainer) and getattr(final, "pos_label", None) is not None:
            return list(positive_last(final._models[0].classes, self._pos_label, None).tolist())
        classes = np.asarray(estimator.classes_)
        return list(positive_last(classes, self._pos_label, self._costs).tolist())
