"""The journeys that `make test` runs. They are in one file so as to share one server."""

import re

from playwright.sync_api import expect

from tests.browser.steps import add_member, create_trial, lock, tab, upload
from tests.protocols import EXAMPLES, alternating, as_csv, example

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
    page.get_by_role("link", name="Alerts").first.click()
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


def needs_you(page, text):
    page.goto("/")
    alert = page.get_by_role("listitem").filter(has_text=text).filter(has_text="in a browser")
    alert.get_by_text("Open").click()


def test_release_review_sign_and_decide(sign_in, server, tmp_path):
    protocol, data = tmp_path / "protocol.toml", tmp_path / "data.csv"
    protocol.write_text(example("five-looks", ("Two arms, five looks", "Reviewed in a browser")))
    data.write_bytes(as_csv(alternating(new="11010" * 10, standard="10010" * 10)))
    page = sign_in("statistician")
    create_trial(page, protocol)
    roles = {"committee": "Committee member", "chair": "Committee chair", "sponsor": "Sponsor"}
    for role, label in roles.items():
        add_member(page, role, label)
    lock(page)
    upload(page, data)
    tab(page, "Dashboard")
    page.get_by_role("link", name="See this look in full").click()
    page.get_by_role("link", name="Release to the committee").click()
    page.get_by_label("Your comments").fill("Accrual has been slow.")
    page.get_by_label("Show the arms as A and B").check()
    page.get_by_role("button", name="Release").click()
    expect(page.get_by_text("the committee has been told")).to_be_visible()

    member = sign_in("committee")
    needs_you(member, "A review waits for you to read")
    expect(member.get_by_text("Accrual has been slow.")).to_be_visible()
    expect(member.locator("#report")).to_contain_text("Arm A")
    member.get_by_label("Your comment").fill("Too slow to go on as it is.")
    member.get_by_role("button", name="Add the comment").click()
    expect(member.locator("#discussion li")).to_contain_text("Too slow to go on as it is.")
    expect(member.locator("#sign")).to_have_count(0)

    chair = sign_in("chair")
    needs_you(chair, "A review waits for you to sign")
    chair.locator(".js-plotly-plot").first.wait_for()
    with chair.expect_download() as download:
        chair.get_by_role("link", name="Download the PDF").click()
    download.value.save_as(tmp_path / "review.pdf")
    assert (tmp_path / "review.pdf").read_bytes().startswith(b"%PDF")
    chair.get_by_role("radio", name="Pause").check()
    chair.get_by_label("Words for the sponsor").fill("Pause until more sites are open.")
    chair.get_by_label("Your password").fill(server.passwords["chair"])
    chair.get_by_role("button", name="Sign and send").click()
    expect(chair.get_by_text("This does not follow the signal")).to_be_in_viewport()
    chair.get_by_label("Closed reason").fill("The trial cannot finish at this pace.")
    chair.get_by_label("Your password").fill(server.passwords["chair"])
    chair.get_by_role("button", name="Sign and send").click()
    expect(chair.get_by_text("The recommendation is signed")).to_be_in_viewport()
    chair.get_by_label("A file of minutes").set_input_files(data)
    chair.get_by_role("button", name="Attach").click()
    expect(chair.get_by_role("link", name="data.csv")).to_be_visible()

    sponsor = sign_in("sponsor")
    needs_you(sponsor, "waits for your decision")
    expect(sponsor.get_by_text("Pause until more sites are open.")).to_be_visible()
    expect(sponsor.locator("main")).not_to_contain_text("cannot finish")
    sponsor.get_by_role("radio", name="Pause").check()
    sponsor.get_by_role("button", name="Record the decision").click()
    expect(sponsor.get_by_text("Your decision is recorded. The trial is paused.")).to_be_visible()

    needs_you(member, "The sponsor has decided: pause the trial")
    expect(member.get_by_role("row", name="Look 1")).to_contain_text("departing from the signal")

    chair.goto("/")
    chair.get_by_role("link", name="A new dressing for leg ulcers").click()
    tab(chair, "Committee")
    chair.get_by_role("link", name="Read and sign").click()
    expect(chair.locator("#discussion")).to_contain_text("A simulated comment")
    chair.locator(".js-plotly-plot").first.wait_for()
