"""The numbers and the moments that a text can spell, whichever program wrote it."""

from __future__ import annotations

import re
from datetime import UTC, datetime, timedelta

# Engines match these too, so they keep to what all know. `007` is a name, and no number.
NUMBER = "-?(0|[1-9][0-9]{0,39})([.][0-9]{1,40})?([eE][-+]?[0-9]{1,2})?"
MOMENT = (
    "[1-9][0-9]{3}-(0[1-9]|1[012])-(0[1-9]|[12][0-9]|3[01])"
    "([ T][012][0-9]:[0-5][0-9]:[0-5][0-9]([.][0-9]{1,9})?(Z|[-+][01][0-9](:[0-5][0-9])?)?)?"
)
_MOMENT = re.compile(MOMENT)
_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)


def number_in(text: str) -> float | None:
    """The number that a text spells, if it is one."""
    return float(text) if re.fullmatch(NUMBER, text) else None


def microseconds_in(text: str) -> float | None:
    """How long after the start of 1970 a date or a time is, if the text is one."""
    moment = _in_utc(text)
    return None if moment is None else float((moment - _EPOCH) // timedelta(microseconds=1))


def one_spelling(text: str) -> str:
    """A date or a time in UTC and without needless zeros. Any other text stays as it is.

    >>> one_spelling("2026-01-02T00:00:00.000"), one_spelling("2026-01-02 04:04:05.120+01")
    ('2026-01-02', '2026-01-02 03:04:05.12')
    """
    moment = _in_utc(text)
    if moment is None:
        return text
    fraction = re.search(r"\.\d*[1-9]", text)  # it may be finer than Python's microseconds
    seconds = moment.isoformat(" ")[:19]
    return seconds + fraction[0] if fraction else seconds.removesuffix(" 00:00:00")


def _in_utc(text: str) -> datetime | None:
    if not _MOMENT.fullmatch(text):
        return None
    try:
        moment = datetime.fromisoformat(text)
        return moment.astimezone(UTC) if moment.tzinfo else moment.replace(tzinfo=UTC)
    except (ValueError, OverflowError):  # such as 30 February
        return None
