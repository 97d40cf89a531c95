from playwright.sync_api import expect

from tests.browser.steps import add_member, create_trial, lock, tab, upload
from tests.protocols import alternating, as_csv, example


def needs_you(page, text):
    page.goto("/")
    alert = page.get_by_role("listitem").filter(has_text=text).filter(has_text="in a browser")
    alert.get_by_role("button", name="Open").click()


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
    page.screenshot(path=tmp_path / "release.png", full_page=True)
    page.get_by_role("button", name="Release").click()
    expect(page.get_by_text("the committee has been told")).to_be_visible()

    member = sign_in("committee")
    needs_you(member, "For your review: Look 1")
    expect(member.get_by_text("Accrual has been slow.")).to_be_visible()
    expect(member.locator("#report")).to_contain_text("Arm A")
    member.get_by_label("Your comment").fill("Too slow to go on as it is.")
    member.get_by_role("button", name="Add the comment").click()
    expect(member.locator("#discussion li")).to_contain_text("Too slow to go on as it is.")
    expect(member.locator("#sign")).to_have_count(0)

    chair = sign_in("chair")
    needs_you(chair, "For your review: Look 1")
    chair.locator(".js-plotly-plot").first.wait_for()
    chair.screenshot(path=tmp_path / "review.png")
    with chair.expect_download() as download:
        chair.get_by_role("link", name="Download the PDF").click()
    download.value.save_as(tmp_path / "review.pdf")
    assert (tmp_path / "review.pdf").read_bytes().startswith(b"%PDF")
    chair.get_by_role("radio", name="Pause").check()
    chair.get_by_label("Words for the sponsor").fill("Pause until more sites are open.")
    chair.get_by_label("Your password").fill(server.passwords["chair"])
    chair.get_by_role("button", name="Sign and send").click()
    expect(chair.get_by_text("This does not follow the signal")).to_be_in_viewport()
    chair.screenshot(path=tmp_path / "sign.png")
    chair.get_by_label("Closed reason").fill("The trial cannot finish at this pace.")
    chair.get_by_label("Your password").fill(server.passwords["chair"])
    chair.get_by_role("button", name="Sign and send").click()
    expect(chair.get_by_text("The recommendation is signed")).to_be_in_viewport()
    chair.screenshot(path=tmp_path / "signed.png")
    chair.get_by_label("A file of minutes").set_input_files(data)
    chair.get_by_role("button", name="Attach").click()
    expect(chair.get_by_role("link", name="data.csv")).to_be_visible()

    sponsor = sign_in("sponsor")
    needs_you(sponsor, "The committee recommends: pause the trial")
    expect(sponsor.get_by_text("Pause until more sites are open.")).to_be_visible()
    expect(sponsor.locator("main")).not_to_contain_text("cannot finish")
    sponsor.get_by_role("radio", name="Pause").check()
    sponsor.screenshot(path=tmp_path / "decide.png", full_page=True)
    sponsor.get_by_role("button", name="Record the decision").click()
    expect(sponsor.get_by_text("Your decision is recorded. The trial is paused.")).to_be_visible()

    needs_you(member, "The sponsor has decided: pause the trial")
    expect(member.get_by_role("row", name="Look 1")).to_contain_text("departing from the signal")
    member.screenshot(path=tmp_path / "decided.png", full_page=True)

    chair.goto("/")
    chair.get_by_role("link", name="A new dressing for leg ulcers").click()
    tab(chair, "Committee")
    chair.get_by_role("link", name="Read and sign").click()
    expect(chair.locator("#discussion")).to_contain_text("A simulated comment")
    chair.locator(".js-plotly-plot").first.wait_for()
    chair.screenshot(path=tmp_path / "demo.png", full_page=True)
