"""The one table of kinds. From its entry a kind gets `load`, `cross_validate` and the command."""

from __future__ import annotations

import os

from abstain._fit.cascade import CascadeKind
from abstain._fit.classes.fit import ClassesKind
from abstain._fit.ensemble.fit import EnsembleKind
from abstain._fit.gate import GateKind
from abstain._fit.multilabel import MultilabelKind
from abstain._fit.problem import Kind
from abstain._fit.shortlist import ShortlistKind
from abstain._fit.window.methods import WindowKind
from abstain._rules.kinds.segments import Segments
from abstain._rules.rule import Rule
from abstain._rules.saving.file_format import read_rule

KINDS: dict[str, type[Kind]] = {
    kind.name: kind
    for kind in (
        WindowKind,
        GateKind,
        ClassesKind,
        EnsembleKind,
        CascadeKind,
        ShortlistKind,
        MultilabelKind,
    )
}
"""Each kind of fit, by what `kind=` and `--kind` call it."""


def rule_classes() -> dict[str, type[Rule]]:
    """The rules that those fits give, by the `kind` in their files."""
    fitted = [rule for kind in KINDS.values() for rule in kind.rules]
    return {rule._kind: rule for rule in fitted} | {Segments._kind: Segments}


def load(path: str | os.PathLike[str]) -> Rule:
    """Read a rule that `Rule.save` or `abstain fit` wrote, in this or any earlier release.

    Raises:
        InputError: The file is absent, damaged, or from a later format.
    """
    return read_rule(path, rule_classes())
