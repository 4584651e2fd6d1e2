"""The nested 5 x 2 cross-validation of section 5.1."""

from dataclasses import dataclass

import numpy as np
from sklearn.model_selection import RepeatedStratifiedKFold

from experiments.pietraszek import bayes

REPEATS = 5


@dataclass(frozen=True)
class Split:
    """One outer fold: ten inner folds of the training half, pooled, and the test half."""

    y: np.ndarray
    score: np.ndarray
    inner_fold: np.ndarray
    y_test: np.ndarray
    score_test: np.ndarray


def nested_scores(data, seed):
    """Score each outer fold. Returns arrays of one length, with an entry for each score.

    `outer` is the outer fold; `inner` is the inner fold, or -1 for a row of the test half, which
    is scored by a model trained on the whole training half.
    """
    seeds = np.random.SeedSequence(seed).generate_state(1 + 2 * REPEATS)
    parts = []
    for outer, (train, test) in enumerate(_halves(np.arange(len(data.y)), data.y, seeds[-1])):
        folds = [*enumerate(_halves(train, data.y, seeds[outer])), (-1, (train, test))]
        for inner, (learn, held) in folds:
            score = bayes.log_odds(data, learn, held)
            parts.append(np.broadcast_arrays(outer, inner, held, data.y[held], score))
    names = ["outer", "inner", "row", "y", "score"]
    return dict(zip(names, map(np.concatenate, zip(*parts, strict=True)), strict=True))


def splits(scores):
    y, score, inner = scores["y"], scores["score"], scores["inner"]
    for outer in np.unique(scores["outer"]):
        fit, test = ((scores["outer"] == outer) & side for side in (inner >= 0, inner < 0))
        yield Split(y[fit], score[fit], inner[fit], y[test], score[test])


def _halves(rows, y, seed):
    splitter = RepeatedStratifiedKFold(n_splits=2, n_repeats=REPEATS, random_state=int(seed))
    return [(rows[first], rows[second]) for first, second in splitter.split(rows, y[rows])]
