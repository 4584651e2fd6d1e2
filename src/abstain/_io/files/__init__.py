"""The one reader behind every command and `data=path`.

Each format is a `Source`, which states its rows as SQL. `FileTable` reads numbers and labels from
that with DuckDB, at every size. Python walks the rows only to say where something is.
"""

from __future__ import annotations

import os
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import TYPE_CHECKING

from abstain._io.files.options import File
from abstain._io.files.workspace import Workspace

if TYPE_CHECKING:
    from abstain._io.files.table import FileTable

__all__ = ["File", "open_table"]


@contextmanager
def open_table(
    source: str | os.PathLike[str] | File, workspace: Workspace | None = None
) -> Iterator[FileTable]:
    """Open a file, a folder or a glob as a table; `"-"` is standard input.

    Tables that share a `workspace` can be joined.
    """
    from abstain._io.files.opening import open_source
    from abstain._io.files.table import FileTable

    file = source if isinstance(source, File) else File(source)
    with ExitStack() as stack:
        yield FileTable(open_source(file, workspace or Workspace(stack)))
