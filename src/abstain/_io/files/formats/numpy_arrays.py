"""numpy's .npy and .npz. Nothing is ever unpickled."""

from __future__ import annotations

import math
import zipfile
import zlib
from collections import Counter
from collections.abc import Iterator
from tokenize import TokenError
from typing import IO, Any

import numpy as np
from numpy.lib import format as npy

from abstain._errors import InputError, listed, warn
from abstain._io.files import limits
from abstain._io.files.formats.source import Row, Source, first_rows
from abstain._io.files.options import File
from abstain._io.files.workspace import Workspace
from abstain._types import Array

_DAMAGE = (ValueError, EOFError, TokenError, RuntimeError, zipfile.BadZipFile, zlib.error)
_BATCH_VALUES = 50_000


class Arrays(Source):
    """An .npz has a column for each array, and an .npy one for each of its own columns or fields.

    Where an array of an .npz has more than one dimension, each cell is a list.
    """

    unit = "row"

    def __init__(self, file: File, name: str, workspace: Workspace, path: str) -> None:
        super().__init__(file, name, workspace)
        self.refuse_options("a numpy file", "sheet separator encoding header subheader footer")
        self._bytes = 0
        try:
            columns = self._of_archive(path) if zipfile.is_zipfile(path) else self._of_array(path)
        except InputError:
            raise
        except _DAMAGE as error:
            raise InputError(f"{name} is a damaged or incomplete numpy file.") from error
        if not columns:
            raise InputError(f"{name} has no array with a value for each row.")
        self.headings = [heading for heading, _ in columns]
        self._arrays = [array for _, array in columns]
        self._width = sum(_values(array.shape[1:]) for array in self._arrays)
        if self._width > limits.LINE_LENGTH:
            raise InputError(
                f"A row of {name} has {self._width:,} values; the limit is {limits.LINE_LENGTH:,}."
            )
        self.sample = [cells for _, cells in first_rows(self.rows())]

    def _of_array(self, path: str) -> list[tuple[str, Array]]:
        with open(path, "rb") as stream:
            array = self._loaded(stream)
        if array is None:
            raise self._pickled(["its array"])
        array = np.atleast_1d(array)
        if array.dtype.names:
            return [(name, array[name]) for name in array.dtype.names]
        limits.check_columns(array.shape[1] if array.ndim > 1 else 1, self.name)
        return [("", each) for each in (array.swapaxes(0, 1) if array.ndim > 1 else [array])]

    def _of_archive(self, path: str) -> list[tuple[str, Array]]:
        arrays, pickled = {}, []
        with zipfile.ZipFile(path) as archive:
            limits.check_columns(len(archive.namelist()), self.name)
            for member in archive.namelist():
                with archive.open(member) as stream:
                    array, name = self._loaded(stream), member.removesuffix(".npy")
                if array is None:
                    pickled.append(name)
                elif array.ndim:
                    arrays[name] = array
        if pickled and not arrays:
            raise self._pickled(pickled)
        if pickled:
            warn(f"{self._pickled(pickled)} The other arrays are read.")
        lengths = Counter(map(len, arrays.values()))
        rows = max(lengths, key=lambda length: (lengths[length], length), default=0)
        others = [name for name, array in arrays.items() if len(array) != rows]
        if others:
            warn(
                f"Arrays of {self.name} that are not {rows:,} long are left out: {listed(others)}."
            )
        return [(name, array) for name, array in arrays.items() if len(array) == rows]

    def _loaded(self, stream: IO[bytes]) -> Array | None:
        """An array, once its header shows that it may be read; `None` if it holds objects."""
        is_first = npy.read_magic(stream) == (1, 0)
        read_header = npy.read_array_header_1_0 if is_first else npy.read_array_header_2_0
        shape, _, kind = read_header(stream)
        if kind.hasobject:
            return None
        self._bytes += _values(shape) * max(1, kind.itemsize)
        if self._bytes > limits.ARRAY_BYTES:
            raise InputError(
                f"{self.name} holds {self._bytes:,} bytes or more; the limit for numpy's files is "
                f"{limits.ARRAY_BYTES:,}. Save the columns as Parquet, which has no such limit."
            )
        stream.seek(0)
        return npy.read_array(stream, allow_pickle=False)

    def _pickled(self, names: list[str]) -> InputError:
        return InputError(
            f"{self.name} holds Python objects in {listed(names)}, and reading those could run "
            "code. Save them with .astype(str) or .astype(float)."
        )

    @property
    def types(self) -> list[str]:
        kinds = {"b": "BOOLEAN", "i": "BIGINT", "f": "DOUBLE"}
        return [kinds.get(a.dtype.kind, "JSON") if a.ndim == 1 else "JSON" for a in self._arrays]

    def count_rows(self) -> int:
        return len(self._arrays[0])

    def rows(self) -> Iterator[Row]:
        step = max(1, _BATCH_VALUES // self._width)
        for start in range(0, self.count_rows(), step):
            columns = [_cells(array[start : start + step]) for array in self._arrays]
            yield from enumerate(zip(*columns, strict=True), start + 1)


def _values(shape: tuple[int, ...]) -> int:
    """How many values there are, counting an empty list as one."""
    return math.prod(max(1, size) for size in shape)


def _cells(array: Array) -> list[Any]:
    if array.dtype.names:
        columns = zip(*(_cells(array[name]) for name in array.dtype.names), strict=True)
        return [dict(zip(array.dtype.names, row, strict=True)) for row in columns]
    if array.dtype.kind == "S":
        array = np.strings.decode(array, errors="backslashreplace")
    elif array.dtype.kind in "Mm":
        array = np.where(np.isnat(array), "", array.astype(str))
    elif array.dtype.kind == "f":
        array = array.astype(np.float64)
    cells: list[Any] = (array if array.dtype.kind in "biufU" else array.astype(str)).tolist()
    return cells
