"""Every page that links lead to, in every role, at a desktop's width and at a tablet's."""

import re
import subprocess
import sys
from html import unescape

import pytest
from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import expect

from tests.browser.steps import create_trial, lock, tab
from tests.protocols import EXAMPLES, as_csv

pytestmark = pytest.mark.stack

#: With axe's options. Contrast takes most of its time, and is the same at any width.
WIDTHS = {1280: {}, 768: {"rules": {"color-contrast": {"enabled": False}}}}
FOLDED = "main details:not(.menu, .as-table)"
FROM_A_FORM = ["/no-such-page/"]
SIGNED_OUT = ["/", "/password/"]
DRAWN = "!document.querySelector('.plot:empty, #swagger-ui:not(:has(.opblock))')"
OVERHANG = "document.documentElement.scrollWidth - document.documentElement.clientWidth"


def kind_of(address):
    """Addresses that differ only in an id, a number or a query are of one kind."""
    return re.sub(r"[0-9a-f-]{36}|\d+|\?.*|(?<=/workbench/).+", "*", address)


def layout_of(source):
    """Pages that use no element or class that was not seen before have nothing new to check."""
    return set(re.findall(r'<\w+(?: class="[^"]*"| type="\w+")?', source))


def pages_of(page, seen, *, everywhere):
    """Each kind of a trial's page once for this role, and any page of a new kind or layout."""
    to_visit, asked, kinds, downloads = ["/", *FROM_A_FORM], set(), set(), set()
    for address in to_visit:
        kind = kind_of(address)
        key = (kind, *re.findall(r"^/(?:trials|workbench)/([^/]+)/", address) * everywhere)
        if key in asked or kind in downloads:
            continue
        asked.add(key)
        response = page.request.get(address)
        assert response.status < 500, address
        if "text/html" not in response.headers["content-type"]:
            downloads.add(kind)
            continue
        source = response.text()
        to_visit += map(unescape, re.findall(r'<a [^>]*href="(/[^"#]*)', source))
        to_visit += [address + each for each in re.findall(r'href="(\?template=[^"]*)', source)]
        to_visit += re.findall(r'<form class="row" action="([^"]*)', source)
        traits = {kind, *layout_of(source)}
        if not traits <= seen or (kind.startswith("/trials/*") and kind not in kinds):
            seen |= traits
            kinds.add(kind)
            yield address


def faults_on(page, axe):
    page.wait_for_function(f"() => {DRAWN}")
    page.locator(FOLDED).evaluate_all("all => all.forEach(each => each.open = true)")
    for width, options in WIDTHS.items():
        page.set_viewport_size({"width": width, "height": 1000})
        if not fits(page):
            yield f"at {width}: scrolls sideways by {page.evaluate(OVERHANG)}"
        found = axe.run(page, options=options | {"resultTypes": ["violations"]})
        for fault in found.response["violations"]:
            if fault["impact"] in {"serious", "critical"}:
                yield f"at {width}: {fault['id']} in {fault['nodes'][0]['html'][:200]}"


def fits(page):
    """Charts follow a new width after a moment."""
    for _ in range(30):
        if page.evaluate(OVERHANG) <= 0:
            return True
        page.wait_for_timeout(100)
    return False


def what_the_demo_lacks(page, server):
    """Adds an administrator, totals, adverse events and a draft. Stops where no link leads."""
    command = [sys.executable, "-m", "trialmon.cli", "administrator", "statistician@demo.invalid"]
    subprocess.run(command, env=server.environment, check=True, capture_output=True)
    for name in ("vaccine-efficacy", "safety"):
        create_trial(page, EXAMPLES / f"{name}.toml")
        lock(page)
    tab(page, "Upload")
    data = as_csv([(1, "A", "yes"), (2, "B", "no")], header="id,group,result")
    page.get_by_label("Data file").set_input_files(
        {"name": "export.csv", "mimeType": "text/csv", "buffer": data}
    )
    page.get_by_role("button", name="Upload").click()
    page.get_by_role("button", name="Preview").wait_for()
    yield
    create_trial(page, EXAMPLES / "indomethacin.toml")
    page.get_by_role("button", name="Lock the protocol").wait_for()
    yield


def test_no_page_has_a_serious_fault_or_scrolls_sideways(sign_in, server):
    axe, faults, seen = Axe(), [], set()

    def check(page, role):
        faults.extend(f"{role}, {page.url}, {each}" for each in faults_on(page, axe))

    for role in server.passwords:
        page = sign_in(role)
        page.get_by_role("heading", name="My trials").wait_for()
        if role == "statistician":
            expect(page.locator("[data-busy]")).to_have_count(0)
            for _ in what_the_demo_lacks(page, server):
                check(page, role)
        for address in pages_of(page, seen, everywhere=role == "statistician"):
            page.goto(address)
            check(page, role)
        page.goto("/")
        page.locator(".bar summary").click()
        check(page, role)
    page.get_by_role("button", name="Sign out").click()
    page.get_by_label("Email").wait_for()
    for address in SIGNED_OUT:
        page.goto(address)
        check(page, "signed out")
    assert not faults, "\n".join(faults)
    hard_to_reach = ["committee/*", "enrol", "totals", "adverse-events"]
    assert {"/status/", "/workbench/*", *(f"/trials/*/{each}/" for each in hard_to_reach)} <= seen


def test_the_menus_work_by_keyboard(sign_in):
    page = sign_in("statistician")
    page.get_by_role("link", name="A new dressing").click()
    tabs = page.get_by_role("navigation", name="Trial")
    more, members = tabs.locator("summary", has_text="More"), tabs.get_by_text("Members")
    more.press("Enter")
    page.keyboard.press("Tab")
    page.keyboard.press("Tab")
    expect(members).to_be_focused()
    page.keyboard.press("Escape")
    expect(members).to_be_hidden()
    expect(more).to_be_focused()
    more.press("Enter")
    page.keyboard.press("Shift+Tab")
    expect(members).to_be_hidden()
