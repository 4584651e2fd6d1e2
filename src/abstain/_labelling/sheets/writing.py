"""A sheet: some rows of the pool, each between its key and an empty cell for its label."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np

from abstain._errors import InputError, shown
from abstain._io.files import writers
from abstain._io.files.table import FileTable
from abstain._io.files.values.cells import loose
from abstain._io.files.writers.copying import Added, Extended
from abstain._labelling.sheets.keys import KEY, LABEL, Keys
from abstain._types import Ints


def refuse_own_columns(pool: FileTable) -> None:
    """Refuse a pool whose columns could be taken for those that a sheet adds."""
    for column in pool.columns:
        if loose(column) in (KEY, LABEL):
            raise InputError(
                f"{pool.name} has a column {shown(column)}, which each sheet needs for itself. "
                "Give the unlabelled pool and not a sheet, or rename the column."
            )


def write_sheet(
    path: str, pool: FileTable, rows: Ints, keys: Keys, has_changed: Callable[[], bool]
) -> None:
    """Write the rows in the pool's order. Text that a spreadsheet would run stays text."""
    codes = np.zeros(keys.rows, np.int32)
    codes[rows] = np.arange(1, len(rows) + 1)
    key = Added(KEY, codes, ["", *map(keys.of, rows.tolist())], is_first=True)
    label = Added(LABEL, np.zeros(keys.rows, np.int8), [None])
    sheet = Extended(pool, [key, label], kept=codes > 0)
    writers.write(sheet, path, raw=False, has_changed=has_changed)
