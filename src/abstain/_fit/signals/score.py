"""A weighted sum of signals, written as an expression of the column language and in words."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from abstain._backends.formulas import as_formula
from abstain._errors import listed, shown
from abstain._goals.expression import Call, Formula
from abstain._types import Floats

_SUREST = 21.0
"""The log-odds up to which engines agree on `logit(exp(x))`, although their last bits differ."""

_LEAST_LOG_PROBABILITY = -700.0


@dataclass(frozen=True)
class Feature:
    """A signal on the scale on which it is weighed.

    Attributes:
        signal: The signal as the user named it.
        scaled: It as log-odds if it is a probability or the logarithm of one; else the same.
        values: That for each row, within `bounds` and less the `centre`.
        bounds: The range seen, or `None` for a flag, which is 0 or 1 and is taken as it is.
    """

    signal: Formula
    scaled: Formula
    values: Floats
    bounds: tuple[float, float] | None = None
    centre: float = 0.0

    @classmethod
    def of(cls, signal: Formula, values: Floats) -> Feature:
        """The feature for a signal's values, of which some may be missing."""
        known = values[~np.isnan(values)]
        if np.isin(known, (0, 1)).all():
            return cls(signal, signal, values)
        scaled = signal
        if known.max() <= 0 and np.median(known) > _LEAST_LOG_PROBABILITY:
            scaled, values = _call("exp", scaled), np.exp(values)
        if np.nanmin(values) >= 0 and np.nanmax(values) <= 1:
            with np.errstate(divide="ignore"):
                scaled, values = _call("logit", scaled), np.log(values) - np.log(1 - values)
            values[values > _SUREST] = math.inf
        low, centre, high = _landmarks(values[~np.isnan(values)])
        return cls(signal, scaled, values.clip(low, high) - centre, (low, high), centre)

    @property
    def is_flag(self) -> bool:
        return self.bounds is None

    @property
    def formula(self) -> Formula:
        """What gives `values` on any rows."""
        if self.bounds is None:
            return self.signal
        low, high = (Formula((), bound) for bound in self.bounds)
        clipped = _call("min", _call("max", self.scaled, low), high)
        return Formula(clipped.terms, -self.centre)

    @property
    def where(self) -> str:
        """The rows on which a flag is 1, in words."""
        written = self.signal.written
        return f"where {written}" if self.signal.comparison else f"where {written} is 1"


class Weight(NamedTuple):
    """What a feature adds to the score for each unit, and how much more where each flag is 1."""

    feature: Feature
    alone: float
    with_flags: tuple[tuple[Feature, float], ...] = ()

    @property
    def formula(self) -> Formula:
        """The feature occurs once, since a query repeats it often enough as it is."""
        if not self.with_flags:
            return _weighted_sum(0.0, [(self.feature.formula, self.alone)])
        flags = [(flag.formula, weight) for flag, weight in self.with_flags]
        return _call("*", _weighted_sum(self.alone, flags), self.feature.formula)

    def __str__(self) -> str:
        feature = self.feature
        change = f"{'loses' if self.alone < 0 else 'gains'} {abs(self.alone):g}"
        if feature.is_flag:
            return f"The score {change} {feature.where}."
        unit = feature.signal.written
        if feature.scaled != feature.signal:
            unit += ", as log-odds,"
        text = f"The score {change} for each unit by which {unit} exceeds {feature.centre:.12g}."
        if not self.with_flags:
            return text
        changes = [f"by {weight:+g} {flag.where}" for flag, weight in self.with_flags]
        return f"{text} That weight changes {', and '.join(changes)}."


@dataclass(frozen=True)
class Score:
    """The log-odds of the positive class, as a constant and a weight for each signal that is used.

    With one weight the score is that signal itself, and with none it is the first signal.
    """

    signals: Sequence[Formula]
    constant: float = 0.0
    weights: tuple[Weight, ...] = ()

    @property
    def used(self) -> list[Formula]:
        return [weight.feature.signal for weight in self.weights] or [self.signals[0]]

    @property
    def formula(self) -> Formula:
        if len(self.used) == 1:
            return self.used[0]
        total = _weighted_sum(self.constant, [(weight.formula, 1.0) for weight in self.weights])
        return as_formula(total.written) or total  # as it will be read, unless it is too long

    @property
    def is_falling(self) -> bool | None:
        """Whether low scores are the positive ones; `None` if the rows did not tell."""
        if not self.weights:
            return None
        return len(self.weights) == 1 and self.weights[0].alone < 0

    def in_words(self, labels: Sequence[Any]) -> Iterator[str]:
        """Sentences from which a person can work out a row's score, given the rule's labels."""
        unused = [signal.written for signal in self.signals if signal not in self.used]
        others = f"Adding {listed(unused)} did not help on held-out rows."
        if len(self.used) == 1:
            if unused:
                yield f"The score is {self.formula.written} alone. {others}"
            return
        event = shown(labels[1]) if len(labels) > 1 else "a right answer"
        yield f"The score estimates the log-odds of {event}, and starts from {self.constant:g}."
        yield from map(str, self.weights)
        if unused:
            yield others
        yield (
            "A signal counts only within the range seen at the fit. A row that lacks one of these "
            "signals has no score, and the rule abstains on it."
        )


def _landmarks(values: Floats) -> tuple[float, float, float]:
    """Round numbers for the lowest, the middle and the highest value.

    An infinite value, as for a probability of 1, counts as one unit beyond the finite ones.
    """
    is_finite = np.abs(values) < 1e100
    finite = values[is_finite] if is_finite.any() else np.zeros(1)
    low = finite.min() - (values.min() < finite.min())
    high = finite.max() + (values.max() > finite.max())
    decimals = 2 - math.floor(math.log10((high - low) or 1.0))
    step = 10.0**-decimals
    centre = np.median(values.clip(low, high))
    ends = np.floor(low / step) * step, centre, np.ceil(high / step) * step
    low, centre, high = (round(float(end), decimals) + 0.0 for end in ends)
    return low, centre, high


def _call(function: str, *arguments: Formula) -> Formula:
    return Formula.of(Call(function, arguments))


def _weighted_sum(constant: float, parts: list[tuple[Formula, float]]) -> Formula:
    terms = tuple((term, factor * by) for part, by in parts for term, factor in part.terms)
    constant += sum(part.constant * by for part, by in parts)
    return Formula(terms, float(f"{constant:.14g}"))
