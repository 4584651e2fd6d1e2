"""`abstain report`."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import click

from abstain._cli.evaluate import warn_if_weighted_otherwise
from abstain._cli.options import SHARE, cost_options, row_options
from abstain._cli.outputs import refuse_overwriting
from abstain._cli.progress import progress
from abstain._cli.reading import reading_options, require_columns
from abstain._text import printable

if TYPE_CHECKING:
    from abstain._goals.costs import Costs
    from abstain._sources.files import File


@click.command("report")
@click.argument("rule_file", metavar="RULE")
@click.option("-o", "--output", required=True, metavar="PAGE", help="The HTML file to write.")
@click.option("--title", help="The page's heading. By default it names FILE.")
@click.option("--label", multiple=True, metavar="COLUMN", help="Default: as when fitted.")
@click.option("--score", multiple=True, metavar="COLUMN", help="Default: as when fitted.")
@row_options
@cost_options
@click.option("--confidence", type=SHARE, default="95%", help="The intervals' level (95%).")
@reading_options
def command(
    rule_file: str,
    file: File,
    output: str,
    title: str | None,
    label: tuple[str, ...],
    score: tuple[str, ...],
    common: dict[str, Any],
    costs: Costs | None,
    confidence: float,
) -> None:
    """Write one HTML page that shows what RULE does on the labelled rows of FILE."""
    from pathlib import PurePath

    from abstain._report import report
    from abstain._rules.load import load
    from abstain._sources.files import open_table

    refuse_overwriting(output, rule_file, file.path)
    rule = load(rule_file)
    warn_if_weighted_otherwise(rule, common)
    labels, scores = label or rule.label_columns, score or rule.score_columns
    with progress("Writing the report"), open_table(file) as table:
        require_columns(table, f"report {rule_file}", label=labels, score=scores)
        page = report(
            rule,
            labels[0] if len(labels) == 1 else list(labels),
            list(rule._columns(scores)),
            costs=costs,
            data=table,
            confidence=confidence,
            title=title or f"Decision rule on {PurePath(table.name).name}",
            **common,
        )
    page.save(output)
    click.echo(f"Wrote {printable(output)}.", err=True)
