"""Models tried in turn, each behind its own gate, with a person after the last."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from itertools import accumulate
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np

from abstain._backends.ops import ABSTAIN, Ops
from abstain._errors import InputError
from abstain._goals import checks
from abstain._goals.costs import Costs
from abstain._goals.expression import Linear
from abstain._goals.prices import Prices
from abstain._rows.base import Cases
from abstain._rules import fields as json_fields
from abstain._rules.gate import ByVerdict, Gate, Gated, gate_prices
from abstain._rules.judging import Judging
from abstain._rules.reading import Reads
from abstain._rules.rule import ModelScore
from abstain._text import amount, percent
from abstain._types import Ints


class Line(NamedTuple):
    """What a part of a cascade, or a whole one, did on the fitting rows."""

    answered: float
    error: float | None
    cost: float


class Summary(NamedTuple):
    """Each stage and then the person, the whole, and each model alone if it meets the goal."""

    stages: tuple[Line, ...]
    whole: Line
    alone: tuple[Line | None, ...]


@dataclass(frozen=True)
class ByStage(ByVerdict):
    """A verdict for each stage. A row pays for the one that answers, and those `run` before."""

    is_staged = True

    stage_costs: tuple[float, ...]
    run: tuple[int, ...]

    @property
    def label_width(self) -> int:
        return len(self.stage_costs)

    def class_of(self, truth: Ints, actions: Ints) -> Ints:
        """Whether the stage that answers is right; for an abstention, the last that was run."""
        if truth.ndim == 1:
            return truth
        stage = np.where(actions == ABSTAIN, max(self.run, default=-1), actions)
        return truth[np.arange(len(truth)), stage]

    def prices(self, costs: Costs | None) -> Prices:
        paid = [cost if stage in self.run else 0.0 for stage, cost in enumerate(self.stage_costs)]
        *before, every = accumulate(paid, initial=0.0)
        spent = [Linear(a + b) for a, b in zip(before, self.stage_costs, strict=True)]
        return Prices(
            tuple(
                (*(keep + cost for cost in spent), abstain + Linear(every))
                for keep, abstain in gate_prices(costs).cells
            )
        )

    def spend(self, costs: Costs | None) -> Prices:
        return self.prices(Costs(error=0, abstain=costs.abstain if costs else None))

    def of_constant(self, action: int) -> Judging:
        return replace(self, run=() if action == ABSTAIN else (action,))


@dataclass(frozen=True, repr=False)
class Cascade(Gated):
    """Decides the index of the first stage whose gate keeps its answer, or abstains.

    A row pays for every stage that it visits. A stage whose gate keeps nothing is skipped, and
    is not paid for. Only the scores of the stages that a row visits are read, so the others may
    be missing; a row that lacks one of those is an abstention.

    Args:
        gates: A gate for each stage, in order.
        stage_costs: What it costs to run each stage on one row.

    Examples:
        >>> rule = Cascade([Gate(0.9), Gate(0.7)], [0.01, 0.1])
        >>> rule.decide([[0.95, None], [0.5, 0.8], [0.5, 0.6]]).to_list()
        [0, 1, None]
    """

    _kind: ClassVar[str] = "cascade"
    gates: Sequence[Gate]
    stage_costs: Sequence[float]
    _summary: Summary | None = field(default=None, init=False, compare=False)

    def __post_init__(self) -> None:
        gates = tuple(self.gates)
        costs = tuple(checks.price("A stage's cost", cost) for cost in self.stage_costs)
        if not gates or len(gates) != len(costs) or not all(isinstance(g, Gate) for g in gates):
            raise InputError("A cascade needs a Gate and a cost for each of one or more stages.")
        self.__dict__.update(gates=gates, stage_costs=costs, labels=tuple(range(len(gates))))

    @property
    def skipped(self) -> tuple[int, ...]:
        """The stages that are never run."""
        return tuple(stage for stage, gate in enumerate(self.gates) if gate._is_shut)

    @property
    def _reads(self) -> Reads:
        return Reads(len(self.gates), [s for s, gate in enumerate(self.gates) if not gate._is_shut])

    @property
    def _judging(self) -> Judging:
        return ByStage(self._verdicts, tuple(self.stage_costs), tuple(self._reads.used))

    def _models(self) -> list[ModelScore]:
        return [
            gate._as_model(self._stage_name(stage), stage, self._alone(stage))
            for stage, gate in enumerate(self.gates)
        ]

    def _alone(self, stage: int) -> Cascade:
        """The cascade that keeps every answer of one stage, and runs no other."""
        gates = [Gate._constant(k == stage, g.lower_is_positive) for k, g in enumerate(self.gates)]
        return Cascade(gates, self.stage_costs)._judged_by(self._verdicts)

    def _act(self, ops: Ops, cases: Cases) -> Any:
        branches = []
        for stage in self._reads.used:
            branches.append((self.gates[stage]._keeps(ops, cases.scores[stage]), ops.answer(stage)))
            branches.append((ops.missing(cases.scores[stage]), ops.answer(ABSTAIN)))
        return ops.case(branches[:-1], ops.answer(ABSTAIN))

    def _guess(self, ops: Ops, cases: Cases) -> Any:
        """The last stage that is run answers whatever reaches it; if none is, the first."""
        last = max(self._reads.used, default=0)
        gates = [*self.gates]
        gates[last] = Gate._constant(True, gates[last].lower_is_positive)
        return replace(self, gates=gates)._act(ops, cases)

    def _priority(self, ops: Ops, cases: Cases) -> Any:
        branches = []
        for stage in self._reads.used or [0]:
            gate, score = self.gates[stage], cases.scores[stage]
            branches.append((ops.missing(score), math.inf))
            branches.append((gate._keeps(ops, score), gate._shortfall(ops, score)))
        return ops.case(branches[:-1], branches[-1][1])

    def _stage_name(self, stage: int) -> str:
        return f"stage {stage}" + (f" ({self._score_name(stage)})" if self._score_columns else "")

    def _action_names(self) -> list[str]:
        return [*map(self._stage_name, self.labels), "abstain"]

    def _sentence(self) -> str:
        lines = []
        for stage, gate in enumerate(self.gates):
            step = f"keep its answer {gate._condition(self._score_name(stage), self)}"
            step = f"skip it ({self._score_name(stage)})" if gate._is_shut else step
            lines.append(f"Stage {stage}: {step}.")
        ends = any(math.isinf(self.gates[stage].threshold) for stage in self._reads.used)
        return "\n".join([*lines, *(["Otherwise abstain."] if not ends else [])])

    def _table(self) -> list[list[str]]:
        if self._summary is None:
            return []
        stages, whole, alone = self._summary
        rows = [["On the fitting rows", "sees", "answers", "error", "cost per row"]]

        def add(name: str, sees: float, line: Line) -> None:
            shares = map(percent, (round(sees, 12), line.answered, line.error))
            rows.append([name, *shares, amount(line.cost)])

        left = 1.0
        for stage, line in enumerate(stages[:-1]):
            add(self._stage_name(stage), (abs(left) if stage not in self.skipped else 0.0), line)
            left -= line.answered
        rows.append(["abstained", percent(stages[-1].answered), "", "", amount(stages[-1].cost)])
        add("whole cascade", 1.0, whole)
        for stage, single in enumerate(alone):
            name = f"{self._stage_name(stage)} alone"
            if single is None:
                rows.append([name, "", "", "", "misses the goal"])
            else:
                add(name, float(single.answered > 0), single)
        return rows

    def _summarised(self, summary: Summary | None) -> Self:
        size = len(self.gates)
        if summary and (len(summary.stages), len(summary.alone)) != (size + 1, size):
            raise InputError(f"summary does not describe {size} stages.")
        copy = self._with()
        copy.__dict__["_summary"] = summary
        return copy

    def __getstate__(self) -> dict[str, Any]:
        return super().__getstate__() | {"_summary": self._to_summary()}

    def __setstate__(self, state: dict[str, Any]) -> None:
        summary = state.get("_summary")
        if isinstance(summary, dict):  # the first release pickled `Summary` and `Line` themselves
            summary = json_fields.record(_read_summary)("summary", summary)
        super().__setstate__(state | {"_summary": summary})

    def _to_summary(self) -> dict[str, Any] | None:
        if self._summary is None:
            return None
        stages, whole, alone = self._summary
        return {
            "stages": [line._asdict() for line in stages],
            "whole": whole._asdict(),
            "alone": [line and line._asdict() for line in alone],
        }

    @property
    def _thresholds(self) -> dict[str, float]:
        return {f"stage {stage}": gate.threshold for stage, gate in enumerate(self.gates)}

    def _to_fields(self) -> dict[str, Any]:
        return {
            "stages": [
                {"cost": cost, **gate._bound_fields()}
                for gate, cost in zip(self.gates, self.stage_costs, strict=True)
            ],
            **super()._to_fields(),
            "summary": self._to_summary(),
        }

    @classmethod
    def _from_fields(cls, fields: json_fields.Fields, labels: tuple[Any, ...]) -> Self:
        def stage(fields: json_fields.Fields) -> tuple[Gate, float]:
            return Gate._from_bound_fields(fields), fields.take("cost", checks.price)

        stages = fields.take("stages", json_fields.each(json_fields.record(stage)))
        rule = cls([gate for gate, _ in stages], [cost for _, cost in stages])
        summary = fields.maybe("summary", json_fields.record(_read_summary))
        return rule._reading_classes(fields, labels)._summarised(summary)

    def __repr__(self) -> str:
        return f"Cascade(gates={self.gates!r}, stage_costs={self.stage_costs!r})"


@json_fields.record
def _read_line(fields: json_fields.Fields) -> Line:
    return Line(
        fields.take("answered", checks.share),
        fields.maybe("error", checks.share),
        fields.take("cost", checks.number),
    )


def _read_summary(fields: json_fields.Fields) -> Summary:
    each = json_fields.each
    return Summary(
        fields.take("stages", each(_read_line)),
        fields.take("whole", _read_line),
        fields.take("alone", each(lambda at, line: None if line is None else _read_line(at, line))),
    )
