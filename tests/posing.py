"""The problem behind `fit`, for tests of the parts that take one."""

from abstain._fit.entry import load_problem
from abstain._fit.window.methods import WindowKind


def pose(y_true, y_score, goal, **options):
    return load_problem(WindowKind, y_true, y_score, goal, options)
