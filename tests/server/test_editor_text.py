"""The forms and the file: what is not changed stays, byte for byte."""

import json
import random
import re
import tomllib

import pytest

from tests.protocols import EXAMPLES, example, one_arm
from tests.server.editing import box, form_of
from trialmon.editor.changes import apply
from trialmon.editor.document import Document
from trialmon.editor.fields import Box, Group
from trialmon.editor.values import Spelling
from trialmon.trials.starters import starters
from trialmon_analyses.monitoring.reading import read_protocol
from trialmon_analyses.problems import Refusal

PROTOCOLS = {path.stem: path.read_text() for path in sorted(EXAMPLES.glob("*.toml"))}
PROTOCOLS |= {f"template-{name}": each.text for name, each in starters().items()}
PROTOCOLS["odd-spelling"] = """# Opening words.
title = 'Odd'   # after the title
arms = [
  "new",  # the first
  "old",
]
control = "old"
looks = { at = [20, 40] }

[analyses.effect]  # after a heading
plugin = "regions"
parameter = "difference"
cuts = 0
names = ["worse", "better"]

# Above a heading.
[endpoints."response"]
type = "binary"
better = "higher"
prior.new.beta = [1, 1]
prior.old = { beta = [[2, 3], [1, 1]], weights = [0.5, 0.5] }

[analyses.evidence]
plugin = "bayes_factor"

[[rules]]
signal = "success"
[[rules.when]]
metric = "effect.better"
above = 0.99
[[rules.when]]
metric = "evidence.log10_bf10"
above = 1

[scenarios.none.response]
new = 0.3
old = 0.3
"""
every_protocol = pytest.mark.parametrize("text", PROTOCOLS.values(), ids=PROTOCOLS)


def nodes(text, kind=Box):
    return [n for section in form_of(text) for n in section.walk() if isinstance(n, kind)]


def sent(text, typed):
    edited = apply(text, form_of(text), typed)
    assert not edited.refused
    return edited.text


def comments(text):
    return re.findall(r"#.*", text)


@every_protocol
def test_each_box_reads_back_what_the_file_has(text):
    boxes, document = nodes(text), Document(text)
    assert len({each.id for each in boxes}) == len({each.name for each in boxes}) == len(boxes)
    assert sent(text, {each.name: each.shown for each in boxes}) == text
    for each in boxes:
        if each.role == "value" and (value := document.get(*each.path)) is not None:
            read = each.spelling.read(each.shown)
            assert read in (value, [value]) or [read] == value


@every_protocol
def test_a_value_typed_and_typed_back_leaves_the_protocol_and_its_comments(text):
    document = Document(text)
    values = (each for each in nodes(text) if each.role == "value")
    numbers = [each for each in values if type(document.get(*each.path)) in {int, float}]
    for each in random.Random(len(text)).sample(numbers, min(1, len(numbers))):
        changed = sent(text, {each.name: "7"})
        assert Document(changed).get(*each.path) in (7, [7])
        back = sent(changed, {each.name: each.shown})
        assert read_protocol(back) == read_protocol(text)
        assert comments(back) == comments(text)


@every_protocol
def test_renaming_everything_keeps_it_sound_and_renaming_back_restores_it(text):
    def names(text):
        boxes = (each for each in nodes(text) if not each.choices)
        return [
            each
            for each in boxes
            if each.role == "arm" or (each.role, len(each.path)) == ("key", 2)
        ]

    rng, before = random.Random(len(text)), names(text)
    odd = {"arm": ['5 mg "é" ', "a.b, c", "#x = "], "key": ["é-", "x_"]}
    typed = {each.name: f"{rng.choice(odd[each.role])}{n}" for n, each in enumerate(before)}
    renamed = sent(text, typed)
    assert [each.shown for each in names(renamed)] == list(typed.values())
    read_protocol(renamed)
    back = sent(
        renamed, {now.name: was.shown for now, was in zip(names(renamed), before, strict=True)}
    )
    assert json.dumps(tomllib.loads(back), default=str) == json.dumps(
        tomllib.loads(text), default=str
    )
    assert comments(back) == comments(text)


@pytest.mark.parametrize("name", ["template-many-arms", "odd-spelling"])
def test_any_run_of_buttons_and_nonsense_leaves_a_file_that_the_forms_can_show(name):
    rng, text = random.Random(name), PROTOCOLS[name]
    nonsense = ["", "x", "0", "1, 2", "a = 1", "[[", '"\x1b', "1; 2", "{}", "[{}]", "true"]
    for _ in range(20):
        everything = nodes(text, Box | Group)
        buttons = [b for n in everything for b in (n.remove, getattr(n, "add", None)) if b]
        each = rng.choice(nodes(text))
        typed = rng.choice([value for value, _ in each.choices] or nonsense)
        text = apply(
            text, form_of(text), {each.name: typed, "press": rng.choice(buttons).value}
        ).text
    assert form_of(text)
    assert text.startswith("# ")


def test_an_edit_touches_only_its_line_and_comments_stay_with_their_headings():
    text = starters()["many-arms"].text
    document = Document(text)
    document.put(("looks", "final"), 600)
    assert document.text == text.replace("final = 450", "final = 600")
    document = Document(text)
    document.put(("rules", 0, "at"), [450])
    assert document.text == text.replace("0.99] }\n", "0.99] }\nat = [450]\n")
    document = Document(text)
    document.put(("rules", 1, "automatic"), True)
    assert document.text == text.replace("0.3 }\n", "0.3 }\nautomatic = true\n", 1)
    document = Document(text)
    document.put(("rules", 0), None)
    assert 'plugin = "best_arm"\n\n# Add `automatic = true`' in document.text
    document.put(("rules", 1), {"signal": "harm"})
    assert '0.3 }\n\n[[rules]]\nsignal = "harm"\n\n[scenarios.no_effect]' in document.text


def test_columns_follow_a_renaming_and_are_otherwise_untouched():
    text = example("indomethacin")
    columns, (endpoint, *_) = tomllib.loads(text)["columns"], tomllib.loads(text)["endpoints"]
    renamed = tomllib.loads(sent(text, {box("endpoints", endpoint, role="key"): "flare up"}))
    assert renamed["columns"].pop("flare_up") == columns.pop(endpoint)
    assert renamed["columns"] == columns


def test_a_region_is_renamed_in_the_rules_that_read_it():
    text = one_arm(('"rate.high"', '"rate.high_or_higher"'))
    names = box("analyses", "rate", "names")
    rules = read_protocol(sent(text, {names: "too low, low"})).rules
    assert [each.when[0].metric for each in rules] == ["rate.low_or_higher", "rate.too_low"]


@pytest.mark.parametrize("typed", ["0,5", "1,000", "100, 1,000", "0,5, 0,5"])
def test_a_comma_inside_a_number_is_never_read_as_two_numbers(typed):
    with pytest.raises(Refusal, match="space after each comma"):
        Spelling(listed=True).read(typed)


def test_a_list_over_several_lines_keeps_them():
    text = example("teaching")
    assert sent(text, {box("rules", 0, "when", 0, "above"): "0.97"}) == text.replace(
        '"rate.ineffective", above = 0.95', '"rate.ineffective", above = 0.97'
    )


def test_an_arm_called_beta_is_not_taken_for_a_prior():
    text, arm = starters()["two-arm"].text, box("arms", 0, role="arm")
    assert sent(sent(text, {arm: "beta"}), {arm: "new"}) == text
