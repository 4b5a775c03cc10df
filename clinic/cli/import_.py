"""Import patients, visits and results from a CSV or Excel file.

Rows that are already there add nothing, so it is safe to run again, and running it again resumes it after a crash.
A bad row is refused with its reason, and does not stop the rest.
"""

import argparse
import hashlib
import io
import json
import os
import sys
from dataclasses import replace
from datetime import date
from pathlib import Path
from typing import TYPE_CHECKING, Any

from clinic import store
from clinic.cli import CommandFailed, _django
from clinic.cli._actor import actor, add_actor_options
from clinic.cli._table_options import add_table_options, describe_columns, describe_file, table_errors, table_options

if TYPE_CHECKING:
    from clinic.accounts.models import User
    from patients.imports.models import Import
    from patients.imports.outcome import Outcome
    from patients.imports.source import Source

_LISTED = 20


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("file", type=Path, metavar="FILE", help="CSV, gzipped CSV or Excel")
    parser.add_argument("--dry-run", action="store_true", help="say what would be imported, and save none of it")
    parser.add_argument("--json", action="store_true", help="print the outcome as JSON")
    parser.add_argument("--rejected", type=Path, metavar="FILE", help="write refused rows and their reasons here")
    parser.add_argument("--date", type=date.fromisoformat, metavar="YYYY-MM-DD", help="for visits that have none")
    parser.add_argument(
        "--results",
        action=argparse.BooleanOptionalAction,
        help="take fasting glucose, tolerance tests and HbA1c as confirmatory results, not as screening readings",
    )
    parser.add_argument("--confirm-unusual", action="store_true", help="take possible but unlikely values as checked")
    add_actor_options(parser)
    add_table_options(parser)


def run(arguments: argparse.Namespace) -> None:
    # SQLite keeps its log file only while the database is open somewhere.
    is_alone = not (os.environ.get("DATABASE_URL") or (store.data_folder() / f"{store.DATABASE_FILE}-wal").exists())
    _django.open_clinic(create=True)
    from patients.imports import running

    with table_errors(), _django.plain_errors():
        by = actor(arguments)
        source = _source(arguments, by)
        if arguments.dry_run:
            outcome, scores = running.preview(by, source), (0, 0)
        else:
            imported = _carry_out(arguments.file, by, source, is_alone)
            outcome, scores = running.outcome_of(imported), _scores(imported)
    if isinstance(sys.stdout, io.TextIOWrapper):  # a letter that the console lacks must not hide the dangers
        sys.stdout.reconfigure(errors="backslashreplace")
    if arguments.json:
        print(json.dumps(_as_json(outcome, scores, arguments.dry_run)))
    else:
        print(*_as_text(outcome, scores, arguments), sep="\n")
    if arguments.json and outcome.dangers:
        print(f"DANGER readings that need a doctor today: {len(outcome.dangers):,} (see dangers)", file=sys.stderr)
    if arguments.rejected:
        _write_rejected(arguments.rejected, outcome)


def _source(arguments: argparse.Namespace, by: User) -> Source:
    from patients.imports.source import Choices, open_file, read_source

    day = arguments.date and arguments.date.isoformat()
    answers = vars(table_options(arguments))
    choices = Choices(arguments.sheet, arguments.encoding, date=day, results=arguments.results, **answers)
    choices.unusual_confirmed = arguments.confirm_unusual
    source = read_source(open_file(arguments.file, choices), choices, by.facility.today())
    if arguments.rejected and arguments.rejected.exists() and arguments.rejected.samefile(arguments.file):
        raise CommandFailed("--rejected is the input file. Choose another name, so that the original is kept.")
    source.require_usable()
    columns = ["A DiaScreen export."] if source.is_export else describe_columns(source.layout)
    print(*describe_file(source.table), *columns, sep="\n", file=sys.stderr)
    return source


def _carry_out(file: Path, by: User, source: Source, is_alone: bool) -> Import:
    from clinic.jobs.pacing import Pace
    from patients.imports import running, services

    with file.open("rb") as stream:
        digest = hashlib.file_digest(stream, "sha256").digest()
    planner = running.read(by, source)  # first, so that a file which cannot be read leaves nothing behind
    imported = services.begin_command(by=by, file=file, digest=digest, choices=source.choices)
    if imported.today and imported.today != source.today:  # resumed on a later day
        planner = running.read(by, replace(source, today=imported.today))
    try:
        running.carry_out(imported, planner, Pace(alone=is_alone), _show_progress)
    except running.Overtaken:
        raise CommandFailed("This file is being imported by another command, or its import is being undone.") from None
    return imported


def _show_progress(fraction: float) -> None:
    if sys.stderr.isatty():
        print(f"\r{fraction:4.0%}" if fraction < 1 else "\r    \r", end="", file=sys.stderr, flush=True)


def _scores(imported: Import) -> tuple[int, int]:
    """How many of its visits have been scored, and how many wait."""
    from predictions.models import Screening

    done = Screening.objects.filter(status=Screening.Status.DONE, is_current=True)
    written = imported.batches.values_list("written", flat=True)
    scored = sum(done.filter(visit__in=rows.get("patients.Visit", [])).count() for rows in written)
    return scored, imported.counts.get("visits", 0) - scored


def _as_json(outcome: Outcome, scores: tuple[int, int], dry_run: bool) -> dict[str, Any]:
    from patients.imports.outcome import COUNTS

    return {
        **{name: outcome.counts[name] for name in COUNTS},
        "scored": scores[0],
        "waiting_for_score": scores[1],
        "dry_run": dry_run,
        # By line and not by name, since this output may be logged.
        "dangers": [{"line": row.line, "reading": row.text} for row in outcome.dangers],
        "unusual": [{"line": row.line, "value": row.text} for row in outcome.unusual],
        "rejections": [{"line": row.line, "reason": row.text} for row in outcome.rejected],
    }


def _as_text(outcome: Outcome, scores: tuple[int, int], arguments: argparse.Namespace) -> list[str]:
    from patients.imports.planning import UNCONFIRMED

    lines = ["Dry run: nothing was saved."] if arguments.dry_run else []
    lines += [f"{label}: {count:,}" for label, count in outcome.figures()]
    lines += outcome.remarks()
    if any(scores):
        lines.append(f"Visits scored so far: {scores[0]:,}. Waiting for a worker: {scores[1]:,}.")
    if scores[1]:
        lines.append(
            "They are scored while `diascreen serve` runs. The danger and flag rules have been applied already."
        )
    if any(row.text.endswith(str(UNCONFIRMED)) for row in outcome.rejected):
        lines.append("Rows with unusual values were refused. Check them, then mend them or pass --confirm-unusual.")
    for title, rows, most in (
        ("Unusual values that were imported:", outcome.unusual, _LISTED),
        ("Refused rows (--rejected FILE writes them out):", outcome.rejected, _LISTED),
        ("DANGER readings in the last 30 days. Tell a doctor now:", outcome.dangers, len(outcome.dangers)),
    ):
        lines += ["", title] if rows else []
        lines += [f"  line {row.line}: {row.text}" for row in rows[:most]]
        lines += [f"  and {len(rows) - most:,} more, which --json lists"] if len(rows) > most else []
    return lines


def _write_rejected(path: Path, outcome: Outcome) -> None:
    from patients.tables.writing import in_blocks, write_file

    rows = outcome.rejected_table()
    try:
        with table_errors():
            write_file(path, next(rows), in_blocks(rows))
    except OSError as error:
        raise CommandFailed(f"{path} cannot be written: {error.strerror or error}.") from None
