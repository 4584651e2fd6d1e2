"""How sure a saving is, in words, and the card for a rule that the user compares with."""

from __future__ import annotations

from abstain._assess.figures import AMOUNTS
from abstain._assess.intervals import Interval
from abstain._assess.measures import Evaluation
from abstain._report.cells import Card
from abstain._report.evidence import Evidence
from abstain._report.names import NAMES, clipped
from abstain._report.privacy import BLURRED_DIGITS
from abstain._rules.rule import Rule
from abstain._text import amount, counted, percent


def verdict_on(
    evidence: Evidence, by: str, ends: Interval, theirs: float | None
) -> tuple[str, str]:
    """The verdict on an interval for a saving, and that interval in a sentence.

    The other rule's true figure can be above `theirs`, which it has on these rows. So the upper end
    can be too, and is then left unsaid, since a saving of more than everything tells nothing.
    """
    digits = BLURRED_DIGITS if evidence.is_blurred else 3
    low, high = (amount(abs(end) * (1 if by in AMOUNTS else 100), digits) for end in ends)
    is_open = theirs is not None and ends[1] > theirs
    if ends[0] > 0:
        verdict = "Sure of a saving"
        span = f"A saving of at least {low}" if is_open else f"A saving of {low} to {high}"
    elif ends[1] < 0:
        verdict, span = "Sure of a loss", f"A loss of {high} to {low}"
    else:
        verdict = "Not sure: could be chance"
        span = f"From a loss of {low} to a saving of {high}"
        if is_open:
            span = f"At worst a loss of {low}"
    unit = NAMES[by].removeprefix("Cost ") if by in AMOUNTS else "percentage points"
    kind = "cautious" if evidence.rows.in_place else "approximate"
    return verdict, f"{span} {unit} ({kind} {percent(evidence.evaluation.confidence)} interval)."


def against_card(evidence: Evidence, other: Rule, compared: Evaluation) -> Card:
    """What `evaluate` found with `against`."""
    question, saving, ends = "Against the other rule", compared.saving, compared.intervals["saving"]
    words = f"The other rule: {clipped(evidence.names.sentence(other), 300)}"
    if not compared.disagreements:
        return Card(
            "against", question, "No difference", f"{words} It does the same on every case."
        )
    differ = f"Their costs can differ on {counted(compared.disagreements, 'case')}"
    if compared.labelled_disagreements < compared.disagreements:
        differ += f", of which {compared.labelled_disagreements:,} have a label"
    if saving is None or ends is None:
        return Card("against", question, "Unknown", f"{differ}, which is too few. {words}")
    by = "cost" if evidence.costs else "overall_error"
    theirs = None if compared.cost is None else compared.cost + saving
    verdict, detail = verdict_on(evidence, by, ends, theirs)
    if evidence.fitted_here and ends[0] > 0:
        verdict = "Not yet tested"
    if not (evidence.costs and evidence.costs._prices_abstention):
        verdict += ", if review is free"
    size = amount(abs(saving) * (1 if evidence.costs else 100), BLURRED_DIGITS)
    unit = "per case" if evidence.costs else "percentage points of wrong answers"
    found = f"Here this rule {'saves' if saving >= 0 else 'loses'} {size} {unit}."
    return Card("against", question, verdict, f"{found} {detail} {differ}. {words}", saving < 0)
