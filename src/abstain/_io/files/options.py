"""A path, with the options that settle what the file leaves open."""

from __future__ import annotations

import os
from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass, fields

from abstain._errors import InputError, shown

_SEPARATORS = {"tab": "\t", "\\t": "\t", "space": " ", "comma": ",", "semicolon": ";"}


@dataclass(frozen=True)
class File:
    """A file to pass as `data=`, for when a bare path is not enough.

    Attributes:
        path: A file, a folder or glob of text or Parquet files, or `"-"` for standard input.
        sheet: The name of a workbook's sheet, or its number counted from 1. In a JSON
            document, the key of a table, such as `"results.test"`.
        separator: The character between fields, or `"tab"` or `"space"`.
        decimal: The decimal mark, `"."` or `","`. The other one then groups thousands.
        encoding: The text encoding, such as `"cp1251"`.
        header: The line that holds the column names, counted from 1, or `False` if none does.
        subheader: How many rows under the header are not data, such as a row of units.
        footer: How many rows at the end are not data. 0 says that the last row is data.
        missing: The texts that stand for a missing value, such as `["-999"]`. A blank cell
            always does, and `"y=0.5"` is for the column `y` alone. Where this applies, a label
            such as `NA` is a class like any other.
        drop_unlabelled: Leave out rows that have no label, and say how many.
        predicted: The column of predicted classes, when the score is the probability of
            the predicted class and not of the positive one, as in Weka's output.

    >>> File("scores.txt", separator="tab").separator
    '\\t'
    """

    path: str | os.PathLike[str]
    _: KW_ONLY
    sheet: str | int | None = None
    separator: str | None = None
    decimal: str | None = None
    encoding: str | None = None
    header: int | None = None
    subheader: int | None = None
    footer: int | None = None
    missing: Sequence[str] | None = None
    drop_unlabelled: bool = False
    predicted: str | None = None

    def __post_init__(self) -> None:
        if not isinstance(self.path, str | os.PathLike):
            raise InputError(f"A file's path must be text or a Path, not {shown(self.path)}.")
        if self.separator is not None:
            mark = _SEPARATORS.get(self.separator, self.separator)
            if not isinstance(mark, str) or len(mark) != 1 or mark in '"\r\n\0':
                raise InputError(
                    f"The separator must be one character, 'tab' or 'space', not {shown(mark)}."
                )
            object.__setattr__(self, "separator", mark)
        if self.decimal not in (None, ".", ","):
            raise InputError(f"The decimal mark must be '.' or ',', not {shown(self.decimal)}.")
        for name in ("header", "subheader", "footer"):
            value = getattr(self, name)
            if value is not None and not (isinstance(value, int) and value >= 0):
                raise InputError(f"The {name} must be a whole number, not {shown(value)}.")
        if self.encoding is not None:
            try:
                "a".encode(self.encoding)
            except (LookupError, TypeError, ValueError):
                raise InputError(
                    f"Unknown encoding {shown(self.encoding)}. Try a name such as 'utf-8', "
                    "'cp1252' or 'shift_jis'."
                ) from None
        if self.missing is not None:
            texts = [self.missing] if isinstance(self.missing, str) else self.missing
            object.__setattr__(self, "missing", tuple(str(text) for text in texts))

    def _flags(self) -> list[str]:
        words = []
        for field in fields(self)[1:]:
            value, name = getattr(self, field.name), field.name.replace("_", "-")
            if value is field.default:
                continue
            if isinstance(value, bool):
                words.append(f"--{name}" if value else f"--no-{name}")
            else:
                for each in value if isinstance(value, tuple) else [value]:
                    words += [f"--{name}", "tab" if each == "\t" else str(each)]
        return words


def option(name: str, value: object) -> str:
    """An option as a message gives it, for both the command and Python."""
    if value is False:
        return f"--no-{name} (in Python, File(..., {name}=False))"
    typed = "N" if value is ... else repr(value)
    return f"--{name} {typed} (in Python, File(..., {name}={typed}))"
