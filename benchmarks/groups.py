"""Certificates and intervals for rows in groups, drawn whole from a population.

python -m benchmarks.groups [--runs N]
"""

import argparse
import warnings

import numpy as np

import abstain
from abstain import Costs, Gate, Target
from benchmarks import DATA
from benchmarks.timing import print_table
from tests import grouped

DOCUMENTS = DATA / "scores" / "document_fields.csv.gz"


def fitted(sample, limit, groups):
    goal = Target(error=limit, confidence=0.95)
    try:
        return abstain.fit_gate(sample.label, sample.score, goal, groups=groups, confirm="copies")
    except abstain.InfeasibleError:
        return None


def certificates(population, limit, count, runs):
    """The share answered, and the false certificates with the groups named and without."""
    rng, found = np.random.default_rng(0), np.zeros(3)
    for _ in range(runs):
        sample = population.draw(rng, count)
        gate, naive = fitted(sample, limit, sample.group), fitted(sample, limit, None)
        if gate:
            found[0] += np.mean(population.score >= gate.threshold)
            found[1] += population.gate_error(gate) > limit
        if naive:
            found[2] += np.mean(1 - population.label[population.score >= naive.threshold]) > limit
    return [f"{share:.1%}" for share in found / runs]


def intervals(population, gate, count, runs):
    """How often the intervals of error, abstention and cost hold, and that of error ungrouped."""
    rng, costs = np.random.default_rng(0), Costs(error=10, abstain=1)
    truth = abstain.evaluate(gate, population.label, population.score, costs=costs)

    def holds(result, name):
        low, high = result.intervals[name]
        return low <= getattr(truth, name) <= high

    held = np.zeros(4)
    for _ in range(runs):
        sample = population.draw(rng, count)
        rows = gate, sample.label, sample.score
        result = abstain.evaluate(*rows, costs=costs, groups=sample.group)
        held[:3] += [holds(result, name) for name in ("error", "abstention", "cost")]
        held[3] += holds(abstain.evaluate(*rows), "error")
    return [f"{share:.1%}" for share in held / runs]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=200)
    runs = parser.parse_args().runs
    warnings.simplefilter("ignore")
    populations = {
        "documents": grouped.documents(DOCUMENTS),
        "unequal": grouped.unequal(),
        "5.2% wholly wrong": grouped.some_wholly_wrong(0.052),
    }
    settings = [
        ("documents", 0.05, 100),
        ("documents", 0.05, 300),
        ("documents", 0.02, 1000),
        ("unequal", 0.05, 1000),
        ("5.2% wholly wrong", 0.05, 100),
    ]
    print_table(
        ["Groups", "Limit", "Number", "Answered", "False", "False without `groups`"],
        [
            [name, f"{limit:.0%}", f"{n:,}", *certificates(populations[name], limit, n, runs)]
            for name, limit, n in settings
        ],
    )
    gates = [("documents", 0.5), ("documents", 0.8), ("documents", 0.98), ("unequal", 0.5)]
    gates += [("5.2% wholly wrong", 0.5)]
    print_table(
        ["100 groups", "Threshold", "Error", "Abstention", "Cost", "Error without `groups`"],
        [
            [name, str(at), *intervals(populations[name], Gate(at), 100, 5 * runs)]
            for name, at in gates
        ],
    )


if __name__ == "__main__":
    main()
