import pytest
from playwright.sync_api import expect

from tests.browser.steps import create_trial, lock, tab, upload
from tests.protocols import EXAMPLES, one_arm, treated

pytestmark = pytest.mark.stack

IMPROVED = ["5_Moderate_improvement", "6_Considerable_improvement"]
NOT = ["1_Death", "2_Considerable_deterioration", "3_Moderate_deterioration", "4_No_change"]


def test_from_a_template_and_a_workbook_to_a_look_with_no_text_editor(sign_in, trial_data):
    page = sign_in("statistician")
    page.get_by_role("link", name="New trial").click()
    page.get_by_role("link", name="Two-arm superiority").click()
    expect(page.locator("#priors .js-plotly-plot")).to_be_visible()
    page.get_by_label("Arm 1", exact=True).fill("Streptomycin")
    page.get_by_label("Arm 2", exact=True).fill("Control")
    page.get_by_role("group", name="Endpoints").get_by_label("Name").fill("improved")
    page.keyboard.press("Tab")
    expect(page.locator("#sentences")).to_contain_text(
        "the improved rate is higher on Streptomycin than on Control"
    )
    page.get_by_role("button", name="Create the draft").click()
    lock(page)

    tab(page, "Upload")
    page.get_by_label("Data file").set_input_files(trial_data / "native/tb_trial.xlsx")
    page.get_by_role("button", name="Upload").click()
    expect(page.get_by_label("Sheet")).to_have_value("A participants")
    page.get_by_label("Improved", exact=True).select_option("radiologic_6m")
    for value in IMPROVED + NOT:
        page.get_by_label(value).select_option("yes" if value in IMPROVED else "no")
    page.get_by_role("button", name="Preview").click()
    expect(page.get_by_text("107 new participants and 107 new outcomes")).to_be_visible()
    page.get_by_role("button", name="Store the file").click()

    expect(page.locator(".verdict")).to_have_text("Success")
    for figures in ("38 of 55", "17 of 52"):
        expect(page.locator("#dashboard")).to_contain_text(figures)


def test_the_page_follows_a_large_file_through_the_worker(sign_in, tmp_path):
    protocol, data = tmp_path / "protocol.toml", tmp_path / "data.csv"
    protocol.write_text(one_arm())
    data.write_bytes(treated("." * 30_000))
    page = sign_in("statistician")
    create_trial(page, protocol)
    lock(page)
    upload(page, data)
    expect(page.get_by_text("30,000 new participants")).to_be_visible()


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
