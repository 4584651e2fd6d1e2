"""Predictions as the tools write them, each fitted and applied as a user would."""

import gzip
import json
import re
import shlex
import zipfile
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.feather
import pyarrow.parquet as pq
import pytest

import abstain
from tests.io.helpers import assert_states

pytestmark = pytest.mark.filterwarnings("default::UserWarning")

Y, P = [0, 1, 0, 1], [0.1, 0.4, 0.6, 0.9]
Q = [0.9, 0.6, 0.4, 0.1]
NRRP = [0, None, None, 1]
COSTS = "--error-cost 4 --abstain-cost 1"
FRAME = pd.DataFrame({"y": Y, "p": P})
RECORDS = FRAME.to_dict("records")
NESTED = [{"y": y, "out": {"p": p}} for y, p in zip(Y, P, strict=True)]


def write(content, name="rows"):
    Path(name).parent.mkdir(parents=True, exist_ok=True)
    Path(name).write_bytes(content if isinstance(content, bytes) else content.encode())


def cells(template, separator=","):
    rows = [f"{y}{separator}{template.format(p=p, q=q)}\n" for y, p, q in zip(Y, P, Q, strict=True)]
    return lambda: write(f"y{separator}p\n" + "".join(rows))


def document(value, **options):
    return lambda: write(json.dumps(value, **options))


def saved(save):
    def make():
        with open("rows", "wb") as stream:
            save(stream)

    return make


def spark_vectors():
    dense = [{"type": 1, "size": None, "indices": None, "values": [1 - p, p]} for p in P[:2]]
    sparse = [{"type": 0, "size": 2, "indices": [1], "values": [p]} for p in P[2:]]
    pq.write_table(pa.table({"y": Y, "probability": dense + sparse}), "rows")


def parts():
    write("y,p\n0,0.1\n1,0.4\n", "rows/part-0.csv")
    write(gzip.compress(b"P,y\n0.6,0\n0.9,1\n"), "rows/part-2.csv.gz")
    write("y,p\n", "rows/part-1.csv")
    for name in ("_SUCCESS", "part-3.csv", ".part-0.csv.crc"):
        write("", f"rows/{name}")


def json_parts():
    for at, record in enumerate(NESTED):
        write(json.dumps({"model": "m", "results": [record]}, indent=1), f"rows/{at}.json")


def ods(rows, path="rows"):
    """A workbook with the least that the OpenDocument standard asks for."""

    def cell(value):
        if isinstance(value, tuple):
            return value[0]
        if isinstance(value, str):
            return f'<table:table-cell office:value-type="string"><text:p>{value}</text:p>' + end
        return f'<table:table-cell office:value-type="float" office:value="{value}">' + end

    end, kind = "</table:table-cell>", "application/vnd.oasis.opendocument.spreadsheet"
    body = "".join(f"<table:table-row>{''.join(map(cell, row))}</table:table-row>" for row in rows)
    urn = "urn:oasis:names:tc:opendocument:xmlns"
    spaces = " ".join(f'xmlns:{name}="{urn}:{name}:1.0"' for name in ("office", "table", "text"))
    with zipfile.ZipFile(path, "w") as archive:
        archive.writestr("mimetype", kind)
        archive.writestr("META-INF/manifest.xml", f'<m:manifest xmlns:m="{urn}:manifest:1.0"/>')
        archive.writestr(
            "content.xml",
            f"<office:document-content {spaces}><office:body><office:spreadsheet>"
            f'<table:table table:name="A">{body}</table:table>'
            "</office:spreadsheet></office:body></office:document-content>",
        )


def arrow_stream(stream):
    table = pa.table(FRAME)
    with pa.ipc.new_stream(stream, table.schema) as writer:
        writer.write_table(table)


MATRIX = np.column_stack([Q, P])
SHAPES = {
    "spark vector": (spark_vectors, "probability[1]"),
    "list as text": (cells('"[{q},{p}]"'), "p[1]"),
    "numpy's list": (cells("[{q} {p}]"), "p[1]"),
    "numpy's longer list": (cells("[{q}  {p} 0.   0.  ]"), "p[1]"),
    "list between tabs": (cells("[{q}, {p}, 0.0, 0.0]", "\t"), "p[1]"),
    "tuple": (cells('"({q}, {p})"'), "p[1]"),
    "tensor": (cells("\"tensor([{q}, {p}], device='cuda:0', grad_fn=<Softmax0>)\""), "p[1]"),
    "keras": (cells("[{p}]"), "p"),
    "one tensor": (cells("tensor({p})"), "p"),
    "numpy 2": (cells("np.float64({p})"), "p"),
    "tensorflow": (cells('"tf.Tensor([{p}], shape=(1,), dtype=float32)"'), "p"),
    "sparse as text": (cells('"(2,[1],[{p}])"'), "p[1]"),
    "python records": (cells("\"[{{'label': 'A', 'score': {p}}}]\""), "p[0].score"),
    "classes in another order": (
        document(
            [
                {"y": y, "probs": [{"label": "1", "prob": p}, {"label": "0", "prob": q}]}
                for y, p, q in zip(Y, P, Q, strict=True)
            ]
        ),
        "probs[0].prob",
    ),
    "wrapped labels": (
        lambda: write("y,p\ntensor(0),.1\ntensor(1.),.4\nnp.int64(0),.6\n1,.9\n"),
        "p",
    ),
    "logits": (lambda: write("y,l0,l1\n0,2,0\n1,-1,0\n0,5,7\n1,1,4\n"), "l1 - l0"),
    "rows under a key": (document({"model": "m1", "results": NESTED}, indent=2), "out.p"),
    "on one line": (document({"acc": 0.5, "run": {"results": NESTED}}), "out.p"),
    "rows by id": (document(dict(zip("abcd", NESTED, strict=True))), "out.p"),
    "columns": (document({"y": Y, "p": MATRIX.tolist(), "classes": [0, 1]}), "p[1]"),
    "one after another": (lambda: write("".join(json.dumps(r, indent=1) for r in RECORDS)), "p"),
    **{
        f"pandas {orient}": (lambda orient=orient: FRAME.to_json("rows", orient=orient), "p")
        for orient in ("columns", "index", "split", "table", "records")
    },
    "pandas with ids": (lambda: FRAME.set_axis([*"abcd"]).to_json("rows"), "p"),
    "parts": (parts, "p"),
    "parts in json": (json_parts, "out.p"),
    "npz": (saved(lambda stream: np.savez_compressed(stream, y=Y, p=MATRIX)), "p[1]"),
    "npy": (saved(lambda stream: np.save(stream, np.rec.fromarrays([Y, P], names="y,p"))), "p"),
    "xls": (lambda: write(Path(__file__).with_name("scores.xls").read_bytes()), "p"),
    "ods": (lambda: ods([["y", "p"], *zip(Y, P, strict=True)]), "p"),
    "feather": (lambda: pyarrow.feather.write_feather(FRAME, "rows"), "p"),
    "arrow stream": (saved(arrow_stream), "p"),
}


def decided(rule="rule.json", data="rows"):
    return abstain.load(rule).decide(data=data).to_list()


def suggested(message):
    """The command that a message ends with."""
    return message.rstrip().splitlines()[-1].strip().removeprefix("abstain ").removesuffix(" ...")


@pytest.mark.parametrize("shape", SHAPES)
def test_every_shape_gives_the_same_rule(run, shape):
    make, score = SHAPES[shape]
    make()
    run(f"fit rows --label y {COSTS} --cv 0 -o rule.json --score", score)
    assert decided() == NRRP
    assert json.loads(run("evaluate rule.json rows --json").stdout)["abstention"] == 0.5


@pytest.mark.parametrize("shape", sorted(SHAPES.keys() - {"logits"}))
def test_the_suggested_command_is_the_right_one(run, shape):
    SHAPES[shape][0]()
    line = suggested(run("fit rows", status=2).stderr)
    *words, score = shlex.split(line)
    assert words == ["fit", "rows", "--label", "y", "--score"]
    assert abstain.Window(0.25, 0.75).decide(score, data="rows").to_list() == NRRP


@pytest.mark.parametrize(
    ("classes", "kind", "flag"),
    [("ny", "", "--predicted"), ("abc", "", "--kind gate"), ("abc", "--kind gate", "==")],
)
def test_the_suggestion_for_the_confidence_in_a_prediction_runs(run, classes, kind, flag):
    rng = np.random.default_rng(0)
    guess, confidence = rng.integers(len(classes), size=300), rng.uniform(0.5, 1, 300)
    truth = (guess + (rng.random(300) > confidence)) % len(classes)
    columns = {"actual": np.take([*classes], truth), "predicted": np.take([*classes], guess)}
    write(pd.DataFrame(columns | {"confidence": confidence}).to_csv(index=False))
    line = suggested(run(f"fit rows {kind}", status=2).stderr)
    assert flag in line
    run(f"{line} {COSTS} --cv 0")


def test_the_vector_that_spark_wrote(run, real_data):
    path = real_data("wild/spark_vector.parquet")
    run(f"{suggested(run('fit', path, status=2).stderr)} {COSTS} -o rule.json")
    assert decided(data=path) == NRRP


@pytest.mark.parametrize(
    "content", [json.dumps([*zip(Y, P, strict=True)]), np.column_stack([Y, P])], ids=["json", "npy"]
)
def test_a_matrix_has_numbered_columns(run, content):
    write(content) if isinstance(content, str) else saved(lambda f: np.save(f, content))()
    run(f"fit rows --label 1 --score 2 {COSTS} -o rule.json")
    assert decided() == NRRP


def test_amounts_are_numbers_in_one_currency(run):
    write('y,p,amount\n0,.1,$20.00\n1,.4,"$1,200.50"\n0,.6,$20.00\n1,.9,$3\n')
    line = "fit rows --label y --score p --error-cost amount --abstain-cost 999 --json"
    assert json.loads(run(line).stdout)["evaluation"]["cost"] == 20 / 4
    write(Path("rows").read_text().replace("$3", "3 €"))
    assert_states(run(line, status=2).stderr, "line 5", "'amount'", "3 €")


def test_a_grade_is_compared_with_a_text(run):
    write("grade,p\nCorrect,.9\nWrong,.4\nUnparseable,.5\nCorrect,.8\n")
    message = run(f"fit rows --kind gate --label grade --score p {COSTS}", status=2).stderr
    assert "grade == 'Correct'" in message or "grade == 'Wrong'" in message
    run(f"fit rows --kind gate --score p {COSTS} -o rule.json --label", "grade == 'Correct'")
    assert decided() == [True, None, None, True]


def test_a_draw_is_left_out_and_its_number_stays_a_score(run):
    write("y,p\n0,.1\n0.5,.45\n1,.5\n1,.9\n")
    line = f"fit rows --label y --score p {COSTS} --json "
    [advice] = re.findall(r"--missing \S+ --drop-unlabelled", run(line, status=2).stderr)
    assert advice == "--missing 'y=0.5' --drop-unlabelled"
    result = run(line + advice)
    rule = json.loads(result.stdout)["rule"]
    assert (rule["lower"], rule["upper"], repr(rule["labels"])) == (0.3, 0.3, "[0, 1]")
    assert "Dropped 1 of 4" in result.stderr


@pytest.mark.parametrize("kind", ["window", "gate"])
def test_a_row_without_a_score_counts_as_an_abstention(run, kind):
    write("y,p\n0,null\n0,.4\n1,.8\n1,.9\n")
    line = f"fit rows --kind {kind} --label y --score p --json "
    assert_states(run(line + COSTS, status=2).stderr, "line 2", "--abstain-unscored")
    result = json.loads(run(f"{line} {COSTS} --abstain-unscored").stdout)
    share = 0.25 if kind == "window" else 0.5
    assert result["evaluation"]["abstention"] == result["rule"]["fitted"]["shares"][-1] == share
    assert result["evaluation"]["cost"] == share
    within = json.loads(run(f"{line} --budget 25% --abstain-unscored").stdout)
    assert within["evaluation"]["abstention"] == 0.25
    assert "already pass" in run(f"{line} --budget 20% --abstain-unscored", status=3).stderr


@pytest.mark.parametrize(
    "options",
    [
        "--kind gate --label q --graded --max-error 10%",
        "--kind gate --label q --graded --max-error 10% --confidence 90%",
        "--label y --label-weight w --budget 30% --method smooth",
        "--label y --label-weight w --budget 30%",
    ],
)
def test_rows_without_a_score_are_set_aside_in_logs_and_graded_answers_too(run, options):
    rng = np.random.default_rng(0)
    p = rng.random(100)
    rows = pd.DataFrame({"y": 1 * (rng.random(100) < p), "q": 1 - 0.02 * (1 - p), "p": p})
    rows["w"], rows.loc[:9, "p"] = [2, 2, 2, 0] * 2 + [2, 0] * 46, np.nan
    write(rows.to_csv(index=False))
    done = run(f"fit rows --score p {options} --abstain-unscored --json")
    result = json.loads(done.stdout)
    fitted = result["rule"]["fitted"]
    assert "include 10 rows without a score (10%)" in fitted["notes"][-1]
    assert result["evaluation"]["abstention"] == pytest.approx(fitted["shares"][-1])
    assert "have the label" not in done.stderr


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        ("False_probability,True_probability,y\n.9,.1,0\n.2,.8,1", "y --score True_probability"),
        ("True_probability,False_probability,y\n.9,.1,0\n.2,.8,1", "y --score True_probability"),
        ("p_0,p_1,prediction,actual\n.9,.1,0,0\n.2,.8,1,1", "actual --score p_1"),
        ("prediction_label,sick,risk\n0,0,.1\n1,1,.8", "COLUMN --score risk"),
        ("predicted_class,score\n0,.1\n1,.8", "COLUMN --score score"),
        ("label,score,mood\nNEG,.9,0\nNEG,.6,1\nPOS,.7,0\nPOS,.99,1", "COLUMN --score score"),
        ("I_BAD,BAD,P_BAD1\n0,0,.1\n0,1,.4\n1,0,.6\n1,1,.9", "COLUMN --score P_BAD1"),
        ("female,risk\n0,.1\n1,.2\n0,.8", "COLUMN --score risk"),
        ("y,p_stay,p_go\n0,.9,.1\n1,.2,.8", "y --score p_go"),
        ("y,p_ok,p_bad\nok,.9,.1\nbad,.2,.8", "y --score p_ok --positive ok"),
    ],
)
def test_a_suggestion_takes_no_prediction_for_the_truth_and_no_score_backwards(
    run, content, expected
):
    write(content)
    assert suggested(run("fit rows", status=2).stderr) == f"fit rows --label {expected}"


@pytest.mark.parametrize("scores", [["<3", "5", "7", "9"], ["low", "medium", "high", "low"]])
def test_scores_that_are_words_are_asked_for_as_numbers(run, scores):
    write("y,p\n" + "".join(f"{y},{p}\n" for y, p in zip(Y, scores, strict=True)))
    message = run(f"fit rows --label y --score p {COSTS}", status=2).stderr
    assert_states(message, "line 2", "'p'", scores[0])
    assert "--" not in message


def test_a_threshold_beside_an_infinite_score_is_an_ordinary_number():
    gate = abstain.fit_gate([0, 1, 1], [-np.inf, -2.5, -0.3], abstain.Costs(error=4, abstain=1))
    assert gate.decide([-np.inf, -2.5, -0.3]).to_list() == [None, True, True]
    assert gate.threshold == -5
    window = abstain.fit([0, 0, 1], [0.1, 0.4, np.inf], abstain.Budget(0))
    assert window.lower == window.upper == 1.4


ROWS = "0,.1\n1,.4\n0,.6\n1,.9\n"


@pytest.mark.parametrize(
    ("content", "flags"),
    [
        ("y,p\nint,float\n" + ROWS, "--subheader 1"),
        ("y,p\ndiscrete,continuous\nclass,(0-1)\n" + ROWS, "--subheader 2"),
        ("y\tp\ndiscrete\tcontinuous\nclass\t\n" + ROWS.replace(",", "\t"), "--subheader 2"),
        ("y,p\n" + ROWS + "Source: us\n\nPrinted today\n", "--footer 2"),
        ("y,p\n" + ROWS + "1,-\n0,error\n", "--missing '-' --missing 'error'"),
        (json.dumps({"test": RECORDS, "train": RECORDS[:1]}), "--sheet 'test'"),
    ],
)
def test_advice_gets_the_file_read(run, content, flags):
    write(content)
    abstain.Window(0.25, 0.75).save("rule.json")
    line = "evaluate rule.json rows --label y --score p --json "
    message = run(line, status=2).stderr
    offers = re.findall(r"(?:--\w+ \S+ )+(?=\(in Python)", message)
    assert flags in map(str.strip, offers)
    for offer in offers:  # each gets past this fault, though the rows may then lack a score
        run("apply rule.json rows --score p " + offer)
    assert "--missing" not in message or not content.startswith("y,p\nint")
    assert json.loads(run(line + flags).stdout)["error"] == 0


@pytest.mark.parametrize(
    "content", ["y,q\n" + ROWS, ROWS[5:], json.dumps({"a": NESTED, "b": NESTED})]
)
def test_no_option_is_offered_for_a_column_that_is_nowhere(run, content):
    write(content)
    message = run(f"fit rows --label truth --score risk {COSTS}", status=2).stderr
    assert_states(message, "'truth'|'risk'")
    assert "--" not in message


def test_two_vectors_side_by_side(run):
    write("y,p\n" + "".join(f"[{1 - y}. {y}.],[{1 - p} {p}]\n" for y, p in zip(Y, P, strict=True)))
    run(f"fit rows --label y[1] --score p[1] {COSTS} -o rule.json")
    assert decided() == NRRP


@pytest.mark.usefixtures("run")
def test_a_wrapped_label_equals_the_bare_one():
    write("y,guess,p\ntensor(3),3,.9\ntensor(2),3,.4\ntensor(2),2,.8\n")
    gate = abstain.fit_gate("y == guess", "p", abstain.Costs(error=4, abstain=1), data="rows")
    assert gate.decide(data="rows").to_list() == [True, None, True]


def test_columns_of_unequal_length_are_not_one_row(run):
    write(json.dumps({"y": Y, "p": P[:3]}))
    assert_states(run("fit rows", status=2).stderr, r"'y'\D+4", r"'p'\D+3")


def test_a_numbered_column_does_not_read_as_a_number(run):
    write(ROWS)
    assert "if column 2 < 0.25" in run(f"fit rows --label 1 --score 2 {COSTS}").stdout


def test_a_short_row_among_the_rest_is_no_footer(run):
    write("y,p\n0,.1\n1\n" + ROWS)
    assert "--footer" not in run(f"fit rows --label y --score p {COSTS}", status=2).stderr


@pytest.mark.parametrize(
    ("content", "score"),
    [
        ("y,p_a,p_b,p_c\na,.9,.1,0\nb,.1,.7,.2\na,.3,.2,.5\n", "p_*"),
        ("y,p\n0,[.9 .1 0]\n1,[.1 .7 .2]\n0,[.3 .2 .5]\n", "p"),
        (
            "".join(
                json.dumps({"y": y, "p": dict(zip("abc", p, strict=True))}) + "\n"
                for y, p in [("a", (0.9, 0.1, 0)), ("b", (0.1, 0.7, 0.2)), ("a", (0.3, 0.2, 0.5))]
            ),
            "p",
        ),
    ],
    ids=["pattern", "lists", "records"],
)
def test_one_name_for_the_scores_of_all_classes(run, content, score):
    run(f"fit - --kind multiclass --label y {COSTS} -o rule.json --score {score}", stdin=content)
    write(content)
    assert decided() in (["a", "b", None], [0, 1, None])
