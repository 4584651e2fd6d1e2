"""The cards of the first screen: the goal, the review, the saving and how sure that is."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from abstain._assess.by_segment import segment_name
from abstain._assess.figures import AMOUNTS, show
from abstain._assess.intervals import Interval
from abstain._goals.limits import Budget, Target
from abstain._report.evidence import Evidence, objective
from abstain._report.limits import Limit, checked_limits, limit_text, limits_of
from abstain._report.names import NAMES, clipped, lowered
from abstain._rules.kinds.segments import Segments
from abstain._rules.kinds.shortlist import Shortlist
from abstain._text import amount, counted, percent

_AIMS = {"abstention": "least review", "mean_length": "shortest lists"}
_NOUNS = {"error": "error", "overall_error": "error", "abstention": "review"}


class Check(NamedTuple):
    """A line about one limit. Its status is `"Met"`, `"Missed"` or `"Unknown"`."""

    status: str
    text: str


class Card(NamedTuple):
    key: str
    question: str
    answer: str
    detail: str
    is_warning: bool = False
    checks: Sequence[Check] = ()


def rival(evidence: Evidence) -> str:
    """What the page calls the baseline."""
    if evidence.is_staged:
        return "the best single stage"
    if evidence.is_listing:
        reviews = evidence.baseline_evaluation.abstention > 0 and evidence.measure == "cost"
        return "one answer or a review" if reviews else "the top class alone"
    return "answering every case" if evidence.is_gated else "the best single threshold"


def cards(evidence: Evidence) -> list[Card]:
    """The goal first."""
    return [_goal(evidence), _review(evidence), _saving(evidence), _certainty(evidence)]


def stated_limits(evidence: Evidence) -> dict[str, float]:
    """The limits of the rule's goal, or failing those, the bounds of its certificate."""
    rule = evidence.rule
    return limits_of(rule.goal) or dict(rule.certificate.bounds if rule.certificate else {})


def _goal(evidence: Evidence) -> Card:
    goal, result = evidence.rule.goal, evidence.evaluation
    unreviewed = None if evidence.is_staged else evidence.baseline_evaluation
    limits = checked_limits(stated_limits(evidence), result, unreviewed)
    checks = [
        *(_check(limit, result.confidence) for limit in limits),
        *_in_segments(evidence),
        *_in_classes(evidence),
    ]
    by = objective(evidence.goal) if goal is not None else evidence.measure
    if evidence.is_listing and isinstance(goal, Target):
        by = "mean_length"
    question = "The result"
    if goal is not None:
        within = f" within {'this limit' if len(limits) == 1 else 'these limits'}"
        least = _AIMS.get(by, f"least {lowered(NAMES[by])}")
        question = f"The goal: the {least}{within if isinstance(goal, Budget | Target) else ''}"
    value, ends = getattr(result, by), result.intervals[by]
    answer = f"{NAMES[by]}: {'unknown' if value is None else show(by, value)}"
    detail = f"The {percent(result.confidence)} interval is {_span(by, ends)}." if ends else ""
    if isinstance(goal, Target) and limits[0].value is not None:
        detail = "" if by == "abstention" else f"{answer}. {detail}"
        answer = f"{limits[0].title}: {show(limits[0].name, limits[0].value)}"
    # A pooled rule never promised to keep its limits in each segment.
    promised = checks if isinstance(evidence.rule, Segments | Shortlist) else checks[: len(limits)]
    missed = any(check.status == "Missed" for check in promised)
    return Card("goal", question, answer, detail, missed, checks)


def _check(limit: Limit, confidence: float) -> Check:
    name, wanted = limit.name, limit_text(limit.name, limit.bound)
    if limit.value is None:
        return Check("Unknown", f"{limit.title} must be {wanted}, and these cases cannot tell.")
    value = show(name, limit.value)
    for digits in range(4, 12):  # a miss must not be rounded onto its limit
        if not limit.is_met and value == show(name, limit.bound):
            value = amount(limit.value * (1 if name in AMOUNTS else 100), digits)
            value += "" if name in AMOUNTS else "%"
    text = f"{limit.title}: {value} here, and the limit is {wanted}."
    if limit.bound and limit.interval and len({limit.allows(end) for end in limit.interval}) == 2:
        text += (
            f" The {percent(confidence)} interval is {_span(name, limit.interval)}, so these "
            "cases do not settle it."
        )
    return Check("Met" if limit.is_met else "Missed", text)


def _in_segments(evidence: Evidence) -> Iterator[Check]:
    """For each limit on the answers, the segments that miss it."""
    goal, segments = evidence.rule.goal, evidence.evaluation.by
    if not isinstance(goal, Target) or not segments:
        return
    for name, bound in goal._limits.items():
        found = {key: checked_limits({name: bound}, own)[0] for key, own in segments.items()}
        missed = [clipped(segment_name(key)) for key, own in found.items() if own.is_met is False]
        known = counted(sum(own.is_met is not None for own in found.values()), "segment")
        title = next(iter(found.values())).title
        if missed:
            some = ", ".join(missed[:5]) + (" and others" if missed[5:] else "")
            yield Check("Missed", f"{title}, in {len(missed):,} of {known}: {some}.")
        elif any(own.is_met for own in found.values()):
            yield Check("Met", f"{title}, in each of {known}.")


def _in_classes(evidence: Evidence) -> Iterator[Check]:
    """For lists with a threshold for each class, the classes that are missed too often."""
    rule, bound = evidence.rule, stated_limits(evidence).get("overall_error")
    if not isinstance(rule, Shortlist) or len(rule._thresholds) < 2 or bound is None:
        return
    coverage = evidence.evaluation.class_coverage.values()
    pairs = zip(evidence.names.classes(rule), rule.labels, coverage, strict=False)
    misses = {name: 1 - share for name, _, share in pairs if share is not None}
    over = sum(share > bound + 1e-12 for share in misses.values())
    if misses:
        worst = max(misses, key=misses.__getitem__)
        where = f"{over:,} of" if over else "each of"
        yield Check(
            "Missed" if over else "Met",
            f"The same limit in {where} {len(misses):,} classes. The lists lack class {worst} most "
            f"often, in {percent(misses[worst])} of its cases.",
        )


def _span(name: str, ends: Interval) -> str:
    return f"{show(name, ends[0])} to {show(name, ends[1])}"


def _review(evidence: Evidence) -> Card:
    result = evidence.evaluation
    if is_weighted(evidence):
        detail = f"Of the total weight of {result.rows:,} cases."
    else:
        about = "On average " if result._outcomes.expected else ""
        detail = f"{about}{result.abstention * result.rows:,.0f} of {result.rows:,} cases."
    if result.missing:
        detail += f" {result.missing:,} of them have no score."
    if evidence.queue.capacity is not None:
        detail += f" The queue was full for {result.overflow:,} more, which got a guess."
    elif 0 < result.abstention < 1 and (ends := result.intervals["abstention"]):
        detail += f" Expect {_span('abstention', ends)} in the long run."
    if evidence.is_listing and result.mean_length is not None:
        detail += f" The others get a list of {amount(result.mean_length, 3)} classes on average."
    return Card("review", "Sent to review", percent(result.abstention), detail)


def is_weighted(evidence: Evidence) -> bool:
    """Whether some cases count for more than others. A log's label weights do not make them."""
    log = evidence.rows.log
    return bool((log.weight != 1).any()) if log else evidence.rows.weighted


def _saving(evidence: Evidence) -> Card:
    by, (mine, theirs) = evidence.measure, evidence.values
    result, other = evidence.evaluation, evidence.baseline_evaluation
    question = f"Against {rival(evidence)}"
    if evidence.is_partial:
        return Card("saving", question, "Unknown", "Too few of the answers were audited.")
    if mine is None or theirs is None:
        return Card("saving", question, "No answers", "Every case goes to review.")
    detail = f"{NAMES[by]}: {show(by, mine)}, against {show(by, theirs)}."
    if by == "cost" and not is_weighted(evidence) and not _is_same(mine, theirs):
        total = amount(abs(theirs - mine) * result.rows)
        detail += f" That is {total} {'saved' if mine < theirs else 'lost'} on these cases."
    if evidence.is_staged:
        if by != "cost":
            detail += f" Spend: {amount(result.spend)}, against {amount(other.spend)}."
        if _baseline_misses(evidence):
            return Card("saving", question, "No stage alone meets the goal", detail)
        detail += " That stage can send cases to review too." if other.abstention else ""
    elif by != "cost" and result.abstention:
        detail += " The cost of review is not counted."
    if _is_same(mine, theirs):
        return Card("saving", question, "No saving", detail)
    if by in AMOUNTS:
        size = percent(abs(1 - mine / theirs)) if theirs else amount(mine)
    else:
        size = f"{amount(100 * abs(theirs - mine), 3)} points"
    answer = f"{size} {'less' if mine < theirs else 'more'} {_NOUNS.get(by, 'cost')}"
    if mine > theirs and _baseline_misses(evidence):
        detail += f" That is the price of the limits, which {rival(evidence)} misses."
    return Card("saving", question, answer, detail, mine > theirs and _would_be_a_loss(evidence))


def _baseline_misses(evidence: Evidence) -> bool:
    limits = checked_limits(limits_of(evidence.goal), evidence.baseline_evaluation)
    return any(limit.is_met is False for limit in limits)


def _would_be_a_loss(evidence: Evidence) -> bool:
    """Whether to warn if the rule is behind. More errors may be what a limit was set to buy."""
    return evidence.costs is not None or not _baseline_misses(evidence)


def _is_same(mine: float, theirs: float) -> bool:
    return bool(np.isclose(mine, theirs, rtol=1e-9, atol=0))


def _certainty(evidence: Evidence) -> Card:
    question, by, ends = "How sure is that?", evidence.measure, evidence.interval
    result, theirs = evidence.evaluation, evidence.values[1]
    if ends is None or theirs is None or evidence.is_partial:
        return Card("certainty", question, "Unknown", "These cases give no interval for a saving.")
    if evidence.is_staged and _baseline_misses(evidence):
        detail = "The stages alone miss a limit, so they are no fair comparison."
        return Card("certainty", question, "Nothing to compare", detail)
    if ends[0] == ends[1] == 0:
        return Card("certainty", question, "No difference", "The two do the same on every case.")
    low, high = (amount(abs(end) * (1 if by in AMOUNTS else 100), 3) for end in ends)
    if ends[0] > 0:
        verdict, span = "Sure of a saving", f"A saving of {low} to {high}"
    elif ends[1] < 0:  # less than sure: the baseline had hindsight, which the interval ignores
        verdict, span = "Fairly sure of a loss", f"A loss of {high} to {low}"
    else:
        verdict, span = "Not sure: could be chance", f"From a loss of {low} to a saving of {high}"
    unit = NAMES[by].removeprefix("Cost ") if by in AMOUNTS else "percentage points"
    kind = "cautious" if evidence.rows.in_place else "approximate"
    detail = f"{span} {unit} ({kind} {percent(result.confidence)} interval)."
    if by in AMOUNTS and result._few_rows_decide and (own := result.intervals[by]):
        most = amount(own[1], 3)
        detail += f" A few expensive cases decide the cost, which could be as high as {most}."
        if ends[1] >= 0 and own[1] >= theirs:
            verdict = "Not sure: a few cases decide it"
    if evidence.fitted_here and ends[0] > 0:
        verdict = "Not yet tested"
        detail += " These look like the fitting cases."
    return Card("certainty", question, verdict, detail, ends[1] < 0 and _would_be_a_loss(evidence))


def actions(evidence: Evidence) -> list[dict[str, Any]]:
    """The share of cases given each action, for the bar under the rule."""
    rule, totals = evidence.rule, evidence.evaluation._outcomes.sums[0].sum(axis=0)
    names, kinds = evidence.names.answers(rule), ["negative", "positive"]
    if not rule._judging.sides:
        kinds = ["negative", "other", "third", "fourth"]
        if evidence.is_listing and len(names) > 4:
            names = [*names[:3], "Longer lists"]
            totals = np.add.reduceat(totals, [0, 1, 2, 3, len(totals) - 1])
        elif len(names) > 4:
            names, totals = ["Answered"], np.array([totals[:-1].sum(), totals[-1]])
    parts = [*zip(names, kinds, totals[:-1], strict=False)]
    parts.insert(1 if rule._judging.sides else len(parts), ("Review", "review", totals[-1]))
    return [
        {"name": name, "kind": kind, "share": total / totals.sum()} for name, kind, total in parts
    ]
