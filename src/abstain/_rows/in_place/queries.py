"""Queries on labelled rows, which are checked by the same pass that sums them."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from abstain._backends.categories import Category, Readings
from abstain._errors import InputError, refuse
from abstain._goals import checks
from abstain._io.arrays import as_labels, as_numbers
from abstain._io.columns import Coded
from abstain._io.engines.view import Aggregate, View
from abstain._io.table import QueryTable
from abstain._rows import faults
from abstain._rows.base import Cases
from abstain._rows.given import Given
from abstain._rows.in_place.labels import Labels
from abstain._rows.inputs import column_called
from abstain._rows.logs import BIASED, are_unlike
from abstain._types import LARGEST, Floats, Ints

MOST_GROUPS = 2_000_000
"""More than this from one query suggests a label column that holds no labels."""

_NO_WEIGHT, _BAD_WEIGHT, _BAD_COST = 1, 2, 3


@dataclass(frozen=True)
class Query:
    """What to group by besides the labels, and what to aggregate. Names are the caller's own."""

    keys: Mapping[str, Any]
    values: Mapping[str, Any]
    aggregates: Sequence[Aggregate]


@dataclass(frozen=True)
class Groups:
    """Groups of rows of one class. `found` has the keys, and the aggregates by (function, name)."""

    truth: Ints
    count: Floats
    found: Mapping[Any, Floats]

    def take(self, index: Any) -> Groups:
        found = {name: values[index] for name, values in self.found.items()}
        return Groups(self.truth[index], self.count[index], found)

    @property
    def with_weight(self) -> Groups:
        """Without the rows that have no weight."""
        return self.take(self.found["fault"] == 0) if "fault" in self.found else self

    @property
    def weight(self) -> Floats:
        return self.found.get(("sum", "weight"), self.count)


class Queries:
    """The queries behind `EngineRows`. Each of the given columns must be a name in the table.

    The classes, the row count and the class weights are known after the first `group_all`.
    """

    classes: tuple[Any, ...] = ()
    rows = missing = 0
    biased = False
    weight_unit = 1.0
    class_weight = (1.0, 1.0)
    counted: Groups

    def __init__(self, given: Given) -> None:
        self.given, self.prevalence = given, given.prevalence
        self.table: QueryTable = given.data
        self.has_weights = given.sample_weight is not None
        numbers = {key: self.table.resolve(name, True) for key, name in given.numbers.items()}
        labels = {
            key: self.table.resolve(name)
            for key, name in given.labels.items()
            if key not in given.graded
        }
        self.names = numbers
        self.slots = {key: f"n{at}" for at, key in enumerate(numbers)}
        self.score_columns = tuple(numbers[key] for key in given.scores)
        self.label_columns = tuple(labels.values())
        self._version = self.table.version()
        self.categories = {key: self.table.resolve(name) for key, name in given.categories.items()}
        self.read_categories: Mapping[str, Category] = {}
        self.view: View = self.table.view(
            [*numbers.values()], [*labels.values(), *self.categories.values()]
        )
        self.ops = self.view.ops
        self.labels = Labels(self.table, self.view, labels, given)
        self._first: tuple[Query, list[Any]] | None = None

    @property
    def is_plain_file(self) -> bool:
        """Whether these are one score and one label of every row of a file."""
        return self._version is not None and len(self.slots) == 1 and not self.labels.may_drop

    @property
    def cases(self) -> Cases:
        """The columns, as a rule reads them."""
        return Cases(
            [self.ops.column(self.slots[key]) for key in self.given.scores],
            {
                name: self.ops.column(self.slots[key])
                for name, key in self.given.column_keys.items()
            },
            self.read_categories,
        )

    def category(self, key: str, most: int = MOST_GROUPS) -> Category:
        """A column of categories. A query finds what up to `most` of its cells stand for."""
        name, table = self.categories[key], self.table
        slot = f"l{len(self.labels.slots) + [*self.categories].index(key)}"
        column, cells = self.ops.bare(slot), None
        if _are_short(as_labels(self.view.top([slot], 100)[0], key)):  # they need no text
            cells = written = as_labels(self.view.groups({}, [slot], most=most)[0], key)
        if cells is None or not _are_short(cells):
            column = self.ops.exact_text(column)
            found = self.view.groups({"text": column}, [slot, "text"], most=most)
            cells, written = as_labels(found[0], key), as_labels(found[1], key)
        labels = [*table.label_values(name, cells.values), None]
        pairs = zip(written.codes.tolist(), cells.codes.tolist(), strict=True)
        meant = {written.values[code]: labels[cell] for code, cell in pairs if code >= 0}
        return Category(Readings(column), meant, table.labels_from_text(name))

    def first_cases(self, most: int) -> Cases:
        """Some rows from the start, in memory."""
        slots, given = self.slots, self.given
        top = self.view.top([*slots.values()], most)
        numbers = {key: as_numbers(column, key) for key, column in zip(slots, top, strict=True)}
        costs = {name: numbers[key] for name, key in given.cost_keys.items()}
        return Cases(tuple(numbers[key] for key in given.scores), costs)

    def scaled(self, weight: Any) -> Any:
        """Weights in multiples of `weight_unit`, whose reciprocal may not be a float."""
        power = 1 - math.frexp(self.weight_unit)[1]
        return weight * 2.0 ** (power // 2) * 2.0 ** (power - power // 2) if power else weight

    @property
    def weight(self) -> Any:
        """Each row's weight, if rows have one."""
        return self.scaled(self.ops.column(self.slots["sample_weight"]))

    def weighing(self, value: Any) -> Any:
        """A value times the row's weight."""
        return value * self.weight if self.has_weights else value

    def group_all(self, ask: Callable[[], Query]) -> Groups:
        """Run a query on all rows, and raise what `load_rows` would.

        A negative key `bin` marks rows without a score.
        """
        query = self._with_checks(ask())
        columns = self._run(query, most=MOST_GROUPS)
        if len(columns[0]) >= MOST_GROUPS:
            self.labels.refuse_many(MOST_GROUPS, self.prevalence)
            columns = self._run(query)
        first = self._first is None
        groups = self._check(query, columns) if first else self._groups(query, columns)
        if int(groups.count.sum()) != self.rows:
            raise self.changed()
        if self.has_weights and first:
            largest = float(groups.found["max", "weight"].max())
            self.weight_unit = faults.weight_unit(
                largest, column_called(self.names["sample_weight"])
            )
            if self.weight_unit != 1:
                query = self._with_checks(ask())
                columns = self._run(query)
                groups = self._groups(query, columns)
        if first:
            self._first = query, columns
            self.counted = groups.with_weight
            if self.prevalence is not None:
                negatives, positives = np.bincount(groups.truth, groups.weight, 2).tolist()
                self.class_weight = faults.reweighting(negatives, positives, self.prevalence)
        return groups

    def forget(self) -> None:
        """Make the next `group_all` count as the first."""
        self._first = None

    def regroup(self, query: Query, where: Any) -> Groups:
        """Run a query on some of the rows, after a `group_all`."""
        query = self._with_weights(query)
        return self._groups(query, self._run(query, where))

    def confirm(self) -> None:
        """Raise if the source is not what it was at the first `group_all`."""
        if self._version is not None:
            same = self.table.version() == self._version
        else:
            assert self._first is not None
            query, before = self._first
            keys = len(self.labels.slots) + len(query.keys)
            same = _fingerprint(self._run(query), keys) == _fingerprint(before, keys)
        if not same:
            raise self.changed()

    def changed(self) -> InputError:
        """The error for a source that gave other rows at a later pass."""
        return InputError(
            f"The rows of {self.table.name} changed between two passes over them. Wait until they "
            "are written; if they come from a query that is random or reads live data, save its "
            "result first."
        )

    def _with_weights(self, query: Query) -> Query:
        if not self.has_weights:
            return query
        aggregates: list[Aggregate] = [*query.aggregates, ("sum", "weight"), ("max", "weight")]
        return Query(query.keys, {**query.values, "weight": self.weight}, aggregates)

    def _with_checks(self, query: Query) -> Query:
        query, fault = self._with_weights(query), self.fault()
        keys = query.keys if fault is None else {**query.keys, "fault": fault}
        return Query(keys, query.values, query.aggregates)

    def fault(self) -> Any:
        """For each row 0, or the first check that it fails."""
        ops, tests = self.ops, []

        def outside(value: Any, most: float) -> Any:
            return ops.missing(value) | (value < 0.0) | (value > most)

        if self.has_weights:
            tests.append((outside(ops.column(self.slots["sample_weight"]), LARGEST), _BAD_WEIGHT))
        for at, cost in enumerate(self.given.varying_costs.values()):
            tests.append(
                (outside(cost.value(self.cases.columns), checks.LARGEST_COST), _BAD_COST + at)
            )
        if self.has_weights:
            tests.append((self.weight <= 0.0, _NO_WEIGHT))
        branches = [(test, ops.whole(code)) for test, code in tests]
        return ops.case(branches, ops.whole(0)) if branches else None

    def _run(self, query: Query, where: Any = None, most: int | None = None) -> list[Any]:
        keys = [*self.labels.slots, *query.keys]
        return self.view.groups({**query.keys, **query.values}, keys, query.aggregates, where, most)

    def _numbers(self, query: Query, columns: list[Any]) -> tuple[Floats, dict[Any, Floats]]:
        """The size of each group, and its keys and aggregates."""
        names = [*query.keys, "count", *query.aggregates]
        rest = columns[len(self.labels.slots) :]
        found = {name: as_numbers(c, "A sum") for name, c in zip(names, rest, strict=True)}
        return found.pop("count"), found

    def _groups(self, query: Query, columns: list[Any]) -> Groups:
        truth, kept = self.labels.truth(columns, self.changed)
        return Groups(truth, *self._numbers(query, columns)).take(kept)

    def _check(self, query: Query, columns: list[Any]) -> Groups:
        """The first pass's groups, once its labels are learnt and its rows found sound."""
        count, keys = self._numbers(query, columns)
        self.classes = self.labels.learn(columns, count, self.prevalence)
        if self.labels.dropped:  # the first key is the bin of the score, or a rule's action
            dropped = ~self.labels.truth(columns, self.changed)[1]
            self.biased = are_unlike(next(iter(keys.values())), dropped, count)
            if self.biased:
                refuse("biased", BIASED)
        groups = self._groups(query, columns)
        found, self.rows = groups.found, int(groups.count.sum())
        if "bin" in found:
            self.missing = int(groups.count[found["bin"] < 0].sum())
        if self.missing and not self.given.missing_scores:
            place, _ = self._first_row(self.ops.missing(self.cases.scores[0]))
            raise faults.no_score(column_called(self.score_columns[0]), place, self.missing)
        failed = found.get("fault", np.empty(0))
        failed = failed[failed > _NO_WEIGHT]
        if failed.size:
            place, row = self._first_row(query.keys["fault"] == float(failed.min()))
            if failed.min() == _BAD_WEIGHT:
                what = column_called(self.names["sample_weight"])
                raise faults.bad_weight(what, row["sample_weight"][0], place)
            values = {name: row[key] for name, key in self.given.cost_keys.items()}
            faults.check_costs(self.given.varying_costs, values, lambda _: place)
            raise self.changed()
        return groups

    def _first_row(self, where: Any) -> tuple[str, dict[str, Floats]]:
        """The place and the numbers of the first labelled row that meets a condition."""
        found = self.view.first([*self.slots.values()], self.labels.among_labelled(where))
        if found is None:
            raise self.changed()
        numbers = (as_numbers(column, "A cell")[:1] for column in found[1])
        return self.table.place(found[0]), dict(zip(self.slots, numbers, strict=True))


def _are_short(cells: Coded) -> bool:
    """Whether there are values, and all are small whole numbers."""
    values = cells.values
    return bool(values) and all(type(value) is int and 0 <= value < 10_000 for value in values)


def _fingerprint(columns: list[Any], keys: int) -> Counter[tuple[Any, ...]]:
    """The keys and the size of each group. Sums are left out: their last bits depend on order."""
    coded = [as_labels(column, "A key") for column in columns[: keys + 1]]
    plain = (np.array([*c.values, None], dtype=object)[c.codes] for c in coded)
    return Counter(zip(*plain, strict=True))
