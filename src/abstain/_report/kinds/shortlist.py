"""The page for short lists: they are compared with one answer, and counted by their length."""

from __future__ import annotations

import math
from collections.abc import Iterator

import numpy as np

from abstain._assess.by_class import class_table, length_lines
from abstain._backends.ops import ABSTAIN
from abstain._goals.limits import (
    Target,
)
from abstain._report.cells import Check, Table
from abstain._report.context import price_text
from abstain._report.evidence import Evidence
from abstain._report.names import capitalised
from abstain._report.tables import unit
from abstain._rows.in_memory import MemoryRows
from abstain._rules.kinds.class_gates import ClassGates
from abstain._rules.kinds.shortlist import Shortlist
from abstain._rules.rule import Rule
from abstain._solve.tally import above, below
from abstain._text import amount, percent
from abstain._types import Floats


class ShortlistEvidence(Evidence):
    """The confidence in the class that heads each list stands for the lists' scores."""

    rule: Shortlist
    baseline: Shortlist
    baseline_title = "One answer"
    rivals_abstain = True
    limits_hold_in_parts = True
    has_charts = False
    counts_note = None
    no_controls = "short lists are chosen from every class's score"

    def charted_rule(self) -> Rule:
        labels = self.rule.labels
        gates = ClassGates([0] * len(labels), labels=labels)
        return gates._with(others=self.rule._judging.classes[len(labels) :])

    def compared_by(self) -> str:
        return "overall_error" if self.costs is None else super().compared_by()

    def aim(self) -> str:
        return "mean_length" if isinstance(self.rule.goal, Target) else super().aim()

    def candidates(self) -> list[Rule]:
        """Lists of one class. If review has a price, they are behind the best gate."""
        labels = self.rule.labels
        single = Shortlist([math.inf] * len(labels), labels=labels)
        if self.rule.error_cost is not None and self.costs and self.costs._prices_abstention:
            tally = self.models[0][1].tally
            by_cut = below(tally.costs[2]) + above(tally.costs[1])
            least = min(tally.threshold(int(by_cut.argmin())), 1.0)
            if least > 0:  # at these prices it abstains if the top probability is under `least`
                single = Shortlist(
                    labels=labels, error_cost=1, extra_cost=2, abstain_cost=1 - least
                )
        return [single._with(others=self.rule._judging.classes[len(labels) :])]

    def rival(self) -> str:
        if self.baseline_evaluation.abstention > 0 and self.measure == "cost":
            return "one answer or a review"
        return "the top class alone"

    def baseline_meaning(self) -> str:
        if self.baseline.abstain_cost is None:
            return "the class with the highest score, for every case."
        least = amount(1 - self.baseline.abstain_cost, 6)
        return f"the top class if its probability >= {least}, and otherwise a review."

    def own_prices(self) -> Iterator[str]:
        yield "A wrong answer is a list that lacks the true class."
        if self.rule.extra_cost:
            yield f"Each class after a list's first costs {price_text(self.rule.extra_cost)}."

    def few_actions(self, names: list[str], totals: Floats) -> tuple[list[str], Floats]:
        return [*names[:3], "Longer lists"], np.add.reduceat(totals, [0, 1, 2, 3, len(totals) - 1])

    def own_checks(self) -> Iterator[Check]:
        """The classes that are missed more often than the limit allows."""
        result, bound = self.evaluation, self.stated_limits.get("overall_error")
        bound = self.stated_limits.get("error") if bound is None else bound
        table = class_table(result._figures, result.confidence)
        misses = 1 - table["coverage"][: len(self.rule.labels)]
        known = np.isfinite(misses).nonzero()[0]
        if bound is None or not len(known):
            return
        is_promised = len(self.rule._thresholds) > 1
        # One threshold lets classes differ, so there only a miss beyond chance counts.
        least = misses if is_promised else 1 - table["coverage_high"]
        over = known[least[known] > bound + 1e-12]
        worst = max(over if len(over) else known, key=misses.__getitem__)
        name, share = self.names.classes(self.rule)[worst], percent(misses[worst])
        lack = f"The lists lack class {name} in {share} of its cases."
        headline = f"Class {name} is missed {share} of the time" if len(over) else ""
        if is_promised:
            status, where = ("Missed", f"{len(over):,} of") if len(over) else ("Met", "each of")
            yield Check(
                status, f"The same limit in {where} {len(known):,} classes. {lack}", headline
            )
        elif len(over):
            text = (
                f"The limit is on all cases together, and {len(over):,} of {len(known):,} classes"
            )
            yield Check("Uneven", f"{text} clearly exceed it. {lack}", headline)
        elif misses[worst] > bound:
            yield Check("Uneven", f"{lack} That could be chance.")

    def own_tables(self) -> Iterator[Table]:
        heads, *columns = length_lines(self.evaluation._figures)
        lines = [["", unit(self), "Share of cases", "Lack the true class"]]
        for name, *cells in [*zip(heads, *columns, strict=True)][1:]:
            lines.append(["Review" if name == "abstain" else capitalised(name), *cells])
        counts = self.evaluation._outcomes.sums[0] * self.evaluation._outcomes.weight_unit
        lines.append(["Total", amount(counts.sum()), "100%", amount(counts[1].sum())])
        if self.is_partial:
            lines = [line[:-1] for line in lines]
        yield Table("lengths", "How long the lists are", [lines], totalled=True)

    def by_class(self) -> Floats:
        """The outcomes of lists go by their length, so this counts from the rows."""
        rows, outcomes, judging = self.rows, self.evaluation._outcomes, self.rule._judging
        assert isinstance(rows, MemoryRows)
        actions = self.evaluation._rule._actions(rows.cases)
        missed = judging.class_of(rows.truth, actions, rows.cases)
        cost = judging.prices(self.costs).of_actions(missed, actions, rows.columns)
        # In a log, each action's labels stand for all of its rows.
        weight, whole = rows.full_weight(), outcomes.sums[0].sum(axis=0)
        labelled = np.bincount(actions % len(whole), weight, len(whole))
        weight = weight * (whole / np.where(labelled, labelled, 1))[actions]
        columns = [
            np.bincount(rows.truth, weight * each, len(judging.classes))
            for each in (1, actions == ABSTAIN, missed, cost)
        ]
        return np.array(columns, np.float64).T * np.float64(outcomes.weight_unit)
