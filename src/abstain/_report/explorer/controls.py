"""The family of rules among which a page's controls choose."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import Any

import numpy as np

from abstain._report.evidence import Evidence, costs_on
from abstain._report.explorer.groups import Part
from abstain._report.names import clipped
from abstain._report.privacy import MOST_CUTS, Cells
from abstain._rows.base import Rows
from abstain._rows.in_memory import MemoryRows
from abstain._rules.kinds.gate import constant_gate
from abstain._rules.kinds.window import Window
from abstain._rules.rule import Rule
from abstain._rules.saving.record import Record
from abstain._types import Ints
from abstain.curves._scored import tallied

MOST_PARTS = 100


class Controls:
    """A window or a gate on the leading score. A subclass in `kinds/` offers another family.

    Attributes:
        is_segmented: Whether a goal other than a budget holds in each part.
        fitted_slots: What the page fills in under `fitted` in the rule's file.
    """

    is_segmented = False
    fitted_slots: tuple[str, ...] = ("goal", "method", "shares")

    def __init__(self, evidence: Evidence) -> None:
        self.evidence = evidence
        self.rule = evidence.rule

    def why_absent(self) -> str | None:
        """Why the page has no controls, if it has none."""
        evidence = self.evidence
        if evidence.is_partial:
            return "the labels do not stand for all of the cases"
        if evidence.no_controls:
            return evidence.no_controls
        if costs_on(evidence.view, evidence.costs) != evidence.costs:
            return "costs for each class would change which class is answered"
        if self.obstacle():
            return self.obstacle()
        if not all(cells.is_enough for _, cells in self.cells.values()):
            return "the cases are so few that the controls would give single ones away"
        return None

    @cached_property
    def cells(self) -> dict[Any, tuple[Rows, Cells]]:
        """Each part's rows and their cells. Parts with too few rows join the one called `None`."""
        evidence, split = self.evidence, self.split()
        if split is None:
            rows = self.rule._model_rows(evidence.rows, evidence.view.model)
            return {None: (rows, evidence.cells())}
        rest = [split.pop(None, np.zeros(0, np.intp))]
        found = {}
        for key, index in split.items():
            own = self._cells_of(key, index)
            if own and own[1].is_enough:
                found[key] = own
            else:
                rest.append(index)
        others = self._cells_of(None, np.concatenate(rest))
        while found and others and not others[1].is_enough:
            smallest = min(found, key=lambda key: len(split[key]))
            del found[smallest]
            rest.append(split[smallest])
            others = self._cells_of(None, np.concatenate(rest))
        return found | ({None: others} if others else {})

    def _cells_of(self, key: Any, index: Ints) -> tuple[Rows, Cells] | None:
        if not len(index):
            return None
        evidence, whole = self.evidence, self.weighted_rows
        rows = self.rule._model_rows(whole.take(index), 0)
        if not len(rows):
            return None
        full = tallied(rows, evidence.costs, evidence.view.lower_is_positive)
        most = max(MOST_CUTS * len(index) // len(whole), 10)
        counts = rows.row_counts(full.plain)
        return rows, evidence.privacy.cells(full, counts, self.saved_thresholds(key), most)

    def saved_thresholds(self, key: Any) -> Sequence[float]:
        """Where the saved rule cuts a part."""
        return ()

    def lost_columns(self) -> list[str]:
        """What the saved rule reads, and a chosen one does not."""
        rule, kept = self.rule, self.score_columns()
        is_narrowed = rule.score_columns and not rule._reads.classes
        scores = [rule.score_columns[at] for at in rule._reads.used if is_narrowed]
        return [clipped(name) for name in (*scores, *rule._reads.columns) if name not in kept]

    def obstacle(self) -> str | None:
        """What puts this rule beyond the family."""
        return "the rule goes by every class's score" if self.rule._reads.classes else None

    def notes(self) -> Iterator[str]:
        """How the figures of the controls differ from those of the first screen."""
        if self.evidence.evaluation.missing:
            yield "Cases without a score go to review, and count against a limit on it."
        if self.is_segmented:
            yield "A limit on review alone is shared, and any other goal holds in each segment."
        if self.evidence.queue.capacity is not None:
            yield "Neither rule goes through the queue here."
        if self.evidence.rows.log:
            yield "Both are measured on the labelled cases alone, by their label weights."

    def family(self) -> str:
        """The family in words."""
        what = "gate" if self.evidence.is_gated else "pair of thresholds"
        return f"{what} on {clipped(self.evidence.view.name)}"

    def holds_saved_rule(self) -> bool:
        """Whether the saved rule is of the family, and so cannot beat its best."""
        return self.is_of_family(self.rule)

    def is_of_family(self, rule: Rule) -> bool:
        """Whether a rule is of the kind that each part gets."""
        return type(rule) is type(self.blank())

    def split(self) -> dict[Any, Ints] | None:
        """Where the rows are of each part with its own thresholds; `None` if all share them."""
        return None

    @cached_property
    def weighted_rows(self) -> MemoryRows:
        """The rows that count, for `split` to share out."""
        rows = self.evidence.rows
        assert isinstance(rows, MemoryRows)
        return rows.reweighted().with_weight()

    def part_name(self, part: Part) -> str | None:
        """What the page calls a part; `None` for one that holds all the rows."""
        return None

    def label_name(self, label: Any) -> str:
        """A label as the script quotes it."""
        return clipped(repr(self.evidence.names.given.get(label, label)))

    def score_columns(self) -> Sequence[str]:
        """The columns that a chosen rule reads."""
        model = self.evidence.view.model
        return self.rule.score_columns[model : model + 1]

    def blank(self) -> Rule:
        """The window or the gate that always abstains."""
        lower = self.evidence.view.lower_is_positive
        if self.evidence.is_gated:
            return constant_gate(False, lower)._with(verdicts=self.rule._judging.classes)
        return Window(-math.inf, math.inf, labels=self.rule.labels, lower_is_positive=lower)

    def slots(self, part: int) -> dict[str, str]:
        """The keys of `blank`'s file that the page fills in for a part."""
        first, second, single = (f"\0{name} {part}" for name in ("first", "second", "single"))
        if self.evidence.is_gated:
            return {"threshold": second}
        if self.evidence.view.lower_is_positive:
            first, second = second, first
        return {"lower": first, "upper": second, "guess_from": single}

    def content(self, parts: Sequence[Part], record: Record) -> dict[str, Any]:
        """A chosen rule's file, with a slot for each threshold."""
        return self.blank()._with(self.score_columns(), record=record).to_dict() | self.slots(0)

    def flags(self) -> list[str]:
        """The words of `abstain fit` that name the scores and choose this family."""
        evidence, rows = self.evidence, self.evidence.rows
        words = ["--score", *(self.score_columns() or ["SCORE"])]
        if evidence.is_gated:
            words += ["--kind", "gate"]
        words += ["--graded"] if rows.graded else ["--positive", str(rows.classes[1])]
        if evidence.view.lower_is_positive:
            words.append("--lower-is-positive")
        if evidence.evaluation.missing and not rows.in_place and self.rule._reads.width == 1:
            words.append("--abstain-unscored")
        return words
