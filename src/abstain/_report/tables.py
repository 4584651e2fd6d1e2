"""The tables and the certificate, below the charts."""

from __future__ import annotations

from typing import Any

import numpy as np

from abstain._assess.figures import show
from abstain._report.evidence import Evidence
from abstain._report.summary import NAMES, clipped, goal_limits, limit_text
from abstain._rules.certificate import outward
from abstain._text import amount, percent

_MOST_CLASSES = 10
_MOST_LINES = 40


def measures(evidence: Evidence) -> list[list[str]]:
    """Each measure with its interval, beside the baseline's and any limit that the goal set."""
    result, limits = evidence.evaluation, goal_limits(evidence)
    rows = [["", "This rule", f"{percent(result.confidence)} interval", "Without review", "Goal"]]
    for name in result._measures():
        rows.append(
            [
                NAMES[name],
                show(name, getattr(result, name)),
                " to ".join(show(name, end) for end in result.intervals[name] or ()),
                show(name, getattr(evidence.baseline_evaluation, name)),
                limit_text(name, limits[name]) if name in limits else "",
            ]
        )
    return rows if any(row[-1] for row in rows[1:]) else [row[:-1] for row in rows]


def counts(evidence: Evidence) -> list[list[str]]:
    """Cases by class and action. Many classes get a line each, the most reviewed first."""
    rule, table = evidence.rule, evidence.evaluation.counts
    names, header = rule._judging.class_names(), [*rule._action_names()[:-1], "review"]
    if len(names) > _MOST_CLASSES:
        wrong = (table[:, :-1] * rule._judging.wrong).sum(axis=1)
        table = np.column_stack([table.diagonal(), wrong, table[:, -1]])
        order = np.argsort(-table[:, -1], kind="stable")
        header, names, table = ["right", "wrong", "review"], [names[k] for k in order], table[order]
        if len(names) > _MOST_LINES:
            names[_MOST_LINES:] = [f"{len(names) - _MOST_LINES:,} other classes"]
            table = np.vstack([table[:_MOST_LINES], table[_MOST_LINES:].sum(axis=0)])
    body = ([clipped(name), *map(amount, row)] for name, row in zip(names, table, strict=True))
    return [["", *map(clipped, header)], *body]


def certificate(evidence: Evidence) -> dict[str, Any] | None:
    """The rule's certificate: its heading, its claims and its conditions."""
    issued = evidence.rule.certificate
    if issued is None:
        return None
    parts = zip(("heading", "claims", "conditions"), issued._wording(), strict=True)
    return {"level": outward(issued.confidence, down=True), **dict(parts)}
