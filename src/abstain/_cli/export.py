"""`abstain export`."""

from __future__ import annotations

from functools import partial

import click

from abstain._backends.dialects import DIALECTS
from abstain._cli.help import Sectioned
from abstain._cli.options import by_option
from abstain._cli.outputs import refuse_overwriting, write_output
from abstain._errors import warn
from abstain._kinds import load

_READABLE = 10_000


@click.command("export", cls=Sectioned)
@click.argument("rule_file", metavar="RULE")
@click.option(
    "--sql",
    "dialect",
    required=True,
    type=click.Choice(list(DIALECTS), case_sensitive=False),
    help="The dialect. Use spark for Databricks, and mysql for MariaDB.",
)
@click.option(
    "--score", multiple=True, metavar="COLUMN", help="The score column, if it has another name."
)
@by_option("The rule's column of segments, if it was renamed.")
@click.option(
    "--value",
    type=click.Choice(["decision", "guess", "priority"]),
    default="decision",
    help="The decision, the guess if nobody can review, or what a review is worth.",
)
@click.option(
    "--compact/--no-compact",
    default=None,
    help="Shorten an expected-cost rule. A generated column cannot use that form.",
)
@click.option("-o", "--output", metavar="FILE", help="Write here, not to standard output.")
def command(
    rule_file: str,
    dialect: str,
    score: tuple[str, ...],
    by: str | None,
    value: str,
    compact: bool | None,
    output: str | None,
) -> None:
    """Write RULE as an SQL expression that gives the label, or NULL for an abstention."""

    refuse_overwriting(output, rule_file)
    written = partial(load(rule_file).to_sql, score, dialect=dialect, value=value, by=by)
    sql = written(compact=compact)
    write_output(output or "-", sql + "\n")
    if len(sql) <= _READABLE or compact is not None:
        return
    short = written(compact=True)
    if 2 * len(short) < len(sql):
        warn(
            f"This SQL has {len(sql):,} characters. With --compact it has {len(short):,} and "
            "decides alike, but cannot define a generated column."
        )
