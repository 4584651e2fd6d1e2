"""What a goal and a method deliver on rows that they were not fitted on."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from functools import cached_property
from html import escape
from typing import Any

from abstain._assess.figures import MEASURES, show
from abstain._assess.held_out import HeldOut
from abstain._assess.influence import Part
from abstain._assess.intervals import Interval
from abstain._assess.measures import Evaluation
from abstain._fit.problem import Problem
from abstain._goals.limits import (
    FLOORS,
    SIDED,
    Goal,
    Target,
    costs_of,
    seeks_total_cost,
    spend_limit_of,
)
from abstain._rules.policy import Constant
from abstain._rules.saving.fields import bound_to_json
from abstain._rules.saving.goal_format import goal_to_dict
from abstain._text import counted, percent, printable, table, wrapped
from abstain._validation.folds import Folds


class CrossValidation(HeldOut):
    """An `Evaluation` in which every row was decided by a rule fitted on the other folds.

    It has all of an evaluation's measures and `intervals`, and these besides.

    Attributes:
        goal: What the rules were fitted for.
        method: How they were fitted. `"auto"` chooses one method on all the rows, for every fold.
        cv: The number of folds.
        infeasible: The folds, counted from 0, for which no rule met the goal. Their rows count
            as abstentions.
        thresholds: Each fitted number by name, with its value in each fold (`None` if absent).
        baselines: The evaluations of the best single `"threshold"` and of the best `"constant"`
            rule, fitted and judged on the same folds. With several scores, the first is the
            best rule of the same kind that never abstains. For short lists they are the top class
            alone, and the best lists of one length. With `by` there is also the `"pooled"` rule,
            one for all the segments, unless no fold has one that meets the goal.
        measure: The measure in which `savings` are stated: `"cost"` if the goal prices
            abstention or allows none, else `"cost_per_answer"`, or `"error"` if it has no costs.
            For short lists with a `Target` it is `"mean_length"`.
    """

    def __init__(
        self,
        problem: Problem,
        folds: Folds,
        parts: Sequence[Part],
        baselines: Mapping[str, Sequence[Part]],
        confidence: float,
    ) -> None:
        costs, rows, groups = costs_of(problem.goal), folds.held_out, folds.units
        self._folds = folds
        super().__init__(rows, parts, costs, confidence, groups)
        self.goal, self.method, self.cv = (
            problem.goal,
            problem.kind.method_name(problem.method),
            len(parts),
        )
        self.infeasible = tuple(
            fold for fold, part in enumerate(parts) if isinstance(part.rule, Constant)
        )
        fitted = [part.rule._thresholds for part in parts]
        self.thresholds: dict[str, tuple[float | None, ...]] = {
            name: tuple(fold.get(name) for fold in fitted) for found in fitted for name in found
        }
        self._baselines = {
            name: HeldOut(rows, theirs, costs, confidence, groups)
            for name, theirs in baselines.items()
        }
        for own in (self, *self._baselines.values()):  # a splitter may test a row several times
            own.rows, own.counts = folds.distinct, own.counts * (folds.distinct / len(rows))
        self._split_by_segment()
        if "pooled" in self._baselines:
            self._baselines["pooled"]._split_by_segment()
        self.measure = "cost" if seeks_total_cost(self.goal) else "cost_per_answer"
        if costs is None:
            self.measure = "error"
        if self.class_coverage and isinstance(self.goal, Target):
            self.measure = "mean_length"
            del self._baselines["threshold"]  # one class alone is shorter, and ignores the limit
        self.baselines: dict[str, Evaluation] = {**self._baselines}

    @property
    def savings(self) -> dict[str, float | None]:
        """For each baseline, its `measure` minus the rule's. Above zero, the rule is better."""
        return {name: saving and saving[0] for name, saving in self._savings.items()}

    @property
    def saving_intervals(self) -> dict[str, Interval | None]:
        """An approximate interval for each saving, from the differences row by row."""
        return {name: saving and saving[1] for name, saving in self._savings.items()}

    def to_dict(self) -> dict[str, Any]:
        """The result as JSON values."""
        return super().to_dict() | {
            "goal": goal_to_dict(self.goal),
            "method": self.method,
            "cv": self.cv,
            "infeasible": list(self.infeasible),
            "thresholds": {
                name: [value and bound_to_json(value) for value in values]
                for name, values in self.thresholds.items()
            },
            "baselines": {name: baseline.to_dict() for name, baseline in self.baselines.items()},
            "measure": self.measure,
            "savings": self.savings,
            "saving_intervals": {
                k: ends and list(ends) for k, ends in self.saving_intervals.items()
            },
        }

    def __str__(self) -> str:
        tables = map(table, self._tables())
        notes = map(wrapped, self._footnotes())
        return "\n\n".join([self._heading(), *tables, "\n".join(notes)])

    def __repr__(self) -> str:
        return super().__repr__().replace("Evaluation(", f"CrossValidation(cv={self.cv}, ", 1)

    def _repr_html_(self) -> str:
        return f"<p><strong>{escape(self._heading())}</strong></p>{super()._repr_html_()}"

    @cached_property
    def _savings(self) -> dict[str, tuple[float, Interval] | None]:
        return {
            name: self._saving(baseline, self.measure, self.confidence)
            for name, baseline in self._baselines.items()
        }

    def _measures(self) -> list[str]:
        if self.class_coverage:
            return super()._measures()
        limited = self.goal._limits if isinstance(self.goal, Target) else ()
        judging = self._rule._judging
        usual = set(judging.shown) - set(SIDED)
        wanted = {self.measure, *usual, *limited} & set(judging.measures)
        return [name for name in MEASURES if name in wanted]

    def _name(self, baseline: str) -> str:
        if baseline == "pooled":
            return "pooled rule"
        threshold, constant = self._rule._judging.baseline_names
        if baseline == "constant":
            return constant
        if self.class_coverage:
            return threshold
        single = len(self._rows.scores) == 1 and self._rule._judging.sides
        return "best single threshold" if single else "best rule that always answers"

    def _heading(self) -> str:
        folds = counted(self.cv, "fold") + self._folds.scheme
        heading = f"On held-out rows ({self.rows:,} rows in {folds}, method {self.method}):"
        if not self.infeasible:
            return heading
        return (
            f"{heading}\nNo rule met the goal in {len(self.infeasible)} of the {self.cv} folds; "
            "their rows count as abstentions below."
        )

    def _tables(self) -> list[list[list[str]]]:
        tables = [self._measure_table(), self._baseline_table(), self._threshold_table()]
        return [
            rows
            for rows in (*tables, *self._coverage_tables(), *self._segment_tables())
            if len(rows) > 1
        ]

    def _baseline_table(self) -> list[list[str]]:
        measure = self.measure
        rows = [["against", MEASURES[measure], "saving", f"{percent(self.confidence)} interval"]]
        for name, saving in self._savings.items():
            value = show(measure, getattr(self.baselines[name], measure))
            ends = " to ".join(show(measure, end) for end in (saving[1] if saving else ()))
            rows.append([self._name(name), value, show(measure, self.savings[name]), ends])
        return rows

    def _threshold_table(self) -> list[list[str]]:
        rows = [["across folds", "least", "median", "most"]]
        for name, values in self.thresholds.items():
            found = sorted(value for value in values if value is not None)
            spread = found[0], found[len(found) // 2], found[-1]
            digits = next(
                d for d in range(4, 18) if len({f"{v:.{d}g}" for v in spread}) == len({*spread})
            )
            rows.append([printable(name), *(f"{value:.{digits}g}" for value in spread)])
        return rows

    def _footnotes(self) -> list[str]:
        notes = []
        for name, ends in self.saving_intervals.items():
            if name == "pooled" and isinstance(self.goal, Target):
                notes.append(self._beside_pooled(self.goal))
            elif name == "pooled" and ends and ends[0] > 0:
                notes.append("The segments pay: they do better than the pooled rule.")
            elif ends and ends[0] <= 0 and _misses(self.goal, self._baselines[name]):
                notes.append(f"The {self._name(name)} is no alternative: it misses the goal.")
            elif ends and ends[1] < 0:
                notes.append(f"The rule does worse than the {self._name(name)}.")
            elif ends and ends[0] <= 0 < ends[1]:
                notes.append(f"The saving over the {self._name(name)} is within noise.")
        weights = ", and treat weights as sampling weights" if self._outcomes.weighted else ""
        return [*notes, f"The intervals are approximate{weights}.", *self._cautions()]

    def _beside_pooled(self, target: Target) -> str:
        """Under a target, segments do not save: they keep the limits where one rule would not."""
        pooled = self._baselines["pooled"]
        theirs, mine = (sum(_misses(target, own) for own in r.by.values()) for r in (pooled, self))
        return (
            f"The pooled rule abstains on {percent(pooled.abstention)} and clearly misses the "
            f"target in {theirs:,} of {counted(len(self.by), 'segment')}. This rule abstains on "
            f"{percent(self.abstention)} and clearly misses it in {mine:,}."
        )


def _misses(goal: Goal, result: Evaluation) -> bool:
    """Whether a measure's whole interval is on the wrong side of its limit."""
    limits = goal._limits if isinstance(goal, Target) else {}
    spend = spend_limit_of(goal)
    if spend is not None:
        limits = {"spend": spend}
    for name, limit in limits.items():
        value, sign = getattr(result, name, None), -1 if name in FLOORS else 1
        if value is not None and sign * value > sign * limit:
            ends = result.intervals[name]
            if ends and all(sign * end > sign * limit for end in ends):
                return True
    return False
