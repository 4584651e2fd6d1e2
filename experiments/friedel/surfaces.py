"""Section 6.4: both types of cost surface, on the margins of a plain cross-validation."""

import numpy as np

from abstain import curves
from experiments.friedel.learners import NAMES, SVM

TYPES = {"Type I": curves.probability_cost_surface, "Type II": curves.cost_surface}


def compare(scored, kind):
    """The five learners' surfaces of one type."""
    margins = zip(NAMES, scored.out_of_fold.T, strict=True)
    return curves.compare({name: TYPES[kind](scored.y, margin) for name, margin in margins})


def volume_table(comparisons):
    """For each task and type: each learner's volume, and its share of the points with a winner."""
    return [
        {
            "Task": task,
            "Surface": kind,
            **{
                name: f"{surface.volume:.4f} ({np.mean(found.best[found.decisive] == at):.0%})"
                for at, (name, surface) in enumerate(found.surfaces.items())
            },
        }
        for (task, kind), found in comparisons.items()
    ]


def rate_table(comparisons, scored_tasks):
    """Sections 6.4.3 and 6.4.4, for the SVM, over the costs at which abstention can pay."""
    rows = []
    for task, scored in scored_tasks.items():
        surface = comparisons[task, "Type II"].surfaces[NAMES[SVM]]
        mu, nu = np.meshgrid(surface.mu, surface.nu, indexing="ij")
        can_pay = (nu > 0) & (nu < mu / (1 + mu))
        abstention, fpr, fnr = (a[can_pay] for a in (surface.abstention, surface.fpr, surface.fnr))
        rows.append(
            {
                "Task": task,
                "Accuracy": f"{np.mean((scored.out_of_fold[:, SVM] > 0) == scored.y):.1%}",
                "Mean abstention": f"{abstention.mean():.1%}",
                "Correlation with FPR": f"{np.corrcoef(abstention, fpr)[0, 1]:+.2f}",
                "Correlation with FNR": f"{np.corrcoef(abstention, fnr)[0, 1]:+.2f}",
            }
        )
    return rows
