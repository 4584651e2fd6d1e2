"""Finding a file's column by the name that a user gave."""

from __future__ import annotations

import unicodedata

from abstain._errors import InputError, listed, shown, unknown
from abstain._io.files.options import option
from abstain._io.files.source import Source


def loose(name: str) -> str:
    """A key that is equal for names that differ only in letter case and spaces."""
    return "".join(unicodedata.normalize("NFKC", name).casefold().split())


def position_of(source: Source, column: str) -> int:
    """The position of a column: the one with that name, else with it in another case."""
    column = str(column)
    found = _matches(source, column)
    if not found:
        source.find_all_columns()
        found = _matches(source, column)
    if len(found) == 1:
        return found[0]
    if found:
        raise InputError(
            f"{shown(column)} could be any of the columns {listed(at + 1 for at in found)} "
            f"of {source.name}: {listed(source.columns[at] for at in found)}. Rename all but one."
        )
    message = str(unknown("column", column, source.columns, source.name))
    if source.header_line == 0 and source.file.header is None:
        message += f" No header was found; if there is one, give {option('header', ...)}."
    elif source.header_line and source.file.header is None and "Did you" not in message:
        message += (
            f" These names are from {source.unit} {source.header_line}; if that is "
            f"not the header, give {option('header', ...)} or --no-header."
        )
    raise InputError(message)


def _matches(source: Source, column: str) -> list[int]:
    headings, columns = source.headings, source.columns
    return (
        [at for at, name in enumerate(headings) if name == column and name]
        or [at for at, name in enumerate(columns) if name == column]
        or [at for at, name in enumerate(columns) if loose(name) == loose(column)]
        or [at for at, name in enumerate(columns) if name == f"# {column}"]
    )
