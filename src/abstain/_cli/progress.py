"""A progress bar on standard error, when a person is watching."""

from __future__ import annotations

import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager

_DELAY = 0.5  # seconds; quicker work shows nothing


@contextmanager
def progress(description: str, total: float | None = None) -> Iterator[Callable[[float], None]]:
    """Show a bar, or a spinner if `total` is unknown. Yields a function that advances it."""
    if not sys.stderr.isatty():
        yield lambda amount: None
        return
    from rich import progress as bars
    from rich.console import Console

    label = bars.TextColumn("{task.description}", markup=False)
    columns: list[bars.ProgressColumn] = [bars.SpinnerColumn(), label]
    if total:
        columns += [bars.BarColumn(), bars.TaskProgressColumn()]
    display = bars.Progress(
        *columns,
        bars.TimeElapsedColumn(),
        console=Console(stderr=True),
        transient=True,
        redirect_stdout=False,
    )
    task = display.add_task(description, total=total or None)
    timer = threading.Timer(_DELAY, display.start)
    timer.start()
    try:
        yield lambda amount: display.advance(task, amount)
    finally:
        timer.cancel()
        timer.join()
        if display.live.is_started:
            display.stop()
