"""`abstain compare`."""

from __future__ import annotations

from dataclasses import replace
from typing import Any, cast

import click
import numpy as np

from abstain._assess.evaluate import measure
from abstain._assess.figures import MEASURES, judged_by, show
from abstain._assess.measures import Evaluation
from abstain._cli.help import Sectioned
from abstain._cli.options import echo_json, goal_options, json_option, row_options
from abstain._cli.reading import log_reading_options, require_columns
from abstain._errors import InfeasibleError, InputError, Note, shown
from abstain._fit.entry import open_problem
from abstain._fit.problem import Problem
from abstain._fit.window.methods import WindowKind
from abstain._goals.limits import Budget, Goal, Target, costs_of
from abstain._io.files import File
from abstain._io.frames import open_data
from abstain._progress import in_turn, progress
from abstain._rows.inputs import spread
from abstain._rules.rule import Rule
from abstain._text import amount, percent, printable, table, wrapped
from abstain.curves import Comparison, compare
from abstain.curves._scored import read
from abstain.curves._surface import surface_on

_FALSE_POSITIVE = (0.001, 0.01, 0.03, 0.1, 0.3, 1, 3, 10, 100)
_ABSTAIN = (0.0001, 0.001, 0.01, 0.03, 0.1, 0.3, 1)  # at 1 it never pays


@click.command("compare", cls=Sectioned)
@click.option("--label", metavar="COLUMN", help="The true labels.")
@click.option("--score", multiple=True, metavar="COLUMN", help="A model's scores. Repeatable.")
@row_options
@click.option("--lower-is-positive", is_flag=True, help="Low scores mean positive, in all models.")
@goal_options
@json_option
@log_reading_options
def command(
    file: File,
    data: Any,
    label: str | None,
    score: tuple[str, ...],
    common: dict[str, Any],
    lower_is_positive: bool,
    goal: Goal | None,
    as_json: bool,
) -> None:
    """Say which of the models scored in FILE is cheapest at which costs.

    With costs, a budget or limits, it also fits each model for that goal.
    """
    with progress("Comparing"), open_data(data) as data:
        require_columns(data, "compare", label=label, score=score)
        names = [name for name, _ in spread(score, data, split=False)]
        for name in names:
            if names.count(name) > 1:
                raise InputError(f"--score {shown(name)} is given more than once.")
        options = {**common, "lower_is_positive": lower_is_positive, "data": data}
        weight = common.pop("sample_weight", None)
        kind = WindowKind(lower_is_positive=lower_is_positive, **common)
        axes = np.array(_FALSE_POSITIVE, dtype=float), np.array(_ABSTAIN, dtype=float)
        areas, surfaces, fits = {}, {}, {}
        for name in in_turn("Comparing", names):
            notes: list[Note] = []
            try:
                given = replace(kind.given(label, name, Budget(0)), data=data, sample_weight=weight)
                rows = read(given, lower_is_positive, notes)
                rows.need_both_classes("A comparison")
                areas[name], surfaces[name] = rows.tally.area(), surface_on(rows.hull(), *axes)
                if goal is not None:
                    with open_problem(WindowKind, label, name, goal, options) as problem:
                        fits[name] = _fitted(problem, notes)
            finally:
                for note in dict.fromkeys(notes):
                    Note(note.code, f"{shown(name)}: {note.text}").tell()
    comparison = compare(surfaces)
    if as_json:
        echo_json(_as_json(comparison, areas, fits))
        return
    parts = [_models(comparison, areas), _map(comparison)]
    if goal is not None:
        parts.append(_for_goal(goal, fits))
    caution = (
        "Every window is tuned and measured on these rows, so a narrow lead may be noise. "
        "Check it on other rows."
    )
    if comparison.binned:
        caution += " Thresholds were tried between fine bins of the scores."
    click.echo("\n\n".join([*parts, wrapped(caution, 88)]))


def _fitted(problem: Problem, notes: list[Note]) -> Evaluation | None:
    try:
        return measure([problem.solve(notes)], problem.rows, costs_of(problem.goal))[0]
    except InfeasibleError:
        return None


def _key(index: int) -> str:
    return chr(ord("A") + index) if index < 26 else f"#{index + 1}"


def _models(comparison: Comparison, areas: dict[str, float]) -> str:
    rows = [["model", "AUC", "volume", "cheapest at"]]
    for index, (name, surface) in enumerate(comparison.surfaces.items()):
        wins = int((comparison.decisive & (comparison.best == index)).sum())
        figures = f"{areas[name]:.3f}", amount(surface.volume), f"{wins} of {surface.cost.size}"
        rows.append([f"{_key(index)}  {printable(name)}", *figures])
    return (
        f"{table(rows)}\n\nThe volume is the mean least cost when a false negative costs 1 and the "
        "other two\ncosts range from 0 to 1. Lower is better."
    )


def _map(comparison: Comparison) -> str:
    constant = comparison._grid.constant_cost
    runner_up = np.sort([constant, *(s.cost for s in comparison.surfaces.values())], axis=0)[1]
    useful = np.any([surface.operating_range for surface in comparison.surfaces.values()], axis=0)

    def cell(at: tuple[int, int]) -> str:
        if not comparison.decisive[at]:
            return "tie" if useful[at] else "-"
        lead = 100 * (1 - comparison.minimum[at] / runner_up[at])
        return f"{_key(comparison.best[at])} {'<1' if lead < 1 else round(lead)}%"

    rows = [["false positive:", *map(amount, _FALSE_POSITIVE)]]
    for row, price in enumerate(_ABSTAIN):
        name = f"abstain {amount(price)}" if price < 1 else "never abstain"
        rows.append([name, *(cell((column, row)) for column in range(len(_FALSE_POSITIVE)))])
    return (
        "The cheapest model, and its lead over the next best model or constant rule, when a\n"
        "false negative costs 1:\n\n"
        f"{table(rows)}"
        + ("\n\nAt a dash, no model beats one action for every row." if not useful.all() else "")
    )


def _for_goal(goal: Goal, fits: dict[str, Evaluation | None]) -> str:
    by = "abstention" if isinstance(goal, Target) else judged_by(costs_of(goal))
    others = [name for name in ("abstention", "error") if name != by]
    rows = [["model", *(MEASURES[name] for name in (by, *others))]]
    met = {name: result for name, result in fits.items() if result is not None}
    for name, result in sorted(met.items(), key=lambda item: getattr(item[1], by)):
        rates = (percent(getattr(result, other)) for other in others)
        rows.append([printable(name), show(by, getattr(result, by)), *rates])
    rows += [[printable(n), "misses the goal", *[""] * len(others)] for n in fits if n not in met]
    return f"For {printable(repr(goal))}, best first:\n\n{table(rows)}"


def _as_json(
    comparison: Comparison, areas: dict[str, float], fits: dict[str, Evaluation | None]
) -> dict[str, Any]:
    names = np.array(comparison.models, dtype=object)
    return {
        "mu": list(_FALSE_POSITIVE),
        "nu": list(_ABSTAIN),
        "best": np.where(comparison.decisive, names[comparison.best], np.array(None)).tolist(),
        "constant_cost": comparison._grid.constant_cost.tolist(),
        "binned": comparison.binned,
        "models": {
            name: {
                "area": areas[name],
                "volume": surface.volume,
                "cost": surface.cost.tolist(),
                "rule": result and cast(Rule, result._rule).to_dict(),
                "evaluation": result and result.to_dict(),
            }
            for name, surface in comparison.surfaces.items()
            for result in [fits.get(name)]
        },
    }
