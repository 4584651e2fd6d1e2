"""Why no candidate passed: the rows are too few, the model is too weak, or the rows cannot tell.

All of this is an estimate from the rows at hand, and none of it is guaranteed.
"""

from __future__ import annotations

import math
from collections.abc import Sequence

import numpy as np

from abstain._errors import InfeasibleError
from abstain._goals.limits import FLOORS
from abstain._guarantee.binomial import fewest_trials, p_value, trials_needed, upper_bound
from abstain._guarantee.sequence import LEARNING_SHARE, Ceilings, Counts, Rate, flipped, frontier
from abstain._text import counted, percent
from abstain._types import Bools, Floats

LUCK = 0.01
"""A small candidate is believed if it would do so well by luck with less than this chance."""

SPARE = 1.25
"""Rows are advised with this to spare, since the number of trials among them varies too."""

SPARE_GROUPS = 1.6
"""Likewise for groups, whose test needs more trials than the binomial one that is reckoned with."""

LARGE_TIE = 0.05
"""The share of the rows from which a tie among the surest scores can be what is in the way."""

CHANCE = 0.05
"""How often a rule that meets its limits may be seen to miss them."""

FORESIGHT = 30
"""Rows cannot tell a margin so thin that it would take this many times their number to show."""

SIZEABLE = 0.2
"""A model is called too weak only if every rule that answers this share is seen to fail."""


def shortfall(
    seen: Counts,
    ceilings: Ceilings,
    risk: float,
    tested: float,
    expected: Counts | None = None,
    purpose: str = "",
    tested_later: float | None = None,
) -> InfeasibleError:
    """The error to raise, from the candidates' counts on all the rows.

    Args:
        seen: The counts, on the learning and held-out rows together.
        ceilings: The limits.
        risk: The level of the test.
        tested: The share of the rows that the test uses.
        expected: The same counts under a smooth curve, which luck moves less.
        purpose: What the certificate was for, if only for a part of the goal.
        tested_later: The share that it would use of many more rows, if that differs.
    """
    needed = np.where(seen.answered > 0, 0.0, np.inf)
    best: dict[str, float | None] = {}
    told, later = [], tested_later or tested
    floors = np.zeros(len(needed))  # the rows that each would take if no answer were wrong
    for name, ceiling in ceilings.items():
        rate = seen.rates[name]
        live = (seen.answered > 0) & (rate.trials > 0) & ~rate.exempt
        fewest = fewest_trials(ceiling, risk)
        rows = np.full(len(live), np.inf)
        flawless = fewest * seen.rows / np.maximum(rate.trials, 1) / later
        np.maximum(floors, np.where(rate.exempt, 0, flawless), out=floors)
        asked = f"{name} must be at {'least' if name in FLOORS else 'most'} {_shown(name, ceiling)}"
        if live.any():
            likely = _observed(rate)
            believed = _believed(rate, live, min(fewest, seen.rows / 4))
            if expected is not None:
                smooth = _observed(expected.rates[name])
                # Rows on which a believed candidate is flawless do not show the model to be weak.
                smooth = np.where(believed & (rate.bad == 0), smooth.clip(0, ceiling), smooth)
                likely = np.maximum(likely, (likely + smooth) / 2)
                believed |= live & (rate.trials >= max(10, seen.rows / 20))
            trials = trials_needed(likely[believed], ceiling, risk)
            rows[believed] = trials / rate.trials[believed] * seen.rows / later
            bound, bad, among = _best_bound(rate, live, risk, tested)
            best[name] = flipped(name, bound)
            did = _deed(name, bad, among, seen)
            told.append(
                f"{asked}, and in hindsight the best rule {did}, from which the test could certify "
                f"about {_shown(name, bound)}"
            )
        else:
            best[name] = None
            told.append(f"{asked}, and no row bears on it")
            if name in ("fnr", "fpr"):  # the class is absent, so it is rarer than 1 in these rows
                rows[:] = fewest * (seen.rows + 1) / tested
        np.maximum(needed, np.where(rate.exempt, 0, rows), out=needed)
    facts = "; ".join(told) + (" (each limit taken alone)" if len(told) > 1 else "")
    if all(x is not None and flipped(name, x) <= ceilings[name] for name, x in best.items()):
        facts += ", but a certificate cannot use hindsight"
    least, failing_from = float(needed.min()), _failing_from(seen, ceilings)
    unit, spare = ("groups", SPARE_GROUPS) if seen.group_size else ("rows", SPARE)
    size = seen.group_size or 1
    if least <= FORESIGHT * max(seen.rows, floors[needed.argmin()]):
        # These rows have just failed, so an estimate near their number is too hopeful.
        enough = round_up(max(spare * least, 1.5 * seen.rows))
        return InfeasibleError(
            f"No certificate{purpose}, because the {unit} are too few: {facts}. It would take "
            f"about {enough:,} {unit} rather than {seen.rows:,.0f}, and more if these flatter the "
            "model.",
            reason="too_few_rows",
            best=best,
            rows_needed=round_up(enough * size),
        )
    if failing_from <= SIZEABLE:
        which = f" that answers over {max(math.ceil(100 * failing_from), 1)}% of the rows"
        return InfeasibleError(
            f"No certificate{purpose}, because the model is too weak: {facts}. Every rule"
            f"{which if failing_from else ''} misses the goal by more than chance explains, so "
            f"more {unit} are unlikely to help. Loosen the goal or use a stronger model.",
            best=best,
        )
    enough = round_up(max(4 * seen.rows, floors[seen.answered.argmax()]))
    return InfeasibleError(
        f"No certificate{purpose}, and these {unit} are too few to tell whether the model can meet "
        f"the goal at all: {facts}. If it can, that would take {enough:,} {unit} or many more, "
        f"rather than {seen.rows:,.0f}. A looser goal is the surer way.",
        reason="too_few_rows",
        best=best,
        rows_needed=round_up(enough * size),
    )


def blaming_tie(
    error: InfeasibleError, ends: Counts, ceilings: Ceilings, risk: float, purpose: str = ""
) -> InfeasibleError:
    """The error, or one that names a tie as its cause.

    That is a tie which is large enough to pass if it were flawless, and has too many errors.

    Args:
        ends: The counts of rules that answer only the rows of one extreme score.
    """
    for name, ceiling in ceilings.items():
        if name == "abstention":
            continue
        rate = ends.rates[name]
        is_large = (ends.answered >= LARGE_TIE * ends.rows) & ~rate.exempt
        is_large &= rate.trials >= fewest_trials(ceiling, risk)
        tested = 1 - LEARNING_SHARE
        fails = p_value(tested * rate.bad, tested * rate.trials, ceiling) > risk
        blamed = is_large & fails & (_observed(rate) >= ceiling / 2)
        if blamed.any():
            at = int(blamed.argmax())
            error.args = (f"No certificate{purpose}, {_tie_text(error, name, ceiling, ends, at)}",)
            break
    return error


def _tie_text(error: InfeasibleError, name: str, ceiling: float, ends: Counts, at: int) -> str:
    rate, tied = ends.rates[name], float(ends.answered[at])
    observed = _observed(rate)[at]
    verdict = "is too near" if observed <= ceiling else "misses"
    text = (
        f"because of a tie at the top score: {tied:,.0f} of the {ends.rows:,.0f} rows share the "
        f"surest score, and no threshold can part them. {rate.bad[at]:,.0f} of them are wrong, "
        f"which puts {name} at {_shown(name, observed)} and {verdict} the limit of "
        f"{_shown(name, ceiling)}. Break the tie with a score that is not rounded or with a second "
        "signal, or loosen the goal."
    )
    if observed < ceiling and error.rows_needed and error.rows_needed <= 3 * ends.rows:
        text += f" About {error.rows_needed:,} rows might also do."
    return text


def most_hopeful(errors: Sequence[InfeasibleError]) -> InfeasibleError:
    """Of several attempts that all failed, the one that more rows would help soonest."""
    return min(errors, key=lambda error: error.rows_needed or math.inf)


def _deed(name: str, bad: float, trials: float, seen: Counts) -> str:
    if seen.group_size:
        return f"averages {_shown(name, bad / trials)} over {counted(trials, 'group')}"
    if name == "abstention":
        return f"abstains on {bad:,.0f} of {trials:,.0f}"
    return f"has {bad:,.0f} wrong in {trials:,.0f}"


def _failing_from(seen: Counts, ceilings: Ceilings) -> float:
    """The share of the rows above which every candidate misses some limit beyond chance."""
    fails = np.zeros(len(seen.answered), dtype=bool)
    for name, ceiling in ceilings.items():
        bad, trials, exempt = seen.rates[name]
        fails |= ~exempt & (p_value(trials - bad, trials, 1 - ceiling) < CHANCE / len(ceilings))
    if not fails.any():
        return 1.0
    return float(seen.answered[~fails].max(initial=0) / seen.rows)


def _observed(rate: Rate) -> Floats:
    share: Floats = rate.bad / np.maximum(rate.trials, 1)
    return share.clip(0, 1)


def _believed(rate: Rate, live: Bools, enough: float) -> Bools:
    """Candidates with `enough` trials, and smaller ones that beat all of those beyond luck."""
    observed = _observed(rate)
    believed = live & (rate.trials >= min(enough, rate.trials[live].max()))
    usual = float(observed[believed].min())
    small = live & ~believed & (observed < usual)
    believed[small] = p_value(rate.bad[small], rate.trials[small], usual) < LUCK
    return believed


def _best_bound(rate: Rate, live: Bools, risk: float, tested: float) -> tuple[float, float, float]:
    """The lowest bound that any candidate could expect, and that candidate's counts."""
    front = live.nonzero()[0][frontier(-rate.bad[live], rate.trials[live])]
    bad, trials = rate.bad[front], rate.trials[front]
    bounds = upper_bound(bad * tested, trials * tested, risk)
    best = bounds.argmin()
    return float(bounds[best]), float(bad[best]), float(trials[best])


def _shown(name: str, rate: float) -> str:
    return percent(flipped(name, rate))


def round_up(rows: float) -> int:
    """To 1, 1.5, 2, 3, 5 or 7 times a power of ten, since an estimate is no finer than that."""
    unit: int = 10 ** (len(str(math.ceil(rows))) - 1)
    return next(math.ceil(unit * step) for step in (1, 1.5, 2, 3, 5, 7, 10) if unit * step >= rows)
