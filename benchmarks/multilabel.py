"""Several labels for each item: `python -m benchmarks.multilabel [TABLE ...]`.

It reads `scores/moderation.csv` in the folder ABSTAIN_DATA.
"""

import sys

import numpy as np

import abstain
from abstain import Budget, Costs, Target
from benchmarks.kinds import read
from benchmarks.timing import print_table

LABELS = ["sexual", "hate", "violence", "harassment", "self_harm"]
SCORES = [f"p_{label}" for label in LABELS]
COSTS = Costs(false_negative=10, false_positive=2, abstain=1.5)
CERTIFIED = Target(error=0.1, confidence=0.95)


def splits(frame, size, runs=40):
    """Rows to fit on, and the others."""
    for seed in range(runs):
        shuffled = frame.sample(frac=1, random_state=seed)
        yield shuffled[:size], shuffled[size:]


def judged(new, listed, abstained):
    """The cost of an item, the abstention, and the share of answers with a wrong label."""
    applies = new[LABELS].to_numpy() == 1
    paid = 10 * (applies & ~listed).sum(axis=1) + 2 * (listed & ~applies).sum(axis=1)
    error = (paid[~abstained] > 0).mean() if not abstained.all() else np.nan
    return np.where(abstained, 1.5, paid).mean(), abstained.mean(), error


def together(goal, old, new, **options):
    """One rule for the item. Without a certificate, every item is reviewed."""
    try:
        lists = abstain.fit_multilabel(LABELS, SCORES, goal, data=old, **options).decide(data=new)
    except abstain.InfeasibleError:
        return 1.5, 1.0, np.nan
    return judged(new, lists.mask, lists.abstained)


def apart(goal, old, new):
    """A window for each label. An item is reviewed, once, if any of them abstains."""
    pairs = zip(LABELS, SCORES, strict=True)
    windows = [abstain.fit(label, score, goal, data=old) for label, score in pairs]
    answers = np.column_stack([window.decide(data=new).fill(-1) for window in windows])
    return judged(new, answers == 1, (answers == -1).any(axis=1))


def goals(frame):
    """Each rule on the rows that it was not fitted on."""
    lines = []
    for size in (1100, 200):
        for name, fit, goal in (
            ("Costs, a window for each label", apart, COSTS),
            ("Costs", together, COSTS),
            ("Budget(0.2), a window for each label", apart, Budget(0.2)),
            ("Budget(0.2)", together, Budget(0.2)),
            ("A certified error of 10%", together, CERTIFIED),
        ):
            cost, share, error = np.nanmean([fit(goal, *each) for each in splits(frame, size)], 0)
            lines.append([f"{size:,}", name, f"{cost:.2f}", f"{share:.1%}", f"{error:.1%}"])
    print_table(["Fitting rows", "Rule", "Cost per item", "Abstention", "Error"], lines)


def certificates(frame, runs=300):
    """The file stands for the population, so it is known whether a certificate is false."""
    lines = []
    for size in (1100, 200):
        samples = (frame.sample(size, replace=True, random_state=seed) for seed in range(runs))
        errors = np.array([together(CERTIFIED, old, frame, confirm="copies")[2] for old in samples])
        lines.append([f"{size:,}", str(np.isfinite(errors).sum()), str((errors > 0.1).sum())])
    print_table(["Fitting rows", f"Certificates in {runs} runs", "False"], lines)


if __name__ == "__main__":
    for table in sys.argv[1:] or ["goals", "certificates"]:
        globals()[table](read("scores/moderation.csv"))
