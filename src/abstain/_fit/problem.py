"""A fit that has been read and checked, and can be repeated on other rows or for another goal."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from importlib import import_module
from types import ModuleType

from abstain._errors import unknown
from abstain._goals.limits import Goal
from abstain._rows.loaded import Rows
from abstain._rules.rule import Rule


def module_of(kind: str) -> ModuleType:
    """The module whose `pose` states a kind's problem. It is imported only when asked for."""
    folders = {"window": "window.fit", "multiclass": "classes.fit", "ensemble": "ensemble.fit"}
    return import_module(f"abstain._fit.{folders.get(kind, kind)}")


@dataclass(frozen=True)
class Problem:
    """What every kind of fit comes down to. Vary it with `dataclasses.replace`.

    Attributes:
        learn: Fits the rule, and records its shares, digits and notes. It holds the options that
            only its kind has.
        methods: The methods that `learn` accepts.
        heuristic: What the rule calls its method in place of "exact", if `learn` is not sure to
            find the optimum.
    """

    rows: Rows
    goal: Goal
    learn: Callable[[Problem], Rule]
    method: str = "exact"
    methods: Sequence[str] = ("exact",)
    random_state: int = 0
    heuristic: str | None = None

    def __post_init__(self) -> None:
        if self.method not in self.methods:
            raise unknown("method", self.method, self.methods)

    def solve(self) -> Rule:
        """The rule, remembering how it was fitted."""
        rows = self.rows
        return self.learn(self)._with(
            rows.score_columns,
            goal=self.goal,
            method=(self.method == "exact" and self.heuristic) or self.method,
            label_columns=rows.label_columns,
            predicted=rows.predicted,
            rows=len(rows),
            weighted=rows.weight is not None,
            prevalence=rows.prevalence,
        )
