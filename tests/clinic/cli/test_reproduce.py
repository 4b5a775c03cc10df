import json
import shutil

from clinic.cli import main


def test_a_leak_is_what_brings_the_published_figure_back(public_data, tmp_path, capsys):
    for name in ("tigga.csv", "iraq.csv"):
        shutil.copy(public_data / name, tmp_path)
    assert main(["reproduce", "--data", str(tmp_path), "--json"]) == 1
    printed = capsys.readouterr()
    rerun = [row for row in json.loads(printed.out) if row["near"]]
    assert [row["table"] for row in rerun] == ["tigga", "iraq"]
    assert all(row["near"]["accuracy"] > 0.94 > 0.92 > row["leak_free"]["accuracy"] for row in rerun)
    assert "lacks: diabd, pima, austin, brfss" in printed.err


def test_a_folder_without_the_tables(tmp_path, capsys):
    assert main(["reproduce", "--data", str(tmp_path)]) == 1
    assert "none of the studies' tables" in capsys.readouterr().err
