"""What a rule did on labelled rows."""

from __future__ import annotations

from functools import cached_property
from typing import Any

import numpy as np

from abstain._assess.intervals import Interval, cost_interval, rate_interval
from abstain._assess.outcomes import Outcomes
from abstain._goals.costs import Costs
from abstain._goals.limits import Target
from abstain._goals.prices import cost_columns
from abstain._rules.policy import Policy
from abstain._text import amount, html_table, percent, table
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
}
"""Every measure, and what tables call it."""

AMOUNTS = ("cost", "cost_per_answer", "spend")
"""The measures that are not shares."""

MOST_CROSSED = 8
"""The most classes for which the counts are printed class by answer."""


class Evaluation:
    """A rule's results on labelled rows. A rate with nothing to divide by is `None`.

    Attributes:
        cost: The mean cost over all rows. Abstention that has no price counts as free, and
            without any costs a wrong answer costs 1.
        cost_per_answer: The mean cost over the answered rows.
        spend: The mean over all rows of what is paid for work: the stages of a cascade, and the
            price of abstaining.
        abstention: The share of rows abstained on.
        error: The share of the answered rows that are wrong.
        overall_error: The share of all rows that get a wrong answer.
        ppv: The share of positive answers that are right.
        npv: The share of negative answers that are right.
        fnr: The share of all positives that are called negative.
        fpr: The share of all negatives that are called positive.
        counts: The (weighted) number of rows of each class given each action. It is laid out
            like a cost matrix: a row for each of `classes`, a column for each of the rule's
            labels, and a last column for abstention.
        classes: The true classes.
        labels: The rule's answers.
        rows: The number of rows.
        missing: How many abstentions were for want of a score.
        confidence: The level of the `intervals`.
    """

    def __init__(
        self, rule: Policy, outcomes: Outcomes, costs: Costs | None, confidence: float = 0.95
    ) -> None:
        self._rule, self._outcomes, self._costs = rule, outcomes, costs
        self.classes, self.labels = rule._judging.classes, rule.labels
        self.rows, self.missing, self.confidence = outcomes.rows, outcomes.missing, confidence
        weight, _, cost, *_ = outcomes.sums
        self.counts: Floats = weight * outcomes.weight_unit
        answered = weight[:, :-1].sum()
        self.cost = float(cost.sum() / weight.sum())
        self.cost_per_answer = float(cost[:, :-1].sum() / answered) if answered else None
        self.abstention = float(weight[:, -1].sum() / weight.sum())
        self.error = self._rate("error")
        self.overall_error = self._rate("overall_error")
        self.spend = float(outcomes.spend.totals[2].sum() / weight.sum())
        self.ppv = self._rate("ppv")
        self.npv = self._rate("npv")
        self.fnr = self._rate("fnr")
        self.fpr = self._rate("fpr")

    @cached_property
    def intervals(self) -> dict[str, Interval | None]:
        """A two-sided interval for each measure, by name.

        Those of the rates are exact (Clopper-Pearson) on unweighted rows. With weights or a
        prevalence they are approximate, as those of the costs always are. All assume that the
        rule was not fitted on these rows.
        """
        return {name: self._interval(name, self._outcomes) for name in MEASURES}

    def to_dict(self) -> dict[str, Any]:
        """The evaluation as JSON values."""
        return {
            "rows": self.rows,
            "missing": self.missing,
            "classes": list(self.classes),
            "labels": list(self.labels),
            "counts": self.counts.tolist(),
            **{name: getattr(self, name) for name in MEASURES},
            "confidence": self.confidence,
            "exact_intervals": not (self._outcomes.weighted or self._outcomes.expected),
            "intervals": {name: ends and list(ends) for name, ends in self.intervals.items()},
        }

    def __str__(self) -> str:
        parts = [table(self._count_table()), table(self._measure_table()), *self._footnotes()]
        return "\n\n".join(parts)

    def __repr__(self) -> str:
        values = (f"{name}={getattr(self, name)!r}" for name in ("cost", "abstention", "error"))
        return f"Evaluation(rows={self.rows}, {', '.join(values)})"

    def _repr_html_(self) -> str:
        tables = html_table(self._count_table()) + html_table(self._measure_table())
        return tables + "".join(f"<p>{note}</p>" for note in self._footnotes())

    @cached_property
    def _cells(self) -> dict[str, tuple[Bools, Bools]]:
        """For each rate, the cells that it counts and the other cells that it divides by."""
        wrong = np.pad(self._rule._judging.wrong, ((0, 0), (0, 1)))
        truth, action = np.indices(wrong.shape)
        answered = action < wrong.shape[1] - 1
        rates = {"abstention": (~answered, answered), "error": (wrong, answered & ~wrong)}
        rates["overall_error"] = wrong, ~wrong
        if self._rule._judging.is_binary:
            for side, (predictive, missed) in enumerate([("npv", "fpr"), ("ppv", "fnr")]):
                rates[predictive] = (action == side) & ~wrong, (action == side) & wrong
                rates[missed] = (truth == side) & wrong, (truth == side) & ~wrong
        return rates

    def _rate(self, name: str) -> float | None:
        if name not in self._cells:
            return None
        hits, others = (float(self._outcomes.sums[0, mask].sum()) for mask in self._cells[name])
        return hits / (hits + others) if hits + others else None

    def _interval(self, name: str, outcomes: Outcomes) -> Interval | None:
        if getattr(self, name) is None:
            return None
        if name in AMOUNTS:
            sums = outcomes.spend if name == "spend" else outcomes.costs
            totals = sums.totals[..., _actions_in(name)].sum(axis=(1, 2))
            return cost_interval(totals, self.confidence, *self._unseen(name, outcomes))
        weight, extra = outcomes.sums[0], outcomes.unseen_weight
        squares = np.maximum(outcomes.sums[1], weight * extra)
        hits, others = (
            np.array([weight[mask].sum(), squares[mask].sum(), extra[mask].max(initial=0)])
            for mask in self._cells[name]
        )
        return rate_interval(hits, others, self.confidence)

    def _unseen(self, name: str, outcomes: Outcomes) -> tuple[float, float]:
        """What one more row would add to the total behind an amount, beyond the mean.

        The first figure is by the costs' constant part. The second prices it as the dearest row of
        its class, whatever the rule did with that row. The dear
        errors that decide a mean are often absent from the errors that happened to be made.
        """
        sums = outcomes.spend if name == "spend" else outcomes.costs
        judging = self._rule._judging
        constant = (judging.spend if name == "spend" else judging.prices)(self._costs).matrix
        excess = (np.array([constant, sums.likely_dearest]) - getattr(self, name)).clip(0)
        usual, extreme = (excess * outcomes.unseen_weight)[..., _actions_in(name)].max(axis=(1, 2))
        return float(usual), float(extreme)

    @property
    def _few_rows_decide(self) -> bool:
        """Whether one more dear error would raise the cost by over a quarter."""
        costs, total = self._costs, float(self._outcomes.sums[2].sum())
        uneven = bool(costs) and (bool(cost_columns(costs)) or self._outcomes.weighted)
        return uneven and max(self._unseen("cost", self._outcomes)) > total / 4

    def _count_table(self) -> list[list[str]]:
        totals = self.counts.sum(axis=0)
        names = self._rule._judging.class_names()
        if len(self.classes) > MOST_CROSSED:
            return self._class_table()
        precision = ["precision", *map(percent, self._precisions()), ""]
        return [
            ["", *self._rule._action_names()],
            *([name, *map(amount, row)] for name, row in zip(names, self.counts, strict=True)),
            ["share of rows", *map(percent, totals / totals.sum())],
            *([precision] if len(self.classes) > 2 else []),
        ]

    def _precisions(self) -> list[float | None]:
        """For each answer, the share that is right."""
        answers = self.counts[:, :-1]
        right, given = (answers * ~self._rule._judging.wrong).sum(axis=0), answers.sum(axis=0)
        return [a / b if b else None for a, b in zip(right.tolist(), given.tolist(), strict=True)]

    def _class_table(self) -> list[list[str]]:
        """A line for each class, when a column for each answer would be too wide to read."""
        right, abstained = self.counts.diagonal(), self.counts[:, -1]
        wrong = (self.counts[:, :-1] * self._rule._judging.wrong).sum(axis=1)
        lines = zip(
            self._rule._judging.class_names(),
            self._precisions(),
            right,
            wrong,
            abstained,
            strict=True,
        )
        return [
            ["", "answer right", "answer wrong", "abstain", "precision of this answer"],
            *([name, *map(amount, counts), percent(share)] for name, share, *counts in lines),
        ]

    def _measures(self) -> list[str]:
        """The measures that are worth showing."""
        costs = self._costs
        priced = ["cost" if costs._prices_abstention else "cost_per_answer"] if costs else []
        goal, wanted = self._rule._goal, {*priced, *self._cells}
        if not isinstance(goal, Target) or "overall_error" not in goal._limits:
            wanted.remove("overall_error")
        if self._rule._judging.is_staged:
            wanted.add("spend")
        return [name for name in MEASURES if name in wanted]

    def _measure_table(self) -> list[list[str]]:
        rows = [["", "value", f"{percent(self.confidence)} interval"]]
        for name in self._measures():
            ends = " to ".join(show(name, end) for end in self.intervals[name] or ())
            rows.append([MEASURES[name], show(name, getattr(self, name)), ends])
        return rows

    def _footnotes(self) -> list[str]:
        notes = []
        if self._outcomes.weighted:
            notes.append(
                "Rows are weighted, so the intervals are approximate: they treat weights as "
                "sampling weights, and use the effective number of rows."
            )
        elif self._outcomes.expected:
            notes.append(
                "These are a randomized rule's expected values; intervals are approximate."
            )
        elif self._costs:
            notes.append("The rates' intervals are exact; the cost's is approximate.")
        return [*notes, *self._cautions()]

    def _cautions(self) -> list[str]:
        notes = []
        if self._few_rows_decide:
            unseen = max(self._unseen("cost", self._outcomes)) / float(self._outcomes.sums[0].sum())
            notes.append(
                "A few rows decide the cost: one more error as dear as the dearest that could have "
                f"been made would add {amount(unseen, 2)} to the cost per row. Go by the interval."
            )
        if self.missing:
            notes.append(f"{self.missing:,} of the abstentions are rows with no score.")
        return notes


def show(measure: str, value: float | None) -> str:
    """A measure's value as text: a cost as an amount, and a rate as a percentage."""
    return amount(value) if measure in AMOUNTS else percent(value)


def _actions_in(amount: str) -> slice:
    return slice(-1) if amount == "cost_per_answer" else slice(None)
