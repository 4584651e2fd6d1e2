"""Write a file whole or not at all."""

from __future__ import annotations

import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from abstain._errors import InputError


@contextmanager
def replacing(path: str | os.PathLike[str]) -> Iterator[str]:
    """Yield a scratch path that takes the place of `path` only if the block succeeds.

    A link is followed and an existing file keeps its permissions. A device or a pipe cannot be
    replaced, so it is written directly.
    """
    if os.path.isdir(path):
        raise InputError(f"Cannot write {os.fspath(path)}: it is a folder.")
    if os.path.exists(path) and not os.path.isfile(path):
        yield os.fspath(path)
        return
    target = os.path.realpath(path)
    folder, name = os.path.split(target)
    scratch = os.path.join(folder, f".{name[:100]}.{os.urandom(6).hex()}.part")
    try:
        with open(scratch, "xb"):
            pass
        if os.path.exists(target):
            os.chmod(scratch, os.stat(target).st_mode & 0o777 | 0o200)
        yield scratch
        with open(scratch, "r+b") as written:
            os.fsync(written.fileno())
        os.replace(scratch, target)
    except BrokenPipeError:
        raise
    except OSError as error:
        raise InputError(f"Cannot write {os.fspath(path)}: {error.strerror or error}.") from error
    finally:
        with suppress(OSError):
            os.unlink(scratch)


def write_text(path: str | os.PathLike[str], text: str) -> None:
    """Replace `path` with `text` in UTF-8."""
    with replacing(path) as scratch, open(scratch, "w", encoding="utf-8", newline="\n") as file:
        file.write(text)
