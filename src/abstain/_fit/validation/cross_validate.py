"""`cross_validate`: what fitting delivers on new rows, beside what simpler rules would."""

from __future__ import annotations

import warnings
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from inspect import signature
from typing import Any

import numpy as np

from abstain._assess.held_out import HeldOut, Part
from abstain._assess.measures import MEASURES, show
from abstain._backends.ops import ABSTAIN
from abstain._errors import InfeasibleError, InputError, unknown, warn
from abstain._fit.baselines import best_constant, best_threshold
from abstain._fit.problem import Problem, module_of
from abstain._fit.validation.folds import deal, read_groups
from abstain._fit.validation.result import CrossValidation
from abstain._fit.window.methods import warn_if_few
from abstain._goals import checks
from abstain._goals.limits import FLOORS, Goal, Target, confidence_of, costs_of
from abstain._goals.prices import prices_of
from abstain._rows.inputs import warn_if_reordered
from abstain._rows.loaded import Rows
from abstain._rules.rule import Rule
from abstain._solve.curve.expected_tally import is_table_of_counts
from abstain._text import percent
from abstain._types import Ints

KINDS = ("window", "gate", "multiclass", "ensemble", "cascade")

QUICK_CELLS = 200_000
"""Rows times score columns that are cross-validated in about a second."""


def cross_validate(
    y_true: Any,
    y_score: Any,
    goal: Goal,
    *,
    kind: str = "window",
    cv: int = 5,
    groups: Any = None,
    confidence: float = 0.95,
    **options: Any,
) -> CrossValidation:
    """Estimate what a goal and a method deliver on rows that they were not fitted on.

    The rows are dealt into folds, evenly by class. Each fold is decided by a rule fitted on the
    others, and likewise by the best single threshold and the best constant rule.

    Args:
        y_true: Each row's true label, as for the kind's fitting function. For a cascade, rows x
            stages: whether each stage's answer is correct.
        y_score: Each row's score or scores, likewise.
        goal: A `Costs`, a `Budget` or a `Target`.
        kind: `"window"` for `fit`, or `"gate"`, `"multiclass"`, `"ensemble"` or `"cascade"`.
        cv: The number of folds.
        groups: Each row's group, such as its patient, or the name of a column of `data`. A group
            stays within one fold, and the intervals allow for its rows being alike.
        confidence: The level of the intervals.
        **options: Those of the kind's fitting function, such as `data`, `pos_label`,
            `sample_weight` and `method`. `random_state` also seeds the folds.

    Raises:
        InputError: An argument or a row is wrong.
        InfeasibleError: No rule meets the goal in any fold.

    Examples:
        >>> from abstain import Budget
        >>> y = [0] * 40 + [0, 1] * 10 + [1] * 40
        >>> result = cross_validate(y, range(100), Budget(0.25))
        >>> result.error < result.baselines["threshold"].error
        True
    """
    if kind not in KINDS:
        raise unknown("kind", kind, KINDS)
    problem = _checked_pose(kind, options)(y_true, y_score, goal, **options)
    for name, given in (("y_true", y_true), ("data", options.get("data"))):
        if hasattr(given, "iloc"):
            warn_if_reordered({name: given, "groups": groups})
            break
    codes = None if groups is None else read_groups(groups, options.get("data"), problem.rows)
    return cross_validate_problem(problem, cv, codes, confidence, quiet=False)


def _checked_pose(kind: str, options: Mapping[str, Any]) -> Callable[..., Problem]:
    """The kind's `pose`, if it takes these options and needs no more."""
    module = module_of(kind)
    parameters = signature(getattr(module, "pose_columns", module.pose)).parameters.values()
    taken = {each.name: each for each in parameters if each.kind is each.KEYWORD_ONLY}
    for name in options.keys() - taken.keys():
        raise unknown("option", name, taken, f"cross_validate(kind={kind!r})")
    for name, each in taken.items():
        if each.default is each.empty and name not in options:
            raise InputError(f"cross_validate(kind={kind!r}) needs {name}=.")
    pose: Callable[..., Problem] = module.pose
    return pose


def cross_validate_problem(
    problem: Problem,
    cv: int = 5,
    groups: Ints | None = None,
    confidence: float = 0.95,
    quiet: bool = True,
) -> CrossValidation:
    """`cross_validate` on rows that have been read. `quiet` drops warnings that a fit has given."""
    cv, confidence = checks.whole("cv", cv, 2), checks.level("confidence", confidence)
    problem, groups = _weighty(problem, groups)
    rows = problem.rows
    fold = deal(rows.truth, groups, cv, problem.random_state)
    warn_if_few(rows, "cross-validation")
    if rows.weight is not None and len(rows.scores) == 1 and len(rows.classes) == 2:
        _warn_if_counts(rows)
    held = [(fold == index).nonzero()[0] for index in range(cv)]
    parts = _fitted(problem, held, quiet)
    baselines: dict[str, list[Part]] = {"threshold": [], "constant": []}
    for where, rule, _ in parts:
        rest = _without(problem, where)
        baselines["threshold"].append(Part(where, best_threshold(rest)))
        baselines["constant"].append(
            Part(where, rule, best_constant(rule, rest.rows, rest.goal)[0])
        )
    if rows.prevalence is not None:  # once for all the rows, since a fold may lack a class
        rows = replace(rows, weight=rows.full_weight(), prevalence=None)
    return CrossValidation(problem, rows, parts, baselines, confidence, groups)


def is_quick(problem: Problem) -> bool:
    """Whether to cross-validate unasked: the rows are enough to tell something, and not many."""
    rows = problem.rows
    count = len(rows) if rows.weight is None else np.count_nonzero(rows.weight)
    effort = {"exact": 1, "smooth": 1, "bagged": 20}.get(problem.method, 2)
    return bool(count >= 20 and len(rows) * len(rows.scores) * effort <= QUICK_CELLS)


def better_method(problem: Problem, result: CrossValidation) -> str | None:
    """A sentence naming a method that beats the problem's by more than noise, on the same folds."""
    goal = problem.goal
    if confidence_of(goal) is not None:
        return None
    problem, _ = _weighty(problem, None)
    wanted = ["exact", "smooth"]
    if problem.rows.columns and not isinstance(goal, Target):
        wanted.append("expected_cost")
    rivals = [method for method in wanted if method in problem.methods and method != problem.method]
    measure = "abstention" if isinstance(goal, Target) else result.measure
    wins = []
    for method in rivals:
        try:
            parts = _fitted(replace(problem, method=method), [part.where for part in result._parts])
        except (InfeasibleError, InputError):
            continue
        rival = HeldOut(result._rows, parts, costs_of(goal), result.confidence, result._groups)
        saving = rival._saving(result, measure, 1 - (1 - result.confidence) / len(rivals))
        if saving and saving[1][0] > 0 and _keeps_limits(goal, rival, result):
            wins.append((getattr(rival, measure), method))
    if not wins:
        return None
    (theirs, method), mine = min(wins), getattr(result, measure)
    return (
        f'method="{method}" (--method {method}) would do better: on the same held-out rows its '
        f"{MEASURES[measure]} is {show(measure, theirs)} against {show(measure, mine)}, "
        f"{percent(1 - theirs / mine)} less."
    )


def _warn_if_counts(rows: Rows) -> None:
    if is_table_of_counts(rows.sample(prices_of(None, rows.classes))):
        warn(
            "The rows look like a table of counts by score and label. A fold takes whole rows, "
            "so these results are too gloomy: repeat each row by its count instead."
        )


def _keeps_limits(goal: Goal, rival: HeldOut, result: HeldOut) -> bool:
    """Whether the rival meets each of a target's limits, or misses it by no more."""
    for name, limit in goal._limits.items() if isinstance(goal, Target) else ():
        if name == "improvement":
            name, limit = "cost_per_answer", 0.0
        sign = -1 if name in FLOORS else 1
        theirs, mine = getattr(rival, name), getattr(result, name)
        if theirs is not None and sign * theirs > max(sign * limit, sign * (mine or limit)):
            return False
    return True


def _weighty(problem: Problem, groups: Ints | None) -> tuple[Problem, Ints | None]:
    """The problem without its rows of weight zero, and their groups numbered from 0."""
    if problem.rows.weight is not None and not problem.rows.weight.all():
        kept = problem.rows.weight.nonzero()[0]
        problem = replace(problem, rows=problem.rows.take(kept))
        groups = None if groups is None else groups[kept]
    return problem, None if groups is None else np.unique(groups, return_inverse=True)[1]


def _without(problem: Problem, where: Ints) -> Problem:
    return replace(problem, rows=problem.rows.take(np.delete(np.arange(len(problem.rows)), where)))


def _fitted(problem: Problem, held: Sequence[Ints], quiet: bool = True) -> list[Part]:
    """For each fold, the rule fitted on the others. Where there is none, the fold abstains."""
    rules: dict[int, Rule] = {}
    failures = []
    for fold, where in enumerate(held):
        with warnings.catch_warnings():
            # The first fold's warnings stand for all, but its count of a rare class does not.
            warnings.filterwarnings("ignore", "" if quiet or fold else "Only ", UserWarning)
            try:
                rules[fold] = _without(problem, where).solve()
            except InfeasibleError as error:
                failures.append(error)
    if not rules:
        first = failures[0]
        raise InfeasibleError(
            f"The goal cannot be met in any of the {len(held)} folds. In the first, fitted on "
            f"{len(problem.rows) - len(held[0]):,} rows: {first}",
            reason=first.reason,
            best=first.best,
            rows_needed=first.rows_needed,
        )
    some = next(iter(rules.values()))
    return [
        Part(where, rules[fold]) if fold in rules else Part(where, some, ABSTAIN)
        for fold, where in enumerate(held)
    ]
