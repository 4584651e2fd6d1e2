"""Everything that a kind of rule supplies, and all that other packages may ask of a rule.

`Policy` is the part that it takes to evaluate something, which a baseline has too. `RuleInterface`
adds the rest. The names start with an underscore because users must not rely on them, and
`tests/test_layout.py` keeps the other packages to the names on this page.
"""

from __future__ import annotations

import operator
from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any, ClassVar, Literal, NamedTuple, Self

import numpy as np

from abstain._backends.choosing import folded
from abstain._backends.formulas import remembered
from abstain._backends.ops import ABSTAIN, ArrayOps, Ops
from abstain._errors import Note, shown
from abstain._goals.expression import Field, Formula
from abstain._goals.limits import Goal
from abstain._io.columns import position
from abstain._rows.base import Cases, Rows
from abstain._rows.given import Given
from abstain._rules.deciding.decisions import Decisions
from abstain._rules.deciding.queue import Intake, Queue, unpriced_note
from abstain._rules.deciding.reading import Reads, ScoreFinder, unseen_note
from abstain._rules.deciding.scale import if_on_another_scale
from abstain._rules.judging.base import Judging, by_class
from abstain._rules.saving import fields as json_fields
from abstain._rules.saving.record import Record
from abstain._text import printable
from abstain._types import Array, Ints

Value = Literal["decision", "guess", "priority"]
"""What a rule can say of a row."""

_ONE_SCORE = Reads()


class ModelScore(NamedTuple):
    """One score that a rule reads.

    Attributes:
        model: The index of its column.
        band: The scores on which the rule abstains, where one band stands for that.
        ungated: For a confidence, whose classes are wrong and right: the rule that keeps all of
            this model's answers.
    """

    name: str
    model: int = 0
    lower_is_positive: bool = False
    band: tuple[float, float] | None = None
    ungated: Any = None


class Policy(ABC):
    """Anything that gives each row one of its `labels`, or abstains, and so can be evaluated."""

    labels: tuple[Any, ...]

    # Reading.

    @property
    def _reads(self) -> Reads:
        """The columns that a decision rests on; by default one score."""
        return _ONE_SCORE

    def _lacks(self, ops: Ops, cases: Cases) -> Any:
        """Whether a row lacks a score that is used."""
        absent = [ops.missing(cases.scores[index]) for index in self._reads.used]
        return folded(operator.or_, absent) if absent else False

    # Deciding.

    @abstractmethod
    def _act(self, ops: Ops, cases: Cases) -> Any:
        """The decision, as `ops.answer` values chosen by `ops.case`. Every back end runs this."""

    def _express(self, ops: Ops, cases: Cases, value: Value) -> Any:
        """A value in a back end's own terms. A policy that is no rule has only the decision."""
        return self._act(ops, cases)

    def _compute(self, cases: Cases, value: Value) -> Array:
        """A value for each row of arrays. A kind restates this to be quicker, or to use numpy."""
        wide = [score.astype(np.float64, copy=False) for score in cases.scores]
        with np.errstate(all="ignore"):
            found = self._express(ArrayOps(), Cases(wide, cases.columns, cases.categories), value)
        return found if np.ndim(found) else np.full(len(cases), found)

    @property
    def _answers(self) -> Sequence[Any]:
        """What each action but abstention stands for: a label, or for lists their length."""
        return self.labels

    def _actions(self, cases: Cases) -> Ints:
        """Each row's index into `_answers`, or `ABSTAIN`."""
        return self._compute(cases, "decision")

    @property
    def _members(self) -> Sequence[tuple[float, Policy]]:
        """The policies that this one chooses among at random, each with its probability."""
        return [(1.0, self)]

    @property
    def _cuts(self) -> Sequence[float] | None:
        """The only scores at which the action changes, if it depends on one score alone."""
        return None

    # Judging.

    @property
    def _judging(self) -> Judging:
        """When an answer is wrong, what it costs, and which measures have a meaning."""
        return by_class(self.labels)

    @property
    def _goal(self) -> Goal | None:
        """What it was fitted for, which chooses the measures to show."""
        return None

    def _missing(self, cases: Cases, actions: Ints) -> int:
        """How many abstentions are on rows that lack a score."""
        abstained = Cases(cases.scores).take((actions == ABSTAIN).nonzero()[0])
        return int(np.count_nonzero(self._lacks(ArrayOps(), abstained)))

    def _unseen(self, cases: Cases) -> int:
        """How many rows are of a segment that has no rule of its own."""
        return 0

    def _overflow(self, rows: Rows) -> int:
        """How many rows get a guess because the queue was full."""
        return 0

    # Describing itself.

    def _action_names(self) -> list[str]:
        """What tables call each action."""
        return [*(f"answer {printable(str(label))}" for label in self.labels), "abstain"]

    @property
    def _thresholds(self) -> dict[str, float]:
        """The numbers that were fitted, by name, to show how much they move between fits."""
        return {}


@dataclass(frozen=True, repr=False)
class RuleInterface(Policy, ABC):
    """A kind must supply `_kind` and every abstract method, and may restate the others.

    A base that several kinds share says that it is unfinished by listing `ABC` among its bases.

    Attributes:
        _kind: What a rule file calls the kind.
        _format: The first rule format whose readers would decide it rightly.
        _takes_other_classes: Whether rows may be of a class that has no score. The kind then
            keeps those classes in a field `_others`.
    """

    _kind: ClassVar[str]
    _format: ClassVar[int] = 1
    _takes_other_classes: ClassVar[bool] = False
    _score_columns: tuple[str, ...] = field(default=(), init=False, compare=False)
    _record: Record = field(default=Record(), init=False, compare=False)

    def __init_subclass__(cls) -> None:
        super().__init_subclass__()
        if ABC in cls.__bases__:
            return
        lacking = [] if hasattr(cls, "_kind") else ["_kind"]
        for name in dir(cls):
            if getattr(getattr(cls, name, None), "__isabstractmethod__", False):
                lacking.append(name)
        if lacking:
            raise TypeError(f"The kind of rule {cls.__name__} must define {', '.join(lacking)}.")

    # Guessing and ranking, for a queue of fixed size.

    @abstractmethod
    def _guess(self, ops: Ops, cases: Cases) -> Any:
        """The decision if nobody could review. It abstains only without a usable score."""

    @abstractmethod
    def _priority(self, ops: Ops, cases: Cases) -> Any:
        """Larger where a review is worth more, and infinite where there is no guess."""

    @property
    def _ranks_by(self) -> tuple[str, ...]:
        """The numeric columns that the priority reads and the decision does not."""
        return ()

    # Saving.

    @abstractmethod
    def _to_fields(self) -> dict[str, Any]:
        """This kind's own keys in a rule file."""

    @classmethod
    @abstractmethod
    def _from_fields(cls, fields: json_fields.Fields, labels: tuple[Any, ...]) -> Self:
        """The rule that `_to_fields` wrote."""

    # Describing itself.

    @abstractmethod
    def _sentence(self) -> str:
        """The rule in words, with its operators."""

    def _bounds_table(self) -> list[list[str]]:
        """The table that the sentence refers to, if it has too many numbers to hold."""
        return []

    def _table(self) -> list[list[str]]:
        """What is printed under the sentence. It may add figures from the fitting rows."""
        return self._bounds_table()

    def _models(self) -> list[ModelScore]:
        """The rule as one or more scores against two classes, which is all that charts need."""
        return [ModelScore(self._score_name())]

    def _model_rows(self, rows: Rows, model: int) -> Rows:
        """The rows that have one of those scores, with it alone."""
        return rows.only(model)

    # A single request.

    def _on_record(self, record: Mapping[Any, Any], score: float) -> int | None:
        """The action on a record with this finite score, if it is plain enough to need no array."""
        return None

    # Answers that are not plain labels.

    def _written(self, pieces: Iterable[Cases], actions: Ints) -> tuple[Ints, Sequence[Any]]:
        """For a file: each row's index into some values, and those values.

        An abstention is one past the last value. `actions` may be overwritten, to save memory.
        """
        size = actions.dtype.type(len(self.labels) + 1)
        return np.remainder(actions, size, out=actions), self.labels

    # Rules that read more than scores.

    def _unpriced(self, cases: Cases) -> int:
        """How many rows abstain because their columns give no usable cost."""
        return 0

    @property
    def _freedom(self) -> int:
        """How many windows or gates a fit placed, each where its rows happened to suit it."""
        return len(self._models())

    def _in_segment(self, key: Any) -> Any:
        """The rule that was fitted for a segment, or `None` if there is none."""
        return None

    # What every kind gets.

    def _actions(self, cases: Cases) -> Ints:
        return super()._actions(self._with_own_score(cases))

    def _missing(self, cases: Cases, actions: Ints) -> int:
        return super()._missing(self._with_own_score(cases), actions)

    def _with_own_score(self, cases: Cases) -> Cases:
        """Rules that were fitted to the same signals, as in folds, each have their own score."""
        if not cases.parts:
            return cases
        [name] = self._score_columns
        formula = remembered(name) or Formula.of(Field(name))
        return replace(cases, scores=(cases.value_of(formula),), parts=())

    def _express(self, ops: Ops, cases: Cases, value: Value) -> Any:
        parts = {"decision": self._act, "guess": self._guess, "priority": self._priority}
        return parts[value](ops, cases)

    def _with(
        self,
        score_columns: Sequence[str] | None = None,
        *,
        record: Record | None = None,
        **changes: Any,
    ) -> Self:
        """A copy with changes to what the constructor does not take.

        Each change names a field of the `Record`, or a private field of the kind without its
        underscore, as `verdicts` names a gate's `_verdicts`.
        """
        fields = self.__dataclass_fields__  # what was cached from them is left behind
        state = {name: value for name, value in vars(self).items() if name in fields}
        for name in list(changes):
            if f"_{name}" in fields:
                state[f"_{name}"] = changes.pop(name)
        state["_record"] = replace(record or self._record, **changes)
        if score_columns is not None:
            state["_score_columns"] = tuple(score_columns)
        copy = object.__new__(type(self))
        vars(copy).update(state)
        return copy

    @property
    def _goal(self) -> Goal | None:
        return self._record.goal

    @property
    def _finder(self) -> ScoreFinder:
        """Matches what the user passes to the columns that the rule reads."""
        return ScoreFinder(self._reads, self._judging, self._score_columns, self._record)

    def _finder_for(self, value: Value) -> ScoreFinder:
        """The same for all the columns that a value needs."""
        if value != "priority" or not self._ranks_by:
            return self._finder
        reads = replace(self._reads, columns=(*self._reads.columns, *self._ranks_by))
        return replace(self._finder, reads=reads)

    def _given(
        self, y_score: Any, data: Any, queue: Queue, every: bool = False, **categories: Any
    ) -> Given:
        """The rows to decide, with those of the categories that the rule or the queue reads."""
        finder = self._finder_for("decision" if queue.capacity is None else "priority")
        given = finder.given(y_score, data, every, **categories)
        wanted = {name: categories.get(name) for name in queue.categories}
        more = {name: value for name, value in wanted.items() if value is not None}
        return replace(given, categories={**given.categories, **more}) if more else given

    def _decisions(self, cases: Cases, queue: Queue) -> Decisions:
        """What `decide` returns for rows that have been read."""
        actions = self._actions(cases)
        for note in self._doubts(cases, actions):
            note.tell()
        missing = self._missing(cases, actions)
        decisions = Decisions(
            actions,
            self.labels,
            missing,
            partial(self._compute, replace(cases, place=position) if cases.categories else cases),
        )
        decisions._unseen = self._unseen(cases)
        if queue.capacity is not None or queue.rates is not None:
            intake = Intake(queue, self, len(cases))
            intake.add(cases, actions)
            intake.settle(cases.take, cases.place)
            actions[:] = intake.actions
            decisions._known = intake.columns
            if queue.capacity is not None:
                decisions._overflow = intake.columns.pop("overflow").nonzero()[0]
        return decisions

    def _doubts(self, cases: Cases, actions: Ints) -> Iterator[Note]:
        """What is odd about some rows and the rule's actions on them."""
        yield from self._doubts_of_scale(cases, actions)
        unpriced = self._unpriced(cases)
        if unpriced:
            yield unpriced_note(unpriced)
        unseen = self._unseen(cases)
        if unseen:
            yield unseen_note(unseen)

    def _doubts_of_scale(self, cases: Cases, actions: Ints) -> Iterator[Note]:
        """A note if the scores are unlike those that the rule was fitted on."""
        return if_on_another_scale(self._record, cases, actions, self._reads.used)

    @property
    def _has_long_score(self) -> bool:
        """Whether its one score is an expression that is too long for a sentence or an axis."""
        names = self._score_columns
        return len(names) == 1 and len(names[0]) > 50 and remembered(names[0]) is not None

    def _score_name(self, index: int = 0) -> str:
        """What the sentence calls a score column."""
        if self._record.predicted is not None:
            source = f" by {self._score_columns[index]}" if len(self._score_columns) > 1 else ""
            return f"P({shown(self.labels[1])}){printable(source)}"
        if self._score_columns and not self._has_long_score:
            name = printable(self._score_columns[index])
            return f"column {name}" if name.isdecimal() else name
        return "score" if self._reads.width == 1 else f"score[{index}]"
