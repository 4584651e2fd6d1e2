"""Finding the scores that a rule reads among the user's arguments."""

from __future__ import annotations

from collections.abc import Sequence
from numbers import Real
from typing import TYPE_CHECKING, Any

from abstain._errors import InputError, listed, shown
from abstain._rules.decisions import Decisions
from abstain._sources.frames import opened
from abstain._sources.inputs import cost_inputs, cost_key, gather, several
from abstain._sources.predicted import of_positive, predicted_column
from abstain._sources.table import spelling

if TYPE_CHECKING:
    from abstain._rules.rule import Rule


def score_names(rule: Rule, columns: str | Sequence[str] | None, data: Any = None) -> list[str]:
    """The score columns to read from `data`: those given, or else those remembered."""
    names = [columns] if isinstance(columns, str) else list(columns or rule.score_columns)
    if not names:
        raise InputError("This rule does not remember a score column, so name one (--score).")
    if len(names) != rule._width or not all(isinstance(name, str) for name in names):
        raise InputError(
            f"This rule reads {rule._width} score column(s) by name, not {listed(names)}."
        )
    _check_predicted(rule, names, data)
    return names


def score_inputs(rule: Rule, y_score: Any, data: Any) -> dict[str, Any]:
    """The user's scores as one argument for each column, for `gather`."""
    if y_score is None:
        if data is None:
            raise InputError("Pass the scores as y_score, or pass data= that holds them.")
        y_score = score_names(rule, None, data)
    if rule._width > 1:
        scores = several(y_score, "y_score", rule.score_columns)
    elif isinstance(y_score, Real):
        scores = {"y_score": [y_score]}
    else:
        one_name = isinstance(y_score, list | tuple) and [*map(type, y_score[:2])] == [str]
        scores = {"y_score": y_score[0] if one_name and data is not None else y_score}
    if len(scores) != rule._width:
        known = f" ({listed(rule.score_columns)})" if rule.score_columns else ""
        raise InputError(
            f"This rule reads {rule._width} score columns{known}; y_score has {len(scores)}."
        )
    _check_predicted(rule, [name for name in scores.values() if isinstance(name, str)], data)
    return scores


def decide(rule: Rule, y_score: Any, data: Any, row_id: Any = None) -> Decisions:
    """See `Rule.decide`."""
    keys = score_inputs(rule, y_score, data)
    with opened(data) as table:
        labels = {"row_id": row_id, "predicted": predicted_column(table)}
        inputs = gather(
            table,
            keys | cost_inputs(table, rule._extra_columns),
            {key: value for key, value in labels.items() if value is not None},
        )
        scores = [inputs.numbers[key] for key in keys]
        if answers := inputs.labels.get("predicted"):
            scores = [of_positive(s, answers, rule._classes, inputs.place) for s in scores]
    columns = {name: inputs.numbers[cost_key(name)] for name in rule._extra_columns}
    actions = rule._actions(scores, columns, inputs.labels.get("row_id"))
    return Decisions(actions, rule.labels, rule._missing(scores, actions))


def _check_predicted(rule: Rule, names: Sequence[str], data: Any) -> None:
    """A probability of the predicted class must not be taken for that of the positive one."""
    if predicted_column(data):
        if not rule._is_binary:
            raise InputError(
                "predicted (--predicted) is for the probability of one of two classes, which is "
                "not what this rule reads. Leave it out."
            )
    elif (column := rule._record.predicted) is not None:
        for name in names:
            if spelling(name) in map(spelling, rule.score_columns):
                raise InputError(
                    f"When this rule was fitted, {shown(name)} was the probability of the class "
                    f"in the column {shown(column)}. Read the file that way again, with "
                    f"--predicted or File(..., predicted={shown(column)}), or name another column "
                    f"that holds the probability of {shown(rule.labels[1])}."
                )
