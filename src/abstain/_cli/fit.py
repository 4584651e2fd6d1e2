"""`abstain fit`."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import click

from abstain._cli.kinds import kind_options, pose_kind
from abstain._cli.options import echo_json, goal_options, json_option, row_options
from abstain._cli.outputs import refuse_overwriting
from abstain._cli.progress import progress
from abstain._cli.reading import reading_options, require_columns
from abstain._errors import InputError

if TYPE_CHECKING:
    from abstain._cli.summary import Summary
    from abstain._fit.problem import Problem
    from abstain._goals.limits import Goal
    from abstain._io.files import File, FileTable

_NO_GOAL = """\
Say what the rule should achieve, in one of three ways:

  --fn-cost 5 --fp-cost 1 --abstain-cost 0.3    the least total cost
  --budget 5%                                   the fewest errors, reviewing at most 5%
  --max-error 2%  (or --min-npv, --min-ppv...)  the fewest reviews that meet the limits"""


@click.command("fit")
@click.option("--label", multiple=True, metavar="COLUMN", help="The column of true labels.")
@click.option("--score", multiple=True, metavar="COLUMN", help="The column of scores.")
@click.option("-o", "--output", metavar="FILE", help="Save the rule here; - prints only its JSON.")
@row_options
@click.option("--lower-is-positive", is_flag=True, help="Low scores mean positive.")
@goal_options
@click.option(
    "--method",
    type=click.Choice(["exact", "randomized", "bagged", "smooth", "expected_cost"]),
    help="How to fit (default exact).",
)
@click.option("--random-state", type=int, metavar="SEED", help="Seeds all draws (default 0).")
@click.option(
    "--cv",
    type=click.IntRange(min=0),
    metavar="FOLDS",
    help="Folds for the held-out estimate; 0 for none. Default: 5, where that is quick.",
)
@click.option("--groups", metavar="COLUMN", help="Rows that share this value share a fold.")
@kind_options
@json_option
@reading_options
def command(
    file: File,
    label: tuple[str, ...],
    score: tuple[str, ...],
    output: str | None,
    common: dict[str, Any],
    lower_is_positive: bool,
    goal: Goal | None,
    method: str | None,
    random_state: int | None,
    cv: int | None,
    groups: str | None,
    as_json: bool,
    **kind: Any,
) -> None:
    """Find the best rule for the scores and labels in FILE ("-" for standard input).

    The goal is a set of costs, a --budget, or limits such as --max-error. Shares are written
    0.05 or 5%.
    """
    from abstain._cli.summary import Summary
    from abstain._io.files import open_table

    refuse_overwriting(output, file.path)
    chosen = {
        "lower_is_positive": lower_is_positive or None,
        "method": method,
        "random_state": random_state,
    }
    common |= {name: value for name, value in chosen.items() if value is not None}
    with progress("Fitting"), open_table(file) as table:
        require_columns(table, "fit", label=label, score=score)
        if goal is None:
            raise InputError(_NO_GOAL)
        plain = [*filter(None, kind.values())] == ["window"] and len(label) == len(score) == 1
        summary = None
        if plain and not cv and groups is None:
            summary = Summary.in_place(table, label[0], score[0], goal, common)
        if summary is None:
            problem = pose_kind(label, score, goal, table, common, **kind)
            summary = _in_memory(problem, table, cv, groups)
    if output == "-":
        echo_json(summary.rule.to_dict())
        return
    if output is not None:
        summary.rule.save(output)
    if as_json:
        echo_json(summary.to_dict())
    else:
        click.echo(f"{summary}\n" + (f"\nSaved the rule to {output}." if output else ""))


def _in_memory(problem: Problem, table: FileTable, cv: int | None, groups: str | None) -> Summary:
    from abstain._cli.summary import Summary
    from abstain._fit.validation.cross_validate import is_quick
    from abstain._fit.validation.folds import read_groups
    from abstain._goals.limits import confidence_of

    if groups is not None and confidence_of(problem.goal):
        raise InputError("A certificate needs independent rows. Keep one row of each of --groups.")
    codes = None if groups is None else read_groups(groups, table, problem.rows)
    summary = Summary.of(problem)
    if cv is None and (groups is not None or is_quick(problem)):
        cv = 5
    return summary.cross_validated(problem, cv, codes) if cv else summary
