"""What the rules that answer with a list of their labels share."""

from __future__ import annotations

import json
from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence
from dataclasses import replace
from itertools import pairwise
from typing import TYPE_CHECKING, Any, NoReturn

import numpy as np

from abstain._backends.ops import ABSTAIN, Ops
from abstain._errors import InputError
from abstain._rows.base import Cases
from abstain._rows.given import Given
from abstain._rules.deciding.lists import Lists
from abstain._rules.deciding.queue import Queue
from abstain._rules.interface import Value
from abstain._rules.rule import Rule
from abstain._types import Array, Ints


class Listing(Rule, ABC):
    """Such a rule decides on arrays alone: it supplies `_compute` and `_entries`, not `_act`."""

    if TYPE_CHECKING:

        def decide(self, y_score: Any = None, **options: Any) -> Lists: ...

    @abstractmethod
    def _compute(self, cases: Cases, value: Value) -> Array:
        """Each row's decision, guess or priority. A decision says only how the row is counted."""

    @abstractmethod
    def _entries(self, cases: Cases) -> tuple[Ints, Ints]:
        """The row and the label's index for every entry of the best lists, in their order."""

    def _act(self, ops: Ops, cases: Cases) -> NoReturn:
        raise InputError(
            f"A {self._kind} rule answers with lists, so it cannot be written as SQL or ONNX, or "
            "run on a lazy frame. Use decide, assign on a frame in memory, or abstain apply, which "
            "reads a file of any size."
        )

    _guess = _priority = _act

    def _given(
        self, y_score: Any, data: Any, queue: Queue, every: bool = False, **categories: Any
    ) -> Given:
        if len(set(queue.rates or ())) > 1:
            raise InputError("audit takes one share for lists, not a share for each label.")
        return replace(super()._given(y_score, data, queue, every, **categories), in_memory=True)

    def _decisions(self, cases: Cases, queue: Queue) -> Lists:
        return Lists._of(super()._decisions(cases, queue), *self._entries(cases))

    def _written(self, pieces: Iterable[Cases], actions: Ints) -> tuple[Ints, Sequence[Any]]:
        """The values are the distinct lists, as JSON text."""
        known: dict[tuple[int, ...], int] = {}
        parts = [np.empty(0, np.int32)]
        for cases in pieces:
            rows, indices = self._entries(cases)
            entries = indices.tolist()
            ends = rows.searchsorted(np.arange(len(cases) + 1)).tolist()
            lists = (tuple(entries[start:end]) for start, end in pairwise(ends))
            numbers = (known.setdefault(each, len(known)) for each in lists)
            parts.append(np.fromiter(numbers, np.int32))
        codes = np.concatenate(parts)
        codes[actions == ABSTAIN] = len(known)
        names = [json.dumps(label, ensure_ascii=False, default=str) for label in self.labels]
        return codes, [f"[{', '.join(names[index] for index in each)}]" for each in known]
