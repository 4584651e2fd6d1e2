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
    """Yield the traffic of every `View` within the block."""
    traffic = Traffic()

    def watched(method, passes):
        def ask(*arguments, **options):
            result = method(*arguments, **options)
            traffic.passes += passes
            if isinstance(result, list):
                traffic.bytes += sum(getattr(c, "nbytes", 8 * len(c)) for c in result)
                traffic.most_rows = max(traffic.most_rows, len(result[0]))
            return result

        return ask

    kinds = {"rows": 1, "groups": 1, "first": 1, "top": 0}
    with patch.multiple(
        View, **{name: watched(getattr(View, name), n) for name, n in kinds.items()}
    ):
        yield traffic
