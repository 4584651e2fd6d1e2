"""Rules as ONNX: `python -m benchmarks.exported [float32] [sizes]`."""

import sys
import time
import warnings
from itertools import product

import numpy as np
import skl2onnx
from onnxruntime import InferenceSession, SessionOptions
from sklearn.datasets import load_digits, make_classification
from sklearn.ensemble import HistGradientBoostingClassifier, RandomForestClassifier
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LogisticRegression
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier

from abstain import (
    Budget,
    ClassGates,
    Costs,
    ExpectedCost,
    InfeasibleError,
    InputError,
    Segments,
    Target,
    Window,
)
from abstain.sklearn import AbstainingClassifier
from benchmarks.timing import print_table

MODELS = (
    LogisticRegression(max_iter=300),
    RandomForestClassifier(20, random_state=0),
    HistGradientBoostingClassifier(max_iter=20),
    KNeighborsClassifier(10),
    GaussianNB(),
)
GOALS = (Costs(error=5, abstain=1), Budget(0.1), Target(error=0.1, confidence=0.9))


def session_of(model):
    options = SessionOptions()
    options.intra_op_num_threads = 1
    return InferenceSession(model.SerializeToString(), options)


def float32():
    """How many new rows the converted estimator decides otherwise, for each goal and method."""
    simulated = make_classification(54_000, 8, flip_y=0.1, random_state=0)
    tasks = {"simulated": (*simulated, 2000), "digits": (*load_digits(return_X_y=True), 400)}

    def lines():
        for (name, (X, y, size)), model in product(tasks.items(), MODELS):
            frozen, new = FrozenEstimator(model.fit(X[:size], y[:size])), X[2 * size :]
            differing = []
            for goal, method in product(GOALS, ("auto", "exact")):
                fitted = AbstainingClassifier(frozen, goal, method=method)
                narrow = new.astype(np.float32)
                try:
                    fitted.fit(X[size : 2 * size], y[size : 2 * size])
                    session = session_of(skl2onnx.to_onnx(fitted, narrow[:1]))
                except (InfeasibleError, InputError) as error:
                    differing.append(type(error).__name__)
                    continue
                [found] = session.run(None, {"X": narrow})
                differing.append(int((found != fitted.decide(new).fill(-1)).sum()))
            yield name, type(model).__name__, len(new), differing

    print_table(["Data", "Model", "Rows", "Decided otherwise"], lines())


def sizes():
    """The CPU time to load a large rule, and to decide 10,000 rows."""
    points, costs = (
        np.linspace(0, 1, 40),
        Costs(false_negative="amount", false_positive=9, abstain=2),
    )
    curves = [ExpectedCost(points ** (1 + at / 50), points, costs) for at in range(50)]
    windows = {at: Window(at / 2000, 0.9) for at in range(1000)}
    rules = {
        "1,000 segments of windows": Segments(windows, Window(0, 1)),
        "50 segments of expected cost": Segments(dict(enumerate(curves)), curves[0]),
        "1,000 classes by entropy": ClassGates(
            np.linspace(1, 2, 1000), labels=range(1000), gate_on="entropy"
        ),
        "100 classes with a cost matrix": ClassGates(
            [0.5] * 100, labels=range(100), error_costs=np.random.default_rng(0).random((100, 100))
        ),
    }

    def lines():
        for name, rule in rules.items():
            model = rule.to_onnx()
            feed = {each.name: np.full(10_000, 0.001) for each in model.graph.input}
            start = time.process_time()
            session = session_of(model)
            loaded = time.process_time()
            session.run(None, feed)
            seconds = (loaded - start, time.process_time() - loaded)
            yield name, len(model.graph.node), *(f"{each:.2f}" for each in seconds)

    print_table(["Rule", "Nodes", "Load, s", "Decide, s"], lines())


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    for name in sys.argv[1:] or ("float32", "sizes"):
        {"float32": float32, "sizes": sizes}[name]()
