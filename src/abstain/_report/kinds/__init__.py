"""The pages that differ from the usual one. A kind that is not entered here gets the usual one."""

from __future__ import annotations

from abstain._report.evidence import Evidence
from abstain._report.explorer.controls import Controls
from abstain._report.kinds.cascade import CascadeEvidence
from abstain._report.kinds.class_gates import ClassControls
from abstain._report.kinds.multilabel import MultilabelEvidence
from abstain._report.kinds.segments import SegmentControls, SegmentsEvidence
from abstain._report.kinds.shortlist import ShortlistEvidence
from abstain._report.kinds.window_cascade import WindowCascadeEvidence
from abstain._rules.rule import Rule

Page = tuple[type[Evidence], type[Controls]]

_PAGES: dict[str, Page] = {
    "cascade": (CascadeEvidence, Controls),
    "class_gates": (Evidence, ClassControls),
    "multilabel": (MultilabelEvidence, Controls),
    "segments": (SegmentsEvidence, SegmentControls),
    "shortlist": (ShortlistEvidence, Controls),
}


def page_for(rule: Rule) -> Page:
    """The classes that measure a rule for its page, and that make its controls."""
    if rule._judging.sides and "spend" in rule._judging.shown:
        return WindowCascadeEvidence, Controls
    return _PAGES.get(rule._kind, (Evidence, Controls))
