"""`report`: from a rule and labelled rows to the page."""

from __future__ import annotations

import os
from dataclasses import replace
from functools import cache
from html import escape
from typing import TYPE_CHECKING, Any

from abstain._assess.evaluate import given_for
from abstain._atomic import write_text
from abstain._goals import checks
from abstain._goals.costs import Costs
from abstain._progress import progress
from abstain._report import charts, summary, tables
from abstain._report.evidence import Evidence, evidence_for
from abstain._report.explorer import explorer
from abstain._rules.rule import Rule
from abstain._text import percent
from abstain._version import __version__

if TYPE_CHECKING:
    from jinja2 import Template

_MOST_HISTOGRAMS = 6


class Report:
    """A self-contained HTML page. A notebook shows it in a frame.

    Attributes:
        html: The page's text.
    """

    def __init__(self, html: str) -> None:
        self.html = html

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the page. A failure leaves any file at `path` as it was."""
        write_text(path, self.html)

    def __repr__(self) -> str:
        return f'<Report of {len(self.html) / 1000:,.0f} kB: write it with .save("page.html")>'

    def _repr_html_(self) -> str:
        return (
            f'<iframe title="Report" sandbox="allow-scripts" srcdoc="{escape(self.html)}" '
            'style="width:100%;height:720px;border:1px solid #d5d9de"></iframe>'
        )


@progress("Writing the report")
def report(
    rule: Rule,
    y_true: Any = None,
    y_score: Any = None,
    *,
    costs: Costs | None = None,
    data: Any = None,
    pos_label: Any = None,
    sample_weight: Any = None,
    prevalence: float | None = None,
    confidence: float = 0.95,
    title: str = "Decision rule report",
) -> Report:
    """A page that shows what a rule does on labelled rows, for someone who must approve it.

    It gives the rule, the share sent to review, and the saving against the best rule that never
    abstains, with an interval. Charts follow, and controls to try other costs or budgets. For
    honest figures, use rows that the rule was not fitted on.

    The arguments are those of `evaluate`, and `title` heads the page.

    Examples:
        >>> from abstain import Window
        >>> page = report(Window(12, 20), [0, 0, 1, 0, 1, 1, 1], [8, 11, 12, 15, 19, 20, 26])
        >>> "3 of 7 cases" in page.html
        True
    """
    given = given_for(rule, y_true, y_score, data, pos_label, costs)
    given = replace(given, sample_weight=sample_weight, prevalence=prevalence)
    evidence = evidence_for(rule, given, checks.level("confidence", confidence))
    return Report(
        template("page.html").render(title=summary.clipped(title, 200), **_contents(evidence))
    )


def _contents(evidence: Evidence) -> dict[str, Any]:

    rule, result, clipped = evidence.rule, evidence.evaluation, summary.clipped
    models = sorted(evidence.models[:_MOST_HISTOGRAMS], key=lambda model: model[0].model)
    return {
        "version": __version__,
        "rows": result.rows,
        "missing": result.missing,
        "sentence": clipped(rule._sentence(), 5000),
        "notes": [clipped(note, 1000) for note in rule.notes[:10]],
        "aims": summary.aims(evidence),
        "actions": summary.actions(evidence),
        "cards": summary.cards(evidence),
        "cautions": summary.cautions(evidence),
        "missed": summary.missed(evidence),
        "stages": [[*map(clipped, row)] for row in rule._table()[:50]],
        "fitted_here": summary.was_fitted_here(evidence),
        "rival": summary.rival(evidence),
        "baseline": clipped(evidence.baseline._sentence(), 1000),
        "measures": tables.measures(evidence),
        "counts": tables.counts(evidence),
        "footnotes": result._footnotes(),
        "certificate": tables.certificate(evidence),
        "histograms": [charts.score_chart(*model, alone=len(models) == 1) for model in models],
        "models": len(evidence.models),
        "lead": charts.live_chart(evidence),
        "trade_off": charts.trade_off_chart(evidence),
        "surfaces": charts.surface_charts(evidence),
        "costs_vary": bool(evidence.scored.prices.columns),
        "explorer": explorer(evidence),
    }


@cache
def template(name: str) -> Template:
    from jinja2 import Environment, PackageLoader, StrictUndefined

    environment = Environment(
        loader=PackageLoader("abstain._report", "page"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters["percent"] = percent
    environment.policies["json.dumps_kwargs"] = {"separators": (",", ":"), "allow_nan": False}
    return environment.get_template(name)
