"""Why no candidate passed: the rows are too few, or the model is too weak.

All of this is an estimate from the rows at hand, and none of it is guaranteed.
"""

from __future__ import annotations

import math

import numpy as np

from abstain._errors import InfeasibleError
from abstain._goals.limits import FLOORS
from abstain._guarantee.binomial import fewest_trials, p_value, trials_needed, upper_bound
from abstain._guarantee.sequence import Ceilings, Counts, Rate, flipped, frontier
from abstain._text import percent
from abstain._types import Bools, Floats

LUCK = 0.01
"""A small candidate is believed if it would do so well by luck with less than this chance."""

SPARE = 1.25
"""Rows are advised with this to spare, since the number of trials among them varies too."""


def shortfall(
    seen: Counts,
    ceilings: Ceilings,
    risk: float,
    tested: float,
    expected: Counts | None = None,
    purpose: str = "",
) -> InfeasibleError:
    """The error to raise, from the candidates' counts on all the rows.

    Args:
        seen: The counts, on the learning and held-out rows together.
        ceilings: The limits.
        risk: The level of the test.
        tested: The share of the rows that the test uses.
        expected: The same counts under a smooth curve, which luck moves less.
        purpose: What the certificate was for, if only for a part of the goal.
    """
    needed = np.where(seen.answered > 0, 0.0, np.inf)
    best: dict[str, float | None] = {}
    told = []
    for name, ceiling in ceilings.items():
        rate = seen.rates[name]
        live = (seen.answered > 0) & (rate.trials > 0) & ~rate.exempt
        fewest = fewest_trials(ceiling, risk)
        rows = np.full(len(live), np.inf)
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
            rows[believed] = trials / rate.trials[believed] * seen.rows / tested
            bound, bad, among = _best_bound(rate, live, risk, tested)
            best[name] = flipped(name, bound)
            told.append(
                f"{asked}; in hindsight the best rule has {bad:,.0f} wrong in {among:,.0f}, "
                f"which, on the rows and the risk left for its test, would certify about "
                f"{_shown(name, bound)}"
                + (", but a certificate cannot use hindsight" if bound <= ceiling else "")
            )
        else:
            best[name] = None
            told.append(f"{asked}, and no row bears on it")
            if name in ("fnr", "fpr"):  # the class is absent, so it is rarer than 1 in these rows
                rows[:] = fewest * (seen.rows + 1) / tested
        np.maximum(needed, np.where(rate.exempt, 0, rows), out=needed)
    facts = "; and ".join(told) + (" (each limit taken alone)" if len(told) > 1 else "")
    if math.isinf(least := float(needed.min())):
        return InfeasibleError(
            f"No certificate{purpose}, because the model is too weak: {facts}. More rows are "
            "unlikely to help. Loosen the goal or use a stronger model.",
            best=best,
        )
    # These rows have just failed, so an estimate near their number is too hopeful.
    enough = _round_up(max(SPARE * least, 1.5 * seen.rows))
    return InfeasibleError(
        f"No certificate{purpose}, because the rows are too few: {facts}. It would take about "
        f"{enough:,} rows rather than {seen.rows:,.0f}, and more if these flatter the model.",
        reason="too_few_rows",
        best=best,
        rows_needed=enough,
    )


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


def _round_up(rows: float) -> int:
    """To two significant digits."""
    unit = 10 ** max(len(str(math.ceil(rows))) - 2, 0)
    return int(math.ceil(rows / unit) * unit)
