"""Timing a peer in R."""

import shutil
import subprocess

_TIMER = """
if (!requireNamespace("{package}", quietly = TRUE)) quit()
suppressMessages(library({package}))
timed <- function(work) {{
  best <- Inf; began <- Sys.time()
  repeat {{
    start <- Sys.time(); answer <- work(); end <- Sys.time()
    best <- min(best, as.numeric(end - start, units = "secs"))
    if (as.numeric(end - began, units = "secs") > 0.4) break
  }}
  cat(format(c(best, answer), digits = 15), "\\n")
}}
{setup}
"""


def in_r(package: str, calls: list[str], setup: str = "") -> list[list[float]]:
    """The best time and then the answer of each call, or nothing if the peer is absent."""
    if not (rscript := shutil.which("Rscript")):
        return []
    script = _TIMER.format(package=package, setup=setup)
    script += "\n".join(f"timed(function() {call})" for call in calls)
    run = subprocess.run([rscript, "-"], input=script, capture_output=True, text=True, check=True)
    return [[float(word) for word in line.split()] for line in run.stdout.splitlines()]
