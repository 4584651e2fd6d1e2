"""The page in Chromium, and its controls in Firefox too."""

import json
import re
import shutil
import subprocess
from dataclasses import replace
from urllib.parse import unquote

import numpy as np
import pytest

import abstain
from abstain import Budget, ClassGates, Window
from abstain._text import amount
from tests.report.test_report import COSTS, KINDS, NEW, rows

sync_api = pytest.importorskip("playwright.sync_api")
pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")
PHONE, LAPTOP = {"width": 375, "height": 760}, {"width": 1280, "height": 720}


@pytest.fixture(scope="module")
def browser(absent):
    program = shutil.which("chromium") or absent("chromium is not installed")
    with sync_api.sync_playwright() as playwright:
        yield playwright.chromium.launch(
            executable_path=program, ignore_default_args=["--disable-ipc-flooding-protection"]
        )


@pytest.fixture
def visit(browser, tmp_path):
    """Open a report. The test fails if the page logs, throws or requests anything."""
    events, pages = [], []

    def open_page(report, **options):
        report.save(path := tmp_path / "page.html")
        pages.append(page := browser.new_page(**options))
        for kind in ("console", "pageerror", "dialog"):
            page.on(kind, lambda event: events.append(str(event)))
        page.on(
            "request", lambda r: r.url.partition("#")[0] == path.as_uri() or events.append(r.url)
        )
        page.goto(path.as_uri())
        return page

    yield open_page
    for page in pages:
        page.close()
    assert events == []


SESSION = """(settings) => settings.map((setting) => {
  for (const [id, value] of Object.entries(setting)) {
    element(id).value = value;
    element(id).dispatchEvent(new Event("input", { bubbles: true }));
  }
  const link = element("download");
  const seen = [...document.querySelectorAll("[id^=live-]")].filter((e) => e.offsetParent);
  return {
    ...Object.fromEntries(seen.map((e) => [e.id.slice(5), e.textContent])),
    file: link.offsetParent && decodeURIComponent(link.href.split(",")[1]),
    address: location.hash,
    spoken: element("abstain-slider").getAttribute("aria-valuetext"),
    box: element("abstain").value,
    overflow: document.documentElement.scrollWidth - document.documentElement.clientWidth,
  };
})"""


@pytest.fixture(params=["chromium", "firefox"])
def session(request, absent, tmp_path):
    """Type each setting into a report in turn, and return what the page shows after each."""

    def in_chromium(report, *settings):
        return request.getfixturevalue("visit")(report, viewport=PHONE).evaluate(SESSION, settings)

    def in_firefox(report, *settings):
        """Playwright cannot drive Debian's Firefox, so the page prints its own results."""
        program = shutil.which("firefox-esr") or absent("firefox-esr is not installed")
        (tmp_path / "user.js").write_text('user_pref("browser.dom.window.dump.enabled", true);')
        run = f"JSON.stringify(({SESSION})({json.dumps(settings)}))"
        script = f'<script>dump("\\nSHOWN " + encodeURIComponent({run}) + "\\n")</script></body>'
        (path := tmp_path / "page.html").write_text(report.html.replace("</body>", script), "utf-8")
        flags = ["--headless", "--offline", "--profile", tmp_path, "--window-size=375,760"]
        command = [program, *flags, "--screenshot", tmp_path / "page.png", path.as_uri()]
        done = subprocess.run(command, capture_output=True, text=True, timeout=120, check=True)
        return json.loads(unquote(re.search("SHOWN (.*)", done.stdout)[1]))

    return in_firefox if request.param == "firefox" else in_chromium


def test_a_reader_tries_goals_and_makes_mistakes(session):
    data = rows(900)
    page = abstain.report(abstain.fit("y", "a", COSTS, data=data), data=data, min_rows=1)
    start, comma, thousand, slid, loose, unpriced, nothing, hopeless = session(
        page,
        {},
        {"abstain": "0,5"},
        {"abstain": "1,000"},
        {"abstain-slider": "100"},
        {"abstain": "0.6", "budget": "90"},
        {"abstain": "", "budget": "10%"},
        {"budget": ""},
        {"budget": "0", "limit_error": "0"},
    )
    for shown, goal, measure in [
        (start, COSTS, "cost"),
        (comma, replace(COSTS, abstain=0.5), "cost"),
        (slid, replace(COSTS, abstain=0.06), "cost"),
        (unpriced, Budget(0.1, costs=replace(COSTS, abstain=None)), "cost_per_answer"),
    ]:
        best = abstain.fit("y", "a", goal, data=data, method="exact")
        assert shown["rule"] == best._sentence()
        assert amount(getattr(abstain.evaluate(best, data=data), measure)) in shown["figures"]
        assert shown["accuracy"].startswith("Exact")
        assert json.loads(shown["file"])["fitted"]["goal"] == best.to_dict()["fitted"]["goal"]
        assert shown["overflow"] <= 0
    assert (slid["box"], slid["spoken"], slid["address"]) == ("0.06", "0.06", "#abstain=0.06")
    assert "has no effect" in loose["remarks"]
    assert "remarks" not in start
    for shown, problem in [
        (thousand, "needs a number"),
        (nothing, "Give a cost of review"),
        (hopeless, "meets these limits"),
    ]:
        assert problem in shown["problem"]
        assert not shown["file"]
        assert not {"rule", "figures", "command"} & shown.keys()


def test_the_chosen_rule_survives_a_download_a_reload_and_printing(visit, tmp_path):
    page = visit(abstain.report(KINDS["window"](), data=NEW))
    band = page.locator("#live .plot .band")
    start, place = page.text_content("#live-rule"), band.get_attribute("style")
    page.fill("#false_negative", "50")
    page.click("summary")
    page.fill("#true_positive", "0.1")
    chosen = page.text_content("#live-rule")
    assert band.get_attribute("style") != place
    with page.expect_download() as download:
        page.click("#download")
    assert abstain.load(download.value.path())._sentence() == chosen != start
    page.reload()
    page.emulate_media(media="print")
    assert page.inner_text("#live-rule") == chosen
    assert all(map(page.is_visible, ("#live-command", "#false_negative", "#true_positive")))
    page.emulate_media(media="screen")
    page.click("#start-over")
    assert page.text_content("#live-rule") == start
    page.emulate_media(media="print")
    assert not page.is_visible("#explorer")


def test_a_long_drag_survives_a_reload(visit):
    page = visit(abstain.report(Window(0.4, 1.8), "y", "a", costs=COSTS, data=rows(100)))
    page.evaluate("""() => {
      for (let step = 1; step <= 300; step++) {  // without solving, to be quick on any machine
        element("abstain").value = step / 50;
        remember();
      }
      dispatchEvent(new Event("pointerup"));
    }""")
    assert page.input_value("#abstain") == "6"
    page.reload()
    assert page.input_value("#abstain") == "6"


def test_a_limit_on_a_page_for_costs_keeps_the_least_cost(visit):
    page = visit(abstain.report(KINDS["window"](), data=NEW), viewport=PHONE)
    start = page.text_content("#live-rule")
    page.click("summary")
    page.fill("#limit_ppv", "60")
    assert page.text_content("#live-rule") == start
    assert "--minimize cost" in page.text_content("#live-command")
    box, figures = (page.locator(each).bounding_box() for each in ("#limit_ppv", "#live-figures"))
    assert 0 < figures["y"] + figures["height"] - box["y"] < PHONE["height"] / 2
    assert 0 <= box["y"] < figures["y"] + figures["height"] <= PHONE["height"]
    page.uncheck("#cheapest")
    assert "never answers 0" in page.inner_text("#live-remarks")


def test_the_page_says_how_its_file_and_its_command_differ(visit):
    page = visit(abstain.report(KINDS["expected cost"](), data=NEW))
    assert "do not look at amount" in page.inner_text("#live-differences")
    assert "--method expected_cost" in page.text_content("#live-command")
    page.fill("#false_negative", "0")
    assert "thresholds can differ" in page.inner_text("#live-differences")
    assert "--method" not in page.text_content("#live-command")


def test_a_scrolled_table_keeps_the_names_of_its_rows(visit):
    page = visit(abstain.report(KINDS["cascade"](), data=NEW), viewport=PHONE)
    name = page.locator("#stages tbody th").first
    left = name.bounding_box()["x"]
    assert page.eval_on_selector("#stages .scroll", "e => (e.scrollLeft = 999, e.scrollLeft)") > 20
    assert name.bounding_box()["x"] == left


def test_a_certified_page_never_offers_a_rule_as_exact_or_certified(visit):
    page = visit(abstain.report(KINDS["certified"](), data=NEW))
    assert page.input_value("#limit_error") == "10"
    assert not page.is_visible("#live-breach")
    page.fill("#limit_error", "12")
    assert "breaks a certified bound" in page.inner_text("#live-breach")
    assert page.inner_text("#live-accuracy").startswith("Not certified")


@pytest.mark.parametrize("screen", [PHONE, LAPTOP])
def test_the_first_screen_has_the_answers_and_no_number_breaks(visit, screen):
    page = visit(abstain.report(KINDS["window"](), data=NEW), viewport=screen)
    for answer in ("#goal", "#review", "#saving", "#certainty", "#rule"):
        box = page.locator(answer).bounding_box()
        assert box["y"] + box["height"] <= screen["height"]
    assert page.evaluate("document.documentElement.scrollWidth") <= screen["width"]
    broken = """() => {
      const texts = document.createTreeWalker(document.querySelector("main"), NodeFilter.SHOW_TEXT);
      const found = [], range = new Range();
      for (let text; text = texts.nextNode();) {
        for (const match of text.data.matchAll(/\\d[\\d,.]*\\d%?/g)) {
          range.setStart(text, match.index);
          range.setEnd(text, match.index + match[0].length);
          if (range.getClientRects().length > 1) found.push(match[0]);
        }
      }
      return found;
    }"""
    assert page.evaluate(broken) == []


def test_ten_classes_fit_on_paper(visit):
    labels = [f"a_rather_long_name_{k}" for k in range(10)]
    scores = np.random.default_rng(0).dirichlet(np.ones(10), 500)
    rule = ClassGates([0.3] * 10, labels=labels)
    report = abstain.report(rule, labels * 50, scores, sample_weight=np.full(500, 54321.0))
    page = visit(report, viewport={"width": 688, "height": 1000})  # A4 within its margins
    page.emulate_media(media="print")
    ends = page.eval_on_selector_all("td", "all => all.map(e => e.getBoundingClientRect().right)")
    assert max(ends) <= 689
    assert page.locator("#counts td").count() == 11 * 12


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
    for sentence in (page.text_content("#rule"), page.text_content("#live-rule")):
        assert all(part in sentence for part in (name, *labels))
    framed = visit(abstain.Report('<link rel="icon" href="data:,">' + report._repr_html_()))
    assert name in framed.frame_locator("iframe").locator("#live-rule").text_content()
