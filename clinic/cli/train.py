"""Train a model on a table and report how good it is on rows that it never saw.

Needs no clinic and stores nothing. To make a version that can be activated, train in the Lab pages.
"""

import argparse
import json
import sys
import textwrap
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any

from clinic.cli import CommandFailed
from clinic.cli._table_options import add_table_options, read_table, table_errors
from mlops.ml.recipes.studies import ALIASES, RECIPES, find_recipe

if TYPE_CHECKING:
    from mlops.ml.data import Dataset
    from mlops.ml.training import Training


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("file", type=Path, metavar="FILE", help="CSV, gzip or Excel")
    parser.add_argument("--label", required=True, metavar="COLUMN", help="the outcome")
    parser.add_argument("--positive", default="", metavar="VALUE", help="the outcome's value that marks a case")
    for option, text in (("--exclude", "leave a column out"), ("--put-back", "use a column that a check left out")):
        parser.add_argument(option, action="append", default=[], metavar="COLUMN", help=f"{text}; repeatable")
    parser.add_argument("--recipe", default="additive", metavar="NAME", help=_recipe_names())
    parser.add_argument("--seed", type=_seed, default=0, metavar="N", help="of the folds and the estimator")
    parser.add_argument("--oof", type=Path, metavar="FILE", help="write each row's out-of-fold risk")
    parser.add_argument("--json", action="store_true", help="print the whole report as JSON")
    add_table_options(parser)


def run(arguments: argparse.Namespace) -> None:
    if not (recipe := find_recipe(arguments.recipe)):
        raise CommandFailed(f"There is no recipe “{arguments.recipe}”. Use {_recipe_names()}.")
    if arguments.oof and arguments.oof.resolve() == arguments.file.resolve():
        raise CommandFailed("--oof names the table itself, which would be overwritten.")
    if arguments.oof and not arguments.oof.parent.is_dir():
        raise CommandFailed(f"--oof cannot be written: there is no folder {arguments.oof.parent}.")

    from mlops.ml.data import CannotTrain
    from mlops.ml.outcome import NeedsPositive
    from mlops.ml.reading import predictor_names, read_dataset
    from mlops.ml.training import train

    with table_errors():
        try:
            table, layout = read_table(arguments.file, arguments)
            dataset = read_dataset(table, layout, arguments.label, arguments.positive)
            exclude, put_back = (
                predictor_names(dataset, table, names) for names in (arguments.exclude, arguments.put_back)
            )
            training = train(
                dataset, recipe, seed=arguments.seed, exclude=exclude, put_back=put_back, progress=_progress
            )
        except NeedsPositive as doubt:
            raise CommandFailed(
                f"{doubt} Pass {' or '.join(f'--positive {value!r}' for value in doubt.options)}."
            ) from None
        except CannotTrain as refusal:
            raise CommandFailed(str(refusal)) from None
        finally:
            _progress(1, "")
        if arguments.oof:
            _write_out_of_fold(arguments.oof, dataset, training)
    print(json.dumps(training.report) if arguments.json else "\n".join(_lines(training.report)))


def _recipe_names() -> str:
    return f"one of {', '.join([*ALIASES, *RECIPES])}; add -plain for no preprocessing"


def _seed(text: str) -> int:
    if not text.isdecimal() or int(text) >= 2**31:
        raise argparse.ArgumentTypeError("a seed is a whole number from 0 to 2147483647")
    return int(text)


def _progress(share: float, step: str) -> None:
    if sys.stderr.isatty():
        print(f"{share:4.0%} {step}".ljust(50) if step else " " * 50, end="\r", file=sys.stderr)


def _write_out_of_fold(path: Path, dataset: Dataset, training: Training) -> None:
    from patients.tables.writing import write_file

    risks, spread = training.held_out.risks, training.held_out.spread
    columns = {"row": dataset.rows, "fold": training.folds, "label": dataset.labels, "risk": risks[:, -1]}
    if len(dataset.classes) > 2:
        columns |= {f"risk_{position}": risks[:, position] for position in range(len(dataset.classes))}
    if spread is not None:
        columns |= {"risk_low": spread[:, 0], "risk_high": spread[:, 1]}
    write_file(path, list(columns), [[list(map(str, values.tolist())) for values in columns.values()]], bom=False)


def _lines(report: dict[str, Any]) -> Iterator[str]:
    figures = report["overall"]
    yield textwrap.fill(" ".join(report["summary"]), 100)
    yield f"\nRecipe {report['recipe']['name']}: {report['rows']:,} rows, {figures['cases']:,} cases."
    yield textwrap.fill(f"Predictors: {', '.join(report['features'])}", 100, subsequent_indent="  ") + "\n"
    if report["by_class"]:
        yield f"Mean AUROC of the classes {report['auroc']:.3f}. Below: “{report['classes'][-1]}” against the rest."
    for label, name in (
        ("AUROC", "auroc"),
        ("Precision-recall area", "pr_area"),
        ("Brier", "brier"),
        ("Calibration slope", "calibration_slope"),
        ("Expected / observed", "expected_over_observed"),
    ):
        yield f"{label:24}" + (
            "{value:.3f} ({low:.3f} to {high:.3f})".format(**figures[name]) if figures[name] else "unknown"
        )
    yield f"{'Accuracy':24}{report['accuracy']:.3f} (always the same answer: {report['baseline_accuracy']:.3f})"
    for name in ("precision", "recall", "specificity", "f1", "mcc", "tests_per_case"):
        label = name.upper() if len(name) < 4 else name.replace("_", " ").capitalize()
        yield f"{label:24}" + ("unknown" if figures[name] is None else f"{figures[name]:.3f}")
    findings = [finding["message"] for finding in report["findings"]]
    for title, sentences in (("Findings", findings), ("A clinic could not use this model", report["blockers"])):
        if sentences:
            yield f"\n{title}:"
            yield from (textwrap.fill(text, 100, initial_indent="- ", subsequent_indent="  ") for text in sentences)
