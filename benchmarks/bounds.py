"""How loose the PAC-Bayes bounds are, for random forests on held-out rows."""

from sklearn.datasets import load_breast_cancer, load_digits, make_classification
from sklearn.ensemble import RandomForestClassifier
from sklearn.model_selection import train_test_split

import abstain
from abstain import bounds
from benchmarks.timing import print_table

COSTS = abstain.Costs(error=1, abstain=0.25)


def tasks():
    yield "Breast cancer", *load_breast_cancer(return_X_y=True)
    pixels, digit = load_digits(return_X_y=True)
    yield "Digits, odd or even", pixels, digit % 2
    yield "Synthetic", *make_classification(20_000, 10, n_informative=5, random_state=0)


def compared(X, y):
    X_train, X_held, y_train, y_held = train_test_split(X, y, test_size=0.5, random_state=0)
    forest = RandomForestClassifier(101, random_state=0).fit(X_train, y_train)
    votes = bounds.member_votes(forest, X_held)
    bound, vote = bounds.pac_bayes(y_held, votes), votes.mean(axis=1)
    majority = abstain.Window(0, 0)
    error = abstain.evaluate(majority, y_held, vote).error
    certificate = abstain.certify(majority, y_held, vote, measures=["error"])
    pairs = {
        "A member's error, theorem 7.4": (bound.observed_error, bound.member_error),
        "The vote's error, theorem 7.6": (error, bound.vote_error),
        "The vote's error, by `certify`": (error, certificate.bounds["error"]),
    }
    for theorem in ("sharp", "7.9", "7.12", "7.14"):
        window = bounds.thresholds(COSTS, theorem=theorem)
        cost = abstain.evaluate(window, y_held, vote, costs=COSTS).cost
        name = "Cost, sharp bound" if theorem == "sharp" else f"Cost, theorem {theorem}"
        pairs[name] = cost, bound.cost(window, COSTS, theorem=theorem)
    fitted = abstain.cross_validate(y_held, vote, COSTS, method="exact").cost
    lines = [(name, f"{seen:.3f}", f"{most:.3f}") for name, (seen, most) in pairs.items()]
    return bound.rows, [*lines, ("Cost of `abstain.fit`, cross-validated", f"{fitted:.3f}", "")]


if __name__ == "__main__":
    for name, X, y in tasks():
        rows, lines = compared(X, y)
        print_table([f"{name} ({rows:,} held-out rows)", "Measured", "Bound"], lines)
