"""The problem behind `fit`, for tests of the parts that take one."""

from abstain._fit.window.methods import WindowKind


def pose(y_true, y_score, goal, *, prevalence=None, **common):
    return WindowKind(prevalence=prevalence).pose(y_true, y_score, goal, **common)
