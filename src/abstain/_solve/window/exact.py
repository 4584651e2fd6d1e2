"""The solver for each goal."""

from __future__ import annotations

from abstain._goals.limits import Goal, Target, budget_of, seeks_total_cost
from abstain._solve.tally import Cuts, Tally
from abstain._solve.window.limited import best_within, out_of_limits
from abstain._solve.window.per_answer import Answers, least_cost_per_answer
from abstain._solve.window.target import Conditions, meeting
from abstain._solve.window.total_cost import least_total_cost


def solve(tally: Tally, goal: Goal) -> Cuts:
    """The best window on a tally that was priced with `prices_for(goal, ...)`."""
    cuts = best_window(tally, goal)
    if cuts is None:
        assert isinstance(goal, Target)
        raise out_of_limits(tally, goal)
    return cuts


def best_window(tally: Tally, goal: Goal) -> Cuts | None:
    """As `solve`, but `None` for a target that no window meets."""
    if isinstance(goal, Target):
        return best_within(tally, goal) if goal._extras else meeting(Conditions(tally, goal))
    budget = budget_of(goal)
    if seeks_total_cost(goal):
        return least_total_cost(tally.costs, tally.weight, budget)
    return least_cost_per_answer(Answers.of(tally.costs, tally.weight), budget)
