"""What a rule did on labelled rows."""

from __future__ import annotations

from collections.abc import Iterator
from functools import cached_property
from typing import Any, cast

import numpy as np

from abstain._assess import by_class
from abstain._assess.by_segment import segment_table, worst_segment
from abstain._assess.figures import MEASURES, Figures, judged_by, show, span
from abstain._assess.intervals import Interval
from abstain._assess.outcomes import Outcomes
from abstain._assess.saving import Saving
from abstain._assess.zones import zone_table
from abstain._errors import listed, shown
from abstain._goals.costs import Costs, tidy
from abstain._goals.limits import Target, confidence_of
from abstain._goals.prices import cost_columns
from abstain._rows.logs import BIASED, Chosen, pending_text
from abstain._rules.deciding.queue import overflow_remark
from abstain._rules.deciding.reading import unseen_note
from abstain._rules.interface import Policy
from abstain._rules.judging.base import StageResult, stage_table
from abstain._text import (
    amount,
    counted,
    html_paragraphs,
    html_table,
    percent,
    printable,
    table,
    wrapped,
)
from abstain._types import Array, Floats

_COMPARED = ("saving", "disagreements", "labelled_disagreements")

MOST_CROSSED = 8
"""The most classes for which the counts are printed class by answer."""


class Evaluation:
    """A rule's results on labelled rows. A measure that the rows cannot tell is `None`.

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
        mean_length: For short lists, the mean number of classes in a list.
        class_coverage: For short lists, the share of each class's rows that were not missed.
        counts: The (weighted) number of rows of each class given each action. It is laid out
            like a cost matrix: a row for each of `classes`, a column for each of the rule's
            labels, and a last column for abstention. Those that a log cannot tell are NaN.
            Short lists have a column for each length, and two rows: for the rows that were not
            missed, and for those that were.
        classes: The true classes.
        labels: The rule's answers.
        rows: The number of rows.
        missing: How many abstentions were for want of a score.
        pending: In a log, how many rows were chosen for labelling and have no label yet.
        overflow: How many rows got a guess because the queue had no room for them.
        unseen: For `Segments`, how many rows had a new or missing category, and got the default.
        by: With `by=`, the evaluation of each segment by its name; otherwise empty.
        stages: For `combine="cascade"`, each stage's `name`, the shares of all rows that it `sees`
            and answers `negative` and `positive`, its parts of `fnr` and `fpr`, and its `spend`.
        confidence: The level of the `intervals`.
        saving: With `against=`, the other rule's `cost` less this one's, paired row by row.
        disagreements: On how many rows the costs of the two rules can differ.
        labelled_disagreements: How many of those have a label.
    """

    saving: float | None = None
    disagreements = labelled_disagreements = 0
    _paired: Saving | None = None
    _complete_until: Any = None

    def __init__(
        self, rule: Policy, outcomes: Outcomes, costs: Costs | None, confidence: float = 0.95
    ) -> None:
        self._rule, self._costs = rule, costs
        self._figures = figures = Figures(outcomes, rule._judging, costs)
        self._outcomes = figures.outcomes
        self.classes, self.labels = rule._judging.classes, rule.labels
        self.rows, self.missing, self.confidence = outcomes.rows, outcomes.missing, confidence
        self.pending = round(outcomes.chosen.pending.sum()) if outcomes.chosen else 0
        self.overflow = outcomes.overflow
        self.unseen = 0
        self.stages: tuple[StageResult, ...] = ()
        self.by: dict[Any, Evaluation] = {}
        self.counts: Floats = np.where(
            figures.unknown, np.nan, self._outcomes.sums[0] * outcomes.weight_unit
        )
        self.cost = cast(float, figures.value("cost"))
        self.cost_per_answer = figures.value("cost_per_answer")
        self.spend = cast(float, figures.value("spend"))
        self.abstention = cast(float, figures.value("abstention"))
        self.error = figures.value("error")
        self.overall_error = figures.value("overall_error")
        self.ppv = figures.value("ppv")
        self.npv = figures.value("npv")
        self.fnr = figures.value("fnr")
        self.fpr = figures.value("fpr")
        self.mean_length = figures.value("mean_length")
        self.class_coverage: dict[Any, float | None] = {}
        if outcomes.by_class:
            self.class_coverage.update(
                zip(self.classes, by_class.coverage_of(figures), strict=True)
            )

    def _compare(self, saving: Saving) -> None:
        self._paired, self.saving = saving, saving.value
        self.disagreements, self.labelled_disagreements = saving.disagreements, saving.labelled

    @cached_property
    def intervals(self) -> dict[str, Interval | None]:
        """A two-sided interval for each measure, by name.

        Those of the rates are exact (Clopper-Pearson) on unweighted rows. With weights, groups or
        a prevalence they are approximate, as those of the costs always are. All assume that the
        rule was not fitted on these rows.
        """
        own = {name: self._figures.interval(name, self.confidence) for name in MEASURES}
        return own | ({"saving": self._paired.interval} if self._paired else {})

    def to_dict(self) -> dict[str, Any]:
        """The evaluation as JSON values."""
        return {
            "rows": self.rows,
            "missing": self.missing,
            "classes": list(self.classes),
            "labels": list(self.labels),
            "pending": self.pending,
            "overflow": self.overflow,
            "unseen": self.unseen,
            "counts": np.where(np.isnan(self.counts), np.array(None), self.counts).tolist(),
            **{name: getattr(self, name) for name in MEASURES},
            "stages": [stage._asdict() for stage in self.stages],
            **{name: getattr(self, name) for name in _COMPARED if self._paired},
            "class_coverage": list(self.class_coverage.values()),
            "confidence": self.confidence,
            "exact_intervals": self._is_exact,
            "intervals": {name: ends and list(ends) for name, ends in self.intervals.items()},
        } | ({"by": {str(key): own.to_dict() for key, own in self.by.items()}} if self.by else {})

    def to_metrics(self) -> dict[str, float]:
        """The figures as one flat dict of numbers, which MLflow and other trackers take.

        A name that ends in `_low` or `_high` is an end of an interval. What the rows cannot tell
        is left out. Each segment in `by` has metrics of its own.
        """
        found: dict[str, Any] = {"rows": self.rows, "missing": self.missing}
        for name, ends in self.intervals.items():
            found[name] = getattr(self, name)
            found.update(zip((f"{name}_low", f"{name}_high"), ends or (), strict=False))
        return {name: float(value) for name, value in found.items() if value is not None}

    def to_table(self) -> dict[str, Array]:
        """A row for each action, as columns that a data frame takes. With `by`, also for each
        segment.

        For two classes the rows are the three zones: negative, abstain and positive. Each has its
        counts, its predictive values and its likelihood ratio, and the two answers have a
        sensitivity and a specificity. A column that ends in `_low` or `_high` is an end of an
        interval. An abstention counts as a positive test in the negative zone's sensitivity and
        specificity, and as a negative test in the positive zone's. Predictive values are those
        of a zone's own rows. Its likelihood ratio is its share of all positives over its share of
        all negatives.

        Short lists have a row for each true class, with its misses, abstentions and coverage.
        """
        tables = [
            by_class.class_table(own._figures, self.confidence)
            if self.class_coverage
            else zone_table(own._figures, own._rule, self.confidence)
            for own in (self, *self.by.values())
        ]
        joined = {name: np.concatenate([each[name] for each in tables]) for name in tables[0]}
        if not self.by:
            return joined
        names = np.fromiter(("all", *self.by), dtype=object).repeat(len(tables[0]["rows"]))
        return {"segment": names, **joined}

    def __str__(self) -> str:
        return "\n\n".join([*map(table, self._tables()), *map(wrapped, self._footnotes())])

    def __repr__(self) -> str:
        values = (f"{name}={getattr(self, name)!r}" for name in ("cost", "abstention", "error"))
        return f"Evaluation(rows={self.rows}, {', '.join(values)})"

    def _repr_html_(self) -> str:
        return "".join(map(html_table, self._tables())) + html_paragraphs(self._footnotes())

    @property
    def _is_exact(self) -> bool:
        outcomes = self._outcomes
        if outcomes.grouped:
            return False
        return not (outcomes.weighted or outcomes.expected or outcomes.graded or outcomes.biased)

    @property
    def _judged_by(self) -> str:
        """The measure that tells most about the rule: a limited one, or else what it minimises."""
        goal = self._rule._goal
        limited = [
            name
            for name in (goal._limits if isinstance(goal, Target) else ())
            if name in self._figures.cells
        ]
        return limited[0] if limited else judged_by(self._costs)

    def _tables(self) -> list[list[list[str]]]:
        more = [*self._coverage_tables(), *self._segment_tables()]
        if self.stages:
            more.insert(0, stage_table(self.stages, self._rule._action_names()))
        return [self._count_table(), self._measure_table(), *more]

    def _coverage_tables(self) -> list[list[list[str]]]:
        return [by_class.class_lines(self._figures, self.confidence)] if self.class_coverage else []

    def _segment_tables(self) -> list[list[list[str]]]:
        return [segment_table(self.by, self._judged_by, self.confidence)] if self.by else []

    def _on_the_log(self, chosen: Chosen) -> Iterator[str]:
        exact = [
            MEASURES[n]
            for n in ("error", "ppv", "npv")
            if getattr(self, n) is not None and self._figures.is_plain_sample(n)
        ]
        named = ", ".join(["abstention", *exact])
        labelled = round(chosen.chosen.sum()) - self.pending
        text = f"{labelled:,} of the {self.rows:,} rows have a label that counts."
        if not self._outcomes.grouped:
            text += f" The intervals for {named} are exact, and the others approximate."
        yield text
        if self.pending:
            yield self._on_pending()
        names = np.array(self._rule._action_names())
        if self._figures.unknown.any():
            yield (
                f"The labels do not stand for the rows given "
                f"{listed(names[self._figures.unknown].tolist())}, "
                "so the figures that depend on those are unknown. Audit a share of every answer."
            )
        elif self._figures.blind.any():
            unaudited = listed(names[self._figures.blind].tolist())
            yield f"No row given {unaudited} was audited, so any errors among them go unseen."

    def _on_pending(self) -> str:
        text = (
            f"{pending_text(self.pending)} The values take them to be like the labelled rows, and "
            "the intervals hold whatever they turn out to be."
        )
        if not self._figures.is_widened("error", self.confidence):
            return text
        if self._complete_until is None:
            return f"{text} For narrower ones, end the log earlier (--time, --until)."
        day = printable(str(self._complete_until))
        return f"{text} The last day that is fully labelled is {day}: give until (--until {day})."

    def _on_saving(self, saving: Saving) -> str:
        unit = "cost" if self._costs else "errors"
        text = (
            f"The saving is the other rule's {unit} per row, less this one's. These can differ on "
            f"{counted(saving.disagreements, 'row')}, of which {saving.labelled:,} have a label."
        )
        if saving.value is None:
            text += " Some ways of differing have no label, so only an interval can be given."
        if not (self._costs and self._costs._prices_abstention):
            text += " Abstention has no price, so it counts as free."
        return text

    @property
    def _few_rows_decide(self) -> bool:
        """Whether one more dear error would raise the cost by over a quarter."""
        costs, total = self._costs, float(self._outcomes.sums[2].sum())
        uneven = bool(costs) and (bool(cost_columns(costs)) or self._outcomes.weighted)
        return uneven and self.cost is not None and max(self._figures.unseen("cost")) > total / 4

    def _count_table(self) -> list[list[str]]:
        if self.class_coverage:
            return by_class.length_lines(self._figures)
        totals = self._outcomes.sums[0].sum(axis=0)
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
        answers, abstained = self.counts[:, :-1], self.counts[:, -1]
        others = answers.shape[0] - answers.shape[1]  # classes that the rule never answers
        right = np.pad(answers.diagonal(), (0, others))
        wrong = (answers * self._rule._judging.wrong).sum(axis=1)
        lines = zip(
            self._rule._judging.class_names(),
            self._precisions() + [None] * others,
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
        costs = self._costs
        priced = ["cost" if costs._prices_abstention else "cost_per_answer"] if costs else []
        wanted = {*priced, *self._rule._judging.shown}
        goal = self._rule._goal
        if isinstance(goal, Target) and "overall_error" in goal._limits:
            wanted.add("overall_error")
        return [name for name in MEASURES if name in wanted]

    def _measure_table(self) -> list[list[str]]:
        rows = [["", "value", f"{percent(self.confidence)} interval"]]
        for name in self._measures():
            ends = span(name, self.intervals[name])
            rows.append([MEASURES[name], show(name, getattr(self, name)), ends])
        if self._paired:
            rows.append(
                ["saving per row", amount(self.saving), span("cost", self._paired.interval)]
            )
        return rows

    def _footnotes(self) -> list[str]:
        notes, grouped = [], self._outcomes.grouped
        if self._outcomes.biased:
            notes.append(BIASED)
        elif self._outcomes.chosen:
            notes += self._on_the_log(self._outcomes.chosen)
        elif self._outcomes.graded:
            notes.append(
                "Answers are graded, so each is wrong in part, and the intervals are approximate."
            )
        elif self._outcomes.weighted:
            notes.append(
                "Rows are weighted, so the intervals are approximate: they treat weights as "
                "sampling weights, and use the effective number of rows."
            )
        elif self._outcomes.expected:
            notes.append(
                "These are a randomized rule's expected values; intervals are approximate."
            )
        elif self._costs and not grouped:
            notes.append("The rates' intervals are exact; the cost's is approximate.")
        if self._outcomes.class_weight is not None:
            notes.append(self._on_prevalence(self._outcomes.class_weight))
        if grouped:
            notes.append(
                f"The rows come in {counted(grouped.units, 'group')}. The figures pool their rows, "
                "and the intervals, which are approximate, allow for a group's rows being alike."
            )
        if self._paired:
            notes.append(self._on_saving(self._paired))
        return [*notes, *self._cautions()]

    def _on_prevalence(self, class_weight: tuple[float, float]) -> str:
        weighted = self.counts.sum(axis=1)
        own = weighted / class_weight
        return (
            f"The figures are reweighted to a prevalence of {percent(weighted[1] / weighted.sum())}"
            f", where the rows have {percent(own[1] / own.sum())}. It is the rule's own, unless "
            "prevalence (--prevalence) gives another."
        )

    def _sides(self) -> list[str]:
        """Which class is positive, and so what the two errors are and what they cost."""
        if not self._rule._judging.sides:
            return []
        (negative, positive), costs = map(shown, self.classes), self._costs
        if costs is None or costs.false_negative is None:
            return [f"The positive class is {positive}."]
        fn, fp = (printable(str(tidy(c))) for c in (costs.false_negative, costs.false_positive))
        return [
            f"The positive class is {positive}. Answering {negative} for it costs {fn}, and the "
            f"opposite error {fp}."
        ]

    def _cautions(self) -> list[str]:
        notes = self._sides()
        if self._few_rows_decide:
            unseen = max(self._figures.unseen("cost")) / float(self._outcomes.sums[0].sum())
            notes.append(
                "A few rows decide the cost: one more error, of the most expensive kind possible, "
                f"would add {amount(unseen, 2)} to the cost per row. Go by the interval."
            )
        if self.class_coverage:
            notes.append(by_class.worst_class(self._figures))
        if self.missing:
            notes.append(f"{self.missing:,} of the abstentions are rows with no score.")
        if self.overflow:
            certified = confidence_of(self._rule._goal) is not None
            notes.append(overflow_remark(self.overflow, certified))
        if self.unseen:
            notes.append(unseen_note(self.unseen).text)
        if self.by:
            notes.append(worst_segment(self.by, self._judged_by))
        return notes
