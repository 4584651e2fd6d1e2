"""`evaluate`: what a rule does on labelled rows."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from abstain._assess.measures import Evaluation
from abstain._assess.outcomes import outcomes_of
from abstain._errors import InputError, shown
from abstain._goals import checks
from abstain._goals.costs import Costs
from abstain._goals.limits import checked_costs, costs_of
from abstain._io.arrays import Place
from abstain._io.frames import opened
from abstain._io.table import Coded
from abstain._rows.inputs import several
from abstain._rows.labels import as_written, find, two_classes
from abstain._rows.loaded import Classes, Rows, read_rows
from abstain._rows.opening import out_of_core
from abstain._rules.reading import score_inputs
from abstain._rules.rule import Rule

if TYPE_CHECKING:
    from abstain._rows.in_place.rows import LargeRows


def evaluate(
    rule: Rule,
    y_true: Any = None,
    y_score: Any = None,
    *,
    costs: Costs | None = None,
    data: Any = None,
    pos_label: Any = None,
    sample_weight: Any = None,
    prevalence: float | None = None,
    confidence: float = 0.95,
) -> Evaluation:
    """Measure a rule on labelled rows. For an honest figure, use rows it was not fitted on.

    A row without a score counts as an abstention.

    Args:
        rule: Any rule.
        y_true: Each row's true label. For a gate or a cascade, whether each answer was correct.
            With `data` it is a column's name, and defaults to the rule's `label_columns`.
        y_score: Each row's score or scores. Likewise, and defaults to `score_columns`.
        costs: The prices; by default those of the rule's goal.
        data: A data frame, a path or a `File`. A big file or a lazy frame is not loaded.
        pos_label: The positive label, if these rows name their classes unlike the rule.
        sample_weight: How much each row counts.
        prevalence: The share of positives to reweight these rows to.
        confidence: The level of the intervals.

    Examples:
        >>> from abstain import Window
        >>> result = evaluate(Window(12, 20), [0, 0, 1, 0, 1, 1, 1], [8, 11, 12, 15, 19, 20, 26])
        >>> result.npv, result.ppv, round(result.abstention, 3)
        (1.0, 1.0, 0.429)
    """
    confidence = checks.level("confidence", confidence)
    costs = checked_costs(costs) or costs_of(checked_rule(rule).goal)
    options = {"pos_label": pos_label, "sample_weight": sample_weight, "prevalence": prevalence}
    with opened(data) as table:
        if large := large_rows_for(rule, y_true, y_score, data=table, costs=costs, **options):
            from abstain._rows.in_place.actions import Actions

            outcomes = Actions(large, [rule], rule._prices(costs)).outcomes()
            return Evaluation(rule, outcomes, costs, confidence)
        rows = rows_for(rule, y_true, y_score, data=table, costs=costs, **options)
    return measure(rule, rows, costs, confidence)


def measure(rule: Rule, rows: Rows, costs: Costs | None, confidence: float = 0.95) -> Evaluation:
    """`evaluate` on rows that have been read."""
    return Evaluation(rule, outcomes_of(rule, rows, rule._prices(costs)), costs, confidence)


def checked_rule(rule: object) -> Rule:
    """`rule`, if it is one."""
    if not isinstance(rule, Rule):
        raise InputError(f"rule must be a rule, from fit or load, not {shown(rule)}.")
    return rule


def rows_for(
    rule: Rule, y_true: Any, y_score: Any, *, data: Any, pos_label: Any = None, **options: Any
) -> Rows:
    """The rows to judge a rule on, in the rule's own classes. `options` are `read_rows`'s."""
    rows = read_rows(
        label_inputs(checked_rule(rule), y_true, data),
        score_inputs(rule, y_score, data),
        classes_for(rule, pos_label),
        data=data,
        columns=rule._extra_columns,
        missing_scores=True,
        **options,
    )
    return replace(rows, classes=rule._classes)


def large_rows_for(
    rule: Rule, y_true: Any, y_score: Any, *, data: Any, pos_label: Any = None, **options: Any
) -> LargeRows | None:
    """`rows_for` without loading the rows, if `data`, an open table, should stay where it is."""
    if not out_of_core(data):
        return None
    labels = label_inputs(checked_rule(rule), y_true, data)
    scores = score_inputs(rule, y_score, data)
    if not out_of_core(data, *labels.values(), *scores.values(), options.get("sample_weight")):
        return None
    from abstain._rows.in_place.rows import LargeRows

    classes, columns = classes_for(rule, pos_label), rule._extra_columns
    return LargeRows(data, labels, scores, classes, columns=columns, missing_scores=True, **options)


def label_inputs(rule: Rule, y_true: Any, data: Any) -> dict[str, Any]:
    """The user's labels as one argument for each column."""
    if y_true is None:
        if data is None or not rule.label_columns:
            raise InputError("Pass the true labels as y_true, or name their column (--label).")
        y_true = rule.label_columns[0] if rule._label_width == 1 else rule.label_columns
    if rule._label_width == 1:
        return {"y_true": y_true}
    try:
        labels = several(y_true, "y_true", rule.label_columns)
        if len(labels) != rule._label_width:
            raise InputError(f"y_true needs {rule._label_width} columns, and has {len(labels)}.")
    except InputError as error:
        raise InputError(f"{error} A cascade takes whether each stage was right.") from None
    return labels


def classes_for(rule: Rule, pos_label: Any) -> Classes:
    """How the labels of new rows map to a rule's classes."""

    def classes(column: Coded, what: str, place: Place) -> Sequence[Any]:
        known = rule._classes
        if pos_label is None:
            return as_written(column, known)
        if len(known) != 2:
            raise InputError(f"pos_label needs a rule for two classes; this has {len(known)}.")
        if rule.goal is not None and find(pos_label, known, column.from_text) == 0:
            raise InputError(
                f"pos_label is {shown(pos_label)}, which this rule was fitted to call negative."
            )
        return two_classes(column, pos_label, what, place)

    return classes
