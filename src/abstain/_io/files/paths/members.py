"""The files that an input's name stands for, and whether they have changed."""

from __future__ import annotations

import filecmp
import glob
import os
import re
from collections.abc import Callable, Iterator
from urllib.parse import unquote

from abstain._errors import InputError
from abstain._io.files.paths.overlap import expanded, is_bookkeeping

_ENDING = re.compile(r"(?i)(\.(csv|tsv|txt|jsonl?|xlsx?|ods|parquet))?(\.gz)?$")
_COPY = re.compile(r"(?i)^copy of |[ _-]+(copy|kopie|copie|copia)( ?\(?\d+\)?)?$")
_NUMBERED = re.compile(r" ?\(\d+\)$")


def data_files(path: str, name: str) -> dict[str, dict[str, str | None]]:
    """The files of a folder or a pattern in order, each with what folders such as `day=3` say."""
    is_folder = os.path.isdir(path)
    root = path if is_folder else os.path.dirname(re.split(r"[*?\[]", path)[0]) or "."
    matches = [path] if is_folder else glob.glob(path, recursive=True)
    if not matches:
        remote = " Download it first: only local files are read." if "://" in name else ""
        raise InputError(f"Cannot read {name}: there is no such file.{remote}")
    for match in matches:
        if os.path.isdir(os.path.join(match, "_delta_log")):
            raise InputError(
                f"{match} is a Delta table, whose folder also holds deleted rows. Export it to "
                "Parquet, or pass it as a frame."
            )
    found = {each for match in matches for each in _below(match)}
    files = {}
    for each in sorted(found, key=lambda x: re.sub(r"\d+", lambda n: n[0].zfill(20), x) + x):
        parts = os.path.relpath(each, root).split(os.sep)
        if not any(map(is_bookkeeping, parts)):
            pairs = (folder.split("=", 1) for folder in parts[:-1] if "=" in folder)
            files[each] = {
                key: None if value in ("", "__HIVE_DEFAULT_PARTITION__") else unquote(value)
                for key, value in pairs
            }
    if not files:
        raise InputError(f"There are no data files in {name}.")
    for copy in [*_copies([*files])]:
        del files[copy]
    return files


def _copies(paths: list[str]) -> Iterator[str]:
    """The files that repeat another under a copy's name. A copy that differs is refused."""
    originals: dict[tuple[str, str], str] = {}
    for path in sorted(paths, key=len):
        folder, stem = os.path.split(_ENDING.sub("", path, 1))
        original = originals.get((folder, _COPY.sub("", stem)))
        download = originals.get((folder, _NUMBERED.sub("", stem)))
        twin = original or download
        if twin and filecmp.cmp(twin, path, shallow=False):
            yield path
        elif original:
            raise InputError(
                f"{path} seems to be another version of {original}, so their rows would be counted "
                "twice. Move one of them away, or rename it if its rows are its own."
            )
        else:
            originals[folder, stem] = path


def _below(path: str) -> Iterator[str]:
    if os.path.isdir(path):
        for name in os.listdir(path):
            yield from () if is_bookkeeping(name) else _below(os.path.join(path, name))
    else:
        yield path


def files_of(source: str | os.PathLike[str]) -> Iterator[str]:
    """The file of that name, or those in a folder or a pattern."""
    path = expanded(source)
    for root in [path] if os.path.exists(path) else glob.glob(path, recursive=True):
        yield from filter(os.path.isfile, _below(root))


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
