"""A `Log` joins its labels, keeps to its period, and counts each row once."""

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner

import abstain
from abstain import InputError, Log, Window
from abstain._cli.main import cli
from abstain._io.files import table

RULE = Window(-1, 1)


@pytest.fixture(scope="module")
def log():
    random = np.random.default_rng(0)
    score = random.normal(-1, 2, 1000)
    rows = pd.DataFrame({"id": range(1000), "s": score, "day": 10 + np.arange(1000) // 100})
    rows["day"] = rows.day.astype(str) + "/03/2026"
    rows = RULE.assign(rows, "s", audit=0.2, row_id="id")
    truth = pd.Series(random.random(1000) < 1 / (1 + np.exp(-score)), dtype=float)
    return rows.assign(y=truth.where(rows.label_weight > 0))


def labels_of(log):
    return log.dropna(subset="y")[["id", "y"]][::-1]


def counts(data, **options):
    return abstain.evaluate(RULE, "y", "s", data=data, **options).counts


def test_the_label_weights_are_found(log):
    expected = counts(log.rename(columns={"label_weight": "w"}), label_weight="w")
    assert np.array_equal(counts(log), expected)
    named = log.rename(columns={"decision": "x", "label_weight": "x_label_weight"})
    assert np.array_equal(counts(named), expected)


def test_a_log_without_its_unlabelled_rows_is_refused(log):
    cut = log.dropna(subset="y")
    with pytest.raises(InputError, match="have been taken out"):
        counts(cut)
    assert counts(cut, sample_weight="label_weight").sum() == cut.label_weight.sum()
    with pytest.raises(InputError, match="Leave out drop_unlabelled"):
        abstain.fit("y", "s", abstain.Budget(0.2), data=log, drop_unlabelled=True)


@pytest.mark.parametrize("spelt", [float, str, " {}.00".format])
def test_ids_match_across_types(log, spelt):
    labels = labels_of(log).assign(id=lambda own: own.id.map(spelt))
    assert np.array_equal(counts(Log(log.drop(columns="y"), labels, row_id="id")), counts(log))


@pytest.mark.parametrize("in_place", [False, True])
def test_files_are_joined_and_cut_to_a_period(log, tmp_path, monkeypatch, in_place):
    if in_place:
        monkeypatch.setattr(table, "PARQUET_FROM", 0)
    log.drop(columns="y").to_parquet(tmp_path / "log.parquet")
    labels_of(log).to_csv(tmp_path / "labels.csv", index=False)
    period = {"time": "day", "since": "2026-03-12", "until": "17/03/2026"}
    data = Log(tmp_path / "log.parquet", tmp_path / "labels.csv", row_id="id", **period)
    assert np.allclose(counts(data), counts(log[200:800]))
    status = abstain.monitor(RULE, "y", "s", data=data, limits=abstain.Target(error=0.5))
    assert (status.rows, status.labelled) == (600, log.y[200:800].count())


def test_labels_of_no_row_are_counted_and_refused_if_most(log):
    rows, labels = log.drop(columns="y"), labels_of(log)
    strays = pd.DataFrame({"id": ["a", "007"], "y": 1})
    with pytest.warns(UserWarning, match="id of 2 of the"):
        counts(Log(rows, pd.concat([labels, strays]), row_id="id"))
    with pytest.raises(InputError, match="holds the same ids in both"):
        counts(Log(rows, labels.assign(id=labels.id + 900), row_id="id"))


def test_one_id_has_one_label(log):
    labels = labels_of(log)
    again = pd.concat([labels, labels[:5], labels[:5].assign(y=None)])
    half = log.assign(y=log.y.where(log.id < 500))
    assert np.array_equal(counts(Log(half, again, row_id="id")), counts(log))
    flipped = labels[-1:].assign(y=1 - labels.y[-1:])
    for rows, own in ((log.drop(columns="y"), pd.concat([labels, flipped])), (log, flipped)):
        with pytest.raises(InputError, match="two different values of 'y'"):
            counts(Log(rows, own, row_id="id"))


def test_a_row_that_is_logged_again_counts_once(log):
    twice = pd.concat([log, log[:50].assign(day="20/03/2026")])
    with pytest.warns(UserWarning, match="Left out 50 rows"):
        assert np.array_equal(counts(Log(twice, row_id="id", time="day")), counts(log))
    restarting = Log(log.assign(id=log.id % 100), row_id="id")
    with pytest.raises(InputError, match="share an id but differ in 's'"):
        counts(restarting)
    assert np.array_equal(counts(restarting, confirm="repeated_ids"), counts(log))


def test_the_labels_are_never_overwritten(log, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    log.drop(columns="y").to_csv("log.csv", index=False)
    labels_of(log).to_csv("labels.csv", index=False)
    line = "fit log.csv --labels labels.csv --row-id id --label y --score s --budget 20% --cv 0 -o"
    saved = (tmp_path / "labels.csv").read_bytes()
    assert CliRunner().invoke(cli, [*line.split(), "rule.json"]).exit_code == 0
    assert CliRunner().invoke(cli, [*line.split(), "labels.csv"]).exit_code == 2
    assert (tmp_path / "labels.csv").read_bytes() == saved
