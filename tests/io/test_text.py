import gzip
import io
import re
import sys

import pytest

import abstain
from abstain import InputError
from tests.io.helpers import CLEAN, LABELS, SCORES, read, refused, save

ROWS = list(zip(LABELS, SCORES, strict=True))
BODY = CLEAN.partition("\n")[2]
GERMAN = CLEAN.replace(",", ";").replace(".", ",")


def lines(header, row):
    return (
        header
        + "\n"
        + "".join(row.format(y=y, p=p, i=i) + "\n" for i, (y, p) in enumerate(ROWS, 1))
    )


SAME = {
    "semicolons": CLEAN.replace(",", ";"),
    "tabs": CLEAN.replace(",", "\t"),
    "bars": CLEAN.replace(",", "|"),
    "aligned": lines("    y      p", "  {y:>3}  {p:<7}"),
    "decimal comma": GERMAN,
    "decimal comma between spaces": GERMAN.replace(";", " "),
    "quoted decimal comma": lines("y,p", '{y},"{p}"').replace(".", ","),
    "percent": "y,p\nno,12.5%\nyes,50 %\nno,7.1%\nyes,90%\nno,0.25\n",
    "bom": "\ufeff" + CLEAN,
    "utf-16": CLEAN.encode("utf-16"),
    "utf-16 without a mark": CLEAN.encode("utf-16-be"),
    "utf-32": CLEAN.encode("utf-32"),
    "gzip": gzip.compress(CLEAN.encode()),
    "crlf": CLEAN.replace("\n", "\r\n"),
    "cr": CLEAN.replace("\n", "\r"),
    "cr cr lf": CLEAN.replace("\n", "\r\r\n"),
    "mixed ends": CLEAN.replace("\n", "\r\n", 3),
    "no last end": CLEAN.rstrip(),
    "quoted": lines('"y","p"', '"{y}","{p}"'),
    "padded": lines("y, p, note", '{y}, {p}, "a, b"'),
    "title": "Model scores\n\n" + CLEAN,
    "savetxt": "# " + CLEAN,
    "savetxt with spaces": "# made by numpy\n# " + CLEAN.replace(",", " "),
    "title with a quoted word": '"Best" model\n' + CLEAN,
    "title with a comma": "Scores, final\n\n" + CLEAN,
    "many titles": "My report\nMade today\nBy me\nPage 1\nDraft 2\nRun 3\n" + CLEAN,
    "padded title": "Model scores,\n,\n" + CLEAN,
    "metadata": "Model,forest\nRows,5\n\n" + CLEAN,
    "comments": "# made by a script, version 2\n# seed, 7\n" + CLEAN,
    "group names": lines(",Truth,\nid,y,p", "{i},{y},{p}"),
    "sep line": "sep=;\n" + CLEAN.replace(",", ";"),
    "fenced": f"```csv\n{CLEAN}```\n",
    "blank rows": CLEAN.replace("0.5\n", "0.5\n\n  \n,\n") + ",\n\n",
    "last separator": CLEAN.replace("\n", ",\n"),
    "last separator in rows only": "y,p\n" + BODY.replace("\n", ",\n"),
    "last separator in the header only": "y,p,\n" + BODY,
    "index": lines(",y,p", "{i},{y},{p}"),
    "write.csv": lines('"","y","p"', '"{i}","{y}",{p}'),
    "write.table": lines('"y" "p"', '"{i}" "{y}" {p}'),
    "write.table with quotes in text": lines('"y" "p" "t"', '"{i}" "{y}" {p} "a \\"b\\" c"'),
    "case and spaces": " Y , P \n" + BODY.replace("no,0.25", " no ,0.25"),
    "text with every separator": lines("t,y,p", '"a;b|c\td, e\nf",{y},{p}'),
    "dates": lines("when,y,p", "2024-01-0{i} 10:00,{y},{p}"),
    "tabs with bare quotes": lines("t\ty\tp", '"Great" film, {i}\t{y}\t{p}'),
    "a number among the names": lines("y,2024,p", "{y},{i},{p}"),
    "json lines": lines("", '{{"y": "{y}", "p": {p}}}'),
    "json strings": lines("", '{{"p": "{p}", "y": "{y}"}}'),
    "json array": "[" + lines("", '{{"y": "{y}",\n"p": {p}}},').rstrip(",\n") + "]",
    "arff": lines(
        "% c\n@relation r\n@attribute 'y' {no,yes}\n@attribute p real\n@data", "'{y}', {p}"
    ),
}


@pytest.mark.parametrize("name", SAME)
def test_the_same_as_from_a_clean_file(tmp_path, name):
    assert read(save(tmp_path, SAME[name], "val.xlsx")) == (SCORES, LABELS)


BROKEN = {
    "extra field": (CLEAN + "no,0,5\n", ["line 7"]),
    "extra empty field": (lines("y,p,t", "{y},{p},") + "no,0,5,\n", ["line 7"]),
    "short row": (CLEAN + "no\n", ["line 7", "--footer 1"]),
    "short first row": ("y,p\nno\n" + BODY, ["line 2"]),
    "bare decimal commas": (lines("y,p", "{i},{p}").replace(".", ","), ["line 2"]),
    "text": (CLEAN + "no,high\n", ["'p'", "line 7", "--missing 'high'"]),
    "text in the first row": ("y,p\nno,high\n" + BODY, ["'high'", "'p'", "line 2"]),
    "text after a gap": ("y,p\n\nno,high\n" + BODY, ["'high'", "'p'", "line 3"]),
    "after a long field": ('t,y,p\n"a\nb",no,1\n\nc,no,1_0\n', ["'1_0'", "'p'", "line 5"]),
    "units": ("y,p\n,percent\n" + BODY, ["'percent'", "'p'", "line 2"]),
    "two files joined": (CLEAN + "\n" + CLEAN + BODY, ["line 8", "header"]),
    "totals": (CLEAN + "Total,1.846\n", ["line 7", "'Total'", "--footer"]),
    "bare totals": (CLEAN + ",1.846\n", ["line 7", "--footer"]),
    "thousands or decimals": ("y;p\nno;1,234\nyes;2,500\n", ["line 2", "1,234", "--decimal"]),
    "a point among commas": (GERMAN + "no;1.234\n", ["line 7", "1.234", "--decimal"]),
    "two marks": (GERMAN + "no;0.5\n", ["'0.5'", "'p'", "line 7"]),
    "two scales": ("y,p\nno,5%\nyes,50\n", ["'50'", "'p'", "line 3"]),
    "open quote": (CLEAN + '"no,0.5\nno,0.5\n', ["line 7", "quote"]),
    "two stray quotes": (lines("t,y,p", "a,{y},{p}") + '"a,no,1\nb",no,1\n', ["line 7"]),
    "names or data": ("0,1\n1,0.5\n0,0.25\n", ["line 1", "--header 1", "--no-header"]),
    "twice one name": (lines("y,p,p", "{y},{p},1"), ["'p'", "2, 3|2 and 3"]),
    "unknown column": (CLEAN.replace("y,p", "y,pp"), ["'p'", "'pp'"]),
    "empty": ("", ["empty"]),
    "only separators": (",,\n,,\n", ["empty"]),
    "cut gzip": (gzip.compress(CLEAN.encode())[:-9], ["gzip"]),
    "not utf-8 after all": (
        ("y,p\né,1\n" + BODY * 9000).encode() + b"\xe9,1\n",
        ["line 45003", "--encoding"],
    ),
    "binary": (bytes(range(256)), ["format"]),
    "web page": ("<!DOCTYPE html>\n<html>", ["web page|HTML"]),
    "old workbook": (b"\xd0\xcf\x11\xe0" + bytes(99), ["workbook"]),
    "cut json": ('{"y": 1, "p": 1}\n\n{"y": 1, "p', ["JSON", "line 3"]),
    "cut json array": ('[{"y": 1, "p": 1},\n{"y": 1, "p": 1}', ["JSON"]),
    "json key twice": ('{"y": 1, "p": 1, "p": 2}', ["line 1", "'p'"]),
    "json list": ('{"y": 1, "p": [0.2, 0.8]}', ["'p'", "line 1", r"p\[1\]"]),
    "json truth": ('{"y": 1, "p": true}', ["'true'", "'p'", "line 1"]),
    "arff row": ("@relation r\n@attribute y real\n@attribute p real\n@data\n1,2,{3}", ["line 5"]),
}


@pytest.mark.parametrize("name", BROKEN)
def test_a_fault_is_named_with_its_place(tmp_path, name):
    content, facts = BROKEN[name]
    with refused("val.csv", *facts):
        read(save(tmp_path, content))


@pytest.mark.parametrize(
    ("content", "options", "expected"),
    [
        (CLEAN + "Total,1.846\n", {"footer": 1}, SCORES),
        (CLEAN + "Total,1.846\n", {"footer": 0}, [*SCORES, 1.846]),
        (CLEAN + '\n"Source" us\na,b,c\n'.replace('"', ""), {"footer": 2}, SCORES),
        (CLEAN + "no,-\nno,-999\n", {"missing": ["-", "-999"]}, [*SCORES, None, None]),
        ("y;p\nno;1,234\n", {"decimal": ","}, [1.234]),
        ("y;p\nno;1,234\n", {"decimal": "."}, [1234]),
        ('"An open quote\n' + CLEAN, {"header": 2}, SCORES),
        (CLEAN.replace(",", ":"), {"separator": ":"}, SCORES),
        ("y,p\nno,NA\nno,\nno,nan\nno,-inf\n", {}, [None, None, None, float("-inf")]),
        ("y;p\n" + "no;0\n" * 30_000 + "no;0,5\n", {}, [0] * 30_000 + [0.5]),
        ("y,p\n", {}, []),
    ],
    ids=range(11),
)
def test_options_and_special_values(tmp_path, content, options, expected):
    path = save(tmp_path, content)
    assert read(path, **options)[0] == expected


@pytest.mark.parametrize(
    ("texts", "expected"),
    [
        (["1", "0.0", " 1 ", "NA"], [1, 0, 1, None]),
        (["1.000000000000000000e+00", "-1.000000000000000000e+00"], [1, -1]),
        (["TRUE", "false", "None"], [True, False, None]),
        (["yes", "Yes ", "No", "", "NA"], ["Yes", "Yes", "No", None, None]),
        (["NO", "no", "yes"], ["no", "no", "yes"]),
        (["None", "Mild", "Severe"], ["None", "Mild", "Severe"]),
        (["007", "7"], ["007", "7"]),
        (["+", "-"], ["+", "-"]),
        (["1", "true"], ["1", "true"]),
    ],
)
def test_labels_are_typed_only_when_all_allow_it(tmp_path, texts, expected):
    _, labels = read(save(tmp_path, "y,p\n" + "".join(f"{text},0.5\n" for text in texts)))
    assert repr(labels) == repr(expected)


def test_na_is_a_class_only_on_request(tmp_path):
    path = save(tmp_path, "y,p\nEU,1\nNA,2\nAS,3\n")
    assert read(path, missing=[""])[1] == ["EU", "NA", "AS"]
    assert read(path)[1] == ["EU", None, "AS"]
    assert read(save(tmp_path, "y,p\nEU,1\nNA,2\n"))[1] == ["EU", None]


def test_a_guessed_encoding_is_announced_even_when_it_shows_late(tmp_path):
    path = save(tmp_path, ("y,p\n" + "no,1\n" * 40_000 + "bénin,2").encode("cp1252"))
    with pytest.warns(UserWarning, match="--encoding"):
        assert read(path)[1][-1] == "bénin"
    assert read(save(tmp_path, "y,p\nждёшь,1\n".encode("cp1251")), encoding="cp1251")[1] == [
        "ждёшь"
    ]


def test_without_a_header_columns_go_by_number(tmp_path):
    assert read(save(tmp_path, BODY), "2", "1") == (SCORES, LABELS)
    assert read(save(tmp_path, "no,NA\n" + BODY), "2", "1")[0] == [None, *SCORES]
    assert read(save(tmp_path, "0,1\n1,0.5\n"), "2", "1", header=False) == ([1, 0.5], [0, 1])
    assert read(save(tmp_path, "0,1\n1,0.5\n"), "1", "0", header=1) == ([0.5], [1])


@pytest.mark.parametrize("first", ["no,", "no,high", ",high", "no", ",0.5", "1"])
def test_an_odd_first_row_without_a_header_is_never_skipped(tmp_path, first):
    try:
        scores, _ = read(save(tmp_path, f"{first}\n{BODY}"), "2", "1")
    except InputError:
        scores = None
    assert scores is None or len(scores) == 6


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        ("p\n0,5\n1,25\n", [0.5, 1.25]),
        ('p\n1\n\n""\n2\n\n', [1, None, None, 2]),
        ("my p\n1\n2", [1, 2]),
    ],
)
def test_one_column(tmp_path, content, expected):
    name = content.partition("\n")[0]
    assert read(save(tmp_path, content), name, name)[0] == expected


def test_unquoted_row_names_are_announced(tmp_path):
    with pytest.warns(UserWarning, match="row names"):
        assert read(save(tmp_path, lines("y\tp", "g{i}\t{y}\t{p}"))) == (SCORES, LABELS)


@pytest.mark.parametrize(("first", "second", "line"), [("", "no", 5), ("no", "", 8)])
def test_a_place_is_the_line_in_the_users_file(tmp_path, first, second, line):
    content = f'Title\n\n"t\nt",y,p\n"a\r\nb",{first},1\n\nc,{second},2\nd,yes,3\n'
    path = save(tmp_path, content.encode("utf-16"))
    with refused(f"line {line}", re.escape(str(path))):
        abstain.fit("y", "p", abstain.Budget(0), data=path)


def test_a_key_that_only_late_rows_have(tmp_path):
    path = save(tmp_path, '{"y": 0}\n' * 300 + '{"y": true, "p": 0.5}\n')
    assert read(path) == ([None] * 300 + [0.5], ["0"] * 300 + ["true"])


def test_sparse_arff(tmp_path):
    head = "@relation r\n@attribute p real\n@attribute y {a, 'b c'}\n@data\n"
    path = save(tmp_path, head + "{}\n{0 0.5, 1 'b c'}\n?,a % note\n")
    assert read(path) == ([0, 0.5, None], ["a", "b c", "a"])


def test_standard_input_can_be_opened_twice(monkeypatch):
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(gzip.compress(CLEAN.encode()))))
    assert read("-") == read("-") == (SCORES, LABELS)


@pytest.mark.parametrize(
    "options",
    [{"separator": "ab"}, {"decimal": ";"}, {"encoding": "rot13"}, {"header": -1}, {"sheet": "A"}],
)
def test_a_wrong_option_is_refused(tmp_path, options):
    with refused(next(iter(options))):
        read(save(tmp_path, CLEAN), **options)


def test_a_missing_file_is_named(tmp_path):
    path = tmp_path / "none.csv"
    with refused(re.escape(str(path))):
        read(path)
