"""The five learners of section 6.2, and their nested out-of-fold margins."""

import numpy as np
from sklearn.ensemble import RandomForestClassifier
from sklearn.model_selection import StratifiedKFold
from sklearn.naive_bayes import BernoulliNB, GaussianNB
from sklearn.svm import SVC

from experiments.friedel.trees import PrunedTree, RuleList

NAMES = ["SVM", "Random forest", "Naive Bayes", "Rule list", "Pruned tree"]
SVM, FOREST, TREE = 0, 1, 4  # positions in NAMES
TREES = 10  # Weka's default at the time of the thesis
FRAGMENT_GAMMA = 0.1  # not from the thesis: found by trying values against its Table 6.2


def make(task, seed):
    """The unfitted learners, in the order of NAMES."""
    has_fragments = task.support is not None
    return [
        SVC(gamma=FRAGMENT_GAMMA if has_fragments else "scale"),
        RandomForestClassifier(TREES, criterion="entropy", max_features="log2", random_state=seed),
        BernoulliNB() if has_fragments else GaussianNB(),
        RuleList(seed),
        PrunedTree(seed),
    ]


def margin(model, x):
    """A score that is above zero where the model answers positive."""
    if isinstance(model, SVC):
        return model.decision_function(x)
    if isinstance(model, GaussianNB | BernoulliNB):  # log odds: its probabilities saturate
        return np.diff(model.predict_joint_log_proba(x))[:, 0]
    return np.diff(model.predict_proba(x))[:, 0]


def split(y, folds, seed):
    """The stratified fold of each row."""
    fold = np.empty(len(y), dtype=int)
    for index, (_, test) in enumerate(
        StratifiedKFold(folds, shuffle=True, random_state=seed).split(y, y)
    ):
        fold[test] = index
    return fold


def nested_margins(task, models, fold, index, seed):
    """Margins, rows by models, for one outer fold.

    The fold's own rows are scored by models trained on all the others. Each other row is scored
    by an inner cross-validation that never sees the fold.
    """
    margins = np.empty((len(task.y), len(models)))
    rest = np.flatnonzero(fold != index)
    inner = split(task.y[rest], fold.max() + 1, seed)
    pairs = [(rest[inner != part], rest[inner == part]) for part in np.unique(inner)]
    for train, test in [*pairs, (rest, np.flatnonzero(fold == index))]:
        x = task.features(train)
        for column, model in enumerate(models):
            margins[test, column] = margin(model.fit(x[train], task.y[train]), x[test])
    return margins
