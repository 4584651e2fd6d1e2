"""CSV and JSON lines."""

from __future__ import annotations

import re
from collections.abc import Sequence
from typing import Any, TextIO

from abstain._io.files.cells import is_number, json_of, text_of
from abstain._io.files.writers.extended import Extended

# A lone sign, as in Weka's error column, is not a formula.
_FORMULA = re.compile(r"\s*(?:[=@\uff1d\uff20]|[-+\uff0b\uff0d]\s*\S)|[\t\r]")
_STARTS = "=@+\t\r\uff1d\uff20\uff0b\uff0d"
_MINUS = re.compile(r"-(?<![^\s]-)(?![0-9.]++\n)")  # leading, and not of a plain number


def runs_in_a_spreadsheet(text: str) -> bool:
    """Whether a spreadsheet would take this text for a formula.

    >>> [runs_in_a_spreadsheet(text) for text in ("=1+1", "-2+3", "-2.5", "-")]
    [True, True, False, False]
    """
    return _FORMULA.match(text) is not None and not is_number(text)


class _Fields:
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
        suspect = any(mark in joined for mark in _STARTS) or _MINUS.search(joined + "\n")
        if not self._raw and (suspect or broken):
            runs = list(map(runs_in_a_spreadsheet, cells))
            self.neutralised += sum(runs)
            cells = ["'" + cell if run else cell for cell, run in zip(cells, runs, strict=True)]
        if broken or any(mark in joined for mark in self._marks):
            special = self._special.search
            return [
                '"' + cell.replace('"', '""') + '"' if special(cell) else cell for cell in cells
            ]
        return cells


def write_csv(extended: Extended, stream: TextIO, separator: str, *, raw: bool) -> int:
    """Write each value's text. Returns how many cells got a leading apostrophe."""
    source, fields = extended.table.source, _Fields(separator, raw)
    names = source.headings if any(source.headings) else source.columns
    header = separator.join(fields([*names, extended.name])) + "\n"
    texts = [text_of(value) for value in extended.values]
    # The header waits for the first batch, so that a small bad file prints nothing.
    for columns, chosen in extended.batches():
        rows = zip(*map(fields, columns), fields([texts[at] for at in chosen]), strict=True)
        stream.write(header + "\n".join(map(separator.join, rows)) + "\n")
        header = ""
    stream.write(header)
    return fields.neutralised


def write_jsonl(extended: Extended, stream: TextIO) -> None:
    """Write an object for each row."""
    keys = [json_of(name).replace("%", "%%") for name in extended.unique_names()]
    template = "{" + ",".join(f"{key}:%s" for key in keys) + "}\n"
    texts = [json_of(value) for value in extended.values]
    for columns, chosen in extended.batches(typed=True):
        cells = [map(json_of, column) for column in columns]
        rows = zip(*cells, (texts[at] for at in chosen), strict=True)
        stream.write("".join(map(template.__mod__, rows)))
