import re

import pytest
from playwright.sync_api import expect

from tests.browser.steps import lock, tab

pytestmark = pytest.mark.stack


def headline(page, name):
    figure = page.locator(".headlines > div").filter(has=page.get_by_text(name, exact=True))
    return float(figure.locator(".value").inner_text().removesuffix("%"))


def test_from_a_template_to_a_printed_decision_table(sign_in):
    page = sign_in("statistician")
    page.get_by_role("link", name="New trial").click()
    page.get_by_role("link", name="Two-arm superiority").click()
    page.get_by_role("button", name="Create the draft").click()
    tab(page, "Design")
    assert headline(page, "False positives") > 2.5

    page.get_by_label("False positives, %").fill("2.5")
    page.get_by_label("Power, %").fill("80")
    page.get_by_role("button", name="Calibrate").click()
    size = page.get_by_role("row", name="Final size").get_by_role("cell").first.inner_text()
    page.get_by_role("button", name="Apply to the draft").click()
    expect(page.get_by_role("heading", name="The design of version 2")).to_be_visible()
    assert 2 < headline(page, "False positives") <= 2.5
    assert 80 <= headline(page, "Power") < 82

    lock(page)
    tab(page, "Design")
    expect(page.get_by_role("heading", name="Power and size")).to_be_visible()
    expect(page.get_by_role("button", name="Calibrate")).to_have_count(0)
    page.get_by_role("link", name="Decision table").click()
    expect(page.locator(".map .js-plotly-plot")).to_have_count(4)
    page.evaluate("() => { window.print = () => { document.title = 'printed' } }")
    page.get_by_role("button", name="Print").click()
    expect(page).to_have_title("printed")

    page.emulate_media(media="print")
    expect(page.get_by_text("From version 2 of the protocol, which is locked.")).to_be_visible()
    expect(page.get_by_role("navigation", name="Design")).to_be_hidden()
    final = page.locator(".map").last
    expect(final.get_by_role("heading", level=2)).to_contain_text(f"at {size} outcomes")
    # On paper no row is left inside a scrolling box.
    assert final.locator(".strips").evaluate("box => box.scrollHeight <= box.clientHeight")
    assert len(re.findall(rb"/Type /Page\b", page.pdf(format="A4"))) >= 5


def test_the_decision_table_arrives_without_a_reload(sign_in):
    page = sign_in("statistician")
    page.goto("/trials/new/?template=single-arm")
    page.get_by_role("button", name="Create the draft").click()
    page.goto(page.url.replace("/protocol/", "/design/decision-table/"))
    expect(page.get_by_text("At 40 outcomes, going by the response count")).to_be_visible()
    expect(page.locator("[data-busy]")).to_have_count(0)
