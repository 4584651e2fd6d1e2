"""A command that cannot or must not write says why, and leaves everything as it was."""

import json
import os
import re
import select
import signal
import subprocess
import sys
from pathlib import Path

import duckdb
import pandas as pd
import pytest

import abstain
from tests.io.helpers import assert_states

FIT = "fit in.csv --label y --score p --budget 0"
posix = pytest.mark.skipif(os.name != "posix", reason="needs signals, limits and terminals")
PAUSED = """
import sys, time
def pause_before_the_output_is_moved_into_place(event, arguments):
    if event == "os.rename" and str(arguments[1]).endswith("out.csv"):
        print(flush=True)
        for _ in range(int({seconds} * 20)):
            time.sleep(0.05)
sys.addaudithook(pause_before_the_output_is_moved_into_place)
"""


@pytest.fixture(autouse=True)
def files(run, monkeypatch):
    abstain.Window(0.3, 0.7)._with(["p"]).save("rule.json")
    Path("in.csv").write_text("y,p\n0,0.1\n1,0.9\n")
    os.mkdir("temporary")
    monkeypatch.setenv("TMPDIR", os.path.abspath("temporary"))


def start(line, before="", **streams):
    code = f"{before}\nfrom abstain._cli.main import main; main()"
    streams = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE} | streams
    return subprocess.Popen(
        [sys.executable, "-Bu", "-c", code, *line.split()], text=True, **streams
    )


def refusal(line, before="", **streams):
    with start(line, before, **streams) as process:
        told = process.communicate()[1]
    assert process.returncode == 2, told
    [message] = told.splitlines()
    return message


def litter():
    return [*Path().glob(".*"), *Path("temporary").iterdir()]


@pytest.mark.parametrize(
    "line",
    [
        "apply rule.json in.csv",
        FIT,
        "report rule.json in.csv --label y",
        "export rule.json --sql duckdb",
        "demo",
    ],
)
def test_a_read_only_file_stays(run, line):
    Path("out.csv").write_text("before")
    os.chmod("out.csv", 0o444)
    assert_states(run(f"{line} -o out.csv", status=2).stderr, "out.csv", "read-only")
    with pytest.raises(abstain.InputError, match="read-only"):
        abstain.Window(0, 1).save("out.csv")
    assert Path("out.csv").read_text() == "before"


@posix
@pytest.mark.parametrize("output", ["out.csv", "out.parquet"])
def test_a_private_file_stays_private(run, output):
    pd.read_csv("in.csv").to_parquet("in.parquet", store_schema=False)
    Path(output).touch(0o600)
    run(f"apply rule.json in.parquet -o {output}")
    assert os.stat(output).st_mode & 0o777 == 0o600


@posix
@pytest.mark.parametrize("name", ["SIGHUP", "SIGTERM"])
def test_a_signal_leaves_no_scratch_file(name):
    number = signal.Signals[name]
    before = (
        PAUSED.format(seconds=60) + "import signal; signal.signal(signal.SIGHUP, signal.SIG_DFL)"
    )
    with (
        open("in.csv") as rows,
        start("apply rule.json - -o out.csv", before, stdin=rows) as process,
    ):
        process.stdout.readline()
        assert litter()
        process.send_signal(number)
    assert (process.returncode, litter()) == (128 + number, [])


@posix
def test_nohup_is_respected():
    before = (
        PAUSED.format(seconds=0.3) + "import signal; signal.signal(signal.SIGHUP, signal.SIG_IGN)"
    )
    with start("apply rule.json in.csv -o out.csv", before) as process:
        process.stdout.readline()
        process.send_signal(signal.SIGHUP)
        assert "Decided 2 rows" in process.communicate()[0]


@pytest.mark.parametrize(
    ("line", "target"),
    [
        ("apply rule.json in.csv", "in.csv"),
        ("apply rule.json - -o /dev/stdout", "in.csv"),
        ("apply rule.json log", "log/in.csv"),
        (f"{FIT} -o -", "in.csv"),
        ("export rule.json --sql duckdb", "rule.json"),
    ],
)
def test_nothing_is_appended_to_an_input(line, target):
    os.mkdir("log")
    Path("log/in.csv").write_text("p\n0.5\n")
    before = Path(target).read_bytes()
    with open("in.csv") as rows, open(target, "a") as output:
        assert_states(refusal(line, stdin=rows, stdout=output), "standard output", "an input")
    assert Path(target).read_bytes() == before


@posix
def test_appending_to_another_file_keeps_what_it_held():
    Path("all.csv").write_text("before\n")
    with open("all.csv", "a") as output:
        start("apply rule.json in.csv -o /dev/stdout", stdout=output).communicate()
    assert Path("all.csv").read_text() == "before\ny,p,decision\n0,0.1,0\n1,0.9,1\n"


@posix
@pytest.mark.parametrize(
    "line", [FIT, "demo", "report rule.json in.csv --label y", "monitor rule.json in.csv --label y"]
)
def test_standard_output_by_its_path_is_the_same_as_a_dash(line):
    abstain.fit("y", "p", abstain.Target(error=0.1), data="in.csv").save("rule.json")
    printed, told = start(f"{line} -o -").communicate()
    assert printed, told
    Path("all.txt").write_text("before\n")
    with open("all.txt", "a") as output:
        assert start(f"{line} -o /dev/stdout", stdout=output).communicate()[1] == told
    assert Path("all.txt").read_text() == f"before\n{printed}"


LIMIT = "import resource; resource.setrlimit(resource.RLIMIT_FSIZE, (5000, 5000))"


@posix
@pytest.mark.parametrize(
    ("arguments", "where"),
    [
        ("in.csv -o out.csv", "out.csv|temporary"),
        ("in.parquet -o out.csv", "out.csv"),
        ("in.parquet -o out.parquet", "out.parquet"),
        ("arrow.parquet -o out.parquet", "out.parquet"),
        ("in.csv -o out.parquet", "out.parquet|temporary"),
        ("in.csv -o out.xlsx", "out.xlsx|temporary"),
        ("in.parquet -o out.csv --audit 1% --row-id id", "out.csv|temporary"),
        ("in.parquet", "standard output|temporary"),
    ],
)
def test_no_room(arguments, where):
    with duckdb.connect() as connection:
        text = "sha256(range::VARCHAR) || sha256(range || 'a') AS text"  # outgrows the scores alone
        frame = connection.sql(f"SELECT range id, range / 100 p, {text} FROM range(100)")
        frame.to_csv("in.csv")
        frame.to_parquet("in.parquet")
        frame.df().to_parquet("arrow.parquet")
    with open("printed", "w") as output:
        told = refusal(f"apply rule.json {arguments}", LIMIT, stdout=output)
    assert_states(told, "File too large", where)
    assert [*litter(), *Path().glob("out*")] == []


def test_no_room_for_duckdbs_own_scratch(run, monkeypatch):
    def full(*args, **options):
        raise duckdb.IOException('IO Error: Could not write file "x": No space left on device')

    monkeypatch.setattr(abstain.Rule, "save", full)
    assert_states(run(f"{FIT} -o new.json", status=2).stderr, "No space left", "TMPDIR")


@posix
def test_a_terminal_shows_progress():
    ours, theirs = os.openpty()
    before = PAUSED.format(seconds=60) + "import os; os.environ['TERM'] = 'xterm'"
    with start("apply rule.json in.csv -o out.csv", before, stderr=theirs) as process:
        seen = b""
        while not re.search(rb"Writing.*%", seen) and select.select([ours], [], [], 30)[0]:
            seen += os.read(ours, 1000)
        os.close(ours)
        os.close(theirs)
        process.terminate()
    assert re.search(rb"Writing.*%", seen)
    assert litter() == []


def test_a_gate_has_no_predicted_class(run):
    content = abstain.fit_gate([0, 1], [0.1, 0.9], abstain.Budget(0.5)).to_dict()
    content["fitted"]["predicted"] = "guess"
    Path("rule.json").write_text(json.dumps(content))
    with pytest.raises(abstain.InputError, match="rule.json: fitted.predicted is 'guess'"):
        abstain.load("rule.json")
