"""`abstain report`."""

from __future__ import annotations

import os
from typing import Any

import click

from abstain._cli.judging import arguments, judging_options
from abstain._cli.outputs import refuse_overwriting, write_output
from abstain._io.files import File, open_table
from abstain._kinds import load
from abstain._progress import progress
from abstain._report import report
from abstain._text import printable


@click.command("report")
@click.option("-o", "--output", required=True, metavar="PAGE", help="The HTML file to write.")
@click.option("--title", help="The page's heading. By default it names FILE.")
@judging_options
def command(
    rule_file: str, file: File, options: dict[str, Any], output: str, title: str | None
) -> None:
    """Write one HTML page that shows what RULE does on the labelled rows of FILE."""

    refuse_overwriting(output, rule_file, file.path)
    rule = load(rule_file)
    with progress("Writing the report"), open_table(file) as table:
        title = title or f"Decision rule on {os.path.basename(os.path.normpath(table.name))}"
        page = report(rule, title=title, **arguments(rule, table, f"report {rule_file}", options))
    write_output(output, page.html)
    if output != "-":
        click.echo(f"Wrote {printable(output)}.", err=True)
