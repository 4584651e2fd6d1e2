"""Flags that several commands share. Each decorator hands the command one ready value."""

from __future__ import annotations

import csv
import functools
import io
import json
from collections.abc import Callable, Mapping
from decimal import Decimal
from math import isfinite
from typing import TYPE_CHECKING, Any

import click

from abstain._errors import InfeasibleError, InputError, shown
from abstain._goals.synonyms import SYNONYMS, advice

if TYPE_CHECKING:
    from abstain._goals.costs import Costs
    from abstain._goals.limits import Goal

Command = Callable[..., Any]


class _Share(click.ParamType):  # type: ignore[type-arg, unused-ignore]
    name = "share"

    def convert(self, value: Any, param: click.Parameter | None, ctx: Any) -> float:
        text = str(value).strip()
        try:
            number = Decimal(text.removesuffix("%"))
            share = float(number / 100 if text.endswith("%") else number)
        except (ArithmeticError, ValueError):
            self.fail(f"{shown(text)} is not a share. Write it as 0.05 or 5%.", param, ctx)
        if not 0 <= share <= 1:
            hint = f" Write {text}% or {share / 100:g}." if share <= 100 and "%" not in text else ""
            if param is not None and param.name == "budget" and share.is_integer():
                hint += f" For a number of rows, give apply --capacity {share:.0f}."
            self.fail(f"{text} is not a share from 0 to 1.{hint if share > 1 else ''}", param, ctx)
        if text == "1":
            self.fail("1 could be 1% or 100%. Write whichever you mean.", param, ctx)
        return share


SHARE = _Share()

_COSTS = {
    "false_negative": ("--fn-cost", "Cost of a false negative: a number, or e.g. 'amount + 10'."),
    "false_positive": ("--fp-cost", "Cost of a false positive."),
    "error": ("--error-cost", "Cost of any wrong answer, in place of the two above."),
    "abstain": ("--abstain-cost", "Cost of handing a case over."),
    "true_positive": ("--tp-cost", "Cost of a true positive (default 0)."),
    "true_negative": ("--tn-cost", "Cost of a true negative (default 0)."),
    "abstain_on_positive": ("--abstain-on-positive", "Cost of handing over a positive case."),
    "abstain_on_negative": ("--abstain-on-negative", "Cost of handing over a negative case."),
}
_LIMITS = {
    "error": ("--max-error", "The largest share of answers that may be wrong."),
    "overall_error": ("--max-overall-error", "The largest share of all rows that may be wrong."),
    "cost_per_answer": ("--max-cost-per-answer", "The highest mean cost of an answered row."),
    "improvement": (
        "--min-improvement",
        "How far that cost must fall below the best single threshold's.",
    ),
    "ppv": ("--min-ppv", "The share of positive answers that must be right (precision)."),
    "npv": ("--min-npv", "The share of negative answers that must be right."),
    "fnr": ("--max-fnr", "The largest share of positives that may be called negative."),
    "fpr": ("--max-fpr", "The largest share of negatives that may be called positive."),
}
GOAL_FLAGS = {
    **{name: flag for name, (flag, _) in (_LIMITS | _COSTS).items()},
    **{name: f"--{name}" for name in ("minimize", "confidence")},
    "reviewer_error": "--reviewer-error",
    "max_abstention": "--budget",
    "max_spend": "--max-spend",
}
"""The flag for each argument of a goal. Here `error` is the cost, and not the limit."""


def json_option(command: Command) -> Command:
    """Add --json. With it, a goal that cannot be met is told on standard output too."""

    @functools.wraps(command)
    def telling(**given: Any) -> Any:
        try:
            return command(**given)
        except InfeasibleError as error:
            if given["as_json"]:
                best = {k: x if x is None or isfinite(x) else None for k, x in error.best.items()}
                facts = {"reason": error.reason, "best": best, "rows_needed": error.rows_needed}
                echo_json({"infeasible": {"message": str(error), **facts}})
            raise

    flag = click.option("--json", "as_json", is_flag=True, help="Print the result as JSON.")
    return flag(telling)


def by_option(help: str) -> Callable[[Command], Command]:
    """--by, of which the command receives one name however often it is given."""

    def one_name(context: click.Context, option: click.Parameter, names: tuple[str, ...]) -> Any:
        from abstain._io.joined import joined_name

        return joined_name(names) if names else None

    help += " Repeat it to combine columns."
    return click.option("--by", multiple=True, metavar="COLUMN", callback=one_name, help=help)


def cost_options(command: Command) -> Command:
    """Add the cost flags. The command receives `costs`, a `Costs` or `None`."""

    @functools.wraps(command)
    def with_costs(reviewer_error: float | None, cost_matrix: str | None, **given: Any) -> Any:
        prices = {name: given.pop(f"cost_{name}") for name in _COSTS}
        prices = _present(prices | {"reviewer_error": reviewer_error})
        return command(costs=_costs(prices, cost_matrix), **given)

    return decorated(
        with_costs,
        *(
            click.option(flag, f"cost_{name}", metavar="COST", help=text)
            for name, (flag, text) in _COSTS.items()
        ),
        click.option("--reviewer-error", type=SHARE, help="How often the reviewer is wrong."),
        click.option(
            "--cost-matrix",
            metavar="FILE",
            help="All costs as a table: a row for each true class, named in the first column; a "
            "column for each answer; and a last column for abstention.",
        ),
    )


def goal_options(command: Command) -> Command:
    """Add the cost, budget and target flags. The command receives `goal`, or `None`."""

    @functools.wraps(command)
    def with_goal(costs: Costs | None, limits: dict[str, Any], **given: Any) -> Any:
        others = {name: given.pop(name) for name in ("budget", "max_spend", "minimize")}
        confidence = given.pop("confidence")
        return command(goal=_goal(costs, limits, confidence, **others), **given)

    return cost_options(
        decorated(
            with_goal,
            click.option("--budget", type=SHARE, help="Abstain on at most this share, e.g. 5%."),
            click.option(
                "--max-spend",
                type=float,
                metavar="COST",
                help="The most that a cascade may spend on a row, on average.",
            ),
            limit_options(*_LIMITS),
            click.option(
                "--minimize",
                type=click.Choice(["abstention", "cost"]),
                help="What to minimise within the limits. The default is abstention, or cost if "
                "there is a --budget.",
            ),
            click.option(
                "--confidence",
                type=SHARE,
                help="Certify the budget or the limits for new rows at this level, e.g. 95%.",
            ),
        )
    )


def limit_options(*names: str) -> Callable[[Command], Command]:
    """Add the flags of some limits. The command receives `limits`, those that were given."""

    def add(command: Command) -> Command:
        @functools.wraps(command)
        def with_limits(**given: Any) -> Any:
            limits = _present({name: given.pop(f"limit_{name}") for name in names})
            return command(limits=limits, **given)

        return decorated(with_limits, *map(_limit_option, names), *map(_synonym_option, SYNONYMS))

    return add


def row_options(command: Command) -> Command:
    """Add --positive, --weight and --prevalence.

    The command receives `common`, those that were given, under the library's argument names.
    """

    @functools.wraps(command)
    def with_common(**given: Any) -> Any:
        common = {name: given.pop(name) for name in ("pos_label", "sample_weight", "prevalence")}
        return command(common=_present(common), **given)

    return decorated(
        with_common,
        click.option(
            "--positive",
            "pos_label",
            metavar="LABEL",
            help="The positive label. Needed unless labels are true/false, 0/1 or -1/+1.",
        ),
        click.option(
            "--weight", "sample_weight", metavar="COLUMN", help="How much each row counts."
        ),
        click.option("--prevalence", type=SHARE, help="Reweight to this share of positives."),
    )


def names_in(text: str) -> list[str]:
    """A flag's list of names, which commas or line breaks separate."""
    rows = csv.reader(io.StringIO(text, newline=""), skipinitialspace=True)
    return [name for row in rows for name in row]


def echo_json(value: Any) -> None:
    """Print strict JSON. A label that JSON has no type for is written as text."""
    click.echo(json.dumps(value, indent=2, allow_nan=False, default=str))


def decorated(command: Command, *options: Callable[[Command], Command]) -> Command:
    """Add the options as a stack of decorators in this order would."""
    for option in reversed(options):
        command = option(command)
    return command


def _limit_option(name: str) -> Callable[[Command], Command]:
    flag, text = _LIMITS[name]
    kind = click.FLOAT if name == "cost_per_answer" else SHARE
    return click.option(flag, f"limit_{name}", type=kind, help=text)


def _synonym_option(name: str) -> Callable[[Command], Command]:
    """Flags such as --min-recall, which only tell what to write in their place."""

    def refuse(ctx: click.Context, param: click.Parameter, text: str | None) -> None:
        if text is None:
            return
        try:
            floor = float(text.removesuffix("%")) / (100 if text.endswith("%") else 1)
        except ValueError:
            floor = None
        raise InputError(advice(name, floor, as_flag=True))

    flags = f"--min-{name}", f"--{name}"
    return click.option(*flags, hidden=True, expose_value=False, is_eager=True, callback=refuse)


def _present(values: Mapping[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in values.items() if value is not None}


def _costs(prices: Mapping[str, Any], matrix: str | None) -> Costs | None:
    from abstain._goals.costs import Costs

    if matrix is not None:
        if prices:
            raise InputError("--cost-matrix holds every cost, so give no other cost flag.")
        return _matrix(matrix)
    if not prices:
        return None
    sides = sum(name in prices for name in ("false_negative", "false_positive"))
    if sides != (0 if "error" in prices else 2):
        raise InputError(
            "Give either --error-cost, or both --fn-cost and --fp-cost. Cost flags state all the "
            "costs afresh: none is taken from a saved rule."
        )
    return Costs(**prices)


def _matrix(path: str) -> Costs:
    from abstain._goals.costs import Costs
    from abstain._io.columns import spelling
    from abstain._io.files import File, open_table

    with open_table(File(path, header=1)) as table:
        first, *actions = table.columns
        read = table.read(actions, [first])
    names = read.labels[first]
    classes = [names.values[code] if code >= 0 else "" for code in names.codes]
    by_label = {spelling(action): read.numbers[action] for action in actions[:-1]}
    if sorted(by_label) != sorted(map(spelling, classes)):
        raise InputError(
            f"The cost matrix {path} needs a column named after the class of each row "
            f"({shown(classes)}) and then one for abstention, but has {shown(actions)}."
        )
    columns = [*(by_label[spelling(label)] for label in classes), read.numbers[actions[-1]]]
    return Costs.from_matrix(list(zip(*columns, strict=True)), classes)


def _goal(
    costs: Costs | None,
    limits: dict[str, Any],
    confidence: float | None,
    budget: float | None,
    max_spend: float | None,
    minimize: str | None,
) -> Goal | None:
    from abstain._goals.limits import Budget, Target

    if limits and max_spend is not None:
        flags = " and ".join(_LIMITS[name][0] for name in limits)
        raise InputError(
            f"--max-spend and {flags} are different goals: one fixes the spend and the other the "
            "quality. For the cheapest cascade within the limits, give --minimize cost."
        )
    if limits:
        return Target(
            **limits, max_abstention=budget, minimize=minimize, costs=costs, confidence=confidence
        )
    if minimize is not None:
        raise InputError(
            "--minimize chooses among the rules that meet a limit such as --max-error."
        )
    if budget is not None or max_spend is not None:
        return Budget(budget, max_spend=max_spend, costs=costs, confidence=confidence)
    if confidence is not None:
        raise InputError("--confidence certifies --budget or a limit such as --max-error.")
    return costs
