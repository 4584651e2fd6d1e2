"""What `monitor` makes of a log, in memory, in place and on the command line."""

import datetime
import json

import duckdb
import numpy as np
import pandas as pd
import polars as pl
import pytest

import abstain
from abstain import InputError, Target, Window, monitor
from abstain._io.files import table as files
from tests.rules import examples

LIMIT = Target(error=0.05)


@pytest.fixture(scope="module")
def deployed():
    """A rule, and its log of twenty days with a full queue. Its labels flip from day 12."""
    rule = abstain.fit("y", "a", Target(error=0.05), data=examples.rows(3000), pos_label="fraud")
    frame = pd.DataFrame(examples.rows(20_000, seed=1))[["a", "y"]].assign(id=range(20_000))
    frame["day"] = [datetime.date(2026, 1, 1 + row // 1000) for row in range(20_000)]
    frame.loc[(frame.id >= 11_000) & (frame.id % 3 == 0), "y"] = "fraud"
    log = rule.assign(frame, capacity=330, per="day", audit=0.2, row_id="id")
    return rule, log.assign(y=log.y.where(log.label_weight > 0))


def test_the_logged_overflow_is_the_same_as_a_replay(deployed):
    rule, log = deployed
    options = {"time": "day", "label_weight": "label_weight"}
    status = monitor(rule, data=log, **options)
    assert status.alarms["error"] >= datetime.date(2026, 1, 12)
    assert status.overflow == log.overflow.sum() > 0
    replay = monitor(rule, data=log.drop(columns="overflow"), capacity=330, per="day", **options)
    assert replay.to_dict() == status.to_dict()
    assert monitor(rule, data=log.sample(frac=1, random_state=0), **options).alarms == status.alarms
    table = pd.DataFrame(status.to_table())
    assert (len(table), table.rows.sum()) == (20, 20_000)
    assert table.error[15] > 0.2 > table.error[5]
    assert table.error_evidence.iloc[-1] == 1


def test_the_guesses_of_a_full_queue_are_judged():
    data = examples.rows(8000, seed=1)
    rule = abstain.fit("y", "a", Target(error=0.03), data=examples.rows(3000), pos_label="fraud")
    assert not monitor(rule, data=data, limits=LIMIT).alarms
    assert [*monitor(rule, data=data, limits=LIMIT, capacity=100).alarms] == ["error"]


@pytest.mark.parametrize(
    "engine",
    [
        "parquet",
        "duckdb",
        "polars",
        "dask",
        pytest.param("spark", marks=pytest.mark.xdist_group("spark")),
    ],
)
def test_in_place_is_the_same(deployed, engine, tmp_path, monkeypatch, request):
    import dask.dataframe

    from benchmarks.traffic import counting

    rule, log = deployed
    log = log.assign(shop=np.where(log.id % 2, "north", "south"))
    (folder := tmp_path / "log").mkdir()
    for day, part in log.groupby("day"):
        part.to_parquet(folder / f"{day}.parquet", index=False)
    monkeypatch.setattr(files, "PARQUET_FROM", 0)
    data = {
        "parquet": lambda: folder,
        "duckdb": lambda: duckdb.read_parquet(f"{folder}/*"),
        "polars": lambda: pl.scan_parquet(folder),
        "dask": lambda: dask.dataframe.read_parquet(folder),
        "spark": lambda: request.getfixturevalue("spark").read.parquet(str(folder)),
    }[engine]()
    options = {"time": "day", "label_weight": "label_weight", "by": "shop"}
    with counting() as traffic:
        found = monitor(rule, data=data, **options)
    assert (traffic.passes, traffic.most_rows < 2000) == (1, True)
    assert str(found) == str(monitor(rule, data=log, **options))
    with pytest.raises(InputError, match=r"another rule: .*row \d+"):
        monitor(Window(0.01, 0.99, labels=rule.labels), "y", "a", data=data, **options)


@pytest.mark.parametrize("name", examples.fitted())
def test_every_kind_of_rule(name):
    rule, data = examples.fitted()[name], examples.rows(3000, seed=4)
    error = abstain.evaluate(rule, data=data).error
    assert "error" not in monitor(rule, data=data, limits=Target(error=min(2 * error, 0.9))).alarms
    assert "error" in monitor(rule, data=data, limits=Target(error=error / 3)).alarms


def test_too_few_labels_are_said_to_be_too_few():
    status = monitor(
        Window(2, 8), [0, None, None], [1, 1, 9], label_weight=[10, 10, 0], limits=LIMIT
    )
    text = " ".join(str(status).split())
    assert (status.alarms, status.labelled, status.pending) == ({}, 1, 1)
    assert (
        "too few labels to judge error among answered: 1. Even without an error it takes 59" in text
    )
    assert "holds" not in text
    assert monitor(Window(2, 8), [None], [1], label_weight=[0], limits=LIMIT).labelled == 0


@pytest.mark.parametrize(
    "times",
    [
        [9, 10, 11],
        ["day 9", "day 10", "day 11"],
        ["2026-01-09", "2026-01-10T08:00", "2026-02-01"],
        ["2025/12", "2026/1", "2026/10"],
    ],
)
def test_times_are_put_in_order(times):
    status = monitor(Window(2, 8), [0, 0, 0], [1, 1, 1], time=times[::-1], limits=LIMIT)
    assert status.to_table()["time"].tolist() == times


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"time": ["Monday", "Tuesday", "Friday"]}, "cannot be put in order"),
        ({"time": ["01/02/2026", "02/02/2026", "03/01/2026"]}, "cannot be put in order"),
        ({"time": [1, "two", 3]}, "'two' at row 1"),
        ({"time": [1, None, 3]}, "time is missing at row 1"),
        ({"label_weight": [1, 1, 0.1]}, "0.1 at row 2 .* write 10"),
        ({"label_weight": [1, 1, None]}, "missing at row 2"),
        ({"label_weight": [1, 20, 1]}, "another rule: row 1 "),
        ({"limits": 0.05}, "must be a Target"),
        ({"limits": Target(cost_per_answer=1)}, "cost_per_answer cannot be watched"),
        ({"capacity": 1.5}, "whole number"),
    ],
)
def test_bad_input(options, message):
    with pytest.raises(InputError, match=message):
        monitor(Window(2, 8), [0, 1, 1], [1, 5, 9], **options)


def test_the_command(deployed, run):
    rule, log = deployed
    rule.save("rule.json")
    log[log.id < 8000].to_csv("early.csv", index=False)
    log.assign(y=log.y).to_csv("log.csv", index=False)
    flags = "--time day --label-weight label_weight"
    assert "No alarm has rung" in run(f"monitor rule.json early.csv {flags} --max-error 15%").stdout
    found = json.loads(
        run(f"monitor rule.json log.csv {flags} --json -o page.html", status=4).stdout
    )
    assert found["alarms"]["error"] >= "2026-01-12"
    with open("page.html", encoding="utf-8") as page:
        assert "Alarm active" in page.read()


def test_the_daily_loop_with_todays_file_still_unlabelled(deployed, run):
    rule, log = deployed
    rule.save("rule.json")
    for day in range(3):
        today = log[log.id // 1000 == day][["id", "day", "a"]]
        today.to_csv("today.csv", index=False)
        queue = "--capacity 330 --audit 20% --row-id id --name triage"
        run(f"apply rule.json today.csv {queue} -o log/{day}.csv")
        if day < 2:
            written = pd.read_csv(f"log/{day}.csv")
            written.merge(log[["id", "y"]]).to_csv(f"log/{day}.csv", index=False)
    weights, days = "--label-weight triage_label_weight", log[log.id < 3000]
    found = json.loads(run(f"monitor rule.json log/ --time day {weights} --json").stdout)
    assert found["pending"] == (days.label_weight[2000:] > 0).sum()
    assert (found["labelled"], found["overflow"]) == (days.y[:2000].count(), days.overflow.sum())
    fit = "fit log/ --label y --score a --positive fraud --max-error 5% --method smooth"
    assert "still missing" in run(f"{fit} {weights} -o next.json").stderr


def test_a_rare_class_needs_a_larger_audit():
    score, truth = np.tile([1] * 99 + [5], 100), np.tile([0] * 99 + [1], 100)
    weight = np.where(score == 5, 1, 10 * (np.arange(10_000) % 10 == 0))
    status = monitor(Window(2, 8), truth, score, label_weight=weight, limits=Target(fnr=0.05))
    assert "too few labels to judge FNR: 1,000. Even without an error it takes 5,841" in str(status)


@pytest.mark.parametrize("every", [2, 50])
def test_a_rare_answer_needs_the_same_share_audited_and_so_fewer_labels(every):
    truth = np.tile([0] * 9 + [1], 100)
    weight = every * (np.arange(1000) // 10 % every == 0)
    status = monitor(Window(0.5, 0.5), truth, truth, label_weight=weight, limits=Target(fpr=0.05))
    text = " ".join(str(status).split())
    lack = "judge FPR: 2. Even without an error it takes 7, which is an audit of 7% of the answers"
    assert (lack in text) == ("too few labels" in text) == (every == 50)


def test_a_log_file_without_its_labels_says_how_to_join_them(run, deployed):
    rule, log = deployed
    rule.save("rule.json")
    log[:100].drop(columns="y").to_csv("log.csv", index=False)
    assert "--labels, --row-id" in run("evaluate rule.json log.csv", status=2).stderr


def test_an_alarm_within_one_segment_is_in_the_table_and_the_plot():
    plot = pytest.importorskip("abstain.plot")
    by = np.where(np.arange(2000) % 20, "large", "small")
    wrong = (by == "small") & (np.arange(2000) % 40 == 0)
    status = monitor(Window(0.2, 0.8), wrong, np.zeros(2000), by=by, limits=LIMIT)
    assert [key for key, own in status.by.items() if own.alarms] == ["small"]
    (line,) = (x for x in str(status).splitlines() if x.startswith("error among answered in small"))
    assert line.endswith(f"since row {status.alarms['error']:,}")
    ax = plot.monitor(status)
    assert ax.get_ylabel() == "Error among answered in small"
    assert "Alarm" in [line.get_label() for line in ax.lines]


def test_a_log_with_a_file_yet_to_be_labelled_is_read(run, tmp_path):
    (tmp_path / "log").mkdir()
    (tmp_path / "log/1.csv").write_text("p,label_weight,y\n0.1,1,0\n0.9,1,1\n")
    (tmp_path / "log/2.csv").write_text("p,label_weight\n0.2,1\n")
    line = "fit log --label y --score p --budget 0 --cv 0"
    assert "still missing on 1 row" in run(line).stderr


def test_a_segment_without_a_labelled_positive_is_cross_validated():
    rng = np.random.default_rng(0)
    score = np.r_[rng.normal(size=380), [-3] * 19, 9]
    y = np.r_[rng.logistic(size=380) < 3 * score[:380], [0] * 19, np.nan]
    by, weight = ["old"] * 380 + ["new"] * 20, [1] * 380 + [1] * 10 + [2] * 4 + [0] * 6
    goal = abstain.Costs(error=4, abstain=1)
    result = abstain.cross_validate(y, score, goal, by=by, label_weight=weight, method="smooth")
    with np.errstate(invalid="raise"):
        low, high = result.by["new"].intervals["fnr"]
    assert low == 0 < high <= 1
