"""What a user should hear about a fit: evidence against the input, and notes on the result."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from abstain._assess.evaluate import measure
from abstain._errors import Note, shown
from abstain._goals.costs import Costs
from abstain._goals.limits import (
    LOWER,
    UPPER,
    Budget,
    Goal,
    Target,
    budget_of,
    seeks_least_abstention,
    seeks_total_cost,
)
from abstain._goals.prices import Prices, prices_for, prices_of
from abstain._rows.base import Rows
from abstain._rows.in_memory import MemoryRows
from abstain._rules.rule import Rule
from abstain._solve.curve.expected_tally import effective_rows
from abstain._solve.families.linear import Found
from abstain._solve.tally import TOLERANCE, Cuts, Tally
from abstain._solve.window.total_cost import window_cost
from abstain._text import amount, percent
from abstain._types import Floats

REVERSED_BELOW = 0.45
"""The area under the ROC curve below which a score looks reversed rather than useless."""

SURE = 4
"""The standard errors from which a doubt about the input is a refusal. Chance gives 3 in 10^5."""

RARE = 0.2
"""The largest share of the rows that a rare class has."""

TOO_FEW = 5
"""A class with fewer rows than this cannot be resampled to any purpose."""


def doubts_about(
    tally: Tally, goal: Goal, prices: Prices, rows: Rows, lower_is_positive: bool
) -> Iterator[Note]:
    """Input that is probably not what the user meant."""
    if isinstance(goal, Costs) and not any(row[-1] for row in prices.cells):
        yield Note(
            "free_review",
            "Abstention is free and the reviewer never errs, so the question is trivial: "
            "abstaining on every doubtful row costs nothing. Give it a price, or use a Budget.",
        )
    negatives, positives = tally.negative.any(), bool(tally.positive.any())
    if not negatives or not positives:
        label = shown(rows.classes[positives])
        yield Note("one_class", f"Every row has the label {label}, so scores cannot help.")
    yield from if_reversed(tally, rows, lower_is_positive)


def if_reversed(
    tally: Tally, rows: Rows, lower_is_positive: bool, what: str = "The score", fix: str = ""
) -> Iterator[Note]:
    """A refusal if the positive class lies on the wrong side, or a warning if chance may do it."""
    area = 1 - tally.area() if lower_is_positive else tally.area()
    if area >= REVERSED_BELOW:
        return
    side, change = ("higher", "drop") if lower_is_positive else ("lower", "pass")
    fix = fix or f"{change} lower_is_positive (--lower-is-positive)"
    error = math.sqrt(sum(1 / size for size in _class_sizes(tally, rows)) / 12)  # Mann-Whitney
    yield Note(
        "reversed" if 0.5 - area > SURE * error else "perhaps_reversed",
        f"{what} looks reversed: rows labelled {shown(rows.classes[1])} tend to have {side} "
        f"scores (AUC {area:.2f}). If that is so, {fix}; otherwise check which label is positive.",
    )


def _class_sizes(tally: Tally, rows: Rows) -> Floats:
    """How many independent rows of each class, at least one, the tally rests on."""
    sizes: Floats = tally.sums[:2].sum(axis=1) / np.maximum(rows.class_weight, 1e-300)
    if not isinstance(rows, MemoryRows):
        if rows.has_weights:
            sizes = sizes / sizes.sum() * len(rows)
        return sizes.clip(1)
    if rows.has_weights:
        labelled = rows.estimated_from or rows
        sizes = np.array(effective_rows(labelled.sample(prices_of(None, rows.classes))))
    if rows.groups is not None:
        sizes = np.minimum(sizes, [len(np.unique(rows.groups[rows.truth == k])) for k in (0, 1)])
    return sizes.clip(1)


def if_top_label(tally: Tally, rows: Rows) -> Iterator[Note]:
    """A note if the score looks like the probability of whichever class the model predicted.

    Such scores lie from 0.5 to 1 and promise far more positives than there are. They also rank
    badly, or else are high for the negatives too. It is a refusal if many lie against an end of
    that range, as those of a similarity do not, and if they rank as such scores must.
    """
    if rows.predicted or len(tally) < 5 or not 0.5 <= tally.high[0] < 0.8:
        return
    [(low, high)] = rows.score_ranges()
    if low < 0.5 or not 0.9 <= high < 1.001 or not tally.sums[:2].any(axis=1).all():
        return
    middle = (tally.low.clip(low, high) + tally.high.clip(low, high)) / 2  # end bins are open
    mean = float(np.average(middle, weights=tally.weight))
    share = float(tally.positive.sum() / tally.weight.sum())
    size, area = float(_class_sizes(tally, rows).sum()), tally.area()
    if mean - share <= max(0.1, 2 * math.sqrt(mean * (1 - mean) / size)):
        return
    sure_of_negatives = low < 0.55 and np.average(middle, weights=tally.negative) > 0.75
    if area >= 0.75 and not sure_of_negatives:
        return
    at_ends = float(np.average(abs(middle - 0.75) > 0.2, weights=tally.weight))
    # The commoner class is predicted more surely, so rare positives cannot rank high.
    is_sure = low < 0.6 and at_ends > 0.15 and at_ends * size >= 10 and (share > 0.4 or area < 0.55)
    error = math.sqrt(share * (1 - share) / size)
    yield Note(
        "top_label" if is_sure and mean - share > SURE * error else "perhaps_top_label",
        f"Every score is from 0.5 to 1, though only {percent(share)} of the rows are labelled "
        f"{shown(rows.classes[1])}. If the score is the probability of the predicted class, "
        "as PyCaret, Hugging Face and Weka write it, name the column of predicted classes: "
        "--predicted COLUMN, or predicted=COLUMN.",
    )


def if_rare_class_missed(rule: Rule, rows: Rows, goal: Goal) -> Iterator[Note]:
    """A refusal if a constant answer meets a target, and the rule is little more than that."""
    if not isinstance(goal, Target) or not rule._judging.sides or len(rows) < 50:
        return
    shares, limits = rule._record.shares, goal._limits
    common = int(shares[1] > shares[0])
    rate, precision = ("fnr", "npv") if common == 0 else ("fpr", "ppv")
    is_stated = rate in limits or (goal.costs is not None and goal.minimize == "cost")
    if is_stated or shares[common] < 1 - 2 * RARE or goal._limits_cost:
        return
    [result] = measure([rule], rows, None)
    weights = np.nansum(result.counts, axis=1)
    rare, missed = float(weights[1 - common] / weights.sum()), getattr(result, rate)
    allowed = [limits[name] for name in ("error", "overall_error") if name in limits]
    if precision in limits:
        allowed.append(1 - limits[precision])
    is_met = bool(allowed) and rare <= min(RARE, *allowed)
    if is_met and missed and missed > 0.5 and rare * len(rows) >= TOO_FEW:
        yield Note(
            "rare_class",
            f"Only {percent(rare)} of the rows are {shown(rows.classes[1 - common])}, so answering "
            f"{shown(rows.classes[common])} to every row meets the target, and its rule misses "
            f"{percent(missed)} of them. Give the cost of each error (--fn-cost, --fp-cost) in "
            f"place of the target, or add a limit on the share missed: {rate}= (--max-{rate}).",
        )


def if_few(rows: MemoryRows, what: str) -> Iterator[Note]:
    """A note if a class is too small for `what`, which resamples the rows."""
    if rows.truth.ndim > 1 or rows.graded:
        return
    counts = np.bincount(rows.with_weight().truth)
    rarest = int(np.where(counts, counts, len(rows) + 1).argmin())
    count = counts[rarest]
    if count < TOO_FEW:
        yield Note(
            "few_rows",
            f"Only {count} of the {len(rows):,} rows {'has' if count == 1 else 'have'} the label "
            f"{shown(rows.classes[rarest])}, and {count} is too few for {what} to be trusted.",
        )


def notes_on_bins(tally: Tally) -> tuple[str, ...]:
    """How fine the bins are, if the tally has any."""
    largest = float(tally.bin_shares().max())
    if not largest:
        return ()
    return (
        f"Computed on {len(tally):,} bins of scores rather than on single rows. No bin of unequal "
        f"scores holds more than {percent(largest)} of a class.",
    )


def notes_on(
    tally: Tally, cuts: Cuts, goal: Goal, classes: Sequence[Any], weighted: bool = False
) -> tuple[str, ...]:
    """Why the best window on this tally is not the three-way rule that one might expect."""
    i, j = cuts
    size = len(tally)
    notes = []
    if cuts in ((0, 0), (size, size), (0, size)):
        if tally.low[0] == tally.high[-1]:
            why = "every row has the same score"
        elif isinstance(goal, Target):
            why = "one answer for every row meets the target, so the model adds nothing"
        elif i < j:
            why = "no band of scores is reliable enough to be cheaper to answer than to review"
        else:
            why = "no threshold does better at these costs, so the model adds nothing"
        notes.append(f"The best rule is a constant: {why}.")
    if isinstance(goal, Target):
        if i == j and goal.max_abstention != 0:
            notes.append("The target is met without abstaining.")
        notes += if_cheaper_to_abstain(goal, window_cost(tally.costs, cuts), tally.costs[2].sum())
        notes += notes_on_empty_sides(cuts, size, goal, classes)
    elif isinstance(goal, Costs) or goal.max_abstention:
        futile = _futile(prices_for(goal, classes)) if seeks_total_cost(goal) and i == j else None
        unused = isinstance(goal, Budget) and _unused(tally, cuts, goal, weighted)
        if futile or unused:
            notes.append(str(futile or unused))
        elif i == j and not notes:
            within = " within the budget" if isinstance(goal, Budget) else ""
            notes.append(f"The rule never abstains: no band of scores{within} is worth reviewing.")
    return tuple(notes)


def if_cheaper_to_abstain(goal: Goal, cost: float, abstaining: float) -> Iterator[str]:
    """Tell when a target's rule is dearer than no rule at all, given the two total costs."""
    is_open = isinstance(goal, Target) and goal.minimize == "cost" and budget_of(goal) == 1
    if is_open and abstaining < cost * (1 - TOLERANCE):
        yield "Abstaining on every row would cost less, but a target's rule must answer some."


def notes_on_gap(found: Found[Any], goal: Goal) -> Iterator[str]:
    """How far from the optimum a result of `linear.best_of` can be, if it is not proven."""
    if not found.gap:
        return
    if seeks_least_abstention(goal):
        gap = f"lowers the abstention by more than {percent(found.gap)} of the rows"
    else:
        unit = "row" if seeks_total_cost(goal) else "answered row"
        gap = f"lowers the cost per {unit} by more than {amount(found.gap, 3)}"
    yield (
        "Too many choices nearly tie for all of them to be tried, so this is the best rule that "
        f"was found. It is proven that no rule {gap}."
    )


def _futile(prices: Prices) -> str | None:
    """Abstention can pay only if can/cfp + cap/cfn < 1, each net of the right answer's cost."""
    if prices.columns:
        return None
    (_, cfp, can), (cfn, _, cap) = (prices.matrix - prices.matrix.diagonal()[:, None]).tolist()
    if min(cfp, can, cfn, cap) < 0 or cap * cfp + can * cfn < cfn * cfp:
        return None
    if not cfn or not cfp:
        why = "one kind of error costs nothing"
    elif cap == can and not prices.matrix.diagonal().any():
        why = (
            f"it costs {amount(cap)}, and would have to be under {amount(cfn * cfp / (cfn + cfp))}"
        )
    else:
        total = amount(cap / cfn + can / cfp)
        why = f"its price as a share of each class's error cost sums to {total}, not under 1"
    return f"Abstaining cannot pay at these costs, whatever the model: {why}."


def _unused(tally: Tally, cuts: Cuts, goal: Budget, weighted: bool) -> str | None:
    """Tell when the next rows worth reviewing share one score and are too many for the budget."""
    i, j = cuts
    weight = tally.weight
    total, used = float(weight.sum()), float(weight[i:j].sum())
    left = goal.max_abstention * total - used
    if left < max(0.05 * goal.max_abstention * total, 0 if weighted else 1 - 1e-9):
        return None
    for group, action in ((i - 1, 0), (j, 1)):
        if not 0 <= group < len(tally) or not left * 1.001 < weight[group] < total:
            continue
        if tally.low[group] < tally.high[group]:  # a bin, which only looks like a tie
            continue
        if seeks_total_cost(goal):
            bar = float(tally.costs[2, group])
        else:
            wrong = window_cost(tally.costs, cuts) - float(tally.costs[2, i:j].sum())
            bar = wrong / (total - used) * float(weight[group])
        if tally.costs[action, group] > bar * 1.001:
            size = (
                percent(weight[group] / total) + " of the" if weighted else f"{weight[group]:,.0f}"
            )
            return (
                f"The rule abstains on {percent(used / total)} of a budget of "
                f"{percent(goal.max_abstention)}: a tie of {size} rows with one score does not "
                'fit in the unused part. method="randomized" can split a tie.'
            )
    return None


def notes_on_empty_sides(
    cuts: Cuts, size: int, goal: Target, classes: Sequence[Any]
) -> Iterator[str]:
    """Tell of limits that hold only because no row gets the answer that they are about."""
    for empty, label, names in (
        (cuts[0] == 0, classes[0], LOWER),
        (cuts[1] == size, classes[1], UPPER),
    ):
        limits = [name for name in names if name in goal._limits]
        if empty and limits:
            yield (
                f"The rule never answers {shown(label)}, so the limit on {' and '.join(limits)} "
                "holds only because that side is empty."
            )
