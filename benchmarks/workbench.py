"""Every Workbench answer on its example, from the real server on loopback."""

import tempfile
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from tests.live_server import demo_server
from tests.over_http import Statistician
from trialmon_analyses.workbench import QUESTIONS

from .timing import Row, best_time

# Forms at the limits of their fields.
LARGEST = {
    "binomial-design": {"null": "0.5", "alternative": "0.5126"},
    "pilot-sample-size": {"largest": "2000"},
    "coverage": {"size": "20000", "priors": "\n".join(f"{a} 1" for a in range(8))},
    "prediction": {"successes": "0", "sampling": "pascal", "future": "100000"},
    "diagnosis": {"true_positives": "20", "false_positives": "40", "cases": "0"},
    "partitions": {"table": "\n".join(f"{a} 9 30" for a in range(8)), "hypothesis": ""},
    "mean-sample-size": {"values": "1 1.001", "largest": "3000"},
    "population-test": {"successes": "25000", "total": "50000", "population": "100000"},
}


def _ask(user: Statistician, slug: str, inputs: dict[str, str]) -> None:
    headers = {"X-CSRFToken": user.session.cookies["csrftoken"]}
    url = f"{user.url}/workbench/{slug}/answer/"
    if "html" not in (reply := user.session.post(url, json=inputs, headers=headers).json()):
        raise ValueError(reply)


def rows() -> Iterator[Row]:
    with tempfile.TemporaryDirectory() as folder, demo_server(Path(folder)) as server:
        user = Statistician(server)
        user.wait_for("/", "A new dressing(?s:.*)Look 3")
        for slug, question in QUESTIONS.items():
            example = {field.name: field.example for field in question.form()}
            seconds = best_time(partial(_ask, user, slug, example), spend=1)
            yield Row(f"Workbench, {slug}", seconds, "budget", 0.1)
        for slug, inputs in LARGEST.items():
            seconds = best_time(partial(_ask, user, slug, inputs), spend=0)
            yield Row(f"Workbench, {slug}, at its limits", seconds, "budget", 2)
