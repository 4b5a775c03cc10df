import json
import subprocess
import sys

import pandas as pd
import pytest

from clinic.cli import main
from mlops.ml import metrics
from tests.mlops.tables import screened


@pytest.fixture
def file(tmp_path):
    frame = screened().assign(id=range(400))
    frame.loc[3, "diabetes"] = None
    frame.to_csv(tmp_path / "table.csv", index=False)
    return tmp_path / "table.csv"


def test_it_needs_no_clinic_and_its_figures_come_from_the_out_of_fold_file(file, tmp_path):
    script = "import sys; from clinic.cli import main; main(); assert 'django' not in sys.modules"
    options = ["--label", "diabetes", "--exclude", "BMI", "--oof", tmp_path / "oof.csv", "--json"]
    done = subprocess.run([sys.executable, "-c", script, "train", file, *options], capture_output=True, check=True)
    report, scored = json.loads(done.stdout), pd.read_csv(tmp_path / "oof.csv")
    assert (report["rows"], report["features"]) == (399, ["age", "sex", "glucose_mg_dl", "family_diabetes"])
    assert list(scored.columns) == ["row", "fold", "label", "risk"]
    assert list(scored["label"]) == list(pd.read_csv(file)["diabetes"][scored["row"]] == "Yes")
    assert report["auroc"] == pytest.approx(metrics.auroc(scored["label"], scored["risk"]))
    assert report["brier"] == pytest.approx(metrics.brier(scored["label"], scored["risk"]))


def test_the_plain_report(file, capsys):
    assert main(["train", str(file), "--label", "diabetes", "--recipe", "okoro"]) == 0
    printed = capsys.readouterr().out
    assert printed.startswith("This model tells people apart")
    assert "“id” is an identifier" in printed


@pytest.mark.parametrize(
    ("content", "options", "message"),
    [
        ("", [], "empty"),
        ("age,diabetes\n", [], "no rows"),
        ("age,diabetes\n50,Yes\n40,No\n", [], "too small"),
        ("age,diabetes\n" + "50,No\n" * 99, [], "only one class"),
        ("age,diabetes\n" + "50,1\n40,2\n" * 50, [], "--positive '1' or --positive '2'"),
        ("age,diabetes\n" + "50,1\n40,0\n" * 250_001, [], "more than 500,000 rows"),
        ("age,result\n50,1\n", [], "no column “diabetes”"),
        (None, ["--exclude", "shoe"], "no column “shoe”"),
        (None, ["--recipe", "magic"], "no recipe “magic”"),
    ],
    ids=lambda value: str(value)[:24],
)
def test_a_clear_refusal(file, capsys, content, options, message):
    if content is not None:
        file.write_text(content)
    assert main(["train", str(file), "--label", "diabetes", *options]) == 1
    assert message in capsys.readouterr().err
