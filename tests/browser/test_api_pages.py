import pytest
from playwright.sync_api import expect

pytestmark = pytest.mark.stack


def test_a_token_is_made_and_tried_on_the_page_of_documentation(sign_in):
    page = sign_in("sponsor")
    page.goto("/tokens/")
    page.get_by_label("Name").fill("Progress report")
    page.get_by_label("Trial").select_option(index=1)
    page.get_by_role("button", name="Make the token").click()
    secret = page.get_by_label("It will not be shown again").input_value()
    page.get_by_role("link", name="See what the API can do").click()
    page.get_by_role("button", name="Authorize").click()
    page.locator(".auth-container input").fill(secret)
    page.get_by_role("button", name="Apply credentials").click()
    page.get_by_role("button", name="Close", exact=True).last.click()
    page.get_by_text("List trials").click()
    page.get_by_role("button", name="Try it out").click()
    page.get_by_role("button", name="Execute").click()
    expect(page.locator(".live-responses-table")).to_contain_text('"role": "sponsor"')
