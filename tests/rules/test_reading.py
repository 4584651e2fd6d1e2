"""A rule reads the columns that the user means, or says why it cannot."""

import pandas as pd
import pytest

import abstain
from abstain import InputError
from tests.rules import examples

DATA = examples.rows(50, seed=3)


def test_a_rules_own_columns_are_matched_by_name_in_any_order():
    rule = examples.fitted()["class_gates"]
    expected = rule.decide(data=DATA).to_list()
    assert rule.decide(["p2", "p0", "p1"], data=DATA).to_list() == expected
    assert rule.to_sql(["p2", "p0", "p1"], dialect="duckdb") == rule.to_sql(dialect="duckdb")
    assert rule.decide(["p0", "p1", "q"], data=DATA | {"q": DATA["p2"]}).to_list() == expected
    with pytest.raises(InputError, match="'p1' is in the place of 'p0'"):
        rule.decide(["p1", "q", "p2"], data=DATA | {"q": DATA["p0"]})


def test_a_model_that_no_decision_reads_need_not_be_there(run):
    rule = examples.fitted()["ensemble_best"]
    name = rule.score_columns[rule.models[0]]
    alone, expected = pd.DataFrame({name: DATA[name]}), rule.decide(data=DATA)
    assert rule.decide(data=alone).to_list() == expected.to_list()
    assert rule.assign(alone)["decision"].isna().tolist() == expected.abstained.tolist()
    rule.save("rule.json")
    printed = run("apply rule.json -", stdin=alone.to_csv(index=False)).stdout
    assert [x.split(",")[1] for x in printed.split()[1:]] == expected.fill("abstain").tolist()


def test_a_certificate_is_not_lent_to_another_column():
    rule = examples.fitted()["window_certified"]
    with pytest.warns(UserWarning, match="issued for 'a'. It holds for 'c' only"):
        abstain.evaluate(rule, "y", "c", data=DATA)
    with pytest.warns(UserWarning, match="issued for 'a'"):
        assert "certificate was issued for" in abstain.report(rule, "y", "c", data=DATA).html


def test_pandas_columns_in_different_orders_are_refused():
    frame, rule = pd.DataFrame(DATA), abstain.Window(0.3, 0.7, labels=("ok", "fraud"))
    with pytest.raises(InputError, match="same pandas index in different orders"):
        abstain.evaluate(rule, frame["y"], frame["a"].sort_values())


def test_a_label_given_as_its_own_score_is_refused():
    with pytest.raises(InputError, match="'y' is both the label and the score"):
        abstain.fit("y", "y", abstain.Budget(0), data={"y": [0, 1]})


@pytest.mark.filterwarnings("default::UserWarning")
def test_abstentions_for_want_of_a_cost_are_counted(run):
    rule = examples.fitted()["expected_cost"]
    rows = pd.DataFrame({"a": [0.01] * 4, "amount": [None, -50, 1, float("inf")]})
    with pytest.warns(UserWarning, match="infinite cost, which abstain: 3"):
        assert rule.decide(data=rows).to_list() == [None, None, "ok", None]
    rule.save("rule.json")
    assert "which abstain: 3" in run("apply rule.json -", stdin=rows.to_csv(index=False)).stderr


def test_every_rule_takes_row_ids_and_a_randomized_one_can_be_assigned():
    frame = pd.DataFrame(DATA).assign(id=range(50))
    for rule in examples.fitted().values():
        decided = rule.decide(data=frame, row_id="id")
        assigned = rule.assign(frame, row_id="id")["decision"]
        assert assigned.isna().tolist() == decided.abstained.tolist()
        assert assigned.dropna().tolist() == decided.fill(None)[~decided.abstained].tolist()


def test_a_column_is_not_named_by_a_number():
    with pytest.raises(InputError, match="named by text"):
        abstain.Window(0, 1).assign(pd.DataFrame([[0.1], [0.9]]), 0)
