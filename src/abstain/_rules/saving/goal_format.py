"""Goals as JSON."""

from __future__ import annotations

from dataclasses import fields as dataclass_fields
from typing import Any

from abstain._errors import unknown
from abstain._goals import checks
from abstain._goals.costs import Costs, given
from abstain._goals.limits import Budget, Goal, Target
from abstain._rules.saving.fields import Fields, each, record, text

_KINDS: dict[str, type[Goal]] = {"costs": Costs, "budget": Budget, "target": Target}


def goal_to_dict(goal: Goal) -> dict[str, Any]:
    """The goal's kind, and its arguments that are not at their defaults."""
    if isinstance(goal, Costs) and goal._matrix:
        classes = [checks.label("A class of the cost matrix", value) for value in goal._classes]
        return {"kind": "costs", "matrix": [*map(list, goal._matrix)], "classes": classes}
    kind = next(name for name, cls in _KINDS.items() if isinstance(goal, cls))
    return {"kind": kind} | {
        name: goal_to_dict(value) if isinstance(value, Costs) else value
        for name, value in given(goal).items()
    }


def _goal(fields: Fields) -> Goal:
    kind = fields.take("kind", text)
    if kind not in _KINDS:
        raise unknown("kind of goal", kind, _KINDS)
    if kind == "costs":
        matrix = fields.maybe("matrix", each(each(_as_is)))
        if matrix is not None:
            return Costs.from_matrix(matrix, fields.take("classes", each(checks.label)))
    arguments: dict[str, Any] = {}
    for name in (field.name for field in dataclass_fields(_KINDS[kind]) if field.init):
        value = fields.maybe(name, read_goal if name == "costs" else _as_is)
        if value is not None:
            arguments[name] = value
    fields.done()
    return _KINDS[kind](**arguments)


def _as_is(path: str, value: Any) -> Any:
    return value  # the goal's own constructor checks it


read_goal = record(_goal)
