"""One name for several scores means the same in Python as on the command line."""

import json

import numpy as np
import pytest

import abstain
from abstain import Budget, InputError, Target

NAMES = ["cat", "dog", "fox"]
GOAL = Target(overall_error=0.1)


@pytest.fixture
def rows(tmp_path):
    rng = np.random.default_rng(0)
    found = []
    for p in rng.dirichlet([0.5] * 3, 120).tolist():
        index = int(rng.choice(3, p=p))
        out = {"probs": dict(zip(NAMES, p, strict=True)), "vector": p, "top": sorted(p)[::-1]}
        found.append({"gold": NAMES[index], "index": index, "out": out})
    (tmp_path / "run.json").write_text(json.dumps({"model": "m", "results": found}))
    return found


@pytest.mark.parametrize(
    ("label", "score", "classes"),
    [
        ("gold", "out.probs", NAMES),
        ("gold", "out.probs.*", NAMES),
        ("index", "out.vector", [0, 1, 2]),
    ],
)
def test_python_fits_the_rule_of_the_command(run, rows, label, score, classes):
    line = f"fit run.json --kind shortlist --label {label} --score {score} --max-overall-error 10%"
    expected = json.loads(run(f"{line} -o -").stdout)
    for data in (rows, "run.json"):
        rule = abstain.fit_shortlist(label, score, GOAL, data=data)
        assert (list(rule.labels), rule.to_dict()) == (classes, expected)


def test_the_other_kinds_and_cross_validation_take_them(rows):
    each = [f"out.vector[{at}]" for at in range(3)]
    for score in ("out.vector", each):
        rule = abstain.fit_multiclass("gold", score, Budget(0.2), classes=NAMES, data=rows)
        assert (len(rule.score_columns), list(rule.labels)) == (3, NAMES)
    goal = abstain.Costs(error=4, abstain=1)
    models = {"y": [0, 0, 1, 1], "p1": [0.1, 0.4, 0.6, 0.9], "p2": [0.2, 0.3, 0.8, 0.7]}
    votes = abstain.fit_ensemble("y", "p*", goal, combine="sum", data=models)
    assert votes.score_columns == ("p1", "p2")
    assert (
        abstain.cross_validate("gold", "out.probs", GOAL, kind="shortlist", data=rows).rows == 120
    )


def test_classes_by_position_that_match_no_label_ask_for_names(run, rows):
    line = "fit run.json --kind multiclass --label gold --score out.vector --budget 5%"
    assert "(--classes)" in run(line, status=2).stderr
    with pytest.raises(InputError, match="Name the class of each score"):
        abstain.fit_shortlist("gold", "out.vector", GOAL, data=rows)


def test_scores_in_order_of_rank_are_refused(rows):
    with pytest.raises(abstain.InputError, match="sort them by class"):
        abstain.fit_shortlist("index", "out.top", GOAL, data=rows)


def test_the_suggested_command_runs(run, rows):
    advice = run("fit run.json --kind shortlist", status=2).stderr.splitlines()[-1].strip()
    assert advice == "abstain fit --kind shortlist run.json --label gold --score 'out.probs.*' ..."
    run(advice.removeprefix("abstain").replace("...", "--max-overall-error 10%"))


def test_chances_of_many_classes_get_a_command_for_many_classes(run, rows, tmp_path):
    lines = [",".join(map(str, [row["gold"], *row["out"]["vector"]])) for row in rows]
    (tmp_path / "rows.csv").write_text("\n".join(["gold,cat,dog,fox", *lines]))
    advice = run("fit rows.csv", status=2).stderr.splitlines()[-1].strip()
    assert advice.startswith("abstain fit --kind multiclass rows.csv --label gold --score cat ")
    run(advice.removeprefix("abstain").replace("...", "--budget 10%"))
