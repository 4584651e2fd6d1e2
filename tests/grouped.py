"""Populations of whole groups, to draw from with replacement and to judge rules on."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.special import expit


@dataclass(frozen=True)
class Groups:
    """Rows in order of their `group`, which is numbered from 0."""

    label: np.ndarray
    score: np.ndarray
    group: np.ndarray

    @cached_property
    def sizes(self):
        return np.bincount(self.group)

    def draw(self, rng, count):
        chosen = rng.integers(len(self.sizes), size=count)
        sizes = self.sizes[chosen]
        shift = self.sizes.cumsum()[chosen] - sizes.cumsum()
        rows = np.arange(sizes.sum()) + shift.repeat(sizes)
        return Groups(self.label[rows], self.score[rows], np.arange(count).repeat(sizes))

    def mean_rate(self, bad, trial):
        """Each group's own rate, averaged over the groups that have one."""
        trials = np.bincount(self.group, trial)
        tried = trials > 0
        return (np.bincount(self.group, bad & trial)[tried] / trials[tried]).mean()

    def gate_error(self, gate):
        return self.mean_rate(self.label == 0, self.score >= gate.threshold)


def documents(path):
    """The fields of real documents, with whether each was read rightly."""
    import pandas as pd

    table = pd.read_csv(path).sort_values("document", kind="stable")
    group = pd.factorize(table["document"])[0]
    return Groups(table["right"].to_numpy(), table["confidence"].to_numpy(), group)


def alike(count=4000, size=10, seed=0):
    """Two classes, and a score that is off by the same amount throughout a group."""
    rng = np.random.default_rng(seed)
    group = np.arange(count).repeat(rng.integers(1, 2 * size, count))
    score = rng.normal(0, 4, len(group))
    chance = expit(score + rng.normal(0, 1.5, count)[group])
    return Groups((rng.random(len(group)) < chance).astype(int), score, group)


def unequal(count=4000, seed=0):
    """Right and wrong answers in groups of 1 to 500 rows, of which the small ones are the worst."""
    rng = np.random.default_rng(seed)
    sizes = (1 + rng.pareto(0.8, count)).clip(max=500).astype(int)
    group = np.arange(count).repeat(sizes)
    score = rng.random(len(group))
    chance = 0.4 * (1 - score) ** 2 / np.sqrt(sizes[group])
    return Groups((rng.random(len(group)) > chance).astype(int), score, group)


def some_wholly_wrong(share, count=2000, size=20, seed=0):
    """Flawless groups, and a share that are wrong on every row. The scores do not tell which."""
    group = np.arange(count).repeat(size)
    scores = np.random.default_rng(seed).random(size)
    return Groups((group >= share * count).astype(int), np.tile(scores, count), group)
