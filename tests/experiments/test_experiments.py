import csv
from itertools import product

import numpy as np
import pytest
from scipy import stats

pytest.importorskip("rdkit")

from experiments import common
from experiments.friedel.__main__ import main as friedel
from experiments.pietraszek import tables
from experiments.pietraszek.__main__ import main as pietraszek
from experiments.pietraszek.runs import ERROR_COSTS, LEVELS, METHODS, OTHER_PRICES, Run


def test_a_small_run_of_pietraszek(real_data, tmp_path, capsys):
    pietraszek([str(real_data("uci").parent), "--small", "--jobs", "1", "-o", str(tmp_path)])
    assert capsys.readouterr().out.strip() == (tmp_path / "tables.md").read_text().strip()
    assert len(list(tmp_path.glob("figure*.png"))) == 6
    with (tmp_path / "runs.csv").open() as file:
        budgets = [run for run in csv.DictReader(file) if run["model"] == "budget"]
    assert [run["method"] for run in budgets].count("exact") == 12
    assert {run["method"] for run in budgets} == set(METHODS)
    for run in budgets:
        assert float(run["abstention"]) == pytest.approx(float(run["level"]), abs=0.07)
        assert float(run["cost"]) < float(run["single_cost"])


@pytest.mark.filterwarnings("ignore:.*looks reversed")  # as some are, on so few rows
def test_a_small_run_of_friedel(real_data, tmp_path):
    real_data("sequences")
    friedel([str(real_data("molecules").parent), "--small", "--jobs", "1", "-o", str(tmp_path)])
    text = (tmp_path / "tables.md").read_text()
    assert text.count("## ") == 9
    assert "nan" not in text
    assert len(list(tmp_path.glob("*.png"))) == 7
    (svm,) = (line for line in text.splitlines() if line.startswith("| codons | SVM"))
    plain, abstaining, _ = (float(cell.split()[0]) for cell in svm.split(" | ")[2:])
    assert 75 < plain < abstaining


@pytest.mark.parametrize("main", [pietraszek, friedel])
def test_missing_data_is_named_before_anything_is_written(main, tmp_path, capsys):
    with pytest.raises(SystemExit, match="2"):
        main([str(tmp_path), "-o", str(tmp_path / "out")])
    assert "docs/data.md" in capsys.readouterr().err
    assert not (tmp_path / "out").exists()


def test_scores_are_reused_only_on_request(tmp_path):
    def kept(value, reuse):
        return common.kept(tmp_path / "a.npz", reuse, lambda: {"x": np.array(value)})["x"]

    assert [kept(1, True), kept(2, True), kept(3, False), kept(4, True)] == [1, 1, 3, 3]


def test_the_verdict_is_a_one_sided_paired_t_test():
    single = np.linspace(1, 2, 10)
    verdicts = set()
    for cost in single + np.random.default_rng(0).normal(size=(200, 10)):
        run = Run(0, "", "", "cost", 1, 0.1, cost, np.zeros(10), 0, single, single)
        less = stats.ttest_rel(cost, single, alternative="less").pvalue
        assert run.verdict(single) == int(less < 0.05) - int(less > 0.95)
        assert run.verdict(cost) == 0
        verdicts.add(run.verdict(single))
    assert verdicts == {-1, 0, 1}


def test_a_guess_at_the_unit_of_cost_reads_the_runs_of_the_equivalent_price():
    def counts(wins):
        runs, single = [], np.ones(10)
        for ratio, price in product(ERROR_COSTS, LEVELS + OTHER_PRICES):
            cost = single / 2 if wins(ratio, price) else single
            runs.append(Run(0, "", "exact", "cost", ratio, price, cost, 0, 0, single, single))
        return {row.pop("Abstention costs"): list(row.values()) for row in tables.by_guess(runs)}

    assert all(row == ["12"] * 4 for row in counts(lambda *_: True).values())  # no price is absent
    # At CR = 0.5 a false negative costs 2, so as the unit it doubles the prices to 0.2 ... 0.8.
    found = counts(lambda ratio, price: ratio == 0.5 and price < 0.45)
    assert found["0.1, 0.2, 0.3, 0.4"] == ["4", "2", "4", "2"]
