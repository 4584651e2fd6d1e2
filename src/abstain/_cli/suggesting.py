"""Columns to put in a suggested command. None is ever used unless the user types it."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Mapping, Sequence
from itertools import islice
from statistics import fmean
from typing import Any

from abstain._io.columns import spelling
from abstain._io.files.values.cells import is_blank, is_word, number_in, text_of
from abstain._io.nested import alone

Samples = Mapping[str, Sequence[Any]]
"""The first cells of each column, row for row."""

_TRUTH = re.compile(
    r"(truth|actual|outcome|diagnosis|correct|(?<![a-z])right)\d*$"
    r"|(^|\.)(y\W?_?)?(y|true|actual|target|obs|observed|gold|class)([\W_]?(label|class|y))?s?$"
)
_LABEL = re.compile(r"labels?$")
_PREDICTION = re.compile(r"pred|guess|y_?hat|decision|forecast|estimat|prob|score|confid|^out\.")
_SCORE = re.compile(r"score|prob|risk|conf|pred|logit|(^|\.)p($|[\W\d_])")
_NEGATIVE = re.compile(r"(?<![a-z])(false|no|not|neg\w*)(?![a-z])|(?<!\d)(0|-1)(\.0)?(?![\d.])")
_POSITIVE = re.compile(r"(?<![a-z])(true|yes|pos\w*)(?![a-z])|(?<![\d-])1(\.0)?(?![\d.])")
_END = re.compile(r"(?<=[._])[^._\[\]]+$|\d+(?=]?$)")
_MOST_COLUMNS = 40
_USUAL = ({"0", "1"}, {"-1", "1"}, {"false", "true"})


def likely_label(samples: Samples) -> str:
    """The column that is named like the truth, and does not look like a model's output.

    Its cells cannot tell a label from a feature, since a score goes with either.
    """
    others = {n: cells for n, cells in samples.items() if not _PREDICTION.search(n.lower())}
    scores = {
        name: _numbers(cells)
        for name, cells in islice(samples.items(), _MOST_COLUMNS)
        if _is_continuous(cells)
    }
    discrete = [name for name, cells in others.items() if not _is_continuous(cells)]
    imperfect = [name for name in discrete if not _is_predicted(name, samples[name], scores)]
    for pattern, names in ((_TRUTH, imperfect), (_LABEL, imperfect), (_TRUTH, discrete)):
        named = [name for name in names if pattern.search(name.lower())]
        if named:
            return max(named, key=lambda name: len(_classes(samples[name])) == 2)
    return "COLUMN"


def reading_of(label: str, score: str, samples: Samples) -> dict[str, list[str]]:
    """The flags that a fit needs if the score is the confidence in a column of predictions."""
    classes = _classes(samples.get(label, ())).keys()
    for name, cells in samples.items():
        if name == label or "pred" not in name.lower() or len(classes & _classes(cells).keys()) < 2:
            continue
        if len(classes) > 2 and (label + name).isidentifier():
            return {"label": [f"{label} == {name}"], "kind": ["gate"]}
        if all(x is None or 0.5 <= x <= 1 for x in _numbers(samples.get(score, ()))):
            return {"predicted": [name]}
    return {}


def _is_predicted(name: str, cells: Sequence[Any], scores: Samples) -> bool:
    """Whether a column is a probability cut at a half, or the class that `score` is sure of."""
    labels = [spelling(text_of(cell)) for cell in cells]
    if len({*labels}) != 2:
        return False
    for other, numbers in scores.items():
        pairs = [(x, y) for x, y in zip(numbers, labels, strict=False) if x is not None]
        if not pairs or not all(0 <= x <= 1 for x, _ in pairs):
            continue
        sides = {(x > 0.5, y) for x, y in pairs if x != 0.5}
        if len(sides) == len({above for above, _ in sides}) == 2:
            return True
        if other == name.removesuffix("label") + "score" and min(pairs)[0] >= 0.5:
            return True
    return False


def likely_score(samples: Samples, labels: Sequence[Any]) -> str:
    """The column that most looks like a score for the positive one of `labels`."""
    positive = next((max(pair) for pair in _USUAL if {*_classes(labels)} == pair), None)

    def merit(name: str) -> tuple[bool, ...]:
        numbers = [x for x in _numbers(samples[name]) if x is not None]
        lower = _with_its_class(name, samples).lower()
        return (
            not all(x.is_integer() for x in numbers),
            bool(_SCORE.search(lower)),
            not _NEGATIVE.search(lower),
            all(0 <= x <= 1 for x in numbers),
            bool(_POSITIVE.search(lower)),
            positive is not None and _favoured(samples[name], labels) == positive,
        )

    names = [name for name, cells in samples.items() if any(x is not None for x in _numbers(cells))]
    return max(names, key=merit, default="COLUMN")


def likely_scores(samples: Samples) -> list[str]:
    """A pattern for the most columns of fractions that differ only in their ends, or else each."""
    names = [name for name, cells in samples.items() if _is_continuous(cells)]
    patterns = Counter(_END.sub("*", name) for name in names if _END.search(name))
    best = [pattern for pattern, count in patterns.most_common(1) if count > 1]
    return best or names[:_MOST_COLUMNS] or ["COLUMN"]


def has_many_classes(samples: Samples) -> bool:
    """Whether the columns of fractions are more than two, and add up to 1 in every row."""
    columns = [_numbers(cells) for cells in samples.values() if _is_continuous(cells)]
    totals = (sum(filter(None, row)) for row in zip(*columns, strict=False))
    return len(columns) > 2 and all(abs(total - 1) < 0.02 for total in totals if total)


def score_of(label: str, samples: Samples) -> str:
    """The likeliest score that is named after a label, as `p_hate` is after `hate`."""
    stem = re.sub(r"[\W_](right|correct|label)$", "", label)
    own = re.compile(rf"(?<![^\W_]){re.escape(stem)}(?![^\W_])")
    return likely_score({name: cells for name, cells in samples.items() if own.search(name)}, [])


def _with_its_class(name: str, samples: Samples) -> str:
    """`probs[0].prob` as `probs[yes].prob`, where `probs[0].label` is always yes."""
    element = re.fullmatch(r"(.*)\[\d+\](\.\w+)", name)
    if element:
        for other, cells in samples.items():
            is_beside = other != name and other.startswith(name[: element.start(2) + 1])
            if is_beside and len(_classes(cells)) == 1:
                return f"{element[1]}[{next(iter(_classes(cells)))}]{element[2]}"
    return name


def likely_positive(scores: Sequence[Any], labels: Sequence[Any]) -> str | None:
    """The label that the score speaks for, where two labels follow no convention."""
    classes = _classes(labels)
    if len(classes) != 2 or {*classes} in _USUAL:
        return None
    return classes.get(_favoured(scores, labels) or "")


def _favoured(scores: Sequence[Any], labels: Sequence[Any]) -> str | None:
    """The spelling of the label whose rows have the highest mean score."""
    groups: dict[str, list[float]] = {}
    for score, label in zip(_numbers(scores), labels, strict=False):
        if score is not None and abs(score) < 1e300 and not is_blank(label):
            groups.setdefault(spelling(text_of(label)), []).append(score)
    return max(groups, key=lambda label: fmean(groups[label]), default=None)


def _classes(cells: Sequence[Any]) -> dict[str, str]:
    texts = (text_of(cell).strip() for cell in cells if not is_blank(cell))
    return {spelling(text): text for text in texts}


def _numbers(cells: Sequence[Any]) -> list[float | None]:
    """Each cell's number; none at all if the column is mostly words."""
    texts = [text_of(alone(cell)) for cell in cells]
    if 2 * sum(map(is_word, texts)) > len(texts):
        return []
    return [number_in(text, "," if number_in(text, ".") is None else ".") for text in texts]


def _is_continuous(cells: Sequence[Any]) -> bool:
    return len({x for x in _numbers(cells) if x is not None and not x.is_integer()}) > 1
