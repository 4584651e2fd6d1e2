"""The flags of `abstain fit` that choose a kind of rule. They come from the table of kinds."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import fields
from typing import Any

import click

from abstain._cli.options import Command
from abstain._errors import InputError
from abstain._fit.problem import Kind
from abstain._fit.unscored import counting_unscored
from abstain._io.several import as_labels
from abstain._kinds import KINDS

_OWN = {each.name: each for kind in KINDS.values() for each in fields(kind) if each.metadata}


def kind_options(command: Command) -> Command:
    """Add --kind and the kinds' own flags. The command passes them on to `chosen_kind`."""
    for name, each in reversed(_OWN.items()):
        settings = {key: value for key, value in each.metadata.items() if key != "flag"}
        settings["help"] = f"{', '.join(_taking(name))}: {settings['help']}"
        if choices := settings.pop("choices", None):
            settings["type"] = click.Choice(choices)
        command = click.option(_flag(name), name, **settings)(command)
    unscored = "Count a row without a score as an abstention, within any budget."
    command = click.option("--abstain-unscored", is_flag=True, help=unscored)(command)
    about = " ".join(f"{name}: {kind.about}." for name, kind in KINDS.items())
    choice = click.Choice(list(KINDS))
    return click.option("--kind", type=choice, default="window", show_default=True, help=about)(
        command
    )


def chosen_kind(
    kind: str, labels: Sequence[str], scores: Sequence[str], options: Mapping[str, Any]
) -> Kind:
    """The kind, with those of the options that were given."""
    chosen = KINDS[kind]
    given = {name: v for name, v in options.items() if v is not None and v is not False and v != ()}
    unscored = given.pop("abstain_unscored", False)
    if unscored and chosen.several_scores:
        raise InputError(f"--abstain-unscored is for a rule on one score, not --kind {kind}.")
    for name in given:
        if kind not in _taking(name):
            raise InputError(
                f"{_flag(name)} is for --kind {' or '.join(_taking(name))}, not {kind}."
            )
    if len(scores) > 1 and not chosen.several_scores:
        *some, last = (name for name, other in KINDS.items() if other.several_scores)
        raise InputError(
            f"A {kind} reads one --score. For several, give --kind {', '.join(some)} or {last}."
        )
    if len(labels) > 1 and not chosen.several_labels:
        match = f" To compare two columns, write --label '{labels[0]} == {labels[1]}'."
        raise InputError(f"Give one --label for --kind {kind}.{match if kind == 'gate' else ''}")
    if kind in _taking("classes"):
        given["classes"] = _classes(given.get("classes"), scores)
    for each in fields(chosen):
        if each.default is ... and each.name not in given:
            *some, last = each.metadata["choices"]
            raise InputError(
                f"--kind {kind} needs {_flag(each.name)}: {', '.join(some)} or {last}."
            )
    if chosen.several_scores and not chosen.several_labels and len(scores) < 2:
        raise InputError(
            f"--kind {kind} reads several columns: repeat --score for each, or give one like 'p*'."
        )
    return counting_unscored(chosen(**given)) if unscored else chosen(**given)


def _taking(option: str) -> list[str]:
    return [name for name, kind in KINDS.items() if option in (f.name for f in fields(kind))]


def _flag(option: str) -> str:
    own = _OWN[option].metadata["flag"] if option in _OWN else ""
    return "--positive" if option == "pos_label" else own or "--" + option.replace("_", "-")


def _classes(text: str | None, scores: Sequence[str]) -> list[Any]:
    """The labels, as integers if they all are, which is how a file's own are read."""
    import csv

    names = list(scores) if text is None else next(csv.reader([text], skipinitialspace=True), [])
    return as_labels(names)
