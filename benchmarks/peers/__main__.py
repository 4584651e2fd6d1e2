"""Install the peers in an environment of their own, and print the tables from inside it."""

import argparse
import os
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
ENVIRONMENT = ROOT / ".venv-peers"
PYTHON = ENVIRONMENT / ("Scripts/python.exe" if os.name == "nt" else "bin/python")


def install(base: str | None) -> None:
    if base or not PYTHON.exists():
        subprocess.run([base or sys.executable, "-m", "venv", "--clear", ENVIRONMENT], check=True)
    pip = [PYTHON, "-m", "pip", "install", "--quiet", "--disable-pip-version-check"]
    subprocess.run([*pip, "-r", Path(__file__).with_name("requirements.txt")], check=True)


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.peers", description=__doc__)
    parser.add_argument(
        "--only", choices=["costs", "coverage", "lists", "alarms"], help="print one table"
    )
    parser.add_argument("--runs", type=int, default=40, help="samples for each cell of coverage")
    parser.add_argument("--data", type=Path, help="the folder of real data, which lists need")
    parser.add_argument("--python", help="rebuild the environment with this interpreter")
    options = parser.parse_args()
    if options.runs < 2:
        parser.error("--runs must be at least 2")
    if options.only == "lists" and not options.data:
        parser.error("the lists are compared on real scores, so give --data")
    install(options.python)
    threads = dict.fromkeys(["OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS"], "1")
    variables = os.environ | threads | {"PYTHONPATH": str(ROOT / "src")}
    tables = [["costs"], ["coverage", str(options.runs)], ["alarms"]]
    tables += [["lists", options.data.resolve()]] if options.data else []
    for table, *arguments in tables:
        if options.only in (None, table):
            command = [PYTHON, "-m", f"benchmarks.peers.{table}", *arguments]
            subprocess.run(command, cwd=ROOT, env=variables, check=True)


if __name__ == "__main__":
    main()
