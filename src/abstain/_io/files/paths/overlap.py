"""Whether writing to a path would change an input."""

from __future__ import annotations

import glob
import os
from fnmatch import fnmatch
from pathlib import Path

from abstain._errors import InputError


def expanded(source: str | os.PathLike[str]) -> str:
    """The path with `~` as the home folder, unless something has that very name."""
    name = os.fspath(source)
    return name if os.path.lexists(name) else os.path.expanduser(name)


def is_bookkeeping(name: str) -> bool:
    """Whether a name is that of a marker such as _SUCCESS, a lock, a backup or a system's file."""
    if name.lower() in ("desktop.ini", "thumbs.db"):
        return True
    is_marked = name.startswith(("_", ".", "~$")) and "=" not in name
    return is_marked or name.lower().endswith(("~", ".bak", ".orig", ".old"))


def is_same_file(output: str, source: str | os.PathLike[str]) -> bool:
    """Whether `output` is the file that `source` names, or that standard input comes from."""
    try:
        read = os.fstat(0) if source == "-" else os.stat(expanded(source))
        return os.path.isfile(output) and os.path.samestat(os.stat(output), read)
    except OSError:
        return False


def refuse_joining(output: str, source: str | os.PathLike[str]) -> None:
    """Refuse an output that would be read as a part of the folder or the pattern `source`."""
    pattern, target = expanded(source), Path(output).resolve()
    if os.path.exists(pattern):
        roots = [pattern] if os.path.isdir(pattern) else []
    else:
        roots = glob.glob(pattern, recursive=True)
        above, name = os.path.split(pattern)
        if roots and fnmatch(target.name, name):
            folders = glob.glob(above or ".", recursive=True)
            roots += [os.path.join(folder, target.name) for folder in folders]
    for root in (Path(each).resolve() for each in roots):
        if target.is_relative_to(root):
            names = target.relative_to(root).parts or [target.name]
            if not any(map(is_bookkeeping, names)):
                raise InputError(
                    f"The output {output} would be a part of the input {os.fspath(source)}, and "
                    "change what that holds. Write it elsewhere."
                )
