"""What each outcome costs."""

from __future__ import annotations

from dataclasses import dataclass, field, fields
from typing import Any

from abstain._errors import InputError, listed
from abstain._goals import checks
from abstain._goals.parsing import parse
from abstain._pickles import Pickled

Cost = float | str


@dataclass(frozen=True, kw_only=True, repr=False)
class Costs(Pickled):
    """The price of each outcome. As a goal, it asks for the least total cost.

    A cost is a number, or a linear expression over columns of `data` such as
    `"0.15*amount + 10"`. No cost may be negative on any row.

    Args:
        false_negative: Calling a positive case negative.
        false_positive: Calling a negative case positive.
        error: Any wrong answer, in place of the two above.
        abstain: Handing a case over. Needed when the costs are the whole goal.
        true_positive: Calling a positive case positive.
        true_negative: Calling a negative case negative.
        abstain_on_positive: Handing over a positive case, where that differs from `abstain`.
        abstain_on_negative: Handing over a negative case, where that differs from `abstain`.
        reviewer_error: The share of handed-over cases that the reviewer gets wrong. That share
            of the class's error cost is added to each abstention.

    Examples:
        >>> Costs(false_negative="amount + 10", false_positive=10, abstain=1)
        Costs(false_negative='amount + 10', false_positive=10, abstain=1)
    """

    false_negative: Cost | None = None
    false_positive: Cost | None = None
    error: Cost | None = None
    abstain: Cost | None = None
    true_positive: Cost = 0
    true_negative: Cost = 0
    abstain_on_positive: Cost | None = None
    abstain_on_negative: Cost | None = None
    reviewer_error: float = 0
    _matrix: tuple[tuple[Cost, ...], ...] = field(default=(), init=False)
    _classes: tuple[Any, ...] = field(default=(), init=False)

    def __post_init__(self) -> None:
        for name, value in given(self).items():
            check = checks.share if name == "reviewer_error" else checked_cost
            object.__setattr__(self, name, check(name, value))
        by_side = (self.false_negative is not None) + (self.false_positive is not None)
        if by_side != (2 if self.error is None else 0):
            raise InputError(
                "Costs needs either error (one price for any wrong answer) or both "
                "false_negative and false_positive. To price only abstention, give error=0."
            )
        by_class = (self.abstain_on_positive is not None) + (self.abstain_on_negative is not None)
        if by_class == 1 and self.abstain is None:
            raise InputError(
                "Abstention is priced for one class only. Give both abstain_on_positive and "
                "abstain_on_negative, or abstain for the other class."
            )
        if self.reviewer_error and not self._prices_abstention:
            raise InputError("reviewer_error adds to the price of abstaining: give abstain too.")

    @classmethod
    def from_matrix(cls, matrix: Any, classes: Any) -> Costs:
        """Costs from a K x (K+1) matrix.

        Args:
            matrix: A row for each true class, a column for each answer, and a last column for
                abstention.
            classes: The K labels, in the order of the rows and of the first K columns.

        Examples:
            >>> Costs.from_matrix([[0, 1, 0.3], [5, 0, 0.3]], ["ok", "fraud"])
            Costs.from_matrix([[0, 1, 0.3], [5, 0, 0.3]], ['ok', 'fraud'])
        """
        try:
            labels = tuple(plain(label) for label in classes)
            distinct = len(set(labels))
            rows = [list(row) for row in getattr(matrix, "to_numpy", lambda: matrix)()]
        except TypeError:
            raise InputError("from_matrix takes rows of costs and a list of classes.") from None
        size = len(labels)
        if size < 2 or distinct < size:
            raise InputError(f"classes must be two or more different labels: {listed(labels)}.")
        if [len(row) for row in rows] != [size + 1] * size:
            raise InputError(
                f"The cost matrix for {size} classes needs {size} rows of {size + 1} costs, the "
                f"last for abstention; its rows have lengths {listed(map(len, rows))}."
            )
        cells = tuple(
            tuple(checked_cost(f"matrix[{r}][{c}]", cell) for c, cell in enumerate(row))
            for r, row in enumerate(rows)
        )
        costs = object.__new__(cls)
        object.__setattr__(costs, "_matrix", cells)
        object.__setattr__(costs, "_classes", labels)
        return costs

    @property
    def _prices_abstention(self) -> bool:
        return (
            bool(self._matrix) or self.abstain is not None or self.abstain_on_positive is not None
        )

    def __repr__(self) -> str:
        if self._matrix:
            rows = [[tidy(cell) for cell in row] for row in self._matrix]
            return f"Costs.from_matrix({rows!r}, {list(self._classes)!r})"
        return call_text(self)


def given(goal: Any) -> dict[str, Any]:
    """The arguments of a goal that differ from their defaults."""
    values = ((f.name, getattr(goal, f.name), f.default) for f in fields(goal) if f.init)
    return {
        name: value
        for name, value, default in values
        if not (value is default or (isinstance(value, int | float) and value == default))
    }


def call_text(goal: Any) -> str:
    """The shortest call that makes `goal`."""
    arguments = ", ".join(f"{name}={tidy(value)!r}" for name, value in given(goal).items())
    return f"{type(goal).__name__}({arguments})"


def tidy(value: Any) -> Any:
    """A whole float as an int, which is how people write it."""
    whole = isinstance(value, float) and value.is_integer() and abs(value) < 1e15
    return int(value) if whole else value


def plain(label: Any) -> Any:
    """A numpy scalar as the Python value that it stands for, where there is one."""
    kind = getattr(getattr(label, "dtype", None), "kind", "M")
    return label if kind in "Mm" else label.item()


def checked_cost(name: str, value: object) -> Cost:
    """`value` as a price, or as an expression that reads some column."""
    if not isinstance(value, str):
        if getattr(value, "shape", None) or isinstance(value, list | tuple):
            raise InputError(
                f"{name} is a number or an expression. For a cost on each row, name its column, "
                'as in "amount + 10", and pass the columns as data=.'
            )
        return checks.price(name, value)
    expression = parse(name, value)
    return str(value) if expression.terms else checks.price(name, expression.constant)
