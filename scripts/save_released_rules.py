"""Record what users can store with this release: python -m scripts.save_released_rules

Run it and `save_released_files` once for each release. Later releases must load what they wrote.
"""

import json
import pickle
from pathlib import Path

import abstain
from tests.released import pickled
from tests.rules import examples


def main() -> None:
    folder = Path(__file__).parents[1] / "tests" / "released" / abstain.__version__
    (folder / "rules").mkdir(parents=True, exist_ok=True)
    stored, data = pickled.everything(), examples.rows(150, seed=1)
    rules = stored["rules"]
    names = [*examples.MODELS, *examples.CLASSES, "cheap", "dear", "amount", "class"]
    rows = {name: data[name].round(4).tolist() for name in names}
    for row, values in enumerate(rows.values()):
        values[row] = None
    for name, rule in rules.items():
        rule.save(folder / "rules" / f"{name}.json")
    stored["plan"].save(folder / "plan.json")
    tables = {
        "rows": rows,
        "decisions": {name: examples.decide(rule, rows) for name, rule in rules.items()},
        "answers": pickled.answers(stored, rows),
    }
    for name, table in tables.items():
        lines = ",\n".join(f"  {json.dumps(k)}: {json.dumps(v)}" for k, v in table.items())
        (folder / f"{name}.json").write_text(f"{{\n{lines}\n}}\n")
    (folder / "stored.pickle").write_bytes(pickle.dumps(stored, protocol=4))


if __name__ == "__main__":
    main()
