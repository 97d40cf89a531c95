"""Every Workbench answer on its example, from the real server on loopback."""

import tempfile
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from tests.live_server import demo_server
from trialmon_analyses.workbench import QUESTIONS

from .methods import LARGEST
from .server import Statistician
from .timing import Row, best_time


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
