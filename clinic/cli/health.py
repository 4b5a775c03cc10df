"""Ask whether one part of the installation is alive, for a container's health check."""

import argparse

from clinic.cli import CommandFailed, _django, _serving
from clinic.cli.process import NAMES


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("name", choices=NAMES)
    _serving.add_port_argument(parser)


def run(arguments: argparse.Namespace) -> None:
    if not (_web_is_ready(arguments.port) if arguments.name == "web" else _is_beating(arguments.name)):
        raise CommandFailed(f"{arguments.name} is not answering.")


def _web_is_ready(port: int) -> bool:
    from http.client import HTTPConnection

    try:
        web = HTTPConnection(_serving.LOOPBACK, port, timeout=15)
        web.request("GET", "/readyz")
        return web.getresponse().status == 200
    except OSError:
        return False


def _is_beating(name: str) -> bool:
    import socket

    _django.setup()
    from clinic.jobs import heartbeats

    with _django.plain_errors():
        if name == "beat":
            return heartbeats.alive().filter(part=heartbeats.SWEEP).exists()
        return heartbeats.alive().filter(part=name.removesuffix("-worker"), host=socket.gethostname()).exists()
