"""One option from each of several lists, under one limit: a gate for each class, for example."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from abstain._solve.families.linear import ABSTAINED, ANSWERED, Found
from abstain._solve.families.listed import Listed
from abstain._solve.families.packing import front, pack
from abstain._solve.tally import TOLERANCE
from abstain._types import Bools, Floats, Ints


class Knapsack:
    """A `Family` under one limit. Each list is totals x options: what each option adds."""

    def __init__(self, lists: Sequence[Floats]) -> None:
        self.lists = lists

    def least(
        self, keys: Sequence[Floats], limits: Sequence[Floats], answering: bool = False
    ) -> Found[list[int]] | None:
        """Ties go to the least load, or to the least abstention if that is the next key."""
        if answering:
            return self._answering(keys, limits)
        if len(limits) > 1:  # only beside a budget of zero, which leaves nothing to share out
            return self._never_abstaining(keys, limits)
        value, limit = keys[0], limits[0] if limits else 0 * keys[0]
        found = self._least(value, limit)
        if found is None or found.gap or len(keys) < 2 or keys[1] is not ABSTAINED:
            return found
        if limit @ ABSTAINED > 0 or not found.totals @ ABSTAINED:
            return found
        # A price on abstention too small to matter otherwise settles the tie.
        steps = np.abs(np.concatenate([np.diff(value @ options) for options in self.lists]))
        size = abs(value @ found.totals) or steps[steps > 0].min(initial=1.0)
        tied = self._least(value + TOLERANCE * size / (found.totals @ ABSTAINED) * ABSTAINED, limit)
        return found if tied is None or tied.gap else tied

    def _least(self, value: Floats, limit: Floats) -> Found[list[int]] | None:
        pairs = [np.array([value, limit]) @ options for options in self.lists]
        lightest = [loads.min() for _, loads in pairs]
        if sum(lightest) > 0:
            return None
        room = 1e-9 * sum(map(abs, lightest)) - sum(lightest)  # generous, against rounding
        fronts = [_fitting_front(pair, room) for pair in pairs]
        places, gap = pack([pair[:, own] for pair, own in zip(pairs, fronts, strict=True)])
        choice = [int(own[at]) for own, at in zip(fronts, places, strict=True)]
        totals = np.sum([part[:, at] for part, at in zip(self.lists, choice, strict=True)], axis=0)
        return Found(choice, totals, gap)

    def _among(
        self, allowed: Sequence[Bools], keys: Sequence[Floats], limits: Sequence[Floats]
    ) -> Found[list[int]] | None:
        if not all(mask.any() for mask in allowed):
            return None
        lists = [options[:, mask] for options, mask in zip(self.lists, allowed, strict=True)]
        found = Knapsack(lists).least(keys, limits)
        if found is None:
            return None
        places = zip(allowed, found.choice, strict=True)
        return found._replace(choice=[int(mask.nonzero()[0][at]) for mask, at in places])

    def _answering(
        self, keys: Sequence[Floats], limits: Sequence[Floats]
    ) -> Found[list[int]] | None:
        """Each list in turn is made to answer."""
        free = [np.ones(options.shape[1], dtype=bool) for options in self.lists]
        every = []
        for at, options in enumerate(self.lists):
            allowed = [*free[:at], ANSWERED @ options > 0, *free[at + 1 :]]
            found = self._among(allowed, keys, limits)
            if found:
                every.append(found)
        if not every:
            return None
        best = Listed(np.array([found.totals for found in every]).T).least(keys, [])
        assert best is not None
        bound = min(float(keys[0] @ found.totals) - found.gap for found in every)
        gap = float(keys[0] @ best.totals) - bound if any(found.gap for found in every) else 0.0
        return every[best.choice]._replace(gap=gap)

    def _never_abstaining(
        self, keys: Sequence[Floats], limits: Sequence[Floats]
    ) -> Found[list[int]] | None:
        assert any((limit == ABSTAINED).all() for limit in limits), "one limit can be shared out"
        found = self._among([ABSTAINED @ options == 0 for options in self.lists], keys, limits[:1])
        return found if found and (np.array(limits) @ found.totals <= 0).all() else None


def _fitting_front(options: Floats, room: float) -> Ints:
    """The front, less the options at either end that add over `room` to the least load."""
    fits = options[1] <= options[1].min() + room
    start, stop = int(fits.argmax()), len(fits) - int(fits[::-1].argmax())
    return start + front(*options[:, start:stop])
