"""`abstain demo`."""

from __future__ import annotations

import os
import shlex

import click

from abstain._cli import fit
from abstain._cli.help import Sectioned
from abstain._cli.outputs import is_printed, write_output
from abstain._errors import InputError

_FLAGS = (
    "--label diagnosis --score risk --positive malignant --fn-cost 10 --fp-cost 3 --abstain-cost 1"
)
_STORY = """\
A weak model has scored 569 breast tumours (the Wisconsin data of Wolberg, Street and
Mangasarian). Suppose that a missed cancer costs 10, a false alarm 3, and a second opinion 1.
Which cases should go for that second opinion?
"""


@click.command("demo", cls=Sectioned)
@click.option("-o", "--output", metavar="FILE", help="Also save the demo's scores as CSV.")
@click.pass_context
def command(ctx: click.Context, output: str | None) -> None:
    """Fit a rule on bundled scores for 569 breast tumours. Needs no files."""
    from abstain.datasets import _BREAST_CANCER

    if output is not None:
        if os.path.splitext(output)[1].lower() not in ("", ".csv", ".txt"):
            raise InputError(f"The demo's scores are CSV, so end the name with .csv: {output}")
        write_output(output, _BREAST_CANCER.read_text())
        if is_printed(output):
            return
    click.echo(f"{_STORY}\n$ abstain fit {shlex.quote(output or 'scores.csv')} {_FLAGS}\n")
    arguments = [output or str(_BREAST_CANCER), *_FLAGS.split()]
    with fit.command.make_context("fit", arguments, parent=ctx) as context:
        fit.command.invoke(context)
    if output is None:
        click.echo("To try other goals on these scores: abstain demo -o scores.csv")
