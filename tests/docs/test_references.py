import doctest
import re

import pytest

from docs.generator.interfaces import subcommands
from docs.generator.pages import PAGES, PART, refreshed
from docs.generator.settings import bundled
from trialmon.site.environment import ADDRESSES, NUMBERS, OTHERS
from trialmon_analyses.monitoring import read_protocol
from trialmon_analyses.monitoring.analyses import bind

TEXTS = {page.name: page.read_text() for page in sorted(PAGES.glob("*.md"))}


def blocks(language, text):
    return re.findall(rf"```{language}\n(.*?)```", text, re.DOTALL)


@pytest.mark.parametrize("page", [name for name, text in TEXTS.items() if PART.search(text)])
def test_generated_parts_are_up_to_date(page):
    assert TEXTS[page] == refreshed(TEXTS[page]), "Run `make docs`."


def test_every_command_plugin_and_setting_is_documented():
    wanted = {
        "command.md": [f"generated: command {each} " for each in subcommands().choices],
        "plugins.md": [f"generated: plugin {each} " for each in bundled("trialmon.analyses")],
        "allocation.md": [f"| `{each}`" for each in bundled("trialmon.allocators")],
        "running.md": [f"| `{each}` |" for each in (*NUMBERS, *ADDRESSES, *OTHERS)],
    }
    assert all(wanted.values())
    assert [each for page in wanted for each in wanted[page] if each not in TEXTS[page]] == []


@pytest.mark.parametrize("example", blocks("toml", TEXTS["plugins.md"]), ids=lambda x: x.split()[0])
def test_a_plugin_s_example_is_accepted_and_its_metrics_are_documented(example):
    arms = ["low", "high", "placebo"] if "placebo" in example else ["new", "standard"]
    protocol = read_protocol(
        f'title = "T"\narms = {arms}\ncontrol = "{arms[-1]}"\n'
        "looks = { every = 140, final = 700 }\n"
        f'endpoints.response = {{ type = "binary", better = "higher" }}\n{example}'
    )
    [(name, choice)] = protocol.analyses.items()
    section = TEXTS["plugins.md"].split(f"## `{choice.plugin}`")[1].split("\n## ")[0]
    # The manual has NAME and ARM for what the protocol names.
    named = "|".join([*choice.settings.get("names", []), *choice.settings.get("hypotheses", [])])
    for metric in bind(protocol, name).declared:
        general = re.sub(f"^({'|'.join(arms)})[.]", "ARM.", metric.removeprefix(f"{name}."))
        general = re.sub(named, "NAME", general) if named else general
        assert general == "NAME" or f"`{general}`" in section


def test_the_python_examples_give_what_they_show(monkeypatch):
    monkeypatch.chdir(PAGES.parent)
    session = "\n".join(blocks("pycon", TEXTS["python.md"]))
    examples = doctest.DocTestParser().get_doctest(session, {}, "python.md", None, None)
    failed, attempted = doctest.DocTestRunner().run(examples)
    assert attempted
    assert not failed
