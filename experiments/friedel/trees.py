"""Stand-ins for Weka's J4.8 and PART, built on scikit-learn's tree."""

import numpy as np
from scipy.special import betaincinv
from sklearn.tree import DecisionTreeClassifier

CONFIDENCE = 0.25  # C4.5's default


class PrunedTree:
    """An entropy tree with C4.5's pessimistic pruning. Classes are 0, 1, ...

    A subtree becomes a leaf unless that raises the upper confidence limit of its errors.
    """

    def __init__(self, random_state=0):
        self.random_state = random_state

    def fit(self, x, y):
        self._grown = DecisionTreeClassifier(
            criterion="entropy", min_samples_leaf=2, random_state=self.random_state
        ).fit(x, y)
        tree = self._grown.tree_
        left, right, rows = tree.children_left, tree.children_right, tree.n_node_samples
        self._shares = np.zeros((tree.node_count, y.max() + 1))
        self._shares[:, self._grown.classes_] = tree.value[:, 0]

        wrong = np.round(rows * (1 - self._shares.max(axis=1)))
        errors = rows * betaincinv(wrong + 1, rows - wrong, 1 - CONFIDENCE)
        splits = np.flatnonzero(left >= 0)  # a parent always comes before its children
        pruned = np.zeros(tree.node_count, dtype=bool)
        for node in splits[::-1]:
            below = errors[left[node]] + errors[right[node]]
            pruned[node] = errors[node] <= below
            errors[node] = min(errors[node], below)

        self._leaf = np.arange(tree.node_count)  # the node that answers for each grown node
        for node in splits:
            if pruned[node] or self._leaf[node] != node:
                self._leaf[[left[node], right[node]]] = self._leaf[node]
        return self

    def apply(self, x):
        return self._leaf[self._grown.apply(x)]

    def predict_proba(self, x):
        return self._shares[self.apply(x)]

    def predict(self, x):
        return self.predict_proba(x).argmax(axis=1)


class RuleList:
    """PART's idea: the largest leaf of a pruned tree is a rule; remove its rows and repeat.

    PART saves time by growing only part of each tree. This grows all of it.
    """

    def __init__(self, random_state=0):
        self.random_state = random_state

    def fit(self, x, y):
        self._classes = y.max() + 1
        self._rules = []
        while len(y):
            tree = PrunedTree(self.random_state).fit(x, y)
            leaves = tree.apply(x)
            largest = np.bincount(leaves).argmax()
            covered = leaves == largest
            shares = np.bincount(y[covered], minlength=self._classes) / covered.sum()
            self._rules.append((tree, largest, shares))
            x, y = x[~covered], y[~covered]
        return self

    def predict_proba(self, x):
        proba = np.empty((len(x), self._classes))
        for tree, leaf, shares in reversed(self._rules):  # the last rule covers every row
            proba[tree.apply(x) == leaf] = shares
        return proba

    def predict(self, x):
        return self.predict_proba(x).argmax(axis=1)
