"""A list of labels for each row."""

from __future__ import annotations

from itertools import pairwise
from typing import Any

import numpy as np

from abstain._rules.deciding.decisions import Decisions
from abstain._types import Array, Bools, Ints


class Lists(Decisions):
    """`Decisions` that are for each row a list of the rule's labels, or an abstention.

    Examples:
        >>> from abstain import Shortlist
        >>> lists = Shortlist([0.2] * 3, labels=["a", "b", "c"]).decide([[0.3, 0.6, 0.1]])
        >>> lists.to_list(), lists.mask.tolist()
        ([['b', 'a']], [[True, True, False]])
    """

    __slots__ = ("_classes", "_rows")
    _rows: Ints
    _classes: Ints

    @classmethod
    def _of(cls, lengths: Decisions, rows: Ints, classes: Ints) -> Lists:
        """From each list's length, and the entries of every row's best list in order."""
        lists = cls(lengths._actions, lengths._labels, lengths._missing, lengths._compute)
        lists._known, lists._overflow = lengths._known, lengths._overflow
        lists._rows, lists._classes = rows, classes
        return lists

    @property
    def mask(self) -> Bools:
        """Rows x classes: whether each class is listed. A row that abstained lists none."""
        mask = np.zeros((len(self), len(self._labels)), dtype=bool)
        mask[self._rows, self._classes] = True
        mask[self.abstained] = False
        return mask

    @property
    def guess(self) -> Lists:
        """The lists if nobody could review. They abstain only without usable scores."""
        return Lists._of(super().guess, self._rows, self._classes)

    def fill(self, label: Any) -> Array:
        """An array of the lists, each in its rule's order, with `label` for an abstention."""
        names = [*map(self._labels.__getitem__, self._classes.tolist())]
        ends = pairwise(self._rows.searchsorted(np.arange(len(self) + 1)).tolist())
        rows = zip(ends, self.abstained.tolist(), strict=True)
        lists = (label if abstained else names[a:b] for (a, b), abstained in rows)
        return np.fromiter(lists, dtype=object, count=len(self))

    def to_list(self) -> list[Any]:
        """The lists, with `None` for an abstention."""
        return list(self.fill(None))

    def __repr__(self) -> str:
        lengths = np.bincount(self._rows, minlength=len(self))[~self.abstained]
        mean = f"mean length: {lengths.mean():.3g}, " if len(lengths) else ""
        return f"<Lists on {len(self):,} rows; {mean}abstained: {len(self) - len(lengths):,}>"
