"""Run the benchmarks of some areas, or of all, and print one table."""

import argparse
import importlib
import pkgutil
import sys
from pathlib import Path

from tabulate import tabulate
from threadpoolctl import threadpool_limits

from .timing import HEADERS, QUOTED_NOTE


def main() -> None:
    found = pkgutil.iter_modules([str(Path(__file__).parent)])
    names = sorted(module.name for module in found if module.name not in {"soak", "timing"})
    names = [name for name in names if not name.startswith("_")]
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument("areas", nargs="*", help=f"any of: {', '.join(names)} (default: all)")
    areas = parser.parse_args().areas or names
    if unknown := sorted(set(areas) - set(names)):
        parser.error(f"no such area: {', '.join(unknown)}; choose from {', '.join(names)}")

    rows = []
    for area in areas:
        print(f"Timing {area}...", file=sys.stderr)
        module = importlib.import_module(f"{__package__}.{area}")
        with threadpool_limits(1):  # the peers were timed on one core
            rows += module.rows()
    print(tabulate([row.cells() for row in rows], HEADERS, disable_numparse=True))
    if any(row.quoted for row in rows):
        print(f"\n{QUOTED_NOTE}")


if __name__ == "__main__":
    main()
