"""`fit_cascade`: a cheap model, an expensive one and a person (Ferri's delegating classifiers)."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, replace
from functools import cached_property
from typing import Any, Unpack, cast

import numpy as np

from abstain._errors import InfeasibleError, InputError, Note, listed, shown
from abstain._fit.certified_cascade import Certifying, if_beaten
from abstain._fit.entry import fit_rule
from abstain._fit.gate import graded_option, verdicts
from abstain._fit.options import FitOptions, shows_options
from abstain._fit.problem import Kind, Problem, with_flag
from abstain._fit.tuning import Tuning
from abstain._goals import checks
from abstain._goals.costs import Cost
from abstain._goals.limits import SIDED, Goal, Target, costs_of, refuse_limits
from abstain._guarantee.trial import Trial
from abstain._rows.given import Given
from abstain._rows.inputs import Keyed, several
from abstain._rules.judging.staged import checked_stage_costs
from abstain._rules.kinds.cascade import Cascade, Line, Summary
from abstain._rules.kinds.gate import beyond_one_price, constant_gate
from abstain._rules.rule import Rule

_BYTES_PER_STAGE = 24
"""For each row: its rank, and its amounts in the tuning."""

_FOR_TWO_CLASSES = (
    "For two classes, give one column of true labels, and each stage's score and cost, to "
    'fit_ensemble with combine="cascade" (--kind ensemble, one --label, and a --score and a '
    "--stage-cost for each stage)."
)


@dataclass(frozen=True, eq=False)
class Stage:
    """One model of a cascade, run on every fitting row.

    Args:
        correct: Whether each of its answers was right. With `data`, a column's name, or
            `"truth == prediction"` to compare two columns.
        y_score: Its confidence in each answer, or a column's name. It is `None` for a last stage
            that has no score, and so always answers.
        cost: What it costs to run on one row, in the units of the goal's costs. With `data` it
            may be an expression, such as `"tokens * 1e-6"`.
        lower_is_positive: Whether the score is an uncertainty, so that low is good.
        graded: Whether `correct` is a quality from 0 to 1. An answer is then wrong by 1 - quality.
        routed: Whether the score is known before the model runs, as a router's is. The cost is
            then paid only for the rows that the stage keeps.
    """

    correct: Any
    y_score: Any
    cost: Cost
    _: KW_ONLY
    lower_is_positive: bool = False
    graded: bool = False
    routed: bool = False


def stage_costs_option() -> Any:
    """The field of a kind that has stages."""
    about = "the cost of running a stage on a row, such as 0.01 or 'tokens * 1e-6'. Once for each."
    return with_flag((), about, multiple=True, metavar="COST")


@dataclass(frozen=True, kw_only=True)
class CascadeKind(Kind):
    """The options of `fit_cascade`, for labels and scores that are rows x stages.

    With one score column fewer than there are stages, the last stage has no score.
    """

    name = "cascade"
    about = "a --label, --score and --stage-cost for each model; the last may lack a --score"
    rules = (Cascade,)
    methods = ("exact", "smooth")
    several_scores = several_labels = spends = True

    stage_costs: Sequence[Cost] = stage_costs_option()
    lower_is_positive: bool | Sequence[bool] = False
    graded: bool | Sequence[bool] = graded_option()
    routed: bool | Sequence[bool] = with_flag(
        False, "each --score is known before its model runs, so a row pays for one.", is_flag=True
    )
    pos_label: Any = None

    @cached_property
    def _costs(self) -> tuple[Cost, ...]:
        return checked_stage_costs(self.stage_costs)

    def _each(self, option: str) -> list[bool]:
        """An option that is given once, or for each stage."""
        flags, stages = getattr(self, option), len(self._costs)
        each = list(flags) if np.ndim(flags) else [flags] * stages
        if len(each) != stages:
            raise InputError(f"{option} has {len(each)} values for {stages} stages.")
        return [checks.flag(option, flag) for flag in each]

    def _blank(self, scores: int) -> Cascade:
        """The stages' costs and directions, with every stage skipped."""
        gates = [constant_gate(False, flag) for flag in self._each("lower_is_positive")]
        routed = [stage for stage, flag in enumerate(self._each("routed")) if flag]
        return Cascade(gates, self._costs, last_has_score=scores == len(gates), routed=routed)

    def given(self, y_true: Any, y_score: Any, goal: Goal) -> Given:
        refuse_limits(goal, SIDED, "A cascade", f"It has no negative answer. {_FOR_TWO_CLASSES}")
        by_class = " or ".join(beyond_one_price(costs_of(goal)))
        if by_class:
            raise InputError(
                f"A cascade cannot take {by_class}: it knows only whether an answer is right. "
                f"{_FOR_TWO_CLASSES}"
            )
        if isinstance(goal, Target) and goal._limits_cost:
            why = "Its costs include the stages', so the two cannot be solved together: keep one."
            refuse_limits(goal, ("error",), "Beside a limit on cost, a cascade", why)
        correct, scores = several(y_true, "y_true"), several(y_score, "y_score")
        stages = len(self._costs)
        if not scores or len(correct) != stages or len(scores) not in (stages, stages - 1):
            raise InputError(
                "A cascade needs one or more stages, each with a column of right and wrong "
                "(--label), a score (--score) and a cost (stage_costs, --stage-cost), but there "
                f"are {len(correct)}, {len(scores)} and {stages} of these. Only the last of "
                f"several may lack a score. {_FOR_TWO_CLASSES}"
            )
        graded = [key for key, flag in zip(correct, self._each("graded"), strict=True) if flag]
        classes = verdicts(self.pos_label, len(graded) == stages)
        costs = self._blank(len(scores)).stage_costs
        given = Given(correct, scores, classes, graded=graded, stage_costs=costs, two_classes=False)
        return replace(given, work=_BYTES_PER_STAGE * stages)

    def effort(self, problem: Problem) -> float:
        return 2 * len(problem.loaded.scores) ** 2

    def certified(self, problem: Problem, trial: Trial) -> Rule:
        return super().certified(problem, trial) if trial.rows.log else self.learn(problem, [])

    def learn(self, problem: Problem, notes: list[Note]) -> Cascade:
        rows, goal, trial = problem.loaded.plain(), problem.goal, problem.trial
        blank, is_exact = self._blank(len(rows.scores)), len(rows.scores) <= 2
        tuning = Tuning(blank, rows, goal, problem.method)
        notes.extend(tuning.reversed())

        def fitted(only: int | None) -> Cascade:
            if trial:
                return Certifying(blank, trial).best(only)
            return tuning.best(only, with_notes=only is None)

        def each_alone() -> Iterator[Line | None]:
            for stage in blank.labels:
                try:
                    yield tuning.lines(fitted(stage))[-1]
                except InfeasibleError:
                    yield None

        try:
            rule = fitted(None)
        except InfeasibleError as error:
            if not is_exact:
                error.args = (f"{error} (With over two stages, the search is not exhaustive.)",)
            raise
        *stages, whole = tuning.lines(rule)
        alone = tuple(each_alone())
        rule = rule._with(summary=Summary(tuple(stages), whole, alone))
        if trial:
            rule = rule._with(notes=(*rule.notes, *if_beaten(goal, whole, alone)))
        method = "pairwise" if problem.method == "exact" and not is_exact else problem.method
        return rule._with(method=method, verdicts=rows.classes)


@shows_options(CascadeKind, without=["lower_is_positive", "graded", "routed"])
def fit_cascade(stages: Sequence[Stage], goal: Goal, **options: Unpack[FitOptions]) -> Cascade:
    """Tune the gates of models that are tried in turn, with a person after the last.

    A row pays for each stage that it visits, and a stage may be skipped. If at most two stages
    have a score, the result is the optimum on these rows. For more it is at least as good as the
    best cascade of any two, and its `method` is `"pairwise"`.

    Args:
        stages: The models, in the order in which they would be run.
        goal: `Costs(error=, abstain=)`, a `Budget` on the spend or on the rows that reach the
            person, or a `Target` on `error`, `overall_error`, `cost_per_answer` or `improvement`.
            A row's cost includes the stages that it visits, and `cost_per_answer` is the mean
            over the answered rows alone. A `Target` abstains least, whatever that costs, unless
            it has `minimize="cost"`.
        **options: The [shared options][abstain._fit.options.FitOptions].

    Raises:
        InputError: An argument or a row is wrong, or the goal has no meaning for a cascade.
        InfeasibleError: No cascade meets the goal.

    Examples:
        >>> from abstain import Costs
        >>> cheap = Stage([1, 1, 0, 0], [0.9, 0.8, 0.6, 0.5], cost=0.01)
        >>> strong = Stage([1, 1, 1, 0], [0.9, 0.9, 0.8, 0.6], cost=0.2)
        >>> fit_cascade([cheap, strong], Costs(error=5, abstain=1)).shares
        {0: 0.5, 1: 0.25, None: 0.25}
    """
    correct, scores, all_options = from_stages(stages, options)
    return cast(Cascade, fit_rule(CascadeKind, correct, scores, goal, all_options))


def from_stages(
    stages: Sequence[Stage], options: Mapping[str, Any]
) -> tuple[Keyed, Keyed, dict[str, Any]]:
    """A list of `Stage` as the labels, the scores and the options of a `CascadeKind`."""
    if not isinstance(stages, Sequence) or not all(isinstance(each, Stage) for each in stages):
        raise InputError(f"stages must be a list of Stage, not {shown(stages)}.")
    for at, stage in enumerate(stages):
        if stage.y_score is None and not 0 < at == len(stages) - 1:
            raise InputError(
                f"stages[{at}] has no score, so it would answer every row. Only the last of two "
                "or more stages can do without one."
            )
    own = {
        "stage_costs": [stage.cost for stage in stages],
        "lower_is_positive": [stage.lower_is_positive for stage in stages],
        "graded": [stage.graded for stage in stages],
        "routed": [stage.routed for stage in stages],
    }
    twice = [name for name in own if name in options]
    if twice:
        raise InputError(f"A list of Stage describes the whole cascade: leave out {listed(twice)}.")
    scored = [stage for stage in stages if stage.y_score is not None]
    correct = Keyed({f"stages[{at}].correct": stage.correct for at, stage in enumerate(stages)})
    scores = Keyed({f"stages[{at}].y_score": stage.y_score for at, stage in enumerate(scored)})
    return correct, scores, {**options, **own}


def are_stages(value: Any) -> bool:
    """Whether an argument is a list of `Stage`, where labels could stand."""
    return isinstance(value, list | tuple) and bool(value) and isinstance(value[0], Stage)
