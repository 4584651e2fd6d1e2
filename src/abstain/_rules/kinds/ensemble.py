"""Windows on several models' scores, combined into one rule (Friedel's chapter 4)."""

from __future__ import annotations

import math
import operator
from collections.abc import Iterator, Sequence
from dataclasses import KW_ONLY, dataclass
from typing import Any, ClassVar, Self

from abstain._backends.choosing import folded
from abstain._backends.ops import ABSTAIN, ArrayOps, Ops
from abstain._errors import InputError, unknown
from abstain._goals import checks
from abstain._goals.costs import Cost, checked_cost, tidy
from abstain._rows.base import Cases
from abstain._rules.deciding.reading import Reads, ScoreFinder
from abstain._rules.interface import ModelScore
from abstain._rules.judging.base import Judging
from abstain._rules.judging.by_windows import ByWindows
from abstain._rules.judging.staged import StageFinder, checked_stage_costs, scores_so_far
from abstain._rules.kinds.window import Window, models_of
from abstain._rules.rule import Rule
from abstain._rules.saving import fields as json_fields
from abstain._text import amount, printable

VOTES = ("sum", "majority")
COMBINERS = ("best", *VOTES, "conquer", "cascade")
_TIE = 1e-12  # of the total weight; sums of equal weights can differ by rounding


@dataclass(frozen=True, repr=False)
class Ensemble(Rule):
    """Several windows, each on one model's score.

    A row is an abstention if it lacks the score of a window that it reaches; every window of a
    vote is reached.

    Args:
        windows: The windows, all with the same labels.
        models: The index of the score column that each reads.
        combine: Under `"sum"` the answer with more weight wins. Under `"majority"` it must also
            outweigh the abstentions. Ties abstain. Under `"conquer"` the first window that
            answers decides, and `"best"` is the same with one window. So is `"cascade"`, in which
            window k reads score k, and a row pays for every stage up to the one where it stops.
        weights: The weight of each window in a vote; by default they are equal.
        model_count: How many score columns there are; by default as many as `models` needs.
        stage_costs: For a cascade, the price of each score: a number, or an expression over
            columns, which only evaluation reads. Stages after the last window are never run.

    Examples:
        >>> rule = Ensemble([Window(0.1, 0.9), Window(-2, 2)], [0, 1], combine="conquer")
        >>> rule.decide([[0.05, 3], [0.5, 3], [0.5, 0]]).to_list()
        [0, 1, None]
    """

    _kind: ClassVar[str] = "ensemble"
    windows: Sequence[Window]
    models: Sequence[int]
    _: KW_ONLY
    combine: str
    weights: Sequence[float] = ()
    model_count: int = 0
    stage_costs: Sequence[Cost] = ()

    def __post_init__(self) -> None:
        if self.combine not in COMBINERS:
            raise unknown("combine", self.combine, COMBINERS)
        windows = tuple(self.windows)
        models = tuple(checks.whole("A model's index", model) for model in self.models)
        weights = tuple(checks.price("A weight", weight) for weight in self.weights)
        if not all(isinstance(w, Window) for w in windows) or len({w.labels for w in windows}) != 1:
            raise InputError("An ensemble needs one or more windows, with the same labels.")
        if len(models) != len(windows) or (self.combine == "best" and len(windows) > 1):
            raise InputError('An ensemble needs a model for each window, and "best" just one.')
        if self.combine in VOTES:
            weights = weights or (1.0,) * len(windows)
            if len(weights) != len(windows) or not any(weights):
                raise InputError("A vote needs a weight for each window, and not all zero.")
        elif weights:
            raise InputError(f"combine={self.combine!r} takes no weights.")
        costs = checked_stage_costs(self.stage_costs)
        least = max(models) + 1
        count = checks.whole("model_count", self.model_count or len(costs) or least, least)
        if self.combine != "cascade" and costs:
            raise InputError(f"combine={self.combine!r} takes no stage_costs.")
        if self.combine == "cascade" and (len(costs), models) != (count, (*range(len(models)),)):
            raise InputError("A cascade needs its models in order from 0, and a cost for each.")
        self.__dict__.update(
            windows=windows,
            models=models,
            weights=weights,
            model_count=count,
            stage_costs=costs,
            labels=windows[0].labels,
        )

    def step(self, scores: Sequence[float | None]) -> tuple[str, Any]:
        """What a cascade does next: `("run", stage)`, `("answer", label)` or `("abstain", None)`.

        Args:
            scores: The scores of the stages that have been run so far, which is none at first.
                `None` is a stage that was run and gave no score, which abstains.

        Examples:
            >>> windows = [Window(0.1, 0.9), Window(0.3, 0.6)]
            >>> rule = Ensemble(windows, [0, 1], combine="cascade", stage_costs=[0, 11])
            >>> rule.step([0.4]), rule.step([0.4, 0.7])
            (('run', 1), ('answer', 1))
        """
        if self.combine != "cascade":
            raise InputError(f'step is for combine="cascade", not "{self.combine}". Use decide.')
        known = scores_so_far(scores, self.models, self.model_count)
        for window, score in zip(self.windows, known, strict=False):
            if score is None:
                return "abstain", None
            action = int(window._act(ArrayOps(), Cases([score])))
            if action != ABSTAIN:
                return "answer", self.labels[action]
        return ("run", len(known)) if len(known) < len(self.windows) else ("abstain", None)

    @property
    def _format(self) -> int:  # type: ignore[override]
        return 3 if self.stage_costs else 1

    @property
    def _judging(self) -> Judging:
        if not self.stage_costs:
            return super()._judging
        names = (f"stage {at} ({self._score_name(at)})" for at in range(self.model_count))
        return ByWindows(self.labels, tuple(self.windows), tuple(self.stage_costs), tuple(names))

    @property
    def _finder(self) -> ScoreFinder:
        parts = self._reads, self._judging, self._score_columns, self._record
        return StageFinder(*parts, tuple(self.stage_costs), in_memory=bool(self.stage_costs))

    @property
    def _reads(self) -> Reads:
        weights = self.weights or [1.0] * len(self.models)
        used = {model for model, weight in zip(self.models, weights, strict=True) if weight}
        return Reads(self.model_count, sorted(used))

    def _models(self) -> list[ModelScore]:
        return models_of(self, list(zip(self.windows, self.models, strict=True)))

    def _act(self, ops: Ops, cases: Cases) -> Any:
        return self._combined(ops, cases, ops.answer(ABSTAIN))

    def _guess(self, ops: Ops, cases: Cases) -> Any:
        if self.combine in VOTES:
            positive = self._lean(ops, cases) >= 0.0
            return self._combined(ops, cases, ops.case([(positive, ops.answer(1))], ops.answer(0)))
        last = self.windows[-1]._guess(ops, cases.only(self.models[-1]))
        return self._combined(ops, cases, last)

    def _priority(self, ops: Ops, cases: Cases) -> Any:
        if self.combine in VOTES:
            lean = self._lean(ops, cases)
            branches = [(self._lacks(ops, cases), math.inf), (lean < 0.0, lean + 1.0)]
            return ops.case(branches, 1.0 - lean)
        branches = []
        for window, model in zip(self.windows, self.models, strict=True):
            score = cases.scores[model]
            negative, positive = _sides(ops, window, score)
            branches += [
                (ops.missing(score), math.inf),
                (negative | positive, window._worth(ops, score)),
            ]
        return ops.case(branches[:-1], branches[-1][1])

    def _lean(self, ops: Ops, cases: Cases) -> Any:
        """The voters' mean position, from -1 for a negative answer to 1 for a positive one."""
        terms = []
        for window, model, weight in zip(self.windows, self.models, self.weights, strict=True):
            if weight:
                score = cases.scores[model]
                worth = window._worth(ops, score)
                sure = ops.case([(worth < 0.0, 1.0), (worth > 1.0, 0.0)], 1.0 - worth)
                share = (-weight if window.lower_is_positive else weight) / sum(self.weights)
                terms.append(
                    ops.case([(ops.under(score, window._turn), sure * -share)], sure * share)
                )
        return folded(operator.add, terms)

    def _combined(self, ops: Ops, cases: Cases, otherwise: Any) -> Any:
        """The answer, or `otherwise` for a row that has its scores and gets none."""
        abstain = ops.answer(ABSTAIN)
        members = [
            (w, cases.scores[model]) for w, model in zip(self.windows, self.models, strict=True)
        ]
        if self.combine not in VOTES:
            branches: list[tuple[Any, Any]] = []
            for window, score in members:
                branches += zip(_sides(ops, window, score), map(ops.answer, (0, 1)), strict=True)
                branches.append((ops.missing(score), abstain))
            return ops.case(branches[:-1], otherwise)

        total = sum(self.weights)
        voters = [(_sides(ops, *m), w / total) for m, w in zip(members, self.weights, strict=True)]
        negative, positive = (
            folded(operator.add, [ops.case([(sides[side], w)], 0.0) for sides, w in voters if w])
            for side in (0, 1)
        )
        branches = [(ops.missing(cases.scores[model]), abstain) for model in self._reads.used]
        for action, (ours, theirs) in enumerate([(negative, positive), (positive, negative)]):
            wins = ours > theirs + _TIE
            if self.combine == "majority":  # the abstentions weigh 1 - ours - theirs
                wins = wins & (ours * 2.0 + theirs > 1.0 + _TIE)
            branches.append((wins, ops.answer(action)))
        return ops.case(branches, otherwise)

    def _sentence(self) -> str:
        clauses = [
            window._clause(self._score_name(model), self)
            for window, model in zip(self.windows, self.models, strict=True)
        ]
        if self.combine in VOTES:
            rivals = "the other answer" + (
                " and the abstentions" if self.combine == "majority" else ""
            )
            lines = (
                f"  weight {amount(w)}: {c}." for w, c in zip(self.weights, clauses, strict=True)
            )
            head = f"Give the answer that outweighs {rivals} in this vote, or else abstain:"
            return "\n".join([head, *lines])
        if self.stage_costs:
            return "\n".join(self._stage_sentences(clauses))
        if len(clauses) == 1:
            return f"{clauses[0][0].upper()}{clauses[0][1:]}."
        lines = (f"  {step}. {clause}." for step, clause in enumerate(clauses, 1))
        return "\n".join(["Give the first answer of these windows, or else abstain:", *lines])

    def _stage_sentences(self, clauses: Sequence[str]) -> Iterator[str]:
        for stage, cost in enumerate(self.stage_costs):
            if stage >= len(clauses):
                yield f"Stage {stage} ({self._score_name(stage)}) is never run."
                continue
            clause = clauses[stage]
            if stage + 1 < len(clauses):
                head, word, tail = clause.rpartition("otherwise abstain")
                clause = f"{head}otherwise go on{tail}" if word else "go on"
            yield f"Stage {stage} costs {printable(str(tidy(cost)))}: {clause}."

    @property
    def _thresholds(self) -> dict[str, float]:
        voters = 0 if self.combine in ("best", "conquer") else len(self.windows)  # models vary
        return {
            f"{self._score_name(model)} {name}": bound
            for window, model in zip(self.windows[:voters], self.models, strict=False)
            for name, bound in window._thresholds.items()
        }

    def _to_fields(self) -> dict[str, Any]:
        return {
            "combine": self.combine,
            "model_count": self.model_count,
            "windows": [
                {"model": model, **window._to_fields()}
                for window, model in zip(self.windows, self.models, strict=True)
            ],
            "weights": list(self.weights),
            **({"stage_costs": list(self.stage_costs)} if self.stage_costs else {}),
        }

    @classmethod
    def _from_fields(cls, fields: json_fields.Fields, labels: tuple[Any, ...]) -> Self:
        def member(fields: json_fields.Fields) -> tuple[Window, int]:
            return Window._from_fields(fields, labels), fields.take("model", checks.whole)

        members = fields.take("windows", json_fields.each(json_fields.record(member)))
        return cls(
            [window for window, _ in members],
            [model for _, model in members],
            combine=fields.take("combine", json_fields.text),
            weights=fields.take("weights", json_fields.each(checks.price)),
            model_count=fields.take("model_count", checks.whole),
            stage_costs=fields.maybe("stage_costs", json_fields.each(checked_cost)) or (),
        )

    def __repr__(self) -> str:
        weights = f", weights={self.weights!r}" if self.weights else ""
        costs = f", stage_costs={self.stage_costs!r}" if self.stage_costs else ""
        return (
            f"Ensemble(windows={self.windows!r}, models={self.models!r}, "
            f"combine={self.combine!r}{weights}, model_count={self.model_count}{costs})"
        )


def _sides(ops: Ops, window: Window, score: Any) -> list[Any]:
    """When a window answers negative, and when positive."""
    sides = [ops.under(score, window.lower), ops.at_least(score, window.upper)]
    return sides[::-1] if window.lower_is_positive else sides
