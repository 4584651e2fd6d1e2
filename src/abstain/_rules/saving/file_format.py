"""Reading a rule file."""

from __future__ import annotations

import json
import math
import os
import re
from collections.abc import Mapping
from dataclasses import replace
from typing import Any, NoReturn

from abstain._errors import InputError, shown, unknown, warn
from abstain._goals import checks
from abstain._io.printed import unrepeated
from abstain._migrations import RULE_FILE_STEPS, upgraded_file
from abstain._rules.rule import FORMAT, Rule
from abstain._rules.saving.certificate import seal_of
from abstain._rules.saving.fields import Fields, each, record, text
from abstain._rules.saving.record import EXACT_DIGITS, Record

MAX_BYTES = 16 * 2**20
MAX_NESTING = 20
_EDITED = (
    "This rule was edited after it was certified, so its certificate no longer applies and is left "
    "out. Use certify on fresh labelled rows to get a new one."
)


def read_rule(path: str | os.PathLike[str], classes: Mapping[str, type[Rule]]) -> Rule:
    """The rule in a file, given the class for each value of its `kind`."""
    if not isinstance(path, str | os.PathLike):
        raise InputError(f"load takes the path of a rule file, not {shown(path)}.")
    try:
        with open(path, "rb") as file:
            content = file.read(MAX_BYTES + 1)
        return rule_from(_parsed(content), classes)
    except (OSError, InputError) as error:
        reason = f"{error.strerror}." if isinstance(error, OSError) else error
        raise InputError(f"Cannot load the rule file {os.fspath(path)}: {reason}") from None


def rule_from(stored: Any, classes: Mapping[str, type[Rule]]) -> Rule:
    """The rule whose `to_dict` gave `stored`, in this release or an earlier one."""
    fields = Fields("", upgraded_file(stored, RULE_FILE_STEPS))
    version = fields.take("format", lambda path, value: checks.whole(path, value, 1))
    if version > FORMAT:
        raise InputError(
            f"it has format {version}, and this release reads up to {FORMAT}. Upgrade abstain."
        )
    kind = fields.take("kind", text)
    if kind not in classes:
        raise unknown("kind of rule", kind, classes)
    labels = fields.take("labels", each(checks.label))
    rule = classes[kind]._from_fields(fields, labels)
    columns = fields.maybe("score_columns", each(text)) or ()
    fitted, seal = fields.maybe("fitted", record(_with_seal)) or (Record(), None)
    fields.done()
    for key, found, right in (
        ("labels", labels, len(rule.labels)),
        ("score_columns", columns, rule._reads.width),
        ("fitted.scales", fitted.scales if len(fitted.scales) > 1 else (), rule._reads.width),
        ("fitted.shares", fitted.shares, len(rule._answers) + 1),
    ):
        if found and len(found) != right:
            raise InputError(f"{key} has {len(found)} entries, but this rule needs {right}.")
    if fitted.predicted is not None and not rule._judging.sides:
        raise InputError(
            f"fitted.predicted is {shown(fitted.predicted)}, but it is only for a rule that "
            "answers one of two classes. Set it to null."
        )
    if fitted.certificate is None:
        return rule._with(columns, record=fitted)
    rule = rule._with(columns, record=replace(fitted, sealed=seal is not None))
    # Today's form is tried too, since a program that tidies JSON may write 1.0 as 1.
    if seal is None or seal in (seal_of(stored), seal_of(rule.to_dict())):
        return rule
    warn(_EDITED)
    return rule._with(certificate=None, shares=(), rates=(), digits=EXACT_DIGITS, notes=(_EDITED,))


def _with_seal(fields: Fields) -> tuple[Record, str | None]:
    return Record.read(fields), fields.maybe("seal", text)


def _parsed(content: bytes) -> Any:
    if len(content) > MAX_BYTES:
        raise InputError(f"it is larger than the limit of {MAX_BYTES // 2**20} MB.")
    try:
        source = content.decode(json.detect_encoding(content))
        _check_nesting(source)
        return json.loads(
            source, parse_constant=_refuse, parse_float=_finite, object_pairs_hook=unrepeated
        )
    except json.JSONDecodeError as error:
        place = f"line {error.lineno}, column {error.colno}"
        raise InputError(f"it is not valid JSON ({error.msg}, {place}).") from None
    except InputError:
        raise
    except ValueError:  # not text at all, or an integer of thousands of digits
        raise InputError("it is not valid JSON.") from None


def _check_nesting(source: str) -> None:
    depth = 0
    for token in re.finditer(r'"(?:[^"\\]++|\\.?)*+"?|[][{}]', source):
        depth += (token[0] in "[{") - (token[0] in "]}")
        if depth > MAX_NESTING:
            raise InputError(f"it nests deeper than the limit of {MAX_NESTING}.")


def _refuse(constant: str) -> NoReturn:
    raise InputError(f'{constant} is not a JSON number. Infinite bounds are "inf" and "-inf".')


def _finite(digits: str) -> float:
    number = float(digits)
    return number if math.isfinite(number) else _refuse(shown(digits))
