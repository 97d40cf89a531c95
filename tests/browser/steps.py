"""What a statistician does in a browser."""


def tab(page, name):
    tabs = page.get_by_role("navigation", name="Trial")
    link = tabs.get_by_text(name, exact=True)
    link.wait_for(state="attached")
    if link.is_hidden():
        tabs.locator("details", has=page.get_by_text(name, exact=True)).locator("summary").click()
    link.click()


def create_trial(page, protocol_file):
    page.goto("/")
    page.get_by_role("link", name="New trial").click()
    page.get_by_label("Protocol file").set_input_files(protocol_file)
    page.get_by_role("button", name="Create the draft").click()


def lock(page):
    tab(page, "Protocol")
    page.get_by_role("button", name="Lock the protocol").click()


def add_member(page, role, label, site=""):
    tab(page, "Members")
    page.get_by_label("Email").fill(f"{role}@demo.invalid")
    page.get_by_label("Role").select_option(label=label)
    page.get_by_role("textbox", name="Site").fill(site)
    page.get_by_role("button", name="Add", exact=True).click()


def upload(page, data_file, *, replay=False):
    tab(page, "Upload")
    page.get_by_label("Data file").set_input_files(data_file)
    if replay:
        page.get_by_label("Replay a finished trial").check()
    page.get_by_role("button", name="Upload").click()
    page.get_by_role("button", name="Store the file").click()
    page.get_by_text("Recorded.").wait_for()
