"""The words of the `abstain fit` command that fits a saved rule again, for the same goal."""

from __future__ import annotations

from dataclasses import fields
from typing import Any

from abstain._cli.options import GOAL_FLAGS
from abstain._fit.options import flag_of
from abstain._fit.problem import Kind
from abstain._kinds import KINDS
from abstain._rules.rule import Rule
from abstain._text import csv_line

_ASKED_FOR = ("bagged", "randomized", "expected_cost")
"""The methods that a fit never chooses by itself."""


def refit_words(
    rule: Rule, pos_label: str | None, has_unscored: bool, room: float | None = None
) -> list[str] | None:
    """The flags for its kind and its goal; `None` if it has no goal that flags can state.

    Costs alone get a budget of `room`, the share of the rows that a full queue could take.
    """
    saved = rule.to_dict()
    goal = saved["fitted"] and saved["fitted"]["goal"]
    stated = goal and (goal | goal.get("costs", {}))
    if not stated or "matrix" in stated:
        return None
    member = getattr(rule, "default", rule)  # segments are all of their default's kind
    width = len(rule.score_columns)
    kinds = [kind for kind in KINDS.values() if type(member) in kind.rules]
    kind = next((each for each in kinds if each.several_scores == (width > 1)), kinds[0])
    options = {each.name for each in fields(kind)}
    by_column = {
        "lower_is_positive": [view.lower_is_positive for view in member._models()],
        "graded": rule._record.graded,
        "routed": saved.get("routed", ()),
    }
    if any(len(set(each)) > 1 for each in by_column.values()):  # a flag is for every column
        return None
    flags: dict[str, Any] = {"--kind": None if kind.name == "window" else kind.name}
    flags |= _own_flags(kind, member)
    flags |= {flag_of(name): any(each) for name, each in by_column.items() if name in options}
    if "pos_label" in options and not any(rule._record.graded):
        flags["--positive"] = str(pos_label or rule._judging.classes[-1])
    flags |= {
        "--by": rule._reads.by,
        "--abstain-unscored": has_unscored and "abstain_unscored" in kind.also_takes,
        "--prevalence": rule._record.prevalence,
        "--method": rule.method if rule.method in _ASKED_FOR else None,
    }
    flags |= {flag: stated.get(name) for name, flag in GOAL_FLAGS.items()}
    if goal["kind"] == "target":  # `error` is the name of a limit and of a cost
        flags["--max-error"] = goal.get("error")
        flags["--error-cost"] = goal.get("costs", {}).get("error")
    if room and goal["kind"] == "costs" and kind.name != "shortlist":  # which takes no budget
        flags["--budget"] = f"{100 * room:.3g}%"
    return [word for flag, value in flags.items() for word in words_for(flag, value)]


def words_for(flag: str, value: Any) -> list[str]:
    """A flag with its value, once for each if there are several."""
    if isinstance(value, list | tuple):
        return [word for each in value for word in words_for(flag, each)]
    if value is None or value is False:
        return []
    if value is True:
        return [flag]
    return [flag, str(value)]


def _own_flags(kind: type[Kind], rule: Rule) -> dict[str, Any]:
    """The kind's own options. A rule's file holds most of them under the same name."""
    saved = rule.to_dict()
    saved["classes"] = csv_line(rule.labels)
    saved["stage_costs"] = getattr(rule, "stage_costs", None)
    saved["per_class"] = len(set(saved.get("thresholds") or ())) > 1
    return {
        flag_of(each.name): saved[each.name]
        for each in fields(kind)
        if (each.metadata or each.name in ("classes", "per_class"))
        and saved.get(each.name)
        and saved[each.name] != each.default
    }
