"""The measures of a rule and their intervals, from its `Outcomes`."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np

from abstain._assess.influence import Influences
from abstain._assess.intervals import Interval, cost_interval, rate_interval
from abstain._assess.outcomes import Outcomes
from abstain._goals.costs import Costs
from abstain._goals.prices import Prices
from abstain._rows.sums import at_constant_costs
from abstain._rules.judging.base import Judging
from abstain._text import amount, percent
from abstain._types import Bools, Floats

MEASURES = {
    "cost": "cost per row",
    "cost_per_answer": "cost per answered row",
    "spend": "spend per row",
    "abstention": "abstention",
    "error": "error among answered",
    "overall_error": "error among all rows",
    "ppv": "PPV",
    "npv": "NPV",
    "fnr": "FNR",
    "fpr": "FPR",
    "mean_length": "mean length",
}
"""Every measure, and what tables call it."""

AMOUNTS = ("cost", "cost_per_answer", "spend", "mean_length")
"""The measures that are not shares."""

_OF_ANSWERS = {
    "error": slice(-1),
    "cost_per_answer": slice(-1),
    "mean_length": slice(-1),
    "npv": slice(1),
    "ppv": slice(1, 2),
}
"""The actions that a measure is about, where that is not all of them."""

Cells = tuple[Bools, Bools]
"""Classes x actions: the cells that a rate counts, and the other cells that it divides by."""


class Figures:
    """Values and intervals. One that the rows cannot tell is `None`."""

    def __init__(self, outcomes: Outcomes, judging: Judging, costs: Costs | None) -> None:
        self.labelled, self.judging, self.costs = outcomes, judging, costs
        self.outcomes = outcomes.of_all_rows(judging.wrong)
        self.cells = cells_of(judging)
        self.unknown = self.blind = np.zeros(outcomes.sums.shape[-1], dtype=bool)
        chosen = outcomes.chosen
        if chosen:
            self.blind = (chosen.rows > 0) & ~outcomes.sums[0].any(axis=0)
            # A small answer may miss the audit by chance. Its few errors then go unseen, as rare
            # ones do.
            self.unknown = chosen.uncovered | (self.blind & (chosen.chosen > 0))
            self.unknown |= self.blind & self.blind[:-1][chosen.rows[:-1] > 0].all()

    def value(self, name: str) -> float | None:
        """An amount is a weighted mean, and any other measure is a share of some cells."""
        if not self._is_known(name):
            return None
        if name in AMOUNTS:
            weight, _, cost, *_ = self._totals(name).tolist()
            return cost / weight if weight else None
        return self.rate(self.cells[name], name)

    def rate(self, cells: Cells, name: str = "") -> float | None:
        if name == "abstention" and self.labelled.chosen:
            hits, others = (float(side[0]) for side in self._sides(cells, name))
        else:  # the weights alone, since a fit measures many rules
            outcomes = self.labelled if self.is_plain_sample(name) else self.outcomes
            hits, others = (float(outcomes.sums[0][mask].sum()) for mask in cells)
        return hits / (hits + others) if hits + others else None

    def interval(self, name: str, confidence: float) -> Interval | None:
        """Two-sided, and `None` wherever the value is."""
        if self.value(name) is None:
            return None
        if self.labelled.grouped:
            return self.noisier(self.design_effect(name, confidence)).interval(name, confidence)
        if name == "mean_length":  # one more row might have a class more than the mean
            one_more = float(self.outcomes.unseen_weight.max())
            low, high = cost_interval(self._totals(name), confidence, one_more) or (1.0, 1.0)
            return max(low, 1.0), min(high, self.judging.wrong.shape[1])
        if name in AMOUNTS and self.labelled.pending is not None:
            dearness = self.labelled.pending[1, int(name == "spend"), 2]
            return self._whatever_comes(dearness, lambda own: own.interval(name, confidence))
        if name in AMOUNTS:
            return cost_interval(self._totals(name), confidence, *self.unseen(name))
        return self.rate_interval(self.cells[name], confidence, name)

    def rate_interval(self, cells: Cells, confidence: float, name: str = "") -> Interval | None:
        grouped = self.labelled.grouped
        if grouped:
            effect = grouped.design_effect(grouped.on_rate(cells, name), confidence)
            return self.noisier(effect).rate_interval(cells, confidence, name)
        if self.labelled.pending is not None:
            effect = cells[0].astype(float) - cells[1]
            return self._whatever_comes(
                effect, lambda own: own.rate_interval(cells, confidence, name)
            )
        return rate_interval(*self._sides(cells, name), confidence)

    def is_widened(self, name: str, confidence: float) -> bool:
        """Whether pending labels make a measure's interval over half as wide again."""
        arrived = Figures(self.labelled.settled(), self.judging, self.costs)
        ours, theirs = self.interval(name, confidence), arrived.interval(name, confidence)
        return not (ours and theirs) or ours[1] - ours[0] > 1.5 * (theirs[1] - theirs[0])

    def _whatever_comes(
        self, effect: Floats, interval_of: Callable[[Figures], Interval | None]
    ) -> Interval | None:
        """An interval that holds whatever the pending labels turn out to be.

        `effect` ranks the classes of each action by how much one more row would raise the measure.
        """
        ends: list[float] = []
        for classes in (effect.argmin(axis=0), effect.argmax(axis=0)):
            settled = Figures(self.labelled.settled(classes), self.judging, self.costs)
            ends += interval_of(settled) or ()
        return (min(ends), max(ends)) if ends else None

    def influence(self, name: str, rows: Influences) -> Floats:
        """How much each row moves a measure."""
        if name in AMOUNTS:
            return rows.on_amount(name)
        return rows.on_rate(self.cells[name], name)

    def design_effect(self, name: str, confidence: float = 0.95) -> float:
        """How many times the groups, if there are any, raise a measure's variance."""
        grouped = self.labelled.grouped
        if not grouped:
            return 1.0
        return grouped.design_effect(self.influence(name, grouped), confidence)

    def effective_rows(self, name: str) -> float:
        """How many independent rows without weights would measure a rate as precisely."""
        hits, others = self._sides(self.cells[name], name)
        usual = hits[1] / hits[0] if hits[0] else max(hits[2], others[2])
        return float((hits[0] + others[0]) / usual) / self.design_effect(name)

    def unseen(self, name: str) -> tuple[float, float]:
        """What one more row would add to the total behind an amount, beyond the mean.

        The first figure is by the costs' constant part. The second prices it as the dearest row of
        its class, whatever the rule did with that row: the dear errors that decide a mean are
        often absent from the errors that happened to be made.
        """
        is_spend, outcomes = name == "spend", self.outcomes
        constant = self._prices(name).matrix
        dearest = (outcomes.spend if is_spend else outcomes.costs).likely_dearest
        excess = (np.array([constant, dearest]) - (self.value(name) or 0.0)).clip(0)
        added = (excess * outcomes.unseen_weight)[..., _OF_ANSWERS.get(name, slice(None))]
        return float(added[0].max()), float(added[1].max())

    def is_plain_sample(self, name: str) -> bool:
        """Whether a log's labels are a plain random sample of the rows that a measure is about."""
        chosen = self.labelled.chosen
        return chosen is not None and chosen.is_uniform(_OF_ANSWERS.get(name, slice(None)))

    def noisier(self, factor: float) -> Figures:
        return Figures(self.labelled.noisier(factor), self.judging, self.costs)

    def _is_known(self, name: str) -> bool:
        if name not in self.judging.measures:
            return False
        if name in ("abstention", "mean_length"):  # these need no label
            return True
        if name in ("ppv", "npv") and self.blind[_OF_ANSWERS[name]].any():
            return False
        if name in ("spend", "cost") and self.unknown.any():
            prices = self._prices(name)
            varies = np.array([len(set(column)) > 1 for column in zip(*prices.cells, strict=True)])
            return not (self.unknown & (varies | bool(prices.columns))).any()
        actions = slice(-1) if name == "overall_error" else _OF_ANSWERS.get(name, slice(None))
        return not self.unknown[actions].any()

    def _prices(self, name: str) -> Prices:
        pricing = self.judging.spend if name == "spend" else self.judging.prices
        return pricing(self.costs)

    def _totals(self, name: str) -> Floats:
        sums = self.outcomes.spend if name == "spend" else self.outcomes.costs
        if name == "mean_length":
            weight, squares = sums.totals[:2].sum(axis=1, keepdims=True)
            sums = at_constant_costs(weight, squares, np.arange(1.0, weight.size + 1)[None])
        return sums.totals[..., _OF_ANSWERS.get(name, slice(None))].sum(axis=(1, 2))  # type: ignore[no-any-return]

    def _sides(self, cells: Cells, name: str) -> tuple[Floats, Floats]:
        """For the hits and for the others: the sums of w and w^2, and one more row's weight."""
        chosen = self.labelled.chosen
        if name == "abstention" and chosen:  # it needs no label
            parts = chosen.weight[:, -1], chosen.weight[:, :-1].sum(axis=1)
            usual = chosen.weight[1].sum() / chosen.weight[0].sum()
            return np.append(parts[0], usual), np.append(parts[1], usual)
        outcomes = self.labelled if self.is_plain_sample(name) else self.outcomes
        weight, extra = outcomes.sums[0], outcomes.unseen_weight
        squares = np.maximum(outcomes.sums[1], weight * extra)
        hits, others = (
            np.array([weight[mask].sum(), squares[mask].sum(), extra[mask].max(initial=0)])
            for mask in cells
        )
        return hits, others


def cells_of(judging: Judging) -> dict[str, Cells]:
    wrong = np.column_stack([judging.wrong, np.zeros(len(judging.wrong), dtype=bool)])
    truth, action = np.indices(wrong.shape)
    answered = action < action.max()
    rates = {
        "abstention": (~answered, answered),
        "error": (wrong, answered & ~wrong),
        "overall_error": (wrong, ~wrong),
    }
    if judging.sides:
        for side, (predictive, missed) in enumerate([("npv", "fpr"), ("ppv", "fnr")]):
            rates[predictive] = (action == side) & ~wrong, (action == side) & wrong
            rates[missed] = (truth == side) & wrong, (truth == side) & ~wrong
    return rates


def show(measure: str, value: float | None) -> str:
    """A measure's value as text: a cost as an amount, and a rate as a percentage."""
    return amount(value) if measure in AMOUNTS else percent(value)


def span(measure: str, ends: Interval | None) -> str:
    """An interval as text, which is empty if there is none."""
    return " to ".join(show(measure, end) for end in ends or ())


def judged_by(costs: Costs | None) -> str:
    """The measure that a budget with these costs minimises."""
    if costs is None:
        return "error"
    return "cost" if costs._prices_abstention else "cost_per_answer"
