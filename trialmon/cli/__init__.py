"""The `trialmon` command. Each subcommand is a module, imported only when it is run."""

import argparse
import atexit
import gc
import os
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

    web = commands.add_parser("web", help="run the web server alone")
    web.add_argument("--host", default="127.0.0.1", help="default: %(default)s")
    web.add_argument("--port", type=int, default=8000, help="default: %(default)s")
    web.add_argument("--processes", type=int, default=1, help="default: %(default)s")
    worker = commands.add_parser("worker", help="run workers alone")
    worker.add_argument("--queues", nargs="+", metavar="QUEUE", help="default: all")
    commands.add_parser("sweep", help="run the sweeper alone")
    backup = commands.add_parser("backup", help="save the database and the keys in one file")
    backup.add_argument("file", type=Path, help="where to write it")
    restore = commands.add_parser("restore", help="fill an empty installation from a backup")
    restore.add_argument("file", type=Path, help="the backup")

    analyse = commands.add_parser("analyse", help="one look at a data file, or its whole history")
    analyse.add_argument("protocol", type=Path, help="a protocol in TOML, or a look's bundle")
    analyse.add_argument("data", type=Path, nargs="?", help="CSV, Excel, SAS, Stata or SPSS")
    which = analyse.add_mutually_exclusive_group()
    which.add_argument("--replay", action="store_true", help="every look the data have reached")
    which.add_argument("--final", action="store_true", help="declare this look the final one")
    analyse.add_argument(
        "--on", type=date.fromisoformat, metavar="DATE", help="cut the data on a date before today"
    )
    analyse.add_argument(
        "--adverse-events", type=Path, metavar="FILE", help="the log of adverse events"
    )
    analyse.add_argument("--json", action="store_true", help="write JSON, for programs")
    add = analyse.add_argument_group("the closed report").add_argument
    add("--report", type=Path, metavar="FILE.pdf", help="write it as well")
    add("--coded", action="store_true", help="with the arms shown as A and B")
    add("--code-key", metavar="WORDS", help="a secret that sets the code (default: the title)")
    add("--safety-only", action="store_true", help="with no efficacy in it")
    add = analyse.add_argument_group("in place of the protocol's [columns]").add_argument
    add("--sheet", metavar="NAME", help="the workbook's sheet")
    add("--filter", action="append", metavar="COLUMN=VALUE", help="only such rows; may be repeated")
    add("--randomisation-list", type=Path, metavar="FILE", help="the arms, joined by id")

    design = commands.add_parser("design", help="boundaries and operating characteristics")
    _design_options(design)

    verify = commands.add_parser("verify", help="check the audit trail, the looks and the draws")
    verify.add_argument("trial", nargs="?", help="a trial's id, as in its address; default: all")
    verify.add_argument("--head", help="the head of the audit trail, as printed in a report")

    administrator = commands.add_parser("administrator", help="make or revoke an administrator")
    administrator.add_argument("email", help="the account, which is made if there is none")
    administrator.add_argument("--revoke", action="store_true", help="make it an ordinary account")
    account = commands.add_parser("account", help="make an account, or reset its second factor")
    account.add_argument("email", help="whose account")
    account.add_argument(
        "--reset-second-factor", action="store_true", help="remove a lost one, and sign them out"
    )

    selftest = commands.add_parser("selftest", help="recompute the reference values, and report")
    selftest.add_argument("--output", type=Path, metavar="FILE", help="a new file for the PDF")
    selftest.add_argument("--json", action="store_true", help="write JSON, for programs")

    check = commands.add_parser("check-plugin", help="try a protocol's plugins on made-up data")
    check.add_argument("protocol", type=Path, help="a protocol that uses them, in TOML")

    manage = commands.add_parser("manage", help="Django's commands, such as migrate")
    manage.add_argument("words", nargs=argparse.REMAINDER, metavar="COMMAND")
    return parser


def _design_options(design: argparse.ArgumentParser) -> None:
    design.add_argument("protocol", type=Path, help="a protocol, in TOML")
    design.add_argument("--json", action="store_true", help="write JSON, for programs")
    shown = design.add_mutually_exclusive_group()
    shown.add_argument("--tables", action="store_true", help="the decision tables in full")
    shown.add_argument(
        "--compare", type=Path, nargs="+", default=[], metavar="OTHER", help="designs side by side"
    )
    design.add_argument("--estimation", action="store_true", help="bias and coverage at stopping")
    design.add_argument(
        "--engine",
        choices=["auto", "exact", "simulation"],
        help="auto, the default, is exact where it can be",
    )
    design.add_argument("--trials", type=int, help="how many to simulate for each scenario")
    design.add_argument("--seed", type=int, help="for simulation")
    add = design.add_argument_group("calibration").add_argument
    add("--false-positives", type=float, metavar="RATE", help="find the threshold, as for 0.025")
    add("--power", type=float, help="find the size, as for 0.8")
    add("--scenario", help="the scenario for power (default: the first that is not null)")
    add("--metric", help="whose threshold moves (default: the final success rule's first)")
    add(
        "--control-rates",
        type=float,
        nargs=2,
        metavar=("LOW", "HIGH"),
        help="the control rates over which false positives are held (default: 0 1)",
    )
    add("--steady", action="store_true", help="take the size from which the power stays")
    add("--write", type=Path, metavar="FILE", help="save the calibrated protocol as a new file")


def main(argv: Sequence[str] | None = None) -> int:
    arguments = _parser().parse_args(argv)
    module = arguments.command.replace("-", "_")
    if module in {"analyse", "design"}:
        # These end soon. Searching modules and rows for garbage would take as long as their work.
        gc.set_threshold(50_000)
        atexit.register(gc.freeze)
    try:
        status: int = import_module(f"{__name__}.{module}").run(arguments)
    except Refusal as refusal:
        print(refusal, file=sys.stderr)
        return 2
    except BrokenPipeError:
        # The reader has had enough, as `head` does. Python would complain again at exit.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 1
    return status
