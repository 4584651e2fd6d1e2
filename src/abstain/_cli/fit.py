"""`abstain fit`."""

from __future__ import annotations

from typing import Any

import click

from abstain._cli.help import Sectioned
from abstain._cli.judging import groups_option, label_weight_option
from abstain._cli.kinds import kind_options, options_for
from abstain._cli.options import by_option, echo_json, goal_options, json_option, row_options
from abstain._cli.outputs import is_printed, refuse_overwriting, save_rule
from abstain._cli.reading import log_reading_options, require_columns
from abstain._cli.summary import FitSummary
from abstain._errors import InputError, warned
from abstain._fit.entry import open_problem
from abstain._goals.limits import Goal
from abstain._io.files.options import File
from abstain._io.frames import open_data
from abstain._kinds import KINDS
from abstain._progress import progress
from abstain._validation.folds import times_in

_NO_GOAL = """\
Say what the rule should achieve, in one of three ways:

  --fn-cost 5 --fp-cost 1 --abstain-cost 0.3    the least total cost
  --budget 5%                                   the fewest errors, reviewing at most 5%
  --max-error 2%  (or --min-npv, --min-ppv...)  the fewest reviews that meet the limits"""
_NO_LIST_GOAL = """\
Say what the lists should achieve, in one of two ways:

  --error-cost 1 --extra-cost 0.05 --abstain-cost 0.2    the least total cost
  --max-overall-error 5%                                 the shortest that miss at most 5%"""


@click.command("fit", cls=Sectioned)
@click.option("--label", multiple=True, metavar="COLUMN", help="The column of true labels.")
@click.option("--score", multiple=True, metavar="COLUMN", help="The column of scores.")
@click.option("-o", "--output", metavar="FILE", help="Save the rule here; - prints only its JSON.")
@row_options
@label_weight_option
@click.option("--lower-is-positive", is_flag=True, help="Low scores mean positive.")
@goal_options
@click.option(
    "--method",
    type=click.Choice(["auto", *{m: 0 for kind in KINDS.values() for m in kind.methods}]),
    help="How to fit (default auto: smooth or exact, by the rows).",
)
@click.option("--random-state", type=int, metavar="SEED", help="Seeds all draws (default 0).")
@click.option(
    "--cv",
    metavar="FOLDS|COLUMN",
    help="Folds for the held-out estimate, or a column of times to validate forward in; 0 for "
    "none. Default: 5, if the rows are few enough.",
)
@groups_option
@by_option("Fit thresholds for each segment, such as a country.")
@kind_options
@json_option
@log_reading_options
def command(
    file: File,
    data: Any,
    label: tuple[str, ...],
    score: tuple[str, ...],
    output: str | None,
    common: dict[str, Any],
    goal: Goal | None,
    cv: str | None,
    groups: str | None,
    as_json: bool,
    kind: str,
    **flags: Any,
) -> None:
    """Find the best rule for the scores and labels in FILE ("-" for standard input).

    The goal is a set of costs, a --budget, or limits such as --max-error. Shares are written
    0.05 or 5%. For example:

    \b
      abstain fit scores.csv --label fraud --score risk --budget 5% -o rule.json
    """
    refuse_overwriting(output, file.path)
    with progress("Fitting"), open_data(data) as table, warned() as notes:
        line = "fit" if kind == "window" else f"fit --kind {kind}"
        require_columns(table, line, label=label, score=score)
        if goal is None:
            raise InputError(_NO_LIST_GOAL if kind == "shortlist" else _NO_GOAL)
        chosen = KINDS[kind]
        options = options_for(kind, label, {**common, **flags, "data": table})
        folds = int(cv) if cv is not None and cv.removeprefix("-").isdecimal() else cv
        if folds is None and groups:
            folds = 5
        with open_problem(
            chosen,
            list(label) if chosen.several_labels else label[0],
            list(score),
            goal,
            options,
            folded_by={"groups": groups, "time": times_in(folds)},
            in_memory=bool(folds),
        ) as problem:
            summary = FitSummary.of(problem, folds, notes)
    if output is not None and is_printed(output):
        echo_json(summary.rule.to_dict())
        return
    if output is not None:
        save_rule(output, summary.rule)
    if as_json:
        echo_json(summary.to_dict())
    else:
        click.echo(f"{summary}\n" + (f"\nSaved the rule to {output}." if output else ""))
