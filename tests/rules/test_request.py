"""The short ways of deciding one request give what the general way gives for a batch."""

import warnings

import numpy as np
import pandas as pd
import pytest

from abstain import ClassGates, InputError, Segments, Window
from abstain._backends.ops import ArrayOps, RowOps
from abstain._backends.pieces import Line, Pieces
from abstain._rules.deciding.request import plain_cases
from tests.rules import examples

pytestmark = pytest.mark.filterwarnings("ignore:Rows with a missing, negative")
ODD = [np.nan, np.inf, -np.inf, 0.0, 1.0, -1.0, 5e-324, 1e308]


def outcome(decisions):
    return decisions.to_list(), decisions.guess.to_list(), decisions.priority.tolist()


def as_columns(row):
    return {name: [value] for name, value in row.items()}


def one_by_one(requests):
    each = [*map(outcome, requests)]
    return tuple([one[part][0] for one in each] for part in range(3))


@pytest.mark.parametrize(
    "name", [name for name, rule in examples.fitted().items() if not rule._reads.categories]
)
@pytest.mark.parametrize("wrap", [dict, as_columns, lambda row: pd.DataFrame([row | {"id": "x"}])])
def test_a_record_is_decided_as_its_row_of_a_frame_is(name, wrap):
    rule, rng = examples.fitted()[name]._with(scales=()), np.random.default_rng(0)
    frame = pd.DataFrame(examples.rows(40, seed=3))[[*rule.score_columns, "amount"]]
    frame = frame.mask(rng.random(frame.shape) < 0.15, rng.choice(ODD, frame.shape))
    records = [wrap(row) for row in frame.to_dict("records")]
    assert plain_cases(rule._finder, None, records[0]) is not None
    requests, batch = [rule.decide(data=record) for record in records], rule.decide(data=frame)
    assert one_by_one(requests) == outcome(batch)
    assert sum(request.missing for request in requests) == batch.missing


@pytest.mark.parametrize("amount", [np.nan, -5, np.inf, 1e200, 5])
def test_a_record_without_a_usable_cost_is_warned_of(amount):
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        examples.fitted()["expected_cost"].decide({"a": 0.5, "amount": amount})
    assert len(caught) == (amount != 5)


def test_the_pieces_are_looked_up_as_they_are_tried_in_turn():
    pieces = Pieces([0, 0.5, 1], [Line(7), Line(1, 0.5, 3), Line(2, 1, -1), Line(9)])
    scores = np.concatenate([ODD, *(np.nextafter(pieces.ends, s) for s in (-1, pieces.ends, 2))])
    with np.errstate(all="ignore"):
        holds = [*(scores < end for end in pieces.ends), True]
        tried = np.select(holds, [line.at(scores) for line in pieces.lines])
        assert pieces.at(ArrayOps(), scores).tolist() == tried.tolist()
    assert [pieces.at(RowOps(), score) for score in scores.tolist()] == tried.tolist()


@pytest.mark.parametrize("size", [2, 5, 37, 300])
@pytest.mark.parametrize("gate_on", ["probability", "margin", "entropy"])
def test_one_row_of_many_classes_is_decided_as_in_a_batch(size, gate_on):
    rng = np.random.default_rng(size)
    proba = rng.dirichlet([2 / size] * size, 320)
    proba[:20] = rng.multinomial(6, proba[:20]) / 6  # so that classes tie
    proba[rng.integers(0, 40, len(ODD)), rng.integers(0, size, len(ODD))] = ODD
    thresholds = [np.inf, *rng.uniform(0.1, 1.5 if gate_on == "entropy" else 0.7, size - 1)]
    for costs in (None, rng.integers(0, 3, (size, size)).tolist())[: 1 if size > 100 else 2]:
        rule = ClassGates(thresholds, labels=range(size), gate_on=gate_on, error_costs=costs)
        batch = outcome(rule.decide(pd.DataFrame(proba)))
        assert outcome(rule.decide(proba)) == batch
        requests = (rule.decide([row.tolist()]) for row in proba[:40])
        assert one_by_one(requests) == tuple(part[:40] for part in batch)


@pytest.mark.parametrize(
    ("record", "message"),
    [({"p": "high"}, "must hold numbers"), ({"p": ["1"]}, "must hold"), ({"q": 1}, "Unknown")],
)
def test_a_record_that_is_not_plain_still_gets_its_message(record, message):
    with pytest.raises(InputError, match=message):
        Window(0, 1).decide("p", data=record)


@pytest.mark.filterwarnings("ignore:Rows of a new or missing segment")
@pytest.mark.parametrize("shop", ["a", " a", "A", 7, "7", 7.0, True, "", "NA", "nan", "new", None])
def test_a_record_finds_its_segment_as_a_batch_does(shop):
    keys = ["a", 7, "True", "", "NA", "nan"]
    rules = {key: Window(at, at + 1.5) for at, key in enumerate(keys)}
    rule = Segments(rules, Window(6, 8), column="shop")._with(["p"])
    for score in [*np.arange(9.0).tolist(), np.nan, np.inf]:
        record = {"p": score, "shop": shop}
        one, batch = rule.decide(record), rule.decide([record])
        assert (outcome(one), repr(one)) == (outcome(batch), repr(batch))
