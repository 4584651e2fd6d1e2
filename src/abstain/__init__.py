"""Turn any model's scores into the best three-way rule: negative, abstain, positive.

>>> import abstain
>>> costs = abstain.Costs(false_negative=9, false_positive=3, abstain=1)
>>> rule = abstain.fit([0, 1, 0, 1, 1, 1], [0.02, 0.1, 0.2, 0.35, 0.6, 0.9], costs)
>>> rule.decide([0.01, 0.15, 0.5]).to_list()
[0, None, 1]
"""

import sys as _sys
from importlib import import_module as _import_module
from typing import TYPE_CHECKING as _TYPE_CHECKING

from abstain._migrations import OldModules as _OldModules
from abstain._version import __version__ as __version__

if _TYPE_CHECKING:
    from abstain import bounds as bounds
    from abstain import curves as curves
    from abstain import datasets as datasets
    from abstain import plot as plot
    from abstain import sklearn as sklearn
    from abstain._assess.evaluate import evaluate
    from abstain._assess.measures import Evaluation
    from abstain._errors import InfeasibleError, InputError
    from abstain._fit.cascade import Stage, fit_cascade
    from abstain._fit.classes.fit import fit_multiclass
    from abstain._fit.ensemble.fit import fit_ensemble
    from abstain._fit.gate import fit_gate
    from abstain._fit.multilabel import fit_multilabel
    from abstain._fit.shortlist import fit_shortlist
    from abstain._fit.window.fit import fit
    from abstain._goals.costs import Costs
    from abstain._goals.limits import Budget, Target
    from abstain._guarantee.fixed_rule import certify
    from abstain._io.files import File
    from abstain._io.log import Log
    from abstain._kinds import load
    from abstain._labelling.plan import Labelling
    from abstain._monitor.monitor import monitor
    from abstain._monitor.status import Status
    from abstain._report import Report, report
    from abstain._rules.deciding.decisions import Decisions
    from abstain._rules.deciding.lists import Lists
    from abstain._rules.kinds.cascade import Cascade
    from abstain._rules.kinds.class_gates import ClassGates
    from abstain._rules.kinds.ensemble import Ensemble
    from abstain._rules.kinds.expected_cost import ExpectedCost
    from abstain._rules.kinds.gate import Gate
    from abstain._rules.kinds.mixture import Mixture
    from abstain._rules.kinds.multilabel import Multilabel
    from abstain._rules.kinds.segments import Segments
    from abstain._rules.kinds.shortlist import Shortlist
    from abstain._rules.kinds.window import Window
    from abstain._rules.rule import Rule
    from abstain._rules.saving.certificate import Certificate
    from abstain._validation.cross_validate import cross_validate
    from abstain._validation.result import CrossValidation

__all__ = [
    "Budget",
    "Cascade",
    "Certificate",
    "ClassGates",
    "Costs",
    "CrossValidation",
    "Decisions",
    "Ensemble",
    "Evaluation",
    "ExpectedCost",
    "File",
    "Gate",
    "InfeasibleError",
    "InputError",
    "Labelling",
    "Lists",
    "Log",
    "Mixture",
    "Multilabel",
    "Report",
    "Rule",
    "Segments",
    "Shortlist",
    "Stage",
    "Status",
    "Target",
    "Window",
    "certify",
    "cross_validate",
    "evaluate",
    "fit",
    "fit_cascade",
    "fit_ensemble",
    "fit_gate",
    "fit_multiclass",
    "fit_multilabel",
    "fit_shortlist",
    "load",
    "monitor",
    "report",
]

# Names load when first used, so that the command starts before numpy does.
_HOMES = {
    "Budget": "_goals.limits",
    "Cascade": "_rules.kinds.cascade",
    "Certificate": "_rules.saving.certificate",
    "ClassGates": "_rules.kinds.class_gates",
    "Costs": "_goals.costs",
    "CrossValidation": "_validation.result",
    "Decisions": "_rules.deciding.decisions",
    "Ensemble": "_rules.kinds.ensemble",
    "Evaluation": "_assess.measures",
    "ExpectedCost": "_rules.kinds.expected_cost",
    "File": "_io.files",
    "Gate": "_rules.kinds.gate",
    "InfeasibleError": "_errors",
    "InputError": "_errors",
    "Labelling": "_labelling.plan",
    "Lists": "_rules.deciding.lists",
    "Log": "_io.log",
    "Mixture": "_rules.kinds.mixture",
    "Multilabel": "_rules.kinds.multilabel",
    "Report": "_report",
    "Rule": "_rules.rule",
    "Segments": "_rules.kinds.segments",
    "Shortlist": "_rules.kinds.shortlist",
    "Stage": "_fit.cascade",
    "Status": "_monitor.status",
    "Target": "_goals.limits",
    "Window": "_rules.kinds.window",
    "certify": "_guarantee.fixed_rule",
    "cross_validate": "_validation.cross_validate",
    "evaluate": "_assess.evaluate",
    "fit": "_fit.window.fit",
    "fit_cascade": "_fit.cascade",
    "fit_ensemble": "_fit.ensemble.fit",
    "fit_gate": "_fit.gate",
    "fit_multiclass": "_fit.classes.fit",
    "fit_multilabel": "_fit.multilabel",
    "fit_shortlist": "_fit.shortlist",
    "load": "_kinds",
    "monitor": "_monitor.monitor",
    "report": "_report",
}
_NAMESPACES = ("bounds", "curves", "datasets", "plot", "sklearn")

_sys.meta_path.append(_OldModules())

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
