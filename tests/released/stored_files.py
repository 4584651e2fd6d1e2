"""The commands that made a release's labelling folders and logs, and that must carry them on."""

import csv
import json
from pathlib import Path

import openpyxl

LABEL = "--score p --max-error 10% --confidence 90% --max-labels 60 --batch 8"
AUDIT = "--audit 50% --row-id"
QUEUE = "--capacity 2 --per"


def label(source, sheets):
    """The command for a plan in the folder `labels`, whose sheets are "csv" or "xlsx"."""
    return f"label {source} {LABEL}" + (" --xlsx" if sheets == "xlsx" else "")


def columns(path):
    """A sheet or a log, by column. Numbers and booleans are typed only if the format types them."""
    path = Path(path)
    if path.suffix == ".xlsx":
        header, *rows = openpyxl.load_workbook(path).active.values
    elif path.suffix == ".jsonl":
        records = [json.loads(line) for line in path.read_bytes().splitlines()]
        header, rows = records[0], [record.values() for record in records]
    else:
        with open(path, encoding="utf-8-sig", errors="surrogateescape", newline="") as file:
            header, *rows = csv.reader(file)
    return dict(zip(header, zip(*rows, strict=True), strict=True))


def flagged(path, name):
    """A column of a log in JSON lines, as a 1 for each row where it is not zero or false."""
    return "".join("1" if cell else "0" for cell in columns(path)[name])
