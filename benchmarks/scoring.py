"""Scoring a million rows with reasons, against Okoro's forest, which gives none. One thread each.

The people are NHANES resampled, with noise on every measurement so that nothing is won by remembering whole rows.
In process, both sides get columns in memory, whole or 50,000 rows at a time, whichever suits them; the best of three
runs counts. Ours returns the risk, the model's band and each input's share, as numbers. File to file, `diascreen score`
also checks every value, runs the flag and danger rules and words the reasons; pandas reads, adds the forest's risk and
writes. Each is a process of its own, timed from its start. The forest is fitted beforehand.
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
import timeit
from pathlib import Path

import joblib
import numpy as np
import pandas as pd
import psutil
from threadpoolctl import threadpool_limits

from benchmarks.forest import INPUTS, okoro_forest
from benchmarks.report import figure
from patients.clinical.catalogue import GLUCOSE
from patients.tables.proposal import propose
from patients.tables.table import open_table
from patients.tables.values import batches
from predictions.scoring.assess import NO_BAND, assess, assess_columns, describe_reason
from predictions.scoring.starters import load_starter

# Column -> its catalogue key, and the decimals that it keeps after the noise.
MEASURED = {
    "height_cm": ("height", 1),
    "weight_kg": ("weight", 1),
    "bmi": ("bmi", 2),
    "waist_cm": ("waist", 1),
    "systolic_bp_mmhg": ("systolic", 0),
    "diastolic_bp_mmhg": ("diastolic", 0),
    "pulse_bpm": ("pulse", 0),
    "glucose_mg_dl": ("glucose", 0),
    "cholesterol_mg_dl": ("cholesterol", 0),
}
FOREST_COLUMNS = ["hypertension", "glucose_mg_dl", "systolic_bp_mmhg", "diastolic_bp_mmhg", "age_years", "weight_kg"]
TO_FOREST_UNITS = [1, 1 / GLUCOSE.unit("mmol/L").factor, 1, 1, 1, 1]
PEER = f"""
import sys, joblib, pandas
forest, file, out, separator, decimal = sys.argv[1:]
table = pandas.read_csv(file, sep=separator, decimal=decimal)
inputs = (table[{FOREST_COLUMNS}] * {TO_FOREST_UNITS}).set_axis({INPUTS}, axis=1)
table["risk"] = joblib.load(forest).predict_proba(inputs)[:, 1]
table.to_csv(out, index=False)
"""
NAMES = ("Okafor", "Rahman", "Núñez", "Mensah", "Nguyễn", "Haddad", "Ada", "Farid", "Inês", "Kofi", "Mei", "Tariq")
NOTES = ("", "", "", "came late, not fasting", 'lives behind the "old mill"', "referred by outreach\nring on Monday")
BATCH = 50_000
IN_PROCESS_TARGET, FILE_TARGET, MOST_GROWTH = 10, 2, 1.25


def made_up_people(rows):
    random = np.random.default_rng(0)
    people = pd.read_csv(Path(os.environ["DIASCREEN_TEST_DATA"], "nhanes.csv"))
    table = people.sample(rows, replace=True, random_state=0, ignore_index=True).assign(seqn=np.arange(rows))
    for name, (_key, decimals) in MEASURED.items():
        table[name] = (table[name] * random.normal(1, 0.02, rows)).round(decimals)
    whole = [name for name, values in table.select_dtypes(float).items() if (values.dropna() % 1 == 0).all()]
    return table.astype(dict.fromkeys(whole, "Int64"))  # so that they are written as 130, and not as 130.0


def with_names(table):
    family, given = np.random.default_rng(1).choice(np.array(NAMES, object), (2, len(table)))
    return table.assign(name=family + ", " + given)


def with_notes(table):
    return with_names(table).assign(note=np.random.default_rng(2).choice(np.array(NOTES, object), len(table)))


def forest_inputs(table):
    return (table[FOREST_COLUMNS].astype(float) * TO_FOREST_UNITS).set_axis(INPUTS, axis=1)


def best_rate(work, rows):
    """Rows a second. `work` takes a slice of them."""

    def run(size):
        for start in range(0, rows, size):
            work(slice(start, start + size))

    return rows / min(min(timeit.repeat(lambda size=size: run(size), number=1, repeat=3)) for size in (rows, BATCH))


def in_process(table, forest):
    keys = {name: key for name, (key, _decimals) in MEASURED.items()} | {"age_years": "age"}
    same = ("family_diabetes", "hypertension", "physically_active", "hours_since_food")
    values = {keys.get(name, name): table[name].to_numpy(float) for name in (*keys, *same)}
    values["sex"] = table["sex"].to_numpy(str)
    model, no_flags = load_starter("nhanes"), np.full(len(table), NO_BAND)
    inputs = forest_inputs(table)
    with threadpool_limits(1):
        ours = best_rate(
            lambda rows: assess_columns(model, {key: each[rows] for key, each in values.items()}, no_flags[rows]),
            len(table),
        )
        theirs = best_rate(lambda rows: forest.predict_proba(inputs.iloc[rows]), len(table))
    figure(
        f"Score {len(table):,} rows with reasons, in process",
        f"{ours:,.0f} rows/s; the forest {theirs:,.0f}: {ours / theirs:.1f} times",
        f"{IN_PROCESS_TARGET} times",
        ours >= IN_PROCESS_TARGET * theirs,
    )


def one_at_a_time(table, forest):
    """From a visit's values to its risk, band, flags and worded reasons, as `POST score/` asks."""
    source, model = open_table(table.to_csv(index=False).encode()), load_starter("nhanes")
    visits = [batch.observations(place) for batch in batches(source, propose(source)) for place in range(len(batch))]
    inputs = forest_inputs(table)
    rows = [inputs.iloc[[place]] for place in range(len(visits))]

    def ours():
        return [[describe_reason(*reason, visit) for reason in assess(model, visit).reasons] for visit in visits]

    our_time, their_time = (
        min(timeit.repeat(work, number=1, repeat=3)) / len(visits) * 1000
        for work in (ours, lambda: list(map(forest.predict_proba, rows)))
    )
    figure(
        "Score one visit with rules and worded reasons, in process",
        f"{our_time:.3f} ms; the forest {their_time:.1f} ms: {their_time / our_time:.0f} times",
    )


def run_process(folder, *command):
    """Seconds, and peak MB."""
    # A data folder with no clinic in it, so that the starter scores.
    settings = {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1", "DIASCREEN_DATA": str(folder / "no clinic")}
    inherited = {name: value for name, value in os.environ.items() if name != "DATABASE_URL"}
    started, peak = time.perf_counter(), 0
    with psutil.Popen([sys.executable, *command], env=inherited | settings, stderr=subprocess.PIPE) as process:
        while process.poll() is None:
            peak = max(peak, process.memory_info().rss)
            time.sleep(0.01)
        if process.returncode:
            sys.exit(process.stderr.read().decode())
    return time.perf_counter() - started, peak / 2**20


def file_to_file(folder, table, kind, separator=",", decimal="."):
    """Returns the peak MB of each side."""
    file, out = folder / "table.csv", folder / "out.csv"
    table.to_csv(file, index=False, sep=separator, decimal=decimal)
    ours, our_peak = run_process(folder, "-m", "clinic", "score", file, "--out", out)
    theirs, their_peak = run_process(folder, "-c", PEER, folder / "forest.joblib", file, out, separator, decimal)
    figure(
        f"`diascreen score`, {len(table):,} rows, {kind}",
        f"{ours:.2f} s; pandas and the forest {theirs:.2f} s: {theirs / ours:.1f} times",
        f"{FILE_TARGET} times",
        theirs >= FILE_TARGET * ours,
    )
    return our_peak, their_peak


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--quick", action="store_true", help="20,000 rows")
    rows = 20_000 if parser.parse_args().quick else 1_000_000
    table, forest = made_up_people(rows), okoro_forest()
    one_at_a_time(table[:200], forest)
    in_process(table, forest)
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        joblib.dump(forest, folder / "forest.joblib")
        file_to_file(folder, table[:100], "plain")
        small, their_small = file_to_file(folder, table[: rows // 10], "plain")
        large, their_large = file_to_file(folder, table, "plain")
        file_to_file(folder, with_names(table), "with quoted names")
        file_to_file(folder, with_notes(table), "with notes that hold quotes and line breaks")
        file_to_file(folder, table, "semicolons and decimal commas", ";", ",")
    figure(
        f"`diascreen score`, peak memory at {rows // 10:,} and {rows:,} rows",
        f"{small:.0f} and {large:.0f} MB; pandas and the forest {their_small:.0f} and {their_large:.0f} MB",
        f"flat (within {MOST_GROWTH} times)",
        large <= MOST_GROWTH * small,
    )


if __name__ == "__main__":
    main()
