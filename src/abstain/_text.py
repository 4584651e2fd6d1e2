"""Numbers and tables as people read them."""

from __future__ import annotations

import csv
import io
import math
import textwrap
from collections.abc import Iterable, Sequence
from html import escape


def percent(share: float | None) -> str:
    """Three digits, and more rather than show 100% for something short of it."""
    if share is None or math.isnan(share):
        return "n/a"
    digits = 3
    while share < 1 and float(f"{100 * share:.{digits}g}") >= 100 and digits < 12:
        digits += 1
    return f"{amount(100 * share, digits)}%"


def amount(value: float | None, digits: int = 4) -> str:
    """A cost or a weight to a few digits, with no exponent unless it is extreme."""
    if value is None or math.isnan(value):
        return "n/a"
    if not 1e-6 <= abs(value) < 1e15:
        return f"{value:.{digits}g}"
    decimals = max(digits - 1 - math.floor(math.log10(abs(value))), 0)
    text = f"{value:,.{decimals}f}"
    return text.rstrip("0").rstrip(".") if decimals else text


def printable(text: str) -> str:
    """A user's text with control characters spelt out, so that a terminal does not obey them."""
    return "".join(c if c.isprintable() else repr(c)[1:-1] for c in text)


def table(rows: Sequence[Sequence[str]]) -> str:
    """Aligned columns: the first to the left and the others to the right."""
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return "\n".join(
        "  ".join([row[0].ljust(widths[0]), *map(str.rjust, row[1:], widths[1:])]).rstrip()
        for row in rows
    )


def html_table(rows: Sequence[Sequence[str]]) -> str:
    """The same for a notebook. The first row is the header, and every cell stays text."""
    lines = []
    for at, (name, *cells) in enumerate(rows):
        tag = "td" if at else "th"
        others = "".join(f"<{tag}>{escape(cell)}</{tag}>" for cell in cells)
        lines.append(f"<tr><th>{escape(name)}</th>{others}</tr>")
    return f"<table>{''.join(lines)}</table>"


def wrapped(text: str, width: int = 100) -> str:
    """A paragraph for a terminal. A flag is not broken at its hyphens."""
    return textwrap.fill(text, width, break_on_hyphens=False)


def html_paragraphs(texts: Iterable[str]) -> str:
    return "".join(f"<p>{escape(text)}</p>" for text in texts)


def csv_line(cells: Iterable[object], separator: str = ",") -> str:
    """A row of CSV, without its line end."""
    line = io.StringIO()
    csv.writer(line, delimiter=separator).writerow(cells)
    return line.getvalue().removesuffix("\r\n")


def counted(count: float, noun: str) -> str:
    """A count with its noun: 1 row, 1,200 rows."""
    return f"{count:,.0f} {noun}" if count == 1 else f"{count:,.0f} {noun}s"
