import re

import pytest
from playwright.sync_api import expect

pytestmark = pytest.mark.stack

PAGE = "/workbench/proportion/"


def sentence(page):
    return page.locator("#answers > .flow .lead")


def test_typing_erring_copying_and_going_back(sign_in):
    page, addresses = sign_in("site"), []
    page.context.grant_permissions(["clipboard-read", "clipboard-write"])
    page.on("request", lambda request: addresses.append(request.url))
    page.get_by_role("link", name="Workbench").click()
    page.get_by_role("link", name="Interval and regions").click()
    page.get_by_text("Show the numbers").click()
    page.get_by_label("Out of").fill("4321")
    expect(sentence(page)).to_contain_text("With 18 of 4,321")
    expect(page.locator("main details")).to_have_attribute("open", "")
    expect(page.locator(".js-plotly-plot")).to_have_count(1)
    expect(page).to_have_url(re.compile("#successes=18&total=4321&"))
    page.get_by_role("button", name="Copy the Python").press("Enter")
    expect(page.get_by_role("button", name="Copy the Python")).to_have_text("Copied")
    assert "successes=18, total=4321" in page.evaluate("() => navigator.clipboard.readText()")

    page.get_by_label("Successes").fill("5000")
    expect(page.get_by_label("Successes")).to_have_accessible_description(re.compile("only 4,321"))
    expect(page.get_by_text("Out of date")).to_be_visible()
    expect(sentence(page)).to_contain_text("With 18 of 4,321")
    expect(page.get_by_role("button", name="Copy the sentence")).to_be_disabled()

    page.get_by_role("button", name="Back to the example").click()
    expect(sentence(page)).to_contain_text("With 18 of 20")
    expect(page.get_by_text("Out of date")).to_be_hidden()
    expect(page).to_have_url(PAGE)
    assert not [each for each in addresses if "total" in each]


def test_a_late_answer_is_discarded_and_the_page_keeps_its_place(sign_in):
    page, held = sign_in("site"), []
    page.goto(PAGE)
    page.route("**/answer/", lambda route: held.append(route))
    page.get_by_label("Level").focus()
    page.evaluate("() => scrollTo(0, 200)")
    with page.expect_request("**/answer/"):
        page.get_by_label("Level").fill("0.8")
    page.get_by_label("Level").fill("0.9")
    with page.expect_request(lambda request: '"0.9"' in (request.post_data or "")):
        held[0].continue_()
    expect(sentence(page)).to_contain_text("95% credible")
    page.unroute("**/answer/")
    expect(sentence(page)).to_contain_text("90% credible")
    expect(page.get_by_label("Level")).to_be_focused()
    assert page.evaluate("() => scrollY") == 200


def test_inputs_outlive_a_sign_in_and_are_printed(sign_in, server):
    page = sign_in("site")
    page.get_by_role("link", name="Workbench").wait_for()
    page.goto(f"{PAGE}#successes=3&total=9&parameter=odds")
    expect(sentence(page)).to_contain_text("With 3 of 9")
    page.context.clear_cookies()
    page.get_by_label("Out of").fill("11")
    expect(page.get_by_text("Your sign-in has ended")).to_be_visible()
    page.reload()
    for password in ("mistyped", server.passwords["site"]):
        page.get_by_label("Email").fill("site@demo.invalid")
        page.get_by_label("Password").fill(password)
        with page.expect_navigation():
            page.get_by_role("button", name="Sign in").click()
    expect(sentence(page)).to_contain_text(re.compile("With 3 of 11.* the odds"))

    page.get_by_role("link", name="Skip to the content").press("Enter")
    expect(page).to_have_url(re.compile("#successes=3&total=11&"))
    page.emulate_media(media="print")
    expect(page.get_by_role("definition").nth(1)).to_have_text("11")
