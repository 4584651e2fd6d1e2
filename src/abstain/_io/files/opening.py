"""Find what a path names, and tell its format from its content."""

from __future__ import annotations

import glob
import os
import re
import shutil
import sys
import tempfile
import weakref
import zipfile
from pathlib import Path
from typing import IO
from urllib.parse import unquote

from abstain._errors import InputError, listed
from abstain._io.files import feather, limits
from abstain._io.files.foreign import FORMATS, foreign_archive, refuse_foreign
from abstain._io.files.options import File
from abstain._io.files.overlap import expanded, is_bookkeeping
from abstain._io.files.source import SAMPLE_ROWS, Source
from abstain._io.files.text import GZIP, Text
from abstain._io.files.workspace import Workspace

_PARQUET, _ZIP = b"PAR1", b"PK\x03\x04"
_OLE, _NUMPY = b"\xd0\xcf\x11\xe0", b"\x93NUMPY"
_BINARY = (_PARQUET, _ZIP, _OLE, _NUMPY, feather.FILE, feather.STREAM)
_LAYOUT = "sheet separator encoding header subheader footer"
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
            if endless and not head.startswith((*_BINARY, GZIP, b"[", b"{")):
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
    if not others:
        return _open_parquet(file, paths, name, workspace, root or ".")
    if len(others) < len(paths):
        strays = (os.path.relpath(each, root or ".") for each in others)
        raise InputError(
            f"{name} includes both Parquet and {listed(strays, 3)}. Name one file, or a pattern "
            "such as '*.parquet'."
        )
    folders = {path: _partitions(parts[path][:-1]) for path in paths}
    if len(paths) == 1 and not folders[paths[0]]:
        return _open_one(file, paths[0], paths[0], workspace)
    return _open_texts(file, folders, name)


def _partitions(folders: tuple[str, ...]) -> dict[str, str]:
    """The values in folders' names such as `day=3`."""
    pairs = (folder.split("=", 1) for folder in folders if "=" in folder)
    return {k: "" if v == "__HIVE_DEFAULT_PARTITION__" else unquote(v) for k, v in pairs}


def _open_texts(file: File, folders: dict[str, dict[str, str]], name: str) -> Source:
    from abstain._io.files.document import JsonTable
    from abstain._io.files.folder import Folder, Part

    parts: list[Part] = []
    total, loaded = sum(map(os.path.getsize, folders)), 0
    for path, constants in folders.items():
        text = Text(path, path, file.encoding, total)
        if text.head.startswith(_BINARY[1:]):
            raise InputError(
                f"Only text or Parquet files can be read as one table, and {name} includes "
                f"{path}. Name one file, or a pattern such as '*.csv'."
            )
        if text.head.strip(b" \t\r\n[]\xef\xbb\xbf"):  # a writer with no rows leaves an empty file
            source = _open_text(file, text)
            loaded += text.size if isinstance(source, JsonTable) else 0
            if loaded > limits.DOCUMENT_LENGTH:
                raise limits.long_document(name)
            if len(parts) > SAMPLE_ROWS // 10:
                del source.sample[10:]
            parts.append(Part(source, constants))
    if not parts:
        raise InputError(f"The files of {name} are empty.")
    return Folder(file, name, parts)


def _raise_if_unreadable(error: OSError) -> None:
    if not isinstance(error, NotADirectoryError):
        raise error


def _open_parquet(
    file: File, paths: list[str], name: str, workspace: Workspace, root: str | None
) -> Source:
    from abstain._io.files.parquet import Parquet

    _refuse_options(file, name, "Parquet", _LAYOUT)
    return Parquet(file, paths, name, workspace, root)


def _open_one(file: File, path: str, name: str, workspace: Workspace) -> Source:
    if _is_parquet(path):
        return _open_parquet(file, [path], name, workspace, None)
    text = Text(path, name, file.encoding)
    head = b"" if text.gzipped else text.head
    if head.startswith((feather.FILE, feather.STREAM)):
        _refuse_options(file, name, "Arrow", _LAYOUT)
        copy = workspace.scratch("copy.parquet")
        feather.copy_as_parquet(path, name, copy, stream=head.startswith(feather.STREAM))
        return _open_parquet(file, [copy], name, workspace, None)
    form = "npy" if head.startswith(_NUMPY) else "xls" if head.startswith(_OLE) else None
    form = _form_of_archive(path, name) if head.startswith(_ZIP) else form
    if form in ("npy", "npz"):
        from abstain._io.files.numpy_arrays import Arrays

        _refuse_options(file, name, "a numpy file", _LAYOUT)
        return Arrays(file, path, name, archive=form == "npz")
    if form:
        from abstain._io.files.workbook import Workbook

        _refuse_options(file, name, "a workbook", "separator encoding")
        return Workbook(file, path, name, form)
    return _open_text(file, text)


def _form_of_archive(path: str, name: str) -> str:
    try:
        with zipfile.ZipFile(path) as archive:
            members = archive.namelist()
            if "xl/workbook.xml" in members:
                return "xlsx"
            if {"content.xml", "mimetype"} <= {*members}:
                return "ods"
            if members and all(member.endswith(".npy") for member in members):
                return "npz"
            raise foreign_archive(archive, name)
    except (zipfile.BadZipFile, NotImplementedError, UnicodeDecodeError) as error:
        raise InputError(f"{name} is a damaged or incomplete workbook or archive.") from error


def _open_text(file: File, text: Text) -> Source:
    from abstain._io.files.document import is_json, open_json

    name = text.name
    refuse_foreign(text.head, name)
    if text.is_binary():
        raise InputError(f"{name} is not in a format that can be read: {FORMATS}.")
    start = next(text.chunks(whole_lines=False), "")
    start = re.sub(r"\A(\s*(```|//).*)*", "", start.replace("\r", "\n")).lstrip()
    if is_json(start):
        _refuse_options(file, name, "JSON", "separator header subheader")
        return open_json(file, text, start)
    if re.match(r"(?i)(%.*+\s*+)*+@(relation|attribute)\s", start):
        from abstain._io.files.arff import Arff

        _refuse_options(file, name, "ARFF", "sheet separator header subheader")
        return Arff(file, text)
    if re.match(r"(?i)<(!doctype|html|\?xml|table)", start):
        raise InputError(f"{name} is a web page or XML. Save the table as {FORMATS}.")
    if start.startswith("version https://git-lfs"):
        raise InputError(f"{name} is a Git LFS pointer. Fetch the data with: git lfs pull")
    from abstain._io.files.delimited import Delimited

    _refuse_options(file, name, "plain text", "sheet")
    return Delimited(file, text)


def _refuse_options(file: File, name: str, kind: str, options: str) -> None:
    for each in options.split():
        if getattr(file, each) is not None:
            raise InputError(f"The {each} option does not apply to {name}, which is {kind}.")
