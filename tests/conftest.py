import os
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    database=None,
    max_examples=150,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")

DATA = Path(os.environ.get("ABSTAIN_DATA", Path(__file__).parents[2] / "shared" / "data"))


@pytest.fixture(scope="session")
def real_data():
    """A function from a name such as "scores/asah.csv" to its path; skips if it is absent."""

    def find(name=""):
        if not (DATA / name).exists():
            pytest.skip(f"the real data ({name or 'folder'}) is absent; set ABSTAIN_DATA")
        return DATA / name

    return find


@pytest.fixture(scope="session")
def absent():
    """Call this when a program that a test needs is missing: a skip, but a failure in CI."""

    def report(reason):
        if os.environ.get("CI"):
            pytest.fail(reason)
        pytest.skip(reason)

    return report
