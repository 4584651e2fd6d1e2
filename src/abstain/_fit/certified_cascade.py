"""Certifying a cascade: several attempts share the risk, and the best rule that passes is taken.

Tuning every gate at once takes many rows. So each target is also tried with the last stage alone,
which keeps a cascade from certifying much less than that stage's own gate would.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from abstain._errors import InfeasibleError
from abstain._fit.gate import certified_gate, prices_for_gate, window_prices
from abstain._fit.tuning import Tuning
from abstain._goals.limits import Goal, Target, seeks_total_cost
from abstain._guarantee.any_rule import best_of_sound, certified
from abstain._guarantee.shortfall import most_hopeful
from abstain._guarantee.trial import Trial
from abstain._guarantee.walk import can_walk, walked_gate
from abstain._rows.base import Cases
from abstain._rows.in_memory import MemoryRows
from abstain._rules.kinds.cascade import Cascade, Line
from abstain._rules.kinds.gate import Gate
from abstain._types import LARGEST, Floats

Attempt = Callable[[Trial], Cascade]

_FEW = 40
"""Rows that allow fewer errors in all than this are too few to tune a cascade on a fifth."""


@dataclass(frozen=True)
class Certifying:
    """The cascades that can be certified. `blank` is the one with every stage skipped."""

    blank: Cascade
    trial: Trial

    def best(self, only: int | None = None) -> Cascade:
        """The best cascade, or the best that runs `only` one stage."""
        if only is not None:
            return self._alone(only, self.trial)
        rules, errors = [], []
        for share, attempt in self._attempts():
            try:
                rules.append(attempt(self.trial.part(share)))
            except InfeasibleError as error:
                errors.append(error)
        if not rules:
            raise most_hopeful(errors)
        return best_of_sound(rules, self.trial) if len(rules) > 1 else rules[0]

    def _attempts(self) -> Iterator[tuple[float, Attempt]]:
        """Each attempt and its share of the risk. These depend on no score and no label."""
        trial, last = self.trial, len(self.blank.gates) - 1
        alone = partial(self._alone, last)
        if not last:
            yield 1, alone
        elif not isinstance(trial.goal, Target):
            yield 1, self._tuned
        elif not self.blank.last_has_score:
            yield 0.7, self._tuned
            yield 0.3, alone
        elif can_walk(trial) and "error" in trial.ceilings:
            rest = 0.3 if seeks_total_cost(trial.goal) else 0.1
            yield 1 - 2 * rest, alone
            yield rest, self._behind_sure_stages
            yield from ((rest / last, partial(self._alone, stage)) for stage in range(last))
        elif can_walk(trial) and seeks_total_cost(trial.goal) and self._allowed_errors < _FEW:
            yield 0.25, alone
            yield 0.5, self._behind_sure_stages
            yield 0.25, self._tuned
        else:
            share = 0.3 if seeks_total_cost(trial.goal) else 0.6
            yield share, alone
            yield 1 - share, self._tuned

    @property
    def _allowed_errors(self) -> float:
        return len(self.trial.rows) * self.trial.ceilings["overall_error"]

    def _tuned(self, trial: Trial, only: int | None = None) -> Cascade:
        learning = Tuning(self.blank, trial.learning.plain(), trial.goal, "smooth", coarse=True)

        def learn(rows: MemoryRows, goal: Goal) -> Cascade:
            if rows is trial.learning:
                return learning.toward(goal).best(only)
            return Tuning(self.blank, rows.plain(), goal, "exact", coarse=True).best(only)

        return certified(trial, learn, can_spend_less=only is None)

    def _alone(self, stage: int, trial: Trial) -> Cascade:
        rows, prices = trial.rows, prices_for_gate(trial.goal)
        if stage == len(rows.scores) or (rows.graded and not can_walk(trial)):
            return self._tuned(trial, stage)
        lower = self.blank.gates[stage].lower_is_positive
        if rows.graded:
            gate = walked_gate(trial, rows.cases.only(stage), self._loss[:, stage], lower, prices)
        else:
            sample = rows.only(stage).sample(window_prices(prices, trial.goal))
            gate = certified_gate(trial, sample, lower)
        return self._with({stage: gate}, gate)

    def _behind_sure_stages(self, trial: Trial) -> Cascade:
        """The earlier stages keep an answer only if its stated chance of error is within the limit.

        That needs no label, so only the last gate is walked. It helps if the scores are
        probabilities, and is as sound if they are not.
        """
        rows, last = trial.rows, len(self.blank.gates) - 1
        chance = trial.ceilings.get("overall_error") or trial.ceilings["error"] / 2
        lower = self.blank.gates[last].lower_is_positive
        gates = {
            stage: replace(shut, threshold=chance if shut.lower_is_positive else 1 - chance)
            for stage, shut in enumerate(self.blank.gates[:last])
        }
        earlier = self._cascade(gates)._actions(rows.cases)
        score = np.where(earlier < 0, rows.scores[last], -LARGEST if lower else LARGEST)
        loss = self._loss[np.arange(len(rows)), np.where(earlier < 0, last, earlier)]
        gate = walked_gate(
            trial, Cases((score,), rows.columns), loss, lower, prices_for_gate(trial.goal)
        )
        is_used = round(gate.shares[True] * len(rows)) > np.count_nonzero(earlier >= 0)
        return self._with(gates | ({last: gate} if is_used else {}), gate)

    @property
    def _loss(self) -> Floats:
        rows = self.trial.rows
        right = rows.truth if rows.quality is None else rows.quality
        return 1 - right.reshape(len(rows), -1).astype(np.float64)

    def _cascade(self, gates: dict[int, Gate]) -> Cascade:
        bare = [gates.get(at, shut) for at, shut in enumerate(self.blank.gates)]
        return replace(self.blank, gates=[replace(gate) for gate in bare])

    def _with(self, gates: dict[int, Gate], tested: Gate) -> Cascade:
        rule, rows = self._cascade(gates), self.trial.rows
        shares = rows.shares(rule._actions(rows.cases), len(rule.labels))
        return rule._with(
            shares=shares, digits=tested._record.digits, certificate=tested.certificate
        )


def if_beaten(goal: Goal, whole: Line, alone: Sequence[Line | None]) -> Iterator[str]:
    """Explain a table in which one stage alone does better than the certified cascade."""
    by_cost = seeks_total_cost(goal)
    if isinstance(goal, Target) and any(
        line.cost < whole.cost if by_cost else line.answered > whole.answered
        for line in alone
        if line
    ):
        yield (
            "One stage alone does better below, because it was tested with the whole risk, which "
            "the cascade has to share among its options. Choosing it now would take the risk twice."
        )
