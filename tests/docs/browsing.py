"""Django's test client, driven as a person drives a browser: by the words on the page."""

from pathlib import Path
from urllib.parse import urljoin

from bs4 import BeautifulSoup
from django.core.files.uploadedfile import SimpleUploadedFile
from django.test import Client


def words(element):
    return " ".join(element.get_text().split())


def in_view(element):
    """Whether it is outside every closed menu, or is the heading that opens one."""
    closed = [each for each in element.find_parents("details") if not each.has_attr("open")]
    opens_one = "summary" in (element.name, element.parent.name)
    return len(closed) <= opens_one


class Browser:
    def __init__(self, settle):
        """`settle` lets the workers finish, as a reader waits for a page to update."""
        self.client, self.settle = Client(enforce_csrf_checks=True), settle

    def _show(self, response, address):
        assert response.status_code == 200, f"{address} answers {response.status_code}"
        self.address = response.redirect_chain[-1][0] if response.redirect_chain else address
        self.page, self.edited = BeautifulSoup(response.text, "html.parser"), None
        self.settle()

    def open(self, address):
        self._show(self.client.get(address, follow=True), address)

    @property
    def text(self):
        return " ".join("".join(filter(in_view, self.page.body.strings)).split())

    def _box(self, label):
        """A label may go on after a colon, as in "Stop: closes enrolment for good"."""
        labels = filter(in_view, self.page("label"))
        found = [each for each in labels if words(each).partition(":")[0] == label]
        assert len(found) == 1, f"{len(found)} boxes are labelled {label!r} in: {self.text}"
        box = found[0].input or self.page.find(id=found[0]["for"])
        self.edited = box.find_parent("form")
        return box

    def set(self, label, value):
        box = self._box(label)
        if box.name == "select":
            [value] = [each["value"] for each in box("option") if words(each) == value]
        box["value"] = value

    def tick(self, label):
        box = self._box(label)
        for each in self.edited("input", attrs={"name": box["name"]}):
            del each["checked"]
        box["checked"] = ""

    def choose(self, label):
        """A link, card, menu or button. Once a form is being filled in, its own button."""
        controls = filter(in_view, (self.edited or self.page)(["a", "summary", "button"]))
        found = [each for each in controls if words(each.h2 or each) == label]
        assert found, f"Nothing is called {label!r} in: {self.text}"
        control = found[0]
        if control.name == "summary":
            control.parent["open"] = ""
        elif control.name == "a":
            self.open(urljoin(self.address, control["href"]))
        else:
            form = control.find_parent("form")
            address = urljoin(self.address, form.get("action", ""))
            sent = dict(_filled_in([*form(["input", "select", "textarea"]), control]))
            self._show(self.client.post(address, sent, follow=True), address)


def _filled_in(boxes):
    for box in boxes:
        kind, name = box.get("type"), box.get("name")
        if kind == "file" and box.get("value"):
            path = Path(box["value"])
            yield name, SimpleUploadedFile(path.name, path.read_bytes())
        elif kind in {"radio", "checkbox"}:
            if box.has_attr("checked"):
                yield name, box.get("value", "on")
        elif name:
            yield name, box.get("value", "")
