"""`abstain evaluate`."""

from __future__ import annotations

from typing import Any

import click

from abstain._assess.evaluate import evaluate
from abstain._cli.help import Sectioned
from abstain._cli.judging import arguments, judging_options
from abstain._cli.options import echo_json, json_option
from abstain._errors import listed
from abstain._io.files import File
from abstain._io.frames import open_data
from abstain._kinds import load
from abstain._progress import progress


@click.command("evaluate", cls=Sectioned)
@click.option("--against", metavar="RULE", help="Also give the saving over this other rule.")
@json_option
@judging_options
def command(
    rule_file: str,
    file: File,
    data: Any,
    options: dict[str, Any],
    against: str | None,
    as_json: bool,
) -> None:
    """Measure RULE on the labelled rows of FILE, at its own costs unless others are given."""

    rule = load(rule_file)
    with progress("Evaluating"), open_data(data) as table:
        given = arguments(rule, table, f"evaluate {rule_file}", options)
        result = evaluate(rule, against=None if against is None else load(against), **given)
    if as_json:
        echo_json(result.to_dict())
    else:
        read = f", with the scores in {listed(given['y_score'])}" if options["score"] else ""
        click.echo(f"{rule}\n\nOn the {result.rows:,} rows of {table.name}{read}:\n\n{result}")
