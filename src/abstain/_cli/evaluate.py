"""`abstain evaluate`."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import click

from abstain._cli.options import SHARE, cost_options, echo_json, json_option, row_options
from abstain._cli.progress import progress
from abstain._cli.reading import reading_options, require_columns
from abstain._errors import warn
from abstain._text import percent

if TYPE_CHECKING:
    from abstain._goals.costs import Costs
    from abstain._rules.rule import Rule
    from abstain._sources.files import File


@click.command("evaluate")
@click.argument("rule_file", metavar="RULE")
@click.option("--label", multiple=True, metavar="COLUMN", help="Default: as when fitted.")
@click.option("--score", multiple=True, metavar="COLUMN", help="Default: as when fitted.")
@row_options
@cost_options
@click.option("--confidence", type=SHARE, default="95%", help="The intervals' level (95%).")
@json_option
@reading_options
def command(
    rule_file: str,
    file: File,
    label: tuple[str, ...],
    score: tuple[str, ...],
    common: dict[str, Any],
    costs: Costs | None,
    confidence: float,
    as_json: bool,
) -> None:
    """Measure RULE on the labelled rows of FILE, at the rule's own costs unless others are given."""
    from abstain._fitting.evaluate import evaluate
    from abstain._rules.load import load
    from abstain._sources.files import open_table

    rule = load(rule_file)
    warn_if_weighted_otherwise(rule, common)
    labels, scores = label or rule.label_columns, score or rule.score_columns
    with progress("Evaluating"), open_table(file) as table:
        require_columns(table, f"evaluate {rule_file}", label=labels, score=scores)
        result = evaluate(
            rule,
            labels[0] if len(labels) == 1 else list(labels),
            list(rule._columns(scores)),
            costs=costs,
            data=table,
            confidence=confidence,
            **common,
        )
        heading = f"On the {result.rows:,} rows of {table.name}:"
    if as_json:
        echo_json(result.to_dict())
    else:
        click.echo(f"{rule}\n\n{heading}\n\n{result}")


def warn_if_weighted_otherwise(rule: Rule, common: dict[str, Any]) -> None:
    """Weights describe a set of rows, so they are never carried over to another silently."""
    record = rule._record
    if record.weighted and "sample_weight" not in common:
        warn("The rule was fitted with weights; these rows have none unless you give --weight.")
    if record.prevalence is not None and "prevalence" not in common:
        warn(
            f"The rule was fitted for a prevalence of {percent(record.prevalence)}; these rows "
            "keep their own unless you give --prevalence."
        )
