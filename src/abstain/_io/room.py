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

_LIMITS = ("/sys/fs/cgroup{}/memory.max", "/sys/fs/cgroup/memory{}/memory.limit_in_bytes")


def check_room(rows: int, columns: int, name: str, work: float = 0) -> None:
    """Warn that many rows are about to be loaded, or refuse if they cannot fit.

    `work` is the bytes for each row that a fit takes beyond the usual.
    """
    needed, size = rows * (columns * BYTES_PER_CELL + work), memory_size()
    if needed <= min(QUIET_UP_TO, size):
        return
    need = f"This needs all {rows:,} rows of {name} in memory, which takes about {_gb(needed)}"
    instead = (
        'a window or a gate with method="exact" and no confidence, evaluate, certify and the '
        "curves work without loading them."
    )
    if needed > size:
        raise InputError(f"{need}, and there is {_gb(size)}. Use a sample of the rows; {instead}")
    warn(f"{need}; {instead}")


def memory_size() -> float:
    """The bytes that the machine, a container or `ulimit` allows; infinite if that is unknown."""
    sizes = [float("inf")]
    with contextlib.suppress(AttributeError, ValueError, OSError):
        sizes.append(os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES"))
    for path in _limit_files():
        with contextlib.suppress(OSError, ValueError):
            sizes.append(int(path.read_text()))
    with contextlib.suppress(ImportError, OSError):
        import resource

        pages = int(Path("/proc/self/statm").read_text().split()[0])
        for kind, taken in (resource.RLIMIT_AS, pages), (resource.RLIMIT_DATA, 0):
            limit, _ = resource.getrlimit(kind)
            if limit != resource.RLIM_INFINITY:
                sizes.append(max(limit - taken * resource.getpagesize(), 1))
    return min(size for size in sizes if size > 0)


def _limit_files() -> list[Path]:
    """Where Linux states the limits of this process's control group, and of those around it."""
    groups = [Path("/")]
    with contextlib.suppress(OSError):
        for line in Path("/proc/self/cgroup").read_text().splitlines():
            own = Path(line.rpartition(":")[2])
            groups += [own, *own.parents]
    return [Path(form.format(group)) for form in _LIMITS for group in dict.fromkeys(groups)]


def _gb(size: float) -> str:
    return f"{size / 1e9:,.1f} GB"
