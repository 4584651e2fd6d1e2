"""One line on standard error that says what a slow call is doing, when a person is watching."""

from __future__ import annotations

import os
import sys
import threading
import time
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from typing import TypeVar

_T = TypeVar("_T")
_DELAY = 1.0  # seconds; quicker work shows nothing
_REDRAW = 0.2
_BAR = 20


@dataclass
class _Step:
    description: str
    total: float | None
    done: float = 0
    loop: _Step | None = None

    def advance(self, amount: float) -> None:
        self.done += amount


class _Line:
    """The steps that the main thread is in, outermost first, and what is drawn of them."""

    def __init__(self) -> None:
        self.steps: list[_Step] = []
        self._lock, self._width, self._erased = threading.RLock(), 0, 0.0

    def follow(self, start: float, finished: threading.Event) -> None:
        """Redraw the line until the work is `finished`."""
        finished.wait(_DELAY)
        while not finished.is_set():
            with self._lock:
                if time.monotonic() - self._erased > _REDRAW:
                    self._draw(self._text(int(time.monotonic() - start)))
            finished.wait(_REDRAW)

    def erase(self) -> None:
        """Clear the line, and leave it clear for a moment so that something else can be printed."""
        with self._lock:
            if self._width:
                self._draw("")
                self._erased = time.monotonic()

    def _text(self, seconds: int) -> str:
        steps = [each for step in self.steps for each in (step, step.loop) if each]
        shown = next((step for step in steps if step.total), steps[-1])
        words = dict.fromkeys([steps[0].description, shown.description])
        text = f"{seconds // 60}:{seconds % 60:02} {': '.join(words).capitalize()}"
        if not shown.total:
            return text
        share = min(max(shown.done / shown.total, 0), 1)
        return f"{text} [{'#' * int(share * _BAR):.<{_BAR}}] {int(100 * share)}%"

    def _draw(self, text: str) -> None:
        with suppress(OSError, ValueError):  # the terminal may have been closed
            with suppress(OSError):
                text = text[: (os.get_terminal_size(sys.stderr.fileno()).columns or 80) - 1]
            sys.stderr.write(f"\r{text:<{self._width}}\r")
            sys.stderr.flush()
            self._width = len(text)


_line = _Line()
erase = _line.erase


@contextmanager
def progress(description: str, total: float | None = None) -> Iterator[Callable[[float], None]]:
    """Show a step of the work, within any step around it. Yields a function that advances it.

    It also serves as a decorator. With a `total`, the line has a bar.
    """
    step = _Step(description, total)
    if not _is_watched():
        yield step.advance
        return
    _line.steps.append(step)
    try:
        if len(_line.steps) > 1:
            yield step.advance
        else:
            with _drawn():
                yield step.advance
    finally:
        _line.steps.pop()


def in_turn(description: str, items: Collection[_T]) -> Iterator[_T]:
    """The items of a slow loop, with a bar for how many are done unless a loop around has one."""
    if not _line.steps or _line.steps[-1].loop or not _is_watched():
        yield from items
        return
    around, step = _line.steps[-1], _Step(description, len(items))
    around.loop = step
    for item in items:
        yield item
        step.advance(1)
    around.loop = None


@contextmanager
def _drawn() -> Iterator[None]:
    finished = threading.Event()
    thread = threading.Thread(target=_line.follow, args=(time.monotonic(), finished), daemon=True)
    thread.start()
    try:
        yield
    finally:
        finished.set()
        thread.join()
        erase()


def _is_watched() -> bool:
    """Workers share their parent's terminal, so only the main thread of the main process draws."""
    try:
        if not sys.stderr.isatty():
            return False
    except (AttributeError, ValueError):  # there is none, or it is closed
        return False
    processes = sys.modules.get("multiprocessing")
    return (
        os.environ.get("ABSTAIN_PROGRESS") != "0"
        and threading.current_thread() is threading.main_thread()
        and not (processes and processes.parent_process())
    )
