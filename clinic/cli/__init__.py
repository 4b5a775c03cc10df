"""The `diascreen` command.

Each module here is one subcommand, with `add_arguments(parser)` and `run(arguments)`; the first line of its
docstring is its help. Modules import Django and other heavy libraries inside `run`, which keeps `--help` quick.
"""

import argparse
import pkgutil
import sys
from collections.abc import Sequence
from importlib import import_module


class CommandFailed(Exception):
    """Ends the command with this message and no traceback."""


def main(argv: Sequence[str] | None = None) -> int:
    parser = argparse.ArgumentParser(prog="diascreen", description="Diabetes screening that a clinic hosts itself.")
    commands = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)
    for name in sorted(module.name for module in pkgutil.iter_modules(__path__) if not module.name.startswith("_")):
        module = import_module(f"{__name__}.{name}")
        description = module.__doc__ or ""
        command = commands.add_parser(
            name.rstrip("_").replace("_", "-"), help=description.partition("\n")[0], description=description
        )
        module.add_arguments(command)
        command.set_defaults(run=module.run)
    arguments = parser.parse_args(argv)
    try:
        return int(arguments.run(arguments) or 0)
    except CommandFailed as failure:
        print(f"diascreen: {failure}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        return 130
