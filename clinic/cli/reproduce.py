"""Rerun the five published studies, as published and without leaks.

FOLDER holds the public tables diabd, pima, austin, tigga, iraq and brfss, each as .csv, .csv.gz or .xlsx.
"""

import argparse
import json
from dataclasses import asdict
from pathlib import Path

from clinic.cli import CommandFailed
from clinic.cli._table_options import table_errors


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--data", type=Path, required=True, metavar="FOLDER", help="the folder of public tables")
    parser.add_argument("--json", action="store_true", help="print JSON in place of a Markdown table")


def run(arguments: argparse.Namespace) -> None:
    from mlops.ml.data import CannotTrain
    from mlops.ml.recipes.studies import STUDIES
    from mlops.ml.reproduction import LABELS, find_table, reproduce

    absent = [name for name in LABELS if not find_table(arguments.data, name)]
    if len(absent) == len(LABELS):
        raise CommandFailed(f"{arguments.data} holds none of the studies' tables: {', '.join(LABELS)}.")
    titles = {recipe.name: study.title for study in STUDIES for recipe in study.recipes}
    try:
        with table_errors():
            if arguments.json:
                print(json.dumps([{"study": titles[row.recipe], **asdict(row)} for row in reproduce(arguments.data)]))
            else:
                print(
                    "| Study | Recipe | Table | Published | Protocol that comes near it | Leak-free |\n"
                    + "|---" * 6
                    + "|"
                )
                for row in reproduce(arguments.data):
                    near = f"{row.protocol}: {_shown(row.near, row.published)}"
                    cells = (
                        titles[row.recipe],
                        f"`{row.recipe}`",
                        row.table,
                        _shown(row.published, row.published, "g"),
                    )
                    print(
                        "|",
                        " | ".join([*cells, near, _shown(row.leak_free, {**row.published, "auroc": 0})]),
                        "|",
                        flush=True,
                    )
                print("\nThe first figure in each cell is accuracy.")
    except CannotTrain as refusal:
        raise CommandFailed(str(refusal)) from None
    if absent:
        raise CommandFailed(f"Some studies were not rerun, since {arguments.data} lacks: {', '.join(absent)}.")


def _shown(figures: dict[str, float], wanted: dict[str, float], style: str = ".3f") -> str:
    names = {"accuracy": "", "auroc": "AUROC ", "recall": "recall ", "precision": "precision "}
    return ", ".join(f"{names[name]}{figures[name]:{style}}" for name in wanted if name in figures) or "not run"
