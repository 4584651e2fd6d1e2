"""The three classification tasks of section 6.1."""

import csv
from dataclasses import dataclass

import numpy as np

from experiments.friedel import codons, fragments

FILES = {
    "carcinogenicity": ["molecules/ptc_carcinogenicity.csv"],
    "mutagenicity": ["molecules/cpdb_mutagenicity.csv"],
    "codons": ["sequences/barley_orfs.fasta.gz", "sequences/blumeria_cds.fasta.gz"],
}
BARLEY, BLUMERIA = 1315, 1902


@dataclass(frozen=True)
class Task:
    """Labels and candidate features. `support` is the share of rows that must hold a fragment."""

    x: np.ndarray
    y: np.ndarray
    support: float | None = None

    def features(self, train):
        """The features of every row, as mined from the rows `train` alone."""
        if self.support is None:
            return self.x
        frequent = self.x[train].sum(axis=0) >= self.support * len(train)
        return self.x[:, frequent].astype(np.float32)


def load(name, data, *, folds, seed, every=1):
    """Read a task, keeping one row in `every`."""
    paths = [data / file for file in FILES[name]]
    if name == "codons":
        return _sequences(*paths, np.random.default_rng(seed), every)
    label, support = ("mutagenic", 0.05) if name == "mutagenicity" else ("any_positive", 0.1)
    with paths[0].open(newline="", encoding="utf-8") as file:
        rows = list(csv.DictReader(file))[::every]
    if every > 1:  # among few rows, 5% would be any fragment that two molecules share
        support = 0.25
    # A fragment that is frequent in any training set occurs at least this often in all the rows.
    # So one search finds the candidates of every fold, and `features` picks those of one fold.
    fewest_rows = len(rows) * (1 - 1 / folds) ** 2 - 2
    _, present = fragments.mine([row["smiles"] for row in rows], support * fewest_rows)
    return Task(present, np.array([int(row[label]) for row in rows]), support)


def _sequences(barley, blumeria, rng, every):
    counts = [BARLEY // every, BLUMERIA // every]
    pieces = [
        piece
        for path, count in zip((barley, blumeria), counts, strict=True)
        for piece in codons.cut(codons.read_genes(path), count, rng)
    ]
    return Task(
        np.array([codons.frequencies(piece) for piece in pieces]), np.repeat([0, 1], counts)
    )
