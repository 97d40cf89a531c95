"""Every question, as a page uses it: text in, and blocks or problems out."""

import json
import random
from itertools import groupby
from pathlib import Path

import pytest

from trialmon_analyses.problems import Refusal
from trialmon_analyses.workbench import QUESTIONS, answer

AWKWARD = [
    "",
    "0",
    "1",
    "-1",
    "0.5",
    "3",
    "1e999",
    "1e-9",
    "x",
    "()",
    "[]",
    "0 0",
    "1 2\n3 4",
    "<b>",
]


@pytest.mark.parametrize("slug", QUESTIONS)
def test_a_page_opens_on_its_example_and_its_python_gives_the_same_answer(slug):
    question = QUESTIONS[slug]
    assert question.purpose().endswith("?")
    assert all(field.title and field.help for field in question.form())
    found = answer(slug, {field.name: field.example for field in question.form()})
    assert found == answer(slug, {})
    assert [block.kind for block in found.blocks[:2]] == ["sentence", "chart"]
    assert found.blocks[1].series
    scope = {}
    exec(found.python.replace("; ", "; result = "), scope)
    assert list(question().explain(scope["result"])) == found.blocks


def test_a_summary_and_a_prior_reach_the_python():
    found = answer("one-mean", {"values": "n=10 mean=1.58 sd=1.23", "prior": "1/2, 1/2, 1.97, 9"})
    scope = {}
    exec(found.python.replace("; ", "; result = "), scope)
    assert scope["result"].df == 19
    assert "0.490 to 2.57" in found.blocks[0].text


@pytest.mark.parametrize(
    ("slug", "form", "words"),
    [
        ("proportion", {}, "0.7174 that it is above 0.85"),
        ("proportion", {"total": "18", "prior": "1 0.001", "parameter": "odds"}, "to ∞"),
        ("binomial-design", {"total": ""}, "46 or more successes out of 57"),
        ("proportion-forecast", {"successes": "0", "final": "21"}, "out of reach"),
        ("two-proportions", {"parameter": "odds_ratio"}, "1.07 to 4.63"),
        ("diagnosis", {"cases": "", "surveyed": "", "prevalence": "20%"}, "0.647 to 0.987"),
        ("implication", {"empty": "bottom_left"}, "0.197 to 0.539"),
        ("partitions", {"hypothesis": "7 3 7"}, "1 = 3 ≠ 2, has a posterior probability of 0.0015"),
        ("one-mean", {"values": "n=100 mean=1000.1 sd=0.1"}, "1,000.080 to 1,000.120"),
        ("mean-sample-size", {"target": "0.999"}, "does not reach 0.999"),
    ],
)
def test_the_sentence_holds_the_answer(slug, form, words):
    assert words in answer(slug, form).blocks[0].text


@pytest.mark.parametrize(
    ("slug", "form", "place", "cause"),
    [
        ("proportion", {"successes": "21"}, "successes", "21 out of only 20"),
        ("proportion", {"total": ""}, "total", "required"),
        ("proportion", {"successes": "0", "prior": "0 1"}, "prior", "improper"),
        ("proportion", {"cuts": "70"}, "cuts", "below 1"),
        ("compare-priors", {"successes": "20"}, "priors", "improper"),
        ("mixture-prior", {"weights": "1 1"}, "weights", "sum to 1"),
        ("fit-prior", {"high": "0.1380001"}, "high", "No beta"),
        ("binomial-design", {"alternative": "0.7001"}, "alternative", "limit"),
        ("two-proportions", {"control_successes": "99"}, "control_successes", "out of only"),
        ("diagnosis", {"prevalence": "0.1"}, "prevalence", "just one"),
        ("partitions", {"table": "1 2\n" * 9}, "table", "2 to 8 groups"),
        ("one-mean", {"values": "0.1 0.1 0.1"}, "values", "no variance"),
        ("one-mean", {"minus": "1 2"}, "minus", "2 values to pair with 10"),
        ("one-mean", {"prior": "1 2"}, "prior", "four numbers"),
        ("two-means", {"control": "4", "variances": "unequal"}, "control", "too few"),
        ("replication", {"control": "n=9999 mean=1e15 sd=1"}, "values", "rounding"),
        ("nothing", {}, "", "no such question"),
    ],
)
def test_impossible_input_is_explained_beside_its_field(slug, form, place, cause):
    with pytest.raises(Refusal, match=cause) as refusal:
        answer(slug, form)
    assert [each.place for each in refusal.value.problems] == [place]


@pytest.mark.parametrize("slug", QUESTIONS)
def test_awkward_text_gets_an_answer_or_a_problem_with_a_field(slug):
    rng, fields = random.Random(slug), QUESTIONS[slug].form()
    for _ in range(20):
        form = {
            field.name: rng.choice([value for value, _ in field.choices] or AWKWARD)
            for field in rng.sample(fields, rng.choice([1, 2]))
        }
        places = set()
        try:
            json.dumps([block.model_dump() for block in answer(slug, form).blocks], allow_nan=False)
        except Refusal as refusal:
            places = {each.place for each in refusal.problems}
        assert places <= {field.name for field in fields}


def test_groups_are_together_and_every_page_is_in_the_docs():
    groups = [group for group, _ in groupby(each.group for each in QUESTIONS.values())]
    assert len(groups) == len(set(groups))
    docs = (Path(__file__).parents[2] / "docs" / "texts.md").read_text()
    for slug, question in QUESTIONS.items():
        assert f"`{question.function.__name__}` | `/workbench/{slug}/`" in docs
