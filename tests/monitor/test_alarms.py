"""Alarms ring falsely no more often than they allow, and soon after a change.

A confidence of 80% makes a fault show in few runs. Each bar is the count that alarms which ring at
exactly that rate would stay within 999 times in 1,000.
"""

import numpy as np
import pytest
from scipy.stats import binom

import abstain
from abstain import Target, monitor
from abstain._monitor import alarms
from benchmarks.monitoring import LIMIT, RULE, delay, false_alarms, stream

RUNS = 120
BAR = binom.isf(0.001, RUNS, 0.2) / RUNS
AT_THE_LIMIT = {"labels": 3000, "confidence": 0.8}
LIMITS = [Target(**{name: 0.05}) for name in ("error", "overall_error", "fnr", "fpr")]


@pytest.mark.parametrize("limits", [*LIMITS, Target(ppv=0.95, npv=0.95)], ids=repr)
@pytest.mark.parametrize(("rates", "period"), [((1, 1), None), ((0.02, 0.5), 500)])
def test_false_alarms_at_the_limit(limits, rates, period):
    assert false_alarms(RUNS, rates, period=period, limits=limits, **AT_THE_LIMIT) <= BAR


def test_a_higher_confidence_rings_falsely_less_often():
    assert false_alarms(400, labels=3000, confidence=0.99) <= binom.isf(0.001, 400, 0.01) / 400


def test_the_simulation_catches_capital_that_is_staked_again_and_again(monkeypatch):
    monkeypatch.setattr(alarms, "_stakes", lambda clock, ahead: np.full(len(clock), np.log(0.05)))
    assert false_alarms(40, **AT_THE_LIMIT) > BAR


def test_ignoring_unequal_weights_would_ring_falsely():
    def rings(run, weighted):
        rng = np.random.default_rng(run)
        answer = rng.integers(0, 2, 20_000)
        y, rate = (
            answer ^ (rng.random(20_000) < np.take([0.01, 0.09], answer)),
            np.take([0.02, 0.5], answer),
        )
        kept = rng.random(20_000) < rate
        rows = (y, 1 + 8 * answer) if weighted else (y[kept], 1 + 8 * answer[kept])
        return bool(
            monitor(
                RULE, *rows, label_weight=kept / rate if weighted else None, limits=LIMIT
            ).alarms
        )

    assert (
        sum(rings(run, True) for run in range(20))
        <= 3
        < 18
        <= sum(rings(run, False) for run in range(20))
    )


@pytest.mark.parametrize("limits", LIMITS[::2], ids=repr)
def test_late_labels_and_daily_runs_never_ring_before_the_whole_log_does(limits):
    rung = 0
    for run in range(15):
        rng = np.random.default_rng(run)
        y, score, weight = stream(rng, np.full(6000, 0.075), (0.5, 0.25))
        score = np.where((weight > 0) & (rng.random(6000) < 0.1), 5, score)
        weight, day = np.where(score == 5, 1, weight), np.arange(6000) // 500
        whole = monitor(RULE, y, score, label_weight=weight, time=day, limits=limits).alarms
        for end in (2000, 4000, 6000):
            # Bad news travels fast: only right answers are late, and then anything at random.
            for late in ((y == (score > 5)) & (day >= end // 500 - 2), rng.random(6000) < 0.3):
                known = np.where(late, np.nan, y)[:end]
                found = monitor(
                    RULE,
                    known,
                    score[:end],
                    label_weight=weight[:end],
                    time=day[:end],
                    limits=limits,
                )
                assert all(whole[name] <= when for name, when in found.alarms.items())
                rung += bool(found.alarms)
    assert rung > 10


@pytest.mark.parametrize(("healthy", "most"), [(0, 300), (10_000, 600)])
def test_the_delay(healthy, most):
    assert delay(61, healthy) <= most


@pytest.mark.parametrize("limits", [*LIMITS, Target(ppv=0.95), Target(npv=0.95)], ids=repr)
def test_every_limit_rings_under_an_audit(limits):
    y, score, weight = stream(
        np.random.default_rng(0), np.repeat([0.02, 0.15], 30_000), (0.05, 0.1)
    )
    [(name, row)] = monitor(RULE, y, score, label_weight=weight, limits=limits).alarms.items()
    assert (name, row > 30_000) == (*limits._limits, True)


def test_segments_share_the_risk_and_one_bad_segment_rings():
    rung = 0
    for run in range(40):
        y, score, _ = stream(np.random.default_rng(run), np.full(8000, 0.05))
        by, day = np.arange(8000) % 20, np.arange(8000) // 200
        rung += bool(monitor(RULE, y, score, by=by, time=day, limits=LIMIT, confidence=0.8).alarms)
    assert rung <= binom.isf(0.001, 40, 0.2)
    y, score, _ = stream(np.random.default_rng(0), np.where(by == 7, 0.25, 0.02))
    status = monitor(RULE, y, score, by=by, limits=LIMIT)
    assert [key for key, own in status.by.items() if own.alarms] == [7]
    assert status.alarms == status.by[7].alarms
    assert "error among answered in 7 rang" in str(status)


def test_shares():
    score = np.arange(100_000) / 100_000
    rule = abstain.fit(
        (score > 0.5) ^ ((abs(score - 0.5) < 0.025) & (np.arange(100_000) % 2 == 0)),
        score,
        abstain.Costs(error=9, abstain=1),
    )
    assert rule.shares[None] == pytest.approx(0.05, abs=1e-3)

    def batch(share, rows, seed=0):
        rng = np.random.default_rng(seed)
        return np.where(rng.random(rows) < share, 0.5, rng.integers(0, 2, rows))

    assert not monitor(rule, y_score=batch(0.051, 1_000_000)).alarms
    fall = monitor(rule, y_score=np.append(batch(0.05, 5000), batch(0.01, 5000)))
    assert 5000 < fall.alarms["shares"] < 7000
    assert "cannot show a change in how often" in " ".join(str(fall).split())
    edge = [
        monitor(rule, y_score=batch(0.06, 3000, run), tolerance=0.01, confidence=0.8)
        for run in range(RUNS)
    ]
    assert np.mean([bool(status.alarms) for status in edge]) <= BAR
    lost = monitor(rule, y_score=np.where(np.arange(5000) % 8, batch(0.05, 5000), np.nan))
    assert "alarm on share: no score" in str(lost)
