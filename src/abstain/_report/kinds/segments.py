"""The page for a rule with segments, whose controls choose thresholds for each."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from abstain._assess.evaluate import measure_by_segment
from abstain._assess.figures import show
from abstain._assess.held_out import saving_between
from abstain._assess.measures import Evaluation
from abstain._assess.queued import replayed
from abstain._goals.limits import Target
from abstain._report.cells import Card
from abstain._report.comparison import verdict_on
from abstain._report.evidence import Evidence
from abstain._report.explorer.controls import MOST_PARTS, Controls
from abstain._report.explorer.groups import Part
from abstain._report.limits import checked_limits, limits_of
from abstain._report.names import NAMES, clipped
from abstain._report.privacy import blur
from abstain._rows.in_memory import MemoryRows
from abstain._rules.kinds.segments import Segments, categories_of
from abstain._rules.rule import Rule
from abstain._rules.saving.record import Record
from abstain._text import counted, percent
from abstain._types import Ints


class SegmentsEvidence(Evidence):
    """The baseline has one threshold for all segments."""

    rule: Segments
    limits_hold_in_parts = True

    def baseline_meaning(self) -> str:
        shared = "" if self.is_gated else " that all segments share"
        return f"{self.rival()}{shared}. {self.baseline_sentence()}"

    def own_cards(self) -> Iterator[Card]:
        """Whether the segments pay. A certified rule's default abstains, so it is no rival."""
        if self.rule.certificate or self.is_partial:
            return
        result, by = self.evaluation, self.aim()
        default = self.rule.default._with(self.rule.score_columns)
        policy, rows = replayed(default, self.rows, self.queue)
        pooled = measure_by_segment(policy, rows, self.costs, result.confidence)
        question = "Against one pooled rule for all segments"
        if isinstance(self.goal, Target):
            yield self._limits_beside(pooled, question)
            return
        paired = self.rows if self.queue.capacity is None else None
        ends = saving_between(result, pooled, by, paired)
        if self.privacy.rests_on_few(pooled):
            blur(pooled)
        mine, theirs = getattr(result, by), getattr(pooled, by)
        if ends is None or mine is None or theirs is None:
            return
        detail = (
            f"{NAMES[by]}: {show(by, mine)} with segments, against {show(by, theirs)} with the "
            f"pooled rule, which sends {percent(pooled.abstention)} to review. "
        )
        detail += verdict_on(self, by, ends, theirs)[1]
        if ends[0] > 0:
            answer = "Not yet tested" if self.fitted_here else "The segments pay"
        elif ends[1] < 0:
            answer = "The segments do worse than one rule"
        elif mine > theirs:
            answer = "The segments lose here, though within noise"
        else:
            answer = "The segments add nothing beyond noise"
        yield Card("pooled", question, answer, detail, mine > theirs)

    def _limits_beside(self, pooled: Evaluation, question: str) -> Card:
        """Under a target, segments do not save: they keep the limits where one rule would not."""
        result, limits = self.evaluation, limits_of(self.goal)
        limits.pop("abstention", None)
        mine, theirs = (
            sum(_clearly_misses(limits, side.by[key]) for key in result.by)
            for side in (result, pooled)
        )
        detail = (
            f"The pooled rule sends {percent(pooled.abstention)} to review, and clearly misses a "
            f"limit in {theirs:,} of {counted(len(result.by), 'segment')}. This rule sends "
            f"{percent(result.abstention)}, and clearly misses one in {mine:,}."
        )
        if mine < theirs:
            return Card("pooled", question, "The segments keep the limits more often", detail)
        is_worse = mine > theirs or result.abstention > pooled.abstention
        return Card("pooled", question, "The segments keep the limits no better", detail, is_worse)

    def saving_remark(self) -> str:
        return f" That includes what review saves without segments.{super().saving_remark()}"


def _clearly_misses(limits: Mapping[str, float], result: Evaluation) -> bool:
    checked = checked_limits(limits, result)
    return any(own.interval and not any(map(own.allows, own.interval)) for own in checked)


class SegmentControls(Controls):
    """A part's key is its category, or `None` for the rows that have none or a rare one."""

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

    def split(self) -> dict[Any, Ints]:
        return dict(categories_of(self.weighted_rows.cases).groups())

    def saved_thresholds(self, key: Any) -> Sequence[float]:
        own = None if key is None else self.rule._in_segment(key)
        return (own or self.rule.default)._models()[0].band or ()

    def part_name(self, part: Part) -> str:
        return "any other segment" if part.key is None else clipped(repr(part.key))

    def content(self, parts: Sequence[Part], record: Record) -> dict[str, Any]:
        """A segment that is not among the rows keeps its thresholds, as does the default."""
        saved, blank, columns = self.rule, self.blank(), self.score_columns()

        def bare(rule: Rule) -> Rule:
            return (rule if self.is_of_family(rule) else blank)._with(columns, record=Record())

        seen = {part.key: bare(blank) for part in parts if part.key is not None}
        replaced = {id(saved._in_segment(key)) for key in self.split() if key is not None}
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
