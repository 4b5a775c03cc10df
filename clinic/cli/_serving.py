"""What the commands that run or replace a clinic share."""

import argparse
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

from clinic import store
from clinic.cli import CommandFailed

LOOPBACK = "127.0.0.1"


def port(text: str) -> int:
    if not 0 < int(text) < 65536:
        raise argparse.ArgumentTypeError("a port is from 1 to 65535")
    return int(text)


def add_port_argument(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--port", type=port, default=8000, help="default: %(default)s")


def add_address_arguments(parser: argparse.ArgumentParser) -> None:
    add_port_argument(parser)
    parser.add_argument(
        "--host", default=LOOPBACK, help="0.0.0.0 serves the whole network, over HTTPS; default: this PC only"
    )
    parser.add_argument("--https", action="store_true", help="use HTTPS even on this PC only")


@contextmanager
def sole_use() -> Iterator[None]:
    from filelock import FileLock, Timeout

    folder = store.data_folder()
    try:
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        lock = FileLock(folder / "serve.lock").acquire(timeout=0)
    except Timeout:
        raise CommandFailed(f"DiaScreen is already running on {folder}. Stop it first.") from None
    except OSError as error:
        raise CommandFailed(f"The data folder {folder} cannot be used: {error.strerror}.") from error
    with lock:
        yield


@contextmanager
def plain_site_errors() -> Iterator[None]:
    from clinic.operations import OperatorProblem

    try:
        yield
    except OperatorProblem as problem:
        raise CommandFailed(str(problem)) from problem


def serve(host: str, port: int, greeting: str, *, https: bool = False) -> int:
    from clinic.operations import OperatorProblem, launcher
    from clinic.operations.site import Site

    def announce() -> None:
        lines = (f"DiaScreen is at {site.url}", greeting, site.network_note(), "Ctrl-C stops it.")
        print(*filter(None, lines), sep="\n", flush=True)

    def follow_address() -> bool:
        try:
            if is_new := site.has_new_address():
                site.certify()
        except OperatorProblem:  # such as a full disk: the addresses that work go on working
            return False
        return is_new

    with plain_site_errors(), sole_use(), ExitStack() as ending, launcher.until_stopped():
        site = Site(host, port, https=https)
        site.claim_port()
        site.certify()
        if failure := launcher.Child("prepare", site.arguments).process.wait():
            return max(failure, 1)
        site.claim_port()  # preparing can take long
        web = launcher.Child("web", site.arguments)
        ending.callback(launcher.run_briefly, "seal")  # once all have stopped, so that no event comes after it
        return launcher.supervise(web, is_ready=site.is_listening, on_ready=announce, is_outdated=follow_address)
    return 0
