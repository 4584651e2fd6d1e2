"""Record this release's labelling folders and logs: python -m scripts.save_released_files

Run it once for each release. A sheet's keys and an audit's lots are hashes of cells as the release
spelt them, so the made-up rows hold every kind of cell that could be spelt in two ways.
"""

import contextlib
import csv
import json
import shlex
import shutil
import tempfile
from datetime import UTC, date, datetime, time, timedelta
from decimal import Decimal
from pathlib import Path

import openpyxl
import pyarrow as pa
import pyarrow.parquet as pq
from click.testing import CliRunner

import abstain
from abstain._cli.main import cli
from tests.released.stored_files import AUDIT, QUEUE, columns, flagged, label

ROWS = range(1, 65)
SCORES = [round(row * 27 % 64 / 64 + 0.004, 3) for row in ROWS]
MORNING = datetime(2026, 3, 1, 9, 30)


def cycle(*cells):
    """Each kind of cell in turn. A function gets the row's number, and so does `{}` in a text."""

    def cell(row):
        each = cells[row % len(cells)]
        if callable(each):
            return each(row)
        return each.replace("{}", str(row)) if isinstance(each, str) else each

    return [cell(row) for row in ROWS]


def day(row):
    return date(2026, 3, 1) + timedelta(row)


def moment(row):
    return MORNING + timedelta(hours=row, seconds=row % 2 / 2)


TEXT = {
    "id_whole": cycle("{}", "-{}"),
    "id_zeros": cycle("00{}", "{}"),
    "id_points": cycle("{}.0", "{}e3", " {} ", "{}"),
    "id_fractions": cycle("{}.50", "{}.0", "{}e-7", "{}.25"),
    "id_long": cycle("90071992547409{}1", "123456789012345678901{}"),
    "id_words": cycle(" Tx {} ", "TX-{}", "é{}", "{}.0", "0{}", "{}e3"),
    "id_days": cycle(lambda row: str(day(row)), lambda row: str(moment(row))),
    "per_text": cycle("Mon", "mon ", "Tue", "1", "1.0"),
    "note": cycle("NA", "", " padded ", "=1+1", 'a, "b";\nc', "TRUE", "null", "[1, 2.0]", "5%"),
}
NUMBERS = {
    "id_integer": cycle(int, lambda row: -row),
    "id_whole_float": cycle(float, lambda row: row * 1e3),
    "id_float": cycle(lambda row: row / 7, float, lambda row: row * 1e-7, lambda row: row * 1e22),
    "per_flag": cycle(True, False),
    "gaps": cycle(None, 1.0, 0.1 + 0.2),
}
TIMES = {
    "id_date": cycle(day),
    "id_timestamp": cycle(moment),
    "per_date": cycle(day(0), day(1), day(2)),
    "clock": cycle(time(10, 30), time(0, 0, 1), None),
}
NESTED = {
    "id_big": cycle(lambda row: 2**53 + row, lambda row: 2**63 - row),
    "list": cycle([1.0, 0.5], [], None, [1e-7, None]),
    "record": cycle({"a": 1, "b": 'é "x"'}, None, {"a": None, "b": ""}),
}


def save_text(path, table, encoding="utf-8", **dialect):
    with open(path, "w", encoding=encoding, errors="surrogateescape", newline="") as file:
        csv.writer(file, **dialect).writerows([table, *zip(*table.values(), strict=True)])


def save_json_lines(path):
    table = {"p": SCORES} | TEXT | NUMBERS | NESTED | {"mixed": cycle(1, "1", True, None, [1])}
    written = cycle("{}.50", "{}e3", "{}.0", "123456789012345678901{}", "{}E-2")
    with open(path, "w", encoding="utf-8", newline="") as file:
        for *cells, number in zip(*table.values(), written, strict=True):
            record = json.dumps(dict(zip(table, cells, strict=True)))
            file.write(f'{record[:-1]}, "id_as_written": {number}, "inner": [{number}]}}\n')


def save_parquet(path):
    own = {
        "id_float32": pa.array(cycle(lambda row: row / 10), pa.float32()),
        "id_decimal": pa.array(cycle(lambda row: Decimal(row) / 2), pa.decimal128(9, 2)),
        "id_zoned": cycle(lambda row: moment(row).replace(tzinfo=UTC)),
        "special": cycle(float("nan"), float("inf"), -0.0, None),
        "bytes": cycle(b"\xff", b"a", None),
    }
    pq.write_table(pa.table({"p": SCORES} | TEXT | NUMBERS | TIMES | NESTED | own), path)


def save_workbook(path):
    own = {"mixed": cycle(1, "1", True, None, 1.5, day, timedelta(3, 60), "#N/A")}
    table = {"id_formatted": cycle(int), "p": SCORES} | TEXT | NUMBERS | TIMES | own
    book = openpyxl.Workbook()
    for row in [[*table], *zip(*table.values(), strict=True)]:
        book.active.append(row)
    for row in book.active.iter_rows(min_row=2):
        row[0].number_format = "0000"
        for cell in row:
            if cell.data_type == "f":
                cell.data_type = "s"
    book.save(path)


def save_sources(folder):
    """Write the rows in each format, and give the names of each file's columns."""
    save_text(folder / "rows.csv", {"p": SCORES} | TEXT)
    german = {
        "p": [str(score).replace(".", ",") for score in SCORES],
        "id_commas": cycle("{},0", "{},50", "{}"),
        "id_words": cycle("Größe {}", "Prüfung {} für Müller"),
        "per_text": cycle("März", "Mai"),
    }
    save_text(folder / "german.csv", german, "cp1252", delimiter=";")
    save_json_lines(folder / "rows.jsonl")
    save_parquet(folder / "rows.parquet")
    save_workbook(folder / "rows.xlsx")
    return {
        "rows.csv": [*TEXT],
        "german.csv": [*german],
        "rows.jsonl": [*columns(folder / "rows.jsonl")],
        "rows.parquet": pq.read_schema(folder / "rows.parquet").names,
        "rows.xlsx": [*columns(folder / "rows.xlsx")],
    }


def run(line):
    result = CliRunner().invoke(cli, shlex.split(line), catch_exceptions=False)
    if result.exit_code:
        raise RuntimeError(f"{line}: {result.output}")


def fill(path):
    """Label a sheet as a person would, in its last column."""
    sheet = columns(path)
    rows = [int(key[1:].partition("-")[0]) - 1 for key in sheet["row_key"]]
    labels = [int(SCORES[row] > 0.5) for row in rows]
    if path.endswith("csv"):
        save_text(path, sheet | {"your_label": labels})
        return
    book = openpyxl.load_workbook(path)
    for line, each in enumerate(labels, 2):
        book.active.cell(line, len(sheet), each)
    book.save(path)


def save_plan(source, sheets, folder):
    """Keep a folder whose second sheet is filled but unread, and give the keys of the third."""
    for number in (1, 2):
        run(label(source, sheets))
        fill(f"labels/round-{number}.{sheets}")
    shutil.copytree("labels", folder)
    run(label(source, sheets))
    keys = columns(f"labels/round-3.{sheets}")["row_key"]
    shutil.rmtree("labels")
    return " ".join(keys)


def flags_by(source, names):
    """Which rows are to be labelled by each column of ids, and overflow by each of periods."""
    found = {}
    for name in names:
        if name.startswith("id_"):
            run(f"apply rule.json {source} {AUDIT} {name} -o log.jsonl")
            found[f"{source} {name}"] = flagged("log.jsonl", "label_weight")
        elif name.startswith("per_"):
            run(f"apply rule.json {source} {QUEUE} {name} -o log.jsonl")
            found[f"{source} {name}"] = flagged("log.jsonl", "overflow")
    return found


def main() -> None:
    folder = Path(__file__).resolve().parents[1] / "tests/released" / abstain.__version__ / "files"
    (folder / "logs").mkdir(parents=True)
    sources = save_sources(folder)
    abstain.Window(0.35, 0.65)._with(["p"]).save(folder / "rule.json")
    expected = {"next_keys": {}, "flags": {}}
    with tempfile.TemporaryDirectory() as scratch, contextlib.chdir(scratch):
        shutil.copytree(folder, ".", dirs_exist_ok=True)
        plans = [(source, "csv") for source in sources]
        for source, sheets in [*plans, ("rows.csv", "xlsx"), ("rows.xlsx", "xlsx")]:
            plan = folder / "plans" / source / sheets
            expected["next_keys"][f"{source} {sheets}"] = save_plan(source, sheets, plan)
        for source, names in sources.items():
            expected["flags"] |= flags_by(source, names)
            run(f"apply rule.json {source} {AUDIT} id_words {QUEUE} per_text -o log.csv")
            shutil.move("log.csv", folder / "logs" / f"{source}.csv")
            Path("log.jsonl").unlink()
    (folder / "expected.json").write_text(json.dumps(expected, indent=1) + "\n")


if __name__ == "__main__":
    main()
