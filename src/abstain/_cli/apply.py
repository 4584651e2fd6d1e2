"""`abstain apply`: a file's rows, each with its decision."""

from __future__ import annotations

import json
import os
import sys
from contextlib import nullcontext
from functools import partial
from typing import Any

import click

from abstain._cli.deciding import FileDecider
from abstain._cli.progress import progress
from abstain._cli.reading import reading_options
from abstain._errors import InputError, shown, warn
from abstain._io.files import File, open_table, writers
from abstain._io.files.labels import text_labels
from abstain._io.files.writers.extended import Extended
from abstain._io.table import spelling
from abstain._kinds import load
from abstain._rules.reading import warn_of_unpriced
from abstain._rules.rule import Rule
from abstain._text import counted, percent, printable, table


@click.command()
@click.argument("rule_file", metavar="RULE")
@click.option(
    "-o",
    "--output",
    metavar="PATH",
    help="A .csv, .tsv, .jsonl, .parquet or .xlsx file. By default, CSV on standard output.",
)
@click.option(
    "--score",
    multiple=True,
    metavar="COLUMN",
    help="The score column, if not the one that the rule was fitted on. Repeat for each.",
)
@click.option("--name", default="decision", show_default=True, help="What to call the new column.")
@click.option(
    "--abstain-as",
    metavar="TEXT",
    help="What an abstention is written as. By default 'abstain', or null in Parquet and JSON.",
)
@click.option("--row-id", metavar="COLUMN", help="The ids from which a randomized rule draws.")
@click.option("--raw", is_flag=True, help="In CSV, leave text that a spreadsheet would run as is.")
@click.option("--json", "as_json", is_flag=True, help="Print the summary as JSON. Needs -o.")
@partial(reading_options, labelled=False)
def command(
    rule_file: str,
    file: File,
    output: str | None,
    score: tuple[str, ...],
    name: str,
    abstain_as: str | None,
    row_id: str | None,
    raw: bool,
    as_json: bool,
) -> None:
    """Add the decisions of RULE to FILE, keeping every row and column.

    A row without a score is an abstention. FILE may be - for standard input.
    """

    output = None if output == "-" else output
    if as_json and output is None:
        raise click.UsageError("--json needs -o, since the rows would go to standard output too.")
    rule = load(rule_file)
    if output and os.path.exists(output) and os.path.samefile(output, rule_file):
        raise InputError(f"The output would replace the rule, {rule_file}. Choose another -o.")
    values = [*rule.labels, _abstention(rule, abstain_as, writers.format_of(output))]
    with open_table(file) as rows:
        writers.check(rows, name, output)
        # A bar would be drawn among the rows if they went to the terminal too.
        watched = output is not None or not sys.stdout.isatty()
        bar = progress("Deciding", rows.count_rows()) if watched else nullcontext(lambda _: None)
        with bar as advance:
            decider = FileDecider(rule, rows, score, row_id, advance)
            extended = Extended(rows, name, values, decider.numbers, decider.choose)
            neutralised = writers.write(extended, output, raw=raw)
        blank = rows.source.blank_rows
    *answers, abstained = decider.counts.tolist()
    summary = {
        "rows": sum(answers) + abstained,
        "answers": [{"label": k, "rows": n} for k, n in zip(rule.labels, answers, strict=True)],
        "abstained": abstained,
        "missing": decider.missing,
        "blank_rows": blank,
        "neutralised": neutralised,
    }
    _warn_of(summary, rows.name)
    warn_of_unpriced(decider.unpriced)
    if as_json:
        click.echo(json.dumps(summary, indent=2))
    else:
        click.echo(_described(rule, decider.counts.tolist(), output), err=output is None)


def _abstention(rule: Rule, text: str | None, kind: str) -> str | None:
    """What to write for an abstention: never something that reads back as a label."""

    if text is None and kind in ("parquet", "jsonl"):
        return None
    text = "abstain" if text is None else text
    for label in rule.labels:
        ours, theirs = text_labels([text, label], ())
        if spelling(text) == spelling(label) or ours == theirs:
            raise InputError(
                f"An abstention would be written as {shown(text)}, which reads as the label "
                f"{shown(label)}. Choose other text with --abstain-as."
            )
    return text


def _warn_of(summary: dict[str, Any], source: str) -> None:
    if not summary["rows"]:
        warn(f"{source} has no rows.")
    if summary["missing"]:
        warn(f"Rows without a score, on which the rule abstains: {summary['missing']:,}.")
    if summary["blank_rows"]:
        warn(f"Rows with nothing in any cell, which are left out: {summary['blank_rows']:,}.")
    if summary["neutralised"]:
        warn(
            "Cells that a spreadsheet would run as a formula, and which now start with an "
            f"apostrophe: {summary['neutralised']:,}. Give --raw to leave them as they were."
        )


def _described(rule: Rule, counts: list[int], output: str | None) -> str:
    total = sum(counts)
    lines = [
        [f"  {action}", f"{count:,}", percent(count / total if total else None)]
        for action, count in zip(rule._action_names(), counts, strict=True)
    ]
    where = f" and wrote {printable(output)}" if output else ""
    return f"Decided {counted(total, 'row')}{where}.\n{table(lines)}"
