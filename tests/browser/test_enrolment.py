import csv

import pytest
from playwright.sync_api import expect

from tests.browser.steps import add_member, create_trial, lock, tab, upload

pytestmark = pytest.mark.stack

PLAY_THE_WINNER = """
title = "Play the winner, simulated"
arms = ["new", "old"]
control = "old"
treatment = "open_label"
endpoints.cured = { type = "binary", better = "higher" }
allocation.plugin = "play_the_winner"
looks.at = [8]
[analyses.effect]
plugin = "regions"
parameter = "difference"
cuts = [0]
names = ["worse", "better"]
[[rules]]
signal = "success"
when = { metric = "effect.better", above = 0.8 }
"""
COLON = """
title = "Adjuvant therapy for colon cancer"
arms = ["Lev", "Lev+5FU", "Obs"]
control = "Obs"
endpoints.death = { type = "binary", better = "lower" }
looks.at = [300, 600, 929]
analyses.best.plugin = "best_arm"
[analyses.effect]
plugin = "regions"
parameter = "difference"
cuts = [0]
names = ["fewer_deaths", "more_deaths"]
[[rules]]
signal = "success"
at = [929]
when = { metric = "effect.fewer_deaths", above = 0.99 }
"""


def test_play_the_winner_from_first_enrolment_to_its_signal(sign_in, tmp_path):
    (file := tmp_path / "protocol.toml").write_text(PLAY_THE_WINNER)
    statistician, site = sign_in("statistician"), sign_in("site")
    create_trial(statistician, file)
    add_member(statistician, "site", "Site staff", "North")
    lock(statistician)
    expect(statistician.get_by_role("alert")).to_contain_text("Acknowledge that")
    statistician.get_by_label("I accept that a site can foresee").check()
    statistician.get_by_role("button", name="Lock the protocol").click()
    expect(statistician.get_by_text("The protocol is locked.")).to_be_visible()

    site.goto(statistician.url)
    arms = []
    for number in range(8):
        tab(site, "Enrol")
        site.get_by_label("Participant id").fill(f"P{number}")
        site.get_by_label("eligible and has consented").check()
        site.get_by_role("button", name="Enrol and assign").click()
        arms.append(site.locator("#arm").inner_text())
        site.get_by_role("link", name="Record an outcome").click()
        # The new treatment always cures, and the old never does.
        site.get_by_label("Yes" if arms[-1] == "new" else "No", exact=True).check()
        site.get_by_role("button", name="Record the outcome").click()
        expect(site.get_by_text("1 new outcome")).to_be_visible()
    assert arms[1:] == ["new"] * 7

    statistician.reload()
    # The threshold is low enough for either first draw, even if nobody had the old treatment.
    expect(statistician.locator(".verdict")).to_have_text("Success")
    sequence = statistician.get_by_role("figure", name="The sequence of assignments")
    expect(sequence.locator(".scatterlayer .point")).to_have_count(8)
    tab(statistician, "Allocation")
    statistician.get_by_role("button", name="Verify now").click()
    expect(statistician.get_by_text("8 assignments verified.")).to_be_visible()


def test_three_arms_on_one_dashboard(sign_in, trial_data, tmp_path):
    with (trial_data / "trials/colon.csv").open() as source:
        deaths = [row for row in csv.DictReader(source) if row["etype"] == "2"]
    lines = (f"{row['id']},{row['rx']},{row['status']}" for row in deaths)
    (data := tmp_path / "deaths.csv").write_text("\n".join(["participant,arm,death", *lines]))
    (file := tmp_path / "protocol.toml").write_text(COLON)
    page = sign_in("statistician")
    create_trial(page, file)
    lock(page)
    upload(page, data, replay=True)
    expect(page.locator(".verdict")).to_have_text("Success for Lev+5FU")
    totals = page.get_by_role("table", name="at this look")
    # The published counts.
    for count in ("161 of 310", "123 of 304", "168 of 315"):
        expect(totals).to_contain_text(count)
    best = page.get_by_role("figure", name="The best arm, over time")
    expect(best.locator(".legendtext")).to_have_text(["Lev", "Lev+5FU", "Obs"])
