"""The flags of `abstain fit` that choose a kind of rule, and the problem that they pose."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import click

from abstain._errors import InputError

if TYPE_CHECKING:
    from abstain._fit.problem import Problem
    from abstain._goals.limits import Goal
    from abstain._io.table import Table

_Command = Callable[..., Any]
_TWO_CLASSES = ("pos_label", "prevalence", "lower_is_positive")
_TAKES = {
    "window": _TWO_CLASSES,
    "gate": _TWO_CLASSES,
    "multiclass": ("classes", "per_class", "gate_on"),
    "ensemble": (*_TWO_CLASSES, "combine", "weighting", "abstain_factor", "ramp"),
    "cascade": ("pos_label", "lower_is_positive", "stage_costs"),
}
"""Each kind's options, beyond the weights, the method and the seed, which all take."""

_FLAGS = {"pos_label": "--positive", "stage_costs": "--stage-cost"}
_OPTIONS = (
    click.option(
        "--kind",
        type=click.Choice(list(_TAKES)),
        default="window",
        help="window (default): two classes and one score. gate: a confidence, and a --label that "
        "says which answers were right, such as 'truth == prediction'. multiclass: a --score for "
        "each class. ensemble: a --score for each model. cascade: a --label, --score and "
        "--stage-cost for each model.",
    ),
    click.option(
        "--classes",
        metavar="A,B,C",
        help="multiclass: the class of each --score (default: the columns' names).",
    ),
    click.option("--per-class", is_flag=True, help="multiclass: a threshold for each class."),
    click.option(
        "--gate-on",
        type=click.Choice(["probability", "margin", "entropy"]),
        help="multiclass: the confidence (default probability).",
    ),
    click.option(
        "--combine",
        type=click.Choice(["best", "sum", "majority", "conquer", "mixture"]),
        help="ensemble: how the models are combined.",
    ),
    click.option(
        "--weighting",
        type=click.Choice(["inverse", "others"]),
        help="ensemble: a voter's weight (default inverse).",
    ),
    click.option(
        "--abstain-factor",
        type=float,
        metavar="SHARE",
        help="ensemble: conquer at this share of the price of abstaining.",
    ),
    click.option(
        "--ramp",
        type=int,
        metavar="STAGES",
        help="ensemble: conquer with that price rising over so many stages.",
    ),
    click.option(
        "--stage-cost",
        "stage_costs",
        type=float,
        multiple=True,
        metavar="COST",
        help="cascade: the cost of running a model on a row. Once for each --score.",
    ),
)


def kind_options(command: _Command) -> _Command:
    """Add --kind and the kinds' own flags. The command passes them on to `pose_kind`."""
    for add in reversed(_OPTIONS):
        command = add(command)
    return command


def pose_kind(
    labels: tuple[str, ...],
    scores: tuple[str, ...],
    goal: Goal,
    table: Table,
    common: dict[str, Any],
    kind: str = "window",
    **flags: Any,
) -> Problem:
    """The problem that the flags ask for. `common` holds only the options that were given."""
    from abstain._fit.problem import module_of

    given = {name: v for name, v in flags.items() if v is not None and v is not False and v != ()}
    options = common | given
    for name in options:
        if name not in _TAKES[kind] and (kinds := [k for k in _TAKES if name in _TAKES[k]]):
            flag = _FLAGS.get(name, "--" + name.replace("_", "-"))
            raise InputError(f"{flag} is for --kind {' or '.join(kinds)}, not {kind}.")
    single = kind in ("window", "gate")
    if single and len(scores) > 1:
        raise InputError(
            f"A {kind} reads one --score. For several, give --kind multiclass, ensemble or cascade."
        )
    if kind != "cascade" and len(labels) > 1:
        match = f" To compare two columns, write --label '{labels[0]} == {labels[1]}'."
        raise InputError(f"Give one --label for --kind {kind}.{match * (kind == 'gate')}")
    if kind == "ensemble" and "combine" not in options:
        raise InputError(
            "Say how to --combine the models: best, sum, majority, conquer or mixture."
        )
    if not single and kind != "cascade" and len(scores) < 2:
        raise InputError(f"--kind {kind} reads several columns: repeat --score for each.")
    if kind == "multiclass":
        options["classes"] = _classes(options.get("classes"), scores)
    pose = module_of(kind).pose
    y_true = list(labels) if kind == "cascade" else labels[0]
    try:
        problem: Problem = pose(
            y_true, scores[0] if single else list(scores), goal, data=table, **options
        )
    except InputError as error:
        if kind == "multiclass" and "classes" not in given and "the classes are" in str(error):
            raise InputError(f"{error} Name the class of each --score with --classes.") from None
        raise
    return problem


def _classes(text: str | None, scores: tuple[str, ...]) -> list[Any]:
    """The labels, as integers if they all are, which is how a file's own are read."""
    import csv

    names = list(scores) if text is None else next(csv.reader([text], skipinitialspace=True), [])
    try:
        numbers = [int(name) for name in names]
    except ValueError:
        return names
    return numbers if [str(number) for number in numbers] == names else names
