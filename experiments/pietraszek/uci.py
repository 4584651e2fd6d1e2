"""The fifteen UCI data sets, read from Weka's ARFF files."""

import csv
import re
from dataclasses import dataclass

import numpy as np

POSITIVE = {  # the paper does not name the positive classes; these are the rarer ones
    "breast-cancer": "recurrence-events",
    "breast-w": "malignant",
    "colic": "no",
    "credit-a": "+",
    "credit-g": "bad",
    "diabetes": "tested_positive",
    "heart-statlog": "present",
    "hepatitis": "DIE",
    "ionosphere": "b",
    "kr-vs-kp": "nowin",
    "labor": "bad",
    "mushroom": "p",
    "sick": "sick",
    "sonar": "Rock",
    "vote": "republican",
}


@dataclass(frozen=True)
class Dataset:
    """`x` holds numbers, or the index of a nominal value, or NaN where a value is missing.

    `levels` gives the number of values of each nominal attribute, and 0 for a numeric one.
    """

    x: np.ndarray
    levels: list[int]
    y: np.ndarray


def read(path, positive):
    """Read a dense ARFF file whose last attribute is the class."""
    nominal, rows = [], []
    for number, text in enumerate(path.read_text(encoding="latin-1").splitlines(), start=1):
        line = text.strip()
        if line.lower().startswith("@attribute"):
            listed = re.search(r"\{(.*)\}", line)
            nominal.append(_fields(listed[1]) if listed else [])
        elif line and line[0] not in "%@":
            try:
                rows.append([_code(*cell) for cell in zip(_fields(line), nominal, strict=True)])
            except ValueError as error:
                raise ValueError(f"{path}, line {number}, does not fit the header") from error
    table = np.array(rows)
    y = table[:, -1] == nominal[-1].index(positive)
    return Dataset(table[:, :-1], [len(values) for values in nominal[:-1]], y.astype(int))


def _fields(text):
    return [
        field.strip() for field in next(csv.reader([text], quotechar="'", skipinitialspace=True))
    ]


def _code(field, values):
    if field == "?":
        return np.nan
    return values.index(field) if values else float(field)
