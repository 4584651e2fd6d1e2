"""`report`: from a rule and labelled rows to the page."""

from __future__ import annotations

import math
import os
import re
from dataclasses import replace
from functools import cache
from html import escape
from typing import TYPE_CHECKING, Any

from abstain._assess.evaluate import check_scale, checked_rule, evaluate, given_for, knowing_classes
from abstain._atomic import write_text
from abstain._errors import Confirm, confirmable
from abstain._goals import checks
from abstain._goals.costs import Costs
from abstain._goals.limits import checked_costs, costs_of
from abstain._progress import progress
from abstain._report import charts, context, summary, tables
from abstain._report.evidence import Evidence
from abstain._report.explorer.data import explorer
from abstain._report.kinds import page_for
from abstain._report.names import clipped
from abstain._report.privacy import MIN_ROWS
from abstain._rows.opening import open_rows
from abstain._rules.deciding.queue import Queue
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
            '<iframe title="Report" sandbox="allow-scripts allow-downloads" '
            f'srcdoc="{escape(self.html)}" '
            'style="width:100%;height:720px;border:1px solid #d5d9de"></iframe>'
        )


@progress("Writing the report")
@confirmable
def report(
    rule: Any,
    y_true: Any = None,
    y_score: Any = None,
    *,
    costs: Costs | None = None,
    data: Any = None,
    pos_label: Any = None,
    sample_weight: Any = None,
    prevalence: float | None = None,
    confidence: float = 0.95,
    label_weight: Any = None,
    capacity: int | None = None,
    per: Any = None,
    row_id: Any = None,
    by: Any = None,
    groups: Any = None,
    against: Any = None,
    class_names: Any = None,
    title: str = "Decision rule report",
    min_rows: int = MIN_ROWS,
    confirm: Confirm = None,
) -> Report:
    """A page that shows what a rule does on labelled rows, for someone who must approve it.

    It says whether the goal was met, how much goes to review, and what that saves against a
    baseline. Charts and tables follow, and controls with which to try another goal and keep its
    rule. For honest figures, use rows that the rule was not fitted on.

    The arguments that are not listed here are those of `evaluate`.

    Args:
        rule: Any rule, or a fitted estimator from `abstain.sklearn`. An estimator takes the
            features in place of `y_score`, or as `data`.
        class_names: What the page calls each of the rule's labels, in their order or by label.
        title: The page's heading.
        min_rows: The fewest rows that the charts and the controls sum together. A sum of a cost
            column has half as many. With 1 the controls are exact, and the page gives rows away.

    Examples:
        >>> from abstain import Window
        >>> page = report(Window(12, 20), [0, 0, 1, 0, 1, 1, 1], [8, 11, 12, 15, 19, 20, 26])
        >>> "3 of 7 cases" in page.html
        True
    """
    if hasattr(rule, "_reported"):
        rule, y_true, y_score, data = rule._reported(y_true, y_score, data, costs)
    confidence = checks.level("confidence", confidence)
    min_rows = checks.whole("min_rows", min_rows, 1)
    queue = Queue.of(checked_rule(rule).labels, capacity, per)
    costs = checked_costs(costs) or costs_of(rule.goal)
    weights = {"sample_weight": sample_weight, "label_weight": label_weight}
    compared = None
    if against is not None:
        compared = evaluate(
            rule,
            y_true,
            y_score,
            costs=costs,
            data=data,
            pos_label=pos_label,
            prevalence=prevalence,
            confidence=confidence,
            capacity=capacity,
            per=per,
            row_id=row_id,
            by=by,
            groups=groups,
            against=against,
            **weights,
        )
    categories = {"per": per, "row_id": None if capacity is None else row_id, "by": by}
    categories["groups"] = groups
    given = given_for(
        rule, y_true, y_score, data, pos_label, costs, queue, other_classes=True, **categories
    )
    given = replace(given, usual_prevalence=rule._record.prevalence)
    # With a column for each class, the confidence is no column that an engine could bin.
    in_place_from = math.inf if rule._reads.classes else queue.in_place_from
    with open_rows(replace(given, prevalence=prevalence, **weights), in_place_from) as rows:
        rule = knowing_classes(rule, rows)
        check_scale(rule, rows)
        evidence_class, controls_class = page_for(rule)
        evidence = evidence_class(rule, rows, costs, confidence, queue, class_names, min_rows)
        controls = controls_class(evidence)
        absent = controls.why_absent()
        html = template("page.html").render(
            title=clipped(title, 200),
            explorer=None if absent else explorer(controls, data, weights),
            explorer_notes=[*controls.notes()],
            no_controls=absent,
            cards=summary.cards(evidence, against, compared),
            **_contents(evidence),
        )
    return Report(html)


def _contents(evidence: Evidence) -> dict[str, Any]:
    rule, is_drawn = evidence.rule, evidence.has_charts and not evidence.is_partial
    is_drawn = is_drawn and evidence.cells().is_enough
    best = range(min(len(evidence.models), _MOST_HISTOGRAMS)) if is_drawn else ()
    models = [at for at in best if evidence.cells(at).is_enough]
    models.sort(key=lambda at: evidence.models[at][0].model)
    return {
        "version": __version__,
        "cases": [*context.cases(evidence)],
        "warnings": [*context.warnings(evidence)],
        "sentence": clipped(evidence.names.sentence(rule), 5000),
        "bounds": tables.bounds(rule),
        "actions": summary.actions(evidence),
        "notes": [clipped(note, 1000) for note in rule.notes[:10]],
        "prices": [*context.prices(evidence)],
        "cautions": [*context.cautions(evidence)],
        "histograms": [charts.score_chart(evidence, model) for model in models],
        "models": len(evidence.models),
        "lead": charts.live_chart(evidence),
        "trade_off": charts.trade_off_chart(evidence) if is_drawn else None,
        "surfaces": charts.surface_charts(evidence) if is_drawn else [],
        "costs_vary": bool(evidence.scored.prices.columns),
        "certificate": tables.certificate(evidence),
        "tables": [*tables.tables(evidence)],
    }


def _with_whole_dates(text: str) -> Any:
    """Escaped text, in which no line breaks at the hyphens of a date."""
    from markupsafe import Markup

    return Markup(re.sub(r"\d{4}-\d\d-\d\d", r'<span class="whole">\g<0></span>', escape(text)))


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
    environment.filters["with_whole_dates"] = _with_whole_dates
    environment.policies["json.dumps_kwargs"] = {"separators": (",", ":"), "allow_nan": False}
    return environment.get_template(name)
