"""`abstain report`."""

from __future__ import annotations

from typing import Any

import click

from abstain._cli.help import Sectioned
from abstain._cli.judging import arguments, judging_options
from abstain._cli.options import names_in
from abstain._cli.outputs import is_printed, refuse_overwriting, write_output
from abstain._io.files import File
from abstain._io.frames import open_data
from abstain._kinds import load
from abstain._progress import progress
from abstain._report import report
from abstain._report.explorer.takeaway import file_name
from abstain._report.privacy import MIN_ROWS
from abstain._text import printable


@click.command("report", cls=Sectioned)
@click.option("-o", "--output", required=True, metavar="PAGE", help="The HTML file to write.")
@click.option("--title", help="The page's heading. By default it names FILE.")
@click.option(
    "--class-names",
    metavar="A,B",
    help="What the page calls each of the rule's labels. Of two, the negative comes first.",
)
@click.option("--against", metavar="RULE", help="Also give the saving over this other rule.")
@click.option(
    "--min-rows",
    type=int,
    default=MIN_ROWS,
    metavar="ROWS",
    help=f"The fewest rows that the page sums together ({MIN_ROWS}). With 1 it gives rows away.",
)
@judging_options
def command(
    rule_file: str,
    file: File,
    data: Any,
    options: dict[str, Any],
    output: str,
    title: str | None,
    class_names: str | None,
    against: str | None,
    min_rows: int,
) -> None:
    """Write one HTML page that shows what RULE does on the labelled rows of FILE."""

    refuse_overwriting(output, rule_file, file.path)
    rule = load(rule_file)
    names = None if class_names is None else names_in(class_names)
    with progress("Writing the report"), open_data(data) as table:
        title = title or f"Decision rule on {file_name(table.name)}"
        given = arguments(rule, table, f"report {rule_file}", options)
        given["against"] = None if against is None else load(against)
        page = report(rule, title=title, class_names=names, min_rows=min_rows, **given)
    write_output(output, page.html)
    if not is_printed(output):
        click.echo(f"Wrote {printable(output)}.", err=True)
