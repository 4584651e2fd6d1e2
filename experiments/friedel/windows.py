"""Section 6.3: what the optimal window does at fixed costs, and which rows it abstains on."""

import numpy as np

import abstain
from abstain import Costs
from experiments.friedel.learners import NAMES

PRICE = {"carcinogenicity": 0.4, "mutagenicity": 0.2, "codons": 0.2}  # an error costs 1
TABLE_6_1 = {  # by learner: accuracy; accuracy with abstention; abstention
    "carcinogenicity": (
        [56.9, 55.8, 55.1, 54.7, 56.1],
        [62.3, 60.8, 57.6, 54.5, 59.0],
        [56.4, 68.1, 62.9, 62.3, 64.7],
    ),
    "mutagenicity": (
        [75.3, 72.8, 69.4, 75.4, 76.8],
        [81.3, 84.1, 84.5, 79.7, 82.8],
        [67.3, 53.2, 54.6, 65.4, 60.8],
    ),
    "codons": (
        [92.9, 88.5, 87.1, 84.9, 82.5],
        [96.3, 93.6, 93.5, 87.4, 84.1],
        [11.3, 20.4, 24.3, 9.5, 20.5],
    ),
}
ACTION = abstain.Window(-0.5, 0.5)  # turns the votes -1, 0 and +1 back into decisions


def costs(name):
    return Costs(error=1, abstain=PRICE[name])


def votes(scored, goal):
    """Rows by learners: -1, 0 (abstain) or +1, from a window fitted on the inner folds."""
    cast = np.empty(scored.margins.shape[1:])
    for margins, inner, test in scored.splits():
        for column, margin in enumerate(margins.T):
            rule = abstain.fit(scored.y[inner], margin[inner], goal, method="exact")
            cast[test, column] = 2 * rule.decide(margin[test]).fill(0.5) - 1
    return cast


def accuracy_table(scored_tasks, task_votes):
    """Table 6.1."""
    rows = []
    for name, scored in scored_tasks.items():
        for column, learner in enumerate(NAMES):
            plain = ((scored.out_of_fold[:, column] > 0) == scored.y).mean()
            result = abstain.evaluate(ACTION, scored.y, task_votes[name][:, column])
            ours = plain, None if result.error is None else 1 - result.error, result.abstention
            theirs = (figures[column] for figures in TABLE_6_1[name])
            titles = ["Accuracy", "With abstention", "Abstention"]
            cells = dict(zip(titles, map(beside, ours, theirs), strict=True))
            rows.append({"Task": name, "Learner": learner, **cells})
    return rows


def overlap(cast):
    return abstain.curves.overlap(dict(zip(NAMES, map(ACTION.decide, cast.T), strict=True)))


def overlap_table(task_votes):
    rows = []
    for name, cast in task_votes.items():
        found = overlap(cast)
        rows.append(
            {
                "Task": name,
                "All five abstain": f"{found.share[-1]:.1%}",
                "By chance": f"{found.share_by_chance[-1]:.1%}",
                "At least one abstains": f"{1 - found.share[0]:.1%}",
            }
        )
    return rows


def beside(ours, theirs):
    return f"{'none' if ours is None else format(100 * ours, '.1f')} ({theirs})"
