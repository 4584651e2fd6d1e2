"""The page for several labels: items are ranked by their risk, and errors are told by label."""

from __future__ import annotations

from collections.abc import Iterator

from abstain._backends.ops import ABSTAIN
from abstain._report.cells import Table, ratio
from abstain._report.evidence import Evidence
from abstain._report.names import clipped
from abstain._rows.in_memory import MemoryRows
from abstain._rules.kinds.multilabel import Multilabel

_MOST_LINES = 50


class MultilabelEvidence(Evidence):
    """The baseline gives the same lists, and never abstains."""

    rule: Multilabel
    has_cost_charts = False
    no_controls = "the rule goes by every label's score"

    def own_prices(self) -> Iterator[str]:
        yield "An answer is wrong if any of its labels is."
        if self.costs:
            yield "Each wrong label is paid for, and a review once for the whole case."

    def own_tables(self) -> Iterator[Table]:
        rows = self.rows
        assert isinstance(rows, MemoryRows)
        if self.is_partial:
            return
        is_reviewed = self.evaluation._rule._actions(rows.cases) == ABSTAIN
        listed = self.rule._judging.answers(rows.cases) & ~is_reviewed[:, None]
        weight = rows.full_weight()
        applies = weight @ rows.truth
        reviewed = (weight * is_reviewed) @ rows.truth
        found = weight @ (rows.truth * listed)
        missed = (applies - reviewed - found).clip(0)
        given = weight @ listed
        lines = [["", "Applies", "Listed", "Reviewed", "Missed", "Listed rightly"]]
        for at in (-missed).argsort(kind="stable")[:_MOST_LINES]:
            name = clipped(self.rule.labels[at])
            fates = [ratio(each[at], applies[at]) for each in (found, reviewed, missed)]
            precision = ratio(found[at], given[at])
            lines.append([name, ratio(applies[at], weight.sum()), *fates, precision])
        note = (
            "“Listed”, “Reviewed” and “Missed” are shares of the cases to which the label applies. "
            "The last column is a share of the lists that hold it. The most missed come first."
        )
        yield Table("labels", "What became of each label", [lines], note)
