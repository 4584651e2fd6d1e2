"""Turn any model's scores into the best three-way rule: negative, abstain, positive.

>>> import abstain
>>> costs = abstain.Costs(false_negative=9, false_positive=3, abstain=1)
>>> rule = abstain.fit([0, 1, 0, 1, 1, 1], [0.02, 0.1, 0.2, 0.35, 0.6, 0.9], costs)
>>> rule.decide([0.01, 0.15, 0.5]).to_list()
[0, None, 1]
"""

from importlib import import_module as _import_module
from typing import TYPE_CHECKING as _TYPE_CHECKING

__version__ = "0.1.0"

# Names load when first used, so that the command starts before numpy does.
_HOMES = {
    "Budget": "_goals.limits",
    "Cascade": "_rules.cascade",
    "Certificate": "_rules.certificate",
    "ClassGates": "_rules.class_gates",
    "Costs": "_goals.costs",
    "CrossValidation": "_fitting.cross_validation",
    "Decisions": "_rules.decisions",
    "Ensemble": "_rules.ensemble",
    "Evaluation": "_fitting.evaluation",
    "ExpectedCost": "_rules.expected_cost",
    "File": "_sources.files",
    "Gate": "_rules.gate",
    "InfeasibleError": "_errors",
    "InputError": "_errors",
    "Mixture": "_rules.mixture",
    "Report": "_report",
    "Rule": "_rules.rule",
    "Stage": "_fitting.cascade",
    "Target": "_goals.limits",
    "Window": "_rules.window",
    "certify": "_fitting.certify",
    "cross_validate": "_fitting.cross_validate",
    "evaluate": "_fitting.evaluate",
    "fit": "_fitting.fit",
    "fit_cascade": "_fitting.cascade",
    "fit_ensemble": "_fitting.ensemble",
    "fit_gate": "_fitting.gate",
    "fit_multiclass": "_fitting.multiclass",
    "load": "_rules.load",
    "report": "_report",
}
_NAMESPACES = ("bounds", "curves", "datasets", "plot", "sklearn")

if not _TYPE_CHECKING:

    def __getattr__(name: str) -> object:
        if name in _NAMESPACES:
            return _import_module(f"abstain.{name}")
        if name not in _HOMES:
            raise AttributeError(f"module 'abstain' has no attribute {name!r}")
        globals()[name] = value = getattr(_import_module(f"abstain.{_HOMES[name]}"), name)
        return value

    def __dir__() -> list[str]:
        return sorted([*_HOMES, *_NAMESPACES, "__version__"])
