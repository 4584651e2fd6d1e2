"""The controls against `fit`, with the page's own script run by Node.js."""

import json
import re
import shlex
import shutil
import subprocess
from pathlib import Path

import numpy as np
import pytest

import abstain
from abstain import Budget, Costs, InfeasibleError, InputError, Target, Window
from abstain._cli.main import cli
from tests.report.test_report import COSTS, KINDS, NEW, rows

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")
PAGE = Path(abstain.__file__).parent / "_report" / "page"
DRIVER = """
const { data, settings } = JSON.parse(require("fs").readFileSync(0, "utf8"));
const starts = Object.fromEntries(data.boxes.map((box) => [box.key, box.start]));
console.log(JSON.stringify(settings.map(({ cheapest = data.cheapest, ...texts }) => {
  const goal = goalOf(data, { ...starts, ...texts }, cheapest);
  if (refusal(goal)) return { refused: true };
  const rule = dial(data, goal);
  return rule && { ...rule, file: ruleFile(data, goal, rule), line: fitLine(data, goal, rule) };
})));
"""
PRICES = ["false_negative", "false_positive", "abstain"]
RARER = ["true_positive", "true_negative", "abstain_on_positive", "abstain_on_negative"]
LIMITS = {
    "error": [0, 10, 25],
    "overall_error": [0, 5, 20],
    "cost_per_answer": [0.2, 0.5, 1],
    "improvement": [0, 20, 60],
    "ppv": [60, 80, 100],
    "npv": [70, 90, 100],
    "fnr": [0, 10, 40],
    "fpr": [0, 10, 40],
}


@pytest.fixture
def dial(absent, tmp_path):
    """What a page gives for each setting of its boxes. A rule comes as the file, loaded."""
    node = shutil.which("node") or absent("node is not installed")
    script = "\n".join((PAGE / name).read_text("utf-8") for name in ("solver.js", "dialled.js"))

    def run(page, *settings):
        data = json.loads(re.search(r'id="data">(.*?)</script>', page.html)[1])
        given = json.dumps({"data": data, "settings": settings or [{}]})
        command = [node, "-e", script + DRIVER]
        done = subprocess.run(command, input=given, capture_output=True, text=True, check=True)
        results = json.loads(done.stdout)
        for result in results:
            if result and "file" in result:
                (tmp_path / "chosen.json").write_text(result["file"])
                result["rule"] = abstain.load(tmp_path / "chosen.json")
        return results

    return run


def random_goal(rng, gated, by_row):
    """Texts for the boxes, and a function that makes the goal which they state."""

    def some(names, chance):
        return [name for name in names if rng.random() < chance]

    prices = {}
    if rng.random() < 0.8:
        names = ["error"] if gated else [*PRICES[:2], *some(RARER, 0.15)]
        prices = {name: float(rng.choice([0, 1, 2, 3, 8])) for name in names}
        prices |= {name: float(rng.choice([0, 0.25, 1, 4])) for name in some(["abstain"], 0.7)}
    shares = {
        name: rng.choice([10, 50]) for name in some(["reviewer_error"] if prices else [], 0.3)
    }
    names = some([*LIMITS][: 4 if gated else 8], rng.choice([0, 0.2, 0.35]))
    limits = {name: float(rng.choice(LIMITS[name])) for name in names}
    budget = int(rng.choice([0, 10, 30, 100])) if rng.random() < 0.45 else None
    cheapest = bool(limits) and rng.random() < 0.3
    texts = dict.fromkeys([*PRICES, "error"], "") | prices | shares
    texts |= {f"limit_{name}": limit for name, limit in limits.items()}
    texts = {key: str(value) for key, value in texts.items()}

    def goal():
        stated = {n: f"{v} * {by_row[n]}" if v and n in by_row else v for n, v in prices.items()}
        costs = Costs(**stated, **{n: v / 100 for n, v in shares.items()}) if prices else None
        most = None if budget is None else budget / 100
        if not limits:
            return costs if most is None else Budget(most, costs=costs)
        bounds = {n: v if n == "cost_per_answer" else v / 100 for n, v in limits.items()}
        minimize = "cost" if cheapest else None
        return Target(**bounds, max_abstention=most, minimize=minimize, costs=costs)

    return texts | {"budget": "" if budget is None else str(budget), "cheapest": cheapest}, goal


@pytest.mark.parametrize("seed", range(16))
def test_every_option_of_a_goal_gives_what_fit_gives(dial, seed):
    gated, flipped, varies, weighted = (bool(seed >> bit & 1) for bit in range(4))
    rng = np.random.default_rng(seed)
    y = (rng.random(60) < 0.45).astype(int)
    data = {"y": y, "s": rng.normal(1.5 * y).round(seed % 3) * (-1 if flipped else 1)}
    data |= {name: rng.integers(1, 4, 60).astype(float) for name in "uvw"}
    by_row = {"error" if gated else "false_negative": "u", "abstain": "v"} if varies else {}
    options = {"data": data} | ({"sample_weight": "w", "prevalence": 0.25} if weighted else {})

    def fit(goal):
        fitter = abstain.fit_gate if gated else abstain.fit
        return fitter("y", "s", goal, lower_is_positive=flipped, method="exact", **options)

    start = {"error": 3} if gated else {"false_negative": 3, "false_positive": 2}
    saved = fit(Costs(**{"abstain": 0.5} | start | by_row))
    settings, goals = zip(*(random_goal(rng, gated, by_row) for _ in range(100)), strict=True)
    results, solved = dial(abstain.report(saved, min_rows=1, **options), *settings), 0
    for setting, goal, result in zip(settings, goals, results, strict=True):
        try:
            best = fit(goal())
        except InfeasibleError:
            assert result is None, setting
            continue
        except InputError:
            assert result == {"refused": True}, setting
            continue
        chosen, solved = result["rule"], solved + 1
        assert chosen.decide(data=data).to_list() == best.decide(data=data).to_list(), setting
        assert result["exact"]
        assert chosen.shares == pytest.approx(best.shares)
        costs = getattr(best.goal, "costs", best.goal)
        for key, rule in (("values", chosen), ("saved", saved)):
            figures = abstain.evaluate(rule, costs=costs or Costs(error=1), **options)
            for name in ["cost", "cost_per_answer", "abstention", "error", "overall_error"]:
                assert result[key][name] == pytest.approx(getattr(figures, name)), (setting, name)
    assert solved > 30


def test_on_many_rows_it_is_near_the_best_and_says_which_limits_do_nothing(dial):
    data = rows(20_000)
    page = abstain.report(Window(0.4, 1.8), "y", "a", costs=COSTS, data=data)
    settings = {"false_negative": "11"}, {"budget": "90"}, {"budget": "7"}
    results = dial(page, *settings, {"limit_error": "5", "limit_fnr": "90"})
    assert not any(result["exact"] for result in results)
    assert [result["idle"] for result in results] == [[], ["abstention"], [], ["fnr"]]
    for result in results[:3]:
        best = abstain.evaluate(
            abstain.fit("y", "a", result["rule"].goal, data=data, method="exact"), data=data
        )
        assert result["values"]["cost"] == pytest.approx(best.cost, rel=0.005)


def test_gates_by_class_are_dialled_as_gates_by_class(dial):
    rng = np.random.default_rng(0)
    p = rng.dirichlet([1, 2, 0.5], 900)
    y = (rng.random(900)[:, None] > (p**1.5 / (p**1.5).sum(1)[:, None]).cumsum(1)).sum(axis=1)

    def fit(goal):
        return abstain.fit_multiclass(y, p, goal, classes=[0, 1, 2], per_class=True, method="exact")

    page = abstain.report(fit(Costs(error=3, abstain=1)), y, p, min_rows=1)
    same, other, capped = dial(page, {}, {"error": "6"}, {"budget": "10"})
    assert same["values"]["cost"] == pytest.approx(same["saved"]["cost"])
    assert not capped["exact"]
    assert other["rule"].decide(p).to_list() == fit(other["rule"].goal).decide(p).to_list()
    own, best = (abstain.evaluate(r, y, p) for r in (capped["rule"], fit(capped["rule"].goal)))
    assert own.abstention <= 0.1
    assert best.cost <= own.cost <= 1.02 * best.cost


@pytest.mark.parametrize("gated", [False, True])
def test_segments_are_dialled_as_segments(dial, gated):
    rng = np.random.default_rng(3)
    y, site = (rng.random(120) < 0.45).astype(int), rng.integers(0, 3, 120)
    data = {"y": y, "s": -rng.normal(1.5 * y + site).round(1), "site": site}

    def fit(goal):
        fitter = abstain.fit_gate if gated else abstain.fit
        return fitter("y", "s", goal, by="site", lower_is_positive=True, data=data, method="exact")

    page = abstain.report(fit(Costs(error=3, abstain=1)), data=data, min_rows=1)
    settings, goals = zip(*(random_goal(rng, gated, {}) for _ in range(60)), strict=True)
    exact = 0
    for setting, goal, result in zip(settings, goals, dial(page, *settings), strict=True):
        if result is None:
            with pytest.raises(InfeasibleError):
                fit(goal())
        elif "rule" in result:
            chosen = result["rule"].decide(data=data)
            assert chosen.abstained.mean() == pytest.approx(result["values"]["abstention"])
            assert "--by site" in result["line"]
            if result["exact"]:
                assert chosen.to_list() == fit(goal()).decide(data=data).to_list(), setting
                exact += 1
    assert exact > 10


def test_a_certified_page_starts_from_its_limits_and_gives_no_certificate(dial):
    saved = KINDS["certified"]()
    [result] = dial(abstain.report(saved, data=NEW))
    assert result["rule"].goal == Target(error=0.1)
    assert result["rule"].certificate is None
    assert "seal" not in result["file"]
    segments = abstain.fit("y", "a", saved.goal, by="shop", data=rows(3000))
    [result] = dial(abstain.report(segments, data=NEW))
    assert all(rule.certificate for rule in (segments, *segments.rules.values()))
    assert not any(rule.certificate for rule in (result["rule"], *result["rule"].rules.values()))
    by_hand = Window(0.2, 1.9)
    by_hand = abstain.certify(by_hand, "y", "a", data=NEW).attach(by_hand)
    [result] = dial(abstain.report(by_hand, "y", "a", data=NEW))
    assert result["rule"].goal.error == pytest.approx(by_hand.certificate.bounds["error"])


@pytest.mark.parametrize(
    ("flags", "setting"),
    [
        (
            "--label y --score its --fn-cost 'amount + 1' --fp-cost 2 --abstain-cost 1",
            {"false_negative": "2,5", "true_positive": "0.1", "reviewer_error": "5%"},
        ),
        (
            "--label y --score a --max-fnr 10%",
            {"abstain_on_positive": "1", "abstain_on_negative": ".2", "true_negative": "0.1"}
            | {"limit_ppv": "80", "limit_overall_error": "100", "cheapest": True},
        ),
        ("--label y --score gaps --abstain-unscored --budget 20%", {"budget": "30"}),
        ("--kind gate --label right_a --score sure_a --budget 5%", {"error": "4", "abstain": "1"}),
        ("--kind gate --graded --label p1 --score a --max-error 30%", {"limit_error": "20"}),
        ("--kind multiclass --label y --score p0 --score p1 --classes 0,1 --gate-on entropy "
         "--per-class --error-cost 5 --abstain-cost 1", {"error": "9"}),
    ],
)  # fmt: skip
def test_the_command_on_the_page_fits_the_same_rule(dial, tmp_path, monkeypatch, flags, setting):
    monkeypatch.chdir(tmp_path)
    data = rows(300)
    data |= {"its": data["a"], "gaps": np.where(data["w"] < 0.6, np.nan, data["a"])}
    lines = [[*data], *zip(*(column.tolist() for column in data.values()), strict=True)]
    Path("my rows.txt").write_text("\n".join(";".join(map(str, line)) for line in lines))
    common = ["my rows.txt", "--separator", ";", "--weight", "w"]
    cli(["fit", *common, *shlex.split(flags), "--cv=0", "-o", "rule.json"], standalone_mode=False)
    cli(["report", "rule.json", *common, "--min-rows=1", "-o", "page.html"], standalone_mode=False)
    [result] = dial(abstain.Report(Path("page.html").read_text("utf-8")), setting)
    cli([*shlex.split(result["line"])[1:], "--cv=0"], standalone_mode=False)
    fitted = abstain.load("chosen-rule.json")
    assert fitted.goal == result["rule"].goal
    assert result["exact"] == ("--per-class" not in flags) == ("--method exact" in result["line"])
    if result["exact"]:
        assert fitted.decide(data=data).to_list() == result["rule"].decide(data=data).to_list()


@pytest.mark.parametrize("kind", ["vote", "mixture", "expected cost", "entropy"])
def test_the_file_does_what_the_page_shows_for_other_kinds(dial, kind):
    saved = KINDS[kind]()
    [result] = dial(abstain.report(saved, data=NEW))
    for key, rule in (("values", result["rule"]), ("saved", saved)):
        figures = abstain.evaluate(rule, data=NEW)
        assert result[key]["cost"] == pytest.approx(figures.cost, rel=5e-4)
        assert result[key]["abstention"] == pytest.approx(figures.abstention)
