"""The rule file and the `abstain fit` line of a rule that was chosen on the page.

The file is built afresh, so that it has nothing of the saved rule's certificate. A slot, which is
a NUL and a name, stands for each value that the page fills in.
"""

from __future__ import annotations

import json
import math
import os
import shlex
from collections.abc import Sequence
from typing import Any

from abstain._errors import InputError
from abstain._io.files import File
from abstain._report.evidence import Evidence
from abstain._report.explorer.groups import Part
from abstain._rows.in_memory import MemoryRows
from abstain._rules.kinds.class_gates import ClassGates
from abstain._rules.kinds.gate import constant_gate
from abstain._rules.kinds.segments import Segments
from abstain._rules.kinds.window import Window
from abstain._rules.rule import Rule
from abstain._rules.saving.record import Record

_NOTE = "This rule was chosen on a report's page, for the report's rows. It has no certificate."
_FLAGS = {
    "false_negative": "fn-cost",
    "false_positive": "fp-cost",
    "true_positive": "tp-cost",
    "true_negative": "tn-cost",
    "error": "error-cost",
    "abstain": "abstain-cost",
}


def flag_of(box: dict[str, Any]) -> str:
    """The flag of `abstain fit` that says what a box does."""
    name = _FLAGS.get(box["key"], box["key"])
    if "limit" in box:
        name = f"{'min' if box['floor'] else 'max'}-{box['limit']}"
    return f"--{name.replace('_', '-')}"


def rule_file(evidence: Evidence, parts: Sequence[Part]) -> str | None:
    """The file's text with its slots; `None` if the labels cannot be saved."""
    rows, saved = evidence.rows, evidence.rule
    record = Record(
        label_columns=rows.label_columns,
        rows=len(rows),
        weighted=rows.has_own_weights,
        prevalence=rows.prevalence,
        notes=(_NOTE,),
        predicted=rows.predicted,
        graded=rows.graded,
    )
    try:
        content = _content(evidence, saved, parts, record)
    except InputError:
        return None
    content["fitted"] |= {"goal": "\0goal", "method": "\0method"}
    if not isinstance(saved, ClassGates):
        content["fitted"]["shares"] = "\0shares"
    return json.dumps(content, indent=2) + "\n"


def _content(evidence: Evidence, saved: Rule, parts: Sequence[Part], record: Record) -> Any:
    columns = _score_columns(evidence)
    if isinstance(saved, ClassGates):
        content = saved._with(columns, record=record).to_dict()
        for at, part in enumerate(parts):
            for index in range(len(saved.labels)) if part.key is None else [part.key]:
                content["thresholds"][index] = f"\0second {at}"
        return content
    if isinstance(saved, Segments):
        return _segments(evidence, saved, parts, record)
    return _blank(evidence)._with(columns, record=record).to_dict() | _slots(evidence, 0)


def _segments(evidence: Evidence, saved: Segments, parts: Sequence[Part], record: Record) -> Any:
    """A segment that is not among the rows keeps its thresholds, as does the default."""
    blank, columns = _blank(evidence), _score_columns(evidence)

    def bare(rule: Rule) -> Rule:
        return (rule if type(rule) is type(blank) else blank)._with(columns, record=Record())

    seen = {part.key: bare(blank) for part in parts if part.key is not None}
    replaced = {id(saved._in_segment(key)) for key in seen}
    kept = {key: bare(rule) for key, rule in saved.rules.items() if id(rule) not in replaced}
    rule = Segments(seen | kept, bare(saved.default), column=_segment_column(evidence))
    content = rule._with(columns, record=record).to_dict()
    for at, part in enumerate(parts):  # the part of rows without a segment comes last
        own = content["default"] if part.key is None else content["segments"][at]["rule"]
        own |= _slots(evidence, at)
    return content


def _blank(evidence: Evidence) -> Rule:
    """The window or the gate that always abstains."""
    rule, lower = evidence.rule, evidence.view.lower_is_positive
    if evidence.is_gated:
        return constant_gate(False, lower)._with(verdicts=rule._judging.classes)
    return Window(-math.inf, math.inf, labels=rule.labels, lower_is_positive=lower)


def _slots(evidence: Evidence, part: int) -> dict[str, str]:
    first, second, single = (f"\0{name} {part}" for name in ("first", "second", "single"))
    if evidence.is_gated:
        return {"threshold": second}
    lower, upper = (second, first) if evidence.view.lower_is_positive else (first, second)
    return {"lower": lower, "upper": upper, "guess_from": single}


def _segment_column(evidence: Evidence) -> str | None:
    rule, rows = evidence.rule, evidence.rows
    assert isinstance(rule, Segments)
    assert isinstance(rows, MemoryRows)
    return rows.category_columns.get("segment") or rows.category_columns.get("by") or rule.column


def _score_columns(evidence: Evidence) -> Sequence[str]:
    columns, model = evidence.rule.score_columns, evidence.view.model
    return columns if isinstance(evidence.rule, ClassGates) else columns[model : model + 1]


def command(evidence: Evidence, parts: Sequence[Part], data: Any, weights: dict[str, Any]) -> str:
    """The command up to its goal. What has no name in the report gets one in capitals."""
    rule, rows = evidence.rule, evidence.rows
    source = getattr(data, "file", data)
    file = File(source) if isinstance(source, str | os.PathLike) else source
    words = ["abstain", "fit"]
    words += [os.fspath(file.path), *file._flags()] if isinstance(file, File) else ["FILE"]
    words += ["--label", *(rows.label_columns or ["LABEL"])]
    width = len(rule.labels) if isinstance(rule, ClassGates) else 1
    for name in _score_columns(evidence) or ["SCORE"] * width:
        words += ["--score", name]
    if isinstance(rule, ClassGates):
        words += ["--kind", "multiclass", "--classes", ",".join(map(_in_list, rule.labels))]
        words += ["--gate-on", rule.gate_on] if rule.gate_on != "probability" else []
        words += ["--per-class"] if parts[0].key is not None else []
    else:
        words += ["--kind", "gate"] if evidence.is_gated else []
        words += ["--graded"] if rows.graded else ["--positive", str(rows.classes[1])]
        words += ["--lower-is-positive"] if evidence.view.lower_is_positive else []
        if isinstance(rows, MemoryRows) and rule._reads.width == 1:
            words += ["--abstain-unscored"] if evidence.evaluation.missing else []
    if isinstance(rule, Segments):
        words += ["--by", _segment_column(evidence) or "SEGMENT"]
    for flag, name in (("--weight", "sample_weight"), ("--label-weight", "label_weight")):
        if (column := weights[name]) is not None:
            words += [flag, column if isinstance(column, str) else name.upper()]
    if rows.prevalence is not None:
        words += ["--prevalence", repr(rows.prevalence)]
    return shlex.join(words)


def _in_list(label: Any) -> str:
    text = str(label)
    is_plain = text == text.strip() and not {",", '"'} & set(text)
    return text if is_plain else '"' + text.replace('"', '""') + '"'
