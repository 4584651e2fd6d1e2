"""Where a command writes its file: a path, or "-" for standard output."""

from __future__ import annotations

import os

import click

from abstain._atomic import write_text
from abstain._errors import InputError


def write_output(output: str, text: str) -> None:
    """Write the text whole or not at all, as UTF-8 whatever the terminal's encoding."""
    if output == "-":
        click.echo(text.encode(), nl=False)
    else:
        write_text(output, text)


def refuse_overwriting(output: str | None, *inputs: str | os.PathLike[str]) -> None:
    """Refuse an output that is one of the inputs, or whose folder is not there."""
    if output is None:
        return
    if not os.path.isdir(os.path.dirname(output) or "."):
        raise InputError(f"Cannot write {output}: there is no folder {os.path.dirname(output)}.")
    for path in inputs:
        if os.path.isfile(output) and os.path.exists(path) and os.path.samefile(output, path):
            raise InputError(f"The output {output} is the input too, which would be lost.")
