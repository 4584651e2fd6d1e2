"""A random choice among windows."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, Self

import numpy as np

from abstain._backends.ops import Ops
from abstain._errors import InputError
from abstain._goals import checks
from abstain._rows.base import Cases
from abstain._rules.deciding.queue import lots_of
from abstain._rules.deciding.reading import Reads
from abstain._rules.interface import ModelScore, Value
from abstain._rules.kinds.composite import Composite
from abstain._rules.kinds.window import Window, models_of
from abstain._rules.rule import Rule
from abstain._rules.saving import fields as json_fields
from abstain._text import percent
from abstain._types import Array


@dataclass(frozen=True)
class Mixture(Composite):
    """Gives each row to one of several windows, by lot.

    The lot is drawn from a hash of the row's id, so a decision can be repeated. Limits on such a
    rule hold in expectation, and `evaluate` reports expected values.

    Attributes:
        windows: The windows.
        probabilities: The chance of each.
        models: The index of the score column that each reads.
        random_state: Hashed with each id, so that two rules can draw independently.
        model_count: How many score columns there are; by default as many as `models` needs.
    """

    _kind: ClassVar[str] = "mixture"
    windows: tuple[Window, ...]
    probabilities: tuple[float, ...]
    models: tuple[int, ...]
    random_state: int = 0
    model_count: int = 0

    def __post_init__(self) -> None:
        sizes = {len(self.windows), len(self.probabilities), len(self.models)}
        if len(sizes) > 1 or not math.isclose(sum(self.probabilities), 1):
            raise InputError("A mixture needs a probability for each window, and a total of 1.")
        least = max(self.models) + 1
        count = checks.whole("model_count", self.model_count or least, least)
        self.__dict__.update(labels=self.windows[0].labels, model_count=count)

    @property
    def _reads(self) -> Reads:
        ids = ("row_id",) if len(self.windows) > 1 else ()
        return Reads(self.model_count, sorted(set(self.models)), categories=ids)

    def _models(self) -> list[ModelScore]:
        likeliest = np.argsort(self.probabilities)[::-1]
        return models_of(self, [(self.windows[at], self.models[at]) for at in likeliest])

    @property
    def _members(self) -> Sequence[tuple[float, Rule]]:
        return [
            (chance, Mixture((window,), (1.0,), (model,)))
            for window, chance, model in self._parts()
        ]

    @property
    def _thresholds(self) -> dict[str, float]:
        return self.windows[int(np.argmax(self.probabilities))]._thresholds

    def _parts(self) -> list[tuple[Window, float, int]]:
        return list(zip(self.windows, self.probabilities, self.models, strict=True))

    def _express(self, ops: Ops, cases: Cases, value: Value) -> Any:
        if len(self.windows) > 1:
            raise InputError(
                "A randomized rule draws from a hash of each row's id, which SQL, ONNX and "
                "lazy frames cannot do. Decide rows in memory with row_id=, use abstain apply "
                "--row-id, or fit with another method."
            )
        return self.windows[0]._express(ops, cases.only(self.models[0]), value)

    def _compute(self, cases: Cases, value: Value) -> Array:
        if len(self.windows) == 1:
            return super()._compute(cases, value)
        row_id = cases.categories.get("row_id")
        if row_id is None:
            raise InputError(
                "A randomized rule needs row_id (--row-id), an id for each row, so that its "
                "decisions can be repeated."
            )
        lots = lots_of(row_id, self.random_state)
        chosen = np.cumsum(self.probabilities[:-1]).searchsorted(lots, side="right")
        options = np.array([w._compute(cases.only(m), value) for w, _, m in self._parts()])
        found: Array = options[chosen, np.arange(len(chosen))]
        return found

    def _sentence(self) -> str:
        if len(self.windows) == 1:
            name = self._score_name(self.models[0])
            return self.windows[0]._with([name], record=self._record)._sentence()
        return "\n".join(
            f"With probability {percent(chance)}, {window._clause(self._score_name(model), self)}."
            for window, chance, model in self._parts()
        )

    def _to_fields(self) -> dict[str, Any]:
        return ({"model_count": self.model_count} if self.model_count > 1 else {}) | {
            "windows": [
                {"probability": chance, "model": model, **window._to_fields()}
                for window, chance, model in self._parts()
            ],
            "random_state": self.random_state,
        }

    @classmethod
    def _from_fields(cls, fields: json_fields.Fields, labels: tuple[Any, ...]) -> Self:
        def part(fields: json_fields.Fields) -> tuple[Window, float, int]:
            return (
                Window._from_fields(fields, labels),
                fields.take("probability", checks.share),
                fields.take("model", checks.whole),
            )

        parts = fields.take("windows", json_fields.each(json_fields.record(part)))
        windows, chances, models = zip(*parts, strict=True) if parts else ((), (), ())
        seed = fields.take("random_state", checks.whole)
        return cls(windows, chances, models, seed, fields.maybe("model_count", checks.whole) or 0)
