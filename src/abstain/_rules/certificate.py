"""What is guaranteed about a rule on new rows."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from decimal import ROUND_CEILING, ROUND_FLOOR, Context, Decimal
from textwrap import fill
from typing import Any, TypeVar

from abstain._errors import InputError
from abstain._goals import checks
from abstain._goals.limits import FLOORS
from abstain._pickles import Pickled
from abstain._rules.fields import Fields, record

R = TypeVar("R")

CLAIMS = {
    "abstention": "the rule abstains on at most {} of the rows",
    "error": "at most {} of the answers are wrong",
    "ppv": "at least {} of the positive answers are right (PPV)",
    "npv": "at least {} of the negative answers are right (NPV)",
    "fnr": "at most {} of all positives are called negative (FNR)",
    "fpr": "at most {} of all negatives are called positive (FPR)",
}
"""Every measure that can be certified, and its bound in words."""


@dataclass(frozen=True)
class Certificate(Pickled):
    """Bounds on a rule's rates on new rows, which hold together at a level of confidence.

    The chance that the rows lead to a certificate with any false bound is at most
    1 - `confidence`. The bounds are on long-run rates, which a small batch can still exceed.

    Attributes:
        confidence: The level, such as 0.95.
        bounds: The bound on each measure, by name. Those on `ppv` and `npv` are lower bounds,
            and those on `abstention`, `error`, `fnr` and `fpr` upper bounds.
        rows: How many rows the rule was tested on.
    """

    confidence: float
    bounds: Mapping[str, float] = field(hash=False)
    rows: int
    _rule: Any = field(default=None, init=False, repr=False, compare=False)

    def attach(self, rule: R) -> R:
        """A copy of the rule given to `certify`, which prints and saves with this certificate."""
        if self._rule is None or self._rule != rule:
            raise InputError("A certificate attaches only to the rule that certify made it for.")
        certificate = Certificate(self.confidence, self.bounds, self.rows)
        return rule._with(certificate=certificate)  # type: ignore[attr-defined, no-any-return]

    def to_dict(self) -> dict[str, Any]:
        """The certificate as JSON values."""
        return {"confidence": self.confidence, "bounds": dict(self.bounds), "rows": self.rows}

    def __str__(self) -> str:
        heading, claims, conditions = self._wording()
        return "\n".join([heading, *(f"  - {claim}" for claim in claims), fill(conditions, 88)])

    def _wording(self) -> tuple[str, list[str], str]:
        """The heading, the claims and the conditions."""
        claims = [
            CLAIMS[name].format(outward(x, name in FLOORS)) for name, x in self.bounds.items()
        ]
        together = " in all of these together" if len(claims) > 1 else ""
        return (
            f"Certified for new rows, with {outward(self.confidence, down=True)} "
            f"confidence{together}:",
            claims,
            f"This rests on a test on {self.rows:,} rows. They must be independent, drawn from "
            "the same population as the new rows, and not used to train the model or to choose "
            "among rules, limits or seeds. It lapses if the model or the population changes.",
        )

    @classmethod
    def _of(
        cls, rule: object, confidence: float, bounds: dict[str, float], rows: int
    ) -> Certificate:
        """A certificate that knows which rule it may be attached to."""
        certificate = cls(confidence, bounds, rows)
        certificate.__dict__["_rule"] = rule
        return certificate

    @classmethod
    def _read(cls, fields: Fields) -> Certificate:
        return cls(
            fields.take("confidence", checks.open_share),
            fields.take("bounds", record(_bounds)),
            fields.take("rows", checks.whole),
        )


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
