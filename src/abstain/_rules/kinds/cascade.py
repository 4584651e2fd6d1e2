"""Models tried in turn, each behind its own gate, with a person after the last."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass, field, replace
from functools import cached_property
from typing import Any, ClassVar, NamedTuple, Self

from abstain._backends.ops import ABSTAIN, ArrayOps, Ops
from abstain._errors import InputError, shown
from abstain._goals import checks
from abstain._goals.costs import Cost, checked_cost
from abstain._rows.base import Cases
from abstain._rules.deciding.reading import Reads, ScoreFinder
from abstain._rules.interface import ModelScore
from abstain._rules.judging.staged import ByStage, StageFinder, checked_stage_costs, scores_so_far
from abstain._rules.kinds.gate import Gate, Gated, constant_gate
from abstain._rules.saving import fields as json_fields
from abstain._text import amount, percent

_OPS = ArrayOps()


class Step(NamedTuple):
    """What to do next, and the stage that it concerns."""

    action: str
    stage: int | None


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
        gates: A gate for each stage, in order. The last may be `None`, for a stage that has no
            score and always answers.
        stage_costs: What it costs to run each stage on one row: a number, or an expression over
            columns, which only evaluation reads.
        last_has_score: If not, there is one score column fewer than there are stages, and the
            last gate keeps every answer or none.
        routed: The stages whose score is known before their model runs. A row pays for such a
            stage only if it is kept there.

    Examples:
        >>> rule = Cascade([Gate(0.9), Gate(0.7)], [0.01, 0.1])
        >>> rule.decide([[0.95, None], [0.5, 0.8], [0.5, 0.6]]).to_list()
        [0, 1, None]
    """

    _kind: ClassVar[str] = "cascade"
    gates: Sequence[Gate]
    stage_costs: Sequence[Cost]
    _: KW_ONLY
    last_has_score: bool = True
    routed: Sequence[int] = ()
    _summary: Summary | None = field(default=None, init=False, compare=False)

    def __post_init__(self) -> None:
        gates: tuple[Any, ...] = tuple(self.gates)
        has_score = checks.flag("last_has_score", self.last_has_score)
        if gates and gates[-1] is None:
            gates, has_score = (*gates[:-1], constant_gate(True, False)), False
        costs = checked_stage_costs(self.stage_costs)
        if not gates or len(gates) != len(costs) or not all(isinstance(g, Gate) for g in gates):
            raise InputError("A cascade needs a Gate and a cost for each of one or more stages.")
        if not has_score and (len(gates) < 2 or math.isfinite(gates[-1].threshold)):
            raise InputError(
                "A stage without a score must follow one that has a score, and has no threshold."
            )
        labels = tuple(range(len(gates)))
        routed = tuple(sorted({checks.whole("A routed stage", stage) for stage in self.routed}))
        if not set(routed) <= set(labels):
            raise InputError(f"routed must hold stages from 0 to {labels[-1]}, not {list(routed)}.")
        self.__dict__.update(
            routed=routed, gates=gates, stage_costs=costs, last_has_score=has_score, labels=labels
        )

    @property
    def skipped(self) -> tuple[int, ...]:
        """The stages that are never run."""
        return tuple(stage for stage, gate in enumerate(self.gates) if gate._is_shut)

    def step(self, scores: Sequence[float | None]) -> Step:
        """What to do next for one request, as the named pair `(action, stage)`.

        It is `("run", stage)`, `("keep", stage)` for that stage's answer, or `("abstain", None)`.
        A routed stage starts with `("route", stage)`, which asks for its score alone. If the
        request stays there, `("run", stage)` follows, which adds another entry: `None`.

        Args:
            scores: The scores of the stages that have been run so far, which is none at first.
                A skipped stage has no entry. A stage without a score has `None`; for any other
                stage that is a missing score, which abstains.

        Examples:
            >>> rule = Cascade([Gate(0.9), None], [0.01, 0.1])
            >>> rule.step([]), rule.step([0.5]), rule.step([0.5, None])
            (Step(action='run', stage=0), Step(action='run', stage=1), Step(action='keep', stage=1))
        """
        known = scores_so_far(scores, self._run, len(self._run) + bool(self.routed))
        for at, stage in enumerate(self._run):
            is_routed = stage in self.routed and stage < self._scored
            if at == len(known):
                return Step("route" if is_routed else "run", stage)
            score = known[at]
            if stage == self._scored:
                if score is not None:
                    raise InputError(f"Stage {stage} has no score: pass None, not {shown(score)}.")
                return Step("keep", stage)
            if score is None:
                break
            if self.gates[stage]._keeps(_OPS, score):
                return Step("run" if is_routed and at + 1 == len(known) else "keep", stage)
        return Step("abstain", None)

    @cached_property
    def _run(self) -> tuple[int, ...]:
        return tuple(stage for stage, gate in enumerate(self.gates) if not gate._is_shut)

    @property
    def _scored(self) -> int:
        """How many stages have a score, which is also the index of one that has none."""
        return len(self.gates) if self.last_has_score else len(self.gates) - 1

    @property
    def _always_answers(self) -> bool:
        """Whether it ends on a stage without a score."""
        return self._scored in self._run

    @property
    def _format(self) -> int:  # type: ignore[override]
        if self.routed:
            return 3
        return 2 if self._always_answers else 1

    @property
    def _reads(self) -> Reads:
        return Reads(self._scored, [stage for stage in self._run if stage < self._scored])

    @property
    def _judging(self) -> ByStage:
        return ByStage(self._verdicts, tuple(self.stage_costs), self._run, tuple(self.routed))

    @property
    def _finder(self) -> ScoreFinder:
        costs = tuple(self.stage_costs)
        return StageFinder(self._reads, self._judging, self._score_columns, self._record, costs)

    def _models(self) -> list[ModelScore]:
        return [
            gate._as_model(self._stage_name(stage), stage, only_stage(self, stage))
            for stage, gate in enumerate(self.gates[: self._scored])
        ]

    def _act(self, ops: Ops, cases: Cases) -> Any:
        branches = []
        for stage in self._reads.used:
            branches.append((self.gates[stage]._keeps(ops, cases.scores[stage]), ops.answer(stage)))
            branches.append((ops.missing(cases.scores[stage]), ops.answer(ABSTAIN)))
        if self._always_answers:
            return ops.case(branches, ops.answer(self._scored))
        return ops.case(branches[:-1], ops.answer(ABSTAIN))

    def _guess(self, ops: Ops, cases: Cases) -> Any:
        """The last stage that is run answers whatever reaches it; if none is, the first."""
        last = max(self._run, default=0)
        gates = [*self.gates]
        gates[last] = constant_gate(True, gates[last].lower_is_positive)
        return replace(self, gates=gates)._act(ops, cases)

    def _priority(self, ops: Ops, cases: Cases) -> Any:
        """The shortfall at the last score that is read. Without any, all rows are alike."""
        if self._run == (self._scored,):
            return 0.0
        branches = []
        for stage in self._reads.used or [0]:
            gate, score = self.gates[stage], cases.scores[stage]
            branches.append((ops.missing(score), math.inf))
            branches.append((gate._keeps(ops, score), gate._shortfall(ops, score)))
        return ops.case(branches[:-1], branches[-1][1])

    def _stage_name(self, stage: int) -> str:
        is_named = stage < len(self._score_columns)
        return f"stage {stage}" + (f" ({self._score_name(stage)})" if is_named else "")

    def _action_names(self) -> list[str]:
        return [*map(self._stage_name, self.labels), "abstain"]

    def _sentence(self) -> str:
        lines = []
        for stage, gate in enumerate(self.gates[: self._scored]):
            step = f"keep its answer {gate._condition(self._score_name(stage), self)}"
            if stage in self.routed:
                step = f"run it and {step}"
            step = f"skip it ({self._score_name(stage)})" if gate._is_shut else step
            lines.append(f"Stage {stage}: {step}.")
        if not self.last_has_score:
            step = "keep its answer" if self._always_answers else "skip it"
            lines.append(f"Stage {self._scored}, which has no score: {step}.")
        ends = any(math.isinf(self.gates[stage].threshold) for stage in self._run)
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

    def __getstate__(self) -> dict[str, Any]:
        return super().__getstate__() | {"_summary": self._to_summary()}

    def _restore(self, state: dict[str, Any]) -> None:
        summary = state.get("_summary")
        if summary is not None:
            summary = json_fields.record(_read_summary)("summary", summary)
        super()._restore(state | {"_summary": summary})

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
        return {f"stage {stage}": self.gates[stage].threshold for stage in range(self._scored)}

    def _to_fields(self) -> dict[str, Any]:
        return {
            "stages": [
                {"cost": cost, **gate._bound_fields()}
                for gate, cost in zip(self.gates, self.stage_costs, strict=True)
            ],
            **({} if self.last_has_score else {"last_has_score": False}),
            **({"routed": list(self.routed)} if self.routed else {}),
            **super()._to_fields(),
            "summary": self._to_summary(),
        }

    @classmethod
    def _from_fields(cls, fields: json_fields.Fields, labels: tuple[Any, ...]) -> Self:
        def stage(fields: json_fields.Fields) -> tuple[Gate, Cost]:
            return Gate._from_bound_fields(fields), fields.take("cost", checked_cost)

        stages = fields.take("stages", json_fields.each(json_fields.record(stage)))
        has_score = fields.maybe("last_has_score", json_fields.boolean) is not False
        gates, costs = [gate for gate, _ in stages], [cost for _, cost in stages]
        routed = fields.maybe("routed", json_fields.each(checks.whole)) or ()
        rule = cls(gates, costs, last_has_score=has_score, routed=routed)
        summary = fields.maybe("summary", json_fields.record(_read_summary))
        size = len(gates)
        if summary and (len(summary.stages), len(summary.alone)) != (size + 1, size):
            raise InputError(f"summary does not describe {size} stages.")
        return rule._reading_classes(fields, labels)._with(summary=summary)

    def __repr__(self) -> str:
        flag = "" if self.last_has_score else ", last_has_score=False"
        flag += f", routed={self.routed!r}" if self.routed else ""
        return f"Cascade(gates={self.gates!r}, stage_costs={self.stage_costs!r}{flag})"


def only_stage(rule: Cascade, stage: int) -> Cascade:
    """The cascade that keeps every answer of one stage, and runs no other."""
    gates = [constant_gate(k == stage, gate.lower_is_positive) for k, gate in enumerate(rule.gates)]
    return replace(rule, gates=gates)._with(verdicts=rule._verdicts)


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
