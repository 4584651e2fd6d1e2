"""The files that an input's name stands for, and whether they have changed."""

from __future__ import annotations

import glob
import os
from collections.abc import Callable, Iterator

from abstain._io.files.overlap import expanded, is_bookkeeping


def files_of(source: str | os.PathLike[str]) -> Iterator[str]:
    """The file of that name, or those in a folder or a pattern."""
    path = expanded(source)
    for root in [path] if os.path.exists(path) else glob.glob(path, recursive=True):
        if os.path.isfile(root):
            yield root
        for folder, _, names in os.walk(root):
            yield from (os.path.join(folder, name) for name in names if not is_bookkeeping(name))


def watching(source: str | os.PathLike[str]) -> Callable[[], bool]:
    """A function that says whether any of the present files has changed since this call."""
    stamps = {} if source == "-" else {path: stamp_of(path) for path in files_of(source)}
    return lambda: any(stamp_of(path) != stamp for path, stamp in stamps.items())


def stamp_of(path: str) -> tuple[int, int, int] | None:
    try:
        status = os.stat(path)
    except OSError:
        return None
    return status.st_ino, status.st_size, status.st_mtime_ns
