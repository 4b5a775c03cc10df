"""Export a facility's patients, visits and results to a CSV or Excel file.

The file is not encrypted. `diascreen import` reads it into another clinic.
"""

import argparse
from pathlib import Path

from clinic.cli import CommandFailed, _django
from clinic.cli._actor import actor, add_actor_options
from clinic.cli._table_options import table_errors


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("file", type=Path, metavar="FILE", help="ends in .csv, .csv.gz or .xlsx")
    contents = parser.add_mutually_exclusive_group()
    contents.add_argument("--only", dest="contents", choices=["patients", "visits", "results"])
    contents.add_argument(
        "--research", dest="contents", action="store_const", const="research", help="no identifiers or exact dates"
    )
    parser.add_argument("--replace", action="store_true", help="write over FILE if it exists")
    add_actor_options(parser)


def run(arguments: argparse.Namespace) -> None:
    file = arguments.file
    if file.is_file() and file.stat().st_size and not arguments.replace:
        raise CommandFailed(f"{file} exists. Choose another name, or pass --replace.")
    _django.open_clinic()
    from django.core.exceptions import ValidationError

    from patients.imports.exporting import Contents, export
    from patients.tables.limits import EXCEL_ROWS
    from patients.tables.writing import in_blocks, write_file

    contents = arguments.contents or Contents.EVERYTHING
    try:
        with table_errors(), _django.plain_errors():
            most = EXCEL_ROWS if file.suffix.lower() == ".xlsx" else None
            table = export(by=actor(arguments), contents=contents, excel_rows=most)
            write_file(file, table.headers, in_blocks(table.rows))
    except ValidationError as error:
        raise CommandFailed(" ".join(error.messages)) from None
    except OSError as error:
        raise CommandFailed(f"{file} cannot be written: {error.strerror or error}.") from None
    print(f"Wrote {file}.")
