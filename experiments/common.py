"""What both commands share: their options, progress, and the files that they write."""

import argparse
import csv
import sys
from pathlib import Path

import numpy as np
from joblib import Parallel, delayed


def parser(paper, description):
    options = argparse.ArgumentParser(f"python -m experiments.{paper}", description=description)
    options.add_argument("data", type=Path, help="the data folder described in docs/data.md")
    options.add_argument(
        "-o", "--output", type=Path, default=Path("results", paper), help="default: %(default)s"
    )
    options.add_argument("--seed", type=at_least(0), default=0, help="default: %(default)s")
    options.add_argument(
        "--jobs", type=at_least(1), default=2, help="processes to use (default: %(default)s)"
    )
    options.add_argument("--small", action="store_true", help="a trial run on part of the data")
    options.add_argument(
        "--reuse", action="store_true", help="keep the scores that an earlier run left in OUTPUT"
    )
    return options


def at_least(least):
    def integer(text):
        if int(text) < least:
            raise argparse.ArgumentTypeError(f"must be at least {least}")
        return int(text)

    return integer


def prepare(options, args, files):
    """Stop with a usage error unless the data files exist and the output folder can be made."""
    if missing := [file for file in files if not (args.data / file).is_file()]:
        options.error(f"{args.data} lacks {', '.join(missing)}. See docs/data.md.")
    try:
        (args.output / "scores").mkdir(parents=True, exist_ok=True)
    except OSError as error:
        options.error(f"cannot write to {args.output}: {error.strerror}")


def run_all(title, function, calls, jobs):
    """The results of `function(*call)` for each call, in order, with progress on standard error."""
    results = Parallel(jobs, return_as="generator")(delayed(function)(*call) for call in calls)
    done = []
    for result in results:
        done.append(result)
        print(f"{title}: {len(done)} of {len(calls)}", file=sys.stderr, flush=True)
    return done


def kept(path, reuse, compute):
    """The arrays from `compute()`, saved at `path`; with `reuse`, those saved there before."""
    if reuse and path.exists():
        with np.load(path) as saved:
            return dict(saved)
    arrays = compute()
    partial = path.with_suffix(".part.npz")
    np.savez_compressed(partial, **arrays)
    partial.replace(path)
    return arrays


def write_csv(path, rows):
    with path.open("w", newline="", encoding="utf-8") as file:
        writer = csv.DictWriter(file, list(rows[0]))
        writer.writeheader()
        writer.writerows(rows)


def write_tables(folder, tables):
    """Print titled tables, each a list of dicts, as Markdown, and save them as tables.md."""
    lines = []
    for title, rows in tables.items():
        cells = [rows[0], ["---"] * len(rows[0]), *(row.values() for row in rows)]
        lines += [f"## {title}", "", *(f"| {' | '.join(map(str, row))} |" for row in cells), ""]
    (folder / "tables.md").write_text("\n".join(lines), encoding="utf-8")
    print("\n".join(lines))
    print(f"Tables and figures are in {folder}", file=sys.stderr)
