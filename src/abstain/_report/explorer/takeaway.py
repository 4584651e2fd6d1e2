"""The rule file and the `abstain fit` line of a rule that was chosen on the page.

The file is built afresh, so that it has nothing of the saved rule's certificate. A slot, which is
a NUL and a name, stands for each value that the page fills in.
"""

from __future__ import annotations

import json
import os
import shlex
from collections.abc import Sequence
from typing import Any

from abstain._errors import InputError
from abstain._io.frames import opened
from abstain._report.explorer.controls import Controls
from abstain._report.explorer.groups import Part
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


def rule_file(controls: Controls, parts: Sequence[Part]) -> str | None:
    """The file's text with its slots; `None` if the labels cannot be saved."""
    rows = controls.evidence.rows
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
        content = controls.content(parts, record)
    except InputError:
        return None
    content["fitted"] |= {name: f"\0{name}" for name in controls.fitted_slots}
    return json.dumps(content, indent=2) + "\n"


def file_name(path: str) -> str:
    """A path's last part, which says nothing of its folders or of a key in an address."""
    if "://" in path:
        path = path.partition("?")[0]
    return os.path.basename(os.path.normpath(path))


def command(controls: Controls, data: Any, weights: dict[str, Any]) -> str:
    """The command up to its goal. What has no name in the report gets one in capitals."""
    rows = controls.evidence.rows
    with opened(data) as table:
        source = table.command_words() if table else []
    for at, before in enumerate(["--labels", *source[:-1]] if source else ()):
        if before == "--labels":  # the word after it is a path, as the first is
            source[at] = file_name(source[at])
    words = ["abstain", "fit", *(source or ["FILE"])]
    words += ["--label", *(rows.label_columns or ["LABEL"])]
    words += controls.flags()
    for flag, name in (("--weight", "sample_weight"), ("--label-weight", "label_weight")):
        column = weights[name]
        if column is not None:
            words += [flag, column if isinstance(column, str) else name.upper()]
    if rows.groups is not None:
        words += ["--groups", rows.category_columns.get("groups", "GROUPS")]
    if rows.prevalence is not None:
        words += ["--prevalence", repr(rows.prevalence)]
    return shlex.join(words)
