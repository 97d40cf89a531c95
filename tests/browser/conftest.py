import os
import shutil

import pytest
from playwright.sync_api import expect, sync_playwright

from tests.live_server import demo_server

WAIT_MS = 180_000
QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-sync"]


@pytest.fixture(scope="session")
def chromium_path():
    names = [os.environ.get("CHROMIUM", "chromium"), "chromium-browser", "google-chrome"]
    if not (path := next(filter(None, map(shutil.which, names)), None)):
        pytest.skip("Chromium is not on PATH, and CHROMIUM does not name it")
    return path


@pytest.fixture(scope="session")
def server(chromium_path, tmp_path_factory):
    with demo_server(tmp_path_factory.mktemp("server")) as running:
        yield running
    assert "Traceback" not in (running.folder / "server.log").read_text()


# Not for the session: Playwright's event loop would make Django refuse queries in other tests.
@pytest.fixture
def sign_in(server, chromium_path):
    """Opens a page as a demo role. Any script error, or call to another host, fails the test."""
    faults = []
    expect.set_options(timeout=WAIT_MS)

    def note_other_hosts(request):
        if not request.url.startswith((server.url, "data:", "blob:")):
            faults.append(request.url)

    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=chromium_path, args=QUIET)

        def as_role(role):
            page = browser.new_context(base_url=server.url).new_page()
            page.set_default_timeout(WAIT_MS)
            page.on("pageerror", faults.append)
            page.on("console", lambda line: "Content Security" in line.text and faults.append(line))
            page.on("request", note_other_hosts)
            page.goto("/")
            page.get_by_label("Email").fill(f"{role}@demo.invalid")
            page.get_by_label("Password").fill(server.passwords[role])
            page.get_by_role("button", name="Sign in").click()
            return page

        yield as_role
        browser.close()
    assert not faults
