"""Where a command writes its file: a path, or "-" for standard output."""

from __future__ import annotations

import json
import os
import re
import stat
import sys
from contextlib import suppress
from typing import TYPE_CHECKING

import click

from abstain._atomic import check_writable, replacing
from abstain._errors import InputError

if TYPE_CHECKING:
    from abstain._rules.rule import Rule

_BEGINNINGS = {
    "a rule": rb'\s*\{(?=.*"format"\s*:\s*\d)(?=.*"kind"\s*:)(?=.*"labels"\s*:)(?!.*"pool_digest")',
    "a page": rb"\s*<!doctype html>.{,400}content=\"default-src 'none'; style-src",
    "an SQL expression": rb"\(?CASE\s",
    "an ONNX model": rb"\x08.\x12\x07abstain",
}
"""How each kind of output begins, in any release."""

_LOOKED_AT = 2**16  # bytes


def is_printed(output: str | None) -> bool:
    """Whether this names standard output. Replacing /dev/stdout would empty a file under `>>`."""
    return output in (None, "-", "/dev/stdout", "/dev/fd/1")


def write_output(output: str, content: str | bytes) -> None:
    """Write it whole or not at all. Text is UTF-8, whatever the terminal's encoding."""
    if isinstance(content, str):
        content = content.encode()
    if is_printed(output):
        click.echo(content, nl=False)
        return
    _refuse_other_kind(output, content)
    with replacing(output) as scratch, open(scratch, "wb") as file:
        file.write(content)


def save_rule(output: str, rule: Rule) -> None:
    """Write a rule, in place of nothing but another."""
    _refuse_other_kind(output, json.dumps(rule.to_dict()).encode())
    rule.save(output)


def _refuse_other_kind(output: str, content: bytes) -> None:
    """Refuse to replace a file unless it is an earlier output of the content's kind."""
    check_writable(output)
    if not has_content(output):
        return
    with open(output, "rb") as file:
        old = file.read(_LOOKED_AT)
    for kind, beginning in _BEGINNINGS.items():
        if re.match(beginning, content[:_LOOKED_AT], re.DOTALL):
            if re.match(beginning, old, re.DOTALL):
                return
            raise would_lose(output, f"is not {kind} that abstain wrote")
    if old != content[:_LOOKED_AT]:
        raise would_lose(output, "holds something else")


def refuse_overwriting(output: str | None, *inputs: str | os.PathLike[str]) -> None:
    """Refuse an output that would change an input or the cost matrix, or cannot be written."""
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


def has_content(output: str) -> bool:
    """Whether replacing this would lose anything. A device or a pipe holds nothing."""
    return os.path.isfile(output) and os.path.getsize(output) > 0


def would_lose(output: str, why: str) -> InputError:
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
