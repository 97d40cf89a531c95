import re
from pathlib import Path

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from scipy import stats

from tests.protocols import one_arm
from tests.server.cast import Cast
from tests.server.designs import ONE_LOOK, success
from tests.server.editing import Editor, box, form_of
from trialmon.editor import tasks
from trialmon.editor.changes import apply
from trialmon.editor.models import Sketch
from trialmon.editor.outline import declared_by, kinds
from trialmon.editor.priors import prior_blocks
from trialmon.editor.reading import Reading
from trialmon.trials.models import Trial
from trialmon.trials.starters import starters
from trialmon_analyses import registry

TWO_ARMS = starters()["two-arm"].text


@pytest.mark.parametrize("name", starters())
def test_a_template_goes_through_the_page_unchanged(name):
    editor = Editor.of(starters()[name].text).send()
    assert editor.is_sound
    assert editor.send(save="yes").response.status_code == 302
    assert Trial.objects.get().in_force.text == starters()[name].text


def test_a_newcomer_makes_a_template_their_own():
    editor = Editor.of(TWO_ARMS).send(
        {
            box("title"): "Aspirin",
            box("arms", 0, role="arm"): "aspirin 75 mg",
            box("arms", 1, role="arm"): "placebo",
            box("endpoints", "response", role="key"): "alive at 30 days",
            box("endpoints", "response", "prior", "beta"): "2, 3",
            box("analyses", "effect", role="key"): "benefit",
            box("scenarios", "hoped_for", "response", "new"): ".5",
        }
    )
    assert editor.is_sound
    data = editor.data
    assert data["control"] == "placebo"
    assert data["endpoints"]["alive_at_30_days"]["prior"] == {"beta": [2, 3]}
    truths = {"aspirin 75 mg": 0.5, "placebo": 0.3}
    assert data["scenarios"]["hoped_for"] == {"alive_at_30_days": truths}
    assert data["rules"][2]["when"]["metric"] == "benefit.worse"
    assert "The prior for alive at 30 days" in editor.html
    # The median of Beta(2, 3), from SciPy: 0.38573.
    assert "<td>0.386</td>" in editor.html


def test_an_analysis_and_a_rule_are_added_with_no_toml():
    editor = Editor.of(one_arm()).press("add", "analyses")
    plugin = box("analyses", "analysis_2", "plugin", role="kind")
    assert "required" in editor.beside(plugin)
    editor.send({plugin: "bayes_factor"}).send({box("analyses", "analysis_2", "null"): "0.5"})
    editor.press("add", "rules")
    when = ("rules", 2, "when")
    assert "analysis_2.log10_bf10" in editor.controls.options[box(*when, "metric")]
    editor.send({box(*when, "above", role="key"): "at_least"})
    editor.send({box(*when, "metric"): "analysis_2.log10_bf10", box(*when, "at_least"): "1"})
    editor.press("add", *when)
    editor.send({box(*when, 1, "metric"): "rate.high", box(*when, 1, "above"): "0.9"})
    assert editor.is_sound
    assert editor.data["rules"][2]["when"] == [
        {"at_least": 1, "metric": "analysis_2.log10_bf10"},
        {"metric": "rate.high", "above": 0.9},
    ]
    editor.press("remove", "rules", 2).press("remove", "analyses", "analysis_2")
    assert editor.data == Editor.of(one_arm()).data


def test_an_arm_comes_and_goes_with_its_prior_and_its_truths():
    editor = Editor.of(TWO_ARMS).press("split", "endpoints", "response", "prior")
    editor.press("add", "arms")
    assert editor.is_sound
    assert list(editor.data["endpoints"]["response"]["prior"]) == ["new", "standard", "arm 3"]
    assert "effect.worse" in editor.controls.options[box("rules", 0, "when", "metric")]
    editor.press("remove", "arms", 2).press("join", "endpoints", "response", "prior")
    assert editor.text == TWO_ARMS


def test_a_change_of_type_asks_for_that_types_truths():
    editor = Editor.of(TWO_ARMS).send(
        {box("endpoints", "response", "type", role="kind"): "continuous"}
    )
    truth = ("scenarios", "hoped_for", "response")
    typed = {box(*truth, arm, key): "2" for arm in ("new", "standard") for key in ("mean", "sd")}
    assert editor.send(typed).is_sound
    assert editor.data["scenarios"]["hoped_for"]["response"]["new"] == {"mean": 2, "sd": 2}


@pytest.fixture
def outside_plugin(monkeypatch):
    monkeypatch.syspath_prepend(Path(__file__).parents[1] / "outside")
    registry.installed.cache_clear()
    yield
    registry.installed.cache_clear()


@pytest.mark.usefixtures("outside_plugin")
def test_every_setting_of_every_installed_kind_has_a_box():
    assert "wayward" in kinds("analyses")
    entries = [("endpoints", "response", "type"), ("analyses", "evidence", "plugin")]
    for *entry, key in [*entries, ("allocation", "plugin")]:
        for kind in kinds(entry[0]):
            typed = {box(*entry, key, role="kind"): kind}
            form = form_of(apply(TWO_ARMS, form_of(TWO_ARMS), typed).text)
            paths = {node.path for section in form for node in section.walk()}
            assert {(*entry, setting) for setting in declared_by(entry[0], kind)} <= paths


@pytest.mark.parametrize(
    ("prior", "expected"),
    [
        ('"binary", prior = { beta = [200, 900] }', stats.beta(200, 900)),
        ('"continuous", prior = { mean = 3, n = 4, sd = 5, df = 6 }', stats.t(6, 3, 2.5)),
        ('"events", prior = { gamma = [3, 40] }', stats.gamma(3, scale=1 / 40)),
        ('"categorical", categories = [1, 2, 3], prior.dirichlet = [2, 3, 4]', stats.beta(2, 7)),
    ],
)
def test_a_prior_is_drawn_as_scipy_has_it(prior, expected):
    text = f'arms = ["a"]\nendpoints.y = {{ better = "neither", type = {prior} }}'
    (chart,) = prior_blocks(Reading(text).core, "y")
    assert chart.series[0].y == pytest.approx(expected.pdf(chart.series[0].x))
    quantiles = [float(each.replace("−", "-")) for each in chart.table.rows[0][1:]]
    assert quantiles == pytest.approx(expected.ppf([0.025, 0.5, 0.975]), rel=5e-3)


@pytest.mark.parametrize(
    ("name", "typed", "cause"),
    [
        (box("looks", "final"), "many", "should be a whole number, not"),
        (box("endpoints", "response", "prior", "beta"), "1, -1", "shapes lie between"),
        (box("rules", 0, "when", "above"), "99", "between 0 and 1"),
        (box("rules", 1, "at"), "150", "No look is planned at 150"),
        (box("analyses", "effect", "cuts"), "0,05", "space after each comma"),
        (box("scenarios", "no_effect", "response", "new"), "30", "between 0 and 1"),
        (box("arms", 0, role="arm"), "Standard", "is taken"),
        (box("endpoints", "response", role="key"), "a/b", "letters, digits"),
    ],
)
def test_a_problem_shows_beside_its_box_and_keeps_what_was_typed(name, typed, cause):
    editor = Editor.of(TWO_ARMS).send({name: typed}, save="yes")
    assert cause in editor.beside(name)
    assert editor.controls.values[name] == typed
    assert not Trial.objects.exists()


def test_a_faulty_file_opens_in_the_editor_and_broken_toml_as_text():
    editor = Editor.of(TWO_ARMS)
    file = SimpleUploadedFile("p.toml", one_arm(looks="confrim = true").encode())
    editor = Editor(editor.client, editor.url, editor.client.post(editor.url, {"file": file}))
    assert "Did you mean" in editor.beside(box("looks", "confrim"))
    assert editor.send({box("looks", "confrim"): ""}).is_sound
    editor.send(show="text").send({"text": "title = "}, show="forms")
    assert "not valid TOML" in editor.html
    assert editor.text == "title = "


def error_rates(editor):
    return editor.client.get(re.search(r'data-awaits="(.*?)"', editor.html)[1])


def test_workers_find_the_error_rates_of_the_latest_edit_alone(workers):
    editor = Editor.of(ONE_LOOK).send({box("looks", "at"): "30"})
    assert "Working them out" in error_rates(editor).text
    workers()
    assert Sketch.objects.count() == 1
    for rate in (0.5, 0.75):
        assert f"{success(30, rate):.2%}" in error_rates(editor).text
    assert f"{success(30, 0.75):.2%}" in editor.send({box("title"): "No new work"}).html
    address = f"/editor/error-rates/{Sketch.objects.get().public_id}/"
    assert Cast.of(one_arm()).client().get(address).status_code == 404


def test_a_slow_design_is_given_up(workers, monkeypatch):
    monkeypatch.setattr(tasks, "SECONDS", 0)
    monkeypatch.setattr(tasks, "evaluate", lambda *_, **__: [None for _ in iter(int, 1) if _])
    editor = Editor.of(ONE_LOOK)
    workers()
    assert "takes too long" in error_rates(editor).text


def test_a_draft_is_saved_by_its_statistician_and_never_over_a_newer_version():
    cast = Cast.of(one_arm(), lock=False)
    assert cast.client("committee").get(cast.url("edit-protocol")).status_code == 403
    first, second = (Editor(cast.client(), cast.url("edit-protocol")) for _ in range(2))
    first.send({box("title"): "First"}, save="yes")
    second.send({box("title"): "Second"}).send(save="yes")
    assert "has changed since" in second.html
    assert (str(cast.trial), second.data["title"]) == ("First", "Second")
