import numpy as np

from abstain._io.files import File, open_table

SCORES = [0.125, 0.5, 0.071, 0.9, 0.25]
LABELS = ["no", "yes", "no", "yes", "no"]
CLEAN = "y,p\n" + "".join(f"{y},{p}\n" for y, p in zip(LABELS, SCORES, strict=True))


def save(folder, content, name="val.csv"):
    path = folder / name
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return path


def plain(columns, score, label):
    coded = columns.labels[label]
    return (
        [None if np.isnan(x) else x for x in columns.numbers[score].tolist()],
        [None if code < 0 else coded.values[code] for code in coded.codes],
    )


def read(path, score="p", label="y", **options):
    """The scores and the labels as lists, with None for what is missing."""
    with open_table(File(path, **options)) as table:
        return plain(table.read([score], [label]), score, label)


def through_relation(path, score="p", label="y", **options):
    with open_table(File(path, **options)) as table:
        rows = table.view([score], [label]).frame.fetchall()
        raw = list({each for _, each in rows})
        values = dict(zip(raw, table.label_values(label, raw), strict=True))
        return [x if x == x else None for x, _ in rows], [values[each] for _, each in rows]
