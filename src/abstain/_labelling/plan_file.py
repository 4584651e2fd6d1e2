"""A plan as JSON. It holds the candidates too, so that a later release tests the same ones."""

from __future__ import annotations

import base64
import hashlib
import json
import os
from dataclasses import replace
from typing import Any, cast

import numpy as np

from abstain._errors import InputError
from abstain._goals import checks
from abstain._goals.limits import Target
from abstain._labelling.candidates import Candidates
from abstain._labelling.pool import Bounds, Pool
from abstain._labelling.state import State
from abstain._labelling.walk import UNKNOWABLE, UNTOLD, Walk
from abstain._migrations import PLAN_STEPS, upgraded_file
from abstain._rules.kinds.window import checked_labels
from abstain._rules.saving.fields import Fields, boolean, bound, bound_to_json, each, record, text
from abstain._rules.saving.goal_format import goal_to_dict, read_goal
from abstain._types import Ints

FORMAT = 1
_TOLD = {"negative_rows": 0, "positive_rows": 1, "unknowable_rows": UNKNOWABLE}


def plan_text(state: State) -> str:
    """The file's content, with a key on each line."""
    walks = {
        walk.limit.name: {
            "lower": [bound_to_json(bounds.lower) for bounds in walk.candidates.bounds],
            "upper": [bound_to_json(bounds.upper) for bounds in walk.candidates.bounds],
            "horizon": walk.candidates.horizon,
        }
        for walk in state.walks
    }
    content = {
        "labelling_format": FORMAT,
        "goal": goal_to_dict(state.goal),
        "kind": state.kind,
        "max_labels": state.max_labels,
        "labels": [checks.label("A label", label) for label in state.labels],
        "lower_is_positive": state.pool.lower_is_positive,
        "random_state": state.pool.seed,
        "score_column": state.score_column,
        "pool_digest": state.pool_digest,
        **{key: (state.classes == code).nonzero()[0].tolist() for key, code in _TOLD.items()},
        "pilot_rows": state.pilot.tolist(),
        "candidates": walks or None,
        "scores": base64.b64encode(state.pool.scores.astype("<f8").tobytes()).decode(),
    }
    content["seal"] = _seal(content)
    lines = (f'  "{key}": {json.dumps(value, allow_nan=False)}' for key, value in content.items())
    return "{\n" + ",\n".join(lines) + "\n}\n"


def plan_in(written: str) -> State:
    content = json.loads(written)
    state = record(_state)("", upgraded_file(content, PLAN_STEPS))
    if content["seal"] != _seal(content):
        raise InputError("it was edited, and a certificate holds only for an unchanged plan.")
    return state


def load_plan(path: str | os.PathLike[str]) -> State:
    try:
        with open(path, encoding="utf-8-sig") as file:
            return plan_in(file.read())
    except (OSError, ValueError, RecursionError) as error:
        reason = error.strerror if isinstance(error, OSError) else str(error).removesuffix(".")
        raise InputError(f"Cannot load the labelling plan {os.fspath(path)}: {reason}.") from None


def _seal(content: dict[str, Any]) -> str:
    """A digest of all but the labels. It shows a slip, and is no signature."""
    fixed = {key: value for key, value in content.items() if key not in ("seal", *_TOLD)}
    return hashlib.sha256(json.dumps(fixed, sort_keys=True).encode()).hexdigest()[:16]


def _state(fields: Fields) -> State:
    version = fields.take("labelling_format", checks.whole)
    if version > FORMAT:
        raise InputError(f"it has format {version}, and this release reads {FORMAT}. Upgrade it.")
    fields.take("seal", text)
    pool = Pool(
        np.frombuffer(base64.b64decode(fields.take("scores", text), validate=True), "<f8"),
        fields.take("lower_is_positive", boolean),
        fields.take("random_state", checks.whole),
    )
    classes = np.full(len(pool), UNTOLD, np.int8)
    for key, code in _TOLD.items():
        classes[_rows(fields, key, pool)] = code
    state = State(
        pool,
        cast(Target, fields.take("goal", read_goal)),
        fields.take("kind", text),
        fields.take("max_labels", checks.whole),
        checked_labels(fields.take("labels", each(checks.label)), 2),
        fields.maybe("score_column", text),
        classes,
        _rows(fields, "pilot_rows", pool),
        pool_digest=fields.maybe("pool_digest", text),
    )
    limits = state.limits

    def walks(own: Fields) -> tuple[Walk, ...]:
        found = [own.take(limit.name, record(_candidates)) for limit in limits]
        if any(candidates.horizon > len(pool) for candidates in found):
            raise InputError("a horizon is longer than the pool.")
        return tuple(Walk(pool, *pair) for pair in zip(limits, found, strict=True))

    state = replace(state, walks=fields.maybe("candidates", record(walks)) or ())
    if not np.isin(state.pilot, pool.untested).all() or not (state.walks or len(state.pilot)):
        raise InputError("its pilot_rows do not belong to its scores and its random_state.")
    return state


def _rows(fields: Fields, key: str, pool: Pool) -> Ints:
    rows = fields.take(key, each(checks.whole))
    if max(rows, default=-1) >= len(pool):
        raise InputError(f"{key} has row {max(rows)}, but there are {len(pool):,} scores.")
    return np.array(rows, np.intp)


def _candidates(fields: Fields) -> Candidates:
    lower, upper = (fields.take(side, each(bound)) for side in ("lower", "upper"))
    if not 0 < len(lower) == len(upper):
        raise InputError("each candidate needs a lower and an upper bound.")
    horizon = fields.take("horizon", lambda path, value: checks.whole(path, value, 1))
    return Candidates(tuple(map(Bounds, lower, upper)), horizon)
