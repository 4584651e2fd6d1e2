"""`abstain monitor`."""

from __future__ import annotations

from functools import partial
from typing import Any

import click

from abstain._assess.figures import MEASURES
from abstain._cli.help import Sectioned
from abstain._cli.judging import log_options
from abstain._cli.options import SHARE, Command, echo_json, synonym_options
from abstain._cli.outputs import is_printed, refuse_overwriting, write_output
from abstain._cli.reading import reading_options, require_columns
from abstain._goals.limits import Target
from abstain._io.files import open_table
from abstain._io.files.options import File
from abstain._kinds import load
from abstain._monitor.monitor import monitor
from abstain._progress import progress

ALARM = 4
"""The exit status when an alarm has rung."""

_LIMITS = {
    "error": "--max-error",
    "overall_error": "--max-overall-error",
    "ppv": "--min-ppv",
    "npv": "--min-npv",
    "fnr": "--max-fnr",
    "fpr": "--max-fpr",
}


def _limit_options(command: Command) -> Command:
    for name, flag in reversed(_LIMITS.items()):
        text = f"Watch this limit on {MEASURES[name]}, in place of the rule's own limits."
        command = click.option(flag, name, type=SHARE, help=text)(command)
    return command


@click.command("monitor", cls=Sectioned)
@click.argument("rule_file", metavar="RULE")
@click.option("--label", multiple=True, metavar="COLUMN", help="Default: as when fitted.")
@click.option("--score", multiple=True, metavar="COLUMN", help="Default: as when fitted.")
@click.option(
    "--positive", "pos_label", metavar="LABEL", help="The positive label, if not the rule's."
)
@click.option("--time", metavar="COLUMN", help="Each row's period. Default: the order of the rows.")
@log_options
@_limit_options
@synonym_options
@click.option("--tolerance", type=SHARE, help="How far a share may move from the plan.")
@click.option("--confidence", type=SHARE, default="95%", help="The level of the alarms (95%).")
@click.option("-o", "--output", metavar="PAGE", help="Also write an HTML page with charts.")
@click.option("--json", "as_json", is_flag=True, help="Print the result as JSON.")
@partial(reading_options, labelled=False)
def command(
    rule_file: str,
    file: File,
    label: tuple[str, ...],
    score: tuple[str, ...],
    output: str | None,
    as_json: bool,
    **options: Any,
) -> None:
    """Check the log in FILE, a file or a folder, against the limits and the shares of RULE.

    Give it the whole log since the rule went live, as often as you like. The exit status is 4 if
    an alarm has rung.
    """
    refuse_overwriting(output, rule_file, file.path)
    rule = load(rule_file)
    stated = {name: limit for name in _LIMITS if (limit := options.pop(name)) is not None}
    labels = label[0] if len(label) == 1 else list(label) or None
    with progress("Reading the log"), open_table(file) as table:
        require_columns(table, f"monitor {rule_file}", score=score or rule.score_columns)
        limits = Target(**stated) if stated else None
        status = monitor(rule, labels, list(score) or None, data=table, limits=limits, **options)
    if output is not None:
        from abstain._report.monitoring import monitoring_page

        write_output(output, monitoring_page(rule, status))
    if as_json:
        echo_json(status.to_dict())
    elif output is None or not is_printed(output):
        click.echo(str(status))
    if status.alarms:
        click.get_current_context().exit(ALARM)
