"""PAC-Bayes bounds for an ensemble that votes and may abstain (Friedel 2005, chapter 7).

Members vote -1 or +1, and a `Window` decides on their mean vote c. In the formulas,
theta = -lower and sigma = upper. The bounds are loose: for a guarantee to act on, use `certify`.
"""

from __future__ import annotations

import math
from dataclasses import KW_ONLY, dataclass
from typing import Any

import numpy as np

from abstain._errors import InputError, listed, shown, unknown
from abstain._goals import checks
from abstain._goals.costs import Costs, plain
from abstain._goals.prices import prices_of
from abstain._io.arrays import as_array, as_labels, as_numbers
from abstain._io.columns import position
from abstain._progress import progress
from abstain._rows.labels import class_indices, two_classes
from abstain._rules.kinds.window import Window, checked_labels
from abstain._types import Array, Floats

__all__ = ["PacBayes", "member_votes", "pac_bayes", "thresholds"]

_THEOREMS = ("sharp", "7.9", "7.12", "7.14")


@dataclass(frozen=True)
class PacBayes:
    """The bounds that follow from the members' mean error. Each holds at `confidence`.

    They all follow from one event, so they hold together, for every window at once.

    Args:
        observed_error: L, the members' weighted mean error on the rows.
        rows: m, the number of independent rows.
        divergence: KL(posterior || prior), in nats.
        confidence: 1 - delta.

    Examples:
        >>> bound = PacBayes(0.1, 10_000)
        >>> round(bound.member_error, 4), round(bound.vote_error, 4)
        (0.1267, 0.2533)
    """

    observed_error: float
    rows: int
    _: KW_ONLY
    divergence: float = 0.0
    confidence: float = 0.95

    def __post_init__(self) -> None:
        self.__dict__.update(
            observed_error=checks.share("observed_error", self.observed_error),
            rows=checks.whole("rows", self.rows, 1),
            divergence=checks.number("divergence", self.divergence),
            confidence=checks.level("confidence", self.confidence),
        )
        if self.divergence < 0:
            raise InputError(f"divergence cannot be negative, but is {self.divergence:g}.")

    @property
    def member_error(self) -> float:
        """Theorem 7.4: a member drawn from the posterior errs at a rate of at most

        B(delta) = L + sqrt((KL + ln(1/delta) + ln m + 2) / (2m - 1))
        """
        return self._member_error_at(1 - self.confidence)

    @property
    def vote_error(self) -> float:
        """Theorem 7.6: the majority vote errs at a rate of at most 2 B(delta)."""
        return 2 * self.member_error

    def cost(self, window: Window, costs: Costs, *, theorem: str = "sharp") -> float:
        """A bound on the mean cost of a window on the mean vote. It may be infinite.

        With fn and fp the costs of the two errors, a that of abstaining, Z = 2 + 2 B(delta/4):

            sharp  2 B(delta) max(fn/(1+theta), fp/(1+sigma), a/(1-theta), a/(1-sigma))
            7.9    2 B(delta/2) ((fn-a)/(1+theta) + a/(1-theta))
            7.12   Z ((fn+fp-2a)/(3+theta) + 2a/(3-theta))
            7.14   Z ((fn-a)/(3+theta) + a/(3-theta) + (fp-a)/(3+sigma) + a/(3-sigma))

        The sharp bound is not in the thesis. Each outcome costs at most that maximum times
        1 - y*c, whose mean is at most 2 B(delta). It takes a price of abstaining for each class,
        and is infinite if a unanimous, correct vote would cost anything.

        Args:
            window: Thresholds on the mean vote, which runs from -1 to 1.
            costs: Constant prices of the errors and of abstaining.
            theorem: `"sharp"` takes any window. Friedel's need theta and sigma from 0 to 1, and
                one price of abstaining that is at most that of either error. `"7.9"` and
                `"7.12"` also need theta = sigma, and `"7.9"` needs fn = fp.

        Examples:
            >>> bound = PacBayes(0.1, 10_000)
            >>> round(bound.cost(Window(-0.6, 0.6), Costs(error=1, abstain=0.25)), 4)
            0.1583
        """
        if not isinstance(window, Window) or window.lower_is_positive:
            raise InputError(
                "window must be a Window on the mean vote, in which high is positive, not "
                f"{shown(window)}."
            )
        fn, fp, on_negative, on_positive = _prices(costs, window.labels, theorem)
        theta, sigma, delta = -window.lower, window.upper, 1 - self.confidence
        if theorem == "sharp":
            # An outcome that costs p happens only where 1 - y*c is at least its denominator.
            terms = [_over(fn, 1 + theta), _over(fp, 1 + sigma)]
            if window.lower < window.upper:
                terms += [_over(on_negative, 1 - theta), _over(on_positive, 1 - sigma)]
            return 2 * self._member_error_at(delta) * max(terms)

        if not (0 <= theta <= 1 and 0 <= sigma <= 1):
            raise InputError(
                f"Theorem {theorem} needs -1 <= lower <= 0 <= upper <= 1, not {window!r}."
            )
        if theorem != "7.14" and not math.isclose(theta, sigma, abs_tol=1e-15):
            raise InputError(f"Theorem {theorem} needs lower = -upper, not {window!r}.")
        a = on_negative
        if theorem == "7.9":
            return (
                2
                * self._member_error_at(delta / 2)
                * ((fn - a) / (1 + sigma) + _over(a, 1 - sigma))
            )
        sides = ((error - a) / (3 + t) + a / (3 - t) for error, t in ((fn, theta), (fp, sigma)))
        return (2 + 2 * self._member_error_at(delta / 4)) * sum(sides)

    def _member_error_at(self, delta: float) -> float:
        complexity = self.divergence + math.log(self.rows / delta) + 2
        return self.observed_error + math.sqrt(complexity / (2 * self.rows - 1))


def pac_bayes(
    y_true: Any,
    votes: Any,
    *,
    pos_label: Any = None,
    posterior: Any = None,
    prior: Any = None,
    confidence: float = 0.95,
) -> PacBayes:
    """The bounds for an ensemble, from its members' votes on rows that none was trained on.

    Args:
        y_true: Each row's true label.
        votes: Rows x members, +1 for positive and -1 for negative. See `member_votes`.
        pos_label: The positive label. Needed unless the labels are booleans, 0/1 or -1/+1.
        posterior: Each member's weight in the vote; by default the prior. It may be chosen on
            these rows.
        prior: Weights fixed before seeing these rows; by default equal.
        confidence: The level at which the bounds hold.

    Examples:
        >>> pac_bayes([1, 0], [[1, 1], [1, -1]])
        PacBayes(observed_error=0.25, rows=2, divergence=0.0, confidence=0.95)
    """
    labels = as_labels(y_true, "y_true")
    ballots = as_array(votes, "votes")
    if ballots.ndim != 2 or len(ballots) != len(labels.codes) or not ballots.size:
        raise InputError(
            f"votes must be rows x members, with a row for each of the {len(labels.codes):,} "
            f"labels, but its shape is {ballots.shape}."
        )
    if labels.codes.min() < 0:
        raise InputError(f"y_true has no label at {position(int(labels.codes.argmin()))}.")
    stray = (ballots != 1) & (ballots != -1)
    if stray.any():
        row, member = np.argwhere(stray)[0]
        raise InputError(
            f"A vote is -1 or +1, but member {member} has {shown(plain(ballots[row, member]))} "
            f"at {position(row)}."
        )
    classes = two_classes(labels, pos_label, "y_true", position)
    positive = class_indices(labels, classes, "y_true", position) == 1
    errors = ((ballots == 1) != positive[:, None]).mean(axis=0)

    before = _distribution(np.ones(len(errors)) if prior is None else prior, "prior", len(errors))
    after = before if posterior is None else _distribution(posterior, "posterior", len(errors))
    used = after > 0
    with np.errstate(divide="ignore"):
        divergence = after[used] @ (np.log(after[used]) - np.log(before[used]))
    return PacBayes(
        min(float(after @ errors), 1),
        len(ballots),
        divergence=max(float(divergence), 0),
        confidence=confidence,
    )


@progress("Asking the members")
def member_votes(ensemble: Any, X: Any, *, pos_label: Any = None) -> Array:
    """Rows x members: how each member of a fitted scikit-learn forest or bagging classifier votes.

    Their mean, `.mean(axis=1)`, is the score that the bounds are about. It is not the forest's
    `predict_proba`, which averages the trees' probabilities.

    Args:
        ensemble: A random forest, extra-trees or bagging classifier, fitted to two classes.
        X: The rows.
        pos_label: The label that counts as +1. Needed unless they are booleans, 0/1 or -1/+1.
    """
    resamples = hasattr(type(ensemble), "estimators_samples_")
    if (
        not resamples
        or len(getattr(ensemble, "classes_", ())) != 2
        or np.ndim(ensemble.classes_[0])
    ):
        raise InputError(
            "ensemble must be a forest or a bagging classifier fitted to two classes, not "
            f"{shown(ensemble)}. For any other ensemble, pass its votes to pac_bayes."
        )
    names, given = list(getattr(ensemble, "feature_names_in_", ())), list(getattr(X, "columns", ()))
    if names and given and names != given:
        raise InputError(f"The ensemble reads the columns {listed(names)}, not {listed(given)}.")
    features = X.tocsr() if hasattr(X, "tocsr") else as_array(X, "X")
    if features.shape[1:] != (ensemble.n_features_in_,):
        raise InputError(
            f"X must have {ensemble.n_features_in_} columns, but its shape is {features.shape}."
        )
    _, label = two_classes(as_labels(ensemble.classes_, "y"), pos_label, "The ensemble", position)
    positive = list(ensemble.classes_).index(label)  # members are trained on these indices
    subsets = getattr(ensemble, "estimators_features_", [slice(None)] * len(ensemble.estimators_))
    answers = [
        member.predict(features[:, columns]) == positive
        for member, columns in zip(ensemble.estimators_, subsets, strict=True)
    ]
    return np.where(np.column_stack(answers), np.int8(1), np.int8(-1))


def thresholds(costs: Costs, *, theorem: str = "sharp", labels: Any = (0, 1)) -> Window:
    """The window on the mean vote that makes a bound least. It ignores the data.

    With g(x, y) = max(0, (sqrt x - sqrt y) / (sqrt x + sqrt y)):

        sharp  theta = (fn-a)/(fn+a), sigma = (fp-a)/(fp+a), or one threshold if that is better
        7.9    theta = sigma = g(fn-a, a)                                    (7.11)
        7.12   theta = sigma = min(1, 3 g(fn+fp-2a, 2a))                     (7.16)
        7.14   theta = min(1, 3 g(fn-a, a)), sigma = min(1, 3 g(fp-a, a))    (7.18, 7.19)

    If abstaining costs as much as either error, that one threshold is (fp-fn)/(fp+fn).

    A mean vote of exactly -theta is negative, as in the thesis, so `lower` is the next float up.

    Args:
        costs: Constant prices of the errors and of abstaining.
        theorem: The bound to make least. See `PacBayes.cost` for what each needs.
        labels: The negative and the positive label.

    Examples:
        >>> round(thresholds(Costs(error=1, abstain=0.25), theorem="7.9").upper, 2)
        0.27
    """
    fn, fp, a, on_positive = _prices(costs, checked_labels(labels, 2), theorem)
    if theorem == "7.9":
        theta = sigma = _gap(fn - a, a)
    elif theorem == "7.12":
        theta = sigma = min(1, 3 * _gap(fn + fp - 2 * a, 2 * a))
    elif theorem == "7.14":
        theta, sigma = (min(1, 3 * _gap(error - a, a)) for error in (fn, fp))
    elif a < fp and on_positive < fn:
        theta, sigma = (fn - a) / (fn + a), (fp - on_positive) / (fp + on_positive)
    else:
        sigma = (fp - fn) / (fp + fn) if fp + fn else 0
        theta = -sigma
    return Window(min(math.nextafter(-theta, math.inf), sigma), sigma, labels=labels)


def _prices(costs: Costs, labels: tuple[Any, ...], theorem: str) -> tuple[float, ...]:
    """A false negative, a false positive, and abstaining on a negative and on a positive."""
    if theorem not in _THEOREMS:
        raise unknown("theorem", theorem, _THEOREMS)
    if not isinstance(costs, Costs) or not costs._prices_abstention:
        raise InputError(f"costs must be a Costs that prices abstention, not {shown(costs)}.")
    prices = prices_of(costs, labels)
    (tn, fp, on_negative), (fn, tp, on_positive) = prices.matrix.tolist()
    if prices.columns or tn or tp:
        raise InputError(
            "The bounds need costs that are the same for every row, and none for correct answers."
        )
    if theorem != "sharp" and not on_negative == on_positive <= min(fn, fp):
        raise InputError(
            f"Theorem {theorem} needs one price of abstaining, no higher than that of either "
            "error. The sharp bound takes any."
        )
    if theorem == "7.9" and fn != fp:
        raise InputError("Theorem 7.9 needs the two errors to cost the same.")
    return fn, fp, on_negative, on_positive


def _distribution(weights: Any, what: str, members: int) -> Floats:
    values = as_numbers(weights, what)
    if len(values) != members or not (values.min() >= 0 and 0 < values.max() < math.inf):
        raise InputError(
            f"{what} must be {members} finite weights, one for each member, none negative and "
            f"not all zero: {listed(values.tolist())}."
        )
    scaled: Floats = values / values.max()
    return scaled / float(scaled.sum())


def _over(price: float, margin: float) -> float:
    if not price:
        return 0.0
    return price / margin if margin > 0 else math.inf


def _gap(x: float, y: float) -> float:
    return (math.sqrt(x) - math.sqrt(y)) / (math.sqrt(x) + math.sqrt(y)) if x > y else 0.0
