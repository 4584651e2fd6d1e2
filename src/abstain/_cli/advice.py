"""The command to run about an active alarm."""

from __future__ import annotations

import io
import os
import shlex
import warnings
from collections.abc import Mapping, Sequence
from contextlib import redirect_stderr, redirect_stdout
from dataclasses import replace
from itertools import count
from pathlib import Path
from typing import Any

import click

from abstain._assess.evaluate import groups_for
from abstain._cli.refit import refit_words, words_for
from abstain._errors import InfeasibleError, InputError
from abstain._goals.limits import Target
from abstain._io.table import Table
from abstain._monitor.account import Account
from abstain._monitor.timeline import plain
from abstain._rows.logs import logged_columns
from abstain._rules.rule import Rule
from abstain._text import printable

_MOST_ROWS_TO_TRY = 200_000
_UNCERTIFIED = "These labels cannot certify a new rule. This fits it without a certificate:"


def advised(
    account: Account,
    rule: Rule,
    rule_file: str,
    log: Table,
    columns: Mapping[str, Sequence[str]],
    options: Mapping[str, Any],
) -> Account:
    """The account with a command that refits the rule since the fault, or else that judges it.

    Args:
        columns: The values of --label and --score, which are empty for the rule's own.
        options: The other flags of `abstain monitor`, by their names in Python.
    """
    if not account.whole.timeline.is_timed:
        return replace(account, introduction="With --time, the monitor prints the command for it.")
    rows = log.command_words(since=plain(account.since))
    if not rows or rows[0] == "-" or not account.whole.labelled:
        return account
    rows += words_for("--label", columns["--label"] or rule.label_columns)
    rows += words_for("--score", columns["--score"] or rule.score_columns)
    rows += words_for("--label-weight", options["label_weight"])
    rows += words_for("--groups", groups_for(rule, options["groups"], log))
    rows += words_for("--confirm", click.get_current_context().params["confirm"])

    def saying(introduction: str, words: list[str]) -> Account:
        command = printable(shlex.join(["abstain", *words]))
        return replace(account, introduction=introduction, command=command)

    obstacle = ""
    goal = refit_words(rule, options["pos_label"], account.whole.missing > 0, account.whole.room)
    if account.errors_grew and goal:
        fitting = ["fit", *rows, *goal]
        introduction, refusal = "This fits it:", _refusal([*fitting, "--cv", "0"], account)
        is_sampled = "label_weight" in logged_columns(log, options["label_weight"])
        if "--confidence" in goal and (refusal or (is_sampled and isinstance(rule.goal, Target))):
            at = fitting.index("--confidence")
            del fitting[at : at + 2]
            introduction, refusal = _UNCERTIFIED, _refusal([*fitting, "--cv", "0"], account)
        if refusal is None:
            return saying(introduction, [*fitting, "-o", _new_name(rule_file)])
        obstacle = f"The fit would be refused today. {refusal} "
    judging = ["evaluate", rule_file, *rows, *words_for("--positive", options["pos_label"])]
    for name in ("capacity", "per", "by"):
        judging += words_for(f"--{name}", options[name])
    if _refusal(judging, account):
        return replace(account, introduction=obstacle)
    return saying(f"{obstacle}This judges the rule on those rows:", judging)


def _refusal(words: list[str], account: Account) -> str | None:
    """Why a command would fail, from running it unseen. A large log has labels enough."""
    from abstain._cli import evaluate, fit

    if account.whole.rows > _MOST_ROWS_TO_TRY:
        return None
    command = {"fit": fit.command, "evaluate": evaluate.command}[words[0]]
    unseen = io.StringIO()
    with redirect_stdout(unseen), redirect_stderr(unseen), warnings.catch_warnings(action="ignore"):
        try:
            command.main(words[1:], standalone_mode=False)
        except (InputError, InfeasibleError, click.ClickException) as error:
            return str(error)
    return None


def _new_name(rule_file: str) -> str:
    """A file beside the rule's that does not exist yet."""
    names = (Path(rule_file).with_name(f"{Path(rule_file).stem}-{n}.json") for n in count(2))
    return os.fspath(next(name for name in names if not name.exists()))
