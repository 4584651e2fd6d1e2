"""What short lists did: their lengths, and how often each class's lists held it."""

from __future__ import annotations

import math

import numpy as np

from abstain._assess.figures import Figures
from abstain._assess.intervals import rate_interval
from abstain._assess.outcomes import Outcomes
from abstain._text import amount, percent
from abstain._types import Array, Floats

_MOST_LISTED, _MOST_LENGTHS = 25, 8


def coverage_of(figures: Figures) -> list[float | None]:
    """For each class, the share of its rows that were not missed. An abstention is no miss."""
    kept, missed = _halves(_by_class(figures).sums[0]).sum(axis=2).tolist()
    is_known = figures.value("overall_error") is not None and not figures.blind[-1]
    return [a / (a + b) if a + b and is_known else None for a, b in zip(kept, missed, strict=True)]


def class_table(figures: Figures, confidence: float) -> dict[str, Array]:
    """See `Evaluation.to_table`."""
    outcomes, coverage = _by_class(figures), coverage_of(figures)
    outcomes = outcomes.noisier(figures.design_effect("overall_error", confidence))
    weight, extra = _halves(outcomes.sums[0]), _halves(outcomes.unseen_weight)
    squares = np.maximum(_halves(outcomes.sums[1]), weight * extra)
    sides = np.stack([weight.sum(axis=2), squares.sum(axis=2), extra.max(axis=2)], axis=2)
    ends = [
        (share is not None and rate_interval(kept, missed, confidence)) or (math.nan, math.nan)
        for share, kept, missed in zip(coverage, *sides, strict=True)
    ]
    return {
        "class": np.fromiter(figures.judging.classes, dtype=object),
        "rows": weight.sum(axis=(0, 2)) * outcomes.weight_unit,
        "missed": weight[1].sum(axis=1) * outcomes.weight_unit,
        "abstained": weight[0, :, -1] * outcomes.weight_unit,
        "coverage": np.array(coverage, np.float64),
        "coverage_low": np.array([low for low, _ in ends]),
        "coverage_high": np.array([high for _, high in ends]),
    }


def class_lines(figures: Figures, confidence: float) -> list[list[str]]:
    """A line for each class that has rows, or for the worst of many. The worst comes first."""
    table, names = class_table(figures, confidence), figures.judging.class_names()
    order = [k for k in table["coverage"].argsort(kind="stable") if table["rows"][k]]
    lines = [["", "rows", "missed", "abstain", "coverage", f"{percent(confidence)} interval"]]
    for k in order[:_MOST_LISTED]:
        counts = (amount(table[name][k]) for name in ("rows", "missed", "abstained"))
        share, low, high = (table[f"coverage{end}"][k] for end in ("", "_low", "_high"))
        told = (
            ["", ""]
            if math.isnan(share)
            else [percent(share), f"{percent(low)} to {percent(high)}"]
        )
        lines.append([names[k], *counts, *told])
    more = order[_MOST_LISTED:]
    if more:
        counts = (amount(table[name][more].sum()) for name in ("rows", "missed", "abstained"))
        lines.append([f"{len(more):,} better classes", *counts, "", ""])
    return lines


def length_lines(figures: Figures) -> list[list[str]]:
    """How many rows got a list of each length, and how many of those lists missed."""
    counts = figures.outcomes.sums[0] * figures.outcomes.weight_unit
    longest = int(counts.sum(axis=0)[:-1].nonzero()[0].max(initial=0)) + 1
    shown = min(longest, _MOST_LENGTHS)
    names = [f"list of {length}" for length in range(1, shown + 1)]
    names[-1] += " or more" if longest > shown else ""
    kept, missed = np.add.reduceat(counts, [*range(shown), counts.shape[1] - 1], axis=1)
    return [
        ["", *names, "abstain"],
        ["rows", *map(amount, kept + missed)],
        ["share of rows", *map(percent, (kept + missed) / counts.sum())],
        ["true class missed", *map(amount, missed[:-1]), ""],
    ]


def worst_class(figures: Figures) -> str:
    """What an error is, and which class fares worst."""
    meaning = "An error is a list that lacks the true class."
    known = {k: share for k, share in enumerate(coverage_of(figures)) if share is not None}
    if not known:
        return meaning
    worst = min(known, key=known.__getitem__)
    name = figures.judging.class_names()[worst]
    return f"{meaning} The worst class's coverage is {percent(known[worst])} ({name})."


def _by_class(figures: Figures) -> Outcomes:
    outcomes = figures.outcomes.by_class
    assert outcomes is not None
    return outcomes.of_all_rows(np.zeros((1, 1), dtype=bool))


def _halves(cells: Floats) -> Floats:
    """Classes x actions, first for the rows that were not missed and then for the others."""
    return cells.reshape(2, -1, cells.shape[-1])
