"""Where a command writes its file: a path, or "-" for standard output."""

from __future__ import annotations

import os
import re
import stat
import sys
from contextlib import suppress

import click

from abstain._atomic import check_writable, write_text
from abstain._errors import InputError

_BEGINNINGS = {
    "a rule": rb'\s*\{(?=.*"format"\s*:\s*\d)(?=.*"kind"\s*:)(?=.*"labels"\s*:)(?!.*"pool)',
    "a page": rb"\s*<!doctype html>.{,400}content=\"default-src 'none'; style-src",
    "an SQL expression": rb"\(?CASE\s",
}
"""How each kind of output begins, in any release."""

_LOOKED_AT = 2**16  # bytes


def is_printed(output: str | None) -> bool:
    """Whether this names standard output. Replacing /dev/stdout would empty a file under `>>`."""
    return output in (None, "-", "/dev/stdout", "/dev/fd/1")


def write_output(output: str, text: str) -> None:
    """Write the text whole or not at all, as UTF-8 whatever the terminal's encoding."""
    if is_printed(output):
        click.echo(text.encode(), nl=False)
    else:
        write_text(output, text)


def refuse_overwriting(output: str | None, kind: str, *inputs: str | os.PathLike[str]) -> None:
    """Refuse an output that would replace anything but an earlier one, or cannot be written.

    Args:
        kind: What is to be written, as a key of `_BEGINNINGS`.
        inputs: The files that the command reads, besides any cost matrix.
    """
    from abstain._io.files.paths.overlap import is_same_file, refuse_joining

    matrix = click.get_current_context().params.get("cost_matrix")
    paths = [*filter(None, (*inputs, matrix))]
    refuse_printing_into(*paths)
    if output is None or is_printed(output):
        return
    check_writable(output)
    for path in paths:
        refuse_joining(output, path)
        if is_same_file(output, path):
            raise InputError(f"The output {output} is the input too, which would be lost.")
    if has_content(output):
        with open(output, "rb") as file:
            if not re.match(_BEGINNINGS[kind], file.read(_LOOKED_AT), re.DOTALL):
                raise would_lose(output, f"is not {kind} that abstain wrote")


def has_content(output: str) -> bool:
    """Whether replacing this would lose anything. A device or a pipe holds nothing."""
    return os.path.isfile(output) and os.path.getsize(output) > 0


def would_lose(output: str, why: str) -> InputError:
    """The error for an output that is in the way."""
    return InputError(f"{output} {why}, so it is not replaced. Choose another -o, or delete it.")


def refuse_printing_into(*inputs: str | os.PathLike[str]) -> None:
    """Refuse a standard output that the shell has sent into one of the files to be read."""
    from abstain._io.files.paths.members import files_of

    try:
        printed = os.fstat(sys.stdout.fileno())
    except (AttributeError, OSError, ValueError):
        return
    for source in inputs if stat.S_ISREG(printed.st_mode) else ():
        for file in [0] if source == "-" else files_of(source):
            with suppress(OSError):
                if os.path.samestat(printed, os.stat(file)):
                    name = "the file on standard input" if file == 0 else file
                    raise InputError(
                        f"Standard output goes into {name}, which is an input. Send it elsewhere."
                    )
