"""Repeat Pietraszek's 180 runs of each model with the library's methods and with his own."""

from itertools import chain, product

from experiments import common
from experiments.pietraszek import figures, runs, tables, uci

ILLUSTRATED = "ionosphere"


def main(argv=None):
    options = common.parser("pietraszek", __doc__)
    options.add_argument(
        "--seeds",
        type=common.at_least(1),
        default=3,
        help="how many seeds to run, counting up from SEED (default: %(default)s)",
    )
    args = options.parse_args(argv)
    names = [ILLUSTRATED] if args.small else list(uci.POSITIVE)
    seeds = range(args.seed, args.seed + (1 if args.small else args.seeds))
    common.prepare(options, args, [f"uci/{name}.arff" for name in names])

    calls = [
        (name, seed, args.data, args.output, args.reuse) for seed, name in product(seeds, names)
    ]
    results = list(chain(*common.run_all("Data sets", runs.run_dataset, calls, args.jobs)))

    common.write_csv(args.output / "runs.csv", tables.records(results))
    for method in ("exact", "recipe"):
        shown = tables.select(results, seed=args.seed, dataset=ILLUSTRATED, method=method)
        figures.draw(shown, args.output)
    common.write_tables(args.output, tables.tables(results))


if __name__ == "__main__":
    main()
