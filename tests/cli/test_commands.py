"""demo, fit, evaluate and export, as a user runs them."""

import gzip
import json
import re
import subprocess
import sys
from pathlib import Path

import duckdb
import numpy as np
import pytest

import abstain
from abstain import Budget, Costs, Target, Window

ROWS = "y,p,w\n0,0.02,1\n1,0.1,1\n0,0.2,9\n1,0.35,1\n1,0.6,1\n1,0.9,1\n"
FIT = "fit val.csv --label y --score p"
COSTS = "--fn-cost 9 --fp-cost 3 --abstain-cost 1"

pytestmark = pytest.mark.filterwarnings("default::UserWarning")


@pytest.fixture(autouse=True)
def val(run):
    Path("val.csv").write_text(ROWS)


def test_the_demo_prints_the_fit_that_it_shows(run):
    shown = run("demo -o scores.csv").stdout
    line = next(line for line in shown.splitlines() if line.startswith("$ abstain "))
    assert run(line.removeprefix("$ abstain ")).stdout in shown
    result = json.loads(run(line.removeprefix("$ abstain "), "--json").stdout)
    assert 0.1 < result["evaluation"]["abstention"] < 0.6
    assert result["evaluation"]["cost"] < 0.8 * result["baselines"]["threshold"]["cost"]
    assert result["baselines"]["threshold"]["cost"] == pytest.approx(523 / 569)  # the least
    assert "Answer 'benign' if risk <" in run("demo").stdout


def test_fit_shows_the_rule_the_table_and_the_baselines(run):
    shown = run(f"{FIT} {COSTS} -o rule.json").stdout
    assert "Answer 0 if p < 0.06, 1 if p >= 0.275, and otherwise abstain." in shown
    lines = [line.split() for line in shown.splitlines()]
    assert ["truly", "1", "0", "3", "1"] in lines
    assert ["cost", "per", "row", "0.3333", "0.5", "1"] in lines
    assert abstain.load("rule.json") == Window(0.02 / 2 + 0.1 / 2, 0.2 / 2 + 0.35 / 2)


@pytest.mark.parametrize(
    ("flags", "goal"),
    [
        ("--budget 40%", Budget(0.4)),
        ("--budget 0 --error-cost 2", Budget(0, costs=Costs(error=2))),
        ("--min-npv 99.9% --min-ppv 0.9", Target(npv=0.999, ppv=0.9)),
        ("--max-error 0 --max-fnr 5% --max-fpr 7%", Target(error=0, fnr=0.05, fpr=0.07)),
        (
            "--min-improvement 30% --max-cost-per-answer 2",
            Target(improvement=0.3, cost_per_answer=2),
        ),
        (
            "--error-cost 'w + 1' --abstain-on-positive 1 --abstain-on-negative 0.5 "
            "--tp-cost 0.1 --tn-cost 0.2 --reviewer-error 1%",
            Costs(
                error="w + 1",
                abstain_on_positive=1,
                abstain_on_negative=0.5,
                true_positive=0.1,
                true_negative=0.2,
                reviewer_error=0.01,
            ),
        ),
        ("--cost-matrix costs.csv", Costs.from_matrix([[0, 9, 1], [3, 0, 2]], [1, 0])),
    ],
)
def test_flags_make_the_goal(run, flags, goal):
    Path("costs.csv").write_text("true,0,1,abstain\n1,9,0,1\n0,0,3,2\n")
    run(f"{FIT} {flags} --weight w --prevalence 30% -o rule.json")
    expected = abstain.fit("y", "p", goal, data="val.csv", sample_weight="w", prevalence=0.3)
    assert abstain.load("rule.json").to_dict() == expected.to_dict()


def test_csv_gzip_parquet_and_standard_input_agree(run):
    Path("val.csv.gz").write_bytes(gzip.compress(ROWS.encode()))
    duckdb.connect().read_csv("val.csv").write_parquet("val.parquet")
    arguments = f"--label y --score p {COSTS} --json"
    results = {run(f"fit val.{kind} {arguments}").stdout for kind in ("csv", "csv.gz", "parquet")}
    assert results == {run(f"fit - {arguments}", stdin=ROWS).stdout}


@pytest.mark.parametrize(
    ("line", "status", "message"),
    [
        (f"{FIT} --budget 5", 2, "Write 5% or 0.05"),
        (f"{FIT} --budget nan", 2, "not a share"),
        (f"{FIT} --budgte 5%", 2, "--budget"),
        (FIT, 2, "Say what the rule should achieve"),
        (f"{FIT} --fn-cost 5 --abstain-cost 1", 2, "both --fn-cost and --fp-cost"),
        (f"{FIT} --fn-cost 5 --fp-cost 1", 2, "--abstain-cost"),
        (f"{FIT} --error-cost=-5 --abstain-cost 1", 2, "cannot be negative"),
        (f"{FIT} --error-cost 'w - 2' --abstain-cost 1", 2, "line 2 of val.csv"),
        (f"{FIT} --max-spend 1 --max-error 1%", 2, "different goals"),
        (f"{FIT} {COSTS} --confidence 95%", 2, "--confidence certifies"),
        (f"{FIT} {COSTS} --positive yes", 2, "'yes' does not occur"),
        (f"fit val.csv --label y --score pp {COSTS}", 2, "Did you mean 'p'"),
        (f"fit val.csv {COSTS}", 2, "--label y --score p"),
        (f"fit absent.csv --label y --score p {COSTS}", 2, "absent.csv"),
        ("fit flat.csv --label y --score p --max-error 1%", 3, "the best that any reaches is 50%"),
    ],
)
def test_a_failure_is_explained_and_leaves_the_output(run, line, status, message):
    Path("flat.csv").write_text("y,p\n0,1\n1,1\n")
    Path("rule.json").write_text("earlier")
    result = run(f"{line} -o rule.json", status=status)
    assert message in result.stderr
    assert (result.stdout, Path("rule.json").read_text()) == ("", "earlier")
    assert sorted(path.name for path in Path().iterdir()) == ["flat.csv", "rule.json", "val.csv"]


def test_the_input_is_never_overwritten(run):
    assert "would be lost" in run(f"{FIT} {COSTS} -o ./val.csv", status=2).stderr
    assert "no folder" in run(f"{FIT} {COSTS} -o absent/rule.json", status=2).stderr
    assert Path("val.csv").read_text() == ROWS


def test_warnings_go_to_standard_error_once(run):
    result = run(f"{FIT} {COSTS} --lower-is-positive --json")
    assert result.stderr.count("Warning: The score looks reversed") == 1
    assert json.loads(result.stdout)["rule"]["lower_is_positive"]


def test_evaluate_uses_what_the_rule_remembers(run):
    run(f"{FIT} {COSTS} -o rule.json")
    assert json.loads(run("evaluate rule.json val.csv --json").stdout)["cost"] == 2 / 6
    other = run("evaluate rule.json val.csv --error-cost 1 --abstain-cost 3 --json").stdout
    assert json.loads(other)["cost"] == 1
    assert "95% interval" in run("evaluate rule.json val.csv").stdout
    Path("new.csv").write_text(ROWS.replace(",p,", ",p2,"))
    assert "Unknown column 'p'" in run("evaluate rule.json new.csv", status=2).stderr
    assert "6 rows of new.csv" in run("evaluate rule.json new.csv --score p2").stdout


def test_evaluate_says_when_the_fit_was_weighted_otherwise(run):
    run(f"{FIT} {COSTS} --weight w --prevalence 2% -o rule.json")
    result = run("evaluate rule.json val.csv")
    assert "--weight" in result.stderr
    assert "prevalence of 2%" in result.stdout


def test_export_gives_sql_that_runs(run):
    Window(3, 7).save("rule.json")
    sql = run("export rule.json --sql duckdb --score s").stdout
    found = duckdb.connect().sql(f"SELECT {sql} FROM unnest([2, 3, 6, 7]) t(s)").fetchall()
    assert found == [(0,), (None,), (None,), (1,)]
    run("export rule.json --sql duckdb --score s -o rule.sql")
    assert Path("rule.sql").read_text() == sql


def test_the_installed_command_gives_no_traceback():
    Path("rule.json").write_text("{")
    command = [sys.executable, "-m", "abstain", "evaluate", "rule.json", "val.csv"]
    done = subprocess.run(command, capture_output=True, text=True)
    assert (done.returncode, done.stderr.count("\n")) == (2, 1)
    assert "rule.json: it is not valid JSON" in done.stderr


def test_fit_gives_a_held_out_estimate_where_it_is_quick(run):
    run("demo -o scores.csv")
    line = f"fit scores.csv --label diagnosis --score risk --positive malignant {COSTS}"
    shown = run(line).stdout
    assert shown.index("On the 569 fitting rows") < shown.index("On held-out rows")
    expected = abstain.cross_validate(
        "diagnosis",
        "risk",
        Costs(false_negative=9, false_positive=3, abstain=1),
        data="scores.csv",
        pos_label="malignant",
        cv=3,
    )
    assert json.loads(run(f"{line} --cv 3 --json").stdout)["cross_validation"] == expected.to_dict()
    assert "held-out" not in run(f"{line} --cv 0").stdout
    assert "whole groups" in run(f"{line} --groups risk").stdout


def test_fit_names_a_method_that_would_do_better(run):
    rng = np.random.default_rng(0)
    y = rng.random(30_000) < 0.2
    rows = np.column_stack([y, rng.normal(2.0 * y), rng.lognormal(1, 1.5, 30_000)])
    np.savetxt("big.csv", rows, "%g", ",", header="y,p,amount", comments="")
    flags = "--fn-cost amount --fp-cost 3 --abstain-cost 1"
    assert "--method expected_cost" in run(f"fit big.csv --label y --score p {flags}").stdout


def test_a_probability_of_the_predicted_class_is_never_read_as_another(run):
    Path("top.csv").write_text("y,guess,p,q\n0,0,0.9,0.1\n0,0,0.6,0.4\n1,1,0.7,0.7\n1,1,0.9,0.9\n")
    run("fit top.csv --label y --score p --predicted guess --budget 0 -o rule.json")
    Path("bare.csv").write_text("y,p\n0,0.9\n")
    for line in ("apply rule.json bare.csv", "evaluate rule.json bare.csv --score P"):
        assert "--predicted" in run(line, status=2).stderr
    assert '"guess"' in run("export rule.json --sql duckdb").stdout
    for flags in ("", "--predicted guess", "--score q"):
        decided = run(f"apply rule.json top.csv {flags}").stdout
        assert [line[-1] for line in decided.splitlines()[1:]] == list("0011")

    abstain.Gate(0.8).save("gate.json")
    line = "evaluate gate.json top.csv --label y --score p --predicted guess"
    assert "not what this rule reads" in run(line, status=2).stderr


def test_a_dash_is_standard_output(run):
    Path("rule.json").write_text(run(f"{FIT} {COSTS} -o -").stdout)
    assert run("report rule.json val.csv -o -").stdout.lower().startswith("<!doctype html>")
    assert run("demo -o -").stdout.startswith("diagnosis,risk\n")
    assert not Path("-").exists()


@pytest.mark.parametrize(
    ("error", "status", "message"),
    [
        (OSError(28, "No space left on device"), 2, "No space left"),
        (RuntimeError("Query interrupted"), 130, "Stopped"),
        (KeyboardInterrupt(), 130, "Stopped"),
    ],
)
def test_a_full_disk_or_an_interruption_is_one_line(run, monkeypatch, error, status, message):
    def fail(*arguments):
        raise error

    monkeypatch.setattr(abstain.Rule, "save", fail)
    assert message in run(f"{FIT} {COSTS} -o rule.json", status=status).stderr


def test_the_help_of_fit_has_every_flag_once_and_in_a_section():
    from click.testing import CliRunner

    from abstain._cli.fit import command

    text = CliRunner().invoke(command, ["--help"]).output
    listed = re.findall(r"^  (?:-\w, )?(--[\w-]+)", text, re.MULTILINE)
    flags = [p.opts[-1] for p in command.params if not getattr(p, "hidden", True)]
    assert sorted(listed) == sorted([*flags, "--help"])
    assert text.partition("Options:")[2].partition("\n\n")[0].count("\n  -") <= 3
