"""`certify`: bounds on the rates of a rule that was fixed beforehand."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from abstain._assess.evaluate import (
    UNGROUPED,
    check_scale,
    checked_rule,
    given_for,
    groups_for,
    knowing_classes,
    measure,
)
from abstain._assess.fitting_rows import refuse_fitting_rows
from abstain._assess.measures import Evaluation
from abstain._errors import Confirm, InputError, confirmable, confirming, refuse, unknown, warn
from abstain._goals import checks
from abstain._goals.synonyms import SYNONYMS
from abstain._guarantee.audit import allowed_by_audit, audit_advice
from abstain._guarantee.copies import if_copies
from abstain._guarantee.evidence import evidence_of
from abstain._guarantee.grouped import group_count, without_lone_groups
from abstain._guarantee.issuing import issue, refuse_biased, refuse_random, refuse_weights
from abstain._guarantee.sequence import flipped
from abstain._progress import progress
from abstain._rows.base import Rows
from abstain._rows.in_memory import MemoryRows
from abstain._rows.opening import open_rows
from abstain._rules.rule import Rule
from abstain._rules.saving.certificate import CLAIMS, Certificate
from abstain._text import percent


@progress("Certifying")
@confirmable
def certify(
    rule: Rule,
    y_true: Any = None,
    y_score: Any = None,
    *,
    confidence: float = 0.95,
    measures: str | Sequence[str] | None = None,
    data: Any = None,
    pos_label: Any = None,
    sample_weight: Any = None,
    prevalence: float | None = None,
    label_weight: Any = None,
    by: Any = None,
    groups: Any = None,
    confirm: Confirm = None,
) -> Certificate:
    """Bound a rule's rates on new rows, from labelled rows that played no part in choosing it.

    Each bound is an exact one-sided binomial (Clopper-Pearson) limit, or for graded answers that
    of a betting test. Each of m measures gets (1 - confidence) / m of the risk, so that all the
    bounds hold together. A measure with nothing to divide by on these rows gets no bound.

    Args:
        rule: Any rule that does not decide at random.
        y_true: Each row's true label, as for `evaluate`.
        y_score: Each row's score or scores. A row without one counts as an abstention.
        confidence: The level at which the bounds hold together.
        measures: Which of `"abstention"`, `"error"`, `"overall_error"`, `"ppv"`, `"npv"`, `"fnr"`
            and `"fpr"` to bound; by default all that the rule has but `"overall_error"`. Fewer
            get tighter bounds.
        data: A data frame, a path or a `File`.
        pos_label: The positive label, if these rows name their classes unlike the rule.
        sample_weight: Refused, since weights would void the bounds.
        prevalence: Refused likewise.
        label_weight: Says that the rows are a log that this rule wrote. A measure can then be
            bounded if all the answers behind it were audited at one rate, which rules out `fnr`
            and `fpr`. A label that has not come counts as an error.
        by: A category for each row. The result's `by` then has a certificate for each, and those
            hold together.
        groups: Each row's document, patient or customer, as for `evaluate`. Each bound is then on a
            group's own rate, averaged over the groups that have one, and comes from a betting test.
        confirm: The name that a refusal gave, or a list of them, if the input is as you mean it.

    Examples:
        >>> from abstain import Window
        >>> certificate = certify(Window(0.1, 0.9), [0] * 60, [0.01] * 60, measures="npv")
        >>> round(certificate.bounds["npv"], 4)
        0.9513
    """
    confidence = checks.level("confidence", confidence)
    refuse_weights(sample_weight, prevalence)
    refuse_random(checked_rule(rule))
    names = _chosen(rule, measures)
    groups = groups_for(rule, groups, data)
    categories = {"by": by}
    if groups is not None:
        categories["groups"] = groups
    elif rule._record.is_grouped:
        refuse("ungrouped", UNGROUPED)
    given = given_for(rule, y_true, y_score, data, pos_label, other_classes=True, **categories)
    given = replace(given, label_weight=label_weight, chosen_only=True)
    # No confirmation mends a biased sample, which `refuse_biased` says.
    with confirming("biased"), open_rows(given) as rows:
        rule = knowing_classes(rule, rows)
        check_scale(rule, rows)
        if isinstance(rows, MemoryRows):
            rows = _independent(rows)
        [evaluation] = measure([rule], rows, None)
        refuse_biased(rows.biased)  # which rows in place know only now
        advice = (
            "A certificate from those is void. Certify on other rows, or fit with a goal that has "
            "a confidence."
        )
        refuse_fitting_rows(rule, rows, evaluation, advice)
        _refuse_other_prevalence(rule, evaluation, names)
        if evaluation._figures.labelled.chosen:
            names = allowed_by_audit(evaluation, names, named=measures is not None)
        risk = (1 - confidence) / len(names)
        bounds = _bounds(rule, rows, evaluation, names, risk)
        if not bounds:
            raise InputError(f"None of these rows bears on {' or '.join(names)} under this rule.")
        segments = dict(rows.segments()) if isinstance(rows, MemoryRows) else {}
        by_segment = {}
        for key, part in segments.items():
            [own] = measure([rule], part, None)
            own_bounds = _bounds(rule, part, own, names, risk / len(segments))
            issued = issue(confidence, own_bounds, len(part), groups=group_count(part))
            by_segment[key] = rule._judging.worded(issued)
    if rows.log:
        for advice in audit_advice(rule.goal, risk, bounds):
            warn(advice)
    certificate = issue(
        confidence, bounds, evaluation.rows, groups=group_count(rows), by=by_segment
    )
    return rule._judging.worded(certificate)._with(_rule=rule)


def _independent(rows: MemoryRows) -> MemoryRows:
    """The rows as the test takes them, unless they cannot be cut into independent units."""
    for note in if_copies(rows):
        note.tell()
    rows = without_lone_groups(rows)
    if rows.groups is not None and rows.log and not rows.log.is_whole:
        raise InputError(
            "Groups cannot be certified from a log with gaps in its labels: an audit draws rows, "
            "so it finds the large groups more often than the small ones. Label every row of some "
            "groups drawn at random, and certify on those."
        )
    return rows


def _bounds(
    rule: Rule, rows: Rows, evaluation: Evaluation, names: Sequence[str], risk: float
) -> dict[str, float]:
    """Each measure's bound at this risk, if the rows bear on it."""
    if evaluation._figures.labelled.chosen:
        names = allowed_by_audit(evaluation, names, named=False)
    return {
        name: flipped(name, evidence.upper_limit(risk))
        for name, evidence in evidence_of(rule, rows, names, evaluation).items()
        if evidence.trials
    }


def _chosen(rule: Rule, measures: Any) -> list[str]:
    known = [name for name in CLAIMS if name in rule._judging.measures]
    if measures is None:
        return [name for name in known if name != "overall_error"]
    names = list(measures) if isinstance(measures, list | tuple | set) else [measures]
    for name in names or [measures]:
        if isinstance(name, str) and SYNONYMS.get(name) in known:
            how = "" if name == "precision" else "one minus "
            raise InputError(f"The {name} is {how}{SYNONYMS[name]}: certify {SYNONYMS[name]!r}.")
        if name not in known:
            raise unknown("measure for this rule", name, known)
    return [name for name in known if name in names]


def _refuse_other_prevalence(rule: Rule, evaluation: Evaluation, names: Sequence[str]) -> None:
    """All rates but those within a class depend on the prevalence of the rows."""
    usual = rule._record.prevalence
    if usual is None or evaluation._outcomes.chosen or set(names) <= {"fnr", "fpr"}:
        return
    share = evaluation.counts[1].sum() / evaluation.rows
    if (
        abs(share - usual)
        > 4 * (usual * (1 - usual) / evaluation.rows) ** 0.5 + 3 / evaluation.rows
    ):
        others = ', or only measures=["fnr", "fpr"]' if rule._judging.sides else ""
        refuse(
            "prevalence",
            f"The rule is for a prevalence of {percent(usual)}, and these rows have "
            f"{percent(share)}, so their bounds would not hold in use. Certify a random sample of "
            f"the rows in use{others}.",
        )
