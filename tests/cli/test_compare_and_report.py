import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import abstain
from abstain import Costs, curves

BOTH = "compare rows.csv --label y --score early --score late"
DATA = {"y": [0, 0, 0, 1, 1, 1], "early": [1, 3, 4, 2, 5, 6], "late": [1, 1, 3, 2, 2, 3]}


@pytest.fixture(autouse=True)
def rows(run):
    pd.DataFrame(DATA | {"reversed": [6, 5, 4, 3, 2, 1]}).to_csv("rows.csv", index=False)


def test_compare_names_the_cheapest_model_at_each_cost(run):
    result = json.loads(run(BOTH + " --json").stdout)
    for (m, mu), (n, nu) in (
        (a, b) for a in enumerate(result["mu"]) for b in enumerate(result["nu"])
    ):
        costs = Costs(false_negative=1, false_positive=mu, abstain=nu)
        spent = {
            name: abstain.evaluate(abstain.fit("y", name, costs, data=DATA), data=DATA).cost
            for name in ("early", "late")
        }
        tie = np.isclose(*spent.values(), atol=0)
        assert result["best"][m][n] == (None if tie else min(spent, key=spent.get))
    assert result["models"]["late"]["volume"] == curves.cost_surface("y", "late", data=DATA).volume
    never = next(line for line in run(BOTH).stdout.splitlines() if line.startswith("never abstain"))
    assert never.split()[2:4] == ["B", "50%"]
    assert never.split()[-2] == "A"


def test_compare_fits_each_model_for_a_goal(run):
    lines = run(BOTH + " --min-ppv 90%").stdout.split("best first:")[1].strip().splitlines()
    assert lines[1].split()[:2] == ["early", "66.7%"]
    assert lines[2].split() == ["late", "misses", "the", "goal"]


def test_compare_says_which_model_is_reversed(run):
    warnings = run(BOTH + " --score reversed --budget 0").stderr
    assert warnings.count("'reversed': The score looks reversed") == 1


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("compare rows.csv --label y", "--score"),
        (BOTH + " --score late", "more than once"),
        (BOTH + " --score lat", "'late'"),
    ],
)
def test_compare_refuses_bad_columns(run, line, message):
    assert message in run(line, status=2).stderr


def test_report_writes_the_page_that_python_does(run):
    run("fit rows.csv --label y --score early --error-cost 5 --abstain-cost 1 -o rule.json")
    run("report rule.json rows.csv -o page.html --title Trial")
    expected = abstain.report(abstain.load("rule.json"), data="rows.csv", title="Trial")
    assert Path("page.html").read_text(encoding="utf-8") == expected.html
    assert "input" in run("report rule.json rows.csv -o rows.csv", status=2).stderr
    run("report rule.json rows.csv -o page.html --score absent", status=2)
    assert Path("page.html").read_text(encoding="utf-8") == expected.html
