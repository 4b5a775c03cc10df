"""Rebuild a starter model from its public data set.

The same file always gives the same model. Without --out, the model's JSON goes to standard output.
"""

import argparse
import json
import re
import sys
from pathlib import Path

from clinic.cli import CommandFailed


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("name", choices=("nhanes", "diabd"))
    parser.add_argument("file", type=Path, metavar="FILE", help="the data set, as docs/models.md describes it")
    parser.add_argument("--out", type=Path, metavar="FILE", help="where to write the model's JSON")


def run(arguments: argparse.Namespace) -> None:
    from mlops.ml import starters
    from patients.tables.limits import TableError

    starter, out = starters.STARTERS[arguments.name], arguments.out
    try:
        frames = starters.read_table(arguments.file)
        cohort = starters.cohort_of(starter, frames)
    except TableError as error:
        raise CommandFailed(str(error)) from None
    if out and out.exists() and out.samefile(arguments.file):
        raise CommandFailed("--out would overwrite the data set.")
    for key, problems in frames.problems.items():
        print(f"{key}: {len(problems):,} left blank. The first: {next(iter(problems.values()))}", file=sys.stderr)
    model = starters.build(starter, cohort)
    # A line for each list of numbers, so that a table can be read and a change to it reviewed.
    text = re.sub(
        r"\[\n[-+\d.e,\s]+\]", lambda numbers: json.dumps(json.loads(numbers[0])), json.dumps(model.to_json(), indent=1)
    )
    if not out:
        print(text)
    else:
        try:
            out.write_text(text + "\n", encoding="utf-8")
        except OSError as error:
            raise CommandFailed(f"{out} cannot be written: {error.strerror}.") from None
    print(f"{model.card['name']}: {model.card['rows']:,} rows, {model.card['cases']:,} cases", file=sys.stderr)
    for name, figures in model.card["metrics"].items():
        print(f"  {name.replace('_', ' ')}: AUROC {figures['auroc']} out of fold", file=sys.stderr)
