"""`abstain export`."""

from __future__ import annotations

from functools import partial

import click

from abstain._backends.dialects import DIALECTS
from abstain._cli.help import Sectioned
from abstain._cli.options import by_option
from abstain._cli.outputs import refuse_overwriting, write_output
from abstain._errors import InputError, warn
from abstain._kinds import load

_READABLE = 10_000


@click.command("export", cls=Sectioned)
@click.argument("rule_file", metavar="RULE")
@click.option(
    "--sql",
    "dialect",
    type=click.Choice(list(DIALECTS), case_sensitive=False),
    help="The dialect. Use spark for Databricks, and mysql for MariaDB.",
)
@click.option("--onnx", is_flag=True, help="Write an ONNX model to the file that -o names.")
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
    dialect: str | None,
    onnx: bool,
    score: tuple[str, ...],
    by: str | None,
    value: str,
    compact: bool | None,
    output: str | None,
) -> None:
    """Write RULE as an SQL expression or as an ONNX model.

    SQL gives the label, or NULL for an abstention. ONNX gives the label's position, or -1.
    """
    if onnx == bool(dialect):
        raise InputError(f"Give either --onnx, or --sql with one of {', '.join(DIALECTS)}.")
    refuse_overwriting(output, rule_file)
    if dialect is None:
        if value != "decision" or compact is not None:
            raise InputError("--value and --compact are for SQL. An ONNX model gives the decision.")
        if output is None:
            raise InputError("An ONNX model is not text, so name a file for it: -o rule.onnx.")
        try:
            model = load(rule_file).to_onnx(score, by=by)
        except ImportError as error:
            raise InputError(str(error)) from error
        write_output(output, model.SerializeToString())
        return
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
