"""The rule of least expected cost against the best window, in simulation and on card frauds.

Run as `python -m benchmarks.expected_cost`. ABSTAIN_DATA names the folder of real data.
"""

import warnings

import numpy as np
import pandas as pd
from scipy.special import expit

import abstain
from abstain import Budget, Costs
from benchmarks import DATA
from benchmarks.timing import print_table, workload

COSTS = Costs(false_negative="amount", false_positive="0.1*amount + 5", abstain=4)
FRAUD_COSTS = Costs(false_negative="Amount", false_positive=10, abstain=2)
METHODS = ("exact", "auto", "expected_cost")
SCORES = {"margins": lambda x: x, "overconfident probabilities": lambda x: expit(6 * x - 9)}


def payments(rows, seed, shape=SCORES["margins"]):
    """Simulated rows, and the true expected cost of each action on each."""
    y, margin, log_odds = workload(rows, seed=seed)
    amount, q = np.random.default_rng([seed, 1]).lognormal(4, 1.2, rows), expit(log_odds)
    expected = np.array([q * amount, (1 - q) * (0.1 * amount + 5), np.full(rows, 4.0)])
    return {"y": y, "score": shape(margin), "amount": amount}, expected


def least_cost(expected, budget):
    """The mean cost of the best rule, which knows each row's true chance."""
    answer = expected[:2].min(axis=0)
    gains = np.sort(answer - expected[2])[::-1][: int(budget * len(answer))]
    return (answer.sum() - gains.clip(min=0).sum()) / len(answer)


def simulated(shape, budget, rows, runs=10):
    """Each method's mean excess over the best rule, then the last one's worst, and abstention."""
    new, expected = payments(300_000, 1_000, shape)
    goal = Budget(budget, costs=COSTS) if budget < 1 else COSTS
    excess, shares = np.zeros((runs, len(METHODS))), np.zeros(runs)
    for (run, m), _ in np.ndenumerate(excess):
        data, _ = payments(rows, run, shape)
        actions = abstain.fit("y", "score", goal, data=data, method=METHODS[m]).decide(data=new)
        shares[run] = actions.abstained.mean()
        best = least_cost(expected, max(budget, shares[run]))  # an overrun earns no credit
        excess[run, m] = np.choose(actions.fill(2), expected).mean() / best - 1
    cells = (f"{x:+.2%}" for x in (*excess.mean(axis=0), excess[:, -1].max()))
    return [*cells, f"{shares.mean():.1%}"]


def frauds(frame, score, goal, splits=40):
    """Held-out cost per 1,000 payments, fitting on half of each class, and splits won."""
    cost = np.zeros((splits, len(METHODS)))
    for split in range(splits):
        fitting = frame.groupby("actual").sample(frac=0.5, random_state=split)
        rest = frame.drop(fitting.index)
        for m, method in enumerate(METHODS):
            rule = abstain.fit("actual", score, goal, data=fitting, method=method)
            cost[split, m] = abstain.evaluate(rule, data=rest).cost
    mean, wins = 1_000 * cost.mean(axis=0), (cost[:, -1] < cost[:, 0]).sum()
    return [*(f"{x:.1f}" for x in mean), f"{mean[-1] / mean[0] - 1:+.1%}", f"{wins} of {splits}"]


def main():
    warnings.simplefilter("ignore", UserWarning)
    print_table(
        ["scores", "budget", *METHODS, "its worst run", "its abstention"],
        (
            [name, f"{budget:.0%}" if budget < 1 else "none", *simulated(shape, budget, 2_000)]
            for name, shape in SCORES.items()
            for budget in (1, 0.05)
        ),
    )
    frame = pd.read_csv(DATA / "scores" / "card_fraud_amounts.csv.gz")
    goals = {
        "full loss": FRAUD_COSTS,
        "part loss": Costs(
            false_negative="0.15*Amount + 10", false_positive="0.02*Amount + 3", abstain=1
        ),
    }
    print_table(
        ["score", "costs", *METHODS, "against exact", "splits won"],
        (
            [score, name, *frauds(frame, score, goal)]
            for score in ("fraud_score", "second_model")
            for name, goal in goals.items()
        ),
    )


if __name__ == "__main__":
    main()
