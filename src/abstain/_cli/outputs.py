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
    """Refuse an output that would change an input or the cost matrix, or that has no folder."""
    from abstain._io.files.overlap import is_same_file, refuse_joining

    if output is None or output == "-":
        return
    if not os.path.isdir(os.path.dirname(output) or "."):
        raise InputError(f"Cannot write {output}: there is no folder {os.path.dirname(output)}.")
    matrix = click.get_current_context().params.get("cost_matrix")
    for path in filter(None, (*inputs, matrix)):
        refuse_joining(output, path)
        if is_same_file(output, path):
            raise InputError(f"The output {output} is the input too, which would be lost.")
