"""Models tried in turn, each behind its own gate, with a person after the last."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from itertools import accumulate
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np

from abstain._backends.ops import ABSTAIN, Ops
from abstain._errors import InputError
from abstain._goals import checks
from abstain._goals.costs import Costs
from abstain._goals.expression import Linear
from abstain._goals.prices import Prices
from abstain._rules import fields as json_fields
from abstain._rules.gate import Gate, Gated, gate_prices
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
    def _reads(self) -> Sequence[int]:
        return [stage for stage in self.labels if stage not in self.skipped]

    @property
    def _width(self) -> int:
        return len(self.gates)

    @property
    def _label_width(self) -> int:
        return len(self.gates)

    def _act(self, ops: Ops, scores: Sequence[Any], columns: Mapping[str, Any]) -> Any:
        branches = []
        for stage in self._reads:
            branches.append((self.gates[stage]._keeps(ops, scores[stage]), ops.answer(stage)))
            branches.append((ops.missing(scores[stage]), ops.answer(ABSTAIN)))
        return ops.case(branches[:-1], ops.answer(ABSTAIN))

    def _class_of(self, truth: Ints, actions: Ints) -> Ints:
        """Whether the stage that answers is right; for an abstention, the last that was run."""
        if truth.ndim == 1:
            return truth
        stage = np.where(actions == ABSTAIN, max(self._reads, default=-1), actions)
        return truth[np.arange(len(truth)), stage]

    def _prices(self, costs: Costs | None) -> Prices:
        own = [
            [*(keep + Linear(cost) for cost in self.stage_costs), abstain]
            for keep, abstain in gate_prices(costs).cells
        ]
        return self._with_earlier_stages(own, 1)

    def _constant_prices(self, prices: Prices) -> Prices:
        return self._with_earlier_stages(prices.cells, -1)

    def _with_earlier_stages(self, cells: Sequence[Sequence[Linear]], sign: int) -> Prices:
        """Add to each action, or take from it, the cost of the stages run before it."""
        paid = (cost * (stage not in self.skipped) for stage, cost in enumerate(self.stage_costs))
        before = [Linear(sign * spent) for spent in accumulate(paid, initial=0.0)]
        return Prices(tuple(tuple(map(Linear.__add__, row, before)) for row in cells))

    def _stage_name(self, stage: int) -> str:
        return f"stage {stage}" + f" ({self._score_name(stage)})" * bool(self._score_columns)

    def _action_names(self) -> list[str]:
        return [*map(self._stage_name, self.labels), "abstain"]

    def _sentence(self) -> str:
        lines = []
        for stage, gate in enumerate(self.gates):
            step = f"keep its answer {gate._condition(self._score_name(stage), self)}"
            step = f"skip it ({self._score_name(stage)})" if gate._is_shut else step
            lines.append(f"Stage {stage}: {step}.")
        ends = any(math.isinf(self.gates[stage].threshold) for stage in self._reads)
        return "\n".join([*lines, *["Otherwise abstain."] * (not ends)])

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
            add(self._stage_name(stage), abs(left) * (stage not in self.skipped), line)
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

    @property
    def _thresholds(self) -> dict[str, float]:
        return {f"stage {stage}": gate.threshold for stage, gate in enumerate(self.gates)}

    def _to_fields(self) -> dict[str, Any]:
        summary = self._summary
        return {
            "stages": [
                {"cost": cost, **gate._bound_fields()}
                for gate, cost in zip(self.gates, self.stage_costs, strict=True)
            ],
            **super()._to_fields(),
            "summary": summary
            and {
                "stages": [line._asdict() for line in summary.stages],
                "whole": summary.whole._asdict(),
                "alone": [line and line._asdict() for line in summary.alone],
            },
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
