"""What is guaranteed about a rule on new rows."""

from __future__ import annotations

import hashlib
import json
from collections.abc import Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field
from decimal import ROUND_CEILING, ROUND_FLOOR, Context, Decimal
from textwrap import fill
from typing import Any, TypeVar

from abstain._errors import InputError, shown, unknown
from abstain._goals import checks
from abstain._goals.limits import FLOORS, SIDED
from abstain._pickles import Pickled
from abstain._rules.saving.fields import Fields, category, each, record, text
from abstain._text import counted, printable, table

R = TypeVar("R")

CLAIMS = {
    "abstention": "the rule abstains on at most {} of the rows",
    "error": "at most {} of the answers are wrong",
    "overall_error": "at most {} of all rows get a wrong answer",
    "ppv": "at least {} of the positive answers are right (PPV)",
    "npv": "at least {} of the negative answers are right (NPV)",
    "fnr": "at most {} of all positives are called negative (FNR)",
    "fpr": "at most {} of all negatives are called positive (FPR)",
}
"""Every measure that can be certified, and its bound in words."""

_BY_CLASS = {
    "ppv": "for each class that is answered, at least {} of those answers are right",
    "overall_error": "in each true class, at most {} of the rows get a wrong answer",
}
_OF_LISTS = {
    "error": "at most {} of the lists lack the true class",
    "overall_error": "at most {} of all rows get a list that lacks the true class",
}
_OF_LISTS_BY_CLASS = {
    "overall_error": "in each of the model's classes, at most {} of the rows get a list without it"
}
_SCOPES = ("class", "segment")
_NO_BEARING = ("format", "score_columns", "fitted", "summary", "guess_from")
"""The keys of a rule file that can be edited without changing what a certificate is about."""


@dataclass(frozen=True)
class Certificate(Pickled):
    """Bounds on a rule's rates on new rows, which hold together at a level of confidence.

    The chance that the rows lead to a certificate with any false bound is at most
    1 - `confidence`. The bounds are on long-run rates, which a small batch can still exceed.

    Attributes:
        confidence: The level, such as 0.95.
        bounds: The bound on each measure, by name. Those on `ppv` and `npv` are lower bounds,
            and the others are upper bounds.
        rows: How many rows the rule was tested on.
        groups: How many groups those rows came from, if they came in groups. Each bound is then
            on a group's own rate, averaged over the groups that have one.
        each: `"segment"` if the bounds hold in each segment. `"class"` if the bound on `ppv`
            holds for each class that is answered, or that on `overall_error` in each true class.
        by: From `certify(by=)`, each segment's own certificate. These hold together at
            `confidence`, apart from the bounds over all rows.
    """

    confidence: float
    bounds: Mapping[str, float] = field(hash=False)
    rows: int
    _: KW_ONLY
    groups: int | None = None
    each: str | None = None
    by: Mapping[Any, Certificate] = field(default_factory=dict, hash=False, repr=False)
    _rule: Any = field(default=None, init=False, repr=False, compare=False)
    _positive: Any = field(default=None, init=False, repr=False, compare=False)
    _of_lists: bool = field(default=False, init=False, repr=False, compare=False)

    def attach(self, rule: R) -> R:
        """A copy of the rule given to `certify`, which prints and saves with this certificate."""
        own = self._rule
        if own is None or own != rule or _converts(own) != _converts(rule):
            raise InputError("A certificate attaches only to the rule that certify made it for.")
        return rule._with(certificate=self._with(_rule=None), sealed=True)  # type: ignore[attr-defined, no-any-return]

    def to_dict(self) -> dict[str, Any]:
        """The certificate as JSON values."""
        segments = [{"segment": category(key), **own.to_dict()} for key, own in self.by.items()]
        content = {"confidence": self.confidence, "bounds": dict(self.bounds), "rows": self.rows}
        if self.groups:
            content["groups"] = self.groups
        if self.each:
            content["each"] = self.each
        if segments:
            content["by"] = segments
        return content

    def __str__(self) -> str:
        heading, claims, conditions = self._wording()
        lines = [heading, *(f"  - {claim}" for claim in claims), fill(conditions, 88)]
        return "\n".join([*lines, *self._segment_lines()])

    def __repr__(self) -> str:
        scope = f", each={self.each!r}" if self.each else ""
        if self.groups:
            scope += f", groups={self.groups!r}"
        return (
            f"Certificate(confidence={self.confidence!r}, bounds={self.bounds!r}, "
            f"rows={self.rows!r}{scope})"
        )

    def _wording(self) -> tuple[str, list[str], str]:
        """The heading, the claims and the conditions."""
        words = CLAIMS | (_BY_CLASS if self.each == "class" else {})
        if self._of_lists:
            words |= _OF_LISTS_BY_CLASS if self.each == "class" else _OF_LISTS
        if self.bounds.get("abstention") == 0:
            words |= {"abstention": "the rule answers every row that has a score"}
        claims = [words[name].format(outward(x, name in FLOORS)) for name, x in self.bounds.items()]
        scope = " in each segment" if self.each == "segment" else ""
        together = " in all of these together" if len(claims) > 1 else ""
        level = outward(self.confidence, down=True)
        subject = "new rows"
        basis = f"This rests on a test on {self.rows:,} rows. They"
        if self.groups:
            subject = "the average new group"
            basis = (
                "Each bound is on a group's own rate, averaged over the groups that have one, so a "
                "large group counts no more than a small one. This rests on a test on "
                f"{self.rows:,} rows from {counted(self.groups, 'group')}. The groups"
            )
        heading = f"Certified for {subject}{scope}, with {level} confidence{together}:"
        conditions = (
            f"{basis} must be independent, drawn from the same population as the new rows, and not "
            "used to train the model or to choose among rules, limits or seeds. It lapses if the "
            "model or the population changes."
        )
        if self._positive is not None and set(SIDED) & set(self.bounds):
            conditions = f"The positive class is {shown(self._positive)}. {conditions}"
        return heading, claims, conditions

    def _segment_lines(self) -> list[str]:
        if not self.by:
            return []
        names = [name for name in CLAIMS if any(name in own.bounds for own in self.by.values())]
        rows = [
            ["segment", "rows", *(f"{n} at {'least' if n in FLOORS else 'most'}" for n in names)]
        ]
        for key, own in self.by.items():
            bounds = (
                outward(own.bounds[n], n in FLOORS) if n in own.bounds else "unknown" for n in names
            )
            rows.append([printable(str(key)), f"{own.rows:,}", *bounds])
        level = outward(self.confidence, down=True)
        return ["", f"Separately, with {level} confidence in all of these together:", table(rows)]

    def _with(self, **changes: Any) -> Certificate:
        copy = object.__new__(Certificate)
        copy.__dict__.update(self.__dict__, **changes)
        return copy

    def _naming(self, labels: Sequence[Any], of_lists: bool = False) -> Certificate:
        """A copy that says which of two classes is positive, or that the answers are lists."""
        if of_lists:
            return self._with(_of_lists=True)
        is_binary = len(labels) == 2 and self.each != "class"
        return self._with(_positive=labels[1]) if is_binary else self

    @classmethod
    def _read(cls, fields: Fields) -> Certificate:
        def segment(own: Fields) -> tuple[Any, Certificate]:
            return own.maybe("segment", checks.label), cls._read(own)

        scope = fields.maybe("each", text)
        if scope is not None and scope not in _SCOPES:
            raise unknown("value of the certificate's each", scope, _SCOPES)
        return cls(
            fields.take("confidence", checks.open_share),
            fields.take("bounds", record(_bounds)),
            fields.take("rows", checks.whole),
            groups=fields.maybe("groups", checks.whole),
            each=scope,
            by=dict(fields.maybe("by", each(record(segment))) or ()),
        )


def seal_of(content: Mapping[str, Any]) -> str:
    """A digest of what decides in a rule file. It shows a slip, and is no signature."""

    def deciding(value: Any) -> Any:
        if isinstance(value, Mapping):
            return {key: deciding(inner) for key, inner in value.items() if key not in _NO_BEARING}
        return [*map(deciding, value)] if isinstance(value, list | tuple) else value

    converts = content["fitted"].get("predicted") is not None
    written = json.dumps([deciding(content), converts], sort_keys=True)
    return hashlib.sha256(written.encode()).hexdigest()[:16]


def _converts(rule: Any) -> bool:
    """Whether a rule reads the probability of a predicted class. Equal rules may differ in it."""
    return rule._record.predicted is not None


def _bounds(fields: Fields) -> dict[str, float]:
    bounds = {name: fields.maybe(name, checks.share) for name in CLAIMS}
    return {name: bound for name, bound in bounds.items() if bound is not None}


def outward(share: float, down: bool) -> str:
    """A bound as a percentage, rounded so that it never claims more than was shown."""
    exact = Decimal(repr(share)) * 100
    rounding = ROUND_FLOOR if down else ROUND_CEILING
    if len(exact.normalize().as_tuple().digits) > 6:  # computed, rather than typed
        digits = 3 if exact < 99 else max(3, 3 - (100 - exact).adjusted())
        exact = Context(digits, rounding).plus(exact)
    return f"{exact.normalize():f}%"
