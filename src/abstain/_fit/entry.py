"""The one way from a call's arguments to a `Problem`, and so to a rule."""

from __future__ import annotations

import math
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import fields, replace
from typing import Any

from abstain._errors import InputError, confirming, listed, shown, unknown, warned
from abstain._fit.auto import chosen_method
from abstain._fit.form import are_apart
from abstain._fit.options import DEFAULTS, check_options
from abstain._fit.problem import Kind, Problem
from abstain._fit.unscored import UnscoredProblem, check_unscored
from abstain._goals import checks
from abstain._goals.limits import Goal, checked_goal, confidence_of, costs_of, refuse_spend
from abstain._io.frames import opened
from abstain._io.several import as_labels
from abstain._io.table import Table
from abstain._progress import progress
from abstain._rows.given import Given
from abstain._rows.inputs import column_names, spread
from abstain._rows.opening import open_rows


@progress("Fitting")
def fit_rule(
    kind: type[Kind], y_true: Any, y_score: Any, goal: Goal, options: Mapping[str, Any]
) -> Any:
    """What a public fitting function returns, after its warnings."""
    with open_problem(kind, y_true, y_score, goal, options) as problem, warned() as notes:
        return problem.solve(notes)


def load_problem(
    kind: type[Kind], y_true: Any, y_score: Any, goal: Goal, options: Mapping[str, Any]
) -> Problem:
    """A problem whose rows are in memory, so that it needs nothing kept open."""
    with open_problem(kind, y_true, y_score, goal, options, in_memory=True) as problem:
        return problem


@contextmanager
def open_problem(
    kind: type[Kind],
    y_true: Any,
    y_score: Any,
    goal: Goal,
    options: Mapping[str, Any],
    *,
    folded_by: Mapping[str, Any] | None = None,
    in_memory: bool = False,
) -> Iterator[Problem]:
    """Check a call, and give its problem for as long as the rows are open.

    Args:
        options: The kind's fields and any `FitOptions`.
        folded_by: The `groups` and `time` that cross-validation will read from the rows.
        in_memory: Whether to load rows that could have stayed in their file or engine.
    """
    check_options(kind, options)
    own = {each.name: options[each.name] for each in fields(kind) if each.name in options}
    shared = DEFAULTS | dict(options)
    method, by = shared["method"], shared["by"]
    if method not in ("auto", *kind.methods):
        raise unknown("method", method, ("auto", *kind.methods))
    is_auto = method == "auto"
    if is_auto:  # until the rows have been counted
        method = "exact"
    if not kind.spends:
        refuse_spend(goal)
    goal = checked_goal(goal)
    seed = checks.whole("random_state", shared["random_state"])
    unscored = checks.flag("abstain_unscored", shared["abstain_unscored"])
    if unscored:
        check_unscored(goal, by)
    categories = {"groups": shared["groups"], **(folded_by or {}), "by": by}

    # No confirmation lets a biased sample certify, and the trial says so itself.
    certain = confirming("biased" if confidence_of(goal) else None)
    with confirming(shared["confirm"]), certain, opened(shared["data"]) as table:
        if table is not None and column_names(y_score):
            y_score, stems = _score_columns(kind, column_names(y_score), table)
            lacks_classes = hasattr(kind, "classes") and own.get("classes") is None
            if lacks_classes and not kind.several_labels and y_score != stems:
                own["classes"] = as_labels(stems)
        chosen = kind(**own)
        given = chosen.given(y_true, y_score, goal)
        given = replace(
            given,
            data=table,
            sample_weight=shared["sample_weight"],
            label_weight=shared["label_weight"],
            drop_unlabelled=checks.flag("drop_unlabelled", shared["drop_unlabelled"]),
            predicted=_predicted_column(shared["predicted"], table),
            missing_scores=unscored or given.missing_scores,
            costs=costs_of(goal),
            categories={key: value for key, value in categories.items() if value is not None},
        )
        on_one_score = chosen.on_one_score(y_score)
        if on_one_score is not None:
            from abstain._fit.signals.problem import SignalsProblem
            from abstain._fit.signals.reading import signal_rows

            parts, signals = signal_rows(given, y_score)
            plain = _with_method(Problem(parts, goal, on_one_score, method, seed, is_auto), given)
            yield SignalsProblem(**vars(plain), signals=signals, is_segmented=by is not None)
            return
        in_place_from = math.inf if in_memory or unscored else chosen.in_place_from(goal, method)
        apart = by is not None and are_apart(goal, method)
        given = replace(given, chosen_only=True, apart=apart)
        with open_rows(given, in_place_from) as rows:
            problem = _with_method(Problem(rows, goal, chosen, method, seed, is_auto), given)
            if by is not None:
                from abstain._fit.segments.problem import SegmentedProblem

                yield SegmentedProblem.wrapping(problem)
            elif unscored:
                yield UnscoredProblem(**vars(problem))
            else:
                yield problem


def _with_method(problem: Problem, given: Given) -> Problem:
    """Rows that are to be smoothed are few enough to load, and then give one rule anywhere."""
    if not problem.is_auto:
        return problem
    method = chosen_method(problem, max(problem.rows.segment_count, 1))
    if method == "smooth" and (problem.rows.in_place or len(problem.rows) < problem.rows.total):
        with open_rows(given, math.inf) as rows:
            return replace(problem, rows=rows, method=method)
    return replace(problem, method=method)


def _score_columns(kind: type[Kind], names: list[str], table: Table) -> tuple[Any, list[str]]:
    """The column or columns that the names stand for, and the stems that tell them apart."""
    found = spread(names, table, split=kind.several_scores)
    columns, stems = [column for column, _ in found], [stem for _, stem in found]
    if kind.several_scores or (len(columns) > 1 and kind.name == "gate"):
        return columns, stems
    if len(columns) > 1:
        raise InputError(
            f"A {kind.name} reads one score (--score), not {listed(columns)}. For several, give "
            "--kind gate, multiclass, ensemble, cascade or shortlist, or call that kind's function."
        )
    return columns[0], stems


def _predicted_column(name: Any, table: Table | None) -> str | None:
    if name is None:
        return None
    if table is None or not isinstance(name, str):
        raise InputError(
            "predicted must be the name of a column of data=, because the rule reads that column "
            "again whenever it decides."
        )
    if table.predicted not in (None, name):
        raise InputError(f"predicted is {shown(name)}, but the File's is {shown(table.predicted)}.")
    table.resolve(name)
    return name
