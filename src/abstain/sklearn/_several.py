"""Estimators made of several named classifiers."""

from __future__ import annotations

from typing import Any, Self

from abstain._errors import InputError, listed, shown
from abstain.sklearn._base import Abstainer


class Several(Abstainer):
    """Takes `estimators` as (name, classifier) pairs, whose parameters are `name__parameter`."""

    estimators: Any

    @property
    def estimators_(self) -> list[Any]:
        """The fitted classifiers, in order."""
        return [model.estimator for model in self._models]

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        """The parameters, and with `deep`, each classifier and its own."""
        params: dict[str, Any] = super().get_params(deep=deep)
        for name, estimator in self._pairs() if deep else ():
            params[name] = estimator
            if hasattr(estimator, "get_params"):
                params |= {f"{name}__{k}": v for k, v in estimator.get_params(deep=True).items()}
        return params

    def set_params(self, **params: Any) -> Self:
        """Set parameters. A classifier's name replaces that classifier."""
        self.estimators = params.pop("estimators", self.estimators)
        if any(name in params for name, _ in self._pairs()):
            self.estimators = [(name, params.pop(name, old)) for name, old in self._pairs()]
        super().set_params(**params)
        return self

    def _pairs(self) -> list[tuple[str, Any]]:
        """Empty if `estimators` is malformed, which only `fit` may complain of."""
        pairs = self.estimators if isinstance(self.estimators, list | tuple) else ()
        shapes = (
            isinstance(p, list | tuple) and len(p) == 2 and isinstance(p[0], str) for p in pairs
        )
        return list(pairs) if all(shapes) else []

    def _named(self) -> dict[str, Any]:
        names = [name for name, _ in self._pairs()]
        if not names:
            raise InputError(
                f"estimators must be a list of (name, classifier), not {shown(self.estimators)}."
            )
        taken = self.get_params(deep=False)
        if len(set(names)) < len(names) or any(not n or "__" in n or n in taken for n in names):
            raise InputError(
                "The estimators need different names, without '__' and unlike any parameter: "
                f"{listed(names)}."
            )
        return dict(self._pairs())
