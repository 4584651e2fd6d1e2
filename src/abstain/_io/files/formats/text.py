"""Bytes to lines: gzip, the encoding, and the limit on a line's length."""

from __future__ import annotations

import codecs
import gzip
import io
import os
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property
from itertools import chain
from typing import Any

import chardet

from abstain._errors import InputError, warn
from abstain._io.files import limits
from abstain._io.files.formats.foreign import FORMATS
from abstain._io.files.options import option

GZIP = b"\x1f\x8b"
_BLOCK, _SEARCHED_BLOCKS = 1 << 16, 1000


class Text:
    """A text file, perhaps gzipped, that can be read any number of times."""

    def __init__(self, path: str, name: str, encoding: str | None) -> None:
        self.path, self.name, self._stated = path, name, encoding
        with open(path, "rb") as raw:
            packed = raw.read(_BLOCK)
        self.gzipped, self.size = packed.startswith(GZIP), os.path.getsize(path)
        if self.gzipped and self.head():
            unpacked = zlib.decompressobj(wbits=31)
            size = len(unpacked.decompress(packed, 1 << 22))
            used = len(packed) - len(unpacked.unconsumed_tail) - len(unpacked.unused_data)
            self.size = self.size * size // used

    @contextmanager
    def _bytes(self) -> Iterator[Any]:
        try:
            with gzip.open(self.path) if self.gzipped else open(self.path, "rb") as stream:
                yield stream
        except (EOFError, zlib.error, gzip.BadGzipFile) as error:
            raise InputError(f"{self.name} is a damaged or incomplete gzip file.") from error

    def head(self) -> bytes:
        """The first bytes. They are not kept, since a folder may have thousands of files."""
        with self._bytes() as stream:
            return bytes(stream.read(_BLOCK))

    @cached_property
    def encoding(self) -> str:
        """The user's encoding, or else chardet's."""
        name = (
            self._stated
            or chardet.detect(
                self._telling_bytes(),
                encoding_era=chardet.EncodingEra.MODERN_WEB,
                prefer_superset=True,
            )["encoding"]
        )
        if name is None:
            raise InputError(f"{self.name} is not in a format that can be read: {FORMATS}.")
        name = codecs.lookup(name).name.removesuffix("-sig")
        if not self._stated and not name.startswith("utf"):
            warn(
                f"{self.name} is not UTF-8, and is read as {name}. If its letters come out wrong, "
                f"name the encoding, such as {option('encoding', 'cp1252')}."
            )
        return name

    @property
    def guessed(self) -> str | None:
        """The encoding, if it could be wrong."""
        return None if self._stated or self.encoding.startswith("utf") else self.encoding

    def _telling_bytes(self) -> bytes:
        """The first lines that are not plain ASCII, which rows of digits would drown out."""
        with self._bytes() as stream:
            for number in range(_SEARCHED_BLOCKS):
                block = stream.read(_BLOCK) + stream.readline(_BLOCK)
                if not block or (number == 0 and b"\0" in block):
                    return bytes(block)
                if not block.isascii():
                    return b"".join(line for line in block.splitlines(True) if not line.isascii())
        return b""

    def chunks(self, *, whole_lines: bool = True, errors: str = "strict") -> Iterator[str]:
        """The text in pieces, without a byte-order mark."""
        encoding, done = self.encoding, 0
        with self._bytes() as raw, io.TextIOWrapper(raw, encoding, errors, newline="") as stream:
            try:
                while chunk := stream.read(_BLOCK):
                    rest = stream.readline(limits.LINE_LENGTH) if whole_lines else ""
                    if len(rest) == limits.LINE_LENGTH:
                        raise limits.too_long(self._line_at(done + len(chunk)))
                    yield (chunk if done else chunk.lstrip("\ufeff")) + rest
                    done += len(chunk) + len(rest)
            except UnicodeError:
                place = self._line_at(None) if errors == "strict" else self.name
                raise InputError(
                    f"The text on {place} is not {encoding}. Name the encoding, such as "
                    f"{option('encoding', 'cp1252')}."
                ) from None

    def lines(self) -> Iterator[str]:
        """Each line, with its end."""
        return chain.from_iterable(io.StringIO(chunk, newline="") for chunk in self.chunks())

    def _line_at(self, position: int | None) -> str:
        """The place of a character, or else of the first that cannot be decoded."""
        line, done = 1, 0
        for chunk in self.chunks(whole_lines=position is None, errors="replace"):
            end = chunk.find("\ufffd") if position is None else position - done
            is_here = 0 <= end <= len(chunk)
            before = chunk[:end] if is_here else chunk
            line += before.count("\n") or before.count("\r")
            done += len(chunk)
            if is_here:
                break
        return f"line {line} of {self.name}"
