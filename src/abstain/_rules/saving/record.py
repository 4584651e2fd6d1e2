"""What a rule remembers of its fitting. None of it changes a decision."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any

from abstain._errors import InputError, shown
from abstain._goals import checks
from abstain._goals.limits import Goal
from abstain._rules.saving.certificate import Certificate
from abstain._rules.saving.fields import Fields, boolean, each, record, text
from abstain._rules.saving.goal_format import goal_to_dict, read_goal

EXACT_DIGITS = 17


@dataclass(frozen=True)
class Record:
    """The circumstances of a fit. A rule made by hand has the defaults.

    Attributes:
        shares: The weighted share of the rows given each label, then the share abstained on.
        weighted: Whether the rows had weights of their own.
        digits: Significant digits with which the printed thresholds still give every fitted row
            its action.
        predicted: The column of predicted classes, if the score was their probability.
        scales: Round bounds on the fitted scores: one pair for each column, or one for all.
        graded: For each label column whether it held qualities; empty if none did.
        rates: For each error rate, its name, its value on the fitting rows, and their effective
            number.
        chances: For a window whose costs vary by row, the chance of a positive at its negative
            bound, where its guess changes, and at its positive bound.
        group_column: The column that named each row's group, if one did.
        digest: A number by which `certify` knows the fitted scores again.
        sealed: Whether the file ties the certificate to the rule. A file from the first release
            does not, and saving it again must not vouch for edits made to it.
    """

    goal: Goal | None = None
    method: str | None = None
    label_columns: tuple[str, ...] = ()
    rows: int = 0
    weighted: bool = False
    prevalence: float | None = None
    shares: tuple[float, ...] = ()
    digits: int = EXACT_DIGITS
    notes: tuple[str, ...] = ()
    certificate: Certificate | None = None
    predicted: str | None = None
    scales: tuple[tuple[float, float], ...] = ()
    graded: tuple[bool, ...] = ()
    rates: tuple[tuple[str, float, float], ...] = ()
    group_column: str | None = None
    chances: tuple[float, ...] = ()
    digest: int | None = field(default=None, compare=False)
    sealed: bool = field(default=True, compare=False)

    @property
    def is_grouped(self) -> bool:
        """Whether the rule is known to be for rows that come in groups."""
        return self.group_column is not None or bool(self.certificate and self.certificate.groups)

    def to_dict(self) -> dict[str, Any]:
        content: dict[str, Any] = {
            "goal": self.goal and goal_to_dict(self.goal),
            "method": self.method,
            "label_columns": list(self.label_columns),
            "predicted": self.predicted,
            "rows": self.rows,
            "weighted": self.weighted,
            "prevalence": self.prevalence,
            "shares": list(self.shares),
            "digits": self.digits,
            "notes": list(self.notes),
            "certificate": self.certificate and self.certificate.to_dict(),
        }
        if self.scales:
            content["scales"] = [list(pair) for pair in self.scales]
        if self.graded:
            content["graded"] = list(self.graded)
        if self.group_column is not None:
            content["group_column"] = self.group_column
        if self.chances:
            content["chances"] = list(self.chances)
        if self.rates:
            content["rates"] = [
                {"measure": name, "value": value, "rows": rows} for name, value, rows in self.rates
            ]
        if self.digest is not None:
            content["digest"] = self.digest
        return content

    @classmethod
    def read(cls, fields: Fields) -> Record:
        return cls(
            fields.maybe("goal", read_goal),
            fields.maybe("method", text),
            fields.take("label_columns", each(text)),
            fields.take("rows", checks.whole),
            fields.take("weighted", boolean),
            fields.maybe("prevalence", checks.open_share),
            fields.take("shares", each(checks.share)),
            fields.take("digits", lambda path, value: checks.whole(path, value, 1)),
            fields.take("notes", each(text)),
            fields.maybe("certificate", record(Certificate._read)),
            fields.maybe("predicted", text),
            fields.maybe("scales", each(_pair)) or (),
            fields.maybe("graded", each(boolean)) or (),
            group_column=fields.maybe("group_column", text),
            rates=fields.maybe("rates", each(record(_rate))) or (),
            chances=fields.maybe("chances", _chances) or (),
            digest=fields.maybe("digest", checks.whole),
        )

    def show(self, threshold: float) -> str:
        """A threshold as the rule's sentence gives it."""
        return repr(rounded(threshold, self.digits)).removesuffix(".0")


def rounded(value: float, digits: int) -> float:
    """`value` to so many significant digits."""
    return value if digits >= EXACT_DIGITS else float(f"{value:.{digits}g}")


def digits_for(gaps: list[tuple[float, float, float]]) -> int:
    """The fewest digits, from 6, that keep each (a, threshold, b) strictly inside its gap."""
    for digits in range(6, EXACT_DIGITS):
        if all(a < rounded(threshold, digits) < b for a, threshold, b in gaps):
            return digits
    return EXACT_DIGITS


def _pair(path: str, value: Any) -> tuple[float, float]:
    ends = each(checks.number)(path, value)
    if len(ends) != 2:
        raise InputError(f"{path} must be a lowest and a highest score, not {shown(value)}.")
    return ends[0], ends[1]


def _chances(path: str, value: Any) -> tuple[float, ...]:
    chances = each(checks.share)(path, value)
    if len(chances) != 3:
        raise InputError(f"{path} must be three chances, not {shown(value)}.")
    return chances


def _rate(fields: Fields) -> tuple[str, float, float]:
    name, value = fields.take("measure", text), fields.take("value", checks.share)
    return name, value, max(fields.take("rows", checks.number), 0.0)
