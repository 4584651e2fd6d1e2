"""Finding a row's category in an ONNX graph, which reads a text in each of the `Readings`."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from math import inf, nan
from typing import Any

import numpy as np

from abstain._backends.categories import Readings, chosen, looked_up, place_in
from abstain._backends.onnx.graph import DOUBLE, INT64, STRING, OnnxOps, Tensor
from abstain._backends.texts import MOMENT, NUMBER

_SECOND = 10**6
_DAY = 86_400 * _SECOND


@chosen.register(OnnxOps)
def _(ops: OnnxOps, name: str, tables: Readings, values: Sequence[Any]) -> Any:
    places = {at for table in tables for at in table.values()}
    numbers = {n: place_in(tables, n, -1) for n in (*tables.number, 0.0, 1.0, inf, -inf)}
    if not ops.text_segments and places <= set(numbers.values()):
        return looked_up(ops, ops.input(name), {n: values[numbers[n]] for n in numbers}, values[-1])
    text = ops.input(name, STRING)
    trimmed, _ = _split(text, "", 0)
    readings = Readings(text, trimmed)
    if tables.number:
        spelt = ops.case([(ops.spells(trimmed, NUMBER), trimmed)], "NaN")
        readings = readings._replace(number=ops.apply("Cast", spelt, to=DOUBLE))
    if tables.moment:
        readings = readings._replace(moment=_microseconds(trimmed, tables.moment))
    return chosen.dispatch(object)(ops, readings, tables, values)


@looked_up.register(OnnxOps)
def _(ops: OnnxOps, key: Tensor, table: Mapping[Any, Any], otherwise: Any) -> Any:
    if not table:
        return ops.lift(otherwise)
    keys: dict[str, Any] = {"keys_strings": list(table)}
    if key.kind == DOUBLE:
        keys = {"keys_tensor": np.array(list(table), np.float64)}
    places = list(range(len(table)))
    place = ops.apply(
        "LabelEncoder", key, kind=INT64, values_int64s=places, default_tensor=np.array([-1]), **keys
    )
    found = ops.apply("Gather", np.array(list(table.values()), np.float64), place)
    return ops.case([(place >= np.array(0), found)], otherwise)


def _split(text: Tensor, mark: str, most: int = 1) -> tuple[Tensor, Tensor]:
    """What is before a mark, and what is after it. With no mark and no split, this trims."""
    ops = text.ops
    parts = ops.apply("StringSplit", text, delimiter=mark, maxsplit=most)
    blank = ops.apply("Unsqueeze", ops.for_each_row("", text), np.array([1]))
    padded = ops.apply("Concat", parts, blank, blank, axis=1)  # there may be no part in any row
    first, second = (ops.apply("Gather", padded, np.array(i), kind=STRING, axis=1) for i in (0, 1))
    return first, second


def _microseconds(text: Tensor, moments: Iterable[float]) -> Any:
    """`microseconds_in`, or NaN for a text that is not near any of the moments."""
    ops = text.ops
    text, _ = _split(ops.case([(ops.spells(text, MOMENT), text)], ""), "Z")
    date, after_letter = _split(text, "T")
    date, after_space = _split(date, " ")
    clock = ops.apply("StringConcat", after_letter, after_space, kind=STRING)
    clock, east = _split(clock, "+")
    clock, west = _split(clock, "-")
    clock, digits = _split(clock, ".")
    days = sorted({int(moment // _DAY) + shift for moment in moments for shift in (-1, 0, 1)})
    midnight = looked_up(ops, date, {str(np.datetime64(d, "D")): d * _DAY for d in days}, nan)
    seconds = _seconds(clock) - _seconds(east) + _seconds(west)
    fraction = ops.apply("Floor", _number("0.", digits) * _SECOND + 1e-4)
    return midnight + (seconds * _SECOND + fraction)


def _seconds(clock: Tensor) -> Tensor:
    """The seconds in a text such as 01:02:03, 01:02 or 01, or 0 in an empty one."""
    hours, rest = _split(clock, ":")
    minutes, seconds = _split(rest, ":")
    return _number("0", hours) * 3600 + _number("0", minutes) * 60 + _number("0", seconds)


def _number(start: str, digits: Tensor) -> Tensor:
    return digits.ops.apply("Cast", digits.ops.apply("StringConcat", start, digits), to=DOUBLE)
