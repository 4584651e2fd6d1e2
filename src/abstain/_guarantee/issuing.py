"""The one place where a certificate is made, and the refusals of what would void it."""

from __future__ import annotations

from collections.abc import Collection, Mapping
from typing import Any

from abstain._errors import InputError
from abstain._rules.interface import Policy
from abstain._rules.saving.certificate import CLAIMS, Certificate


def issue(
    confidence: float,
    bounds: Mapping[str, float],
    rows: int,
    *,
    groups: int | None = None,
    without: Collection[str] = (),
    each: str | None = None,
    by: Mapping[Any, Certificate] | None = None,
) -> Certificate:
    """The certificate for bounds that have passed their test on so many rows.

    Args:
        groups: How many groups those rows came from, if the bounds are on their own rates.
        without: Measures of an answer that the rule never gives. Nothing is claimed of them.
        each: `"class"` or `"segment"`, if the bounds were tested in each.
        by: The segments' own certificates.
    """
    claims = {name: bounds[name] for name in CLAIMS if name in bounds and name not in without}
    return Certificate(confidence, claims, rows, groups=groups, each=each, by=by or {})


def refuse_weights(sample_weight: object, prevalence: object) -> None:
    """Weighted counts are not binomial, so nothing could be promised."""
    if sample_weight is not None:
        raise InputError(
            "sample_weight (--weight) would void a certificate, which needs independent rows that "
            "count equally. Leave out the weights, or do without the certificate."
        )
    if prevalence is not None:
        raise InputError(
            "prevalence (--prevalence) would void a certificate, which needs rows drawn like the "
            "new ones. Leave it out and certify fnr or fpr, which do not depend on the prevalence."
        )


def refuse_biased(is_biased: bool) -> None:
    """Rows that were labelled for their scores are no sample of the population."""
    if is_biased:
        raise InputError(
            "Nothing can be certified here: the rows without a label differ from the others in "
            "their scores, so the labelled rows are no sample of all rows. Audit a share of every "
            "answer, and pass label_weight to certify."
        )


def refuse_random(rule: Policy) -> None:
    """A rule that draws lots is measured by expected counts, which are not binomial."""
    if len(rule._members) > 1:
        raise InputError(
            'A rule that decides at random (method="randomized" or combine="mixture") cannot be '
            "certified: its counts are expected values, not trials. Use a rule of another kind."
        )
