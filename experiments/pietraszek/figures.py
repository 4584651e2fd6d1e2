"""The paper's Figures 2, 3 and 4: one data set, a line for each cost ratio, 95% intervals."""

import numpy as np
from matplotlib.figure import Figure
from scipy import stats

from experiments.pietraszek.runs import ERROR_COSTS, LEVELS
from experiments.pietraszek.tables import select

PRICE, SAVED, SKIPPED, COST = "Abstention cost", "Cost improvement", "Abstention", "Cost rc"
FIGURES = {  # model: the paper's number and title, and each panel's x and y
    "cost": (2, "Cost model", [(PRICE, SAVED), (PRICE, SKIPPED), (SKIPPED, SAVED)]),
    "budget": (3, "Bounded abstention", [(SKIPPED, SAVED), (SKIPPED, COST)]),
    "improvement": (4, "Bounded improvement", [(SAVED, SKIPPED), (COST, SKIPPED)]),
}
STYLES = [("o", "#0072B2"), ("s", "#D55E00"), ("D", "#009E73")]


def draw(runs, folder):
    """Draw the runs of one seed, data set and method."""
    for model, (number, title, panels) in FIGURES.items():
        figure = Figure(figsize=(9, 3.2), layout="constrained")
        figure.suptitle(f"{title}: {runs[0].dataset}, {runs[0].method}")
        for ax, axes in zip(figure.subplots(1, len(panels)), panels, strict=True):
            for ratio, style in zip(ERROR_COSTS, STYLES, strict=True):
                line = [select(runs, model=model, ratio=ratio, level=at)[0] for at in LEVELS]
                _line(ax, line, axes, *style)
            ax.set(xlabel=axes[0], ylabel=axes[1])
            ax.grid(alpha=0.25)
        figure.axes[0].legend(frameon=False)
        figure.savefig(folder / f"figure{number}-{runs[0].method}.png", dpi=90)


def _line(ax, runs, axes, marker, colour):
    (x, x_error), (y, y_error) = (np.array([_interval(r, axis) for r in runs]).T for axis in axes)
    label = f"CR = {runs[0].ratio}"
    ax.errorbar(x, y, y_error, x_error, marker=marker, color=colour, elinewidth=0.7, label=label)
    if COST in axes:  # the single threshold, from which abstaining starts
        start = [[runs[0].single.mean() if axis == COST else 0] for axis in axes]
        ax.plot([*start[0], x[0]], [*start[1], y[0]], ":", color=colour)
        ax.plot(*start, marker, color=colour, markerfacecolor="white")


def _interval(run, axis):
    values = {
        PRICE: np.full(len(run.cost), run.level),
        SAVED: (run.single - run.cost) / run.single.mean(),
        SKIPPED: run.abstention,
        COST: run.cost,
    }[axis]
    values = values[~np.isnan(values)]
    return values.mean(), stats.t.ppf(0.975, len(values) - 1) * values.std(ddof=1) / len(
        values
    ) ** 0.5
