"""Find what a path names, and tell its format from its content."""

from __future__ import annotations

import glob
import os
import re
import shutil
import sys
import tempfile
import weakref
from pathlib import Path
from typing import IO

from abstain._errors import InputError, listed
from abstain._io.files import limits
from abstain._io.files.options import File
from abstain._io.files.overlap import expanded, is_bookkeeping
from abstain._io.files.source import Source
from abstain._io.files.text import GZIP, Text
from abstain._io.files.workspace import Workspace

_PARQUET, _ZIP = b"PAR1", b"PK\x03\x04"
_FOREIGN = {
    b"\xd0\xcf\x11\xe0": "an .xls or password-protected workbook",
    b"\x28\xb5\x2f\xfd": "compressed with Zstandard",
    b"\xfd7zXZ": "compressed with xz",
    b"BZh91AY": "compressed with bzip2",
    b"ARROW1": "an Arrow or Feather file",
    b"\x93NUMPY": "a NumPy array",
    b"\x80\x04\x95": "a pickle",
    b"\x80\x05\x95": "a pickle",
    b"%PDF-": "a PDF",
    b"SQLite format 3": "a SQLite database",
}
_FORMATS = "CSV, TSV, JSON lines, ARFF (each also gzipped), Parquet or .xlsx"
_copies: dict[int, str] = {}


def open_source(file: File, workspace: Workspace) -> Source:
    """The reader for whatever `file` names."""
    name = os.fspath(file.path)
    try:
        if name == "-":
            if sys.stdin is None or sys.stdin.isatty():
                raise InputError("Nothing is piped to standard input. Name a file instead of '-'.")
            name = "standard input"
            return _open_one(file, _copy(sys.stdin, sys.stdin.buffer, name), name, workspace)
        path = expanded(name)
        if os.path.isfile(path):
            return _open_one(file, path, name, workspace)
        if id(file) in _copies:
            return _open_one(file, _copies[id(file)], name, workspace)
        if os.path.exists(path) and not os.path.isdir(path):
            with open(path, "rb") as pipe:
                return _open_one(file, _copy(file, pipe, name), name, workspace)
        return _open_many(file, path, name, workspace)
    except OSError as error:
        raise InputError(f"Cannot read {name}: {error.strerror or error}.") from error


def _copy(owner: object, stream: IO[bytes], name: str) -> str:
    """Keep what a pipe gives for as long as `owner` lives, since it gives it only once."""
    if id(owner) not in _copies:
        folder = tempfile.mkdtemp(prefix="abstain-")
        weakref.finalize(owner, shutil.rmtree, folder, ignore_errors=True)
        path = os.path.join(folder, "input")
        with open(path, "wb") as copy:
            head = stream.read(4 * limits.LINE_LENGTH + 4)
            endless = len(head) > 4 * limits.LINE_LENGTH and not re.search(rb"[\r\n]", head)
            if endless and not head.startswith((_PARQUET, _ZIP, GZIP, b"[")):
                raise limits.too_long(f"line 1 of {name}")
            copy.write(head)
            shutil.copyfileobj(stream, copy)
        _copies[id(owner)] = path
        weakref.finalize(owner, _copies.pop, id(owner))
    return _copies[id(owner)]


def _is_parquet(path: str) -> bool:
    with open(path, "rb") as stream:
        head = stream.read(5)
    return head[:4] == _PARQUET and not (head[4:].isalnum() or head[4:] in b",;\t ")


def _open_many(file: File, path: str, name: str, workspace: Workspace) -> Source:
    if os.path.isdir(path):
        root, matches = path, [path]
    else:
        root = os.path.dirname(re.split(r"[*?\[]", path)[0])
        matches = glob.glob(path, recursive=True)
    if not matches:
        remote = " Download it first: only local files are read." if "://" in name else ""
        raise InputError(f"Cannot read {name}: there is no such file.{remote}")
    found = set()
    for match in matches:
        if os.path.isdir(os.path.join(match, "_delta_log")):
            raise InputError(
                f"{match} is a Delta table, whose folder also holds deleted rows. Export it to "
                "Parquet, or pass it as a frame."
            )
        if os.path.isfile(match):
            found.add(match)
        for folder, _, names in os.walk(match, followlinks=True, onerror=_raise_if_unreadable):
            found.update(os.path.join(folder, each) for each in names)
    parts = {each: Path(os.path.relpath(each, root or ".")).parts for each in found}
    paths = [each for each in found if not any(map(is_bookkeeping, parts[each]))]
    paths.sort(key=lambda each: re.sub(r"\d+", lambda digits: digits[0].zfill(20), each) + each)
    if not paths:
        raise InputError(f"There are no data files in {name}.")
    others = [each for each in paths if not _is_parquet(each)]
    if others and len(paths) == 1:
        return _open_one(file, paths[0], paths[0], workspace)
    if others:
        strays = (os.path.relpath(each, root or ".") for each in others)
        raise InputError(
            f"Only Parquet files can be read as one table, and {name} includes "
            f"{listed(strays, 3)}. Name one file, or a pattern such as '*.parquet'."
        )
    return _open_parquet(file, paths, name, workspace, root or ".")


def _raise_if_unreadable(error: OSError) -> None:
    if not isinstance(error, NotADirectoryError):
        raise error


def _open_parquet(
    file: File, paths: list[str], name: str, workspace: Workspace, root: str | None
) -> Source:
    from abstain._io.files.parquet import Parquet

    _refuse_options(file, name, "Parquet", "sheet separator encoding header footer")
    return Parquet(file, paths, name, workspace, root)


def _open_one(file: File, path: str, name: str, workspace: Workspace) -> Source:
    if _is_parquet(path):
        return _open_parquet(file, [path], name, workspace, None)
    text = Text(path, name, file.encoding)
    if text.head.startswith(_ZIP) and not text.gzipped:
        from abstain._io.files.workbook import Workbook

        _refuse_options(file, name, "a workbook", "separator encoding")
        return Workbook(file, path, name)
    for magic, kind in _FOREIGN.items():
        if text.head.startswith(magic):
            raise InputError(f"{name} is {kind}. Save it as {_FORMATS}.")
    if text.is_binary():
        raise InputError(f"{name} is not in a format that can be read: {_FORMATS}.")
    start = next(text.chunks(whole_lines=False), "")
    start = re.sub(r"\A(\s*(```|//).*)*", "", start.replace("\r", "\n")).lstrip()
    if re.match(r'\{\s*["}]|\[\s*[{\]]', start):
        from abstain._io.files.jsonlines import JsonLines

        _refuse_options(file, name, "JSON", "sheet separator header")
        return JsonLines(file, text, array=start[0] == "[")
    if re.match(r"(?i)(%.*+\s*+)*+@(relation|attribute)\s", start):
        from abstain._io.files.arff import Arff

        _refuse_options(file, name, "ARFF", "sheet separator header")
        return Arff(file, text)
    if re.match(r"(?i)<(!doctype|html|\?xml|table)", start):
        raise InputError(f"{name} is a web page or XML. Save the table as {_FORMATS}.")
    if start.startswith("version https://git-lfs"):
        raise InputError(f"{name} is a Git LFS pointer. Fetch the data with: git lfs pull")
    from abstain._io.files.delimited import Delimited

    _refuse_options(file, name, "plain text", "sheet")
    return Delimited(file, text)


def _refuse_options(file: File, name: str, kind: str, options: str) -> None:
    for each in options.split():
        if getattr(file, each) is not None:
            raise InputError(f"The {each} option does not apply to {name}, which is {kind}.")
