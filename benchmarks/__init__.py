"""Benchmarks. Run one as `python -m benchmarks.NAME`; each prints Markdown tables."""

import os
from pathlib import Path

DATA = Path(os.environ.get("ABSTAIN_DATA", "data"))
"""The folder of real data that docs/data.md describes."""
