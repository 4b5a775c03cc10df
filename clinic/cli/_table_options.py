"""The options that every command which reads a table shares."""

import argparse
import shlex
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

from clinic.cli import CommandFailed

if TYPE_CHECKING:
    from patients.tables.layout import Column, Layout, Options
    from patients.tables.table import Table


def add_table_options(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("reading the table", "Needed only where the file leaves something open.")
    for option, metavar, text in (
        ("--column", "COLUMN=MEASURE", "what a column holds, such as Result=fbs, or Result=ignore"),
        ("--unit", "COLUMN=UNIT", "the unit of a column's numbers, such as Weight=lb"),
        ("--codes", "COLUMN=CODE:MEANING,...", "what a column's codes mean, such as Sex=1:male,2:female or FBS=0:"),
    ):
        group.add_argument(option, action="append", default=[], type=_pair, metavar=metavar, help=f"{text}; repeatable")
    group.add_argument("--date-order", choices=("dmy", "mdy", "ymd"), help="how to read 01/02/03")
    group.add_argument("--sheet", metavar="NAME", help="the sheet of a workbook that holds several tables")
    group.add_argument("--encoding", metavar="NAME", help="of a CSV file whose letters come out wrong, such as cp1251")


def read_table(file: Path, arguments: argparse.Namespace) -> tuple[Table, Layout]:
    """Call it, and `Layout.require_settled`, inside `table_errors()`."""
    from patients.tables.proposal import propose
    from patients.tables.table import open_table

    table = open_table(file, sheet=arguments.sheet, encoding=arguments.encoding)
    return table, propose(table, table_options(arguments))


def table_options(arguments: argparse.Namespace) -> Options:
    from patients.tables.layout import Options

    codes = {name: _codes(listed) for name, listed in arguments.codes}
    return Options(dict(arguments.column), dict(arguments.unit), codes, arguments.date_order)


@contextmanager
def table_errors() -> Iterator[None]:
    """Turn what is wrong with a table into the command's message, naming the option that settles it."""
    from patients.tables.layout import Unsettled
    from patients.tables.limits import GarbledName, TableError
    from patients.tables.table import SeveralSheets

    try:
        yield
    except Unsettled as unsettled:
        raise CommandFailed("\n".join(map(_ask, unsettled.columns))) from None
    except SeveralSheets as several:
        raise CommandFailed(f"{several} Pass --sheet {shlex.quote(several.sheets[0])}, for example.") from None
    except GarbledName as garbled:
        raise CommandFailed(f"{garbled} Or name its encoding, as in --encoding cp1251.") from None
    except TableError as error:
        raise CommandFailed(str(error)) from None


def describe_file(table: Table) -> list[str]:
    if table.sheet:
        return [f"Sheet: {table.sheet}"]
    hint = f"Encoding: {table.encoding} (if letters come out wrong, pass --encoding)"
    return [hint] if table.encoding_is_guessed else []


def describe_columns(layout: Layout, used: Collection[str] | None = None) -> list[str]:
    """Lines that say how each column is read, and which are not. `used` holds the keys that the command needs."""
    from patients.tables.headers import label

    read, ignored, doubted = [], [], []
    for column in layout.columns:
        if column.key and (used is None or column.key in used):
            read.append(f"  {column.name}: {', '.join([label(column.key), *_details(column)])}")
        elif column.note:
            doubted.append(f"Ignored {column.name}: {column.note} To use it, see --column and --codes.")
        else:
            ignored.append(column.name)
    return ["Columns used:", *read, *([f"Ignored: {', '.join(ignored)}"] if ignored else []), *doubted]


def _details(column: Column) -> Iterator[str]:
    yield from column.implied.values()
    if column.unit:
        scaled = f" after multiplying by {column.scale}" if column.scale != 1 else ""
        yield column.unit + scaled + (" (told from the values)" if column.unit_from_values else "")
    if column.date_order:
        yield column.date_order
    if column.carried_down:
        yield "an empty cell is the date above it"
    yield from (f"{code} read as {meaning or 'blank'}" for code, meaning in column.codes.items())


def _ask(column: Column) -> str:
    assert column.question
    setting = column.question.setting
    prefix = "" if setting == "date_order" else f"{column.name}="
    options = [f"--{setting.replace('_', '-')} {shlex.quote(prefix + answer)}" for answer in column.question.answers]
    return f"{column.question.text} Pass {' or '.join(options)}."


def _pair(text: str) -> tuple[str, str]:
    name, _, answer = text.rpartition("=")
    if not name or not answer:
        raise argparse.ArgumentTypeError(f"“{text}” needs a column's name, then =, then the answer")
    return name, answer.strip()


def _codes(listed: str) -> dict[str, str]:
    pairs = [entry.partition(":") for entry in listed.split(",")]
    if not all(colon for _code, colon, _meaning in pairs):
        raise CommandFailed(f"--codes needs CODE:MEANING pairs, such as 1:male,2:female, not “{listed}”.")
    return {code: meaning for code, _colon, meaning in pairs}
