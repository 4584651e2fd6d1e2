"""Fitting and evaluating without loading the rows.

`source` reads and checks them by group-bys, as `read_rows` does in memory. `store` supplies bins to
the same narrowing and the same solvers, so the rule is the same.
"""

from __future__ import annotations

from abstain._fitting.large.bins import Binned, fine_bins
from abstain._fitting.large.fit import Compared, fit_and_compare
from abstain._sources.engines.route import out_of_core

__all__ = ["Binned", "Compared", "fine_bins", "fit_and_compare", "out_of_core"]
