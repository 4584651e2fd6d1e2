"""What the labels of a log can certify, and how many a limit needs."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence

import numpy as np

from abstain._assess.measures import Evaluation
from abstain._errors import InputError
from abstain._goals.limits import Goal, Target
from abstain._guarantee.binomial import fewest_trials, trials_needed
from abstain._guarantee.sequence import flipped
from abstain._guarantee.shortfall import round_up
from abstain._text import percent

_ANSWERS = {"error": "answers", "ppv": "positive answers", "npv": "negative answers"}
"""The limits that an audit can certify, and the rows that it must draw them from."""


def allowed_by_audit(evaluation: Evaluation, names: Sequence[str], named: bool) -> list[str]:
    """The measures for which a log's labels are a plain random sample.

    Raises:
        InputError: They are none for a measure that the user `named`.
    """
    figures, allowed = evaluation._figures, []
    for name in names:
        of = "error" if name == "overall_error" else name
        if name == "abstention" or (of in _ANSWERS and figures.is_plain_sample(of)):
            allowed.append(name)
        elif named and of in _ANSWERS:
            raise InputError(
                f"{name} cannot be certified from this log, which does not show that all the "
                f"rule's {_ANSWERS[of]} had the same chance of a label. Audit them at one rate, "
                "until each answer has some labels, and certify the rule that wrote the log."
            )
        elif named:
            raise InputError(
                f"{name} cannot be certified from a log: it counts the reviewed rows and the "
                "audited ones together, and those had different chances of a label. Certify npv, "
                "ppv or error, or see the interval that evaluate gives."
            )
    return allowed


def audit_advice(
    goal: Goal | None, risk: float, bounds: Mapping[str, float] | None = None
) -> Iterator[str]:
    """How large an audit each of a goal's limits needs, unless some `bounds` already meet it."""
    if not isinstance(goal, Target):
        return
    for name, limit in goal._limits.items():
        ceiling = flipped(name, limit)
        if name not in _ANSWERS or not 0 < ceiling < 1:
            continue
        if bounds is not None and flipped(name, bounds.get(name, limit)) <= ceiling:
            continue
        usual = round_up(float(trials_needed(np.array(ceiling / 2), ceiling, risk)))
        yield (
            f"Certifying the rule's limit of {percent(limit)} on {name} takes at least "
            f"{fewest_trials(ceiling, risk):,} audited {_ANSWERS[name]}, or about {usual:,} if "
            f"{percent(ceiling / 2)} of them are wrong."
        )
