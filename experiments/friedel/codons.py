"""Codon frequencies of gene fragments: the features of the plant-or-fungus task."""

import gzip
from collections import Counter
from itertools import product

import numpy as np

CODONS = ["".join(bases) for bases in product("ACGT", repeat=3)]
STOPS = {"TAA", "TAG", "TGA"}
SHORTEST, LONGEST = 34, 200  # codons; the thesis admits nothing under 100 bases


def read_genes(path):
    """The codons of each gene in a gzipped FASTA file, between its start and its first stop.

    Both ends are left out because the two organisms' files treat them differently, which would
    give the class away.
    """
    with gzip.open(path, "rt") as file:
        records = file.read().split("\n>")
    genes = []
    for record in records:
        bases = "".join(record.splitlines()[1:]).upper()
        codons = [bases[at : at + 3] for at in range(3, len(bases) - 2, 3)]
        stop = next((at for at, codon in enumerate(codons) if codon in STOPS), len(codons))
        genes.append(codons[:stop])
    return genes


def cut(genes, count, rng):
    """One in-frame piece from each of `count` genes, their lengths evenly spread over the range.

    The lengths do not depend on the genes, so length says nothing about the organism.
    """
    room = np.array([len(gene) for gene in genes])
    pieces = []
    for length in np.linspace(LONGEST, SHORTEST, count).round().astype(int):
        long_enough = np.flatnonzero(room >= length)
        if not long_enough.size:
            raise ValueError(f"too few genes of {length} codons or more to cut {count} pieces")
        chosen = rng.choice(long_enough)
        start = rng.integers(room[chosen] - length + 1)
        pieces.append(genes[chosen][start : start + length])
        room[chosen] = 0
    return pieces


def frequencies(piece):
    """F(c) = (n_c + 1) / (n + 64), as in section 6.1.1. Ambiguous codons are not counted."""
    seen = Counter(piece)
    counts = np.array([seen[codon] + 1 for codon in CODONS])
    return counts / counts.sum()
