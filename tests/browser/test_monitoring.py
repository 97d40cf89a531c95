import re

from playwright.sync_api import expect

from tests.browser.steps import add_member, create_trial, lock, tab, upload
from tests.protocols import EXAMPLES

RESULTS = re.compile(r"0\.9602|0\.9978|27 of 295|52 of 307|stop for success|Look 2: Success|-0\.07")


def everything_linked(page, start):
    """The source of every page of a trial that links lead to. One participant stands for all."""
    found, to_visit = {}, ["/", "/alerts/", start]
    while to_visit:
        if (url := to_visit.pop()) not in found:
            found[url] = page.request.get(url).text()
            links = re.findall(rf'href="({re.escape(start)}[^"]*)"', found[url])
            to_visit += [link for link in links if "?id=" not in link or link.endswith("=1001")]
    return found


def test_the_indomethacin_trial_from_protocol_to_alert(sign_in, server, trial_data):
    page = sign_in("statistician")
    create_trial(page, EXAMPLES / "indomethacin.toml")
    expect(page.get_by_text("There are looks at 400 and 600 outcomes")).to_be_visible()
    add_member(page, "sponsor", "Sponsor")
    add_member(page, "site", "Site staff", site="1_UM")
    lock(page)
    upload(page, trial_data / "trials/indo_rct.csv")

    # With no reload: the page follows the worker.
    expect(page.locator(".verdict")).to_have_text("Success")
    expect(page.locator(".legend", has_text="worthwhile: 0.9602")).to_be_visible()
    assert page.locator(".plot").first.evaluate("plot => plot._context.showSendToCloud") is False
    expect(page.locator(".modebar-btn")).to_have_count(0)
    dashboard = page.url.removeprefix(server.url)
    page.get_by_role("link", name="Alerts").click()
    alert = page.get_by_role("listitem").filter(
        has_text="Look 2: Success", has=page.get_by_text("ERCP")
    )
    expect(alert).to_contain_text("0.9978")
    alert.get_by_role("button", name="Open").click()
    expect(page.get_by_text("The look at 400 outcomes was skipped.")).to_be_visible()
    look = page.url

    for role in ("sponsor", "site"):
        blinded = sign_in(role)
        pages = everything_linked(blinded, dashboard)
        assert "Results are closed" in pages[dashboard]
        assert not RESULTS.search("".join(pages.values()))
        assert "placebo" not in "".join(text for url, text in pages.items() if "participant" in url)
        assert blinded.request.get(look).status == 403
    emails = "".join(path.read_text() for path in (server.folder / "data/mail").iterdir())
    assert "A look is ready" in emails
    assert not RESULTS.search(emails)


def test_a_few_outcomes_bring_on_the_demos_next_look(sign_in):
    page = sign_in("statistician")
    page.get_by_role("link", name="A new dressing").click()
    expect(page.locator(".answer")).to_contain_text("Look 3")
    tab(page, "Participants")
    page.get_by_label("Pending only").check()
    page.get_by_role("button", name="Find").click()
    for number in (238, 239, 240):
        page.get_by_role("form", name=f"U-{number}").get_by_role("button", name="Yes").click()
        expect(page.get_by_role("status")).to_contain_text(f"U-{number}")
    expect(page.locator("#status")).to_contain_text("Look 4")


def test_the_stroke_trial_replays_its_nineteen_looks_and_draws_them(sign_in, trial_data):
    page = sign_in("statistician")
    create_trial(page, EXAMPLES / "stroke.toml")
    lock(page)
    upload(page, trial_data / "trials/ist.csv", replay=True)
    expect(page.locator("[data-busy]")).to_have_count(0)
    expect(page.locator(".answer")).to_contain_text("Look 19 · 19,000 outcomes")
    expect(page.locator(".answer")).to_contain_text("may not be the order of entry")
    forecast = page.locator(".chart", has_text="The chance of ending")
    expect(forecast.locator(".scatterlayer .trace").first.locator(".point")).to_have_count(19)
