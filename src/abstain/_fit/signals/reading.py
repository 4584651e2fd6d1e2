"""The signals that the user gave, as formulas and as the columns that those are computed from."""

from __future__ import annotations

import math
from dataclasses import replace
from typing import Any

from abstain._backends.formulas import remembered_name
from abstain._errors import InputError
from abstain._goals.expression import Field, Formula
from abstain._io.arrays import name_of
from abstain._rows.given import Given
from abstain._rows.in_memory import MemoryRows
from abstain._rows.inputs import UNNAMED, column_names, several
from abstain._rows.opening import open_rows


def signal_rows(given: Given, y_score: Any) -> tuple[MemoryRows, tuple[Formula, ...]]:
    """The rows, whose scores are the `parts` of the signals, and the signals."""
    table, names = given.data, column_names(y_score)
    if given.predicted or (table and table.predicted):
        raise InputError(
            "predicted (--predicted) cannot be combined with several signals. Give each as the "
            "probability of the positive class."
        )
    parts: dict[Any, Any] = {}
    if not names:
        for index, column in enumerate(several(y_score, "y_score").values()):
            name = name_of(column)
            parts[Field(UNNAMED, (index,)) if name is None else Field(name)] = column
        signals = tuple(map(Formula.of, parts))
    elif table is None:
        raise InputError("The signals are given by name, so pass data= too.")
    else:
        signals = tuple(dict.fromkeys(map(table.meaning, names)))
        for signal in signals:
            parts |= {leaf: remembered_name(Formula.of(leaf)) for leaf in signal.leaves()}
    scores = {f"y_score[:, {index}]": column for index, column in enumerate(parts.values())}
    with open_rows(replace(given, scores=scores, missing_scores=True), math.inf) as rows:
        assert isinstance(rows, MemoryRows)
        return replace(rows, cases=replace(rows.cases, parts=tuple(parts))), signals
