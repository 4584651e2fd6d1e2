"""The controls for many classes: one gate on the confidence, or one for each best class."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from abstain._goals.limits import (
    Target,
)
from abstain._report.explorer.controls import MOST_PARTS, Controls
from abstain._report.explorer.groups import Part
from abstain._rules.kinds.class_gates import ClassGates
from abstain._rules.saving.record import Record
from abstain._types import Ints


class ClassControls(Controls):
    """A part's key is the index of its best class, or `None` for classes that share a gate."""

    rule: ClassGates
    fitted_slots = ("goal", "method")

    @property
    def is_shared(self) -> bool:
        return len(set(self.rule.thresholds)) == 1

    def obstacle(self) -> str | None:
        goal = self.evidence.goal
        if self.rule.error_costs is not None:
            return "costs for each class decide which class is answered"
        if isinstance(goal, Target) and goal.ppv is not None:
            return "a limit on each class's precision needs a full fit"
        if not self.is_shared and len(self.rule.labels) > MOST_PARTS:
            return f"the rule has more than {MOST_PARTS} thresholds"
        return None

    def family(self) -> str:
        return "gate that all classes share" if self.is_shared else "set of gates by class"

    def holds_saved_rule(self) -> bool:
        return True

    def split(self) -> dict[Any, Ints] | None:
        if self.is_shared:
            return None
        best = self.rule._compute(self.weighted_rows.cases, "guess")
        return {k: (best == k).nonzero()[0] for k in np.unique(best[best >= 0]).tolist()}

    def saved_thresholds(self, key: Any) -> Sequence[float]:
        return () if key is None else [self.rule.thresholds[key]]

    def part_name(self, part: Part) -> str | None:
        if part.key is None:
            return None if self.is_shared else "any other class"
        return self.label_name(self.rule.labels[part.key])

    def content(self, parts: Sequence[Part], record: Record) -> dict[str, Any]:
        content = self.rule._with(record=record).to_dict()
        for at, part in reversed([*enumerate(parts)]):  # the part of all other classes comes last
            for index in range(len(self.rule.labels)) if part.key is None else [part.key]:
                content["thresholds"][index] = f"\0second {at}"
        return content

    def flags(self) -> list[str]:
        rule, words = self.rule, []
        for name in rule.score_columns or ["SCORE"] * len(rule.labels):
            words += ["--score", name]
        words += ["--kind", "multiclass", "--classes", ",".join(map(_in_list, rule.labels))]
        if rule.gate_on != "probability":
            words += ["--gate-on", rule.gate_on]
        if not self.is_shared:
            words.append("--per-class")
        return words


def _in_list(label: Any) -> str:
    text = str(label)
    is_plain = text == text.strip() and not {",", '"'} & set(text)
    return text if is_plain else '"' + text.replace('"', '""') + '"'
