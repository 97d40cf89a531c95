"""The protocol editor on the real server: its page, and the answer to one edit."""

import tempfile
from collections.abc import Iterator
from itertools import count
from pathlib import Path

from tests.live_server import demo_server
from tests.over_http import Statistician
from trialmon.trials.starters import starters

from .timing import Row, best_time

BUDGET = 0.2


def _template(user: Statistician, name: str) -> Iterator[Row]:
    path, numbers = f"/trials/new/?template={name}", count()

    def edit() -> bool:
        title = f"Edit {next(numbers)}"
        sent = {"text": starters()[name].text, "view": "forms", "value/title": title}
        sent["csrfmiddlewaretoken"] = user.session.cookies["csrftoken"]
        return f"title = &quot;{title}&quot;" in user.session.post(user.url + path, sent).text

    page = best_time(lambda: "No problems" in user.get(path), expected=True)
    yield Row(f"The editor's page, {name}", page, "budget", BUDGET)
    yield Row(f"One edit, {name}", best_time(edit, expected=True), "budget", BUDGET)


def rows() -> Iterator[Row]:
    with tempfile.TemporaryDirectory() as folder, demo_server(Path(folder)) as server:
        user = Statistician(server)
        # The workers share the machine, so let them finish with the demo first.
        user.wait_for("/", "A new dressing(?s:.*)Look 3")
        for name in ("two-arm", "many-arms", "survival"):
            yield from _template(user, name)
