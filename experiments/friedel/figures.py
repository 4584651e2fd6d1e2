"""The figures of chapter 6, numbered as in the thesis where it has them."""

import numpy as np
from matplotlib.figure import Figure

import abstain
from abstain import plot
from experiments.friedel import combining, windows
from experiments.friedel.learners import FOREST, NAMES, SVM, TREE


def panels(path, titles, columns=3):
    """Yield an axes for each title, and then save the figure."""
    lines = -(-len(titles) // columns)
    figure = Figure(figsize=(5.2 * columns, 4.2 * lines), layout="constrained")
    cells = figure.subfigures(lines, columns, squeeze=False).flat
    for title, cell in zip(titles, cells, strict=False):
        cell.suptitle(title)
        yield cell.add_subplot()
    figure.savefig(path, dpi=70)


def margins(folder, scored_tasks):
    axes = panels(folder / "figure6.2-margins.png", [f"SVM, {name}" for name in scored_tasks])
    for ax, (name, scored) in zip(axes, scored_tasks.items(), strict=True):
        margin = scored.out_of_fold[:, SVM]
        rule = abstain.fit(scored.y, margin, windows.costs(name), method="exact")
        plot.score_histogram(rule, scored.y, margin, bins=30, ax=ax)


def overlap(folder, task_votes):
    axes = panels(folder / "overlap.png", list(task_votes))
    for ax, cast in zip(axes, task_votes.values(), strict=True):
        plot.overlap(windows.overlap(cast), ax=ax)


def surfaces(path, comparison):
    """Figures 6.3 to 6.5 and the best learner at each point."""
    forest, tree = NAMES[FOREST], NAMES[TREE]
    surface = comparison.surfaces[forest]
    drawings = {
        "Forest against the constant rules": (plot.difference, comparison, forest),
        "Tree against forest": (plot.difference, comparison, tree, forest),
        "Best learner": (plot.compare, comparison),
        "Forest: abstention": (plot.cost_surface, surface, "abstention"),
        "Forest: false positives": (plot.cost_surface, surface, "fpr"),
        "Forest: false negatives": (plot.cost_surface, surface, "fnr"),
    }
    for ax, (draw, *what) in zip(panels(path, list(drawings)), drawings.values(), strict=True):
        draw(*what, ax=ax)


def by_task(path, comparisons, value):
    """One array of the SVM's surface on each task."""
    axes = panels(path, [f"SVM, {task}, {kind}" for task, kind in comparisons])
    for ax, comparison in zip(axes, comparisons.values(), strict=True):
        plot.cost_surface(comparison.surfaces[NAMES[SVM]], value, ax=ax)


def combiners(folder, results):
    """Figures 6.7 and 6.8."""
    names = list(combining.COMBINERS)
    shown = [name for name in names[1:] if "4.3" not in name]
    axes = panels(folder / "figure6.7-6.8-combiners.png", shown)
    for ax, name in zip(axes, shown, strict=True):
        change = results.cost[names.index(name)] - results.cost[0]
        reach = np.abs(results.cost - results.cost[0]).max()
        mesh = ax.pcolormesh(
            results.mu, results.nu, change.T, cmap="RdBu_r", vmin=-reach, vmax=reach
        )
        ax.plot(results.mu, results.mu / (1 + results.mu), "k:")
        ax.set(xlabel=r"False positive cost, $\mu$", ylabel=r"Abstention cost, $\nu$")
        ax.figure.colorbar(mesh, ax=ax, label="Cost less the best single model's")
