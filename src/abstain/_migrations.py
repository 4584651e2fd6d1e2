"""All that is known about what earlier releases stored. Other modules read only today's form.

This is imported with the package, so it must need nothing but the standard library.
"""

from __future__ import annotations

from collections import namedtuple
from collections.abc import Callable
from importlib import import_module
from importlib.machinery import ModuleSpec
from types import ModuleType, SimpleNamespace
from typing import Any

_MODULES_OF_0_1 = (
    "abstain._goals.costs",
    "abstain._goals.limits",
    "abstain._rules.cascade",
    "abstain._rules.certificate",
    "abstain._rules.class_gates",
    "abstain._rules.ensemble",
    "abstain._rules.expected_cost",
    "abstain._rules.gate",
    "abstain._rules.mixture",
    "abstain._rules.record",
    "abstain._rules.window",
    "abstain.sklearn._cascade",
    "abstain.sklearn._classifier",
    "abstain.sklearn._ensemble",
    "abstain.sklearn._models",
    "abstain.sklearn._scorer",
)
_PRIVATE_CLASSES_OF_0_1 = {
    "Record": SimpleNamespace,
    "Model": SimpleNamespace,
    "Line": namedtuple("Line", "answered error cost"),
    "Summary": namedtuple("Summary", "stages whole alone"),
}
"""Stand-ins that hold the fields until `upgraded_state` reads them."""


class OldModules:
    """An import hook for the private modules that pickles of release 0.1.0 name.

    It is asked last, so it answers only for a module that has gone. A module that stays must
    go on importing a class that has left it.
    """

    def find_spec(self, name: str, path: object, target: object = None) -> ModuleSpec | None:
        if any(f"{old}.".startswith(f"{name}.") for old in _MODULES_OF_0_1):
            return ModuleSpec(name, self, is_package=True)  # type: ignore[arg-type]
        return None

    def create_module(self, spec: ModuleSpec) -> ModuleType:
        return _OldModule(spec.name)

    def exec_module(self, module: ModuleType) -> None:
        """There is no code to run."""


class _OldModule(ModuleType):
    def __getattr__(self, name: str) -> Any:
        if name in _PRIVATE_CLASSES_OF_0_1:
            return _PRIVATE_CLASSES_OF_0_1[name]
        if not self.__name__.startswith("abstain.sklearn."):
            return getattr(import_module("abstain"), name)
        estimators = import_module("abstain.sklearn")
        if name == "CostScorer":  # private, and defined beside its public function
            return estimators.cost_scorer.__globals__[name]
        return getattr(estimators, name)


def upgraded_state(class_name: str, state: Any) -> Any:
    """The state that this release would have pickled, given that of any release.

    Release 0.1.0 pickled private objects where later ones pickle their fields. It had no seals,
    and no certificates for segments.
    """
    if not isinstance(state, dict):
        return state
    state = dict(state)
    if class_name == "Certificate":
        state.setdefault("by", {})
    if "on_abstain" in state:  # before 0.3.0, some estimators lacked these parameters
        state = {"method": "exact", "pos_label": None, "confirm": None} | state
    if not isinstance(state.get("_record", {}), dict):
        state["_record"] = vars(state["_record"]) | {"sealed": False}
    if isinstance(state.get("_summary"), tuple):
        stages, whole, alone = state["_summary"]
        state["_summary"] = {
            "stages": [line._asdict() for line in stages],
            "whole": whole._asdict(),
            "alone": [line and line._asdict() for line in alone],
        }
    if "_models" in state:
        state["_models"] = [m if isinstance(m, dict) else vars(m) for m in state["_models"]]
    return state


Step = Callable[[dict[str, Any]], dict[str, Any]]
"""Gives a file's content in the next form, without changing its argument. Content that is in
that form already comes back as it is."""

RULE_FILE_STEPS: list[Step] = []
PLAN_STEPS: list[Step] = []
"""Oldest first. Keys have only been added so far, and an optional key needs no step."""


def upgraded_file(content: Any, steps: list[Step]) -> Any:
    """A file's content in today's form. A seal must be checked against the stored content."""
    if isinstance(content, dict):
        for step in steps:
            content = step(content)
    return content
