"""How many labels each monitor needs to notice that the error has passed its limit."""

import numpy as np
from mapie.exchangeability_testing import RiskMonitoring

import abstain
from benchmarks.monitoring import LIMIT, RULE, stream
from benchmarks.peers.settings import print_versions
from benchmarks.timing import print_table

SETTINGS = [(0, 1_500, 200), (10_000, 7_000, 30)]
"""Labels before the shift, labels after it, and streams. MAPIE finds a root for every label."""


def ours(y, score):
    return abstain.monitor(RULE, y, score, limits=LIMIT).alarms.get("error", np.inf)


def mapie(y, score):
    """Its bound is kept for every label, so one update tells when it first passed the limit.

    It keeps half of `test_level` for estimating a limit, so 0.1 leaves the alarm 5%, like ours.
    """
    monitor = RiskMonitoring("accuracy", test_level=0.1, threshold=LIMIT.error, warn=False)
    monitor.update(y, RULE.decide(score).fill(-1))
    passed = monitor.online_risk_lower_bound_sequence_history > LIMIT.error
    return passed.argmax() if passed.any() else np.inf


def row(healthy, after, runs):
    error = np.append(np.full(healthy, 0.035), np.full(after, 0.1))
    streams = [stream(np.random.default_rng(run), error)[:2] for run in range(runs)]
    delays = ([route(*each) + 1 - healthy for each in streams] for route in (ours, mapie))
    return f"{healthy:,}", str(runs), *(f"{np.median(each):,.0f}" for each in delays)


if __name__ == "__main__":
    print_versions("mapie")
    names = ["Labels before the rise", "Streams", "`abstain.monitor`", "MAPIE `RiskMonitoring`"]
    print_table(names, (row(*setting) for setting in SETTINGS))
