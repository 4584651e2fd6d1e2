"""Labelling folders and audited logs that a release wrote carry on as they would have.

Keys and lots are hashes of cells, so these fail if a reader comes to spell a cell in another way.
scripts/save_released_files.py made the files.
"""

import json
import shutil
from pathlib import Path

import pytest

from tests.released.stored_files import AUDIT, QUEUE, columns, flagged, label

RELEASES = sorted(Path(__file__).parent.glob("*/files"))


def recorded(kind):
    return [
        pytest.param(folder, *key.split(), value, id=f"{folder.parent.name} {key}")
        for folder in RELEASES
        for key, value in json.loads((folder / "expected.json").read_text())[kind].items()
    ]


@pytest.mark.parametrize("lost", [False, True], ids=["with its plan", "from the sheets alone"])
@pytest.mark.parametrize(("folder", "source", "sheets", "keys"), recorded("next_keys"))
def test_a_plan_resumes_with_the_same_next_sheet(run, folder, source, sheets, keys, lost):
    shutil.copy(folder / source, source)
    shutil.copytree(folder / "plans" / source / sheets, "labels")
    if lost:
        Path("labels/plan.json").unlink()
    filled = sum(len(columns(sheet)["row_key"]) for sheet in Path("labels").glob("round-*"))
    status = json.loads(run(f"{label(source, sheets)} --json").stdout)
    assert (status["labels"], Path(status["sheet"]).name) == (filled, f"round-3.{sheets}")
    assert [*columns(status["sheet"])["row_key"]] == keys.split()


# Release 0.2.0 drew by a time's spelling, which differs between files. Now the time alone counts.
SAME_TIMES = {
    "id_days": ("rows.parquet", "id_days"),
    "id_timestamp": ("rows.parquet", "id_timestamp"),
    "id_zoned": ("rows.parquet", "id_timestamp"),
}


@pytest.mark.parametrize(("folder", "source", "column", "flags"), recorded("flags"))
def test_the_same_rows_are_audited_and_overflow(run, folder, source, column, flags):
    is_id = column.startswith("id_")

    def drawn(source, column, log):
        queue = AUDIT if is_id else QUEUE
        run(f"apply {queue} {column} -o {log}", folder / "rule.json", folder / source)
        return flagged(log, "label_weight" if is_id else "overflow")

    is_old_time = folder.parent.name == "0.2.0" and column in SAME_TIMES
    if is_old_time and (source, column) != SAME_TIMES["id_timestamp"]:
        flags = drawn(*SAME_TIMES[column], "other.jsonl")
    assert drawn(source, column, "log.jsonl") == flags


@pytest.mark.parametrize(
    "log",
    [log for folder in RELEASES for log in sorted(folder.glob("logs/*"))],
    ids=lambda log: f"{log.parents[2].name} {log.stem}",
)
def test_a_log_is_written_again_with_the_same_queue_and_weights(run, log):
    folder = log.parents[1]
    line = f"apply {AUDIT} id_words {QUEUE} per_text -o log.jsonl"
    run(f"{line} --abstain-as abstain", folder / "rule.json", folder / log.stem)
    before, now = columns(log), columns("log.jsonl")
    assert [*now] == [*before]
    assert [*map(str, now["decision"])] == [*before["decision"]]
    for name in ("priority", "overflow", "label_weight"):
        assert [*now[name]] == [*map(json.loads, before[name])]
