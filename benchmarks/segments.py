"""What segments cost against the best rule, how often their certificates fail, and their speed.

Run as `python -m benchmarks.segments [cost|real|certificates|speed]`. ABSTAIN_DATA names the
folder of real data.
"""

import sys
import tracemalloc
import warnings
from contextlib import suppress
from functools import partial

import numpy as np
import pandas as pd
from scipy.special import expit

import abstain
from abstain import Budget, Costs, InfeasibleError, Target
from benchmarks import DATA
from benchmarks.timing import best_time, print_table

COSTS = Costs(false_negative=5, false_positive=1, abstain=0.3)
MARGINS = np.linspace(-12, 8, 4001)
DENSITY = np.exp(-((MARGINS + 2) ** 2) / 8) / np.exp(-((MARGINS + 2) ** 2) / 8).sum()
WAYS = {
    "one smooth rule": (False, "smooth"),
    "segments, exact": (True, "exact"),
    "segments, smooth": (True, "smooth"),
}


class Population:
    """Segments with sizes as 1, 1/2, 1/3..., margins N(-2, 4), and an offset in log-odds each."""

    def __init__(self, segments, spread, seed):
        self.rng = np.random.default_rng(seed)
        self.shares = (sizes := 1 / np.arange(1, segments + 1)) / sizes.sum()
        self.offsets = self.rng.normal(0, spread, segments)

    def draw(self, rows):
        segment = self.rng.choice(len(self.shares), rows, p=self.shares)
        score = self.rng.normal(-2, 2, rows)
        y = self.rng.random(rows) < expit(score + self.offsets[segment])
        return {"y": y, "score": score, "segment": segment}

    @property
    def chance(self):
        """Segments x margins."""
        return expit(MARGINS + self.offsets[:, None])

    @property
    def costs(self):
        """The expected cost of answering negative, answering positive and abstaining."""
        return np.array([5 * self.chance, 1 - self.chance, np.full(self.chance.shape, 0.3)])

    def actions(self, rule):
        """Segments x margins: 0, 1, or 2 for an abstention."""
        own = getattr(rule, "rules", {})
        rules = [own.get(at, getattr(rule, "default", rule)) for at in range(len(self.shares))]
        return np.array([each.decide(MARGINS).fill(2) for each in rules], dtype=int)

    def excess(self, rule):
        """The rule's cost over that of the best rule which abstains no more, or within a budget."""
        actions, costs, weight = self.actions(rule), self.costs, self.shares[:, None] * DENSITY
        budget = max(getattr(rule.goal, "max_abstention", 1), weight[actions == 2].sum())
        order = (gain := (costs[:2].min(axis=0) - costs[2]).ravel()).argsort()[::-1]
        taken = order[(weight.ravel()[order].cumsum() <= budget) & (gain[order] > 0)]
        best = (weight * costs[:2].min(axis=0)).sum() - weight.ravel()[taken] @ gain[taken]
        return (weight * np.choose(actions, costs)).sum() / best - 1

    def errors(self, rule):
        """Each segment's true error among its answers, which is 0 if it has none."""
        actions = self.actions(rule)
        wrong = np.choose(actions, [self.chance, 1 - self.chance, 0]) @ DENSITY
        return wrong / np.maximum((actions < 2) @ DENSITY, 1e-300)


def excesses(spread, goal=COSTS, runs=100, ways=WAYS):
    """Runs x ways, from 3,000 rows in 20 segments."""
    found = []
    for seed in range(runs):
        population = Population(20, spread, seed)
        fit = partial(abstain.fit, "y", "score", goal, data=population.draw(3_000), method="exact")
        rules = (fit(by="segment" if split else None, method=how) for split, how in ways.values())
        found.append([*map(population.excess, rules)])
    return np.array(found)


def cost():
    print_table(
        ["Goal", "Spread of the offsets", *WAYS, "segments, smooth: worst run"],
        (
            [name, spread, *(f"{x:.1%}" for x in (*found.mean(axis=0), found[:, -1].max()))]
            for name, goal in (("Costs", COSTS), ("Budget of 10%", Budget(0.1, costs=COSTS)))
            for spread in (0, 2)
            for found in [excesses(spread, goal)]
        ),
    )


def real(splits=40):
    def read(name):
        return pd.read_csv(DATA / "scores" / name)

    hpc = read("hpc_cv.csv")
    adult, fraud = read("adult_five_models.csv"), read("card_fraud_amounts.csv.gz")
    top = hpc[["VF", "F", "M", "L"]].max(axis=1)
    gate = partial(abstain.fit_gate, goal=Costs(error=1, abstain=0.2), method="exact")
    window = partial(abstain.fit, goal=COSTS, method="exact")
    rare = partial(
        abstain.fit, goal=Costs(false_negative=100, false_positive=10, abstain=1), method="exact"
    )
    right = hpc["obs"] == hpc["pred"]
    amounts, other = pd.qcut(fraud["Amount"], 5, False), pd.qcut(adult["xgboost"], 5, False)
    settings = {
        "hpc_cv, by answer": (gate, right, top, hpc["pred"]),
        "hpc_cv, by its ten random folds": (gate, right, top, hpc["Resample"]),
        "adult linear, by xgboost's quintile": (window, adult["target"], adult["linear"], other),
        "card fraud, by the amount's quintile": (
            rare,
            fraud["actual"],
            fraud["fraud_score"],
            amounts,
        ),
    }

    def held_out(fit, *columns):
        y, score, segment = map(np.asarray, columns)
        total = np.zeros(len(WAYS))
        for split in range(splits):
            own, rest = np.array_split(np.random.default_rng(split).permutation(len(y)), 2)
            for at, (is_split, method) in enumerate(WAYS.values()):
                rule = fit(y[own], score[own], by=segment[own] if is_split else None, method=method)
                total[at] += abstain.evaluate(rule, y[rest], score[rest], by=segment[rest]).cost
        return [f"{total[0] / splits:.4f}", *(f"{x / total[0] - 1:+.1%}" for x in total[1:])]

    print_table(["Rows", *WAYS], ([name, *held_out(*each)] for name, each in settings.items()))


def false_certificates(segments, rows, runs, limit=0.1, confidence=0.9):
    """The share of runs in which any segment's true error is over the limit, and the coverage."""
    failed, answered = 0, 0.0
    for seed in range(runs):
        population = Population(segments, 1, seed)
        goal = Target(error=limit, confidence=confidence)
        with suppress(InfeasibleError):
            options = {"by": "segment", "method": "exact", "confirm": "rare_class"}
            rule = abstain.fit("y", "score", goal, data=population.draw(rows), **options)
            failed += population.errors(rule).max() > limit
            answered += population.shares @ (population.actions(rule) < 2) @ DENSITY
    return failed / runs, answered / runs


def certificates():
    print_table(
        ["Segments", "Rows", "Runs", "Runs with a false certificate", "Rows answered"],
        (
            [
                segments,
                f"{rows:,}",
                runs,
                *(f"{x:.1%}" for x in false_certificates(segments, rows, runs)),
            ]
            for segments, rows in ((1, 3_000), (5, 3_000), (20, 3_000))
            for runs in [200 if segments < 20 else 100]
        ),
    )


def speed():
    fits = {
        "`Costs`": (COSTS, "exact"),
        "`Costs`, smooth": (COSTS, "smooth"),
        "`Target`": (Target(error=0.05), "exact"),
        "`Budget`": (Budget(0.1, costs=COSTS), "exact"),
        "`Budget`, weighted rows": (Budget(0.1, costs=COSTS), "exact"),
        "`Budget` without costs": (Budget(0.1), "exact"),
        "`Budget`, smooth": (Budget(0.1, costs=COSTS), "smooth"),
    }

    def measured(name, rows):
        data, (goal, method) = Population(1_000, 1, 0).draw(rows), fits[name]
        weight = np.random.default_rng(1).lognormal(size=rows) if "weighted" in name else None
        options = {"by": "segment", "method": method, "sample_weight": weight}
        fit, rules = (
            partial(abstain.fit, "y", "score", goal, data=data, **options),
            [],
        )
        seconds = best_time(lambda: rules.append(fit()), 1)
        tracemalloc.start()
        fit()
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        gaps = [n.split()[-1][:-1] for n in rules[0].notes if "proven" in n]
        sort = best_time(lambda: np.sort(data["score"]))
        return f"{seconds:.1f}", f"{seconds / sort:,.0f}", f"{peak / 2**20:.0f}", *(gaps or [0])

    abstain.fit("y", "score", COSTS, data=Population(2, 1, 0).draw(100), method="smooth")
    print_table(
        ["A million rows", "CPU seconds", "Times `np.sort`", "Peak MB", "Proven gap per row"],
        ([name, *measured(name, 1_000_000)] for name in fits),
    )


if __name__ == "__main__":
    warnings.simplefilter("ignore", UserWarning)
    for part in (cost, real, certificates, speed):
        if part.__name__ in sys.argv[1:] or len(sys.argv) == 1:
            part()
