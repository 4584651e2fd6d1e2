"""Files go in, and values or messages come out. Only `columns_in` knows a private name."""

import csv
import io
import re
import tempfile
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import pytest
from click.testing import CliRunner

from abstain import File, InputError, Window
from abstain._cli.main import cli
from abstain._io.frames import opened
from abstain._rows.inputs import gather

SCORES = [0.125, 0.5, 0.071, 0.9, 0.25]
LABELS = ["no", "yes", "no", "yes", "no"]
CLEAN = "y,p\n" + "".join(f"{y},{p}\n" for y, p in zip(LABELS, SCORES, strict=True))


def save(folder, content, name="val.csv"):
    path = folder / name
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return path


def columns_in(data, score="p", label="y"):
    """The scores and the labels that a fit would get, as lists, with None for what is missing."""
    with opened(data) as table:
        inputs = gather(table, {"score": score}, {"label": label})
    coded = inputs.labels["label"]
    return (
        [None if np.isnan(x) else x for x in inputs.numbers["score"].tolist()],
        [None if code < 0 else coded.values[code] for code in coded.codes],
    )


def read(path, score="p", label="y", **options):
    return columns_in(File(path, **options), score, label)


def copied(path, *flags):
    """The header and the rows that `apply` prints for the score `p`, without the decisions."""
    with tempfile.TemporaryDirectory() as folder:
        rule = Path(folder, "rule.json")
        Window(0.3, 0.7).save(rule)
        words = ["apply", str(rule), str(path), "--score", "p", "--raw", *flags]
        result = CliRunner().invoke(cli, words, catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return [row[:-1] for row in csv.reader(io.StringIO(result.stdout_bytes.decode(), newline=""))]


def assert_states(message, *facts):
    """Each fact is a pattern, such as a line, a value or an option, and may stand anywhere."""
    for fact in facts:
        whole = rf"(?:{fact})(?!\d)" if fact[-1].isdigit() else fact
        assert re.search(whole, message, re.IGNORECASE), f"{fact!r} is not in {message!r}"


@contextmanager
def refused(*facts):
    with pytest.raises(InputError) as caught:
        yield caught
    assert_states(str(caught.value), *facts)
