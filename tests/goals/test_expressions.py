"""The language that names a column, as properties of its parser."""

import re

import pytest
from hypothesis import assume, given
from hypothesis import strategies as st

from abstain import InputError
from abstain._backends.formulas import as_formula, remembered, remembered_name
from abstain._goals.expression import Exact, Field, Formula
from abstain._goals.parsing import parse
from abstain._io.frames import FrameTable

names = st.text(min_size=1, max_size=6) | st.sampled_from(["a", "a.b", "inf", "1", "(a - b)", "`"])
fields = st.builds(Field, names, st.lists(names | st.integers(0, 99), max_size=3).map(tuple))
factors = st.floats(-1e9, 1e9).filter(bool) | st.sampled_from([1.0, -1.0])
formulas = st.builds(
    lambda terms, constant: Formula(tuple(terms.items()), constant),
    st.dictionaries(fields, factors, min_size=1, max_size=3),
    factors | st.just(0.0),
)


@given(formulas)
def test_a_formula_reads_back_from_its_text(formula):
    assert as_formula(formula.written) == formula
    plain = formula.field is not None and remembered_name(formula) == formula.field.column
    assert remembered(remembered_name(formula)) == (None if plain else formula)


@given(names)
def test_a_column_of_exactly_that_name_wins(name):
    table = FrameTable({"a": [1.0], "b": [2.0], name: [7.0]})
    own = table.resolve(name)
    assert table.read([own]).numbers[own].tolist() == [7]
    assert table.resolve(own) == own


@pytest.mark.parametrize("name", ["a - b", "a[0]", "a.b", "a == b", "2*a", "(a - b)"])
def test_a_column_wins_over_the_expression_that_it_spells(name):
    table = FrameTable({"a": [1.0], "b": [2.0], name: [7.0]})
    assert table.read([name]).numbers[name].tolist() == [7]


@given(st.text("abr01.e+-*/()[] `\"'=<>!²\n", max_size=12) | st.text())
@pytest.mark.filterwarnings("ignore::UserWarning")
def test_any_text_is_read_or_refused(text):
    table = FrameTable({"a": [1.0, 2.0], "b": [[1, 2], [3]], "r": [{"a": 1}, None], "1": [0, 1]})
    try:
        own = table.resolve(text)
        labels = table.read([], [text, own]).labels
    except InputError:
        return
    assert labels[text].values == labels[own].values
    assert labels[text].codes.tolist() == labels[own].codes.tolist()


sums = st.recursive(
    st.sampled_from(["a", "b[1]", "b[0]", "r.x"]),
    lambda inner: st.one_of(
        st.builds("({} {} {})".format, inner, st.sampled_from("+-"), inner | st.integers(0, 9)),
        st.builds("{}{}{}".format, inner, st.sampled_from("*/"), st.integers(1, 9)),
        st.builds("-{}".format, inner),
    ),
    max_leaves=6,
)


@given(sums)
def test_a_name_means_what_it_does_in_python(text):
    text += " + other"
    table = FrameTable({"a": [1.7], "b": [[-0.3, 4.0]], "r": [{"x": 9.5}], "other": [0.25]})
    record = type("Record", (), {"x": 9.5})
    expected = eval(text, {"a": 1.7, "b": [-0.3, 4.0], "r": record, "other": 0.25})
    assert table.read([text]).numbers[text][0] == pytest.approx(expected, abs=1e-9)


anything = st.recursive(
    st.sampled_from(["a", "b[1]", "r.x", "min(b)", "`true`"]),
    lambda inner: st.one_of(
        st.builds("{} {} {}".format, inner, st.sampled_from("+-*/"), inner | st.integers(1, 3)),
        st.builds("{} {} {}".format, st.integers(1, 3), st.sampled_from("-*/"), inner),
        st.builds("({} {} {})".format, inner, st.sampled_from(["<", ">=", "=="]), inner),
        st.builds("{}({})".format, st.sampled_from(["-", "", "abs"]), inner),
        st.builds("{}({}, {})".format, st.sampled_from(["min", "max"]), inner, inner),
    ),
    max_leaves=5,
)


@given(anything)
def test_any_form_is_remembered_as_itself_and_means_what_it_does_in_python(text):
    text += " + other"
    row = {"a": 2.0, "b": [-0.5, 4.0], "r": {"x": 8.0}, "true": 0.125, "other": 0.25}
    table = FrameTable({name: [cell] for name, cell in row.items()})
    try:
        name = table.resolve(text)
        expected = eval(text.replace("`", ""), row | {"r": type("Record", (), row["r"])})
    except ZeroDivisionError:
        return
    except InputError as error:
        assume(not re.search("too deep|by zero|compares no column", str(error)))
        raise
    assert remembered(name) == table.meaning(text)
    assert table.read([name]).numbers[name][0] == pytest.approx(expected)


def test_the_longest_sum_is_read():
    text = "+".join("a" * 1000)
    assert FrameTable({"a": [1.0]}).read([text]).numbers[text].tolist() == [1000]


def test_a_column_may_be_a_word_of_python_or_have_spaces_beside_a_comparison():
    table = FrameTable({"class": [1, 2], "is it?": [1, 0], "age>65": [0, 2], "None": [1, 1]})
    assert table.read(["class - None"]).numbers["class - None"].tolist() == [0, 1]
    for name, codes in [("is it? == class", [1, 0]), ("age>65 == class", [0, 1])]:
        assert table.resolve(name) == name
        assert table.read([], [name]).labels[name].codes.tolist() == codes


def test_a_cost_names_parts_and_a_quoted_column_is_only_a_column():
    terms = [name for name, _ in parse("cost", "fees[0] + `a-b` + order.sum + `order`.tax").terms]
    assert terms == ["(fees[0])", "a-b", "order.sum", "(order.tax)"]
    assert isinstance(terms[1], Exact)
    with pytest.raises(InputError, match="Unknown column 'a-b'"):
        FrameTable({"a": [1], "b": [2]}).resolve(terms[1])


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("a - c", "Unknown column 'c'"),
        ("a ** 2", "character 3: expected"),
        ("sqrt(a)", "'sqrt' is an unknown function. The functions are log, exp"),
        ("min(a)", r"no part 'min\(a\)'. It holds 1"),
        ("min(a + b)", "several values, or one column of lists"),
        ("0 < a < 1", "unknown form"),
        ("log(a, b)", "log takes one value"),
        ("lower(g)", "on a side of =="),
        ("lower(g) > 1", "text can only be compared"),
        ("g == very good", "write it as 'very good'"),
        ("g == 007", "as a text, '007'"),
        ("log(" * 40 + "a" + ")" * 40, "nest too deep"),
        ("a*" * 900 + "a", "nest too deep"),
        ("-+" * 900 + "a", "nests more than"),
        ("a = 1", "write =="),
        ("g == Correct", "write it as 'Correct'"),
        ('g == "Correct"', "write it as 'Correct'"),
        ("g >= 'Correct'", "text can only be compared"),
        ("1 == 2", "compares no column"),
        ("v[2]", r"no part 'v\[2\]'. Choose from 'v\[0\]', 'v\[1\]'"),
        ("r.y", "no part 'r.y'. Choose from 'r.x'"),
        ("a.x", "no part 'a.x'. It holds 1"),
        ("q", r"Choose from .*'v\[1\]', 'r.x'"),
        ("v", r"Name a part: 'v\[0\]', 'v\[1\]'"),
        ("2 - 1", "backticks"),
        ("a+" * 2000 + "a", "Unknown column"),
        ("(" * 500 + "a", "nests more than"),
    ],
    ids=lambda value: value[:20],
)
def test_a_wrong_name_says_what_is_wrong(name, message):
    table = FrameTable({"a": [1], "b": [2], "g": ["Correct"], "v": [[1, 2]], "r": [{"x": 1}]})
    with pytest.raises(InputError, match=message):
        table.read([name])


def test_a_number_that_names_a_column_is_refused():
    table = FrameTable({"y": [1, 1], "1": [1, 0]})
    with pytest.raises(InputError, match=r"Write \+1 for the number, or `1`"):
        table.read([], ["y == 1"])
    assert table.read([], ["y == `1`"]).labels["y == `1`"].values == (False, True)
    assert table.read([], ["y == +1"]).labels["y == +1"].values == (True,)
