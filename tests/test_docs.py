"""Every example in the README and the manual runs, and prints what the page says it does.

A page's `python` blocks and `abstain` commands run in order in an empty folder. There, `data/`
is the real data and `scores.csv` the demo's. A `text` block that follows one directly must be
part of its output; "..." stands for anything. `<!-- not run -->` exempts a block.
"""

import re
import shlex
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from tests.populations import Gaussians

ROOT = Path(__file__).parents[1]
BLOCK = re.compile(
    r"(?P<exempt><!-- not run -->\n+)?^```(?P<language>python|sh)\n(?P<code>.*?)^```\n"
    r"(?:\n```text\n(?P<output>.*?)^```)?",
    re.DOTALL | re.MULTILINE,
)
END = "\x1e"


def examples(page):
    for block in BLOCK.finditer(page.read_text(encoding="utf-8")):
        code = block["code"]
        if block["language"] == "sh":
            lines = [x for x in code.replace("\\\n", " ").splitlines() if x.startswith("abstain ")]
            code = "".join(f"_command({line!r})\n" for line in lines)
        if code and not block["exempt"]:
            yield code, block["output"] or ""


def loads(module):
    return not subprocess.run([sys.executable, "-c", f"import {module}"]).returncode


PRELUDE = f"""
import os as _os, subprocess as _subprocess, sys as _sys
_os.environ["MPLBACKEND"] = "agg"
_os.environ["PATH"] = _os.path.dirname(_sys.executable) + _os.pathsep + _os.environ["PATH"]
_sys.stderr = _sys.stdout
def _command(line):
    done = _subprocess.run(line, shell=True, stderr=_subprocess.STDOUT)
    assert done.returncode in (0, 3, 4), line
_command("abstain demo -o scores.csv")
print({END!r})
"""
PAGES = [page for page in [ROOT / "README.md", *ROOT.glob("docs/**/*.md")] if any(examples(page))]


@pytest.mark.parametrize("page", sorted(PAGES), ids=lambda page: str(page.relative_to(ROOT)))
def test_examples(page, tmp_path, real_data, absent):
    blocks = list(examples(page))
    if any("data/" in code for code, _ in blocks):
        (tmp_path / "data").symlink_to(real_data())
    if any("lightgbm" in code for code, _ in blocks) and not loads("lightgbm"):
        absent("LightGBM cannot be loaded; it needs the OpenMP library")
    if any("flask" in code for code, _ in blocks) and not loads("flask"):
        absent("Flask is not installed")
    script = PRELUDE + "".join(f"{code}print({END!r})\n" for code, _ in blocks)
    done = subprocess.run(
        [sys.executable, "-u", "-c", script],
        cwd=tmp_path,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        encoding="utf-8",
    )
    assert done.returncode == 0, done.stdout[-3000:]
    for (code, expected), printed in zip(blocks, done.stdout.split(END)[1:], strict=False):
        pattern = ".*".join(re.escape(" ".join(part.split())) for part in expected.split("..."))
        assert re.search(pattern, " ".join(printed.split())), f"{code}\nprinted:\n{printed}"


def test_the_life_of_a_rule_in_the_readme_runs_on_files_like_those_it_describes(tmp_path):
    section = (ROOT / "README.md").read_text(encoding="utf-8").partition("## The life of a rule")[2]
    lines = BLOCK.search(section)["code"].replace("\\\n", " ").splitlines()
    fraud, risk = Gaussians(0.05).draw(8000, np.random.default_rng(0))
    days = ["2026-01-01", "2026-01-15"] * 4000
    rows = pd.DataFrame({"id": range(8000), "day": days, "risk": risk, "fraud": 1 * fraud})
    rows[:5000].to_csv(tmp_path / "history.csv", index=False)
    rows[5000:].drop(columns="fraud").to_csv(tmp_path / "today.csv", index=False)
    for line in (line for line in lines if line.startswith("abstain ")):
        if line.startswith("abstain monitor"):
            log = pd.read_csv(tmp_path / "log/today.csv")
            log["fraud"] = pd.Series(1 * fraud[5000:]).where(log["label_weight"] > 0)
            log[["id", "fraud"]].dropna().to_csv(tmp_path / "labels.csv", index=False)
        command = [sys.executable, "-m", *shlex.split(line)]
        done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
        assert done.returncode in (0, 4), done.stderr
    assert (tmp_path / "next.json").exists()
