"""A log as `data=`: its rows within a period, each counted once, with labels from elsewhere."""

from __future__ import annotations

from dataclasses import KW_ONLY, dataclass
from typing import Any

from abstain._errors import InputError, shown


@dataclass(frozen=True, eq=False)
class Log:
    """The rows that a rule decided, to pass as `data=`, with labels that came separately.

    Attributes:
        rows: Anything that `data=` takes, such as a folder of daily files.
        labels: Likewise. It has the `row_id` column and the label column, and is joined to the
            rows. A row that was chosen for labelling and has no label yet is pending.
        row_id: The column of ids. The ids 17, 17.0 and "17" are the same, and letter case does
            not count. A row that was logged more than once counts once.
        time: The column of each row's day or time.
        since: The first day or time to read.
        until: The last one, which is included.

    Examples:
        >>> from abstain import Window, evaluate
        >>> rows = {"id": [1, 2, 3], "day": ["30/03/2026", "31/03/2026", "01/04/2026"]}
        >>> rows["risk"] = [0.1, 0.9, 0.9]
        >>> labels = {"id": ["3", "2", "1"], "fraud": [0, 1, 0]}
        >>> march = Log(rows, labels, row_id="id", time="day", until="2026-03-31")
        >>> evaluate(Window(0.2, 0.8), "fraud", "risk", data=march).error
        0.0
    """

    rows: Any
    labels: Any = None
    _: KW_ONLY
    row_id: str | None = None
    time: str | None = None
    since: Any = None
    until: Any = None

    def __post_init__(self) -> None:
        if self.rows is None:
            raise InputError("A Log needs rows: a path, a data frame or a dict of columns.")
        for name, column in (("row_id", self.row_id), ("time", self.time)):
            if not isinstance(column, str | None):
                raise InputError(f"{name} must be the name of a column, not {shown(column)}.")
        if self.labels is not None and self.row_id is None:
            raise InputError("Labels are joined by id, so name that column: row_id (--row-id).")
        if self.time is None and not (self.since is None and self.until is None):
            raise InputError("A period needs the column of days or times: time (--time).")
