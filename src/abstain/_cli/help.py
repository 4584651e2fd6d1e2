"""A command whose help has its flags in sections, and which drops none that it is given."""

from __future__ import annotations

import click

SECTIONS = {
    "What the rows mean": (
        "--label --score --positive --lower-is-positive --weight --prevalence --label-weight --by "
        "--predicted --drop-unlabelled --abstain-unscored --confirm"
    ),
    "Costs": (
        "--fn-cost --fp-cost --error-cost --abstain-cost --tp-cost --tn-cost --abstain-on-positive "
        "--abstain-on-negative --reviewer-error --cost-matrix"
    ),
    "Budgets and limits": (
        "--budget --max-spend --max-error --max-overall-error --max-cost-per-answer "
        "--min-improvement --min-ppv --min-npv --max-fnr --max-fpr --minimize"
    ),
    "Fitting and checking": "--method --confidence --cv --groups --random-state",
    "The kind of rule": (
        "--kind --graded --stage-cost --classes --per-class --gate-on --extra-cost --combine "
        "--weighting --abstain-factor --ramp --routed"
    ),
    "The log and its queue": "--labels --row-id --time --since --until --capacity --per --audit",
    "Reading the file (seldom needed)": (
        "--sheet --separator --decimal --encoding --header --no-header --subheader --footer "
        "--missing"
    ),
}
"""Each heading and its flags. A flag that is in none comes first, under "Options"."""


class Sectioned(click.Command):
    """A command with too many flags for one list."""

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        _, _, given = self.make_parser(ctx).parse_args(list(args))
        for param in given:
            is_single = isinstance(param, click.Option) and not (param.multiple or param.is_flag)
            if is_single and given.count(param) > 1:
                raise click.UsageError(f"{param.opts[-1]} takes one value, so give it once.", ctx)
        return super().parse_args(ctx, args)

    def format_options(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        options = [param for param in self.get_params(ctx) if isinstance(param, click.Option)]
        helped = {option.opts[-1]: option.get_help_record(ctx) for option in options}
        records = {flag: record for flag, record in helped.items() if record}
        sections = {
            heading: [records.pop(flag) for flag in flags.split() if flag in records]
            for heading, flags in SECTIONS.items()
        }
        for heading, own in {"Options": [*records.values()], **sections}.items():
            if own:
                with formatter.section(heading):
                    formatter.write_dl(own, col_max=26)
