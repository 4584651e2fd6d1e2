"""The words of the first screen."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np

from abstain._assess.figures import MEASURES, show
from abstain._goals.costs import Costs, given, tidy
from abstain._goals.limits import FLOORS, Budget, Target
from abstain._report.evidence import Evidence
from abstain._text import amount, percent, printable

_FEW = 100
_PRICES = {
    "false_negative": "a false negative",
    "false_positive": "a false positive",
    "error": "a wrong answer",
    "abstain": "a review",
    "true_positive": "a true positive",
    "true_negative": "a true negative",
    "abstain_on_positive": "reviewing a positive",
    "abstain_on_negative": "reviewing a negative",
}
NAMES = {
    "cost": "Cost per case",
    "cost_per_answer": "Cost per answered case",
    "spend": "Spend per case",
    "abstention": "Sent to review",
    "overall_error": "Error among all cases",
    "error": "Error among answered cases",
    "ppv": "Positive answers that are right (PPV)",
    "npv": "Negative answers that are right (NPV)",
    "fnr": "Positives called negative (FNR)",
    "fpr": "Negatives called positive (FPR)",
}


class Card(NamedTuple):
    key: str
    question: str
    answer: str
    detail: str


def clipped(text: object, most: int = 60) -> str:
    """A user's text, cut short so that the page stays small."""
    text = "\n".join(map(printable, str(text)[: most + 1].split("\n")))
    return text if len(text) <= most else text[: most - 1] + "\N{HORIZONTAL ELLIPSIS}"


def rival(evidence: Evidence) -> str:
    """What the page calls the baseline."""
    if evidence.is_staged:
        return "the best single stage"
    return "answering every case" if evidence.is_gated else "the best single threshold"


def cards(evidence: Evidence) -> list[Card]:
    """How many go to review, what that saves, and how sure that is."""
    return [_review(evidence), _saving(evidence), _certainty(evidence)]


def _review(evidence: Evidence) -> Card:
    result = evidence.evaluation
    if result._outcomes.weighted:
        detail = f"Of the total weight of {result.rows:,} cases."
    else:
        about = "On average " if result._outcomes.expected else ""
        detail = f"{about}{result.counts[:, -1].sum():,.0f} of {result.rows:,} cases."
    if result.missing:
        detail += f" {result.missing:,} of them have no score."
    if 0 < result.abstention < 1 and (ends := result.intervals["abstention"]):
        detail += f" Expect {percent(ends[0])} to {percent(ends[1])} in the long run."
    return Card("review", "Sent to review", percent(result.abstention), detail)


def _saving(evidence: Evidence) -> Card:
    by, (mine, theirs) = evidence.measure, evidence.values
    question = f"Against {rival(evidence)}"
    if mine is None or theirs is None:
        return Card("saving", question, "No answers", "Every case goes to review.")
    noun = "error" if by == "error" else "cost"
    if np.isclose(mine, theirs, rtol=1e-9, atol=0):
        return Card("saving", question, "No saving", f"{NAMES[by]} is {show(by, mine)} for both.")
    size = percent(abs(1 - mine / theirs)) if theirs else show(by, mine)
    detail = f"{NAMES[by]} is {show(by, mine)}, against {show(by, theirs)}."
    if by != "cost":
        detail += " The cost of review is not counted."
    elif not evidence.evaluation._outcomes.weighted:
        total = amount(abs(theirs - mine) * evidence.evaluation.rows)
        detail += f" That is {total} {'saved' if mine < theirs else 'lost'} on these cases."
    return Card("saving", question, f"{size} {'less' if mine < theirs else 'more'} {noun}", detail)


def _certainty(evidence: Evidence) -> Card:
    question, by, ends = "How sure is that?", evidence.measure, evidence.interval
    if ends is None:
        return Card("certainty", question, "Unknown", "These cases give no interval for a saving.")
    if ends[0] == ends[1] == 0:
        return Card("certainty", question, "No difference", "The two cost the same on every case.")
    low, high = (
        f"{percent(abs(end))[:-1]} points" if by == "error" else amount(abs(end), 3) for end in ends
    )
    if ends[0] > 0:
        verdict, span = "A clear saving", f"A saving of {low} to {high}"
    elif ends[1] < 0:  # not "clear": the baseline had hindsight, which the interval ignores
        verdict, span = "Behind here", f"A loss of {high} to {low}"
    else:
        verdict, span = "Could be chance", f"From a loss of {low} to a saving of {high}"
    unit = "of error" if by == "error" else NAMES[by].removeprefix("Cost ")
    level = percent(evidence.evaluation.confidence)
    detail = f"{span} {unit} ({'cautious' if evidence.large else 'approximate'} {level} interval)"
    if was_fitted_here(evidence):
        verdict = "Not yet tested" if ends[0] > 0 else verdict
        detail += ", on what look like the fitting cases"
    return Card("certainty", question, verdict, f"{detail}.")


def was_fitted_here(evidence: Evidence) -> bool:
    """Whether the rows match the fitting rows in number and in the share of each action."""
    record, result = evidence.rule._record, evidence.evaluation
    if record.rows != result.rows:
        return False
    shares = result.counts.sum(axis=0) / result.counts.sum()
    if len(record.shares) != len(shares) or evidence.weighting != (
        record.weighted,
        record.prevalence,
    ):
        return True  # the shares prove nothing, so assume the worse
    return bool(np.allclose(shares, record.shares, rtol=0, atol=1e-9))


def cautions(evidence: Evidence) -> list[str]:
    """What could make the figures mislead."""
    record, rows = evidence.rule._record, evidence.evaluation.rows
    if was_fitted_here(evidence):
        origin = (
            "These look like the cases that the rule was fitted on. If so, the figures flatter "
            "it: report on new cases before relying on them."
        )
    elif record.rows:
        origin = (
            f"The rule was fitted on {record.rows:,} cases, and these {rows:,} or their scores "
            "differ. The figures are fair only if no case is in both, which this page cannot check."
        )
    else:
        origin = "The figures are fair only if the rule was chosen without seeing these cases."
    notes = [origin]
    if not evidence.is_gated or evidence.is_staged:
        name = rival(evidence)
        notes.append(f"T{name[1:]} is chosen on these very cases, which favours it.")
    result = evidence.evaluation
    sizes = result.counts.sum(axis=1)
    if evidence.rule._judging.is_binary and not result._outcomes.weighted and sizes.min() < _FEW:
        name = clipped(evidence.rule._judging.class_names()[int(sizes.argmin())])
        notes.append(f"Few cases ({sizes.min():,.0f}) are {name}, so each can swing the figures.")
    if evidence.scored.binned:
        notes.append(
            "The rows were not loaded into memory, so that threshold and the charts come from fine "
            "bins of the score. The rule's own figures are from every case."
        )
    return notes


def aims(evidence: Evidence) -> list[str]:
    """The goal and the costs, in words."""
    goal, parts = evidence.rule.goal, []
    if isinstance(goal, Budget):
        parts.append(f"Fitted to review at most {percent(goal.max_abstention)} of cases.")
    elif isinstance(goal, Target):
        limits = ", ".join(
            f"{MEASURES.get(n, n)} {limit_text(n, v)}" for n, v in goal._limits.items()
        )
        parts.append(f"Fitted for the least review with {limits}.")
    elif goal is not None:
        parts.append(
            "Fitted for the least total cost"
            + (", at other costs" if goal != evidence.costs else "")
            + "."
        )
    parts += _prices(evidence.costs)
    if evidence.rule._judging.is_binary:
        parts.append(f"Positive means {clipped(repr(evidence.rule.labels[1]))}.")
    return parts


def missed(evidence: Evidence) -> list[str]:
    """The goal's limits that the rule does not keep on these cases."""
    sentences = []
    for name, limit in goal_limits(evidence).items():
        value = getattr(evidence.evaluation, name, None)
        if (
            value is not None
            and (limit - value if name in FLOORS else value - limit) > 2e-9 * limit
        ):
            wanted = limit_text(name, limit)
            sentences.append(f"{NAMES[name]}: {show(name, value)} here; the goal is {wanted}.")
    return sentences


def goal_limits(evidence: Evidence) -> dict[str, float]:
    goal = evidence.rule.goal
    if isinstance(goal, Budget):
        return {"abstention": goal.max_abstention}
    return goal._limits if isinstance(goal, Target) else {}


def _prices(costs: Costs | None) -> list[str]:
    if costs is None:
        return []
    if costs._matrix:
        return ["Costs come from a table of every outcome."]
    values = given(costs)
    prices = [
        f"{clipped(tidy(values[n]), 200)} for {text}" for n, text in _PRICES.items() if n in values
    ]
    reviewer = f"Reviewers are taken to be wrong {percent(costs.reviewer_error)} of the time."
    return [f"Costs are {', '.join(prices)}.", *([reviewer] if costs.reviewer_error else [])]


def limit_text(name: str, value: float) -> str:
    return f"at {'least' if name in (*FLOORS, 'improvement') else 'most'} {show(name, value)}"


def actions(evidence: Evidence) -> list[dict[str, Any]]:
    """The share of cases given each action, for the bar under the rule."""
    rule, totals = evidence.rule, evidence.evaluation.counts.sum(axis=0)
    names, kinds = rule._action_names()[:-1], ["negative", "positive"]
    if not rule._judging.is_binary:
        kinds = ["negative", "other", "third", "fourth"]
        if len(names) > 4:
            names, totals = ["answered"], np.array([totals[:-1].sum(), totals[-1]])
    parts = [*zip(names, kinds, totals[:-1], strict=False)]
    parts.insert(1 if rule._judging.is_binary else len(parts), ("review", "review", totals[-1]))
    return [
        {"name": clipped(name[0].upper() + name[1:]), "kind": kind, "share": total / totals.sum()}
        for name, kind, total in parts
    ]
