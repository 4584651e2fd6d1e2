"""Checks on where a command is about to write, made before the work starts."""

from __future__ import annotations

import os

from abstain._errors import InputError


def refuse_overwriting(output: str | None, *inputs: str | os.PathLike[str]) -> None:
    """Refuse an output that is one of the inputs, or whose folder is not there."""
    if output is None:
        return
    if not os.path.isdir(os.path.dirname(output) or "."):
        raise InputError(f"Cannot write {output}: there is no folder {os.path.dirname(output)}.")
    for path in inputs:
        if os.path.isfile(output) and os.path.exists(path) and os.path.samefile(output, path):
            raise InputError(f"The output {output} is the input too, which would be lost.")
