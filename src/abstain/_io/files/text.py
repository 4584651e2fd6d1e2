"""Bytes to lines: gzip, encodings, line ends and the limit on a line's length."""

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
from typing import IO, cast

import numpy as np

from abstain._errors import InputError, warn
from abstain._io.files import limits
from abstain._io.files.options import option

GZIP = b"\x1f\x8b"
LARGE = 2_000_000
"""Text of fewer bytes is read in Python sooner than DuckDB can start."""

_BLOCK = 1 << 16
_CONTROLS = bytes([*range(2, 9), *range(14, 26)])
_BOMS = (
    (codecs.BOM_UTF32_LE, "utf-32"),
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF8, "utf-8"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
)
_UNDECODABLE = "\udfff"
codecs.register_error("abstain.mark", lambda error: (_UNDECODABLE, error.end))


class Text:
    """A text file, perhaps gzipped, that can be read any number of times.

    `beside` is how many bytes are read with it from other files.
    """

    def __init__(self, path: str, name: str, encoding: str | None, beside: int = 0) -> None:
        self.path, self.name, self._given, self._beside = path, name, encoding, beside
        with open(path, "rb") as raw:
            self.gzipped = raw.read(2) == GZIP
            raw.seek(0)
            packed = raw.read(_BLOCK)
        self.size = os.path.getsize(path)
        if self.gzipped and self.head:
            unpacked = zlib.decompressobj(wbits=31)
            size = len(unpacked.decompress(packed, 1 << 22))
            used = len(packed) - len(unpacked.unconsumed_tail) - len(unpacked.unused_data)
            self.size = self.size * size // used

    @property
    def head(self) -> bytes:
        """The first bytes. They are not kept, since a folder may have thousands of files."""
        with self.binary() as stream:
            return stream.read(_BLOCK)

    @contextmanager
    def binary(self) -> Iterator[IO[bytes]]:
        """The bytes, unpacked."""
        try:
            with gzip.open(self.path) if self.gzipped else open(self.path, "rb") as stream:
                yield cast("IO[bytes]", stream)
        except (EOFError, zlib.error, gzip.BadGzipFile) as error:
            raise InputError(f"{self.name} is a damaged or incomplete gzip file.") from error
        except OSError as error:
            raise InputError(f"Cannot read {self.name}: {error.strerror or error}.") from error

    @cached_property
    def _stated(self) -> str | None:
        """The encoding, where the user or the first bytes leave no doubt."""
        if self._given:
            return codecs.lookup(self._given).name
        head = self.head
        for mark, encoding in _BOMS:
            if head.startswith(mark):
                return encoding
        even, odd = head[0:2000:2].count(0), head[1:2000:2].count(0)
        if max(even, odd) > min(len(head), 2000) / 8 > 4 * min(even, odd):
            return "utf-16-be" if even > odd else "utf-16-le"
        return None

    def is_binary(self) -> bool:
        """Whether the first bytes hold more control codes than any text would."""
        if self._stated and self._stated.startswith(("utf-16", "utf-32")):
            return False
        head = self.head
        controls = len(head) - len(head.translate(None, _CONTROLS))
        return controls > 2 + len(head) / 50 or head.startswith(b"\0")

    def _guess(self, sample: bytes) -> str:
        """UTF-8 if the first bytes outside ASCII can be that, else Western Windows."""
        try:
            codecs.getincrementaldecoder("utf-8")().decode(sample)
        except UnicodeDecodeError:
            self._stated = "cp1252"
            warn(
                f"{self.name} is not UTF-8, so it is read as Windows-1252. If its letters come "
                f"out wrong, name the encoding, such as {option('encoding', 'cp1251')}."
            )
        else:
            self._stated = "utf-8"
        return self._stated

    def _blocks(self) -> Iterator[str]:
        """The decoded text. ASCII commits to no encoding, so the guess waits for other bytes."""
        decoder = None
        with self.binary() as stream:
            while block := stream.read(_BLOCK):
                if decoder is None and self._stated is None and block.isascii():
                    yield block.decode("ascii")
                    continue
                if decoder is None:
                    block += stream.read(_BLOCK)
                    encoding = self._stated or self._guess(
                        block + (b"\n" if len(block) < _BLOCK else b"")
                    )
                    decoder = codecs.getincrementaldecoder(encoding)("abstain.mark")
                try:
                    yield decoder.decode(block)
                except UnicodeError:
                    yield _UNDECODABLE
            if decoder is not None:
                yield decoder.decode(b"", final=True)

    def chunks(self, *, whole_lines: bool = True) -> Iterator[str]:
        """The text in pieces that end where lines end, without a byte-order mark."""
        line, rest = 1, ""
        for number, block in enumerate(self._blocks()):
            text = rest + (block if number else block.lstrip("\ufeff"))
            if _UNDECODABLE in block:
                line += _line_ends(text[: text.index(_UNDECODABLE)])
                raise InputError(
                    f"Line {line} of {self.name} is not {self._stated} text. Name the encoding, "
                    f"such as {option('encoding', 'shift_jis')}."
                )
            if len(text) > limits.LINE_LENGTH and not _line_ends(text[: limits.LINE_LENGTH + 1]):
                raise limits.too_long(f"line {line} of {self.name}")
            # A final \r may be half of \r\n, so it waits for the next block.
            end = max(text.rfind("\n"), text.rfind("\r", 0, -1)) + 1 if whole_lines else len(text)
            rest = text[end:]
            if end:
                line += _line_ends(text[:end])
                yield text[:end]
        if rest:
            yield rest

    def lines(self) -> Iterator[str]:
        """Each line, with its end."""
        return chain.from_iterable(map(split_lines, self.chunks()))

    def survey(self) -> tuple[int, str] | None:
        """The number of the last line that is not empty, and its text, if DuckDB may read this.

        The pass also checks a gzip file's checksum, which DuckDB does not.
        """
        if self.size + self._beside < LARGE or self._stated not in (None, "utf-8"):
            return None
        ends, tail, run = 0, b"", 0
        decoder = codecs.getincrementaldecoder("utf-8")()
        with self.binary() as stream:
            while block := stream.read(1 << 18):
                try:
                    if not block.isascii() or decoder.getstate()[0]:
                        decoder.decode(block)
                except UnicodeDecodeError:
                    return None
                found = int(np.count_nonzero(np.frombuffer(block, np.uint8) == ord("\n")))
                run = 0 if found else run + len(block)
                if run > limits.LINE_LENGTH // 2 or b"\0" in block:
                    return None
                ends, tail = ends + found, tail[-_BLOCK:] + block
        body = tail.rstrip(b"\r\n")
        _, found_start, last = body.rpartition(b"\n")
        if not found_start and len(tail) < self.size:
            return None
        return ends - tail.count(b"\n", len(body)) + 1, last.decode(errors="replace")


def split_lines(text: str) -> Iterator[str]:
    r"""Split at \n, \r\n and \r only, keeping the ends."""
    return io.StringIO(text, newline="")


def _line_ends(text: str) -> int:
    ends = text.count("\n")
    return ends + text.count("\r") - text.count("\r\n") if "\r" in text else ends
