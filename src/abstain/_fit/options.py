"""The options that the fits share: declared, documented and checked once."""

from __future__ import annotations

import inspect
import re
from collections.abc import Callable, Collection, Mapping
from dataclasses import fields
from typing import Any, TypedDict, TypeVar

from abstain._errors import Confirm, InputError, unknown
from abstain._fit.problem import Kind

F = TypeVar("F", bound=Callable[..., Any])


class FitOptions(TypedDict, total=False):
    """The keywords of every fitting function, and of `cross_validate`.

    A fit for which one has no meaning refuses it, and says why.

    Attributes:
        data: A data frame, a path or a `File`. Any argument with a value for each row may then be
            a column's name. `fit` does not load a big file or a lazy frame.
        pos_label: The positive label, or the one that means right. Needed unless the labels are
            booleans, 0/1 or -1/+1.
        sample_weight: How much each row counts, in the budget and the limits too.
        prevalence: The share of positives, or of right answers, to expect if it differs from that
            of these rows.
        lower_is_positive: Whether low scores mean positive or right, as with a credit score or an
            uncertainty.
        graded: Whether each label is a quality from 0 to 1. An answer is then wrong by 1 - quality.
        label_weight: Says that the rows are a log, of which only some were chosen for labelling,
            as `Decisions.label_weight` tells.
        drop_unlabelled: Whether to leave out the rows that have no label, and say how many.
        abstain_unscored: Whether a row without a score counts as an abstention, within any budget.
        predicted: The column of `data` that holds the predicted class, if the score is the
            probability of that class and not of the positive one.
        by: A category for each row, such as its country, or a list of columns to combine. Each such
            segment then gets its own thresholds, and the result is `Segments`. A `Budget` is shared
            among them, and a `Target` holds in each. Small segments borrow from the others.
        groups: Each row's document, patient or customer, if the rows of one are alike. A
            certificate then concerns each group's own rate, averaged over the groups that have one.
        method: How to fit. `"exact"` counts the errors on these rows, and `"smooth"` estimates
            their chance from the scores, which fits less noise. `"auto"` smooths unless the rows
            are too few for that, or too many to need it. `rule.method` says which it took.
        random_state: The seed for certificates, and for methods that draw at random.
        confirm: The name that a refusal gave, or a list of them, if the input is as you mean it.
    """

    data: Any
    pos_label: Any
    sample_weight: Any
    prevalence: float | None
    lower_is_positive: bool
    graded: bool
    label_weight: Any
    drop_unlabelled: bool
    abstain_unscored: bool
    predicted: str | None
    by: Any
    groups: Any
    method: str
    random_state: int
    confirm: Confirm


DEFAULTS: dict[str, Any] = {
    name: False if hint.__forward_arg__ == "bool" else None
    for name, hint in FitOptions.__annotations__.items()
} | {"method": "auto", "random_state": 0}

_NOT_FOR_EVERY_KIND = {
    "pos_label": "It names one of two labels, and here each class has a score of its own.",
    "prevalence": "It reweights one column of two labels. Give sample_weight (--weight) instead.",
    "lower_is_positive": "A high score speaks for its class, so write 1 - p for one that falls.",
    "graded": "It says how right a model's answer is, and here the labels are true classes.",
    "abstain_unscored": "It is for a rule on one score. Score or remove the rows that lack any.",
    "predicted": (
        "It is for the probability of one of two classes. To tell a gate which answers were "
        "right, name the label as 'TRUE_COLUMN == {value}'."
    ),
    "by": (
        "It fits a window or a gate for each segment. Fit one rule, and see its results in each "
        "segment with evaluate(by=)."
    ),
}
"""Why a kind refuses each of these, unless it has it as a field or lists it in `also_takes`."""


def options_of(kind: type[Kind]) -> list[str]:
    """The names of all the options that a kind takes: its own, then the shared ones."""
    own = [each.name for each in fields(kind)]
    shared = [name for name in DEFAULTS if name not in _NOT_FOR_EVERY_KIND]
    return list(dict.fromkeys([*own, *kind.also_takes, *shared]))


def flag_of(option: str) -> str:
    """What the command calls an option."""
    renamed = {"pos_label": "--positive", "stage_costs": "--stage-cost"}
    return renamed.get(option, "--" + option.replace("_", "-"))


def check_options(kind: type[Kind], options: Mapping[str, Any]) -> None:
    """Refuse an option that is misspelt, has no meaning for the kind, or is needed and absent."""
    taken = options_of(kind)
    for name, value in options.items():
        if name in taken:
            continue
        if name not in DEFAULTS:
            raise unknown("option", name, taken, f"a fit of the kind {kind.name!r}")
        if value is not DEFAULTS[name]:
            why = _NOT_FOR_EVERY_KIND[name].format(value=value)
            raise InputError(f"{name} ({flag_of(name)}) is not for the kind {kind.name!r}. {why}")
    for each in fields(kind):
        if each.default is ... and each.name not in options:
            *some, last = each.metadata["choices"]
            raise InputError(
                f"The kind {kind.name!r} needs {each.name}= ({flag_of(each.name)}): "
                f"{', '.join(some)} or {last}."
            )


def shows_options(kind: type[Kind], without: Collection[str] = ()) -> Callable[[F], F]:
    """Write a fitting function's `**options` out in its signature and docstring, for `help`."""
    names = [name for name in DEFAULTS if name in options_of(kind) and name not in without]
    entries = re.split(r"\n(?=    \w)", inspect.getdoc(FitOptions) or "")
    described = "\n".join(entry for entry in entries if entry.split(":")[0].strip() in names)
    keyword = inspect.Parameter.KEYWORD_ONLY
    shared = [inspect.Parameter(name, keyword, default=DEFAULTS[name]) for name in names]

    def decorate(function: F) -> F:
        signature = inspect.signature(function)
        *own, _ = signature.parameters.values()
        vars(function)["__signature__"] = signature.replace(parameters=[*own, *shared])
        text = inspect.getdoc(function) or ""
        function.__doc__ = re.sub(r"    \*\*options: .*", described, text)
        return function

    return decorate
