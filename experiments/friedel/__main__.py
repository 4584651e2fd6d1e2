"""Repeat the evaluation in Friedel's thesis: three tasks, five learners, nested 10-fold."""

from itertools import chain

from experiments import common
from experiments.friedel import (
    combining,
    figures,
    nested,
    pac,
    surfaces,
    tasks,
    third_class,
    timing,
    windows,
)


def main(argv=None):
    options = common.parser("friedel", __doc__)
    args = options.parse_args(argv)
    common.prepare(options, args, chain(*tasks.FILES.values()))
    settings = {key: getattr(args, key) for key in ("seed", "small", "reuse", "jobs")}
    scored = {name: nested.score(name, args.data, args.output, **settings) for name in tasks.FILES}

    tables = at_fixed_costs(scored, args) | at_all_costs(scored, args.output)

    combined = combining.Results(scored["mutagenicity"], 2 if args.small else 10, args.jobs)
    figures.combiners(args.output, combined)
    title = "Mutagenicity: mean change in cost from the best single model (points that are cheaper)"
    tables[title] = combined.table()
    tables["Random forest: each bound (what it bounds, measured)"] = [
        pac.bound_row(name, task, args.seed) for name, task in scored.items()
    ]
    sizes = [10**power for power in range(3, 5 if args.small else 8)]
    tables["CPU time of a surface"] = timing.timing_table(sizes, args.seed)
    common.write_tables(args.output, tables)


def at_fixed_costs(scored, args):
    votes = {name: windows.votes(task, windows.costs(name)) for name, task in scored.items()}
    figures.margins(args.output, scored)
    figures.overlap(args.output, votes)
    return {
        "Table 6.1, in percent: ours (the thesis's)": windows.accuracy_table(scored, votes),
        "Rows that the learners abstain on together": windows.overlap_table(votes),
        **third_class.tables(scored["mutagenicity"], args.seed, args.jobs),
    }


def at_all_costs(scored, folder):
    comparisons = {
        (name, kind): surfaces.compare(task, kind)
        for kind in surfaces.TYPES
        for name, task in scored.items()
    }
    figures.surfaces(folder / "figure6.3-type1.png", comparisons["mutagenicity", "Type I"])
    figures.surfaces(folder / "figure6.4-6.5-type2.png", comparisons["mutagenicity", "Type II"])
    figures.by_task(folder / "figure6.6-abstention.png", comparisons, "abstention")
    figures.by_task(folder / "surfaces.png", comparisons, "cost")
    return {
        "Volume under each surface (share of the points won)": surfaces.volume_table(comparisons),
        "SVM: abstention against accuracy and errors": surfaces.rate_table(comparisons, scored),
    }


if __name__ == "__main__":
    main()
