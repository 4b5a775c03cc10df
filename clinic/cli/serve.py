"""Run the clinic: web server, workers and scheduler."""

import argparse
import os

from clinic import store
from clinic.cli import _serving


def add_arguments(parser: argparse.ArgumentParser) -> None:
    _serving.add_address_arguments(parser)


def run(arguments: argparse.Namespace) -> int:
    os.environ.pop("DIASCREEN_DEMO", None)  # it would put users with a known password into a real store
    greeting = f"Its data folder is {store.data_folder()}"
    return _serving.serve(arguments.host, arguments.port, greeting, https=arguments.https)
