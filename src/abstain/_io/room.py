"""Whether rows will fit in memory, asked before they are loaded."""

from __future__ import annotations

import contextlib
import os
from pathlib import Path

from abstain._errors import InputError, warn

BYTES_PER_CELL = 48
"""A number, the copies made in reading it, and a solver's work on it."""

QUIET_UP_TO = 2e9
"""Bytes that may be taken without a word."""

_LIMITS = ("/sys/fs/cgroup/memory.max", "/sys/fs/cgroup/memory/memory.limit_in_bytes")


def check_room(rows: int, columns: int, name: str) -> None:
    """Warn that many rows are about to be loaded, or refuse if they cannot fit."""
    needed = rows * columns * BYTES_PER_CELL
    if needed <= QUIET_UP_TO:
        return
    need = f"This needs all {rows:,} rows of {name} in memory, which takes about {_gb(needed)}"
    instead = (
        'fit with method="exact" and no confidence, evaluate, certify and the curves work '
        "without loading them."
    )
    size = memory_size()
    if needed > size:
        raise InputError(f"{need}, and there is {_gb(size)}. Use a sample of the rows; {instead}")
    warn(f"{need}; {instead}")


def memory_size() -> float:
    """The memory of the machine or of its container, in bytes; infinite if that is unknown."""
    sizes = [float("inf")]
    with contextlib.suppress(AttributeError, ValueError, OSError):
        sizes.append(os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES"))
    for path in _LIMITS:
        with contextlib.suppress(OSError, ValueError):
            sizes.append(int(Path(path).read_text()))
    return min(size for size in sizes if size > 0)


def _gb(size: float) -> str:
    return f"{size / 1e9:,.1f} GB"
