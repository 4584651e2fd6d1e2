"""The flags for a saved rule, and for the labelled rows to judge it on."""

from __future__ import annotations

import functools
from typing import Any

import click

from abstain._cli.options import SHARE, Command, by_option, cost_options, decorated, row_options
from abstain._cli.reading import log_reading_options, require_columns
from abstain._errors import warn
from abstain._io.table import Table
from abstain._rules.rule import Rule

_OF_THE_RULE = ("label", "score", "label_weight", "capacity", "per", "by", "groups")

label_weight_option = click.option(
    "--label-weight",
    metavar="COLUMN",
    help="How many rows each label stands for. Default: the column that apply wrote.",
)
groups_option = click.option(
    "--groups",
    metavar="COLUMN",
    help="The document, patient or customer of each row, if the rows of one are alike.",
)


def rule_options(command: Command) -> Command:
    """Add RULE, and the flags for the columns and the queue that it is run on."""
    return decorated(
        command,
        click.argument("rule_file", metavar="RULE"),
        click.option("--label", multiple=True, metavar="COLUMN", help="Default: as when fitted."),
        click.option("--score", multiple=True, metavar="COLUMN", help="Default: as when fitted."),
        label_weight_option,
        click.option("--capacity", type=int, metavar="ROWS", help="Replay a queue of this size."),
        click.option("--per", metavar="COLUMN", help="The capacity holds for each value of this."),
        by_option("Give the results for each segment too."),
        groups_option,
    )


def judging_options(command: Command) -> Command:
    """Add RULE, FILE and the flags for them. The command receives `options` for `arguments`."""

    @rule_options
    @row_options
    @cost_options
    @click.option("--confidence", type=SHARE, default="95%", help="The intervals' level (95%).")
    @log_reading_options
    @functools.wraps(command)
    def with_options(common: dict[str, Any], **given: Any) -> Any:
        own = {name: given.pop(name) for name in (*_OF_THE_RULE, "costs", "confidence")}
        return command(options=common | own, **given)

    return with_options


def arguments(rule: Rule, table: Table, line: str, options: dict[str, Any]) -> dict[str, Any]:
    """The keywords for `evaluate` or `report`. `line` begins the command, for a suggestion."""
    options = dict(options)
    labels = options.pop("label") or rule.label_columns
    scores = options.pop("score") or rule.score_columns
    require_columns(table, line, label=labels, score=scores)
    # Weights describe a set of rows, so they are never carried over to another silently.
    if rule._record.weighted and "sample_weight" not in options:
        warn("The rule was fitted with weights; these rows have none unless you give --weight.")
    y_true = labels[0] if len(labels) == 1 else list(labels)
    return {"y_true": y_true, "y_score": list(scores), "data": table, **options}
