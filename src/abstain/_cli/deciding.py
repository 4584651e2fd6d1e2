"""Run any rule over a file's batches, counting what it does."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import partial

import numpy as np

from abstain._backends.ops import ABSTAIN
from abstain._cli.reading import require_columns
from abstain._errors import InputError, shown, warn
from abstain._io.files import FileTable
from abstain._io.files.cells import MISSING, text_of
from abstain._io.files.source import Batch
from abstain._io.table import Coded
from abstain._rows.inputs import Inputs
from abstain._rows.loading import cases_of
from abstain._rows.predicted import predicted_input
from abstain._rules.rule import Rule
from abstain._types import Floats, Ints


class FileDecider:
    """Decides batch after batch.

    Attributes:
        numbers: The positions of the columns that the rule reads: its scores, then any others.
        counts: The rows given each label so far, and last the abstentions.
        missing: How many of the abstentions lack a score.
        unpriced: How many lack a usable cost.
    """

    def __init__(
        self,
        rule: Rule,
        table: FileTable,
        score: Sequence[str],
        row_id: str | None,
        advance: Callable[[float], None],
    ) -> None:
        if not (score or rule.score_columns):
            require_columns(table, "apply RULE", score=None)
        if len(rule._members) > 1 and row_id is None:
            raise InputError(
                "This rule is randomized. Name a column with an id for each row with --row-id, "
                "so that its decisions can be repeated."
            )
        if len(rule._members) == 1 and row_id is not None:
            warn("This rule is not randomized, so --row-id has no effect.")
            row_id = None
        self._rule, self._table, self._advance = rule, table, advance
        self._given = given = rule._finder.given(score or None, table, row_id=row_id)
        try:
            self.numbers = [table.index(name) for name in given.scores.values()]
        except InputError as error:
            hint = (
                "" if score else " The rule was fitted on that column; name another with --score."
            )
            raise InputError(f"{error}{hint}") from None
        self.numbers += map(table.index, rule._reads.columns)
        labels = {**given.categories, **predicted_input(table, given.two_classes)}
        self._labels = {key: table.index(name) for key, name in labels.items()}
        self.counts = np.zeros(len(rule.labels) + 1, np.int64)
        self.missing = self.unpriced = 0

    def choose(self, batch: Batch, numbers: list[Floats]) -> Ints:
        """Each row's index into the rule's labels, or one past them for an abstention."""
        rule = self._rule
        labels = {
            key: self._ids(batch, at) if key == "row_id" else self._table.coded(batch, at)
            for key, at in self._labels.items()
        }
        columns = dict(zip(self._given.numbers, numbers, strict=True))
        inputs = Inputs(columns, labels, {}, partial(self._place, batch))
        cases = cases_of(self._given, inputs, rule._judging.classes)
        actions = rule._actions(cases)
        self.unpriced += rule._unpriced(cases)
        chosen = np.where(actions == ABSTAIN, len(rule.labels), actions.astype(np.intp))
        self.counts += np.bincount(chosen, minlength=len(self.counts))
        self.missing += rule._missing(cases, actions)
        self._advance(len(chosen))
        return chosen

    def _place(self, batch: Batch, row: int) -> str:
        return self._table.source.place(batch.lines[row])

    def _ids(self, batch: Batch, index: int) -> Coded:
        ids = tuple(text_of(cell).strip() for cell in batch.cells[index])
        for row, text in enumerate(ids):
            if text.lower() in MISSING:
                column = shown(self._table.columns[index])
                raise InputError(
                    f"The id in column {column} is missing at {self._place(batch, row)}."
                )
        known = {text: code for code, text in enumerate(dict.fromkeys(ids))}
        return Coded(np.array([known[text] for text in ids]), tuple(known), from_text=True)
