"""Why no candidate passed: the rows are too few, or the model is too weak.

All of this is an estimate from the rows at hand, and none of it is guaranteed.
"""

from __future__ import annotations

import math

import numpy as np

from abstain._errors import InfeasibleError
from abstain._solve.binomial import fewest_trials, p_value, trials_needed, upper_bound
from abstain._solve.sequence import FLOORS, Ceilings, Counts, Rate, flipped, frontier
from abstain._text import percent
from abstain._types import Bools, Floats

LUCK = 0.01
"""A small candidate is believed if it would do so well by luck with less than this chance."""


def shortfall(seen: Counts, ceilings: Ceilings, risk: float, tested: float) -> InfeasibleError:
    """The error to raise, from the candidates' counts on all the rows.

    Args:
        seen: The counts, on the learning and held-out rows together.
        ceilings: The limits.
        risk: The level of the test.
        tested: The share of the rows that the test uses.
    """
    needed = np.where(seen.answered > 0, 0.0, np.inf)
    best: dict[str, float | None] = {}
    told = []
    for name, ceiling in ceilings.items():
        rate = seen.rates[name]
        live = (seen.answered > 0) & (rate.trials > 0) & ~rate.exempt
        asked = f"{name} of at {'least' if name in FLOORS else 'most'} {_shown(name, ceiling)}"
        fewest = fewest_trials(ceiling, risk)
        rows = np.full(len(live), np.inf)
        if live.any():
            observed = rate.bad / np.maximum(rate.trials, 1)
            believed = _believed(rate, observed, live, min(fewest, seen.rows / 4))
            trials = trials_needed(observed[believed], ceiling, risk)
            rows[believed] = trials / rate.trials[believed] * seen.rows / tested
            bound = _best_bound(rate, live, risk, tested)
            best[name] = flipped(name, bound)
            told.append(
                f"{asked} was asked; the best seen is {_shown(name, observed[believed].min())}, "
                f"and the best that these rows could certify is about {_shown(name, bound)}"
            )
        else:
            best[name] = None
            told.append(f"{asked} was asked, and no row bears on it")
            if name in ("fnr", "fpr"):  # the class is absent, so it is rarer than 1 in these rows
                rows[:] = fewest * (seen.rows + 1) / tested
        np.maximum(needed, np.where(rate.exempt, 0, rows), out=needed)
    facts = "; ".join(told) + " (each limit taken alone)" * (len(told) > 1)
    if math.isinf(least := float(needed.min())):
        return InfeasibleError(
            f"No certificate, because the model is too weak for the goal: {facts}. On this "
            "evidence more rows would not help. Loosen the goal or use a stronger model.",
            best=best,
        )
    # These rows have just failed, so an estimate near their number is too hopeful.
    enough = _round_up(max(least, 1.5 * seen.rows))
    return InfeasibleError(
        f"No certificate, because {seen.rows:,.0f} rows are too few: {facts}. It would take about "
        f"{enough:,} rows like these, and more if they flatter the model.",
        reason="too_few_rows",
        best=best,
        rows_needed=enough,
    )


def _believed(rate: Rate, observed: Floats, live: Bools, enough: float) -> Bools:
    """Candidates with `enough` trials, and smaller ones that beat all of those beyond luck."""
    believed = live & (rate.trials >= min(enough, rate.trials[live].max()))
    usual = float(observed[believed].min())
    small = live & ~believed & (observed < usual)
    believed[small] = p_value(rate.bad[small], rate.trials[small], usual) < LUCK
    return believed


def _best_bound(rate: Rate, live: Bools, risk: float, tested: float) -> float:
    bad, trials = rate.bad[live], rate.trials[live]
    front = frontier(-bad, trials)
    return float(upper_bound(bad[front] * tested, trials[front] * tested, risk).min())


def _shown(name: str, rate: float) -> str:
    return percent(flipped(name, rate))


def _round_up(rows: float) -> int:
    """To two significant digits."""
    unit = 10 ** max(len(str(math.ceil(rows))) - 2, 0)
    return int(math.ceil(rows / unit) * unit)
