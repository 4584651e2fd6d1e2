"""Finding the scores that a rule reads among the user's arguments."""

from __future__ import annotations

from collections.abc import Sequence
from numbers import Real
from typing import TYPE_CHECKING, Any

from abstain._errors import InputError, listed, shown, warn
from abstain._io.arrays import name_of
from abstain._io.frames import opened
from abstain._io.table import spelling
from abstain._rows.inputs import column_names, cost_inputs, cost_key, gather, several
from abstain._rows.predicted import of_positive, predicted_column
from abstain._rules.decisions import Decisions

if TYPE_CHECKING:
    from abstain._rules.rule import Rule


def given_names(columns: Any) -> list[str]:
    """The user's `columns` as a list, which is empty if they named none."""
    if columns is None or (hasattr(columns, "__len__") and not len(columns)):
        return []
    if not (names := column_names(columns)):
        raise InputError(f"Score columns are named by text, such as 'p', not {shown(columns)}.")
    return names


def score_names(rule: Rule, columns: str | Sequence[str] | None, data: Any = None) -> list[str]:
    """Every score column of the rule, in its order: those given, or else those remembered."""
    names = given_names(columns) or list(rule.score_columns)
    if not names:
        raise InputError("This rule does not remember a score column, so name one (--score).")
    if len(names) != rule._width:
        raise InputError(
            f"This rule reads {rule._width} score column(s) by name, not {listed(names)}."
        )
    _check_predicted(rule, names, data)
    given, known = ([*map(spelling, each)] for each in (names, rule.score_columns))
    if not known:
        rule._check_order(names)
    if not known or given == known:
        return names
    if sorted(given) == sorted(known) and len(set(known)) == len(known):
        return [names[given.index(name)] for name in known]
    for index, name in enumerate(given):
        if name in known and name != known[index] and given.count(name) == 1:
            raise InputError(
                f"{shown(names[index])} is in the place of {shown(rule.score_columns[index])}. "
                f"Name the score columns in the order of {listed(rule.score_columns)}."
            )
    if caveat := certificate_caveat(rule, names):
        warn(caveat)
    return names


def certificate_caveat(rule: Rule, names: Sequence[str]) -> str | None:
    """What to say if a certified rule reads other columns than it was certified on."""
    given, known = ([*map(spelling, each)] for each in (names, rule.score_columns))
    if not (rule.certificate and given and known) or given == known:
        return None
    return (
        f"The rule's certificate was issued for {listed(rule.score_columns)}. It holds for "
        f"{listed(names)} only if those are the same model's scores."
    )


def deciding_names(rule: Rule, columns: str | Sequence[str] | None, data: Any = None) -> list[str]:
    """`score_names`, with a column that is read standing in for each that no decision needs."""
    names, reads = score_names(rule, columns, data), rule._reads
    return [name if i in reads or not reads else names[reads[0]] for i, name in enumerate(names)]


def score_inputs(rule: Rule, y_score: Any, data: Any) -> dict[str, Any]:
    """The user's scores as one argument for each column, for `gather`."""
    if data is not None and _are_names(y_score):
        return _keyed(score_names(rule, y_score, data))
    if y_score is None:
        raise InputError("Pass the scores as y_score, or pass data= that holds them.")
    _check_predicted(rule, [], data)
    if rule._width == 1:
        return {"y_score": [y_score] if isinstance(y_score, Real) else y_score}
    scores = several(y_score, "y_score", rule.score_columns)
    if len(scores) != rule._width:
        known = f" ({listed(rule.score_columns)})" if rule.score_columns else ""
        raise InputError(
            f"This rule reads {rule._width} score columns{known}; y_score has {len(scores)}."
        )
    if not rule.score_columns:
        rule._check_order([name_of(column) or "" for column in scores.values()])
    return scores


def decide(rule: Rule, y_score: Any, data: Any, row_id: Any = None) -> Decisions:
    """See `Rule.decide`."""
    by_name = data is not None and _are_names(y_score)
    keys = (
        _keyed(deciding_names(rule, y_score, data))
        if by_name
        else score_inputs(rule, y_score, data)
    )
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
    warn_of_unpriced(rule._unpriced(columns))
    actions = rule._actions(scores, columns, inputs.labels.get("row_id"))
    return Decisions(actions, rule.labels, rule._missing(scores, actions))


def warn_of_unpriced(rows: int) -> None:
    """Tell of abstentions that would otherwise fill a review queue unexplained."""
    if rows:
        warn(f"Rows with a missing, negative or infinite cost, which abstain: {rows:,}.")


def _are_names(y_score: Any) -> bool:
    return y_score is None or bool(column_names(y_score))


def _keyed(names: list[str]) -> dict[str, Any]:
    return {"y_score": names[0]} if len(names) == 1 else several(names, "y_score")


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
