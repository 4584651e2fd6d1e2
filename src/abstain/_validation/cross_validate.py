"""`cross_validate`: what fitting delivers on new rows, beside what simpler rules would."""

from __future__ import annotations

from contextlib import suppress
from dataclasses import replace
from typing import Any

from abstain._assess.figures import MEASURES, show
from abstain._assess.held_out import HeldOut
from abstain._assess.influence import Part
from abstain._backends.ops import ABSTAIN
from abstain._errors import InfeasibleError, InputError, Note, unknown, warned
from abstain._fit.baselines import baselines_of
from abstain._fit.cascade import are_stages, from_stages
from abstain._fit.classes.reading import if_unknown
from abstain._fit.entry import open_problem
from abstain._fit.problem import Problem
from abstain._fit.remarks import if_few
from abstain._goals import checks
from abstain._goals.limits import FLOORS, Goal, Target, confidence_of, costs_of
from abstain._kinds import KINDS
from abstain._progress import in_turn, progress
from abstain._rules.policy import Constant
from abstain._rules.rule import Rule
from abstain._text import percent
from abstain._validation.folds import Folds, folds_of, times_in
from abstain._validation.result import CrossValidation

_COUNTS = ("few_rows", "unknown_class")
QUICK_CELLS = 200_000
"""Rows times score columns that are cross-validated in about a second."""

QUICK_SEGMENTS = 100


@progress("Cross-validating")
def cross_validate(
    y_true: Any,
    y_score: Any = None,
    goal: Any = None,
    *,
    kind: str = "window",
    cv: Any = 5,
    groups: Any = None,
    by: Any = None,
    confidence: float = 0.95,
    **options: Any,
) -> CrossValidation:
    """Estimate what a goal and a method deliver on rows that they were not fitted on.

    The rows are dealt into folds, evenly by class. Each fold is decided by a rule fitted on the
    others, and likewise by the best single threshold and the best constant rule.

    Args:
        y_true: Each row's true label, as for the kind's fitting function. For a cascade, give
            the list of `Stage` and then the goal: `cross_validate(stages, goal)`.
        y_score: Each row's score or scores, likewise.
        goal: A `Costs`, a `Budget` or a `Target`.
        kind: `"window"` for `fit`, or the end of another fitting function's name, such as
            `"gate"` for `fit_gate`.
        cv: The number of folds, a scikit-learn splitter, or pairs of positions to fit on and to
            test on. Or each row's time, for forward validation: the rows are cut into six blocks of
            whole periods, and each block after the first is decided by a rule fitted on the
            earlier ones.
        groups: Each row's group, such as its patient, or the name of a column of `data`. A group
            stays within one fold, and the intervals allow for its rows being alike. With fewer
            groups than folds, one group is left out at a time. A splitter is passed the groups.
        by: A category for each row, as for `fit`. The result's `by` then has each segment's
            figures, and its `baselines` have the `"pooled"` rule.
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
    if are_stages(y_true):
        if kind not in ("window", "cascade") or (y_score is not None and goal is not None):
            extra = "y_score" if kind in ("window", "cascade") else "kind"
            raise InputError(f"A list of Stage describes the whole cascade: leave out {extra!r}.")
        kind, goal = "cascade", y_score if goal is None else goal
        y_true, y_score, options = from_stages(y_true, options)
    if kind not in KINDS:
        raise unknown("kind", kind, KINDS)
    folded_by = {"groups": groups, "time": times_in(cv)}
    options["by"] = by
    opening = open_problem(
        KINDS[kind], y_true, y_score, goal, options, folded_by=folded_by, in_memory=True
    )
    with opening as problem, warned() as notes:
        return cross_validate_problem(problem, cv, confidence, notes)


def cross_validate_problem(
    problem: Problem,
    cv: Any = 5,
    confidence: float = 0.95,
    notes: list[Note] | None = None,
) -> CrossValidation:
    """`cross_validate` on rows that have been read. What to warn of is added to `notes`."""
    confidence = checks.level("confidence", confidence)
    notes = [] if notes is None else notes
    folds = folds_of(problem.loaded, cv, problem.random_state)
    notes += if_few(folds.rows, "cross-validation")
    if problem.kind.rules[0]._takes_other_classes:
        notes += if_unknown(folds.rows)
    parts = _fitted(problem, folds, notes)
    baselines: dict[str, list[Part]] = {"threshold": [], "constant": []}
    for (where, rule), split in zip(parts, folds.splits, strict=True):
        found = baselines_of(replace(problem, rows=folds.training(split)), rule)
        for own, baseline in zip(baselines.values(), found, strict=True):
            own.append(Part(where, baseline))
    if problem.pooled is not problem:
        with suppress(InfeasibleError):
            baselines = {"pooled": _fitted(problem.pooled, folds, []), **baselines}
    return CrossValidation(problem, folds, parts, baselines, confidence)


def is_quick(problem: Problem) -> bool:
    """Whether to cross-validate unasked: the rows are enough to tell something, and not many."""
    rows = problem.loaded
    count = len(rows.with_weight())
    effort = problem.kind.effort(problem)
    by = rows.cases.categories.get("by")
    segments = len(by.values) if by else 1
    if segments > QUICK_SEGMENTS:
        return False
    effort *= max(1, segments / 10)
    return bool(count >= 20 and len(rows) * len(rows.scores) * effort <= QUICK_CELLS)


def better_method(problem: Problem, result: CrossValidation) -> str | None:
    """A sentence naming a method that beats the problem's by more than noise, on the same folds."""
    goal = problem.goal
    if confidence_of(goal) is not None:
        return None
    wanted = ["exact", "smooth"]
    if problem.loaded.columns and not isinstance(goal, Target):
        wanted.append("expected_cost")
    rivals = [
        method for method in wanted if method in problem.kind.methods and method != problem.method
    ]
    measure = "abstention" if isinstance(goal, Target) else result.measure
    wins = []
    for method in rivals:
        try:
            parts = _fitted(replace(problem, method=method, is_auto=False), result._folds, [])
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


def _fitted(problem: Problem, folds: Folds, notes: list[Note]) -> list[Part]:
    """For each fold, the rule fitted on the others. Where there is none, the fold abstains.

    Every fold has the method that was chosen for all the rows, since that rule is the one to ship.
    """
    rules: dict[int, Rule] = {}
    failures = []
    for fold, split in enumerate(in_turn("Fitting the folds", folds.splits)):
        own: list[Note] = []
        try:
            rules[fold] = replace(problem, rows=folds.training(split)).solve(own, for_fold=True)
        except InfeasibleError as error:
            failures.append(error)
        # The first fold's doubts about the input stand for all, but not its counts.
        notes += [n for n in own if n.code == "one_side" or (not fold and n.code not in _COUNTS)]
    if not rules:
        raise failures[0]._prefixed(
            f"The goal cannot be met in any of the {len(folds.splits)} folds. In the first, "
            f"fitted on {len(folds.training(folds.splits[0])):,} rows:"
        )
    some = next(iter(rules.values()))
    return [
        Part(where, rules[fold]) if fold in rules else Part(where, Constant(some, ABSTAIN))
        for fold, where in enumerate(folds.places)
    ]
