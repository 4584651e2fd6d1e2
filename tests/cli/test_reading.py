"""The flags that say how a file is read, and the help for someone who names no column."""

from pathlib import Path

import abstain
from tests.io.helpers import assert_states


def test_every_flag_reaches_the_reader(run):
    text = "0\t0.25\nx\t0.5\nz\t0.5\n1\t0.75\n"
    flags = "--separator tab --no-header --missing x --missing z --drop-unlabelled --footer 0"
    run(f"fit - --label 1 --score 2 --budget 0 -o rule.json {flags}", stdin=text)
    rule = abstain.load("rule.json")
    assert (rule.lower, rule.upper, rule.labels) == (0.5, 0.5, (0, 1))
    told = run("fit - --header 2 --no-header", stdin=text, status=2).stderr
    assert_states(told, "--header", "--no-header")


def test_unnamed_columns_are_listed_with_a_command(run):
    Path("my val.csv").write_text("id;label;prob;ground truth\n\x1b;0;0,5;1\nb;1;0,7;0\n")
    told = run("fit 'my val.csv' --decimal ,", status=2).stderr
    assert_states(told, "prob +0,5, 0,7")
    assert "abstain fit 'my val.csv' --decimal , --label 'ground truth' --score prob" in told
    assert "\x1b" not in told
