"""Sizes past which a file is refused. docs/reference/formats.md states them."""

from __future__ import annotations

from abstain._errors import InputError

LINE_LENGTH = 4_000_000
COLUMNS = 50_000
WORKBOOK_BYTES = 1_000_000_000
WORKBOOK_CELLS = 50_000_000
JSON_DEPTH = 100
DOCUMENT_LENGTH = 30_000_000
ARRAY_BYTES = 1_000_000_000


def too_long(place: str) -> InputError:
    return InputError(
        f"The row at {place} is longer than the limit of {LINE_LENGTH:,} characters. "
        "Is a quote left open, or is this not a table?"
    )


def long_document(name: str) -> InputError:
    return InputError(
        f"{name} is longer than the limit of {DOCUMENT_LENGTH:,} characters for JSON that must be "
        "loaded whole. Save it with one row on each line, which has no such limit: in pandas, "
        'to_json(orient="records", lines=True).'
    )


def check_columns(count: int, name: str) -> None:
    if count > COLUMNS:
        raise InputError(f"{name} has {count:,} columns; the limit is {COLUMNS:,}.")
