"""`evaluate`: what a rule does on labelled rows."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any, TypeVar

from abstain._assess.fitting_rows import refuse_fitting_rows
from abstain._assess.measures import Evaluation
from abstain._assess.outcomes import outcomes_of
from abstain._assess.queued import replayed
from abstain._assess.saving import Side, saving_of
from abstain._errors import Confirm, InputError, UnknownLabelError, confirmable, listed, shown, warn
from abstain._goals import checks
from abstain._goals.costs import Costs
from abstain._goals.limits import checked_costs, costs_of
from abstain._io.arrays import Place, name_of
from abstain._io.columns import Coded
from abstain._io.frames import column_in, opened
from abstain._io.log import Log
from abstain._io.table import Table
from abstain._progress import progress
from abstain._rows.base import Rows
from abstain._rows.given import Classes, Given
from abstain._rows.in_memory import MemoryRows
from abstain._rows.inputs import column_names, several
from abstain._rows.labels import as_written, find, two_classes
from abstain._rows.logs import last_complete, logged_columns
from abstain._rows.opening import open_rows
from abstain._rules.deciding.queue import Queue
from abstain._rules.deciding.reading import check_order
from abstain._rules.deciding.scale import CHECKED_ROWS
from abstain._rules.interface import Policy
from abstain._rules.rule import Rule

_T = TypeVar("_T")

UNGROUPED = "The rule is for rows in groups, and these rows have none. Give groups (--groups)."
_UNQUEUED = (
    "The log's queue was full at times, but the saving compares the rules as if every abstention "
    "had been reviewed. To put both through a queue, give capacity and per (--capacity, --per)."
)
_FLATTERED = (
    "They flatter it, so compare the two rules on rows that neither was fitted on, such as later "
    "days (--since)."
)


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
    against: Rule | None = None,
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
        data: A data frame, a path, a `File` or a `Log`. A big file or a lazy frame is not loaded.
        pos_label: The positive label, if these rows name their classes unlike the rule.
        sample_weight: How much each row counts.
        prevalence: The share of positives to reweight these rows to. It defaults to the one that
            the rule was fitted for, unless the rows are a log.
        confidence: The level of the intervals.
        label_weight: In a log, how many rows each label stands for. A row of weight 0 needs no
            label. It defaults to the column that `Rule.assign` wrote.
        capacity: Replay the rows through a queue of this size, as in `Rule.decide`. By default,
            the rows that `Rule.assign` marked as `overflow` count as the guesses that they got.
        per: The values, such as days, for each of which the capacity holds.
        row_id: The ids that a randomized rule needs in order to be replayed.
        by: A category for each row. The result's `by` then has an evaluation for each.
            `Segments` default to their own column. If the data lacks that column, they decide by
            these categories too.
        groups: Each row's document, patient or customer. The intervals then allow for the rows of
            one being alike. It defaults to the column that the rule was fitted with.
        against: Another rule, such as the one in use. The result's `saving` is its cost less that
            of `rule`, at the same prices. It reads its own score columns, if it has others. Both
            go through a queue if there is a `capacity`, and otherwise neither does.
        confirm: The name that a refusal gave, or a list of them, if the input is as you mean it.

    Examples:
        >>> from abstain import Window
        >>> result = evaluate(Window(12, 20), [0, 0, 1, 0, 1, 1, 1], [8, 11, 12, 15, 19, 20, 26])
        >>> result.npv, result.ppv, round(result.abstention, 3)
        (1.0, 1.0, 0.429)
    """
    confidence = checks.level("confidence", confidence)
    queue = Queue.of(checked_rule(rule).labels, capacity, per)
    costs = checked_costs(costs) or costs_of(rule.goal)
    weights = {"sample_weight": sample_weight, "label_weight": label_weight}
    usual_prevalence = rule._record.prevalence
    categories = {"per": per, "row_id": None if capacity is None else row_id, "groups": groups}
    with opened(data) as table:

        def described(rule: Rule, y_true: Any, y_score: Any, by: Any) -> Given:
            given = given_for(
                rule, y_true, y_score, table, pos_label, costs, queue, by=by, **categories
            )
            given = replace(given, usual_prevalence=usual_prevalence)
            return replace(given, prevalence=prevalence, **weights)

        given = described(rule, y_true, y_score, by)
        may_wait = given.is_log or "label_weight" in logged_columns(table, label_weight)
        if table is not None and table.time and may_wait:
            given = replace(given, categories={**given.categories, "time": table.time})
        given = replace(given, chosen_only=True, in_memory=given.in_memory or against is not None)

        def side(rule: Rule, rows: Rows) -> Side:
            if rule._record.rows:
                refuse_fitting_rows(rule, rows, measure([rule], rows, costs)[0], _FLATTERED)
            policy, rows = (rule, rows) if capacity is None else replayed(rule, rows, queue)
            assert isinstance(rows, MemoryRows)
            return Side(policy, rows)

        def measured(rule: Rule, rows: Rows) -> Evaluation:
            result = measure_by_segment(*replayed(rule, rows, queue), costs, confidence)
            if against is not None:
                columns = _columns_for(checked_rule(against), rule, y_true, y_score, table)
                other = replace(described(against, *columns, by), in_memory=True, repeated=True)
                old = _judged(against, other, queue, pos_label, side)
                if result.overflow and capacity is None:
                    warn(_UNQUEUED)
                result._compare(saving_of(side(rule, rows), old, costs, confidence))
            return result

        return _judged(rule, given, queue, pos_label, measured)


def _judged(
    rule: Rule, given: Given, queue: Queue, pos_label: Any, judge: Callable[[Rule, Rows], _T]
) -> _T:
    """What `judge` makes of the open rows, and of the rule once it knows their classes."""
    try:
        with open_rows(given, queue.in_place_from) as rows:
            check_scale(rule, rows)
            return judge(rule, rows)
    except UnknownLabelError as error:
        if not rule._takes_other_classes:
            error.args = (f"{error}{rule._judging.label_advice}",)
            raise
    # Looking for other classes first would cost rows in place a second pass every time.
    given = replace(given, classes=_classes_for(rule, pos_label, others=True))
    with open_rows(given, queue.in_place_from) as rows:
        rule = knowing_classes(rule, rows)
        check_scale(rule, rows)
        return judge(rule, rows)


def _columns_for(
    other: Rule, rule: Rule, y_true: Any, y_score: Any, table: Table | None
) -> tuple[Any, Any]:
    """The labels and the scores for a rule that is compared with `rule`.

    A rule that remembers other scores reads those. It then reads its own labels too, if they say
    whether its model was right.
    """
    if y_true is None:
        y_true = rule.label_columns[0] if len(rule.label_columns) == 1 else rule.label_columns
    if not other.score_columns or other.score_columns == rule.score_columns:
        return y_true, list(rule.score_columns) if y_score is None else y_score
    if table is None and not rule.score_columns:
        return y_true, y_score
    if table is None:
        raise InputError(
            f"The rule to compare against reads other scores, {listed(other.score_columns)}. Pass "
            "data= that has the columns of both."
        )
    has_own_labels = other.label_columns and not other._judging.named_classes
    return None if has_own_labels else y_true, None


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
        time = rows.cases.categories.get("time")
        if rows.log and result.pending and time:
            result._complete_until = last_complete(rows.log, time, rows.cases.place)
        result.stages = rule._judging.stages(rows, rule._actions)
        result.by = {
            key: measure([rule], own, costs, confidence)[0] for key, own in rows.segments()
        }
    return result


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
    labels = label_inputs(rule, y_true, data) if labelled else {}
    if queue and queue.capacity is not None:
        if categories.get("row_id") is None:
            categories["row_id"] = getattr(data, "row_id", None)  # that of a `Log`
        if categories.get("per") is None and isinstance(data, Log | Table) and data.time:
            raise InputError(
                "The whole log would share one capacity. Give per (--per), the column of days or "
                "shifts for each of which it holds."
            )
    by, own = categories.get("by"), rule._reads.by
    if own and by is not None and data is not None and not (isinstance(by, str) and by == own):
        categories["segment"] = column_in(data, own)  # beside it, `by` only splits the results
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
        reads_queue=queue is not None and queue.capacity is None,
        categories={**splitting, **given.categories},
    )


def groups_for(rule: Rule, groups: Any, data: Any) -> Any:
    """The user's groups, or else the column of them that the rule remembers, if the data has it."""
    return column_in(data, rule._record.group_column) if groups is None else groups


def label_inputs(rule: Rule, y_true: Any, data: Any) -> dict[str, Any]:
    """The user's labels as one argument for each column."""
    if y_true is None:
        if data is None or not rule.label_columns:
            raise InputError("Pass the true labels as y_true, or name their column (--label).")
        y_true = rule.label_columns[0] if rule._judging.label_width == 1 else rule.label_columns
    if rule._judging.label_width == 1:
        return {"y_true": y_true}
    names = column_names(y_true)
    if names and sorted(names) == sorted(rule.label_columns):  # as the scores are put in order
        y_true = rule.label_columns
    try:
        labels = several(y_true, "y_true", rule.label_columns)
        if len(labels) != rule._judging.label_width:
            raise InputError(
                f"y_true needs {rule._judging.label_width} columns, and has {len(labels)}."
            )
    except InputError as error:
        raise InputError(f"{error}{rule._judging.columns_advice}") from None
    if rule._reads.classes and y_true is not rule.label_columns:
        names = names or [name_of(column) or "" for column in labels.values()]
        check_order(names, rule.label_columns or rule._reads.classes)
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
