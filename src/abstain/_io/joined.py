"""Several columns of categories as one, which is named `(cam, obj)` and has labels like `a/car`."""

from __future__ import annotations

import csv
import io
import re
from collections.abc import Sequence
from typing import Any

import numpy as np

from abstain._goals.expression import quoted
from abstain._io.columns import Coded


def joined_name(columns: Sequence[str]) -> str:
    """One name for the columns, or parts of columns.

    >>> joined_name(["meta.cam", "kind of object"])
    '(meta.cam, `kind of object`)'
    """
    if len(columns) == 1:
        return columns[0]
    parts = [c if re.fullmatch(r"[^\W\d][\w.\[\]]*", c) else quoted(c) for c in columns]
    return f"({', '.join(parts)})"


def joined(columns: Sequence[Coded]) -> Coded:
    """A label for each combination that occurs. A row that lacks a part has none."""
    table = np.column_stack([column.codes for column in columns])
    is_whole = (table >= 0).all(axis=1)
    shape = [max(len(column.values), 1) for column in columns]
    cells = np.ravel_multi_index(tuple(table[is_whole].T), shape)
    _, firsts, numbers = np.unique(cells, return_index=True, return_inverse=True)
    codes = np.full(len(table), -1)
    codes[is_whole] = numbers
    values = [
        joined_label([column.values[code] for column, code in zip(columns, row, strict=True)])
        for row in table[is_whole][firsts]
    ]
    return Coded(codes, tuple(values), any(column.from_text for column in columns))


def joined_label(parts: Sequence[Any]) -> str:
    """A part that holds a slash is quoted, so that no two combinations are written alike."""
    text = io.StringIO()
    csv.writer(text, delimiter="/").writerow(map(str, parts))
    return text.getvalue().removesuffix("\r\n")


def parts_of_label(label: Any) -> list[str]:
    """The texts that `joined_label` was given."""
    return next(csv.reader([str(label)], delimiter="/"), [])
