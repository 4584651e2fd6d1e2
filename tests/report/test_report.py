"""The page's contents, read without a browser."""

import re
import subprocess
import sys
from functools import partial
from html import unescape

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.special import ndtr

import abstain
from abstain import Budget, ClassGates, Costs, InputError, Stage, Target, Window
from abstain._text import amount, percent
from benchmarks import saving
from tests import brute

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")
COSTS = Costs(false_negative=5, false_positive=2, abstain=0.6)
ONE_PRICE = Costs(error=5, abstain=1)


def text(page, element):
    found = re.search(rf'<(\w+)[^>]* id="{element}".*?</\1>', page.html, re.DOTALL)
    return found and " ".join(unescape(re.sub("<.*?>", " ", found[0])).split())


def warns(page, card):
    return f'class="card warning" id="{card}"' in page.html


def cells_of(page, element):
    """Each line's cells by their heads, with the parts of a wide table joined."""
    lines = {}
    found = re.search(rf'<div id="{element}">.*?</div>', page.html, re.DOTALL)[0]
    for part in found.split("<table")[1:]:
        heads, *body = (re.findall("<t[hd].*?>(.*?)</t[hd]>", tr) for tr in part.split("<tr>")[1:])
        for name, *cells in body:
            lines.setdefault(name, {}).update(zip(heads[1:], cells, strict=True))
    return lines


def number(cell):
    return float(cell.replace(",", "").removesuffix("%"))


def rows(size, seed=0):
    rng = np.random.default_rng(seed)
    y = (rng.random(size) < 0.3).astype(int)
    data = {"y": y, "a": rng.normal(2.0 * y), "b": rng.normal(2.5 * y)}
    data |= {f"right_{m}": (data[m] > 1) == y for m in "ab"}
    data |= {f"sure_{m}": np.abs(data[m] - 1) for m in "ab"}
    data |= {"p1": ndtr(data["a"] - 1), "p0": ndtr(1 - data["a"])}
    data["shop"] = np.arange(size) % 2
    return data | {"amount": rng.lognormal(1, 1, size), "w": rng.uniform(0.5, 2, size)}


OLD, NEW = rows(1500), rows(1500, seed=1)
BY_ROW = Costs(false_negative="amount + 1", false_positive=2, abstain=0.6)
STAGES = [Stage("right_a", "sure_a", 0.01), Stage("right_b", "sure_b", 0.1)]
MATRIX = Costs.from_matrix([[0, 2, 0.5], [5, 0, 0.5]], [0, 1])


def multiclass(goal, **options):
    return abstain.fit_multiclass("y", ["p0", "p1"], goal, classes=[0, 1], data=OLD, **options)


KINDS = {
    "window": lambda: abstain.fit("y", "a", COSTS, data=OLD),
    "budget": lambda: abstain.fit("y", "a", Budget(0.1), data=OLD),
    "rule-out": lambda: abstain.fit("y", "a", Target(npv=0.97), data=OLD),
    "certified": lambda: abstain.fit("y", "a", Target(error=0.1, confidence=0.9), data=OLD),
    "mixture": lambda: abstain.fit("y", "a", Budget(0.1), method="randomized", data=OLD),
    "expected cost": lambda: abstain.fit("y", "a", BY_ROW, method="expected_cost", data=OLD),
    "vote": lambda: abstain.fit_ensemble("y", ["a", "b"], COSTS, combine="majority", data=OLD),
    "best model": lambda: abstain.fit_ensemble("y", ["a", "b"], COSTS, combine="best", data=OLD),
    "gate": lambda: abstain.fit_gate("right_a", "sure_a", ONE_PRICE, data=OLD),
    "entropy": lambda: multiclass(ONE_PRICE, gate_on="entropy"),
    "matrix": lambda: multiclass(MATRIX, per_class=True),
    "cascade": lambda: abstain.fit_cascade(STAGES, ONE_PRICE, data=OLD),
    "segments": lambda: abstain.fit("y", "a", COSTS, by="shop", data=OLD),
    "lists": lambda: abstain.fit_shortlist(
        "y", ["p0", "p1"], ONE_PRICE, classes=[0, 1], extra_cost=0.6, data=OLD
    ),
}


@pytest.mark.parametrize("kind", KINDS)
def test_every_kind_is_reported_with_its_own_figures(kind):
    rule = KINDS[kind]()
    page, result = abstain.report(rule, data=NEW), abstain.evaluate(rule, data=NEW)
    assert text(page, "rule") == " ".join(rule._sentence().split())
    assert percent(result.abstention) in text(page, "review")
    priced = isinstance(rule.goal, Costs)
    assert (amount(result.cost) if priced else percent(result.error)) in text(page, "saving")
    assert "95% interval" in text(page, "certainty")
    assert bool(text(page, "certificate")) == (kind == "certified")
    assert bool(text(page, "explorer")) == (kind not in ("cascade", "matrix", "lists"))
    assert bool(text(page, "no-controls")) == (kind in ("cascade", "matrix", "lists"))
    assert "fair only if none of these" in text(page, "cautions")
    assert "look like the cases" in text(abstain.report(rule, data=OLD), "warnings")


@pytest.mark.parametrize(
    ("kind", "baseline"),
    [
        ("window", partial(abstain.fit, "y", "a", Budget(0, costs=COSTS))),
        ("expected cost", partial(abstain.fit, "y", "a", Budget(0, costs=BY_ROW))),
        ("vote", partial(abstain.fit, "y", "b", Budget(0, costs=COSTS))),
        ("gate", partial(abstain.fit_gate, "right_a", "sure_a", Budget(0, costs=ONE_PRICE))),
        ("cascade", partial(abstain.fit_cascade, STAGES[:1], ONE_PRICE)),
    ],
)
def test_the_baseline_is_the_best_threshold_or_stage(kind, baseline):
    rule = KINDS[kind]()
    cost = abstain.evaluate(baseline(data=NEW, method="exact"), costs=rule.goal, data=NEW).cost
    assert f"against {amount(cost)}." in text(abstain.report(rule, data=NEW), "saving")


def test_a_saving_on_the_fitting_rows_is_not_called_clear():
    rule = KINDS["window"]()
    assert "Not yet tested" in text(abstain.report(rule, data=OLD), "certainty")
    fresh = abstain.report(rule, data=NEW)
    assert "Sure of a saving" in text(fresh, "certainty")
    assert "chosen on these very cases" in text(fresh, "cautions")
    assert "look like" in text(abstain.report(rule, data=OLD, prevalence=0.1), "warnings")


def test_a_limit_that_is_missed_is_on_the_first_screen():
    rule = KINDS["rule-out"]()
    kept, missed = (abstain.report(rule, data=OLD, prevalence=p) for p in (None, 0.8))
    assert re.search(r"\(NPV\): 97[.\d]*% Met .* at least 97%", text(kept, "goal"))
    assert re.search("Missed .* at least 97%", text(missed, "goal"))
    assert (warns(kept, "goal"), warns(missed, "goal")) == (False, True)


def test_the_interval_for_the_saving_covers_the_truth():
    holds, overstates, _ = saving.coverage(saving.SETTINGS[0], rows=1000, runs=300)
    assert holds >= 0.92
    assert overstates <= 0.025


EXTREMES = [-np.inf, -1e308, -1, 0, 5e-324, 1e-300, 1e-9, 0.5, 1 - 1e-16, 1, 1e17, 1e308, np.inf]


@settings(max_examples=60)
@given(brute.tables(), st.data())
def test_any_rows_give_a_page_with_finite_drawings(table, data):
    values = data.draw(st.lists(st.sampled_from([*EXTREMES, np.nan]), min_size=31, max_size=31))
    table |= {
        "score": [values[s] for s in table["score"]],
        "weight": [*map(float, table["weight"])],
    }
    bounds = sorted(data.draw(st.sampled_from(EXTREMES)) for _ in range(2))
    rule = Window(*bounds, lower_is_positive=data.draw(st.booleans()))
    choices = [None, COSTS, Costs(error=0, abstain=0), Costs(error=3, true_positive=1)]
    costs = data.draw(st.sampled_from([*choices, Costs(error="u", abstain="v", true_negative="v")]))
    options = {"data": table, "costs": costs, "sample_weight": "weight"}
    if np.isnan(table["score"]).all():
        with pytest.raises(InputError, match="No row has a score"):
            abstain.report(rule, "y", "score", **options)
    else:
        page = abstain.report(rule, "y", "score", **options)
        assert not re.search(r'(d|style)="[^"]*(nan|inf)', page.html)


def test_the_page_stays_small():
    data = rows(200_000)
    costs = Costs(false_negative="amount + 1", false_positive="w", abstain="0.3*w")
    page = abstain.report(Window(0.4, 1.8), "y", "a", data=data, costs=costs, sample_weight="w")
    assert len(page.html.encode()) < 400_000
    labels = [f"{k} " + "long name " * 20 for k in range(300)]
    scores = np.random.default_rng(0).dirichlet(np.ones(300), 600)
    page = abstain.report(ClassGates(np.linspace(0, 0.1, 300), labels=labels), labels * 2, scores)
    assert len(page.html.encode()) < 400_000
    assert "260 other classes" in text(page, "classes")


def test_it_needs_no_matplotlib_and_plots_say_that_they_do():
    script = (
        "import sys; sys.modules['matplotlib'] = None; import abstain\n"
        "print(len(abstain.report(abstain.Window(1, 2), [0, 1], [1, 2]).html) > 0); abstain.plot"
    )
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert done.stdout == "True\n"
    assert "pip install" in done.stderr
