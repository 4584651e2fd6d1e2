"""Table 6.2: can the rows that a learner abstains on be learnt as a class of their own?"""

from dataclasses import replace

import numpy as np

from abstain import Budget
from experiments import common
from experiments.friedel import learners, windows
from experiments.friedel.learners import FOREST, NAMES, SVM

TABLE_6_2 = [
    [55.4, 58.9, 51.5, 58.8, 58.2],
    [58.2, 61.7, 52.9, 59.8, 61.7],
    [77.8, 78.9, 74.3, 80.4, 78.0],
    [59.8, 59.3, 56.7, 61.3, 59.9],
    [67.4, 66.5, 59.6, 66.1, 67.4],
]
ABSTAINED = 2
OTHER_SETTINGS = {  # each changes one learner
    "SVM, LIBSVM's default gamma": (SVM, {"gamma": "auto"}),
    "SVM, scikit-learn's default gamma": (SVM, {"gamma": "scale"}),
    **{f"SVM, gamma {gamma}": (SVM, {"gamma": gamma}) for gamma in (0.01, 0.03, 0.3, 1)},
    "Random forest, 100 trees": (FOREST, {"n_estimators": 100}),
}


def tables(scored, seed, jobs):
    """The table itself, and how its rows depend on the learners' settings."""
    calls = [(scored, row, seed) for row in range(len(NAMES))]
    main = common.run_all("Third class", _main_row, calls, jobs)
    calls = [(scored, name, seed) for name in OTHER_SETTINGS]
    others = common.run_all("Other settings", _other_row, calls, jobs)
    return {
        "Table 6.2, in percent: ours (the thesis's)": main,
        "A learner's row of Table 6.2 under other settings": others,
    }


def _main_row(scored, row, seed):
    labels = _labels(replace(scored, margins=scored.margins[:, :, [row]]))
    accuracy = _accuracy(scored, labels, learners.make(scored.task, seed))
    return {
        "Window of": NAMES[row],
        "Third class": f"{(labels == ABSTAINED).mean():.0%}",
        **dict(zip(NAMES, map(windows.beside, accuracy, TABLE_6_2[row]), strict=True)),
        **_gaps(accuracy, row),
    }


def _other_row(scored, name, seed):
    row, setting = OTHER_SETTINGS[name]
    models = learners.make(scored.task, seed)
    changed = models[row].set_params(**setting)
    margins = [
        learners.nested_margins(scored.task, [changed], scored.fold, index, seed)
        for index in range(len(scored.margins))
    ]
    alone = replace(scored, margins=np.array(margins))
    return {
        "Setting": name,
        "Accuracy on two classes": f"{100 * np.mean((alone.out_of_fold[:, 0] > 0) == alone.y):.1f}",
        **_gaps(_accuracy(scored, _labels(alone), models), row),
    }


def _labels(alone):
    """The labels, with the rows that the one learner abstains on, about 30%, as a third class."""
    return np.where(windows.votes(alone, Budget(0.3))[:, 0] == 0, ABSTAINED, alone.y)


def _accuracy(scored, labels, models):
    """Each model's cross-validated accuracy on three classes."""
    right = np.zeros(len(models))
    for _, train, test in scored.splits():
        x = scored.task.features(np.flatnonzero(train))
        for column, model in enumerate(models):
            model.fit(x[train], labels[train])
            right[column] += (model.predict(x[test]) == labels[test]).sum()
    return right / len(labels)


def _gaps(accuracy, row):
    """How many points the accuracies are from those of the thesis, in either direction."""
    gaps = np.abs(100 * accuracy - TABLE_6_2[row])
    return {"Mean gap": f"{gaps.mean():.1f}", "Largest gap": f"{gaps.max():.1f}"}
