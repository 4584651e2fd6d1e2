"""`certify`: bounds on the rates of a rule that was fixed beforehand."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from abstain._assess.evaluate import checked_rule, evaluate
from abstain._assess.measures import Evaluation
from abstain._errors import InputError, unknown, warn
from abstain._goals import checks
from abstain._guarantee.binomial import upper_bound
from abstain._guarantee.sequence import flipped
from abstain._guarantee.trial import counts_of, refuse_random, refuse_weights
from abstain._progress import progress
from abstain._rules.certificate import CLAIMS, Certificate
from abstain._rules.rule import Rule


@progress("Certifying")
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
) -> Certificate:
    """Bound a rule's rates on new rows, from labelled rows that played no part in choosing it.

    Each bound is an exact one-sided binomial (Clopper-Pearson) limit. Each of m measures gets
    (1 - confidence) / m of the risk, so that all the bounds hold together. A measure with nothing
    to divide by on these rows gets no bound.

    Args:
        rule: Any rule that does not decide at random.
        y_true: Each row's true label, as for `evaluate`.
        y_score: Each row's score or scores. A row without one counts as an abstention.
        confidence: The level at which the bounds hold together.
        measures: Which of `"abstention"`, `"error"`, `"ppv"`, `"npv"`, `"fnr"` and `"fpr"` to
            bound; by default all that the rule has. Fewer get tighter bounds.
        data: A data frame, a path or a `File`.
        pos_label: The positive label, if these rows name their classes unlike the rule.
        sample_weight: Refused, since weights would void the bounds.
        prevalence: Refused likewise.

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
    evaluation = evaluate(rule, y_true, y_score, data=data, pos_label=pos_label)
    _warn_if_fitted_on(rule, evaluation)
    risk = (1 - confidence) / len(names)
    bounds = {
        name: flipped(name, float(upper_bound(bad, trials, risk)[0]))
        for name, (bad, trials, _) in counts_of([evaluation], names).rates.items()
        if trials[0]
    }
    if not bounds:
        raise InputError(f"None of these rows bears on {' or '.join(names)} under this rule.")
    return (
        Certificate(confidence, bounds, evaluation.rows)
        ._naming(rule.labels, rule._judging.is_listing)
        ._but(_rule=rule)
    )


def _chosen(rule: Rule, measures: Any) -> list[str]:
    known = list(CLAIMS) if rule._judging.is_binary else ["abstention", "error", "overall_error"]
    if measures is None:
        return [name for name in known if name != "overall_error"]
    names = list(measures) if isinstance(measures, list | tuple | set) else [measures]
    for name in names or [measures]:
        if name not in known:
            raise unknown("measure for this rule", name, known)
    return [name for name in known if name in names]


def _warn_if_fitted_on(rule: Rule, evaluation: Evaluation) -> None:
    """A rule keeps no copy of its rows, so this can only be a suspicion."""
    record = rule._record
    if record.rows != evaluation.rows or not record.shares or max(record.shares) == 1:
        return
    if np.allclose(evaluation.counts.sum(axis=0), np.multiply(record.shares, record.rows), 0, 0.1):
        warn(
            f"These look like the {record.rows:,} rows that the rule was fitted on: each action "
            "has the same count. If they are, the certificate is void. Certify on other rows, or "
            "fit with a goal that has a confidence."
        )
