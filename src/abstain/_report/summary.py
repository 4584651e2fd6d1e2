"""The cards of the first screen: the goal, the review, the saving and how sure that is."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

import numpy as np

from abstain._assess.by_segment import segment_name
from abstain._assess.figures import AMOUNTS, show, span
from abstain._assess.measures import Evaluation
from abstain._goals.limits import Budget, Target
from abstain._report.cells import Card, Check
from abstain._report.comparison import against_card, verdict_on
from abstain._report.evidence import Evidence
from abstain._report.limits import Limit, checked_limits, limit_text
from abstain._report.names import NAMES, capitalised, clipped, lowered
from abstain._rules.rule import Rule
from abstain._text import amount, counted, percent

_AIMS = {"abstention": "least review", "mean_length": "shortest lists"}
_NOUNS = {"error": "error", "overall_error": "error", "abstention": "review"}


def cards(evidence: Evidence, against: Rule | None, compared: Evaluation | None) -> list[Card]:
    """The goal first, and then any rule that could be used in place of this one."""
    rivals = [*evidence.own_cards()]
    if against is not None and compared is not None:
        rivals.insert(0, against_card(evidence, against, compared))
    return [_goal(evidence), *rivals, _review(evidence), _saving(evidence), _certainty(evidence)]


def _goal(evidence: Evidence) -> Card:
    goal, result = evidence.rule.goal, evidence.evaluation
    limits = checked_limits(evidence.stated_limits, result, evidence.unreviewed())
    worst_first = sorted(limits, key=lambda limit: -limit.strain)
    checks = [
        *(_check(limit, result.confidence) for limit in worst_first),
        *_in_segments(evidence),
        *evidence.own_checks(),
    ]
    by = evidence.aim()
    question = "The result"
    if goal is not None:
        within = f" within {'this limit' if len(limits) == 1 else 'these limits'}"
        least = _AIMS.get(by, f"least {lowered(NAMES[by])}")
        question = f"The goal: the {least}{within if isinstance(goal, Budget | Target) else ''}"
    value, ends = getattr(result, by), result.intervals[by]
    answer = f"{NAMES[by]}: {'unknown' if value is None else show(by, value)}"
    detail = f"The {percent(result.confidence)} interval is {span(by, ends)}." if ends else ""
    headlines = [check.headline for check in checks if check.headline]
    is_missed = bool(headlines)
    if isinstance(goal, Target):
        on_answers = (own for own in worst_first if own.name in goal._limits)
        headlines += [_figure(own) for own in on_answers if own.value is not None]
    if headlines:
        detail = "" if by == "abstention" else f"{answer}. {detail}"
        answer = headlines[0]
    checks.sort(key=lambda check: not check.headline)
    return Card("goal", question, answer, detail, is_missed, [*checks, *_certified(evidence)])


def _figure(limit: Limit) -> str:
    return f"{limit.title}: {show(limit.name, limit.value)}"


def _certified(evidence: Evidence) -> Iterator[Check]:
    certificate = evidence.rule.certificate
    if certificate:
        heading, claims, _ = certificate._wording()
        text = f"{capitalised(heading.removeprefix('Certified '))} {'; '.join(claims)}."
        if evidence.evaluation.overflow:
            text += " That does not cover the cases that got a guess."
        yield Check("Certified", text)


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
            f" The {percent(confidence)} interval is {span(name, limit.interval)}, so these "
            "cases do not settle it."
        )
    if limit.is_met:
        return Check("Met", text)
    return Check("Missed", text, f"{limit.title}: {value}, which misses the limit")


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
            where = f"in {len(missed):,} of {known}"
            # A pooled rule never promised to keep its limits in each segment.
            headline = f"A limit is missed {where}" if evidence.limits_hold_in_parts else ""
            yield Check("Missed", f"{title}, {where}: {some}.", headline)
        elif any(own.is_met for own in found.values()):
            yield Check("Met", f"{title}, in each of {known}.")


def _review(evidence: Evidence) -> Card:
    result = evidence.evaluation
    if evidence.is_weighted:
        detail = f"Of the total weight of {result.rows:,} cases."
    else:
        about = "On average " if result._outcomes.expected else ""
        detail = f"{about}{result.abstention * result.rows:,.0f} of {result.rows:,} cases."
    if result.missing:
        detail += f" That includes {result.missing:,} without a score."
    ends = result.intervals["abstention"]
    if evidence.queue.capacity is not None or result.overflow:
        detail += f" The queue was full for {result.overflow:,} more, which got a guess."
    elif 0 < result.abstention < 1 and ends:
        detail += f" Expect {span('abstention', ends)} in the long run."
    if result.mean_length is not None:
        detail += f" The others get a list of {amount(result.mean_length, 3)} classes on average."
    return Card("review", "Sent to review", percent(result.abstention), detail)


def _saving(evidence: Evidence) -> Card:
    by, (mine, theirs) = evidence.measure, evidence.values
    result, other = evidence.evaluation, evidence.baseline_evaluation
    question = f"Against {evidence.rival()}"
    if evidence.is_partial:
        return Card("saving", question, "Unknown", "Too few of the answers were audited.")
    if mine is None or theirs is None:
        return Card("saving", question, "No answers", "Every case goes to review.")
    detail = f"{NAMES[by]}: {show(by, mine)}, against {show(by, theirs)}."
    has_total = by == "cost" and not evidence.is_weighted and not evidence.is_blurred
    if has_total and not _is_same(mine, theirs):
        total = amount(abs(theirs - mine) * result.rows)
        detail += f" That is {total} {'saved' if mine < theirs else 'lost'} on these cases."
    detail += evidence.saving_remark()
    if evidence.disqualifies(other):
        return Card("saving", question, "No stage alone meets the goal", detail)
    if _is_same(mine, theirs):
        answer = "About the same cost" if evidence.is_blurred else "No saving"
        return Card("saving", question, answer, detail)
    if by in AMOUNTS:
        size = percent(abs(1 - mine / theirs)) if theirs else amount(mine)
    else:
        size = f"{amount(100 * abs(theirs - mine), 3)} points"
    if evidence.is_blurred and by in AMOUNTS and theirs:
        size = f"About {abs(1 - mine / theirs):.0%}"
    answer = f"{size} {'less' if mine < theirs else 'more'} {_NOUNS.get(by, 'cost')}"
    if mine > theirs and evidence.misses_goal(evidence.baseline_evaluation):
        detail += f" That is the price of the limits, which {evidence.rival()} misses."
    return Card("saving", question, answer, detail, mine > theirs and _would_be_a_loss(evidence))


def _would_be_a_loss(evidence: Evidence) -> bool:
    """Whether to warn if the rule is behind. More errors may be what a limit was set to buy."""
    return evidence.costs is not None or not evidence.misses_goal(evidence.baseline_evaluation)


def _is_same(mine: float, theirs: float) -> bool:
    return bool(np.isclose(mine, theirs, rtol=1e-9, atol=0))


def _certainty(evidence: Evidence) -> Card:
    question, by, ends = "How sure is that?", evidence.measure, evidence.interval
    result, theirs = evidence.evaluation, evidence.values[1]
    if ends is None or theirs is None or evidence.is_partial:
        return Card("certainty", question, "Unknown", "These cases give no interval for a saving.")
    if evidence.disqualifies(evidence.baseline_evaluation):
        detail = "The stages alone miss a limit, so they are no fair comparison."
        return Card("certainty", question, "Nothing to compare", detail)
    if ends[0] == ends[1] == 0:
        return Card("certainty", question, "No difference", "The two do the same on every case.")
    verdict, detail = verdict_on(evidence, by, ends, theirs)
    if ends[1] < 0:  # less than sure: the baseline had hindsight, which the interval ignores
        verdict = "Fairly sure of a loss"
    own = result.intervals[by]
    if by in AMOUNTS and result._few_rows_decide and own:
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
    names = evidence.names.answers(rule)
    if len(names) > 4:
        names, totals = evidence.few_actions(names, totals)
    kinds, place = ["negative", "other", "third", "fourth"], len(names)
    if rule._judging.sides:  # review lies between the two answers
        kinds, place = ["negative", "positive"], 1
    parts = [*zip(names, kinds, totals[:-1], strict=False)]
    parts.insert(place, ("Review", "review", totals[-1]))
    return [
        {"name": name, "kind": kind, "share": total / totals.sum()} for name, kind, total in parts
    ]
