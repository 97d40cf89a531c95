"""Every page and API call that a role can open, on simulated trials of 20,000.

Times are the server's CPU time for a request, with its queries to SQLite. To see every page, and to
keep the trials for another run: `TRIALMON_DATA=FOLDER python -m benchmarks.pages [PART OF A NAME]`.
"""

import json
import os
import subprocess
import sys
import tempfile
from collections.abc import Iterator

from .timing import Row

#: What each kind of answer may take, in seconds.
BUDGETS = {"pages": 0.2, "PDFs": 3, "exports": 3}
SLOWEST = {"pages": 5, "PDFs": 1, "exports": 1}


def rows() -> Iterator[Row]:
    with tempfile.TemporaryDirectory() as folder:
        environment = os.environ | {"TRIALMON_DATA": folder, "DATABASE_URL": "", "REDIS_URL": ""}
        printed = subprocess.check_output([sys.executable, "-m", __name__], env=environment)
    timed = sorted(map(json.loads, printed.splitlines()), reverse=True)
    for kind, budget in BUDGETS.items():
        own = [(seconds, name) for seconds, of_kind, name in timed if of_kind == kind]
        for seconds, name in own[: SLOWEST[kind]]:
            yield Row(f"Among the slowest of {len(own)} {kind}: {name}", seconds, "budget", budget)
        yield Row(f"The median of {len(own)} {kind}", own[len(own) // 2][0], "budget", budget)


def main(part: str = "") -> None:
    from django.core.management import call_command

    from trialmon.site.start import load_for_good, set_up

    set_up()
    call_command("migrate", verbosity=0)
    from trialmon.trials.models import Trial

    from ._large_trials import build
    from ._visits import timed_pages

    build()
    load_for_good("trialmon.site.urls")
    for trial in Trial.objects.order_by("id"):
        for each in timed_pages(trial, part):
            print(json.dumps(each), flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
