"""What the page calls measures, classes and answers."""

from __future__ import annotations

from collections.abc import Mapping, Set
from copy import copy
from dataclasses import dataclass
from typing import Any

from abstain._assess.measures import Evaluation
from abstain._errors import InputError, listed, shown
from abstain._rules.rule import Rule
from abstain._text import printable

NAMES = {
    "cost": "Cost per case",
    "cost_per_answer": "Cost per answered case",
    "improvement": "Fall in cost per answered case",
    "spend": "Spend per case",
    "abstention": "Sent to review",
    "overall_error": "Error among all cases",
    "error": "Error among answered cases",
    "ppv": "Positive answers that are right (PPV)",
    "npv": "Negative answers that are right (NPV)",
    "fnr": "Positives called negative (FNR)",
    "fpr": "Negatives called positive (FPR)",
    "mean_length": "Classes per list",
}


def clipped(text: object, most: int = 60) -> str:
    """A user's text, cut short so that the page stays small."""
    text = "\n".join(map(printable, str(text)[: most + 1].split("\n")))
    return text if len(text) <= most else text[: most - 1] + "\N{HORIZONTAL ELLIPSIS}"


def capitalised(text: str) -> str:
    return text[:1].upper() + text[1:]


def lowered(text: str) -> str:
    return text[:1].lower() + text[1:]


@dataclass(frozen=True)
class Names:
    """The user's `class_names`, by label."""

    given: Mapping[Any, str]

    @classmethod
    def of(cls, rule: Rule, names: Any) -> Names:
        """Check the names: one for each of the rule's labels, in their order or by label."""
        if names is None:
            return cls({})
        if not has_classes(rule):
            raise InputError(
                "class_names (--class-names) does not apply to this kind of rule, which knows "
                "only whether an answer is right."
            )
        texts = []
        if isinstance(names, Mapping):
            texts = [str(names.get(label)) for label in rule.labels if label in names]
        elif hasattr(names, "__len__") and not isinstance(names, str | Set):
            texts = [*map(str, names)]
        if not len(rule.labels) == len(texts) == len(set(texts)):
            raise InputError(
                "class_names (--class-names) needs a different name for each of the labels "
                f"{listed(rule.labels)}, in that order, not {shown(names)}."
            )
        return cls(dict(zip(rule.labels, texts, strict=True)))

    def sentence(self, rule: Rule) -> str:
        """A rule in words."""
        return str((self._renamed(rule) if self.given else rule)._sentence())

    def footnotes(self, result: Evaluation, rule: Rule) -> list[str]:
        """What `evaluate` prints under a rule's result."""
        named = copy(result)
        if self.given:
            named._rule = self._renamed(rule)
            named._figures = copy(result._figures)
            object.__setattr__(named._figures, "judging", named._rule._judging)
            named.classes = tuple(self.given.get(label, label) for label in result.classes)
        return named._footnotes()

    def classes(self, rule: Rule) -> list[str]:
        """Each true class. Two that are only numbers or booleans are negative and positive."""
        judging = rule._judging
        if not has_classes(rule):
            return judging.class_names()
        if not self.given and judging.sides and set(rule.labels) <= {-1, 0, 1}:
            sides = zip(("negative", "positive"), rule.labels, strict=True)
            return [f"{side} ({label})" for side, label in sides]
        return [clipped(self.given.get(label, label)) for label in judging.classes]

    def truths(self, rule: Rule) -> list[str]:
        """The same, as the heads of a table's lines."""
        start = "truly " if has_classes(rule) else ""
        return [capitalised(start + name) for name in self.classes(rule)]

    def answers(self, rule: Rule) -> list[str]:
        """Each action but abstention."""
        if not has_classes(rule) or rule._answers != rule.labels:
            return [capitalised(clipped(name)) for name in rule._action_names()[:-1]]
        return [f"Answer {name}" for name in self.classes(rule)[: len(rule.labels)]]

    def _renamed(self, value: Any) -> Any:
        """A copy with other labels, in any rules that it holds too. It serves only for words."""
        if isinstance(value, Rule):
            named = value._with()
            vars(named).update({key: self._renamed(own) for key, own in vars(value).items()})
            vars(named)["labels"] = tuple(self.given.get(each, each) for each in value.labels)
            return named
        if type(value) in (tuple, list):
            return tuple(map(self._renamed, value))
        if isinstance(value, Mapping):
            return {key: self._renamed(own) for key, own in value.items()}
        return value


def has_classes(rule: Rule) -> bool:
    """Whether the rule answers with a class, where a gate passes on a model's answer."""
    return bool(rule._judging.named_classes)
