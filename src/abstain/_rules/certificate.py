"""What is guaranteed about a rule on new rows."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

from abstain._goals import checks
from abstain._rules.fields import Fields


@dataclass(frozen=True)
class Certificate:
    """Bounds that hold together on new rows, at a level of confidence."""

    confidence: float

    def to_dict(self) -> dict[str, Any]:
        """The certificate as JSON values."""
        return {"confidence": self.confidence}

    @classmethod
    def _read(cls, fields: Fields) -> Certificate:
        return cls(fields.take("confidence", checks.open_share))
