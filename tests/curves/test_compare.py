from itertools import product

import numpy as np
import pytest

from abstain import InputError, Window, curves

Y = [0, 0, 0, 1, 1, 1]
SCORES = {"early": [1, 3, 4, 2, 5, 6], "late": [1, 1, 3, 2, 2, 3]}


@pytest.mark.parametrize("make", [curves.cost_surface, curves.probability_cost_surface])
def test_the_maps_follow_their_definitions(make):
    surfaces = {name: make(Y, score, resolution=12) for name, score in SCORES.items()}
    both = curves.compare(surfaces)
    table = both.to_table()
    inside = ~np.isnan(both.minimum)
    assert (both.best[~inside] == -1).all()
    assert set(table["best"][table["decisive"]]) == set(SCORES)
    for other, b in (("late", table["cost_late"]), (None, table["constant_cost"])):
        a = table["cost_early"]
        free = (a == 0) & (b == 0)
        assert both.difference("early", other)[inside] == pytest.approx(a - b)
        relative = both.relative_difference("early", other)[inside]
        assert relative * np.maximum(a, b) == pytest.approx(a - b)
        ratio = both.ratio("early", other)[inside]
        assert ratio[b > 0] == pytest.approx(a[b > 0] / b[b > 0])
        assert (set(relative[free]), set(ratio[free])) == ({0}, {1})
    assert (table["minimum"] == np.minimum(table["cost_early"], table["cost_late"])).all()
    late = table["cost_late"] < table["cost_early"] - 1e-12
    assert ((table["best"] == "late") == late).all()


def test_a_tie_is_not_decisive():
    surface = curves.cost_surface(Y, SCORES["early"])
    assert not curves.compare({"a": surface, "b": surface}).decisive.any()
    assert (curves.compare({"a": surface}).decisive == surface.operating_range).all()


def test_surfaces_that_cannot_be_compared_are_refused():
    first = curves.cost_surface(Y, SCORES["early"])
    for other, message in [
        (curves.cost_surface(Y, SCORES["late"], resolution=5), "grid"),
        (curves.probability_cost_surface(Y, SCORES["late"]), "type"),
        (curves.cost_surface(Y, SCORES["late"], prevalence=0.1), "prevalence"),
        (SCORES["late"], "must be a surface"),
    ]:
        with pytest.raises(InputError, match=message):
            curves.compare({"a": first, "b": other})
    with pytest.raises(InputError, match="by name"):
        curves.compare([first])
    with pytest.raises(InputError, match="Did you mean 'early'"):
        curves.compare({"early": first}).difference("erly")


def decided(mask):
    return Window(0.5, 2).decide(np.array(mask, dtype=float))


def test_independent_models_overlap_as_chance_says():
    masks = np.array(list(product([0, 1], [0, 0, 1], [0, 1, 1, 1]))).T
    result = curves.overlap({name: decided(mask) for name, mask in zip("abc", masks, strict=True)})
    assert result.share == pytest.approx(result.share_by_chance)
    assert result.pairs == pytest.approx(result.pairs_by_chance)
    assert result.share[3] == pytest.approx(1 / 2 * 1 / 3 * 3 / 4)
    assert (result.abstaining == masks.sum(axis=0)).all()


def test_overlap_takes_weights_and_a_prevalence():
    both = {"a": decided([1, 1, 0, 0]), "b": decided([1, 0, 0, 1])}
    weighted = curves.overlap(both, data={"w": [5, 1, 3, 1]}, sample_weight="w")
    assert weighted.to_table()["share"] == pytest.approx([0.3, 0.2, 0.5])
    assert curves.overlap(both, [1, 0, 0, 0], prevalence=0.7).share == pytest.approx(
        [0.1, 0.2, 0.7]
    )
    with pytest.raises(InputError, match="y_true"):
        curves.overlap(both, prevalence=0.7)
    with pytest.raises(InputError, match="unequal"):
        curves.overlap(both | {"c": decided([1])})
