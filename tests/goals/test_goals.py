import dataclasses
import pickle

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from abstain import Budget, Costs, InfeasibleError, InputError, Target
from abstain._goals.expression import MAX_LENGTH, parse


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
    ],
)
def test_goals_are_frozen_values(goal):
    assert {eval(repr(goal)), pickle.loads(pickle.dumps(goal))} == {goal}
    with pytest.raises(dataclasses.FrozenInstanceError):
        setattr(goal, dataclasses.fields(goal)[0].name, 1)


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
