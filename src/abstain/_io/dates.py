"""Times as people write them. A column is read only if it has one reading."""

from __future__ import annotations

import re
from collections.abc import Sequence
from contextlib import suppress
from datetime import UTC, date, datetime, time
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np

from abstain._errors import InputError, shown
from abstain._io.arrays import Place
from abstain._io.columns import Coded
from abstain._types import Bools, Ints

CLOCK = r"[T ,]+(\d{1,2}:\d\d.*)$"
"""What follows the day in a timestamp. DuckDB reads this pattern too."""

_ORDERS = ("ymd", "dmy", "mdy")
_NUMERIC = re.compile(r"(\d{1,4})([-/.]) ?(\d{1,2})\2 ?(\d{1,4})\.?")
_WEEKDAY = re.compile(r"(?i)^(mon|tue|wed|thu|fri|sat|sun)[a-z]*[., ]+")
_HOUR = re.compile(r"(?i)(\d{1,2})(:[\d:.,]+) ?([ap]m)? ?(?:utc|gmt|z)? ?([-+][\d:]+)?")
_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
_FORMS = "Give numbers, or dates written like 2026-03-31."


class Times(NamedTuple):
    """A column of times. Two spellings of one time are merged.

    Attributes:
        codes: Each row's position among the distinct times, which are earliest first.
        written: Each time as the user wrote it.
        moments: Each time as a date or a datetime. In a column that holds no dates, as the number
            that it is, or as the numbers in a text such as `week 7`.
    """

    codes: Ints
    written: list[Any]
    moments: list[Any]

    @property
    def are_dates(self) -> bool:
        return all(isinstance(moment, date) for moment in self.moments)

    def within(self, since: Any, until: Any) -> Bools:
        """Which rows are in a period, both of whose ends are included."""
        inside = np.ones(len(self.moments), dtype=bool)
        for sign, name, end in ((1, "since", since), (-1, "until", until)):
            if end is not None and self.moments:
                bound = self._bound(name, end)
                inside &= [sign * _compared(moment, bound) >= 0 for moment in self.moments]
        return inside[self.codes]

    def _bound(self, name: str, end: Any) -> Any:
        """An end of a period, read as one more value of the column."""
        if isinstance(self.moments[0], int | float):
            with suppress(TypeError, ValueError):
                return float(end)
        else:
            value = end if isinstance(end, date) else str(end)
            readings = _readings([*self.written, value])
            if len(readings) == 1 and isinstance(readings[0][-1], date) == self.are_dates:
                return readings[0][-1]
        example = f"{self.moments[0]:%Y-%m-%d}" if self.are_dates else self.written[0]
        raise InputError(
            f"{name} (--{name}) is {shown(end)}, which cannot be placed among the times of the "
            f"log. Write it like {example}."
        )


def times_of(column: Coded, place: Place) -> Times:
    """The times in order."""

    def located(index: int) -> str:
        return f"{shown(column.values[index])} at {place(int((column.codes == index).argmax()))}"

    if column.codes.min(initial=0) < 0:
        raise InputError(f"The time is missing at {place(int(column.codes.argmin()))}.")
    readings = _readings(column.values)
    if not readings:
        odd = located(_first_odd(column.values))
        raise InputError(f"The times cannot be put in order, starting from {odd}. {_FORMS}")
    if len(readings) > 1 and len(column.values) == 1:
        readings = [[_numbers_in(column.values[0])]]
    if len(readings) > 1:
        at = next(at for at, moment in enumerate(readings[0]) if moment != readings[1][at])
        first, second = (f"{reading[at]:%Y-%m-%d}" for reading in readings[:2])
        raise InputError(
            f"The times cannot be put in order: {located(at)} could be {first} or {second}, and "
            f"no other date in the column settles it. {_FORMS}"
        )
    [moments] = readings
    if all(isinstance(moment, date) and _is_midnight(moment) for moment in moments):
        moments = [*map(day_of, moments)]
    keys = [*map(_sort_key, moments)]
    first_with = {key: at for at, key in reversed([*enumerate(keys)])}
    rank = {key: at for at, key in enumerate(sorted(first_with))}
    codes = np.array([rank[key] for key in keys], np.intp)[column.codes]
    firsts = [first_with[key] for key in rank]
    return Times(codes, [column.values[at] for at in firsts], [moments[at] for at in firsts])


def day_of(moment: Any) -> Any:
    """The day of a datetime, in its own time zone. Anything else is returned as it is."""
    return moment.date() if isinstance(moment, datetime) else moment


def shifts_of(per: Coded) -> list[Any]:
    """For each value of `per`, a key that rows share if they share a queue.

    The key holds every reading of that value alone, so that a file can be read in pieces.
    """
    is_daily = (per.name or "").lower().endswith(("day", "date"))
    keys = []
    for value in per.values:
        moments = _moments(value) if isinstance(value, str | date) else {}
        if not moments:
            keys.append(value)
            continue
        moment = next(iter(moments.values()))
        if is_daily or _is_midnight(moment):
            keys.append(tuple(dict.fromkeys(map(day_of, moments.values()))))
        elif moment.minute or moment.second or moment.microsecond:
            raise InputError(
                f"per (--per) holds times of day, such as {shown(value)}, so each would get the "
                "whole capacity. Give a column of days or of whole hours."
            )
        else:
            keys.append(tuple(dict.fromkeys(moments.values())))
    return keys


def _readings(values: Sequence[Any]) -> list[list[Any]]:
    """The different ways in which all the values can be times."""
    found: dict[str, list[Any]] = {order: [] for order in _ORDERS}
    for value in values:
        moments = _moments(value)
        found = {order: own for order, own in found.items() if order in moments}
        if not found:
            break
        for order, own in found.items():
            own.append(moments[order])
    distinct: list[list[Any]] = []
    for own in found.values():
        if own not in distinct:
            distinct.append(own)
    return distinct or _undated(values)


def _undated(values: Sequence[Any]) -> list[list[Any]]:
    """The reading of numbers, or of texts such as `day 7` and `2026/03`, if they have one."""
    if all(isinstance(value, int | float) for value in values):
        return [[*values]]
    if not all(isinstance(value, str) for value in values) or len({*map(_shape, values)}) > 1:
        return []
    runs = re.findall(r"\d+", values[0])
    is_largest_first = len(runs) == 1 or (len(runs) == 2 and len(runs[0]) == 4)
    return [[*map(_numbers_in, values)]] if is_largest_first or len(values) == 1 else []


def _moments(value: Any) -> dict[str, Any]:
    """What a value means, in each order of year, month and day that makes it a date."""
    if isinstance(value, np.datetime64):
        value = value.astype("M8[us]").item()
    if isinstance(value, date):
        return dict.fromkeys(_ORDERS, value)
    day, *clock = re.split(CLOCK, str(value).strip(), maxsplit=1)
    days = _days(day)
    if not clock:
        return days
    hour = _time_of_day(clock[0])
    if hour is None:
        return {}
    return {order: datetime.combine(own, hour) for order, own in days.items()}


@lru_cache(maxsize=4096)
def _days(text: str) -> dict[str, date]:
    days = {}
    for order, (year, month, day) in _fields(_WEEKDAY.sub("", text)).items():
        if len(year) == 2:
            year = f"20{year}"
        with suppress(ValueError):
            if 1900 <= int(year) < 2200:
                days[order] = date(int(year), int(month), int(day))
    return days


def _fields(text: str) -> dict[str, tuple[str, str, str]]:
    """The year, month and day that a text would have in each order."""
    if text.isdecimal() and len(text) in (7, 8):  # as a number, a day has lost its leading zero
        text = text.zfill(8)
        if text[4:6] in ("19", "20", "21"):
            text = f"{text[:2]}/{text[2:4]}/{text[4:]}"
        else:
            text = f"{text[:4]}/{text[4:6]}/{text[6:]}"
    numeric = _NUMERIC.fullmatch(text)
    if not numeric:
        return _named_fields(text)
    first, mark, second, third = numeric.groups()
    if len(first) == 4:
        return dict.fromkeys(_ORDERS, (first, second, third))
    fields = {"dmy": (third, second, first)}
    if mark != "." or int(second) > 12:  # with points, the day comes first wherever it can
        fields["mdy"] = third, first, second
    if mark != "." and len(third) == 2:
        fields["ymd"] = first, second, third
    return fields


def _named_fields(text: str) -> dict[str, tuple[str, str, str]]:
    """`_fields` for a date with an English month, such as `25-Dec-2026` or `Dec 25th, 2026`."""
    words = re.findall(r"[^\W\d_]+", re.sub(r"(?<=\d)(st|nd|rd|th)\b", "", text.lower()))
    numbers = re.findall(r"\d+", text)
    if len(words) != 1 or words[0][:3] not in _MONTHS or len(numbers) != 2:
        return {}
    day, year = sorted(numbers, key=len)
    return dict.fromkeys(_ORDERS, (year, str(_MONTHS.index(words[0][:3]) + 1), day))


def _time_of_day(text: str) -> time | None:
    match = _HOUR.fullmatch(text)
    if not match:
        return None
    hour, rest, half, zone = match.groups("")
    if half:
        hour = str(int(hour) % 12 + 12 * (half.lower() == "pm"))
    with suppress(ValueError):
        return time.fromisoformat(hour.zfill(2) + rest + zone)
    return None


def _is_midnight(moment: date) -> bool:
    return not isinstance(moment, datetime) or moment.time() == time()


def _sort_key(moment: Any) -> Any:
    """A time that states no zone is taken to be in UTC."""
    if not isinstance(moment, date):
        return moment
    if not isinstance(moment, datetime):
        return datetime.combine(moment, time())
    return moment.astimezone(UTC).replace(tzinfo=None) if moment.tzinfo else moment


def _compared(moment: Any, bound: Any) -> int:
    """-1, 0 or 1. A bound that is a day stands for the whole of that day."""
    if not isinstance(bound, datetime):
        moment = day_of(moment)
    ours, theirs = _sort_key(moment), _sort_key(bound)
    return int(ours > theirs) - int(ours < theirs)


def _first_odd(values: Sequence[Any]) -> int:
    """The first value that fits no reading of the dates, or else has a form of its own."""
    if any(map(_moments, values)):
        orders = set(_ORDERS)
        for at, value in enumerate(values):
            orders &= _moments(value).keys()
            if not orders:
                return at
    return next((at for at, value in enumerate(values) if _shape(value) != _shape(values[0])), 0)


def _numbers_in(value: Any) -> tuple[int, ...]:
    return tuple(map(int, re.findall(r"\d+", str(value))))


def _shape(value: Any) -> Any:
    return re.sub(r"\d+", "0", value) if isinstance(value, str) else type(value)
