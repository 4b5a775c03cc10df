"""Run one part of the installation, for a service manager or a container.

Run `prepare` once after installing or upgrading, before the others. `seal` seals the audit trail after they stop.
"""

import argparse
import os

from clinic import store
from clinic.cli import _django, _serving

NAMES = ["web", "quick-worker", "slow-worker", "beat"]


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("name", choices=["prepare", *NAMES, "seal"])
    _serving.add_address_arguments(parser)
    parser.add_argument(
        "--behind-proxy", action="store_true", help="web: speak plain HTTP, to an HTTPS proxy that alone can reach it"
    )


def run(arguments: argparse.Namespace) -> None:
    from clinic.operations import launcher, processes

    os.environ[store.PROCESS] = arguments.name
    for variable in ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS"):
        os.environ.setdefault(variable, "1")
    if is_supervised := store.LAUNCHER in os.environ:
        launcher.exit_with(int(os.environ[store.LAUNCHER]))
    if arguments.name == "prepare":
        _prepare(arguments, is_supervised)
    elif arguments.name == "web":
        _web(arguments, is_supervised)
    elif arguments.name == "seal":
        _django.open_clinic(upgrade=False)
        from clinic.audit import seals

        seals.seal_all()
    elif arguments.name == "beat":
        processes.beat()
    else:
        _django.setup() if is_supervised else _django.join_clinic()
        processes.worker(arguments.name.removesuffix("-worker"))


def _web(arguments: argparse.Namespace, is_supervised: bool) -> None:
    from clinic.operations import processes
    from clinic.operations.site import Site

    with _serving.plain_site_errors():
        site = Site(arguments.host, arguments.port, https=arguments.https, behind_proxy=arguments.behind_proxy)
        site.claim_port()
        if not is_supervised:  # the launcher has seen to both
            _django.join_clinic()
            site.certify()
    processes.web(site)


def _prepare(arguments: argparse.Namespace, is_supervised: bool) -> None:
    _django.open_clinic(create=True)
    from django.conf import settings

    from clinic.accounts.models import User
    from clinic.operations import startup

    is_new = not User.objects.people().exists()
    if settings.DEMO and is_new:
        from clinic import demo
        from clinic.operations.backups import recovery

        demo.fill()
        recovery.adopt(by=None, public=recovery.generate()[1])  # so that the demo shows a backup
    elif settings.PUBLIC_HOSTS and is_new:
        from clinic.accounts.views.sign_in import setup_code

        port = f":{arguments.port}" if arguments.https else ""
        print(f"To make the first admin, open https://{settings.PUBLIC_HOSTS[0]}{port}/setup/?code={setup_code()}")
    if is_supervised:
        startup.recover_jobs()
