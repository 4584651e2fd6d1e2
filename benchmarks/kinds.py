"""Many classes, ensembles and cascades: `python -m benchmarks.kinds [TABLE ...]`.

`speed`, `cascades` and `knapsack` are timings, and `certificates` is a simulation. The others judge
rules on held-out rows. They and `cascades` need the real files, in the folder ABSTAIN_DATA.
"""

import resource
import sys
import time
from contextlib import suppress
from functools import partial
from itertools import starmap

import numpy as np
import pandas as pd

import abstain
from abstain import Budget, Costs, Stage, Target
from benchmarks import DATA
from benchmarks.timing import best_time, print_table
from tests.populations import fitter, population

SPLITS = 40


def read(name):
    return pd.read_csv(DATA / name)


def adult_stages():
    """For each model, its confidence in its own answer and whether that was right."""
    frame = read("scores/adult_five_models.csv")
    for model in ("linear", "neural_network", "xgboost"):
        frame[f"{model}_right"] = (frame[model] >= 0.5) == frame["target"]
        frame[model] = np.maximum(frame[model], 1 - frame[model])
    return frame


def held_out(frame, fit, splits=SPLITS):
    """For each random half, the evaluation on it of the rule fitted on the other half."""
    for seed in range(splits):
        order = np.random.default_rng(seed).permutation(len(frame))
        fitting, test = frame.iloc[order[::2]], frame.iloc[order[1::2]]
        try:
            yield abstain.evaluate(fit(data=fitting), data=test)
        except abstain.InfeasibleError:
            yield None


def costs_on(frame, fit):
    return np.array([result.cost for result in held_out(frame, fit)])


def against(costs, baseline):
    """The change in mean cost, and in how many splits the cost was lower."""
    return f"{costs.mean() / baseline.mean() - 1:+.1%} ({np.sum(costs < baseline - 1e-12)})"


def speed():
    rng = np.random.default_rng(0)
    proba = np.exp(2.5 * rng.normal(size=(1_000_000, 10)))
    proba /= proba.sum(axis=1, keepdims=True)
    y = (proba.cumsum(axis=1)[:, :-1] < rng.random((len(proba), 1))).sum(axis=1)
    costs = Costs(error=1, abstain=0.3)
    fit = partial(abstain.fit_multiclass, y, proba, classes=range(10), method="exact")
    rule = fit(costs)
    errors = rng.uniform(1, 3, (10, 10)) * (1 - np.eye(10))
    matrix = Costs.from_matrix(np.column_stack([errors, np.full(10, 0.6)]), range(10))
    by_class = partial(fit, Budget(0.1), per_class=True)
    even, skewed = rng.uniform(0.1, 1.1, len(y)), rng.exponential(size=len(y))
    work = {
        "max + argmax": lambda: (proba.max(axis=1), proba.argmax(axis=1)),
        "fit, Costs": partial(fit, costs),
        "fit, Budget": partial(fit, Budget(0.1)),
        "fit, Target": partial(fit, Target(error=0.1)),
        "decide": partial(rule.decide, proba),
        "fit, Costs, margin": partial(fit, costs, gate_on="margin"),
        "fit, Costs, entropy": partial(fit, costs, gate_on="entropy"),
        "fit, cost matrix": partial(fit, matrix),
        "fit, Costs, per class": partial(fit, costs, per_class=True),
        "fit, Budget, per class": by_class,
        "fit, Budget, per class, uniform weights": partial(by_class, sample_weight=even),
        "fit, Budget, per class, exponential weights": partial(by_class, sample_weight=skewed),
    }
    times = {name: best_time(task, 3) for name, task in work.items()}
    rows = ([n, f"{t * 1e3:.0f} ms", f"{t / times['max + argmax']:.1f}x"] for n, t in times.items())
    print_table(["1,000,000 rows, 10 classes", "time", "ratio"], rows)


def cascades(size=100_000):
    """CPU time over that of sorting one stage's scores, for three shapes of data."""
    costs = Costs(error=1, abstain=0.3)
    goals = {
        "`Costs`": costs,
        "`Budget(0.05)`": Budget(0.05),
        "`Target(error=0.08)`": Target(error=0.08),
    }

    def stages(skills, prices, shared):
        rng = np.random.default_rng(0)
        hard = shared * rng.normal(size=size)
        scores = [rng.normal(skill, 1, size) - hard for skill in skills]
        pairs = zip(scores, prices, strict=True)
        return [Stage(rng.logistic(size=size) < score, score, cost) for score, cost in pairs]

    def real(models, prices):
        """Adult's rows, drawn with replacement, and moved a little so that none tie."""
        rng, frame = (
            np.random.default_rng(0),
            adult_stages().sample(size, replace=True, random_state=0),
        )
        return [
            Stage(frame[f"{model}_right"].to_numpy(), rng.normal(frame[model], 1e-3), cost)
            for model, cost in zip(models, prices, strict=True)
        ]

    models = ((1, 2.5), (0.005, 0.05)), ((1, 1.8, 2.5), (0.005, 0.02, 0.05))
    names = ["linear", "xgboost"], ["linear", "neural_network", "xgboost"]
    cases = [
        case
        for (skills, prices), own in zip(models, names, strict=True)
        for case in (stages(skills, prices, 1), stages(skills, prices, 0), real(own, prices))
    ]

    def ratio(stages, goal):
        fit = best_time(partial(abstain.fit_cascade, stages, goal, method="exact"), 2)
        return f"{fit / best_time(partial(np.sort, stages[0].y_score), 50):,.0f}x"

    header = [f"{n}, {how}" for n in ("Two", "Three") for how in ("alike", "independent", "Adult")]
    rows = ([name, *(ratio(case, goal) for case in cases)] for name, goal in goals.items())
    print_table([f"{size:,} rows", *header], rows)


def knapsack():
    """A budget shared among many classes, on weighted rows: time, memory and the proven gap."""

    def row(size, count):
        rng = np.random.default_rng(0)
        y, top, proba = rng.integers(0, count, size), rng.random(size), np.zeros((size, count))
        proba[np.arange(size), np.where(rng.random(size) < top, y, (y + 1) % count)] = top
        options = {"classes": range(count), "sample_weight": rng.uniform(0.1, 1.1, size)}
        fit = partial(
            abstain.fit_multiclass, y, proba, Budget(0.2), per_class=True, method="exact", **options
        )
        start = time.process_time()
        notes = [note for note in fit().notes if "proven" in note]
        seconds = time.process_time() - start
        peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024
        return [
            f"{size:,}",
            count,
            f"{seconds:.1f} s",
            f"{peak / 1e6:.0f} MB",
            *(notes or ["Exact"]),
        ]

    sizes = (2_500, 500), (100_000, 100), (10_000, 1_000)
    print_table(["Rows", "Classes", "CPU", "Process's peak so far", "Result"], starmap(row, sizes))


def classes():
    costs = Costs(error=1, abstain=0.2)
    files = {
        "cifar10.csv.gz": ("label", [f"p{k}" for k in range(10)], range(10)),
        "hpc_cv.csv": ("obs", ["VF", "F", "M", "L"], ["VF", "F", "M", "L"]),
    }
    variants = [{"gate_on": "margin"}, {"gate_on": "entropy"}, {"per_class": True}]

    def row(name):
        frame, (label, columns, labels) = read(f"scores/{name}"), files[name]
        fit = partial(abstain.fit_multiclass, label, columns, classes=labels, method="exact")
        never = costs_on(frame, partial(fit, Budget(0, costs=costs))).mean()
        shared = costs_on(frame, partial(fit, costs))
        others = (against(costs_on(frame, partial(fit, costs, **v)), shared) for v in variants)
        return [f"`{name}`", f"{never:.4f}", f"{shared.mean():.4f}", *others]

    header = ["File", "No gate", "One threshold", "Margin", "Entropy", "Per class"]
    print_table(header, map(row, files))


def ensembles():
    frame = read("scores/adult_five_models.csv")
    goals = [
        Costs(false_negative=1, false_positive=1, abstain=0.1),
        Costs(false_negative=1, false_positive=1, abstain=0.3),
        Costs(false_negative=5, false_positive=1, abstain=0.5),
    ]
    everyone = list(frame.columns[1:])
    for models in (everyone, ["decision_tree", "linear", "neural_network"]):
        frame["mean"] = frame[models].mean(axis=1)
        fits = [
            partial(abstain.fit_ensemble, "target", models, goal, method="exact") for goal in goals
        ]
        best = [costs_on(frame, partial(fit, combine="best")) for fit in fits]
        rows = [['`combine="best"`: cost per row', *(f"{costs.mean():.4f}" for costs in best)]]
        contenders = {
            f'`combine="{combine}"`': [partial(fit, combine=combine) for fit in fits]
            for combine in ("sum", "majority", "conquer")
        }
        contenders["`fit` on the mean score"] = [
            partial(abstain.fit, "target", "mean", goal, method="exact") for goal in goals
        ]
        for name, each in contenders.items():
            pairs = zip(each, best, strict=True)
            rows.append([name, *(against(costs_on(frame, fit), base) for fit, base in pairs)])
        prices = (f"{g.false_negative:g}, {g.false_positive:g}, {g.abstain:g}" for g in goals)
        print_table([f"{len(models)} models", *prices], rows)


def cascade():
    frame, costs = adult_stages(), Costs(error=1, abstain=0.25)
    stages = [Stage("linear_right", "linear", 0.001), Stage("xgboost_right", "xgboost", 0.02)]

    def apart(data):
        gates = [
            abstain.fit_gate(s.correct, s.y_score, costs, data=data, method="exact") for s in stages
        ]
        return abstain.Cascade(gates, [stage.cost for stage in stages])

    def apart_cost(seed):
        order = np.random.default_rng(seed).permutation(len(frame))
        columns = [s.correct for s in stages], [s.y_score for s in stages]
        rule = apart(frame.iloc[order[::2]])
        return abstain.evaluate(rule, *columns, costs=costs, data=frame.iloc[order[1::2]]).cost

    together = costs_on(frame, partial(abstain.fit_cascade, stages, costs, method="exact"))
    others = {
        f"`{stage.y_score}` alone": costs_on(
            frame, partial(abstain.fit_cascade, [stage], costs, method="exact")
        )
        for stage in stages
    }
    others["both, each gate tuned alone"] = np.array([*map(apart_cost, range(SPLITS))])
    rows = [[name, f"{c.mean():.4f}", against(together, c)] for name, c in others.items()]
    rows.append(["both, tuned together", f"{together.mean():.4f}", ""])
    print_table(["Rule", "Cost per row", "The cascade against it"], rows)


def certificates(runs=30):
    goals = {"error": Target(error=0.05, confidence=0.9), "abstention": Budget(0.2, confidence=0.9)}

    def row(name):
        kind, fit = fitter(name)
        truth, cells = population(kind, 100_000, seed=runs), []
        for (measure, goal), limit in zip(goals.items(), (0.05, 0.2), strict=True):
            values = []
            for seed in range(runs):
                with suppress(abstain.InfeasibleError):
                    rule = fit(*population(kind, 2000, seed), goal, method="exact")
                    values.append(getattr(abstain.evaluate(rule, *truth), measure))
            cells.append(f"{np.sum(np.array(values) > limit)} of {len(values)}")
        return [name, *cells]

    header = ["Rule", "Certified error over 5%", "Certified abstention over 20%"]
    print_table(header, map(row, ("per class", "best", "cascade")))


if __name__ == "__main__":
    every = speed, cascades, knapsack, classes, ensembles, cascade, certificates
    tables = {table.__name__: table for table in every}
    for chosen in sys.argv[1:] or ["speed"]:
        tables[chosen]()
