import pytest
from playwright.sync_api import expect

from tests import survival_data
from tests.browser.steps import create_trial, lock, tab, upload
from tests.protocols import EXAMPLES

pytestmark = pytest.mark.stack


def test_the_interferon_trial_replays_by_calendar_date(sign_in, trial_data, tmp_path):
    rows = survival_data.cgd(trial_data)
    page = sign_in("statistician")
    create_trial(page, EXAMPLES / "interferon.toml")
    expect(page.get_by_text("There are looks at 15 and 30 events")).to_be_visible()
    lock(page)
    upload(page, survival_data.write_csv(rows, tmp_path / "cgd.csv"), replay=True)

    expect(page.locator(".answer")).to_contain_text("Final look")
    expect(page.locator(".verdict")).to_have_text("Success")
    expect(page.get_by_text("44 of 44 events").first).to_be_visible()
    expect(page.locator(".plot", has_text="At risk on placebo")).to_be_visible()
    expect(page.locator(".xtitle", has_text="Events").first).to_be_visible()

    # The first look knows only what had happened by the day of the fifteenth infection.
    day = sorted(row.enrolled.toordinal() + row.time for row in rows if row.event)[14]
    placebo = [(row, day - row.enrolled.toordinal()) for row in rows if row.arm == "placebo"]
    events = sum(row.event for row, days in placebo if row.time <= days)
    exposure = sum(min(row.time, days) for row, days in placebo if days > 0)
    tab(page, "Looks")
    page.get_by_role("link", name="Look 1").click()
    expect(page.get_by_text(f"{events} events in {exposure:,} person-days")).to_be_visible()
    expect(page.locator(".plot", has_text="At risk on placebo")).to_be_visible()
