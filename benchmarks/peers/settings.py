"""The three populations of scores, whose true rates are known."""

import math
import platform
from dataclasses import dataclass
from importlib.metadata import version

import numpy as np
from scipy.optimize import brentq
from scipy.special import expit, logit, ndtr

from benchmarks.timing import workload


@dataclass(frozen=True)
class Setting:
    """x ~ N(2y, 1). The score is the true posterior, with `shift` added to its log-odds."""

    name: str
    prevalence: float
    shift: float = 0

    def draw(self, rows: int, seed: int = 0):
        y, _, log_odds = workload(rows, self.prevalence, seed)
        return y, expit(log_odds + self.shift)

    def truth(self, lower: float, upper: float) -> tuple[float, float]:
        """A window's share of rows answered, and its error among them, in the population."""
        log_odds = logit(np.clip([lower, upper], 0, 1)) - self.shift
        low, high = (log_odds + 2 - logit(self.prevalence)) / 2
        wrong = self.prevalence * ndtr(low - 2) + (1 - self.prevalence) * ndtr(-high)
        right = self.prevalence * ndtr(2 - high) + (1 - self.prevalence) * ndtr(low)
        answered = wrong + right
        return answered, wrong / answered if answered else 0.0

    def best_coverage(self, error: float) -> float:
        """The best window is symmetric in the true log-odds."""

        def at(width):
            return self.truth(expit(self.shift - width), expit(self.shift + width))

        return at(brentq(lambda width: at(width)[1] - error, 0, 10))[0]


SETTINGS = [
    Setting("10% positive", 0.1),
    Setting("50% positive", 0.5),
    Setting("shifted scores", 0.1, math.log(9)),
]


def print_versions(*packages: str) -> None:
    named = [f"{name} {version(name)}" for name in ("numpy", *packages)]
    print(f"Python {platform.python_version()}, {', '.join(named)}\n")
