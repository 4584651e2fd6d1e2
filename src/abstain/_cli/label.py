"""`abstain label`: one round of a labelling plan, through sheets that people fill in."""

from __future__ import annotations

import math
import os
from contextlib import ExitStack
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import click

from abstain._cli.help import Sectioned
from abstain._cli.options import SHARE, echo_json, json_option, limit_options
from abstain._cli.outputs import is_printed, refuse_overwriting, save_rule
from abstain._cli.reading import reading_options, require_columns
from abstain._errors import InputError, Note, shown, warned
from abstain._goals.limits import Target
from abstain._io.files import File, open_table
from abstain._io.files.paths.members import watching
from abstain._io.files.paths.overlap import refuse_joining
from abstain._io.files.values.labels import text_labels
from abstain._labelling.outlook import described
from abstain._labelling.plan import Labelling
from abstain._labelling.sheets.folder import Folder, waiting, with_labels
from abstain._labelling.sheets.keys import LABEL, NO_LABEL, Keys, digest_of
from abstain._labelling.sheets.reading import SUFFIXES
from abstain._labelling.sheets.writing import refuse_own_columns, write_sheet
from abstain._labelling.state import State
from abstain._progress import progress
from abstain._text import counted, printable, wrapped

_LIMITS = ("error", "overall_error", "ppv", "npv")
_ROUNDS, _WIDTH = 10, 88


@click.command("label", cls=Sectioned)
@click.option("--score", metavar="COLUMN", help="The column of scores.")
@click.option(
    "--kind",
    type=click.Choice(["window", "gate"]),
    default="window",
    show_default=True,
    help="window: a score of two classes, and a label is the true class. gate: a confidence in an "
    "answer, and a label says whether that was right.",
)
@click.option("--positive", metavar="LABEL", help="The label for positive, or right (default 1).")
@click.option("--negative", metavar="LABEL", help="The label for negative, or wrong (default 0).")
@click.option("--lower-is-positive", is_flag=True, help="Low scores mean positive, or confident.")
@limit_options(*_LIMITS)
@click.option("--confidence", type=SHARE, help="The level of the certificate, e.g. 95%.")
@click.option("--max-labels", type=click.IntRange(min=1), metavar="N", help="Most rows to label.")
@click.option("--random-state", type=int, default=0, metavar="SEED", help="Seeds the rows' order.")
@click.option(
    "--folder",
    default="labels",
    show_default=True,
    metavar="PATH",
    help="Where the plan and its sheets are kept.",
)
@click.option(
    "--batch",
    type=click.IntRange(min=1),
    metavar="N",
    help="Rows in a sheet. By default, a tenth of --max-labels.",
)
@click.option("--xlsx", is_flag=True, help="Write the sheets as Excel workbooks, and not as CSV.")
@click.option("--correct", is_flag=True, help="Accept changes to labels that were read before.")
@click.option("-o", "--output", metavar="FILE", help="Save the rule here, once one is certified.")
@json_option
@partial(reading_options, labelled=False)
def command(
    file: File,
    score: str | None,
    positive: str | None,
    negative: str | None,
    limits: dict[str, float],
    confidence: float | None,
    folder: str,
    batch: int | None,
    xlsx: bool,
    correct: bool,
    output: str | None,
    as_json: bool,
    **options: Any,
) -> None:
    """Choose which rows of FILE to label, and certify a rule from few labels.

    FILE is a random sample of scored rows. Each run reads the sheets in the folder and writes the
    next one. Fill in its last column, and run the same command again until the plan ends. A sheet
    may be sorted, and saved in the folder as CSV or as a workbook.
    """
    sheets, has_changed = Folder(folder), watching(file.path)
    _check_outputs(output, sheets, file)
    with ExitStack() as held, progress("Choosing"), open_table(file) as pool, warned() as notes:
        require_columns(pool, "label", score=score)
        refuse_own_columns(pool)
        goal = _goal(limits, confidence, options["max_labels"])
        plan = Labelling(score, goal, data=pool, labels=_labels(negative, positive), **options)
        held.enter_context(sheets.locked())
        state = sheets.resumed(replace(plan._state, pool_digest=digest_of(pool)))
        entries = sheets.entries(state, os.fspath(file.path), notes)
        before, state = state, with_labels(state, entries, correct)
        plan._state = state
        if correct and before.certified() not in (None, state.certified()):
            text = "The certified rule has changed. Stop using any that this plan saved before."
            notes.append(Note("corrected", text))
        batch = batch or math.ceil(state.max_labels / _ROUNDS)
        rows = plan.ask(batch)
        pending = waiting(state, entries) if len(rows) else []
        plan.save(sheets.plan)
        sheet = None
        if len(rows) and not pending:
            sheet = sheets.next_sheet(math.ceil(state.used / batch) + 1, "xlsx" if xlsx else "csv")
            write_sheet(sheet, pool, rows, Keys(state), has_changed)
        outlook = described(state)
    rule = plan.rule() if state.certified() or not len(rows) else None
    if rule and output:
        save_rule(output, rule)
    if as_json:
        progress_made = {"done": not len(rows), "labels": state.used, "outlook": outlook}
        to_do = {"sheet": sheet, "to_label": len(rows) if sheet else len(pending)}
        echo_json(progress_made | to_do | {"rule": rule and rule.to_dict()})
        return
    parts = [wrapped(outlook, _WIDTH)]
    if sheet:
        parts.append(f"Wrote {counted(len(rows), 'row')} to {printable(sheet)}.\n{_how(state)}")
    elif pending:
        parts.append(
            f"Waiting for {counted(len(pending), 'label')}, the first at "
            f"{printable(pending[0].place)}.\n{_how(state)}"
        )
    else:
        parts.append(str(rule))
    if rule and output:
        parts.append(f"Saved the rule{' so far' if len(rows) else ''} to {printable(output)}.")
    elif not len(rows):
        parts.append("To save the rule, run the same command with -o rule.json.")
    click.echo("\n\n".join(parts))


def _check_outputs(output: str | None, sheets: Folder, file: File) -> None:
    refuse_joining(str(sheets.path / "round-1.csv"), file.path)
    if output is None:
        return
    if is_printed(output):
        raise InputError("-o needs the name of a file. To print the rule as JSON, give --json.")
    path = Path(output).resolve()
    if path.parent == sheets.path.resolve():
        if path == sheets.plan.resolve() or path.suffix.lower() in SUFFIXES:
            raise InputError(f"-o {output} could replace the plan or a sheet. Try rule.json.")
        if not sheets.path.exists():
            return
    refuse_overwriting(output, file.path)


def _goal(limits: dict[str, float], confidence: float | None, max_labels: int | None) -> Target:
    if not limits or confidence is None or max_labels is None:
        raise InputError(
            "Give a limit, a confidence and the most labels that you can afford, such as:\n\n"
            "  --max-error 5% --confidence 95% --max-labels 300"
        )
    given: dict[str, Any] = limits
    return Target(**given, confidence=confidence)


def _labels(negative: str | None, positive: str | None) -> list[Any]:
    if (negative is None) != (positive is None):
        raise InputError("Give both --positive and --negative, since FILE has no labels to go by.")
    if NO_LABEL in (negative, positive):
        raise InputError(f"{NO_LABEL} cannot be a label: it marks a row that nobody can label.")
    return [0, 1] if negative is None else text_labels([negative, positive], ())


def _how(state: State) -> str:
    negative, positive = map(shown, state.labels)
    meanings = (
        f"{positive} if the answer is right, {negative} if it is wrong"
        if state.kind == "gate"
        else f"{positive} for a positive row, {negative} for a negative one"
    )
    return wrapped(
        f"In the column {LABEL}, write {meanings}, or {NO_LABEL} if nobody can tell, which counts "
        "as an error. Then run this command again.",
        _WIDTH,
    )
