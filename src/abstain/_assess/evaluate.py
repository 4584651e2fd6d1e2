"""`evaluate`: what a rule does on labelled rows."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np

from abstain._assess.measures import Evaluation
from abstain._assess.outcomes import outcomes_of
from abstain._errors import Confirm, InputError, UnknownLabelError, confirmable, listed, shown, warn
from abstain._goals import checks
from abstain._goals.costs import Costs
from abstain._goals.limits import checked_costs, costs_of
from abstain._io.arrays import Place
from abstain._io.columns import Coded
from abstain._io.frames import opened
from abstain._progress import progress
from abstain._rows.base import Rows
from abstain._rows.given import Classes, Given
from abstain._rows.in_memory import MemoryRows
from abstain._rows.inputs import several
from abstain._rows.labels import as_written, find, two_classes
from abstain._rows.opening import open_rows
from abstain._rules.deciding.queue import Queue
from abstain._rules.deciding.scale import CHECKED_ROWS
from abstain._rules.interface import Policy
from abstain._rules.policy import OVERFLOW, Queued
from abstain._rules.rule import Rule

UNGROUPED = "The rule is for rows in groups, and these rows have none. Give groups (--groups)."


@progress("Evaluating")
@confirmable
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
    label_weight: Any = None,
    capacity: int | None = None,
    per: Any = None,
    row_id: Any = None,
    by: Any = None,
    groups: Any = None,
    confirm: Confirm = None,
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
        prevalence: The share of positives to reweight these rows to. It defaults to the one that
            the rule was fitted for, unless the rows are a log.
        confidence: The level of the intervals.
        label_weight: Says that the rows are a log, of which only some were chosen for labelling,
            as `Decisions.label_weight` tells. A row of weight 0 needs no label.
        capacity: Replay the rows through a queue of this size, as in `Rule.decide`.
        per: The values, such as days, for each of which the capacity holds.
        row_id: The ids that a randomized rule needs in order to be replayed.
        by: A category for each row. The result's `by` then has an evaluation for each.
            `Segments` default to their own column. If the data lacks that column, they decide by
            these categories too.
        groups: Each row's document, patient or customer. The intervals then allow for the rows of
            one being alike. It defaults to the column that the rule was fitted with.
        confirm: The name that a refusal gave, or a list of them, if the input is as you mean it.

    Examples:
        >>> from abstain import Window
        >>> result = evaluate(Window(12, 20), [0, 0, 1, 0, 1, 1, 1], [8, 11, 12, 15, 19, 20, 26])
        >>> result.npv, result.ppv, round(result.abstention, 3)
        (1.0, 1.0, 0.429)
    """
    confidence = checks.level("confidence", confidence)
    queue = Queue.of(checked_rule(rule).labels, capacity, per)
    ids = None if capacity is None else row_id
    costs = checked_costs(costs) or costs_of(rule.goal)
    given = given_for(
        rule,
        y_true,
        y_score,
        data,
        pos_label,
        costs,
        queue,
        per=per,
        row_id=ids,
        by=by,
        groups=groups,
    )
    weights = {"sample_weight": sample_weight, "label_weight": label_weight}
    given = replace(given, usual_prevalence=rule._record.prevalence)
    given = replace(given, prevalence=prevalence, **weights)

    def measured(rule: Rule, rows: Rows) -> Evaluation:
        check_scale(rule, rows)
        return measure_by_segment(*replayed(rule, rows, queue), costs, confidence)

    try:
        with open_rows(given, queue.in_place_from) as rows:
            return measured(rule, rows)
    except UnknownLabelError as error:
        if not rule._takes_other_classes:
            error.args = (f"{error}{rule._judging.label_advice}",)
            raise
    # Looking for other classes first would cost rows in place a second pass every time.
    given = replace(given, classes=_classes_for(rule, pos_label, others=True))
    with open_rows(given, queue.in_place_from) as rows:
        return measured(knowing_classes(rule, rows), rows)


def measure(
    rules: Sequence[Policy], rows: Rows, costs: Costs | None, confidence: float = 0.95
) -> list[Evaluation]:
    """`evaluate` for each of some rules, on rows that are open."""
    pairs = zip(rules, outcomes_of(rules, rows, costs), strict=True)
    return [Evaluation(rule, outcomes, costs, confidence) for rule, outcomes in pairs]


def measure_by_segment(
    rule: Policy, rows: Rows, costs: Costs | None, confidence: float
) -> Evaluation:
    """`measure` for one rule, and for each segment if the rows have any."""
    [result] = measure([rule], rows, costs, confidence)
    if isinstance(rows, MemoryRows):
        result.unseen = rule._unseen(rows.cases)
        result.stages = rule._judging.stages(rows, rule._actions)
        result.by = {
            key: measure([rule], own, costs, confidence)[0] for key, own in rows.segments()
        }
    return result


def replayed(rule: Rule, rows: Rows, queue: Queue) -> tuple[Policy, Rows]:
    """What is done with the rows when the rule's abstentions go through the queue."""
    if queue.capacity is None:
        return rule, rows
    assert isinstance(rows, MemoryRows)
    marks = np.zeros(len(rows))
    marks[queue.overflow(rule, rows.cases, rule._actions(rows.cases))] = 1
    cases = replace(rows.cases, columns={**rows.columns, OVERFLOW: marks})
    return Queued(rule), replace(rows, cases=cases)


def knowing_classes(rule: Rule, rows: Rows) -> Rule:
    """The rule, told of any classes in these rows that its model has no score for."""
    classes = rows.classes_now() if rule._takes_other_classes else ()
    new = classes[len(rule._judging.classes) :]
    if not new:
        return rule
    warn(
        f"Some rows have a label that is none of the model's classes: {listed(new)}. Any answer "
        "to such a row counts as wrong."
    )
    return rule._with(others=classes[len(rule.labels) :])


def check_scale(rule: Rule, rows: Rows) -> None:
    """Refuse scores that are on another scale than the rule's."""
    if rule._record.scales:
        some = rows.some_cases(CHECKED_ROWS)
        for note in rule._doubts_of_scale(some, rule._members[0][1]._actions(some)):
            note.tell()


def checked_rule(rule: object) -> Rule:
    """Refuses anything else, such as an estimator or the path of a rule file."""
    if not isinstance(rule, Rule):
        raise InputError(f"rule must be a rule, from fit or load, not {shown(rule)}.")
    return rule


def given_for(
    rule: Rule,
    y_true: Any,
    y_score: Any,
    data: Any,
    pos_label: Any,
    costs: Costs | None = None,
    queue: Queue | None = None,
    labelled: bool = True,
    other_classes: bool = False,
    **categories: Any,
) -> Given:
    """The rows to judge a rule on. Columns and costs default to those that it was fitted with.

    With `other_classes`, a rule on many classes takes labels that it does not know. The caller
    then passes the open rows to `knowing_classes`.
    """
    costs = checked_costs(costs) or costs_of(checked_rule(rule).goal)
    labels = label_inputs(checked_rule(rule), y_true, data) if labelled else {}
    if queue and queue.capacity is not None and categories.get("row_id") is None:
        categories["row_id"] = getattr(data, "row_id", None)  # that of a `Log`
    by, own = categories.get("by"), rule._reads.by
    if own and by is not None and data is not None and not (isinstance(by, str) and by == own):
        with opened(data) as table, suppress(InputError):
            # Beside the rule's own column, `by` only splits the results.
            categories["segment"] = table and table.resolve(own)
    if "groups" in categories:
        categories["groups"] = groups_for(rule, categories["groups"], data)
        if categories["groups"] is None and rule._record.is_grouped:
            warn(f"{UNGROUPED} Otherwise every row is taken to be independent.")
    given = rule._given(y_score, data, queue or Queue(), every=True, **categories)
    splitting = {key: categories.get(key) for key in ("by", "groups")}
    splitting = {key: value for key, value in splitting.items() if value is not None}
    return replace(
        given,
        labels=labels,
        classes=_classes_for(rule, pos_label, other_classes and rule._takes_other_classes),
        graded=[key for key, flag in zip(labels, rule._record.graded, strict=False) if flag],
        costs=costs,
        categories={**splitting, **given.categories},
    )


def groups_for(rule: Rule, groups: Any, data: Any) -> Any:
    """The user's groups, or else the column of them that the rule remembers, if the data has it."""
    column = rule._record.group_column
    if groups is None and column is not None:
        with opened(data) as table, suppress(InputError):
            return table and table.resolve(column)
    return groups


def label_inputs(rule: Rule, y_true: Any, data: Any) -> dict[str, Any]:
    """The user's labels as one argument for each column."""
    if y_true is None:
        if data is None or not rule.label_columns:
            raise InputError("Pass the true labels as y_true, or name their column (--label).")
        y_true = rule.label_columns[0] if rule._judging.label_width == 1 else rule.label_columns
    if rule._judging.label_width == 1:
        return {"y_true": y_true}
    try:
        labels = several(y_true, "y_true", rule.label_columns)
        if len(labels) != rule._judging.label_width:
            raise InputError(
                f"y_true needs {rule._judging.label_width} columns, and has {len(labels)}."
            )
    except InputError as error:
        raise InputError(f"{error}{rule._judging.columns_advice}") from None
    return labels


def _classes_for(rule: Rule, pos_label: Any, others: bool) -> Classes:
    """How the labels of new rows map to a rule's classes."""

    def classes(column: Coded, what: str, place: Place) -> Sequence[Any]:
        known = rule._judging.classes
        if pos_label is None or not column.values:
            known = tuple(as_written(column, known))
            new = [value for value in column.values if find(value, known, column.from_text) is None]
            # If no label is a class, that is a slip.
            return (*known, *new) if others and len(new) < len(column.values) else known
        if len(known) != 2:
            raise InputError(f"pos_label needs a rule for two classes; this has {len(known)}.")
        if rule.goal is not None and find(pos_label, known, column.from_text) == 0:
            raise InputError(
                f"pos_label is {shown(pos_label)}, which this rule was fitted to call negative."
            )
        return two_classes(column, pos_label, what, place)

    return classes
