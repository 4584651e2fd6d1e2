"""The FILE argument and the flags that say how to read it, shared by every command."""

from __future__ import annotations

import dataclasses
import functools
import shlex
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import click

from abstain._cli.options import Command, decorated
from abstain._errors import InputError, confirming
from abstain._text import printable

if TYPE_CHECKING:
    from abstain._io.files import File
    from abstain._io.table import Table

_LAYOUT = (
    click.option("--sheet", metavar="NAME", help="A workbook's sheet, or a table in JSON."),
    click.option("--separator", metavar="CHAR", help="Between fields: a character, tab or space."),
    click.option("--decimal", metavar="MARK", help="The decimal mark: '.' or ','."),
    click.option("--encoding", metavar="NAME", help="The text encoding, such as cp1251."),
    click.option(
        "--header", type=click.IntRange(min=1), metavar="LINE", help="The line of column names."
    ),
    click.option("--no-header", is_flag=True, help="There are no names: columns go by number."),
    click.option(
        "--subheader",
        type=click.IntRange(min=0),
        metavar="ROWS",
        help="Rows to leave out under the header, such as units.",
    ),
    click.option(
        "--footer", type=click.IntRange(min=0), metavar="ROWS", help="Rows to leave off the end."
    ),
    click.option(
        "--missing",
        multiple=True,
        metavar="TEXT",
        help="Stands for a missing value; COLUMN=TEXT, in one column. Repeatable.",
    ),
    click.option(
        "--predicted",
        metavar="COLUMN",
        help="The score is the probability of the class in this column, as Weka's is.",
    ),
)
_CONFIRM = click.option(
    "--confirm",
    multiple=True,
    metavar="NAME",
    help="The name that a refusal gave, if the input is as you mean it. Repeatable.",
)
_DROP = click.option("--drop-unlabelled", is_flag=True, help="Leave out rows that have no label.")
_LOG = (
    click.option("--labels", metavar="FILE", help="The labels, to be joined to the rows by id."),
    click.option("--row-id", metavar="COLUMN", help="Each row's id. A repeated row counts once."),
    click.option("--time", metavar="COLUMN", help="Each row's day or time."),
    click.option("--since", metavar="DATE", help="The first day to read."),
    click.option("--until", metavar="DATE", help="The last day to read."),
)
_SHOWN_COLUMNS = 40


def reading_options(command: Command, *, labelled: bool = True) -> Command:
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
        with confirming(given.pop("confirm")):
            return command(*args, file=File(file, **options), **given)

    flags = [*_LAYOUT, _CONFIRM, *([_DROP] if labelled else [])]
    return decorated(with_file, click.argument("file"), *flags)


def log_reading_options(command: Command, *, labelled: bool = True) -> Command:
    """`reading_options` and the flags of a `Log`. The command also receives `data`, to open."""

    @functools.wraps(command)
    def with_log(*args: Any, file: File, **given: Any) -> Any:
        from abstain._cli.outputs import refuse_overwriting
        from abstain._io.log import Log

        named = {name: given.pop(name) for name in ("labels", "row_id", "time", "since", "until")}
        if named["labels"] is not None:
            refuse_overwriting(given.get("output"), named["labels"])
        is_log = any(value is not None for value in named.values())
        return command(*args, file=file, data=Log(file, **named) if is_log else file, **given)

    return reading_options(decorated(with_log, *_LOG), labelled=labelled)


def require_columns(table: Table, command: str, **given: object) -> None:
    """Refuse to go on while a column is not named; list the columns and suggest a command."""
    absent = [name for name, value in given.items() if value is None or value == ()]
    if not absent:
        return
    from abstain._cli.suggesting import has_many_classes

    samples = table.samples()
    if command == "fit" and "score" in absent and has_many_classes(samples):
        command = "fit --kind multiclass"
    shown = list(samples.items())[:_SHOWN_COLUMNS]
    width = min(30, max(len(name) for name, _ in shown))
    lines = [f"  {printable(name):<{width}}  {_examples(cells)}" for name, cells in shown]
    if len(samples) > len(shown):
        lines.append(f"  and {len(samples) - len(shown):,} more")
    words = ["abstain", *command.split(), *table.command_words()]
    for name, values in _suggested(samples, given, command).items():
        words += [word for value in values for word in (f"--{name}", value)]
    raise InputError(
        f"Say which column to use with --{' and --'.join(absent)}. "
        f"The columns of {table.name}, with examples:\n\n" + "\n".join(lines) + "\n\n"
        f"For example, if these are the right ones:\n\n  {printable(shlex.join(words))} ..."
    )


def _examples(cells: Sequence[Any]) -> str:
    from abstain._io.files.values.cells import is_blank, text_of

    texts = dict.fromkeys(text_of(cell).strip() for cell in cells if not is_blank(cell))
    return ", ".join(printable(text[:24]) for text in [*texts][:4])


def _suggested(
    samples: dict[str, list[Any]], given: dict[str, Any], command: str
) -> dict[str, list[str]]:
    """The values of each flag: the user's, or else a guess."""
    from abstain._cli.suggesting import (
        likely_label,
        likely_positive,
        likely_score,
        likely_scores,
        reading_of,
        score_of,
    )
    from abstain._kinds import KINDS

    chosen = {name: [v] if isinstance(v, str) else [*(v or ())] for name, v in given.items()}

    def free() -> dict[str, list[Any]]:
        taken = {value for values in chosen.values() for value in values}
        return {name: cells for name, cells in samples.items() if name not in taken}

    for name in chosen.keys() - {"score"}:
        chosen[name] = chosen[name] or [likely_label(free()) if name == "label" else "COLUMN"]
    labels = samples.get(chosen["label"][0], []) if "label" in chosen else []
    kind = KINDS.get(command.partition("fit --kind ")[2])
    if kind and kind.several_labels:
        chosen["score"] = chosen["score"] or [score_of(each, free()) for each in chosen["label"]]
    elif kind and kind.several_scores:
        chosen["score"] = chosen["score"] or likely_scores(free())
    elif "score" in chosen:
        chosen["score"] = chosen["score"] or [likely_score(free(), labels)]
        positive = likely_positive(samples.get(chosen["score"][0], []), labels)
        if positive and command in ("fit", "compare"):  # a saved rule knows its own
            chosen["positive"] = [positive]
    if command == "fit":
        chosen |= reading_of(chosen["label"][0], chosen["score"][0], samples)
    elif command == "fit --kind gate":
        reading = reading_of(chosen["label"][0], chosen["score"][0], samples)
        chosen["label"] = reading.get("label", chosen["label"])
    return chosen
