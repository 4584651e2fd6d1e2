"""Record a rule of every kind and its decisions: python -m scripts.save_released_rules

Run it once for a release that changes the rule format. Later releases must load what it wrote.
"""

import json
from pathlib import Path

import abstain
from tests.rules import examples


def main() -> None:
    folder = Path(__file__).parents[1] / "tests" / "released" / abstain.__version__
    (folder / "rules").mkdir(parents=True)
    rules, data = examples.fitted(), examples.rows(150, seed=1)
    names = sorted({name for rule in rules.values() for name in rule.score_columns} | {"amount"})
    rows = {name: data[name].round(4).tolist() for name in names}
    for row, values in enumerate(rows.values()):
        values[row] = None
    for name, rule in rules.items():
        rule.save(folder / "rules" / f"{name}.json")
    decisions = {name: examples.decide(rule, rows) for name, rule in rules.items()}
    for name, table in (("rows", rows), ("decisions", decisions)):
        lines = ",\n".join(f"  {json.dumps(k)}: {json.dumps(v)}" for k, v in table.items())
        (folder / f"{name}.json").write_text(f"{{\n{lines}\n}}\n")


if __name__ == "__main__":
    main()
