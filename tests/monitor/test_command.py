"""The exit status, the advice and the page of `abstain monitor`."""

import json
import re
import shlex
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import abstain
from abstain._cli.refit import refit_words, words_for
from tests.monitor.test_present import RULE, days_of, population
from tests.rules import examples

WATCH = "monitor rule.json log.csv --time day"
OWN = "--label y --score s --max-error 5%"


def advice(run, line):
    return json.loads(run(f"{line} --json", status=4).stdout)["command"].removeprefix("abstain ")


def test_only_an_active_alarm_gives_status_4(run):
    RULE.save("rule.json")
    days_of([0, 0, 50, 50, 50] + [0] * 35).to_csv("log.csv", index=False)
    assert run(f"{WATCH} {OWN}").stdout.startswith("No alarm is active")
    command = advice(run, f"{WATCH} {OWN} --until 2026-03-05")
    assert re.match("evaluate rule.json log.csv .*--since 2026-03-03", command)
    assert "50%" in run(command).stdout


@pytest.mark.parametrize(
    "goal",
    [
        "--score s --fn-cost '5 + id / 1e5' --fp-cost 3 --abstain-cost 1 --method expected_cost",
        "--score s --budget 20% --by shop",
        "--score=-s --lower-is-positive --max-error 15% --error-cost 2",
        "--score s --kind gate --budget 70%",
        "--score s --score 2*s --kind ensemble --combine sum --error-cost 4 --abstain-cost 1",
    ],
)
def test_the_advice_fits_the_same_kind_for_the_same_goal(run, goal):
    def rows(count, seed):
        frame = population(count, seed)
        return frame.assign(shop=frame.id % 2, y=frame.y.map({0: "fine", 1: "it's bad"}))

    rows(2000, 0).to_csv("history.csv", index=False)
    run(f'fit history.csv --label y --positive "it\'s bad" {goal} --cv 0 -o rule.json')
    live = rows(3000, 1)
    live["day"] = (pd.Timestamp("2026-03-01") + pd.to_timedelta(live.id // 150, "D")).dt.date
    live.loc[(live.id >= 1500) & live.s.between(-2, -0.5) & (live.id % 3 > 0), "y"] = "it's bad"
    live.loc[(live.id >= 1500) & (live.s > 0) & (live.id % 3 == 0), "y"] = "fine"
    live.drop(columns="y").to_csv("log.csv", index=False)
    live[["id", "y"]].to_csv("labels.csv", index=False)
    command = advice(run, f"{WATCH} --labels labels.csv --row-id id")
    assert re.match(r"fit log.csv .*--since 2026-03-1[0-3] .* -o rule-2.json", command)
    run(f"{command} --cv 0")
    old, new = abstain.load("rule.json"), abstain.load("rule-2.json")
    assert (type(new), new.goal, new.labels) == (type(old), old.goal, old.labels)
    assert new.to_dict()["fitted"]["rows"] <= 1650


def test_a_fit_that_would_be_refused_is_not_advised(run):
    abstain.fit("y", "s", abstain.Target(error=0.1), data=population(2000)).save("rule.json")
    live = population(2000, 1)
    live.assign(day=live.id // 200, y=1 - live.y).to_csv("log.csv", index=False)
    assert "would be refused" in " ".join(run(WATCH, status=4).stdout.split())
    run(advice(run, WATCH))


@pytest.mark.parametrize("tried_up_to", [0, 10_000])
def test_the_advice_keeps_groups_and_drops_a_hopeless_confidence(run, monkeypatch, tried_up_to):
    monkeypatch.setattr("abstain._cli.advice._MOST_ROWS_TO_TRY", tried_up_to)

    def rows(seed):
        return population(3000, seed).eval("shop = id // 2").eval("day = id // 200")

    goal = abstain.Target(error=0.1, confidence=0.9)
    rule = abstain.fit("y", "s", goal, data=rows(0), groups="shop")
    rule.save("rule.json")
    live = rows(1).assign(y=lambda live: live.y.mask(live.s.between(-4, -1), 1))
    rule.assign(live, audit=0.5, row_id="id").to_csv("log.csv", index=False)
    command = advice(run, WATCH)
    assert re.match("fit log.csv .*--groups shop", command)
    run(f"{command} --cv 0")
    assert abstain.load("rule-2.json").goal == abstain.Target(error=0.1)


def test_the_advice_keeps_to_the_room_in_a_full_queue(run):
    costs = abstain.Costs(error=5, abstain=1)
    rule = abstain.fit("y", "s", costs, data=population(3000))
    rule.save("rule.json")
    live = population(3000, 1).eval("day = id // 200")
    live["y"] = live.y.mask(live.s.between(-4, -1), 1)
    log = rule.assign(live, capacity=6, per="day", audit=0.5, row_id="id")
    log.to_csv("log.csv", index=False)
    run(f"{advice(run, WATCH)} --cv 0")
    assert abstain.load("rule-2.json").goal == abstain.Budget(0.03, costs=costs)


def page_of(run, log, flags=""):
    RULE.save("rule.json")
    log.to_csv("log.csv", index=False)
    run(f"{WATCH} {OWN} {flags} -o page.html")
    return Path("page.html").read_text(encoding="utf-8")


def test_the_page_names_its_inputs_its_segments_its_gaps_and_a_crossing(run):
    log = days_of([2, 2, 7, 2] * 5).assign(shop=np.tile(["<b>north", "south"], 1000))
    page = page_of(run, log[~log.day.between("2026-03-08", "2026-03-12")], "--by shop")
    assert "<h1>Monitoring rule.json on log.csv</h1>" in page
    assert ("&lt;b&gt;north" in page, "south" in page, "<b>" in page) == (True, True, False)
    assert page.count('<path class="line"') == 2
    assert "crosses a limit without an alarm" in page


def test_the_page_keeps_each_word_of_its_command_on_one_line(run):
    RULE.save("rule.json")
    days_of([2] * 5 + [40] * 5).to_csv("log.csv", index=False)
    printed = run(f"{WATCH} {OWN} -o page.html", status=4).stdout
    [command] = re.findall("<pre>(.*)</pre>", Path("page.html").read_text(encoding="utf-8"))
    assert "<span>--since</span>" in command
    assert re.sub("</?span>", "", command) in printed


def test_the_page_draws_one_day_and_keeps_timestamps_short(run):
    assert page_of(run, days_of([2])).count('class="dot lone"') == 1
    log = days_of([0] * 2).assign(day=pd.date_range("2026-03-01 08:00:01", periods=200, freq="77s"))
    ticks = re.findall(r'class="x-tick"[^>]*><span>([^<]*)', page_of(run, log))
    assert [len(tick) for tick in ticks] == [5, 5, 5]


@pytest.mark.parametrize("name", ["cascade", "class_gates", "class_gates_entropy", "shortlist"])
def test_the_advice_keeps_the_options_of_a_kind(run, name):
    old = {**examples.fitted(), **examples.listing()}[name]
    pd.DataFrame(examples.rows(600)).to_csv("rows.csv", index=False)
    words = [*words_for("--label", old.label_columns), *words_for("--score", old.score_columns)]
    words += refit_words(old, None, has_unscored=False)
    run(f"fit rows.csv {shlex.join(words)} --cv 0 -o new.json")
    new = abstain.load("new.json")
    for attribute in ("goal", "labels", "stage_costs", "gate_on", "extra_cost"):
        assert getattr(new, attribute, None) == getattr(old, attribute, None)
