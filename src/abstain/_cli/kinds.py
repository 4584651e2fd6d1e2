"""The flags of `abstain fit` that choose a kind of rule. They come from the table of kinds."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import fields
from typing import Any

import click

from abstain._cli.options import Command, names_in
from abstain._errors import InputError
from abstain._fit.options import flag_of
from abstain._io.several import as_labels
from abstain._kinds import KINDS

_OWN = {each.name: each for kind in KINDS.values() for each in fields(kind) if each.metadata}


def kind_options(command: Command) -> Command:
    """Add --kind and the kinds' own flags. The command passes them on to `options_for`."""
    for name, each in reversed(_OWN.items()):
        settings = dict(each.metadata)
        settings["help"] = f"{', '.join(_taking(name))}: {settings['help']}"
        if "choices" in settings:
            settings["type"] = click.Choice(settings.pop("choices"))
        command = click.option(flag_of(name), name, **settings)(command)
    unscored = "Count a row without a score as an abstention, within any budget."
    command = click.option("--abstain-unscored", is_flag=True, help=unscored)(command)
    about = " ".join(f"{name}: {kind.about}." for name, kind in KINDS.items())
    choice = click.Choice(list(KINDS))
    return click.option("--kind", type=choice, default="window", show_default=True, help=about)(
        command
    )


def options_for(kind: str, labels: Sequence[str], flags: Mapping[str, Any]) -> dict[str, Any]:
    """The flags that were given, as the options of a fit. Those of another kind are refused."""
    given = {name: v for name, v in flags.items() if v is not None and v is not False and v != ()}
    for name in given:
        if name in _OWN and kind not in _taking(name):
            others = " or ".join(_taking(name))
            if name == "stage_costs":  # each stage of a cascade has labels of its own
                others = "cascade" if len(labels) > 1 else "ensemble"
            raise InputError(f"{flag_of(name)} is for --kind {others}, not {kind}.")
    if len(labels) > 1 and not KINDS[kind].several_labels:
        several = " or ".join(name for name, each in KINDS.items() if each.several_labels)
        advice = f"Several are for --kind {several}."
        if kind == "gate":
            advice = f"To compare two columns, write --label '{labels[0]} == {labels[1]}'."
        raise InputError(f"Give one --label for --kind {kind}. {advice}")
    if kind == "ensemble" and "stage_costs" in given:
        given.setdefault("combine", "cascade")  # no other way has stages
    if "classes" in given:
        given["classes"] = as_labels(names_in(given["classes"]))
    return given


def _taking(option: str) -> list[str]:
    return [name for name, kind in KINDS.items() if option in (f.name for f in fields(kind))]
