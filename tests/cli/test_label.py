"""`abstain label`, with the sheets filled in, sorted and saved as people do."""

import json
import re
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import xlsxwriter
from python_calamine import CalamineWorkbook

import abstain

LINE = "label pool.csv --score p --max-error 10% --confidence 90% --max-labels 120 --batch 30"
FIRST = Path("labels/round-1.csv")
TEXTS = ["=1+1", "@cmd", 'a, "b";\nc', "déjà 日本", "-2+3", "Total"]


@pytest.fixture(autouse=True)
def pool(tmp_path):
    """Each row's id, which no spreadsheet may turn into a number, ends in its true label."""
    rng = np.random.default_rng(0)
    chance = rng.beta(0.2, 0.2, 1000)
    ids = [f"{row:04}{int(rng.random() < p)}" for row, p in enumerate(chance)]
    frame = pd.DataFrame({"id": ids, "text": np.resize(TEXTS, 1000), "p": chance.round(6)})
    frame.to_csv(tmp_path / "pool.csv", index=False)
    return frame


def changed(flags):
    """The usual command, with these flags in place of its own of the same name."""
    return re.sub(f" {flags.split()[0]} \\S+", "", LINE) + f" {flags}"


def filled(path=FIRST):
    sheet = pd.read_csv(path, dtype=str)
    return sheet.assign(your_label=sheet["id"].str[-1])


def status(run, line=LINE):
    return json.loads(run(f"{line} --json").stdout)


def told():
    plan = json.loads(Path("labels/plan.json").read_text())
    return dict.fromkeys(plan["negative_rows"], "0") | dict.fromkeys(plan["positive_rows"], "1")


def as_workbook(sheet, path="labels/round-1.xlsx"):
    with xlsxwriter.Workbook(path, {"strings_to_numbers": True}) as book:
        book.add_worksheet("empty")
        book.add_worksheet("tally").write_column(0, 0, [1, 2, 3])
        tab = book.add_worksheet("work")
        tab.write(0, 0, "A title")
        for line, cells in enumerate([sheet.columns, *sheet.to_numpy()], 2):
            tab.write_row(line, 1, cells)


def header_sorted_in(sheet):
    lines = sheet.drop(columns="text").to_csv(index=False).splitlines()
    FIRST.write_text("\n".join(sorted(lines)))


def split_in_two(sheet):
    FIRST.unlink()
    sheet[:10].to_csv("labels/one half.csv", index=False)
    as_workbook(sheet[10:], "labels/other half.xlsx")


def words(*names):
    def save(sheet):
        sheet.assign(your_label=[names[int(x)] for x in sheet["your_label"]]).to_csv(FIRST)

    return save


WAYS = {
    "sorted": lambda s: s.sort_values("p").iloc[:, ::-1].to_csv(FIRST, index=False),
    "header sorted in": header_sorted_in,
    "two columns": lambda s: s[["your_label", "row_key"]].to_csv(FIRST, index=False),
    "notes": lambda s: s.assign(note="unsure").to_csv(FIRST, encoding="utf-8-sig"),
    "German": lambda s: s.assign(p=s["p"].astype(float).round(2)).to_csv(
        FIRST, sep=";", decimal=",", encoding="cp1252", errors="replace", lineterminator="\r\n"
    ),
    "Japanese": lambda s: s.to_csv(FIRST, encoding="shift_jis", errors="replace", index=False),
    "Unicode text": lambda s: s.to_csv("labels/round-1.txt", sep="\t", encoding="utf-16"),
    "workbook beside it": as_workbook,
    "workbook called csv": lambda s: as_workbook(s, str(FIRST)),
    "split": split_in_two,
    "booleans": words("FALSE", "TRUE"),
    "words": words("No ", "yes"),
    "decimals": words("0.0", "1.0"),
}


@pytest.mark.parametrize("way", WAYS)
def test_a_sheet_is_read_however_it_was_saved(run, way):
    run(LINE)
    sheet = filled()
    WAYS[way](sheet)
    assert status(run)["sheet"] == "labels/round-2.csv"
    assert told() == {int(each[:-1]): each[-1] for each in sheet["id"]}


def test_the_whole_loop_gives_the_library_s_rule_and_asks_for_no_row_twice(run, pool):
    assert "120 labels can be enough" in run(LINE).stdout
    asked, sheet = [], FIRST
    while sheet:
        asked += [*filled(sheet)["id"]]
        filled(sheet).sample(frac=1, random_state=0).to_csv(sheet, index=False)
        saved = {path: path.read_bytes() for path in Path("labels").glob("round*")}
        now = status(run, f"{LINE} -o rule.json")
        assert all(path.read_bytes() == content for path, content in saved.items())
        sheet = now["sheet"]
    assert now["done"]
    assert len(asked) == len(set(asked)) == now["labels"] <= 120
    goal = abstain.Target(error=0.1, confidence=0.9)
    plan = abstain.Labelling("p", goal, max_labels=120, data=pool)
    while len(rows := plan.ask(30)):
        plan.tell(rows, pool["id"].str[-1].astype(int).to_numpy()[rows])
    assert abstain.load("rule.json").to_dict() == plan.rule().to_dict() == now["rule"]
    assert abstain.Labelling.load("labels/plan.json").rule() == plan.rule()
    assert "Certified for new rows" in run(LINE).stdout


def test_text_stays_text(run, pool):
    run(LINE)
    sheet = pd.read_csv(FIRST, dtype=str)
    assert [*sheet.columns] == ["row_key", "id", "text", "p", "your_label"]
    assert {*sheet["text"]} == {"'" + x if x[0] in "=@-" else x for x in TEXTS}
    run(f"{LINE} --folder books --xlsx")
    _, *rows = (
        CalamineWorkbook.from_path("books/round-1.xlsx")
        .get_sheet_by_index(0, load_merged_cells=False)
        .to_python()
    )
    assert [row[1:4] for row in rows] == pool[pool["id"].isin(sheet["id"])].to_numpy().tolist()
    assert "Waiting for 30 labels" in run(f"{LINE} --folder books").stdout


def test_a_half_filled_sheet_is_waited_for_and_its_labels_are_kept(run):
    run(LINE)
    sheet = filled()
    sheet.assign(your_label=[*sheet["your_label"][:20], "?", *[""] * 9]).to_csv(FIRST)
    assert "Waiting for 9 labels, the first at line" in run(LINE).stdout
    assert status(run) | {"outlook": ""} == {
        "done": False,
        "labels": 21,
        "outlook": "",
        "sheet": None,
        "to_label": 9,
        "rule": None,
    }
    FIRST.unlink()
    again = pd.read_csv(status(run)["sheet"], dtype=str)
    assert len(told()) == 20
    assert not again["id"].isin(sheet["id"][:21]).any()
    assert sheet["id"][21:].isin(again["id"]).all()


def test_the_sheets_alone_restore_a_lost_plan_but_only_that_plan(run):
    run(LINE)
    filled().to_csv(FIRST)
    Path("labels/plan.json").unlink()
    assert "written for another pool" in run(f"{LINE} --random-state 1", status=2).stderr
    assert status(run)["labels"] == 30


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("--max-error 15%", "the goal Target(error=0.1, confidence=0.9), and not"),
        ("--confidence 80%", "the goal"),
        ("--random-state 1", "--random-state 0, and not 1"),
        ("--max-labels 200", "--max-labels 120, and not 200"),
        ("--kind gate", "--kind 'window'"),
        ("--lower-is-positive", "--lower-is-positive False"),
        ("--positive 0 --negative 1", "--negative and --positive (0, 1)"),
        ("--score '0.5*p'", "another pool: the score of row 1 was"),
        ("--positive spam", "Give both"),
        ("--positive ? --negative ham", "? cannot be a label"),
        ("-o labels/plan.json", "could replace the plan"),
        ("-o pool.csv", "is the input too"),
    ],
)
def test_changed_arguments_are_refused(run, flags, message):
    run(LINE)
    filled().to_csv(FIRST)
    before = Path("labels/plan.json").read_bytes()
    assert message in run(changed(flags), status=2).stderr
    assert Path("labels/plan.json").read_bytes() == before


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda pool: pool[:-1], "it had 1,000 rows, and this has 999"),
        (lambda pool: pool.sort_values("p"), "the score of row 1"),
        (lambda pool: pool.assign(id=pool["id"].to_numpy()[::-1]), "other cells differ"),
        (lambda pool: pool.assign(Your_Label=1), "has a column 'Your_Label'"),
    ],
)
def test_a_changed_pool_is_refused(run, pool, change, message):
    run(LINE)
    change(pool).to_csv("pool.csv", index=False)
    assert message in run(LINE, status=2).stderr


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda s: s.assign(your_label="maybe"), "Unknown label 'maybe' at line 2 of labels"),
        (lambda s: s.assign(your_label="-1"), "Unknown label '-1'"),
        (lambda s: s.assign(row_key=s["row_key"].str.replace("r", "r1", n=1)), "not a row_key"),
        (lambda s: s.assign(row_key=[*s["row_key"][:-1], ""]), "'' at line"),
        (lambda s: s.assign(row_key=s["row_key"].to_numpy()[::-1]), "only some columns"),
        (lambda s: s.rename(columns={"your_label": "label"}), "Restore their names"),
        (lambda s: s.drop(columns="row_key"), "has no row with a key"),
        (lambda s: pd.concat([s.assign(your_label=x) for x in (0, 1)]), "Make them agree"),
    ],
)
def test_a_spoilt_sheet_is_refused_and_nothing_is_taken_from_it(run, change, message):
    run(LINE)
    change(filled()).to_csv(FIRST, index=False)
    assert message in run(LINE, status=2).stderr
    assert not told()


def test_a_label_changes_only_with_correct(run):
    run(LINE)
    sheet = filled()
    sheet.to_csv(FIRST)
    run(LINE)
    before, row = told(), int(sheet["id"][0][:-1])
    sheet.loc[0, "your_label"], sheet.loc[1, "your_label"] = str(1 - int(before[row])), "?"
    sheet.to_csv(FIRST)
    assert "run again with --correct" in run(LINE, status=2).stderr
    run(f"{LINE} --correct")
    assert told() == before | {row: sheet["your_label"][0]}


def test_a_correction_that_undoes_a_certificate_says_so(run):
    line = changed("--batch 120 -o rule.json")
    run(line)
    filled().to_csv(FIRST)
    assert status(run, line)["rule"]
    words(1, 0)(filled().filter(["row_key", "id", "your_label"]))
    assert "Stop using any" in run(f"{line} --correct", status=3).stderr


def test_other_files_in_the_folder(run):
    run(LINE)
    Path("labels/instructions.txt").write_text("Read each text, then decide.\nAsk, if, in, doubt")
    Path("labels/empty.csv").touch()
    Path("labels/~$round-1.xlsx").write_bytes(b"\0lock")
    shutil.copy(FIRST, "labels/round-1.numbers")
    assert "round-1.numbers is not read" in run(LINE).stderr


def test_named_classes_and_a_pool_in_parquet(run, pool):
    pool.to_parquet("pool.parquet")
    line = LINE.replace("pool.csv", "pool.parquet") + " --positive spam --negative ham"
    assert "'spam' for a positive row" in run(line).stdout
    words("Ham", "SPAM")(filled())
    assert status(run, line)["labels"] == 30


def test_a_goal_that_cannot_be_met_has_status_3(run):
    assert "takes 22 labels" in run(changed("--max-labels 20"), status=3).stderr
    assert not Path("labels").exists()
    run(LINE)
    words(1, 0)(filled())
    assert "No rule is certified" in run(f"{LINE} -o rule.json", status=3).stderr
    assert len(told()) == 30
    assert not Path("rule.json").exists()


def test_a_second_run_keeps_out_until_the_first_has_ended(run, monkeypatch):
    from abstain._cli import label
    from abstain._labelling.sheets import folder

    write_sheet, refusals = label.write_sheet, []

    def overtaken(*arguments):
        monkeypatch.setattr(label, "write_sheet", write_sheet)
        refusals.append(run(LINE, status=2).stderr)
        write_sheet(*arguments)

    monkeypatch.setattr(folder, "_SECONDS_TO_WAIT", 0)
    monkeypatch.setattr(label, "write_sheet", overtaken)
    run(LINE)
    assert "another run of abstain label" in refusals[0]
    assert "Waiting for 30 labels" in run(LINE).stdout
    assert [*Path("labels").glob("round-*")] == [FIRST]
