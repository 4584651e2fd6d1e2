import dataclasses
import json
import pickle
import re

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from abstain import Budget, Costs, InfeasibleError, InputError, Target
from abstain._goals.parsing import MAX_LENGTH, parse
from abstain._rules.saving.goal_format import goal_to_dict, read_goal


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: Target(npv=99), "write 0.99"),
        (lambda: Budget(5), "write 0.05"),
        (lambda: Budget(None), "must be a number"),
        (lambda: Budget(True), "must be a number"),
        (lambda: Budget(np.nan), "must be a number"),
        (lambda: Budget(0.1, confidence=1), "strictly between"),
        (lambda: Target(error=0.1, confidence=0.05), "Did you mean 0.95"),
        (lambda: Costs(error=np.ones(3)), "name its column"),
        (lambda: Budget(0.1, costs=5), "must be a Costs"),
        (lambda: Target(), "at least one limit"),
        (lambda: Target(error=0.1, improvement=0.1, costs=Costs(error=2)), "error .* improvement"),
        (lambda: Target(max_abstention=0.1), "at least one limit.*use Budget"),
        (lambda: Target(error=0.1, max_abstention=30), "capacity=30"),
        (lambda: Target(overall_error=5), "write 0.05"),
        (lambda: Target(error=0.1, minimize="costs"), "Did you mean 'cost'"),
        (lambda: Target(error=0.1, minimize="cost"), "price for abstention or a limit"),
        (lambda: Target(error=0.1, minimize="cost", costs=Costs(error=1)), "price for abstention"),
        (lambda: Target(error=0.1, minimize="abstention", max_abstention=0.2), "implies"),
        (lambda: Budget(max_spend=-1), "cannot be negative"),
        (lambda: Budget(max_spend=1, confidence=0.9), "max_spend .* cannot be certified"),
        (lambda: Costs(error=-1), "cannot be negative"),
        (lambda: Costs(error="2 - 3"), "cannot be negative"),
        (lambda: Costs(error=np.inf), "finite"),
        (lambda: Costs(error="inf"), "finite"),
        (lambda: Costs(false_negative=1), "both false_negative and false_positive"),
        (lambda: Costs(error=1, false_positive=1), "either error"),
        (lambda: Costs(error=1, abstain_on_positive=1), "one class only"),
        (lambda: Costs(error=1, reviewer_error=0.1), "give abstain"),
        (lambda: Costs(error=1, true_positive=None), "must be a number"),
        (lambda: Costs.from_matrix([[0, 1], [1, 0]], [0, 1]), "2 rows of 3"),
        (lambda: Costs.from_matrix([[0, 1, 1], [1, 0, -1]], [0, 1]), r"matrix\[1\]\[2\]"),
        (lambda: Costs.from_matrix([[0, 1, 1], [1, 0, 1]], "aa"), "different labels"),
        (lambda: Costs(error="a * b"), "not linear"),
        (lambda: Costs(error="1 / a"), "not linear"),
        (lambda: Costs(error="a / 0"), "divides by zero"),
        (lambda: Costs(error="loan size"), "character 6.*backticks"),
        (lambda: Costs(error="__import__('os')"), "character 11"),
        (lambda: Costs(error="1e999 * a"), "too large"),
        (lambda: Costs(error="(" * 500 + "a"), "nests more than"),
        (lambda: Costs(error="a+" * MAX_LENGTH + "a"), "the limit is 2,000"),
    ],
)
def test_bad_goals_are_refused(make, message):
    with pytest.raises(InputError, match=message):
        make()


def test_a_misspelt_option_is_an_error():
    with pytest.raises(TypeError, match="false_negatives"):
        Costs(false_negatives=1)


@pytest.mark.parametrize(
    "goal",
    [
        Costs(error=np.float32(2), abstain=0),
        Costs.from_matrix(np.array([[0, 1, 0.5], [2, 0, 0.5]]), np.array(["a", "b"])),
        Budget(0, costs=Costs(false_negative="2*a", false_positive=1)),
        Target(error=0, npv=1, confidence=0.9),
        Target(overall_error=0.1, minimize="cost", costs=Costs(error=0, abstain=1)),
        Target(fnr=0, max_abstention=0),
        Budget(max_spend=0),
        Budget(0.1, max_spend=3),
    ],
)
def test_goals_are_frozen_values(goal):
    stored = read_goal("goal", json.loads(json.dumps(goal_to_dict(goal))))
    assert {eval(repr(goal)), pickle.loads(pickle.dumps(goal)), stored} == {goal}
    with pytest.raises(dataclasses.FrozenInstanceError):
        setattr(goal, dataclasses.fields(goal)[0].name, 1)


def test_goals_that_mean_the_same_are_equal():
    assert Target(error=0.1, minimize="abstention") == Target(error=0.1)
    assert Target(error=0.1, max_abstention=0) == Target(
        error=0.1, max_abstention=0, minimize="cost"
    )


@pytest.mark.parametrize(
    ("name", "value", "argument", "flag"),
    [
        ("sensitivity", "0.95", "Target(fnr=0.05)", "--max-fnr 5%"),
        ("recall", "99.9", "Target(fnr=0.001)", "--max-fnr 0.1%"),
        ("recall", "1", "Target(fnr=0)", "--max-fnr 0%"),
        ("specificity", "0.9", "Target(fpr=0.1)", "--max-fpr 10%"),
        ("precision", "0.8", "Target(ppv=0.8)", "--min-ppv 80%"),
    ],
)
def test_another_name_for_a_rate_is_told_the_limit_to_write(name, value, argument, flag, run):
    for key in (name, f"min_{name}"):
        with pytest.raises(InputError, match=re.escape(f"write {argument}.")):
            Target(**{key: float(value)})
        line = f"fit absent.csv --{key.replace('_', '-')} {value}"
        assert f"write {flag}." in run(line, status=2).stderr


def test_an_infeasible_error_crosses_processes_whole():
    error = InfeasibleError("no", reason="too_few_rows", best={"error": 0.1}, rows_needed=299)
    copy = pickle.loads(pickle.dumps(error))
    assert (str(copy), vars(copy)) == ("no", vars(error))


constants = st.integers(1, 9).map(str)
linear = st.recursive(
    constants | st.sampled_from(["a", "b"]),
    lambda inner: st.one_of(
        st.builds("{} {} {}".format, inner, st.sampled_from("+-"), inner),
        st.builds("({}){}{}".format, inner, st.sampled_from("*/"), constants),
        st.builds("{}*-({})".format, constants, inner),
    ),
)


@given(linear)
def test_an_expression_means_what_it_does_in_python(text):
    columns = {"a": 1.7, "b": -0.3}
    assert parse("cost", text).value(columns) == pytest.approx(eval(text, columns), abs=1e-9)


@given(st.text(min_size=1), st.sampled_from('`"'))
def test_any_column_name_can_be_quoted(name, quote):
    assert parse("cost", quote + name.replace(quote, quote * 2) + quote).terms == ((name, 1),)


@given(st.text("ab01.e+-*/() `\"'²٣\n") | st.text())
def test_any_text_is_a_finite_expression_or_an_input_error(text):
    try:
        outcome = parse("cost", text).constant
    except InputError as error:
        outcome = str(error)
    assert "at character" in outcome if isinstance(outcome, str) else np.isfinite(outcome)
