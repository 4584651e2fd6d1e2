"""Decide what the distinct texts of a label column mean."""

from __future__ import annotations

import re
import unicodedata
from collections import Counter
from collections.abc import Sequence
from typing import Any

from abstain._goals.expression import TRUTHS
from abstain._io.columns import spelling
from abstain._io.files.values.cells import MISSING, narrow, number_in, text_of
from abstain._io.printed import unwrapped

_PADDED = re.compile(r"[-+]?0\d")


def text_labels(
    raw: Sequence[Any], missing: Sequence[str] | None, *, retype: bool = True
) -> list[Any]:
    """The label that each distinct cell stands for, or `None` where it stands for none.

    Labels become integers or booleans only if all of them can. Spellings of one label merge
    into the one whose letter case most labels share, whatever the order of the rows.

    >>> text_labels(["1.0", " 0", "NA", "1"], None)
    [1, 0, None, 1]
    >>> text_labels(["None", "severe ", "Severe", ""], None)
    ['None', 'Severe', 'Severe', None]
    """
    texts = [unicodedata.normalize("NFC", text_of(cell).strip()) for cell in raw]
    keys = [spelling(narrow(text)) for text in texts]
    styles = Counter(style for key, style in set(zip(keys, map(_style, texts), strict=True)) if key)
    names: dict[str, str] = {}
    for *_, text, key in sorted(
        (-styles[_style(text)], _style(text), len(text), text, key)
        for key, text in zip(keys, texts, strict=True)
    ):
        names.setdefault(key, text)
    absent = _absent(names, missing) if retype or missing is not None else {""}
    names = {key: text for key, text in names.items() if key not in absent}
    values = (_typed(names) if retype else None) or names
    return [values.get(key) for key in keys]


def segment_names(
    raw: Sequence[Any], missing: Sequence[str] | None, retype: bool = True
) -> list[Any]:
    """`text_labels` for segments, each of which has one `spelling` whatever stands beside it.

    `DE` and `de` stay apart, as they do in a frame and in SQL.

    >>> segment_names(["NA", ""], None), segment_names(["1e3"], None), segment_names(["7"], None)
    (['NA', None], ['1e3'], [7])
    """
    texts, typed = (text_labels(raw, missing or (), retype=each) for each in (False, retype))
    labels = typed if [*map(spelling, typed)] == [*map(spelling, texts)] else texts
    for at, label in enumerate(labels):
        if isinstance(label, str) and _whole(label) is None:
            labels[at] = unicodedata.normalize("NFC", text_of(raw[at]).strip())
    return labels


def _style(text: str) -> int:
    """0 for lower case, 1 for mixed and 2 for upper."""
    return 0 if text == text.lower() else 2 if text == text.upper() else 1


def _typed(names: dict[str, str]) -> dict[str, Any] | None:
    if names.keys() <= TRUTHS.keys():
        return {key: TRUTHS[key] for key in names}
    wholes = {key: _whole(text) for key, text in names.items()}
    return None if None in wholes.values() else wholes


def _whole(text: str) -> int | None:
    """The integer in `1`, `1.0`, `1,0` or numpy's `1.000e+00`; but `007` is a name."""
    text = unwrapped(text)
    if _PADDED.match(text) or "%" in text:
        return None
    readings = {number_in(text, mark) for mark in ".,"} - {None}
    if len(readings) > 1:
        readings = {number_in(text, ".")} if "," not in text else set()
    value = readings.pop() if readings else None
    return int(value) if value is not None and value.is_integer() and abs(value) < 2**53 else None


def _absent(names: dict[str, str], missing: Sequence[str] | None) -> set[str]:
    """The spellings that mean "no label". Among words, `None` is the name of a class."""
    if missing is not None:
        return {"", *map(spelling, missing)}
    others = {key: text for key, text in names.items() if key not in MISSING}
    return set(MISSING if _typed(others) is not None else MISSING - {"none"})
