"""Finding a file's column by the name that a user gave."""

from __future__ import annotations

from collections.abc import Sequence

from abstain._errors import InputError, listed, shown, unknown
from abstain._io.files.formats.source import Source
from abstain._io.files.options import option
from abstain._io.files.values.cells import loose


def position_of(source: Source, column: str) -> int | None:
    """The position of a column: the one with that name, else with it in another case."""
    found = _matches(source, column)
    if len(found) > 1:
        raise InputError(
            f"{shown(column)} could be any of the columns {listed(at + 1 for at in found)} "
            f"of {source.name}: {listed(source.columns[at] for at in found)}. Rename all but one."
        )
    return found[0] if found else None


def unknown_column(source: Source, column: str, names: Sequence[str]) -> InputError:
    """The error for a column that is not among `names`, with how else to read the file."""
    message = str(unknown("column", column, names, source.name))
    if source.header_line and column in map(str, range(1, len(source.columns) + 1)):
        message += (
            f" These names are from {source.unit} {source.header_line}. If that is a row of data, "
            f"give {option('header', False)}, and the columns go by number."
        )
    return InputError(message)


def _matches(source: Source, column: str) -> list[int]:
    headings, columns = source.headings, source.columns
    return (
        [at for at, name in enumerate(headings) if name == column and name]
        or [at for at, name in enumerate(columns) if name == column]
        or [at for at, name in enumerate(columns) if loose(name) == loose(column)]
        or [at for at, name in enumerate(columns) if name == f"# {column}"]
    )
