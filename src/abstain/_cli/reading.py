"""The FILE argument and the flags that say how to read it, shared by every command."""

from __future__ import annotations

import dataclasses
import functools
import os
import re
import shlex
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import click

from abstain._errors import InputError
from abstain._text import printable

if TYPE_CHECKING:
    from abstain._io.files import FileTable

_Command = Callable[..., Any]
_LAYOUT = (
    click.option("--sheet", metavar="NAME", help="The workbook's sheet, by name or number."),
    click.option("--separator", metavar="CHAR", help="Between fields: a character, tab or space."),
    click.option("--decimal", metavar="MARK", help="The decimal mark: '.' or ','."),
    click.option("--encoding", metavar="NAME", help="The text encoding, such as cp1251."),
    click.option(
        "--header", type=click.IntRange(min=1), metavar="LINE", help="The line of column names."
    ),
    click.option("--no-header", is_flag=True, help="There are no names: columns go by number."),
    click.option(
        "--footer", type=click.IntRange(min=0), metavar="ROWS", help="Rows to leave off the end."
    ),
    click.option(
        "--missing", multiple=True, metavar="TEXT", help="Stands for a missing value. Repeatable."
    ),
    click.option(
        "--predicted",
        metavar="COLUMN",
        help="The score is the probability of the class in this column, as Weka's is.",
    ),
)
_DROP = click.option("--drop-unlabelled", is_flag=True, help="Leave out rows that have no label.")
_LABEL_NAMES = re.compile(r"tru(e|th)|actual|outcome|target|obs|gold|^y$|^class$|diagnos|correct")
_SCORE_NAMES = re.compile(r"score|prob|risk|conf|pred|^p$")
_SHOWN_COLUMNS = 40


def reading_options(command: _Command, *, labelled: bool = True) -> _Command:
    """Add FILE and the reading flags to a command, which receives them as one `file: File`."""

    @functools.wraps(command)
    def with_file(*args: Any, file: str, no_header: bool, **given: Any) -> Any:
        from abstain._io.files import File

        names = {field.name for field in dataclasses.fields(File)} & given.keys()
        options = {name: given.pop(name) for name in names}
        options["missing"] = options["missing"] or None
        if no_header:
            if options["header"]:
                raise click.UsageError("Give --header or --no-header, not both.")
            options["header"] = False
        return command(*args, file=File(file, **options), **given)

    decorated: _Command = with_file
    for add in reversed((click.argument("file"), *_LAYOUT, *([_DROP] if labelled else []))):
        decorated = add(decorated)
    return decorated


def require_columns(table: FileTable, command: str, **given: object) -> None:
    """Refuse to go on while a column is not named; list the columns and suggest a command."""
    absent = [name for name, value in given.items() if value is None or value == ()]
    if not absent:
        return
    examples = table.examples()
    shown = list(examples.items())[:_SHOWN_COLUMNS]
    width = min(30, max(len(name) for name, _ in shown))
    lines = [
        f"  {printable(name):<{width}}  {', '.join(printable(value[:24]) for value in values)}"
        for name, values in shown
    ]
    if len(examples) > len(shown):
        lines.append(f"  and {len(examples) - len(shown):,} more")
    words = ["abstain", *command.split(), os.fspath(table.file.path), *_flags(table)]
    taken = [value for value in given.values() if isinstance(value, str)]
    for name, value in given.items():
        if name in absent:
            value = _likely(name, {c: v for c, v in examples.items() if c not in taken})
            taken.append(value)
        for each in value if isinstance(value, list | tuple) else [value]:
            words += [_flag(name), str(each)]
    raise InputError(
        f"Say which column to use with {' and '.join(map(_flag, absent))}. "
        f"The columns of {table.name}, with examples:\n\n" + "\n".join(lines) + "\n\n"
        f"For example, if these are the right ones:\n\n  {printable(shlex.join(words))} ..."
    )


def _flag(name: str) -> str:
    return "--" + name.replace("_", "-")


def _flags(table: FileTable) -> list[str]:
    """The flags that the file was opened with."""
    words = []
    for field in dataclasses.fields(table.file)[1:]:
        value = getattr(table.file, field.name)
        if value is field.default:
            continue
        if isinstance(value, bool):
            words.append(_flag(field.name if value else f"no_{field.name}"))
        else:
            for each in value if isinstance(value, tuple) else [value]:
                words += [_flag(field.name), "tab" if each == "\t" else str(each)]
    return words


def _likely(role: str, examples: dict[str, list[str]]) -> str:
    """A column to put in the suggestion. It is never used unless the user types it."""
    from abstain._io.files.cells import is_number

    def as_score(name: str) -> tuple[bool, ...]:
        values = examples[name]
        numeric = bool(values) and all(map(is_number, values))
        fractional = numeric and not all(value.lstrip("-").isdecimal() for value in values)
        named = bool(_SCORE_NAMES.search(name.lower()))
        return numeric, fractional, named, bool(re.search(r"(1|pos\w*)$", name))

    def as_label(name: str) -> tuple[bool, ...]:
        named = bool(_LABEL_NAMES.search(name.lower()))
        return named, len(examples[name]) == 2, "label" in name.lower(), not as_score(name)[1]

    return max(examples, key=as_score if role == "score" else as_label, default="COLUMN")
