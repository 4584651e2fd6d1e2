"""Which signals to use, and with what weights: ridge logistic regressions, compared on folds."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from typing import NamedTuple

import numpy as np

from abstain._backends.formulas import remembered_name
from abstain._errors import InputError
from abstain._fit.problem import Problem
from abstain._fit.signals.score import Feature, Score, Weight
from abstain._goals.expression import Formula
from abstain._goals.parsing import MAX_LENGTH
from abstain._guarantee.walk import can_walk
from abstain._rows.base import Cases
from abstain._rows.in_memory import MemoryRows
from abstain._solve.logistic import Logistic, as_row_counts, log_loss
from abstain._types import Bools, Floats, Ints

FOLDS = 5
MOST_ROWS = 20_000
"""About how many rows of each class learn the weights."""

PENALTY = 8.0
"""On the weight of a feature whose standard deviation is 1."""

MARGIN = 1.0
"""By how much the held-out log loss must fall before a candidate replaces an earlier one."""

_RARELY_MISSING = 0.02

Term = tuple[int, ...]
"""A feature by its index, or its product with a flag."""


class Examples(NamedTuple):
    """For each row, how many rows it counts for, the part of that which is positive, its fold."""

    size: Floats
    hits: Floats
    fold: Ints


def split_for_learning(
    problem: Problem, is_segmented: bool = False
) -> tuple[MemoryRows, MemoryRows]:
    """The rows that learn a score, and those that the rule is fitted to.

    No row that learnt the score may test it. Such rows can still choose the candidates, unless
    the test takes every row or each segment has a trial of its own.
    """
    trial = problem.trial
    if not trial:
        return problem.loaded, problem.loaded
    if is_segmented or can_walk(trial):
        return trial.learning, trial.held_out
    return trial.learning, trial.with_learning_spent()


def learn_score(signals: Sequence[Formula], rows: MemoryRows, random_state: int) -> Score:
    """The score that does best on held-out folds of these rows, or else the first signal."""
    cases, examples = _examples(rows, np.random.default_rng(random_state))
    features = [Feature.of(signal, cases.value_of(signal)) for signal in signals]

    @cache
    def loss_of(terms: tuple[Term, ...]) -> float:
        return _Regression(features, terms, examples).held_out_loss()

    best, least = Score(signals), loss_of(())
    for terms in _candidates(features, lambda at: loss_of(((at,),)) < loss_of(()) - MARGIN):
        loss = loss_of(terms)
        if loss >= least - MARGIN:
            continue
        score = Score(signals, *_Regression(features, terms, examples).weights())
        if len(remembered_name(score.formula)) <= MAX_LENGTH:
            best, least = score, loss
        elif all(len(term) == 1 for term in terms):
            raise InputError(
                f"The {len(signals)} signals make an expression of over {MAX_LENGTH:,} "
                "characters. Give fewer signals, or shorter names."
            )
    return best


def _examples(rows: MemoryRows, generator: np.random.Generator) -> tuple[Cases, Examples]:
    """The labelled rows, or of a large class a sample that counts for it. A group has one fold."""
    if not rows.full_weight().any():
        raise InputError("No row has both a label and a label weight above 0.")
    rows = rows.reweighted().with_weight()
    count = as_row_counts(rows.full_weight())
    chance = MOST_ROWS / np.bincount(rows.truth).clip(MOST_ROWS)[rows.truth]
    kept = (generator.random(len(rows)) < chance).nonzero()[0]
    rows, count = rows.take(kept), (count / chance)[kept]
    hits = count * (rows.truth if rows.quality is None else rows.quality)
    unit = np.arange(len(rows)) if rows.groups is None else rows.groups
    fold = generator.permutation(unit.max() + 1)[unit] % FOLDS
    return rows.cases, Examples(count, hits, fold)


def _candidates(
    features: Sequence[Feature], helps_alone: Callable[[int], bool]
) -> Iterator[tuple[Term, ...]]:
    """Each signal alone. Then those that are seldom missing, all, and those that help alone."""
    known = [each.values[~np.isnan(each.values)] for each in features]
    varying = tuple(at for at, values in enumerate(known) if len(values) and np.ptp(values))
    least = (1 - _RARELY_MISSING) * max(map(len, known))
    usual = tuple(at for at in varying if len(known[at]) >= least)
    yield from (((at,),) for at in varying)
    for used in dict.fromkeys([usual, varying, tuple(filter(helps_alone, usual))]):
        plain = tuple((at,) for at in used)
        flags = [at for at in used if features[at].is_flag]
        products = tuple((at, flag) for at in used if at not in flags for flag in flags)
        if len(used) > 1:
            yield plain
        if products:
            yield plain + products


@dataclass
class _Regression:
    """A regression on some terms, for the rows that have them all."""

    features: Sequence[Feature]
    terms: tuple[Term, ...]
    examples: Examples

    def __post_init__(self) -> None:
        columns = [np.ones(len(self.examples.size))]
        for term in self.terms:
            columns.append(np.prod([self.features[at].values for at in term], axis=0))
        table = np.column_stack(columns)
        self.is_whole: Bools = ~np.isnan(table.sum(axis=1))
        self.table = np.nan_to_num(table)
        spread = self.table.std(axis=0)
        self.spread = np.where(spread > 0, spread, 1.0)
        self.table /= self.spread

    def held_out_loss(self) -> float:
        """A row that lacks a signal has no score, so nothing but the prevalence speaks for it."""
        count, hits, fold = self.examples
        log_odds = np.empty(len(count))
        for at in range(FOLDS):
            held, rest = fold == at, fold != at
            prior = np.log((hits[rest].sum() + 0.5) / ((count - hits)[rest].sum() + 0.5))
            fitted = self.table[held] @ self._coefficients(rest)
            log_odds[held] = np.where(self.is_whole[held], fitted, prior)
        return float(log_loss(log_odds, count, hits))

    def weights(self) -> tuple[float, tuple[Weight, ...]]:
        """The constant and the weights, in the features' own units and to three digits."""
        exact = self._coefficients(self.is_whole) / self.spread
        constant, *rounded = (float(f"{each:.3g}") for each in exact)
        found = dict(zip(self.terms, rounded, strict=True))
        weights = []
        for at in (term[0] for term in self.terms if len(term) == 1):
            products = [term for term in self.terms if len(term) == 2 and term[0] == at]
            with_flags = [(self.features[term[1]], found[term]) for term in products if found[term]]
            weights.append(Weight(self.features[at], found[at,], tuple(with_flags)))
        return constant, tuple(weights)

    def _coefficients(self, rows: Bools) -> Floats:
        rows = rows & self.is_whole
        penalty = np.array([0.01, *[PENALTY] * len(self.terms)])
        count, hits, _ = self.examples
        return Logistic(self.table[rows], count[rows], hits[rows], penalty).fit().beta
