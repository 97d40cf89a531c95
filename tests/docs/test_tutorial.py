"""docs/tutorial.md, done as it is written.

- A block after "Save this as `NAME`" is that file.
- In a console block, each line of output must be printed by the command above it, in order.
- A numbered step is read for "open the link", "set **LABEL** to `VALUE`", "tick **LABEL**", any
  other **LABEL**, which is chosen, and “words”, which must be on the page.
"""

import re
import runpy
import shlex
from pathlib import Path

import pytest
from django.core import mail
from markdown_it import MarkdownIt

from tests.docs.browsing import Browser
from tests.server.conftest import workers  # noqa: F401
from trialmon import cli
from trialmon.cli import administrator, serve, verify
from trialmon.trials.models import Trial

TUTORIAL = Path(__file__).parents[2] / "docs/tutorial.md"
LINK = re.compile(r"http\S+/password/\S+")
ACTION = re.compile(
    r"(?P<printed>[Oo]pen the link that the command printed)"
    r"|[Oo]pen the link in the first email to `(?P<email>.+?)`"
    r"|\*\*(?P<box>[^*]+)\*\* to `(?P<value>.+?)`"
    r"|[Tt]ick \*\*(?P<tick>[^*]+)\*\*"
    r"|\*\*(?P<choose>[^*]+)\*\*"
    r"|“(?P<shown>.+?)”"
)


def one_line(text):
    return " ".join(text.split())


@pytest.fixture
def on_the_test_database(monkeypatch):
    """The test has set Django up, and its client and workers stand in for the server."""
    monkeypatch.setattr(serve, "run", lambda _: 0)
    monkeypatch.setattr(administrator, "set_up", lambda: None)
    monkeypatch.setattr(administrator, "call_command", lambda *_, **__: None)
    monkeypatch.setattr(verify, "run", lambda given: verify.check(given.trial, given.head))


def run_console(block, capsys):
    """Everything that the block's commands print."""
    printed = ""
    for entry in re.split(r"^\$ ", block, flags=re.MULTILINE)[1:]:
        command, *stated = entry.splitlines()
        program, *arguments = shlex.split(command)
        if program == "python":
            runpy.run_path(*arguments)
        else:
            assert (program, cli.main(arguments)) == ("trialmon", 0), capsys.readouterr()
        output = capsys.readouterr().out
        printed += output
        rest = one_line(output) + " "
        for line in stated:
            _, found, rest = rest.partition(one_line(line) + " ")
            assert found, f"`{command}` did not print {line!r} in:\n{output}"
    return printed


def take_step(step, browser, printed):
    for action in ACTION.finditer(one_line(step)):
        if action["printed"]:
            browser.open(LINK.search(printed)[0])
        elif action["email"]:
            first = next(each for each in mail.outbox if each.to == [action["email"]])
            browser.open(LINK.search(first.body)[0])
        elif action["box"]:
            browser.set(action["box"], action["value"])
        elif action["tick"]:
            browser.tick(action["tick"])
        elif action["choose"]:
            browser.choose(action["choose"])
        else:
            assert action["shown"] in browser.text, step


@pytest.mark.usefixtures("on_the_test_database")
def test_the_tutorial_ends_in_a_decision(workers, tmp_path, monkeypatch, capsys):  # noqa: F811
    monkeypatch.chdir(tmp_path)
    browser, printed, name = Browser(workers), "", None
    for token in MarkdownIt().parse(TUTORIAL.read_text()):
        if token.type == "inline" and token.level > 1:
            take_step(token.content, browser, printed)
        elif token.type == "inline":
            name = re.search(r"Save this as `(.+?)`", token.content)
        elif token.info == "console":
            printed += run_console(token.content, capsys)
        elif token.type == "fence" and name:
            Path(name[1]).write_text(token.content)

    trial = Trial.objects.get()
    assert [look.signal for look in trial.looks.order_by("id")] == ["continue", "success"]
    assert trial.state == Trial.State.STOPPED
    # The sponsor is still signed in.
    browser.choose("Dashboard")
    assert not any(each in str(browser.page) for each in ("0.9993", "32 of 60", "Success"))
