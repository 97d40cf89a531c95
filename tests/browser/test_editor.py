import re

import pytest
from playwright.sync_api import expect

from tests.browser.steps import lock, tab

pytestmark = pytest.mark.stack


def test_from_a_template_to_an_amended_protocol_with_no_toml(sign_in):
    page = sign_in("statistician")
    page.get_by_role("link", name="New trial").click()
    page.get_by_role("link", name="Two-arm superiority").click()
    figures, standing = page.locator(".rates"), page.locator("#standing")
    before = figures.text_content()

    page.get_by_label("Arm 1", exact=True).fill("aspirin")
    page.get_by_role("group", name="Endpoints").get_by_label("Name").fill("alive at 30 days")
    threshold = page.get_by_role("group", name="Rule 1").get_by_label("Threshold")
    threshold.fill("99")
    expect(threshold).to_have_accessible_description(re.compile("between 0 and 1"))
    expect(threshold).to_be_focused()
    threshold.fill("0.995")
    expect(page.locator("#sentences")).to_contain_text(
        "the alive at 30 days rate is higher on aspirin than on standard exceeds 0.995"
    )
    expect(page.get_by_role("checkbox", name="A null scenario").first).to_be_checked()
    expect(figures).not_to_have_text(before)
    expect(page.locator("#priors .js-plotly-plot")).to_be_visible()

    page.get_by_role("button", name="Add a rule").click()
    expect(page.get_by_role("group", name="Rule 4").get_by_label("Signal")).to_be_focused()
    page.get_by_role("button", name="Undo").click()
    expect(standing).to_have_text("No problems")
    page.get_by_role("button", name="Text").click()
    expect(page.get_by_label("The protocol as text")).to_have_value(re.compile("aspirin = 0.45"))
    page.get_by_role("button", name="Create the draft").click()
    lock(page)

    tab(page, "Protocol")
    page.get_by_role("link", name="Amend").click()
    page.get_by_label("Final look at").fill("500")
    page.get_by_role("button", name="Review the amendment").click()
    page.get_by_label("Reason").fill("A smaller effect would matter")
    page.get_by_role("button", name="Amend the protocol").click()
    expect(page.get_by_text("Made before any data were recorded.")).to_be_visible()
    expect(page.locator(".code .added")).to_contain_text("final = 500")
