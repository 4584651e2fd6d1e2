"""The page for a rule with segments, whose controls choose thresholds for each."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from abstain._assess.evaluate import measure
from abstain._assess.figures import show
from abstain._report.evidence import Evidence
from abstain._report.explorer.controls import MOST_PARTS, Controls
from abstain._report.explorer.groups import Part
from abstain._report.names import clipped
from abstain._rows.in_memory import MemoryRows
from abstain._rules.kinds.segments import Segments, categories_of
from abstain._rules.rule import Rule
from abstain._rules.saving.record import Record
from abstain._text import percent


class SegmentsEvidence(Evidence):
    """The baseline has one threshold for all segments."""

    rule: Segments
    limits_hold_in_parts = True

    def baseline_meaning(self) -> str:
        shared = "" if self.is_gated else " that all segments share"
        return f"{self.rival()}{shared}. {self.baseline_sentence()}"

    def segments_remark(self, by: str) -> str:
        if self.rule.certificate or self.queue.capacity is not None:
            return ""
        [pooled] = measure([self.rule.default], self.rows, self.costs)
        return (
            " With the default rule for every segment, the last line would be "
            f"{percent(pooled.abstention)} and {show(by, getattr(pooled, by))}."
        )


class SegmentControls(Controls):
    """A part's key is its category, or `None` for the rows that have none."""

    rule: Segments
    is_segmented = True

    def obstacle(self) -> str | None:
        rows = self.evidence.rows
        assert isinstance(rows, MemoryRows)
        if max(len(self.rule.rules), len(categories_of(rows.cases).values)) > MOST_PARTS:
            return f"there are more than {MOST_PARTS} segments"
        return None

    def family(self) -> str:
        return f"set of {'gates' if self.evidence.is_gated else 'thresholds'} by segment"

    def holds_saved_rule(self) -> bool:
        return self.is_of_family(self.rule.default)

    def split(self) -> dict[Any, MemoryRows]:
        rows = self.weighted_rows()
        return {key: rows.take(index) for key, index in categories_of(rows.cases).groups()}

    def part_name(self, part: Part) -> str:
        return "any other segment" if part.key is None else clipped(repr(part.key))

    def content(self, parts: Sequence[Part], record: Record) -> dict[str, Any]:
        """A segment that is not among the rows keeps its thresholds, as does the default."""
        saved, blank, columns = self.rule, self.blank(), self.score_columns()

        def bare(rule: Rule) -> Rule:
            return (rule if self.is_of_family(rule) else blank)._with(columns, record=Record())

        seen = {part.key: bare(blank) for part in parts if part.key is not None}
        replaced = {id(saved._in_segment(key)) for key in seen}
        kept = {key: bare(rule) for key, rule in saved.rules.items() if id(rule) not in replaced}
        rule = Segments(seen | kept, bare(saved.default), column=self._column())
        content = rule._with(columns, record=record).to_dict()
        for at, part in enumerate(parts):  # the part of rows without a segment comes last
            own = content["default"] if part.key is None else content["segments"][at]["rule"]
            own |= self.slots(at)
        return content

    def flags(self) -> list[str]:
        return [*super().flags(), "--by", self._column() or "SEGMENT"]

    def _column(self) -> str | None:
        rows = self.evidence.rows
        assert isinstance(rows, MemoryRows)
        columns = rows.category_columns
        return columns.get("segment") or columns.get("by") or self.rule.column
