import click
import pytest
from click.testing import CliRunner

from abstain import File, InputError
from abstain._cli.reading import reading_options, require_columns
from abstain._io.files import open_table


def file_from(*words):
    @click.command()
    @reading_options
    def command(file):
        return file

    result = CliRunner().invoke(command, words, standalone_mode=False, catch_exceptions=False)
    return result.return_value


def test_flags_become_one_file():
    assert file_from("a.csv") == File("a.csv")
    words = "- --separator tab --no-header --missing x --missing y --drop-unlabelled --footer 0"
    assert file_from(*words.split()) == File(
        "-", separator="\t", header=False, missing=["x", "y"], drop_unlabelled=True, footer=0
    )
    with pytest.raises(click.UsageError, match="not both"):
        file_from("a.csv", "--header", "2", "--no-header")


def test_unnamed_columns_are_listed_with_a_command(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "my val.csv").write_text("id;label;prob;ground truth\n\x1b;0;0,5;1\nb;1;0,7;0\n")
    with open_table(File("my val.csv", decimal=",")) as table:
        require_columns(table, "fit", label="label", score="prob")
        with pytest.raises(InputError) as caught:
            require_columns(table, "fit", label=None, score=())
    message = str(caught.value)
    assert "  prob          0,5, 0,7\n" in message
    assert "abstain fit 'my val.csv' --decimal , --label 'ground truth' --score prob" in message
    assert "\x1b" not in message
