"""The paper's four summary figures for each method, and the breakdowns that explain them."""

import numpy as np

from experiments.pietraszek.runs import ERROR_COSTS, LEVELS, METHODS, MODELS, OTHER_PRICES

PAPER = ["152", "179", "not given", "+0.078 (0.19)", "+0.31 (1.18)"]
COLUMNS = ["Cost model", "Bounded abstention", "Bounded improvement", "Miss of k", "Miss of f"]

# The paper gives neither its four abstention costs nor which error costs 1. These are guesses.
PRICE_SETS = [[0.05, 0.1, 0.15, 0.2], [0.1, 0.2, 0.3, 0.4], LEVELS, [0.2, 0.3, 0.4, 0.5]]
UNITS = {
    "The cheaper error": min,
    "A false negative": lambda false_negative, _: false_negative,
    "A false positive": lambda _, false_positive: false_positive,
    "The dearer error": max,
}


def select(runs, **wanted):
    return [run for run in runs if all(getattr(run, key) == wanted[key] for key in wanted)]


def tables(runs):
    main = [run for run in runs if run.level in LEVELS]
    first = select(main, seed=runs[0].seed)
    total = len(select(first, method="exact", model="cost"))
    paper = {"Method": "paper (of 180)", **dict(zip(COLUMNS, PAPER, strict=True))}
    return {
        f"Runs significantly better than one threshold, of {total}, and mean (sd) relative miss": [
            paper,
            *_by_method(first, _headline),
        ],
        "The same for each seed": _by_method(main, _by_seed),
        "Better and worse than the method's own single threshold": _by_method(first, _own),
        "Mean saving against one threshold, all seeds": _by_method(main, _savings),
        f"Cost model: better runs, of {total // len(LEVELS)}, by abstention cost": _by_method(
            first, _by_level
        ),
        "Cost model, exact method: more abstention costs": _by_price(
            select(runs, seed=runs[0].seed, method="exact", model="cost")
        ),
        "Cost model, exact method: better runs for each seed, by the error that costs 1": by_guess(
            select(runs, method="exact", model="cost")
        ),
    }


def by_guess(runs):
    """The better runs under each guess at the paper's abstention costs and at its unit of cost.

    Scaling a whole cost matrix changes neither the rule nor the t-test. So a price in another unit
    is read from the run whose price is that many times the unit.
    """

    def better(seed, prices, unit):
        return sum(
            _better(select(runs, seed=seed, ratio=ratio, level=price * unit(*errors)))
            for ratio, errors in ERROR_COSTS.items()
            for price in prices
        )

    seeds = sorted({run.seed for run in runs})
    return [
        {"Abstention costs": ", ".join(map(str, prices))}
        | {
            name: ", ".join(str(better(seed, prices, unit)) for seed in seeds)
            for name, unit in UNITS.items()
        }
        for prices in PRICE_SETS
    ]


def records(runs):
    """One line for each run."""
    keys = ["seed", "dataset", "method", "model", "ratio", "level", "improvement", "unreachable"]
    return [
        {key: getattr(run, key) for key in keys}
        | {
            "abstention": run.abstention.mean(),
            "cost": np.nanmean(run.cost),
            "single_cost": run.single.mean(),
            "verdict": run.verdict(run.single),
            "folds_unanswered": np.isnan(run.cost).sum(),
        }
        for run in runs
    ]


def _by_method(runs, describe):
    return [{"Method": method, **describe(select(runs, method=method))} for method in METHODS]


def _better(runs):
    return sum(run.verdict(run.single) == 1 for run in runs)


def _misses(runs):
    return [[run.miss for run in select(runs, model=model)] for model in MODELS[1:]]


def _headline(runs):
    counts = [_better(select(runs, model=model)) for model in MODELS]
    misses = [f"{np.mean(miss):+.3f} ({np.std(miss, ddof=1):.2f})" for miss in _misses(runs)]
    return dict(zip(COLUMNS, counts + misses, strict=True))


def _by_seed(runs):
    seeds = [select(runs, seed=seed) for seed in sorted({run.seed for run in runs})]
    rows = [
        [str(_better(select(part, model=model))) for model in MODELS]
        + [f"{np.mean(miss):+.2f}" for miss in _misses(part)]
        for part in seeds
    ]
    return dict(zip(COLUMNS, map(", ".join, zip(*rows, strict=True)), strict=True))


def _own(runs):
    verdicts = [[run.verdict(run.own_single) for run in select(runs, model=m)] for m in MODELS]
    cells = [f"{verdict.count(1)} and {verdict.count(-1)}" for verdict in verdicts]
    return dict(zip(COLUMNS[:3], cells, strict=True))


def _savings(runs):
    savings = [f"{np.mean([r.improvement for r in select(runs, model=m)]):.1%}" for m in MODELS]
    return dict(zip(COLUMNS[:3], savings, strict=True)) | {
        "Abstention for f": f"{np.mean([r.abstention for r in select(runs, model=MODELS[2])]):.1%}",
        "Unreachable fits": sum(run.unreachable for run in runs),
        "Test halves unanswered": sum(np.isnan(run.cost).sum() for run in runs),
    }


def _by_level(runs):
    return {str(level): _better(select(runs, model="cost", level=level)) for level in LEVELS}


def _by_price(runs):
    parts = {price: select(runs, level=price) for price in sorted(LEVELS + OTHER_PRICES)}
    return [
        {
            "Abstention cost": price,
            "Better": _better(part),
            "Mean saving": f"{np.mean([run.improvement for run in part]):.1%}",
            "Mean abstention": f"{np.mean([run.abstention for run in part]):.1%}",
        }
        for price, part in parts.items()
    ]
