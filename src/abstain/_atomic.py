"""Write a file whole or not at all."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from abstain._errors import InputError

_DATA = re.compile(r"\.(csv|tsv|jsonl|parquet|xlsx|arff|np[yz])(\.gz)?$", re.IGNORECASE)


def is_address(path: str | os.PathLike[str]) -> bool:
    """Whether a path starts like `s3://` or `https://`."""
    return re.match(r"[A-Za-z][A-Za-z0-9+.-]+://", os.fspath(path)) is not None


def check_writable(path: str | os.PathLike[str]) -> None:
    """Refuse a path that must not or cannot be written."""
    name, folder = os.fspath(path), os.path.dirname(path)
    if is_address(name):
        raise InputError(
            f"Cannot write {name}: only local files are written. Write one, and then upload it."
        )
    if os.path.isdir(path):
        raise InputError(f"Cannot write {name}: it is a folder.")
    if not os.path.isdir(folder or "."):
        raise InputError(f"Cannot write {name}: there is no folder {folder}.")
    # Renaming asks only the folder's permission, and os.access allows the superuser anything.
    if os.path.isfile(path) and not (os.stat(path).st_mode & 0o222 and os.access(path, os.W_OK)):
        raise InputError(f"Cannot write {name}: it is read-only.")


@contextmanager
def replacing(path: str | os.PathLike[str]) -> Iterator[str]:
    """Yield a scratch path that takes the place of `path` only if the block succeeds.

    A link is followed and an existing file keeps its permissions. A device or a pipe cannot be
    replaced, so it is written directly.
    """
    check_writable(path)
    try:
        if os.path.exists(path) and not os.path.isfile(path):
            yield os.fspath(path)
        else:
            with _beside(os.path.realpath(path)) as scratch:
                yield scratch
    except BrokenPipeError:
        raise
    except OSError as error:
        raise InputError(f"Cannot write {os.fspath(path)}: {error.strerror or error}.") from error


@contextmanager
def _beside(target: str) -> Iterator[str]:
    folder, name = os.path.split(target)
    scratch = os.path.join(folder, f".{name[:100]}.{os.urandom(6).hex()}.part")
    mode = os.stat(target).st_mode & 0o777 | 0o200 if os.path.exists(target) else None
    try:
        with open(scratch, "xb"):
            pass
        if mode is not None:
            os.chmod(scratch, mode)
        yield scratch
        if mode is not None:
            os.chmod(scratch, mode)  # DuckDB makes the file anew
        with open(scratch, "r+b") as written:
            os.fsync(written.fileno())
        os.replace(scratch, target)
    finally:
        with suppress(OSError):
            os.unlink(scratch)


def write_text(path: str | os.PathLike[str], text: str) -> None:
    """Replace `path` with `text` in UTF-8, unless it is a file of data that begins otherwise."""
    check_writable(path)
    if _DATA.search(os.fspath(path)) and os.path.isfile(path):
        with open(path, "rb") as old:
            if not text.encode().startswith(old.readline(200).strip()):
                raise InputError(f"{os.fspath(path)} holds data, which would be lost.")
    with replacing(path) as scratch, open(scratch, "w", encoding="utf-8", newline="\n") as file:
        file.write(text)


def no_scratch(reason: object) -> InputError:
    """The error for a failure to write in the system's temporary folder."""
    from tempfile import gettempdir

    return InputError(
        f"Cannot write a scratch file in {gettempdir()}: {reason}. Make room there, or name "
        "another folder in the variable TMPDIR."
    )


@contextmanager
def in_scratch() -> Iterator[None]:
    """A block that writes to the temporary folder alone, so that a failure can name it."""
    try:
        yield
    except OSError as error:
        raise no_scratch(error.strerror or error) from error


def reason_in(error: Exception) -> str:
    """The system's reason, which ends DuckDB's message about a file that it could not write."""
    return str(error).splitlines()[0].rpartition(": ")[2]
