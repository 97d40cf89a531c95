"""The editor's page, used as a browser with no script would use it."""

import json
import tomllib
from html.parser import HTMLParser

from django.test import Client

from trialmon.access.models import User
from trialmon.editor.fields import Box
from trialmon.editor.outline import Outline
from trialmon.editor.reading import Reading


class _Controls(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.values, self.options, self.ids, self.buttons, self._open = {}, {}, {}, [], None
        self.feed(html)

    def handle_starttag(self, tag, attributes):
        given = dict(attributes)
        name = given.get("name")
        self.ids[name] = given.get("id")
        if tag == "input" and (given.get("type") not in {"checkbox", "file"} or "checked" in given):
            self.values[name] = given.get("value", "")
        elif tag in {"select", "textarea"}:
            self._open, self.values[name], self.options[name] = (tag, name), "", []
        elif tag == "option" and self._open:
            self.options[self._open[1]].append(given["value"])
            if "selected" in given or len(self.options[self._open[1]]) == 1:
                self.values[self._open[1]] = given["value"]
        elif name == "press" and given["value"]:
            self.buttons.append(tuple(json.loads(given["value"])))

    def handle_data(self, data):
        if self._open and self._open[0] == "textarea":
            self.values[self._open[1]] += data.removeprefix("\n")

    def handle_endtag(self, tag):
        if tag in {"select", "textarea"}:
            self._open = None


def form_of(text):
    return Outline(tomllib.loads(text), Reading("")).sections()


def box(*path, role="value"):
    return Box(path, role=role).name


class Editor:
    def __init__(self, client, url, response=None):
        self.client, self.url = client, url
        self._read(response or client.get(url))

    @classmethod
    def of(cls, text):
        client = Client()
        client.force_login(User.objects.get_or_create(email="writer@example.org")[0])
        sent = {"text": text, "view": "text", "show": "forms"}
        return cls(client, "/trials/new/", client.post("/trials/new/", sent))

    def _read(self, response):
        self.response, self.html = response, response.text
        self.controls = _Controls(self.html)

    def send(self, typed=(), **more):
        assert set(typed) <= set(self.controls.values)
        values = self.controls.values | dict(typed) | more
        # As browsers send them.
        values = {name.replace('"', "%22"): value for name, value in values.items()}
        values["text"] = values["text"].replace("\n", "\r\n")
        self._read(self.client.post(self.url, values))
        return self

    def press(self, *button):
        assert button in self.controls.buttons
        return self.send(press=json.dumps(button))

    @property
    def text(self):
        return self.controls.values["text"]

    @property
    def data(self):
        return tomllib.loads(self.text)

    @property
    def is_sound(self):
        return "No problems" in self.html

    def beside(self, name):
        """The problems that show beside a box."""
        after = self.html.partition(f'<ul id="{self.controls.ids[name]}--problems"')[2]
        return after.partition("</ul>")[0]
