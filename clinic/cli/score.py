"""Score every row of a CSV or Excel table.

Writes the table again with four more columns: risk (the model's, from 0 to 1), band (after the flag rules), reasons
and problem. A row that cannot be scored gets a problem and no risk, and does not stop the rest.
"""

import argparse
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Any

from clinic import store
from clinic.cli import CommandFailed, _django
from clinic.cli._table_options import add_table_options, describe_columns, describe_file, read_table, table_errors

if TYPE_CHECKING:
    from predictions.score_table import Tally
    from predictions.scoring.model import Model


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("file", type=Path, metavar="FILE", help="CSV, gzipped CSV or Excel")
    parser.add_argument("--out", type=Path, required=True, metavar="FILE", help="ends in .csv, .csv.gz or .xlsx")
    add_table_options(parser)


def run(arguments: argparse.Namespace) -> None:
    from patients.tables.writing import write_file
    from predictions.score_table import ScoredTable

    file, out = arguments.file, arguments.out
    with table_errors():
        table, layout = read_table(file, arguments)
        if out.exists() and out.samefile(file):
            raise CommandFailed("--out is the input file. Choose another name, so that the original is kept.")
        model, rules = _model_and_rules()
        scored = ScoredTable(table, layout, model, **rules)
        _report(
            *describe_file(table), *describe_columns(layout, scored.used), f"Model: {model.card.get('name', 'unnamed')}"
        )
        try:
            # Plain UTF-8 stays plain. Anything else came from a spreadsheet, which needs the mark to show accents.
            write_file(out, scored.headers, scored.blocks(), bom=table.encoding != "utf_8")
        except OSError as error:
            raise CommandFailed(f"{out} cannot be written: {error.strerror or error}.") from None
    _report(*_summary(scored.tally))


def _model_and_rules() -> tuple[Model, dict[str, Any]]:
    """The clinic's active model with its first facility's criteria and limits; with no clinic, the starter."""
    if not store.exists():
        from predictions.scoring.starters import load_starter

        return load_starter("nhanes"), {}
    _django.open_clinic()
    from clinic.accounts.models import Facility
    from patients.clinical.criteria import Criteria
    from patients.services.measuring import alert_limits
    from predictions.services.versions import active_model

    facility = Facility.objects.order_by("pk").first() or Facility()
    return active_model(), {"criteria": Criteria(facility.criteria), "limits": alert_limits(facility)}


def _summary(tally: Tally) -> list[str]:
    bands = ", ".join(f"{tally.bands[band]:,} {band}" for band in ("high", "medium", "low"))
    counts = {
        "Rows with a DANGER reading, which need action today (see reasons)": tally.dangers,
        "Rows not scored (see problem)": tally.not_scored,
        "Rows scored WITHOUT a glucose, whose band is provisional": tally.without_glucose,
    }
    return [
        f"Rows written: {tally.rows:,} ({bands}, {tally.bands['']:,} with no band)",
        *(f"{what}: {count:,}" for what, count in counts.items() if count),
    ]


def _report(*lines: str) -> None:
    print(*lines, sep="\n", file=sys.stderr)
