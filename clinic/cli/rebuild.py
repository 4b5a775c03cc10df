"""Work out the worklists and monthly counts again from the patients' records."""

import argparse

from clinic.cli import _django


def add_arguments(parser: argparse.ArgumentParser) -> None:
    pass


def run(arguments: argparse.Namespace) -> None:
    _django.open_clinic()
    from predictions.services.refresh import rebuild

    print(f"Rebuilt the lists and counts of {rebuild():,} patients.")
