"""The Makefile installs from a lock, which must keep up with pyproject.toml."""

import re
import tomllib
from pathlib import Path

ROOT = Path(__file__).parents[1]
PIN = re.compile(r"([a-z0-9-]+)==[\w.]+( ; [^/@]+)?")


def test_every_requirement_is_pinned_by_its_version_alone():
    lines = (ROOT / "requirements.lock").read_text(encoding="utf-8").splitlines()
    pins = [line for line in lines if not line.startswith("#")]
    assert [line for line in pins if not PIN.fullmatch(line)] == []
    settings = tomllib.loads((ROOT / "pyproject.toml").read_text(encoding="utf-8"))
    lists = [
        settings["build-system"]["requires"],
        settings["project"]["dependencies"],
        *settings["project"]["optional-dependencies"].values(),
    ]
    wanted = {re.match(r"[\w-]+", line)[0] for each in lists for line in each}
    unpinned = wanted - {PIN.fullmatch(line)[1] for line in pins} - {"abstain"}
    assert not unpinned, "run: make lock UPGRADE="
