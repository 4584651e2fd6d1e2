"""Which model is cheapest at which costs (Friedel 2005, section 3.3)."""

from __future__ import annotations

import math
from collections.abc import Mapping
from typing import Any

import numpy as np

from abstain._errors import InputError, shown, unknown
from abstain._solve.tally import TOLERANCE
from abstain._types import Array, Bools, Floats, Ints
from abstain.curves._surface import Surface


class Comparison:
    """Several models' cost surfaces on one grid. Arrays are indexed like theirs.

    Attributes:
        surfaces: Each model's surface, by its name.
        models: The names, in order.
        minimum: The least cost of any model.
        best: The index into `models` of the first model that attains it; -1 outside a type I
            surface's triangle.
        decisive: Where that model is strictly cheaper than all others and the constant rules.
        binned: Whether any surface was computed on bins.
    """

    def __init__(self, surfaces: Mapping[Any, Surface]) -> None:
        self.surfaces: dict[Any, Surface] = dict(surfaces)
        self.models = tuple(surfaces)
        self.binned = any(surface.binned for surface in surfaces.values())
        self._grid: Surface = self.surfaces[self.models[0]]
        costs = np.array([surface.cost for surface in surfaces.values()])
        self.minimum: Floats = costs.min(axis=0)
        ceiling = self.minimum * (1 + TOLERANCE)
        attains = costs <= ceiling
        self.best: Ints = np.where(attains.any(axis=0), attains.argmax(axis=0), -1)
        self.decisive: Bools = (attains.sum(axis=0) == 1) & (self._grid.constant_cost > ceiling)

    def difference(self, model: Any, other: Any = None) -> Floats:
        """The cost of `model` less that of `other`, which by default is the best constant rule.

        It is negative where `model` is better, and exactly 0 where the two tie.
        """
        a, b = self._cost(model), self._cost(other)
        return np.where(np.abs(a - b) <= np.maximum(a, b) * TOLERANCE, 0.0, a - b)

    def relative_difference(self, model: Any, other: Any = None) -> Floats:
        """The difference as a share of the greater cost, from -1 to 1. It is 0 if both are 0."""
        greater = np.maximum(self._cost(model), self._cost(other))
        return self.difference(model, other) / np.where(greater == 0, 1.0, greater)

    def ratio(self, model: Any, other: Any = None) -> Floats:
        """The cost of `model` over that of `other`. It is 1 if both are 0."""
        with np.errstate(divide="ignore", invalid="ignore"):
            ratio = self._cost(model) / self._cost(other)
        return np.where(self.difference(model, other) == 0, 1.0, ratio)

    def to_table(self) -> dict[str, Array]:
        """A row for each point, with the best model's name and a `cost_<name>` for each model."""
        names = np.fromiter(self.models, dtype=object)
        return self._grid._long(
            {
                "best": names[self.best],
                "decisive": self.decisive,
                "minimum": self.minimum,
                "constant_cost": self._grid.constant_cost,
                **{f"cost_{name}": surface.cost for name, surface in self.surfaces.items()},
            }
        )

    def __repr__(self) -> str:
        volumes = (f"{name!r}: {surface.volume:.6g}" for name, surface in self.surfaces.items())
        return f"Comparison(volumes={{{', '.join(volumes)}}})"

    def _cost(self, model: Any) -> Floats:
        if model is None:
            return self._grid.constant_cost
        if model not in self.models:
            raise unknown("model", model, self.models)
        return self.surfaces[model].cost


def compare(surfaces: Mapping[Any, Surface]) -> Comparison:
    """Compare models with each other and with the constant rules, at all costs.

    Args:
        surfaces: A surface for each model, by name, all of one type, grid and prevalence.

    Examples:
        >>> from abstain.curves import cost_surface
        >>> y = [0, 1, 0, 1]
        >>> both = compare({"a": cost_surface(y, [1, 2, 3, 4]), "b": cost_surface(y, [1, 3, 2, 4])})
        >>> both.models[both.best[50, 20]], float(both.difference("a", "b")[50, 20])
        ('b', 0.1)
    """
    if not isinstance(surfaces, Mapping) or not surfaces or None in surfaces:
        raise InputError('compare takes surfaces by name, such as {"a": cost_surface(y, a), ...}.')
    leader, first = next(iter(surfaces.items()))
    for name, surface in surfaces.items():
        if not isinstance(surface, Surface):
            raise InputError(f"Model {shown(name)} must be a surface, not {shown(surface)}.")
        pair = f"The surfaces of {shown(leader)} and {shown(name)}"
        if type(surface) is not type(first) or not all(
            map(np.array_equal, surface._axes, first._axes)
        ):
            raise InputError(f"{pair} differ in their type or their grid of costs.")
        if not math.isclose(surface.prevalence, first.prevalence, rel_tol=TOLERANCE):
            raise InputError(
                f"{pair} have the prevalences {first.prevalence:.6g} and {surface.prevalence:.6g}, "
                "so their costs cannot be compared. Use the same rows, or give both a prevalence."
            )
    return Comparison(surfaces)
