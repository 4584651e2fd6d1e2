"""Times are read as people write them, wherever a column has one reading."""

import datetime

import pytest

import abstain
from abstain import InputError, Log, Window

RULE = Window(0.2, 0.8)


def rows_since(days, since, until=None):
    rows = {"day": days, "s": [0.1] * len(days), "y": [0] * len(days)}
    log = Log(rows, time="day", since=since, until=until)
    return abstain.evaluate(RULE, "y", "s", data=log).rows


@pytest.mark.parametrize(
    "days",
    [
        ["31/12/2026", "01/01/2027", "02/01/2027"],
        ["12/31/2026", "1/1/2027", "1/2/2027"],
        ["31.12.2026", "1.1.2027", "02.01.27"],
        ["25-Dec-2026", "01-Jan-2027", "Sat, 2 January 2027"],
        ["Dec 25th, 2026", "2027/01/01", "2027-01-02"],
        ["2026-12-25 00:00:00 UTC", "2027-01-01T23:59:59+01:00", "2027-01-02"],
        ["12/31/2026 11:59 PM", "1/1/2027 12:00 AM", "1/2/2027 9:30 AM"],
        ["31122026", "01012027", "02012027"],
        [31122026, 1012027, 2012027],
        [20261231, 20270101, 20270102],
        [datetime.date(2026, 12, 31), datetime.datetime(2027, 1, 1, 23), "2027-01-02"],
    ],
)
def test_both_ends_of_a_period_are_included(days):
    assert rows_since(days, "2027-01-01") == 2
    assert rows_since(days, None, "2027-01-01") == 2
    assert rows_since(days, datetime.date(2027, 1, 1), "2027-01-01") == 1


def test_an_end_may_be_written_as_the_column_is():
    assert rows_since(["28/01/2026", "01/02/2026", "13/02/2026"], "02/02/2026") == 1
    assert rows_since([9, 10, 11], "10") == 2
    assert rows_since(["week 9", "week 10", "week 11"], "week 10") == 2


@pytest.mark.parametrize(
    ("days", "since", "message"),
    [
        (["01/02/2026", "02/02/2026"], "2026-01-01", "could be 2026-02-01 or 2026-01-02"),
        (["13/01/2026", "01/14/2026"], "2026-01-01", "'01/14/2026' at row 1"),
        (["2026-01-01", None], "2026-01-01", "missing at row 1"),
        (["2026-01-01", "2026-01-02"], "01/02/2026", "Write it like 2026-01-01"),
        ([1, 2], "2026-01-01", "Write it like 1"),
        (["2026-01-01", "2026-01-02"], "2026-02-01", "run from '2026-01-01' to '2026-01-02'"),
    ],
)
def test_what_has_no_single_reading_is_refused(days, since, message):
    with pytest.raises(InputError, match=message):
        rows_since(days, since)


def reviews(name, times):
    rows = {name: times, "s": [0.5] * len(times)}
    return RULE.decide("s", data=rows, capacity=1, per=name).abstained.sum()


def test_a_capacity_holds_for_a_day_however_that_is_written():
    assert reviews("day", ["2026-12-31", "2026-12-31 00:00:00", "31.12.2026", "2027-01-01"]) == 2
    assert reviews("day", ["2026-12-31 08:00", "2026-12-31 09:01", "2027-01-01 09:01"]) == 2
    assert reviews("day", ["01/02/2026", "02/01/2026", "1/2/2026"]) == 2
    assert reviews("shift", ["2026-12-31 08:00", "2026-12-31 16:00", "2026-12-31T16:00"]) == 2
    with pytest.raises(InputError, match="holds times of day"):
        reviews("created", ["2026-12-31 08:00", "2026-12-31 09:01"])


@pytest.mark.parametrize(
    ("name", "queues"), [("OrderDate", 1), ("datetime", 2), ("day_shift", 2), ("updated_at", 2)]
)
def test_hours_share_a_queue_only_in_a_column_of_days(name, queues):
    assert reviews(name, ["2026-12-31 08:00", "2026-12-31 16:00"]) == queues
