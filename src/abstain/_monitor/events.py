"""What a log says of one rate: its bad events and its trials, row by row or group by group."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from abstain._backends.ops import ABSTAIN
from abstain._monitor.counts import NEGATIVE, POSITIVE, UNKNOWN, Counts
from abstain._types import Bools, Floats, Ints, added_up

_FIRST_GROUPS = 200


class Tallies(NamedTuple):
    """Sums over some rows. Each has an entry for each period, or for each entry of `Events`.

    Attributes:
        bad: The estimated bad events, which have this `variance`.
        trials: The estimated trials, with every doubt settled in the rule's favour.
        unsure: How many of those could turn out to be none.
        likely: The best estimate of the trials.
        exposed: The rows that could be bad events.
        chosen: How many of those were chosen for labelling, of which some are `pending`.
        weight: The sum of the chosen rows' label weights.
        awaited: The same for the pending rows.
        unchosen: The exposed rows that were not chosen.
        surplus: How many of those the label weights stand for: the sum of each weight less 1.
        heft: The same sum, with each term times its weight.
        inferred: The part of `bad` that stands for unchosen rows, if the trials are known.
    """

    bad: Floats
    variance: Floats
    trials: Floats
    unsure: Floats
    likely: Floats
    exposed: Floats
    chosen: Floats
    pending: Floats
    weight: Floats
    awaited: Floats
    unchosen: Floats
    surplus: Floats
    heft: Floats
    inferred: Floats

    def summed(self, index: Ints, size: int = 0) -> Tallies:
        return Tallies(*(added_up(index, each, size) for each in self))


class Events(NamedTuple):
    """Entries that each stand for some `units`, rows or groups, that are alike.

    A unit has at most one trial more than its bad events, so bad - r * trials is at least -r.

    Attributes:
        clock: The entry's ticks of the clock by which stakes are released.
        usual: For groups, the weight by which to size a bet.
    """

    period: Ints
    units: Floats
    sums: Tallies
    clock: Floats
    usual: float | None = None


def limit_events(name: str, counts: Counts, answer: int | None, with_guesses: bool) -> Events:
    """The events of a measure. With `answer`, it is that answer's error.

    FNR divides by the positives, which are estimated as the positive answers, less their weighted
    errors, plus the weighted misses and the positives reviewed. FPR is its mirror. A pending row
    is right, and is of the class that favours the limit.

    Without `with_guesses`, a row that a full queue guessed counts as the abstention it was.
    """
    action = counts.done if with_guesses else counts.wanted
    errors, none = counts.harm * counts.rows, np.zeros(len(action))
    label_weight = np.divide(counts.weight, counts.chosen, out=none + 1, where=counts.chosen > 0)
    if name in ("fnr", "fpr"):
        side = POSITIVE if name == "fnr" else NEGATIVE
        exposed, caught = action == 1 - side, action == side
        is_open = (action == ABSTAIN) & (counts.side == UNKNOWN)
        reviewed = (action == ABSTAIN) & (counts.side == side)
        sure = counts.rows * (caught | reviewed) + errors * exposed - errors * caught
        trials = sure + counts.rows * is_open
        unsure = counts.rows * is_open + counts.awaited * caught
        known = counts.rows.sum(where=(action == ABSTAIN) & ~is_open)
        likely = sure + counts.rows * is_open * counts.rows.sum(where=reviewed) / max(known, 1)
        inferred, clock = none, counts.rows * ~exposed
    else:
        exposed = action != ABSTAIN if answer is None else action == answer
        trials = likely = counts.rows * (exposed | (name == "overall_error"))
        unsure, clock = none, counts.chosen * exposed
        inferred = errors * (1 - 1 / label_weight)
    labelling = counts.rows, counts.chosen, counts.pending, counts.weight, counts.awaited
    surplus = counts.weight - counts.chosen
    audit = counts.rows - counts.chosen, surplus, surplus * label_weight, inferred
    bad, of_exposed = errors * exposed, exposed * np.array([*labelling, *audit])
    sums = Tallies(bad, bad * counts.harm, trials, unsure, likely, *of_exposed)
    return Events(counts.period, counts.rows, sums, clock)


def share_events(counts: Counts, is_bad: Bools) -> Events:
    """The events of a share of all rows, which needs no label."""
    rows, bad, none = counts.rows, counts.rows * is_bad, np.zeros(len(is_bad))
    sums = Tallies(bad, bad, rows, none, rows, rows, rows, none, rows, none, none, none, none, none)
    return Events(counts.period, rows, sums, rows)


def by_group(events: Events, counts: Counts, pooled: bool) -> Events:
    """One unit for each group that has a trial, in the period of its last row, if rows have groups.

    Its sums are divided by its own trials, which gives the mean of the groups' own rates, or for
    the `pooled` rate by the rows of the largest group.
    """
    if counts.group is None:
        return events
    own = events.sums.summed(counts.group)
    period = np.zeros(len(own.bad), np.intp)
    np.maximum.at(period, counts.group, events.period)
    kept = (own.trials != 0) | (own.bad > 0)
    own = Tallies(*(each[kept] for each in own))
    units = np.ones(len(own.bad))
    scale = units * added_up(counts.group, counts.rows).max() if pooled else own.trials
    shrunk = Tallies(*(each / scale for each in own))
    sums = shrunk._replace(
        variance=shrunk.bad**2,
        heft=shrunk.heft / scale,
        exposed=units * (own.exposed > 0),
        chosen=units * (own.chosen > 0),
        pending=own.pending / np.maximum(own.chosen, 1),
    )
    label_weight = own.weight.sum() / max(own.chosen.sum(), 1)
    usual = (np.abs(sums.trials) + max(label_weight - 1, 0) / scale).sum() / max(len(units), 1)
    return Events(period[kept], units, sums, units, float(usual) or 1.0)


def design_effect(events: Events, counts: Counts) -> float:
    """How many times noisier a rate is for its rows coming in groups.

    Only the first groups are used, so that a later change does not pass for noise.
    """
    if counts.group is None:
        return 1.0
    own = events.sums.summed(counts.group)
    in_order = counts.group[counts.period.argsort(kind="stable")]
    groups, first_entry = np.unique(in_order, return_index=True)
    first = groups[first_entry.argsort()[:_FIRST_GROUPS]]
    bad, trials = own.bad[first], own.likely[first]
    if not 0 < bad.sum() < trials.sum():
        return 1.0
    rate = bad.sum() / trials.sum()
    independent = own.variance[first].sum() * (1 - rate)
    return max(float(((bad - rate * trials) ** 2).sum() / independent), 1.0)
