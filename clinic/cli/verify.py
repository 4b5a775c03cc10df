"""Check that no record or audit event was changed outside DiaScreen.

It names each finding and exits with 1 if there is any. It is safe to run while the clinic works.
"""

import argparse
import re

from clinic.cli import _django


def seal(text: str) -> str:
    if not re.fullmatch(r"\d{1,18}:[0-9a-f]{64}", text := text.strip().lower()):
        raise argparse.ArgumentTypeError("a seal is a number, a colon and 64 hexadecimal digits, as verify prints it")
    return text


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--seal", type=seal, action="append", default=[], help="a seal noted earlier, which must still be in the chain"
    )


def run(arguments: argparse.Namespace) -> int:
    _django.open_clinic()
    from clinic.audit import verifying

    with _django.plain_errors():
        result = verifying.verify(known_seals=arguments.seal, found=print)
    outcome = "Passed" if result.passed else f"FAILED with {result.problems:,} finding(s)"
    print(f"{outcome}: checked {result.rows:,} rows and {result.events:,} audit events.")
    print(f"Latest seal: {result.seal}")
    if not result.tail_checked:
        print("The data folder held no seal, so a cut-off tail would not show. Give an earlier one with --seal.")
    return 0 if result.passed else 1
