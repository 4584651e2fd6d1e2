"""Quicker group-bys on boolean labels, for DuckDB."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from abstain._io.engines.duck import DuckView
from abstain._io.engines.view import Aggregate, View


class _BooleansAsBits(DuckView):
    """DuckDB counts into an array only if every key is an integer that it knows to be small.

    It does not know that of a boolean, even after a cast, but it does of a remainder.
    """

    def _group(self, frame: Any, keys: Sequence[str], aggregates: Sequence[Aggregate]) -> Any:
        kinds = dict(zip(frame.columns, frame.types, strict=True))
        grouped, chosen = list(keys), list(keys)
        for at, key in enumerate(keys):
            if kinds[key].id == "boolean":
                grouped[at] = f"CAST({key} AS UTINYINT) % CAST(2 AS UTINYINT)"
                chosen[at] = f"CAST({grouped[at]} AS BOOLEAN)"
        measures = [f"{function}({column})" for function, column in aggregates]
        return frame.aggregate(", ".join([*chosen, "count(*)", *measures]), ", ".join(grouped))


def with_booleans_as_bits(view: View) -> View:
    """A view of the same rows, which gives the same groups."""
    if not isinstance(view, DuckView):
        return view
    return _BooleansAsBits(view.frame, view.explain, view.passes)
