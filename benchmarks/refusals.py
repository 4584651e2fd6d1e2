"""How often honest input is refused, and how often a slip is.

Run as `python -m benchmarks.refusals [weak|files|slips] [SAMPLES]`.
"""

import sys
import warnings
from collections import Counter

import numpy as np
from scipy.special import expit, softmax

import abstain
from abstain import Costs, InputError
from benchmarks.default_method import read
from benchmarks.timing import print_table

COSTS = Costs(error=4, abstain=1)
SIZES = (10, 30, 100, 300, 1000)
EXACT = {"method": "exact"}  # the evidence does not depend on the method, and this is the quickest

# Each file's label, its positive value and its scores.
WINDOWS = {
    "adult_five_models.csv": ("target", 1, "decision_tree linear random_forest xgboost"),
    "asah.csv": ("outcome", "Poor", "s100b ndka wfns"),
    "card_fraud_amounts.csv.gz": ("actual", 1, "fraud_score second_model"),
    "cell_segmentation.csv": ("Class", "poor", "logistic naive_bayes"),
    "hiv_coreceptor.csv": ("label", 1, "svm nn"),
    "imdb.csv": ("label", 1, "p1"),
    "ovarian_tumour_risk.csv": ("Outcome1", 1, "pmalwo"),
    "two_class_example.csv": ("truth", "Class1", "Class1"),
}
CLASSES = {
    "hpc_cv.csv": ("obs", ["VF", "F", "M", "L"], ["VF", "F", "M", "L"]),
    "cifar10.csv.gz": ("label", [f"p{k}" for k in range(10)], list(range(10))),
}


def is_refused(function, *args, **options):
    """Whether a call is refused on evidence, and not for want of rows of each class."""
    try:
        function(*args, **options)
    except InputError as error:
        if "--confirm" not in str(error):
            raise
        return True
    return False


def life(fit, y, score, new_y, new_score, **options):
    """Fit a rule, decide a new batch of the same size, and certify on it."""
    rule = fit(y, score, COSTS, **EXACT, **options)
    rule.decide(new_score)
    abstain.certify(rule, new_y, new_score, measures="abstention")


def two_classes(rng, size, shape):
    y = rng.random(size) < rng.choice([0.05, 0.3, 0.5, 0.8], 1)
    return y, SHAPES[shape](rng.normal(rng.choice([0, 0, 0.2, 1]) * y))


SHAPES = {
    "Probabilities": lambda x: expit(x),
    "Five levels": lambda x: x.round().clip(-2, 2),
    "Heavy tails": lambda x: np.exp(3 * x),
    "Similarities near 0.8": lambda x: (0.78 + 0.06 * x).clip(0, 1),
}


def many_classes(rng, size, count):
    """A useless or weak model, which may favour some classes whatever the row."""
    y = rng.choice(count, size, p=rng.dirichlet(np.full(count, 2)))
    logits = rng.normal(size=(size, count)) + rng.choice([0, 2]) * rng.normal(size=count)
    logits[np.arange(size), y] += rng.choice([0, 0, 0.5])
    return y, softmax(logits, axis=1)


def halves(y, score):
    half = len(y) // 2
    return y[:half], score[:half], y[half:], score[half:]


def weak(samples):
    """Useless and weak models, on which chance has most room."""
    rng, lines = np.random.default_rng(0), []
    for shape in SHAPES:
        draws = (two_classes(rng, 2 * SIZES[n % 5], shape) for n in range(samples))
        refused = sum(is_refused(life, abstain.fit, *halves(*draw)) for draw in draws)
        lines.append([shape, samples, refused])
    for count in (3, 10):
        draws = (many_classes(rng, 2 * SIZES[n % 5], count) for n in range(samples))
        fit, classes = abstain.fit_multiclass, range(count)
        refused = sum(is_refused(life, fit, *halves(*draw), classes=classes) for draw in draws)
        lines.append([f"{count} classes", samples, refused])
    print_table(["Scores", "Samples", "Refused"], [[*map(str, line)] for line in lines])


def real_columns():
    """Each score of the real files: its file, its fit, labels and scores, and the fit's options."""
    for file, (label, positive, scores) in WINDOWS.items():
        frame = read(file)
        for score in scores.split():
            yield file, abstain.fit, (frame[label] == positive).values, frame[score].values, {}
    frame = read("moderation.csv")
    for label in frame.columns[::2]:
        yield "moderation.csv", abstain.fit, frame[label].values, frame[f"p_{label}"].values, {}
    for file in ("llm_answers.csv.gz", "llm_four_tasks.csv.gz", "document_fields.csv.gz"):
        frame = read(file)
        for score in frame.filter(regex="prob$|logit$|^confidence$"):
            right = score.rpartition("_")[0] + "_right" if "_" in score else "right"
            known = frame[[right, score]].dropna()
            yield file, abstain.fit_gate, known[right].values, known[score].values, {}
    for file, (label, scores, classes) in CLASSES.items():
        frame = read(file)
        y = np.array(frame[label].tolist())
        yield file, abstain.fit_multiclass, y, frame[scores].values, {"classes": classes}


def files(samples):
    """Each real column whole, in batches in the file's own order, and in random samples."""
    rng, tried, refused = np.random.default_rng(0), Counter(), Counter()
    for file, fit, y, score, options in real_columns():
        rule = fit(y, score, COSTS, **options)
        found = []
        for size in (30, 300):
            starts = range(0, len(y), size)
            found += [is_refused(rule.decide, score[at : at + size]) for at in starts]
        for n in range(samples):
            rows = rng.choice(len(y), min(2 * SIZES[n % 5], len(y)) // 2 * 2, replace=False)
            found.append(is_refused(life, fit, *halves(y[rows], score[rows]), **options))
        tried[file] += len(found)
        refused[file] += sum(found)
    print_table(["File", "Tried", "Refused"], [[f, str(tried[f]), str(refused[f])] for f in tried])


def slips(samples):
    """The share of slips that are refused, on the real columns of probabilities."""
    rng, refused, tried = np.random.default_rng(0), Counter(), 0
    sizes = (30, 100, 1000)
    for _, fit, y, p, _ in real_columns():
        if fit is not abstain.fit or p.min() < 0 or p.max() > 1.001 or y.mean() < 0.01:
            continue
        rule = fit(y, p, COSTS)
        tried += samples
        for size in sizes:
            for rows in rng.integers(len(y), size=(samples, size)):
                top = np.maximum(p[rows], 1 - p[rows])
                own = fit(y[rows], p[rows], COSTS, **EXACT)
                refused["Reversed", size] += is_refused(fit, y[rows], -p[rows], COSTS, **EXACT)
                refused["Top label", size] += is_refused(fit, y[rows], top, COSTS, **EXACT)
                refused["Percentages", size] += is_refused(rule.decide, 100 * p[rows])
                refused["Fitting rows", size] += is_refused(abstain.certify, own, y[rows], p[rows])
    names = dict.fromkeys(name for name, _ in refused)
    lines = [[name, *(f"{refused[name, size] / tried:.0%}" for size in sizes)] for name in names]
    print_table(["Slip", *(f"{size:,} rows" for size in sizes)], lines)


if __name__ == "__main__":
    warnings.simplefilter("ignore", UserWarning)
    parts = {"weak": (weak, 1000), "files": (files, 50), "slips": (slips, 5)}
    for name in sys.argv[1:2] or parts:
        function, samples = parts[name]
        function(int(sys.argv[2]) if len(sys.argv) > 2 else samples)
