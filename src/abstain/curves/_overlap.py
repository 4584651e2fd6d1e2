"""Whether several models find the same rows hard (Friedel 2005, section 6.3.4)."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from functools import reduce
from typing import Any

import numpy as np

from abstain._errors import InputError, shown
from abstain._rows.given import Given, binary
from abstain._rows.loading import load_rows
from abstain._rules.deciding.decisions import Decisions
from abstain._types import Array, Floats, Ints, added_up
from abstain.curves._result import Curve


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Overlap(Curve):
    """How often models abstain together, beside what independent models would do.

    Attributes:
        models: The names.
        abstaining: For each row, how many of the models abstain on it.
        share: `share[k]` is the (weighted) share of rows on which exactly k models abstain.
        share_by_chance: The same if each model abstained as often, but on rows of its own choice.
        pairs: Models x models: the share of rows on which both abstain.
        pairs_by_chance: The same for independent models.
    """

    models: tuple[Any, ...]
    abstaining: Ints
    share: Floats
    share_by_chance: Floats
    pairs: Floats
    pairs_by_chance: Floats

    def to_table(self) -> dict[str, Array]:
        """A row for each number of abstaining models."""
        return {
            "abstaining": np.arange(len(self.share)),
            "share": self.share,
            "share_by_chance": self.share_by_chance,
        }


def overlap(
    decisions: Mapping[Any, Decisions],
    y_true: Any = None,
    *,
    data: Any = None,
    pos_label: Any = None,
    sample_weight: Any = None,
    prevalence: float | None = None,
) -> Overlap:
    """Which rows several models abstain on together, against what chance would give.

    Args:
        decisions: Each model's decisions on the same rows, by name. Rules of any kind will do.
        y_true: The labels, which only `prevalence` needs. It and the rest are as in `fit`.

    Examples:
        >>> from abstain import Window
        >>> a, b = Window(2, 4).decide([1, 2, 3, 4]), Window(2, 4).decide([1, 3, 2, 5])
        >>> both = overlap({"a": a, "b": b})
        >>> both.share.tolist(), both.share_by_chance.tolist()
        ([0.5, 0.0, 0.5], [0.25, 0.5, 0.25])
    """
    if not isinstance(decisions, Mapping) or len(decisions) < 2:
        raise InputError(
            'overlap takes the decisions of two or more models by name: {"a": rule.decide(a), ...}.'
        )
    for name, decided in decisions.items():
        if not isinstance(decided, Decisions):
            raise InputError(
                f"Model {shown(name)} must be what a rule's decide gives, not {shown(decided)}."
            )
    if y_true is None and prevalence is not None:
        raise InputError("prevalence reweights the classes, so pass y_true too.")
    masks = {f"model {name!r}": decided.abstained for name, decided in decisions.items()}
    if len({len(mask) for mask in masks.values()}) > 1:
        sizes = ", ".join(f"{name} has {len(mask):,}" for name, mask in masks.items())
        raise InputError(f"The decisions have unequal numbers of rows: {sizes}.")
    abstained = np.array(list(masks.values()))
    abstaining = abstained.sum(axis=0)
    weight = load_rows(
        Given(
            {"decisions": abstained[0]} if y_true is None else {"y_true": y_true},
            {"decisions": abstaining},
            binary(None if y_true is None else pos_label),
            data=data,
            sample_weight=sample_weight,
            prevalence=prevalence,
        )
    ).full_weight()
    weight = weight / weight.sum()
    pairs = np.array([[weight[a & b].sum() for b in abstained] for a in abstained])
    alone = pairs.diagonal().clip(0, 1)
    by_chance = np.outer(alone, alone)
    np.fill_diagonal(by_chance, alone)
    return Overlap(
        models=tuple(decisions),
        abstaining=abstaining,
        share=added_up(abstaining, weight, len(alone) + 1),
        share_by_chance=reduce(np.convolve, np.column_stack([1 - alone, alone])),
        pairs=pairs,
        pairs_by_chance=by_chance,
    )
