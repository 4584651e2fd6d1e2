"""Draw the pictures in docs/images. One needs ABSTAIN_DATA, and the last one Chromium."""

import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import matplotlib
import numpy as np
from matplotlib.figure import Figure
from playwright.sync_api import sync_playwright

import abstain
from abstain import Costs, curves, plot

sys.path.insert(0, str(Path(__file__).parents[1]))
from tests.test_docs import PRELUDE, examples

IMAGES = Path(__file__).parents[1] / "docs" / "images"
COSTS = Costs(false_negative=10, false_positive=3, abstain=1)
DATA = abstain.datasets.breast_cancer()
ROWS = {"data": DATA, "pos_label": "malignant"}


def overview() -> None:
    rule = abstain.fit("diagnosis", "risk", COSTS, **ROWS)
    figure = Figure(figsize=(11, 3.7), layout="constrained")
    left, right = figure.subplots(1, 2, width_ratios=(3, 2), gridspec_kw={"wspace": 0.06})

    plot.score_histogram(rule, data=DATA, bins=30, ax=left)
    left.get_legend().remove()
    left.set(xlabel="The model's score", ylim=(-0.23, 0.23), xlim=(-0.03, 1))
    edges = -0.03, rule.lower, rule.upper, 1
    for k, name in enumerate(["Benign", "Abstain", "Malignant"]):
        left.text((edges[k] + edges[k + 1]) / 2, 0.215, name, ha="center", va="top", weight="bold")
    for bars, height in zip(left.containers, (0.1, -0.07), strict=True):
        colour = bars[0].get_facecolor()
        left.text(0.8, height, bars.get_label(), color=colour, ha="center", va="center")
    left.set_title("Two thresholds, placed by what each outcome costs", loc="left")

    budgets = [abstain.Budget(share, costs=COSTS) for share in np.arange(0, 0.42, 0.05)]
    goals = [*budgets, COSTS]
    results = [abstain.cross_validate("diagnosis", "risk", goal, **ROWS) for goal in goals]
    points = [(result.abstention, result.cost) for result in results]
    right.plot(*zip(*points, strict=True), ".-", color="#0072b2")
    for name, point in [("One threshold", points[0]), ("This rule", points[-1])]:
        right.plot(*point, "o", color="black")
        right.annotate(name, point, (6, 8), textcoords="offset points")
    right.set(xlabel="Abstention", xlim=(-0.015, 0.58), ylabel="Cost per row", ylim=(0, 1.2))
    right.xaxis.set_major_formatter("{x:.0%}")
    right.spines[["top", "right"]].set_visible(False)
    right.set_title("What that saves on held-out tumours", loc="left")
    figure.savefig(IMAGES / "overview.png", dpi=150)


def gallery() -> None:
    figure = Figure(figsize=(11, 8.2), layout="constrained")
    (first, second), (third, fourth) = figure.subplots(2, 2)
    surface = curves.cost_surface("diagnosis", "risk", **ROWS)
    plot.cost_surface(surface, ax=first)
    plot.cost_surface(surface, "abstention", ax=second)
    plot.cost_surface(curves.probability_cost_surface("diagnosis", "risk", **ROWS), ax=third)
    for name, score in [("risk", DATA["risk"]), ("in five grades", np.floor(5 * DATA["risk"]))]:
        plot.cost_curve(curves.cost_curve("diagnosis", score, **ROWS), ax=fourth, label=name)
    figure.savefig(IMAGES / "curves.png", dpi=100)


def clinical() -> None:
    rule = abstain.fit("diagnosis", "risk", abstain.Target(npv=0.98, ppv=0.95), **ROWS)
    names = {"class_names": rule.labels}
    figure = Figure(figsize=(14, 4.5), layout="constrained")
    left, middle, right = figure.subplots(1, 3, width_ratios=(1, 1.15, 1.15))
    roc = curves.roc_curve("diagnosis", "risk", **ROWS)
    plot.roc_curve(roc, rule=rule, hull=False, ax=left, **names)
    benefit = curves.decision_curve("diagnosis", "risk", rule=rule, **ROWS)
    plot.decision_curve(benefit, ax=middle, **names)
    plot.window_roc(curves.window_roc("diagnosis", "risk", **ROWS), ax=right, **names)
    figure.savefig(IMAGES / "clinical.png", dpi=100)


def regions() -> None:
    """On simulated payments, since the bundled data has no amounts."""
    rng = np.random.default_rng(0)
    risk = 1 / (1 + np.exp(-rng.normal(-5, 3, 4000)))
    data = {"risk": risk, "amount": rng.lognormal(4, 1.3, len(risk))}
    data["truth"] = np.where(rng.random(len(risk)) < risk, "fraud", "genuine")
    costs = Costs(false_negative="amount + 10", false_positive=20, abstain=2)
    rule = abstain.fit("truth", "risk", costs, data=data, pos_label="fraud", method="expected_cost")
    figure = Figure(figsize=(6.4, 4.8), layout="constrained")
    plot.decision_regions(rule, data=data, ax=figure.add_subplot())
    figure.savefig(IMAGES / "regions.png", dpi=100)


def monitoring() -> None:
    """The figure for the log that the guide writes, from the real data in `ABSTAIN_DATA`."""
    guide = IMAGES.parent / "guides" / "after-deployment.md"
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "data").symlink_to(Path(os.environ["ABSTAIN_DATA"]).resolve())
        script = PRELUDE + "".join(code for code, _ in examples(guide))
        subprocess.run([sys.executable, "-c", script], cwd=folder, check=True, capture_output=True)
        files = Path(folder, "log"), Path(folder, "labels.csv")
        log = abstain.Log(*files, row_id="id", time="day")
        status = abstain.monitor(abstain.load(Path(folder, "rule.json")), data=log)
        plot.monitor(status).figure.savefig(IMAGES / "monitor.png")


def first_screen() -> None:
    old, new = ({name: column[half::2] for name, column in DATA.items()} for half in (0, 1))
    rule = abstain.fit("diagnosis", "risk", COSTS, data=old, pos_label="malignant")
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        page = browser.new_page(viewport={"width": 1040, "height": 1080})
        page.set_content(abstain.report(rule, data=new, title="Tumour triage").html)
        page.screenshot(path=IMAGES / "report.png")


if __name__ == "__main__":
    matplotlib.rcParams["font.size"] = 10.5
    overview()
    gallery()
    clinical()
    regions()
    monitoring()
    first_screen()
