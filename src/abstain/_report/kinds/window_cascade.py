"""The page of a cascade for two classes: it is compared with stopping at any one stage."""

from __future__ import annotations

import math
from collections.abc import Iterator
from dataclasses import replace

from abstain._errors import InfeasibleError
from abstain._goals.limits import Budget, spend_limit_of
from abstain._report.cells import Table
from abstain._report.kinds.cascade import CascadeEvidence
from abstain._rules.judging.base import stage_table
from abstain._rules.kinds.ensemble import Ensemble
from abstain._rules.kinds.window import Window
from abstain._rules.rule import Rule
from abstain._solve.window.exact import solve
from abstain.curves._scored import Scored


class WindowCascadeEvidence(CascadeEvidence):
    """A rival pays for the stages up to one, and has the best window on that one's score."""

    rule: Ensemble  # type: ignore[assignment]
    has_cost_charts = False
    counts_note = ""
    no_controls = "a cascade's thresholds must be chosen together, from every case"

    def candidates(self) -> list[Rule]:
        return [self._stopping_at(view.model, scored) for view, scored in self.models]

    def baseline_meaning(self) -> str:
        what = "taking every case as far as one stage, with its own thresholds for the same goal"
        return f"{what}. {self.baseline_sentence()}"

    def rival(self) -> str:
        if any(result.missing > self.evaluation.missing for _, result in self.rivals):
            return "the best stage that scored every case"
        return super().rival()

    def own_tables(self) -> Iterator[Table]:
        heads, *lines = stage_table(self.evaluation.stages, self.names.answers(self.rule))
        note = (
            "The first three columns are shares of all cases. The parts of a rate add up to the "
            "whole cascade's: those of the FNR are the positives that each stage misses."
        )
        heads = [head[:1].upper() + head[1:].replace("row", "case") for head in heads]
        yield Table("stages", "Each stage", [[heads, *lines]], note)

    def _stopping_at(self, stage: int, scored: Scored) -> Rule:
        goal = self.goal
        if isinstance(goal, Budget) and spend_limit_of(goal) is not None:
            goal = Budget(goal.max_abstention or 0, costs=goal.costs)
        try:
            cuts = solve(scored.tally, goal)
        except InfeasibleError:
            cuts = solve(scored.tally, Budget(0))
        window: Window = scored.rule(cuts)
        going_on = replace(window, lower=-math.inf, upper=math.inf)._with(single=0.0)
        rival = replace(self.rule, windows=[*[going_on] * stage, window], models=range(stage + 1))
        return rival._with(self.rule.score_columns, digits=6)
