"""Find what a path names, and tell its format from its content."""

from __future__ import annotations

import os
import re
import shutil
import sys
import tempfile
import weakref
import zipfile
from typing import IO

from abstain._errors import InputError, listed
from abstain._io.files import limits
from abstain._io.files.formats import parquet
from abstain._io.files.formats.arff import Arff
from abstain._io.files.formats.delimited import Delimited
from abstain._io.files.formats.folder import Folder
from abstain._io.files.formats.foreign import foreign_archive, refuse_foreign
from abstain._io.files.formats.json_document import is_json, open_json
from abstain._io.files.formats.numpy_arrays import Arrays
from abstain._io.files.formats.source import Source
from abstain._io.files.formats.text import GZIP, Text
from abstain._io.files.options import File
from abstain._io.files.paths.members import data_files
from abstain._io.files.paths.overlap import expanded
from abstain._io.files.workspace import Workspace

_ZIP, _OLE, _NUMPY = b"PK\x03\x04", b"\xd0\xcf\x11\xe0", b"\x93NUMPY"
_BINARY = (b"PAR1", _ZIP, _OLE, _NUMPY, GZIP, *parquet.ARROW)
_copies: dict[int, str] = {}


def open_source(file: File, workspace: Workspace) -> Source:
    """The reader for whatever `file` names."""
    name = os.fspath(file.path)
    path = expanded(name)
    try:
        if name == "-":
            if sys.stdin is None or sys.stdin.isatty():
                raise InputError("Nothing is piped to standard input. Name a file instead of '-'.")
            name = "standard input"
            path = _copy(sys.stdin, sys.stdin.buffer, name)
        elif id(file) in _copies:
            path = _copies[id(file)]
        elif os.path.isdir(path) or not os.path.exists(path):
            return _open_many(file, data_files(path, name), name, workspace)
        elif not os.path.isfile(path):
            with open(path, "rb") as pipe:
                path = _copy(file, pipe, name)
        return _open_one(file, path, name, workspace)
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
            if endless and not head.startswith((*_BINARY, b"[", b"{")):
                raise limits.too_long(f"line 1 of {name}")
            copy.write(head)
            shutil.copyfileobj(stream, copy)
        _copies[id(owner)] = path
        weakref.finalize(owner, _copies.pop, id(owner))
    return _copies[id(owner)]


def _open_many(
    file: File, files: dict[str, dict[str, str | None]], name: str, workspace: Workspace
) -> Source:
    others = [path for path in files if not parquet.is_parquet(path)]
    if not others:
        return parquet.Parquet(file, name, workspace, files)
    if len(others) < len(files):
        names = listed(map(os.path.basename, others), 3)
        raise InputError(
            f"{name} includes both Parquet and {names}. Name one file, or a pattern "
            "such as '*.parquet'."
        )
    if len(files) == 1 and not files[others[0]]:
        return _open_one(file, others[0], others[0], workspace)
    return Folder(file, name, workspace, files, lambda path: _open_one(file, path, path, workspace))


def _open_one(file: File, path: str, name: str, workspace: Workspace) -> Source:
    with open(path, "rb") as stream:
        head = stream.read(8)
    if head.startswith(parquet.ARROW):
        path = parquet.copied_from_arrow(path, name, workspace)
    if parquet.is_parquet(path):
        return parquet.Parquet(file, name, workspace, {path: {}})
    if not head.startswith((_ZIP, _OLE, _NUMPY)):
        return _open_text(file, Text(path, name, file.encoding), workspace)
    form = _form_of_archive(path, name) if head.startswith(_ZIP) else "xls"
    if form == "npz" or head.startswith(_NUMPY):
        return Arrays(file, name, workspace, path)
    from abstain._io.files.formats.workbook import Workbook

    return Workbook(file, name, workspace, path, form)


def _form_of_archive(path: str, name: str) -> str:
    try:
        with zipfile.ZipFile(path) as archive:
            members = archive.namelist()
    except (zipfile.BadZipFile, NotImplementedError, UnicodeDecodeError) as error:
        raise InputError(f"{name} is a damaged or incomplete workbook or archive.") from error
    if "xl/workbook.xml" in members:
        return "xlsx"
    if {"content.xml", "mimetype"} <= {*members}:
        return "ods"
    if members and all(member.endswith(".npy") for member in members):
        return "npz"
    raise foreign_archive(members, name)


def _open_text(file: File, text: Text, workspace: Workspace) -> Source:
    refuse_foreign(text.head(), text.name)
    start = next(text.chunks(whole_lines=False), "")
    start = re.sub(r"\A(\s*(```|//).*)*", "", start.replace("\r", "\n")).lstrip()
    if is_json(start):
        return open_json(file, text, workspace, start)
    if re.match(r"(?i)(%.*+\s*+)*+@(relation|attribute)\s", start):
        return Arff(file, text, workspace)
    return Delimited(file, text, workspace)
