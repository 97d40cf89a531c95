import json
import re
from html import unescape

import numpy as np
import pytest
from django.test import Client
from scipy import stats

from trialmon.access.models import User
from trialmon.workbench.views import MAX_BODY_BYTES
from trialmon_analyses.workbench import QUESTIONS


@pytest.fixture
def user(client):
    client.force_login(User.objects.create(email="reader@example.org"))
    return client


def ask(client, slug, body=None, **inputs):
    url = f"/workbench/{slug}/answer/"
    return client.post(url, inputs if body is None else body, content_type="application/json")


def sentence(html):
    return unescape(re.search(r'class="lead">(.*?)</p>', html)[1])


def test_the_index_links_to_every_question(user):
    assert re.findall(r'href="/workbench/([\w-]+)/"', user.get("/workbench/").text) == [*QUESTIONS]


@pytest.mark.parametrize("slug", QUESTIONS)
def test_a_page_opens_on_the_answer_to_its_form(user, slug):
    page, form = user.get(f"/workbench/{slug}/").text, QUESTIONS[slug].form()
    assert re.findall(r'id="field-\w+" name="(\w+)"', page) == [field.name for field in form]
    assert ask(user, slug, {field.name: field.example for field in form}).json()["html"] in page
    assert 'class="plot"' in page
    assert all(re.search('src=|"application/json"', x) for x in re.findall("<script.*?>", page))


A, B = [5.1, 4.2, 6.8, 5.9, 7.3, 4.4], [3.1, 4.9, 1.2, 6.5, 0.4, 2.2]
COLUMNS = {"values": "\n".join(map(str, A)), "control": "\n".join(map(str, B))}
SCIPY = [
    (
        "proportion",
        {"successes": "7", "total": "31", "prior": "2, 3", "cuts": "0.3"},
        ["{:.3f} to {:.3f}".format(*stats.beta(9, 27).interval(0.95))],
    ),
    (
        "binomial-test",
        {"successes": "7", "total": "31", "null": "40%", "side": "below"},
        [f"gives p = {stats.binom.cdf(7, 31, 0.4):.4f}"],
    ),
    (
        "fisher-test",
        {"table": "9\t4\n5\t11", "side": "above"},
        [f"gives p = {stats.fisher_exact([[9, 4], [5, 11]], 'greater').pvalue:.4f}"],
    ),
    (
        "two-means",
        COLUMNS | {"variances": "unequal"},
        [f"two-sided p = {stats.ttest_ind(A, B, equal_var=False).pvalue:.4f}"],
    ),
    (
        "one-mean",
        {"values": COLUMNS["values"], "minus": COLUMNS["control"]},
        [f"two-sided p = {stats.ttest_rel(A, B).pvalue:.4f}"],
    ),
    (
        "prediction",
        {"successes": "4", "total": "17", "future": "50"},
        ["from {:.0f} to {:.0f}".format(*stats.betabinom(50, 4.5, 13.5).interval(0.95))],
    ),
    (
        "population-test",
        {"successes": "4", "total": "12", "population": "60", "null": "35"},
        [f"gives p = {stats.hypergeom.cdf(4, 60, 35, 12):.4f}"],
    ),
]


@pytest.mark.parametrize(("slug", "inputs", "phrases"), SCIPY)
def test_sentences_agree_with_scipy_away_from_the_examples(user, slug, inputs, phrases):
    said = sentence(ask(user, slug, inputs).json()["html"])
    assert all(phrase in said for phrase in phrases), said


@pytest.mark.parametrize(
    ("slug", "inputs", "field", "cause"),
    [
        ("proportion", {"successes": "21"}, "successes", "21 out of only 20"),
        ("proportion", {"successes": "0", "prior": "0, 0"}, "prior", "improper"),
        ("proportion", {"total": ""}, "total", "required"),
        ("one-mean", {"values": "1\n" * 10_001}, "values", "10,000"),
        ("one-mean", {"values": "2 2 2"}, "values", "var"),
        ("partitions", {"table": "1 2\n" * 9, "hypothesis": ""}, "table", "groups"),
    ],
)
def test_a_problem_names_its_field(user, slug, inputs, field, cause):
    response = ask(user, slug, inputs)
    (problem,) = response.json()["problems"]
    assert (response.status_code, problem["field"]) == (422, field)
    assert cause in problem["cause"]


@pytest.mark.parametrize("body", ["", "[]", '{"total": 20}', '{"other": "1"}', b"\xff"])
def test_a_malformed_body_is_refused(user, body):
    assert ask(user, "proportion", body).status_code == 400


def test_a_body_past_the_limit_is_refused(user):
    assert ask(user, "one-mean", values="1" * MAX_BODY_BYTES).status_code == 413


def test_an_address_carries_no_inputs(user):
    assert user.get("/workbench/proportion/answer/", {"successes": 3}).status_code == 405
    assert "With 18 of 20" in user.get("/workbench/proportion/", {"successes": 3}).text
    assert user.get("/workbench/nothing/").status_code == ask(user, "nothing").status_code == 404


def test_an_answer_needs_a_sign_in():
    assert ask(Client(), "proportion").url.startswith("/sign-in/")


def test_a_pasted_heading_stays_text(user):
    html = ask(user, "one-mean", values="gain<b>\n1\n2\n4").json()["html"]
    assert "gain&lt;b&gt;" in html
    assert "<b>" not in html


def test_a_narrow_curve_far_from_zero_keeps_its_shape(user):
    html = ask(user, "one-mean", values="n = 100, mean = 1e9, sd = 1", cuts="").json()["html"]
    figure = json.loads(re.search(r'application/json">(.*?)</script>', html)[1])
    x, y = (np.array(figure["data"][1][axis]) for axis in "xy")
    assert (np.diff(x) > 0).all()
    assert y == pytest.approx(stats.t(99, 1e9, 0.1).pdf(x), rel=1e-4)
