"""The page in Chromium."""

import re
import shutil

import pytest

import abstain
from abstain import Budget, Costs, Window
from abstain._text import amount, percent
from tests.report.test_report import COSTS, KINDS, NEW, ONE_PRICE, rows

sync_api = pytest.importorskip("playwright.sync_api")
pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")
PHONE, LAPTOP = {"width": 375, "height": 760}, {"width": 1280, "height": 720}


@pytest.fixture(scope="module")
def browser(absent):
    program = shutil.which("chromium") or absent("chromium is not installed")
    with sync_api.sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program)


@pytest.fixture
def visit(browser, tmp_path):
    """Open a report. The test fails if the page logs, throws or requests anything."""
    events, pages = [], []

    def open_page(report, **options):
        report.save(path := tmp_path / "page.html")
        pages.append(page := browser.new_page(**options))
        for kind in ("console", "pageerror", "dialog"):
            page.on(kind, lambda event: events.append(str(event)))
        page.on("request", lambda r: r.url == path.as_uri() or events.append(r.url))
        page.goto(path.as_uri())
        return page

    yield open_page
    for page in pages:
        page.close()
    assert events == []


def drag(page, **stops):
    """Move sliders, and return what each control then says."""
    for key, stop in stops.items():
        page.fill(f"#{key}-slider", str(stop))
    values = page.eval_on_selector_all(
        "[type=number]", "boxes => boxes.map(box => [box.id, box.valueAsNumber])"
    )
    return dict(values)


def live(page):
    texts = page.eval_on_selector_all("[id^=live-]", "all => all.map(e => [e.id, e.textContent])")
    return {key.removeprefix("live-"): text for key, text in texts}


def matches(page, rule, measure="cost", **options):
    shown, result = live(page), abstain.evaluate(rule, **options)
    expected = rule._with(digits=17)._sentence()
    numbers = r"(?<=[<=] )[-\d.e]*\d"
    assert re.sub(numbers, "", shown["rule"]) == re.sub(numbers, "", expected)
    bounds = [[*map(float, re.findall(numbers, text))] for text in (shown["rule"], expected)]
    assert bounds[0] == pytest.approx(bounds[1], rel=1e-5)
    assert shown["review"] == percent(result.abstention)
    assert shown["cost"] == amount(getattr(result, measure))
    assert shown["error"] == percent(result.error)
    assert shown["accuracy"].startswith("Exact")


@pytest.mark.parametrize("flipped", [False, True])
def test_the_controls_give_what_fit_gives(visit, flipped):
    data = rows(900)
    data["a"] = data["a"].round(2) * (-1 if flipped else 1)
    options = {"data": data, "sample_weight": "w", "prevalence": 0.2} if flipped else {"data": data}

    def fit(goal):
        return abstain.fit("y", "a", goal, lower_is_positive=flipped, **options)

    page = visit(abstain.report(fit(COSTS), **options))
    matches(page, fit(COSTS), **options)
    band = page.locator(".live .plot .band")
    start = band.get_attribute("style")
    for move in [
        {"false_negative": 260},
        {"abstain": 150},
        {"budget": 220},
        {"false_positive": 230},
    ]:
        prices = drag(page, **move)
        budget = prices.pop("budget") / 100
        matches(page, fit(Budget(budget, costs=Costs(**prices))), **options)
    assert band.get_attribute("style") != start
    page.uncheck("#priced")
    del prices["abstain"]
    matches(page, fit(Budget(budget, costs=Costs(**prices))), "cost_per_answer", **options)
    page.fill("#budget", "500")
    assert live(page)["accuracy"].startswith("Not updated")
    page.click("#start-over")
    matches(page, fit(COSTS), **options)


def test_on_many_rows_costs_are_exact_and_a_budget_is_called_approximate(visit):
    data = rows(60_000)
    page = visit(abstain.report(Window(0.4, 1.8), "y", "a", costs=COSTS, data=data))
    prices = drag(page, false_negative=270, abstain=170)
    del prices["budget"]
    matches(page, abstain.fit("y", "a", Costs(**prices), data=data), data=data)
    page.fill("#budget", "7")
    best = abstain.fit("y", "a", Budget(0.07, costs=Costs(**prices)), data=data)
    shown = live(page)
    assert shown["accuracy"].startswith("Approximate")
    assert float(shown["cost"]) == pytest.approx(abstain.evaluate(best, data=data).cost, rel=0.005)


def test_a_gate_has_its_own_controls(visit):
    page = visit(abstain.report(KINDS["gate"](), data=NEW))
    assert not page.is_visible("#false_negative")
    costs = Costs(error=drag(page, false_positive=250)["false_positive"], abstain=ONE_PRICE.abstain)
    matches(page, abstain.fit_gate("right_a", "sure_a", costs, data=NEW), data=NEW)


def test_costs_by_row_are_scaled(visit, real_data):
    data = real_data("scores/card_fraud_amounts.csv.gz")

    def fit(miss):
        costs = Costs(false_negative=miss, false_positive=10, abstain=1)
        return abstain.fit("actual", "fraud_score", costs, data=data)

    page = visit(abstain.report(fit("Amount + 10"), data=data))
    page.fill("#false_negative", "4")
    matches(page, fit("4*Amount + 40"), data=data)


@pytest.mark.parametrize("screen", [PHONE, LAPTOP])
def test_the_first_screen_has_the_answers_and_nothing_sticks_out(visit, screen):
    page = visit(abstain.report(KINDS["window"](), data=NEW), viewport=screen)
    for answer in ("#rule", "#review", "#saving", "#certainty"):
        box = page.locator(answer).bounding_box()
        assert box["y"] + box["height"] <= screen["height"]
    assert page.evaluate("document.documentElement.scrollWidth") <= screen["width"]


def test_charts_show_without_scripts_and_in_print(visit):
    page = visit(abstain.report(KINDS["certified"](), data=NEW), java_script_enabled=False)
    for media in ("screen", "print"):
        page.emulate_media(media=media)
        assert page.locator("svg:visible").count() == 4
        assert page.is_visible("#certificate")
        assert not page.is_visible("#explorer")


def test_names_and_labels_stay_text(visit):
    name, labels = "</script><u>{{ 1 + 1 }} &amp;", ("<u>a</u>", '"><!-- é')
    data = {name: NEW["a"], "y": [labels[y] for y in NEW["y"]]}
    rule = abstain.fit("y", name, COSTS, data=data, pos_label=labels[1])
    report = abstain.report(rule, data=data, title="<u>Q3</u>")
    page = visit(report)
    assert page.locator("u").count() == 0
    assert page.title() == "<u>Q3</u>"
    for sentence in (page.text_content("#rule"), live(page)["rule"]):
        assert all(part in sentence for part in (name, *labels))
    framed = visit(abstain.Report('<link rel="icon" href="data:,">' + report._repr_html_()))
    assert name in framed.frame_locator("iframe").locator("#live-rule").text_content()
