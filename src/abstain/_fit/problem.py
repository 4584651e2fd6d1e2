"""A kind of fit with its options, and a fit that can be repeated on other rows or goals."""

from __future__ import annotations

import math
from abc import ABC, abstractmethod
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cache
from typing import Any, ClassVar, cast

import numpy as np

from abstain._assess.evaluate import measure
from abstain._assess.fitting_rows import digest_of
from abstain._assess.measures import Evaluation
from abstain._backends.ops import ABSTAIN
from abstain._errors import InfeasibleError, Note
from abstain._fit.form import Form
from abstain._fit.from_log import expected_rows, if_unaudited, within_limits
from abstain._fit.holding import aimed, holding
from abstain._fit.rates import rates_found
from abstain._fit.remarks import if_rare_class_missed
from abstain._goals.costs import Costs
from abstain._goals.limits import FLOORS, Budget, Goal, Target, confidence_of, costs_of
from abstain._guarantee.any_rule import certified
from abstain._guarantee.copies import if_copies
from abstain._guarantee.grouped import estimate_text
from abstain._guarantee.trial import Trial
from abstain._rows.base import Rows
from abstain._rows.given import Given
from abstain._rows.in_memory import MemoryRows
from abstain._rules.deciding.scale import scales_of
from abstain._rules.interface import Policy
from abstain._rules.policy import Constant
from abstain._rules.rule import Rule
from abstain._solve.tally import TOLERANCE


def with_flag(default: Any, help: str, **settings: Any) -> Any:
    """A field of a `Kind` that has a flag of its own. The `settings` are `click.option`'s."""
    return field(default=default, metadata={"help": help, **settings})


@dataclass(frozen=True, kw_only=True)
class Kind(ABC):
    """A way of fitting. Its fields are its options, and one that defaults to `...` is required.

    Attributes:
        name: What `kind=` and `--kind` call it.
        about: What the command's help says of it.
        rules: The classes that it gives.
        also_takes: Which of `by`, `predicted` and `abstain_unscored` it takes.
        several_scores: Whether it reads more than one score column.
        several_labels: Likewise for labels.
        spends: Whether it has stages to spend on, and so takes a `Budget` with `max_spend`.
    """

    name: ClassVar[str]
    about: ClassVar[str]
    rules: ClassVar[tuple[type[Rule], ...]]
    methods: ClassVar[tuple[str, ...]] = ("exact",)
    also_takes: ClassVar[tuple[str, ...]] = ()
    several_scores: ClassVar[bool] = False
    several_labels: ClassVar[bool] = False
    spends: ClassVar[bool] = False

    @abstractmethod
    def given(self, y_true: Any, y_score: Any, goal: Goal) -> Given:
        """The rows to read, once the options and the goal have been checked."""

    @abstractmethod
    def learn(self, problem: Problem, notes: list[Note]) -> Rule:
        """The rule, with its shares if the rows may be in place. Warnings go into `notes`."""

    def certified(self, problem: Problem, trial: Trial) -> Rule:
        """The rule for a goal with a confidence, on a log or on graded answers."""
        return certified(trial, problem.refit)

    def on_one_score(self, y_score: Any) -> Kind | None:
        """If the scores are signals from which one is to be learnt, the kind to fit to that."""
        return None

    def method_name(self, method: str) -> str:
        """What the rule calls its method. A heuristic must not call it "exact"."""
        return method

    def form(self, problem: Problem) -> Form:
        """What each segment gets. A kind that takes `by` must say."""
        raise TypeError(f"{type(self).__name__} lists by in also_takes, so it must define form.")

    def in_place_from(self, goal: Goal, method: str) -> float:
        """From how many rows `learn` needs only what every `Rows` can tell."""
        return math.inf

    def rarer_per_rule(self, problem: Problem) -> float:
        """The rows of the rarer class for each window or gate, by which `"auto"` chooses."""
        return problem.rows.rarer_count() / max(len(problem.loaded.scores), 1)

    def reached(self, result: Evaluation, limit: str) -> float | None:
        """What a rule's results show for one of a target's limits."""
        return cast("float | None", getattr(result, limit))

    def baselines(self, problem: Problem, rule: Policy) -> tuple[Policy, list[Constant]]:
        """A rule that always answers, and the constant rules of which the best is to be taken."""
        constants = [Constant(rule, action) for action in range(len(rule._answers))]
        if isinstance(problem.goal, Costs):  # no other goal lets a rule abstain on everything
            constants.append(Constant(rule, ABSTAIN))
        return problem.best_threshold(), constants

    def effort(self, problem: Problem) -> float:
        """About how many times longer a fit takes than an exact window on as many scores."""
        return {"exact": 1, "smooth": 1, "bagged": 20}.get(problem.method, 2)


@dataclass(frozen=True)
class Problem:
    """What every fit comes down to. Vary it with `dataclasses.replace`.

    `method` is never `"auto"`. `is_auto` tells whether it was chosen for the caller.
    """

    rows: Rows
    goal: Goal
    kind: Kind
    method: str = "exact"
    random_state: int = 0
    is_auto: bool = False

    @property
    def loaded(self) -> MemoryRows:
        """The rows, for a kind or a method that does not work in place."""
        assert isinstance(self.rows, MemoryRows)
        return self.rows

    @property
    def pooled(self) -> Problem:
        """The problem with one rule for all the segments."""
        return self

    @property
    def trial(self) -> Trial | None:
        """How to certify the goal, if it has a confidence."""
        if confidence_of(self.goal) is None:
            return None
        return Trial(self.loaded, self.goal, self.method, self.random_state)

    def count_rows(self) -> None:
        """Make the passes of an exact fit over rows in place, which also count them."""
        if self.rows.in_place:
            self.kind.form(self).tally(self.rows)

    def best_threshold(self) -> Rule:
        """The best rule of this kind that never abstains, at the same costs."""
        goal = Budget(0, costs=costs_of(self.goal))
        method = self.method if self.is_auto else "exact"
        return replace(self.pooled, goal=goal, method=method).solve()

    def refit(self, rows: Rows, goal: Goal) -> Rule:
        """The bare rule for other rows and another goal, whose notes nobody is to hear."""
        return replace(self, rows=rows, goal=goal).bare_rule([])

    def bare_rule(self, notes: list[Note]) -> Rule:
        """The rule without its record of the rows and the goal. A wrapper overrides this."""
        if self.method not in ("smooth", "bagged") or not self.has_plain_target:
            return self._learned(notes)
        try:
            aim = aimed(self.goal, self.rows.label_count()) if self.is_auto else self.goal
            rule = self.held(replace(self, goal=aim)._learned(notes), self._toward)
        except InfeasibleError:
            if not self.is_auto:
                raise
            rule = None
        return self.exactly() if rule is None else rule

    @property
    def has_plain_target(self) -> bool:
        """Whether the goal is a target that is to hold on these rows, without a certificate."""
        return isinstance(self.goal, Target) and self.goal.confidence is None

    def exactly(self) -> Rule:
        """The exact rule, for a target that the rows may meet although no smooth rule does."""
        rule = replace(self, method="exact").bare_rule([])
        return rule._with(method=rule.method or self.kind.method_name("exact"))

    def held(self, rule: Rule, learn: Callable[[Target], Rule]) -> Rule | None:
        """The rule, or one learnt for a tighter target, that meets the target on these rows."""
        assert isinstance(self.goal, Target)
        target, costs = self.goal, costs_of(self.goal)
        baseline = 0.0
        if target.improvement is not None:
            threshold = replace(self, is_auto=False).best_threshold()
            baseline = measure([threshold], self.rows, costs)[0].cost_per_answer or 0.0

        @cache  # a search meets the same rule again and again
        def missed(rule: Rule) -> list[str]:
            [result] = measure([rule], self.rows, costs)
            limits = target._limits.items()
            return [name for name, limit in limits if misses(result, name, limit)]

        def misses(result: Evaluation, name: str, limit: float) -> bool:
            if name == "improvement":
                name, limit = "cost_per_answer", (1 - limit) * baseline
            value = self.kind.reached(result, name)
            if value is None:
                return False
            if name in FLOORS:
                value, limit = 1 - value, 1 - limit
            return value > limit * (1 + TOLERANCE)

        return holding(rule, target, learn, missed)

    def _toward(self, target: Target) -> Rule:
        return replace(self, goal=target)._learned([])

    def _learned(self, notes: list[Note]) -> Rule:
        if self.rows.log or self.rows.graded:
            return self._from_weighted_rows(notes)
        return self.kind.learn(self, notes)

    def _from_weighted_rows(self, notes: list[Note]) -> Rule:
        """A kind learns from plain rows, so a log or graded answers become rows with weights."""
        rows, method, trial = self.loaded, self.method, self.trial
        if trial and rows.log and rows.log.is_whole:
            return replace(self, rows=replace(rows, log=None, weight=None)).bare_rule(notes)
        if trial:
            return self.kind.certified(self, trial)
        if rows.log:
            notes += if_unaudited(rows)
        has_one_curve = len(rows.scores) == 1 and rows.truth.ndim == 1
        if rows.graded:
            plain = rows.in_pieces(rows.pieces())
        elif has_one_curve and method in ("smooth", "expected_cost"):
            plain = expected_rows(rows)
            if method == "smooth":  # these rows are smooth already
                method = "exact"
        else:
            plain = rows.with_weight()
        return _with_shares(self.kind.learn(replace(self, rows=plain, method=method), notes), rows)

    def solve(self, notes: list[Note] | None = None, *, for_fold: bool = False) -> Rule:
        """The rule, remembering how it was fitted. It never warns, but adds to `notes`.

        A rule `for_fold` is never monitored, which spares running it on the rows.
        """
        rows = self.rows
        notes = [] if notes is None else notes
        if confidence_of(self.goal) is not None:
            rule = self._certified_rule(notes)
        elif rows.log:
            rule = within_limits(self._on_all_rows, self.goal, rows, notes)
        else:
            rule = self.bare_rule(notes)
        needs_shares = not for_fold or bool(rule._judging.sides)
        if needs_shares and not rule.shares and isinstance(rows, MemoryRows):
            rule = _with_shares(rule, rows)
        notes += if_rare_class_missed(rule, rows, self.goal)
        return rule._with(
            rows.score_columns,
            goal=self.goal,
            method=rule.method or self.kind.method_name(self.method),
            label_columns=rows.label_columns,
            predicted=rows.predicted,
            rows=rows.total,
            weighted=rows.has_own_weights,
            graded=rows.graded,
            prevalence=rows.prevalence,
            scales=scales_of(rows.score_ranges()),
            rates=() if for_fold else rates_found(rule, rows, self.goal),
            group_column=rows.category_columns.get("groups"),
            digest=digest_of(rows),
        )

    def _on_all_rows(self, goal: Goal, notes: list[Note]) -> Rule:
        """The bare rule for a goal, with its shares of all the rows of a log."""
        rule = replace(self, goal=goal).bare_rule(notes)
        return rule if rule.shares else _with_shares(rule, self.loaded)

    def _certified_rule(self, notes: list[Note]) -> Rule:
        """The bare rule. Where groups cannot certify a target, the error says what they suggest."""
        rows, goal = self.loaded, self.goal
        notes += if_copies(rows)
        try:
            return self.bare_rule(notes)
        except InfeasibleError as error:
            if rows.groups is not None and isinstance(goal, Target):
                with suppress(InfeasibleError):
                    plain = self.refit(rows, replace(goal, confidence=None))
                    error.args = (f"{error} {estimate_text(plain, rows, goal)}",)
            raise


def _with_shares(rule: Rule, rows: MemoryRows) -> Rule:
    """The rule, knowing the share of the rows that it gives each action. A monitor watches them."""
    parts = (chance * rows.shares_of(one) for chance, one in rule._members)
    return rule._with(shares=tuple(np.round(sum(parts), 12).tolist()))
