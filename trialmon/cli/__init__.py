"""The `trialmon` command. Each subcommand is a module, imported only when it is run."""

import argparse
import sys
from collections.abc import Sequence
from datetime import date
from importlib import import_module
from pathlib import Path

from trialmon_analyses.problems import Refusal


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="trialmon", description="Exact Bayesian monitoring of sequential clinical trials."
    )
    commands = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")

    serve = commands.add_parser("serve", help="run the web server, the workers and the sweeper")
    serve.add_argument("--demo", action="store_true", help="with demo trials and accounts")
    serve.add_argument("--host", default="127.0.0.1", help="default: %(default)s")
    serve.add_argument("--port", type=int, default=8000, help="default: %(default)s")

    analyse = commands.add_parser("analyse", help="one look at a data file, or its whole history")
    analyse.add_argument("protocol", type=Path, help="a protocol, in TOML")
    analyse.add_argument("data", type=Path, help="a CSV file")
    which = analyse.add_mutually_exclusive_group()
    which.add_argument("--replay", action="store_true", help="every look the data have reached")
    which.add_argument("--final", action="store_true", help="declare this look the final one")
    analyse.add_argument(
        "--on", type=date.fromisoformat, metavar="DATE", help="cut the data on a date before today"
    )
    analyse.add_argument("--json", action="store_true", help="write JSON, for programs")
    return parser


def main(argv: Sequence[str] | None = None) -> int:
    arguments = _parser().parse_args(argv)
    try:
        status: int = import_module(f"{__name__}.{arguments.command}").run(arguments)
    except Refusal as refusal:
        print(refusal, file=sys.stderr)
        return 2
    return status
