"""`abstain monitor`."""

from __future__ import annotations

import os
from functools import partial
from typing import Any

import click

from abstain._cli.advice import advised
from abstain._cli.help import Sectioned
from abstain._cli.judging import rule_options
from abstain._cli.options import SHARE, echo_json, json_option, limit_options
from abstain._cli.outputs import is_printed, refuse_overwriting, write_output
from abstain._cli.reading import log_reading_options, require_columns
from abstain._goals.limits import Target
from abstain._io.files.options import File
from abstain._io.frames import open_data
from abstain._kinds import load
from abstain._monitor.monitor import monitor
from abstain._monitor.status import Status
from abstain._progress import progress

ALARM = 4
"""The exit status while an alarm is active."""


@click.command("monitor", cls=Sectioned)
@rule_options
@click.option(
    "--positive", "pos_label", metavar="LABEL", help="The positive label, if not the rule's."
)
@limit_options("error", "overall_error", "ppv", "npv", "fnr", "fpr")
@click.option("--tolerance", type=SHARE, help="How far a share may move from the plan.")
@click.option("--confidence", type=SHARE, default="95%", help="The level of the alarms (95%).")
@click.option("-o", "--output", metavar="PAGE", help="Also write an HTML page with charts.")
@json_option
@partial(log_reading_options, labelled=False)
def command(
    rule_file: str,
    file: File,
    data: Any,
    label: tuple[str, ...],
    score: tuple[str, ...],
    limits: dict[str, Any],
    output: str | None,
    as_json: bool,
    **options: Any,
) -> None:
    """Check the log in FILE, a file or a folder, against the limits and the shares of RULE.

    Give it the whole log since the rule went live, as often as you like. Limits that you give are
    watched in place of the rule's own. The exit status is 4 while an alarm is active.
    """
    refuse_overwriting(output, rule_file, file.path)
    rule = load(rule_file)
    labels = label[0] if len(label) == 1 else list(label) or None
    with progress("Reading the log"), open_data(data) as table:
        require_columns(table, f"monitor {rule_file}", score=score or rule.score_columns)
        target = Target(**limits) if limits else None
        status = monitor(rule, labels, list(score) or None, data=table, limits=target, **options)
        account = status._account
        if account.active:
            columns = {"--label": label, "--score": score}
            account = advised(account, rule, rule_file, table, columns, options)
    if output is not None:
        from abstain._report.monitoring import monitoring_page

        names = (os.path.basename(os.path.abspath(path)) for path in (rule_file, file.path))
        write_output(output, monitoring_page(rule, account, *names))
    if as_json:
        echo_json(Status(account).to_dict())
    elif output is None or not is_printed(output):
        click.echo(str(Status(account)))
    if account.active:
        click.get_current_context().exit(ALARM)
