"""A slow call shows its progress on a terminal, and nowhere else."""

import io
import sys
import threading
import time

import numpy as np
import pytest

import abstain
from abstain import _progress, curves
from abstain._errors import warn
from abstain._progress import in_turn, progress

Y, P, GOAL = [0, 1, 0, 1] * 5, [0.1, 0.4, 0.6, 0.9] * 5, abstain.Budget(0.5)
RULE = abstain.Window(0.25, 0.75)


@pytest.fixture
def terminal(monkeypatch):
    """Call this in the test, since pytest sets the streams again after the fixtures."""

    def attach(is_terminal=True):
        stream = io.StringIO()
        stream.isatty = lambda: is_terminal
        monkeypatch.setattr(sys, "stderr", stream)
        return stream

    monkeypatch.delenv("ABSTAIN_PROGRESS", raising=False)
    monkeypatch.setattr(_progress, "_DELAY", 0)
    monkeypatch.setattr(_progress, "_REDRAW", 0.001)
    return attach


def comes(text, stream, seconds=20):
    end = time.monotonic() + seconds
    while text not in stream.getvalue() and time.monotonic() < end:
        time.sleep(0.002)
    return text in stream.getvalue()


def is_clear(stream):
    return not stream.getvalue().split("\r")[-2].strip()


def test_a_loop_has_a_bar_within_its_step_and_leaves_nothing(terminal):
    stream = terminal()
    with progress("Fitting"):
        for item in in_turn("Resampling", range(4)):
            assert [*in_turn("Inside", "ab")] == ["a", "b"]
            assert item != 2 or comes("Fitting: resampling [##########..........] 50%", stream)
    assert is_clear(stream)


def test_an_error_in_a_loop_clears_the_line(terminal):
    @progress("Fitting")
    def fail():
        for _ in in_turn("Resampling", range(4)):
            assert comes("resampling", stream)
            raise KeyError

    stream, threads = terminal(), threading.active_count()
    with pytest.raises(KeyError):
        fail()
    assert is_clear(stream)
    assert threading.active_count() <= threads


def test_a_warning_gets_a_clear_line(terminal, monkeypatch):
    stream = terminal()
    with progress("Fitting"):
        assert comes("Fitting", stream)
        monkeypatch.setattr(_progress, "_REDRAW", 60)
        with pytest.warns(UserWarning, match="Mind"):
            warn("Mind this.")
        assert is_clear(stream)


@pytest.mark.parametrize("case", ["pipe", "switched off", "quick"])
def test_nothing_is_drawn(terminal, monkeypatch, case):
    stream = terminal(case != "pipe")
    if case == "switched off":
        monkeypatch.setenv("ABSTAIN_PROGRESS", "0")
    if case == "quick":
        monkeypatch.setattr(_progress, "_DELAY", 60)
    with progress("Fitting"):
        time.sleep(0.05)
    assert not stream.getvalue()


CALLS = {
    "Fitting": lambda y: abstain.fit(y, P, GOAL),
    "Evaluating": lambda y: abstain.evaluate(RULE, y, P),
    "Cross-validating": lambda y: abstain.cross_validate(y, P, GOAL, cv=2),
    "Writing the report": lambda y: abstain.report(RULE, y, P),
    "Computing the curve": lambda y: curves.trade_off(y, P),
}


@pytest.mark.parametrize("description", CALLS)
def test_a_call_in_python_says_what_it_is_doing(terminal, description):
    class SlowLabels:
        def __len__(self):
            return len(Y)

        def __array__(self, dtype=None, copy=None):
            assert comes(description, stream)
            return np.array(Y)

    stream = terminal()
    CALLS[description](SlowLabels())
    assert description in stream.getvalue()
    assert is_clear(stream)
