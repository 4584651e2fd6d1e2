"""`abstain apply`: a file's rows, each with its decision."""

from __future__ import annotations

import os
import sys
from collections.abc import Sequence
from contextlib import nullcontext
from functools import partial
from itertools import compress
from typing import Any

import click
import numpy as np

from abstain._atomic import check_writable, is_address
from abstain._backends.ops import ABSTAIN
from abstain._cli.help import Sectioned
from abstain._cli.options import SHARE, by_option, echo_json
from abstain._cli.outputs import is_printed, refuse_printing_into
from abstain._cli.reading import reading_options, require_columns
from abstain._cli.replacing import refuse_replacing
from abstain._errors import InputError, Note, shown, warn
from abstain._goals.expression import Exact
from abstain._goals.limits import confidence_of
from abstain._guarantee.audit import audit_advice
from abstain._io.columns import spelling
from abstain._io.files import File, open_table, writers
from abstain._io.files.paths.members import watching
from abstain._io.files.table import FileTable
from abstain._io.files.values.labels import text_labels
from abstain._io.files.writers.copying import Added, Extended
from abstain._kinds import load
from abstain._progress import progress
from abstain._rows.given import Given
from abstain._rows.pieces import Pieces
from abstain._rules.deciding.queue import Intake, Queue, overflow_remark, unpriced_note
from abstain._rules.deciding.reading import unseen_note
from abstain._rules.deciding.scale import CHECKED_ROWS
from abstain._rules.rule import Rule
from abstain._text import counted, percent, printable, table
from abstain._types import Ints


@click.command(cls=Sectioned)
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
@by_option("The rule's column of segments, if it was renamed.")
@click.option("--name", default="decision", show_default=True, help="What to call the new column.")
@click.option(
    "--abstain-as",
    metavar="TEXT",
    help="What an abstention is written as. By default 'abstain', or null in Parquet and JSON.",
)
@click.option(
    "--capacity",
    type=float,
    metavar="ROWS",
    help="The most rows that can be reviewed. Abstentions of lower priority get the rule's guess.",
)
@click.option("--per", metavar="COLUMN", help="The capacity holds for each value, such as a day.")
@click.option(
    "--audit",
    multiple=True,
    metavar="[ANSWER=]SHARE",
    help="The share of the answers to be checked as well: 1%, or for each, as in ok=0.2%.",
)
@click.option(
    "--row-id", metavar="COLUMN", help="The ids from which an audit or a randomized rule draws."
)
@click.option("--raw", is_flag=True, help="In CSV, leave text that a spreadsheet would run as is.")
@click.option("--json", "as_json", is_flag=True, help="Print the summary as JSON. Needs -o.")
@partial(reading_options, labelled=False)
def command(
    rule_file: str,
    file: File,
    output: str | None,
    score: tuple[str, ...],
    by: str | None,
    name: str,
    abstain_as: str | None,
    capacity: float | None,
    per: str | None,
    audit: tuple[str, ...],
    row_id: str | None,
    raw: bool,
    as_json: bool,
) -> None:
    """Add the decisions of RULE to FILE, keeping every row and column.

    A row without a score is an abstention. FILE may be - for standard input.
    """

    output = None if is_printed(output) else output
    if as_json and output is None:
        raise click.UsageError("--json needs -o, since the rows would go to standard output too.")
    refuse_printing_into(rule_file, file.path)
    rule = load(rule_file)
    queue = Queue.of(rule.labels, capacity, per, _rates(audit, rule.labels), row_id)
    more = queue.columns(name)
    new_folder = None if output is None else _check_output(output, rule_file, is_log=bool(more))
    abstention = _abstention(rule, abstain_as, writers.format_of(output))
    has_changed = watching(file.path)
    with open_table(file) as rows:
        given = _given(
            rule, rows, queue, score, row_id=row_id, per=per, by=rule._finder.segments(by)
        )
        writers.check(rows, [name, *more.values()], output)
        with progress("Reading"):
            pieces = Pieces(given, rows, rule._judging.classes)
        intake, summary, notes = _decide(rule, pieces, queue)
        for note in notes:
            note.tell()
        if output is not None:
            refuse_replacing(output, rows, rule, name, intake.actions)
        codes, answers = rule._written(pieces, intake.actions)
        added = [Added(name, codes, [*answers, abstention])]
        added += [Added(more[key], data) for key, data in intake.columns.items()]
        if new_folder:
            os.makedirs(new_folder, exist_ok=True)
        # A bar would be drawn among the rows if they went to the terminal too.
        watched = sys.stderr.isatty() and (output is not None or not sys.stdout.isatty())
        with progress("Writing", 1) if watched else nullcontext() as advance:
            extended = Extended(rows, added, _whole_columns(given, rows), advance)
            neutralised = writers.write(extended, output, raw=raw, has_changed=has_changed)
        summary |= {"blank_rows": rows.source.blank_rows, "neutralised": neutralised}
    _warn_of(summary, rows.name)
    if as_json:
        echo_json(summary)
    else:
        click.echo(_described(rule, queue, summary, output), err=output is None)


def _rates(audit: Sequence[str], labels: Sequence[Any]) -> dict[Any, float] | None:
    """The share for each answer. One without a name is for the answers that are not named."""
    context = click.get_current_context()
    flag = next(each for each in context.command.params if each.name == "audit")
    rates: dict[str | None, float] = {}
    for text in audit:
        name, equals, share = text.rpartition("=")
        answer = name if equals else None
        if answer in rates:
            whose = f"for {shown(name)}" if equals else "without an answer's name"
            raise InputError(f"--audit gives two shares {whose}.")
        rates[answer] = SHARE.convert(share, flag, context)
    others = dict.fromkeys(labels, rates.pop(None)) if None in rates else {}
    return others | rates if audit else None


def _check_output(output: str, rule_file: str, *, is_log: bool) -> str | None:
    """Refuse an output before the work. Returns the folder to make, on a log's first day."""
    folder = os.path.dirname(output)
    if is_log and folder and not os.path.lexists(folder) and not is_address(output):
        return folder
    check_writable(output)
    if os.path.exists(output) and os.path.samefile(output, rule_file):
        raise InputError(f"The output would replace the rule, {rule_file}. Choose another -o.")
    return None


def _given(
    rule: Rule, rows: FileTable, queue: Queue, score: Sequence[str], **categories: Any
) -> Given:
    """The columns that the rule and the queue read."""
    if not (score or rule.score_columns):
        require_columns(rows, "apply RULE", score=None)
    given = rule._given(score or None, rows, queue, **categories)
    try:
        for name in given.scores.values():
            rows.resolve(name, True)
    except InputError as error:
        hint = "" if score else " The rule was fitted on that column; name another with --score."
        raise InputError(f"{error}{hint}") from None
    if categories["row_id"] is not None and "row_id" not in given.categories:
        warn("This rule is not randomized and there is no --audit, so --row-id has no effect.")
    return given


def _decide(rule: Rule, pieces: Pieces, queue: Queue) -> tuple[Intake, dict[str, Any], list[Note]]:
    """The decisions on all the pieces, their summary, and the rule's doubts."""
    intake = Intake(queue, rule, pieces.rows)
    missing = unpriced = unseen = 0
    with progress("Deciding", pieces.rows) as advance:
        for cases in pieces:
            actions = rule._actions(cases)
            intake.add(cases, actions)
            missing += rule._missing(cases, actions)
            unpriced += rule._unpriced(cases)
            unseen += rule._unseen(cases)
            advance(len(cases))
        some = np.arange(0, pieces.rows, pieces.rows // CHECKED_ROWS + 1)
        notes = [*rule._doubts(pieces.take(some), intake.actions[some])] if len(some) else []
        wanted = _counts(intake.actions, len(rule._answers))
        intake.settle(pieces.take, pieces.place)
    notes += [unpriced_note(unpriced)] if unpriced else []  # these replace the sample's own
    notes += [unseen_note(unseen)] if unseen else []
    summary = _summary(rule, intake, wanted) | {"missing": missing, "unseen": unseen}
    return intake, summary, [*{note.code: note for note in notes}.values()]


def _counts(actions: Ints, labels: int) -> list[int]:
    """How many rows have each label, and last how many abstain. `bincount` copies its input."""
    parts = np.array_split(actions, len(actions) // 2**18 + 1)
    counts = np.sum([np.bincount(part - ABSTAIN, minlength=labels + 1) for part in parts], axis=0)
    return [*counts[1:].tolist(), int(counts[0])]


def _whole_columns(given: Given, rows: FileTable) -> dict[int, str]:
    """By position, SQL for the columns of text that were read as numbers, and not for a part."""
    fields = rows.plan([*given.numbers.values()], []).numbers if rows.source.is_text else []
    whole = [field for field in fields if not field.steps]
    return {rows.index(Exact(field.column)): rows.number_sql(field) for field in whole}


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


def _summary(rule: Rule, intake: Intake, wanted: Sequence[int]) -> dict[str, Any]:
    """`wanted` counts the actions before any overflow."""
    *answers, abstained = _counts(intake.actions, len(rule._answers))
    total, overflow = sum(wanted), wanted[-1] - abstained
    weights = intake.columns.get("label_weight")
    return {
        "rows": total,
        "answers": [{"label": k, "rows": n} for k, n in zip(rule._answers, answers, strict=True)],
        "abstained": abstained,
        "overflow": overflow,
        "overflow_remark": overflow_remark(overflow, bool(rule.certificate)) if overflow else None,
        "audited": 0 if weights is None else int(np.count_nonzero(weights)) - abstained,
        "shares": [
            {"label": k, "batch": n / total if total else None, "planned": rule.shares.get(k)}
            for k, n in zip((*rule._answers, None), wanted, strict=True)
        ],
    }


def _described(rule: Rule, queue: Queue, summary: dict[str, Any], output: str | None) -> str:
    total, shares = summary["rows"], summary["shares"]
    counts = [*(answer["rows"] for answer in summary["answers"]), summary["abstained"]]
    columns = [
        ["", *(f"  {action}" for action in rule._action_names())],
        ["Rows", *(f"{count:,}" for count in counts)],
        ["Share", *(percent(count / total if total else None) for count in counts)],
    ]
    if summary["overflow"]:
        columns.append(["Before overflow", *(percent(share["batch"]) for share in shares)])
    if rule.shares:
        columns.append(["Planned", *(percent(share["planned"]) for share in shares)])
    occurs = [bool(count or share["planned"]) for count, share in zip(counts, shares, strict=True)]
    kept = [True, *rule._judging.worth_showing(occurs)]
    columns = [[*compress(column, kept)] for column in columns]
    where = f" and wrote {printable(output)}" if output else ""
    lines = [f"Decided {counted(total, 'row')}{where}.", table([*zip(*columns, strict=True)])]
    if queue.capacity is not None:
        lines.append(summary["overflow_remark"] or "No row overflowed the queue.")
    if queue.rates is not None:
        lines.append(
            f"The audit drew {counted(summary['audited'], 'answered row')}. With the abstentions, "
            f"that makes {counted(summary['audited'] + summary['abstained'], 'row')} to label."
        )
        if not rule._record.is_grouped:  # an audit of rows cannot certify groups
            lines += audit_advice(rule.goal, 1 - (confidence_of(rule.goal) or 0.95))
    return "\n".join(lines)
