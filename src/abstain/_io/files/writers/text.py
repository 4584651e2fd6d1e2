"""CSV and JSON lines, written in Python from any source."""

from __future__ import annotations

import re
from collections.abc import Callable, Sequence
from typing import Any

from abstain._io.files.cells import json_of, text_of
from abstain._io.files.writers.extended import Extended
from abstain._io.files.writers.formulas import may_run, runs_in_a_spreadsheet

Write = Callable[[str], object]


class Fields:
    """Makes cells into fields, a column at a time, and counts those that it neutralises."""

    def __init__(self, separator: str, raw: bool) -> None:
        self._marks = separator + '"\r'
        self._special = re.compile(f"[{self._marks}\n]")
        self._raw = raw
        self.neutralised = 0

    def __call__(self, cells: Sequence[Any]) -> Sequence[str]:
        try:
            joined = "\n".join(cells)
        except TypeError:
            cells = list(map(text_of, cells))
            joined = "\n".join(cells)
        broken = joined.count("\n") >= len(cells)  # some cell has a line break
        if not self._raw and (broken or may_run(joined + "\n")):
            runs = list(map(runs_in_a_spreadsheet, cells))
            self.neutralised += sum(runs)
            cells = ["'" + cell if run else cell for cell, run in zip(cells, runs, strict=True)]
        if broken or any(mark in joined for mark in self._marks):
            special = self._special.search
            return [
                '"' + cell.replace('"', '""') + '"' if special(cell) else cell for cell in cells
            ]
        return cells


def write_csv(extended: Extended, write: Write, separator: str, *, raw: bool) -> int:
    """Write each value's text. Returns how many cells got a leading apostrophe."""
    fields = Fields(separator, raw)
    header = separator.join(fields(extended.names)) + "\n"
    # The header waits for the first batch, so that a small bad file prints nothing.
    for columns in extended.batches():
        rows = zip(*map(fields, columns), strict=True)
        write(header + "\n".join(map(separator.join, rows)) + "\n")
        header = ""
    write(header)
    return fields.neutralised


def write_jsonl(extended: Extended, write: Write) -> None:
    """Write an object for each row."""
    keys = [json_of(name).replace("%", "%%") for name in extended.unique_names()]
    template = "{" + ",".join(f"{key}:%s" for key in keys) + "}\n"
    for columns in extended.batches(typed=True):
        rows = zip(*(map(json_of, column) for column in columns), strict=True)
        write("".join(map(template.__mod__, rows)))
