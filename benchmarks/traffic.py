"""Counts what engines are asked for, in the benchmarks and the tests."""

from contextlib import contextmanager
from dataclasses import dataclass
from unittest.mock import patch

from abstain._io.engines.view import View


@dataclass
class Traffic:
    passes: int = 0
    bytes: int = 0
    most_rows: int = 0


@contextmanager
def counting():
    """Yield the traffic of every `View` that is made within the block."""
    traffic, make = Traffic(), View.__init__

    def watched(method, passes):
        def ask(*arguments, **options):
            result = method(*arguments, **options)
            traffic.passes += passes
            if isinstance(result, list):
                traffic.bytes += sum(getattr(c, "nbytes", 8 * len(c)) for c in result)
                traffic.most_rows = max(traffic.most_rows, len(result[0]))
            return result

        return ask

    def init(view, *arguments):
        make(view, *arguments)
        for name, passes in {"rows": 1, "groups": 1, "first": 1, "top": 0}.items():
            setattr(view, name, watched(getattr(view, name), passes))

    with patch.object(View, "__init__", init):
        yield traffic
