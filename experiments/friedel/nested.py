"""Nested cross-validation (Figure 6.1): the margins that every analysis starts from."""

from dataclasses import dataclass

import numpy as np

from experiments import common
from experiments.friedel import learners, tasks


@dataclass(frozen=True)
class Scored:
    """A task with `margins[fold, row, learner]`, none from a model that saw the row or the fold."""

    task: tasks.Task
    fold: np.ndarray
    margins: np.ndarray

    @property
    def y(self):
        return self.task.y

    @property
    def out_of_fold(self):
        """The margins of a plain cross-validation, rows by learners."""
        return self.margins[self.fold, np.arange(len(self.y))]

    def splits(self):
        """For each outer fold: its margins, the rows to fit windows on, and the rows to test."""
        for index, margins in enumerate(self.margins):
            yield margins, self.fold != index, self.fold == index


def score(name, data, output, *, seed, small, reuse, jobs):
    folds, every = (3, 8) if small else (10, 1)
    task = tasks.load(name, data, folds=folds, seed=seed, every=every)
    fold = learners.split(task.y, folds, seed)

    def compute():
        models = learners.make(task, seed)
        calls = [(task, models, fold, index, seed) for index in range(folds)]
        margins = common.run_all(f"Learning {name}", learners.nested_margins, calls, jobs)
        return {"y": task.y, "fold": fold, "margins": np.array(margins)}

    path = output / "scores" / f"{name}-seed{seed}{'-small' * small}.npz"
    return Scored(task, fold, common.kept(path, reuse, compute)["margins"])
