"""What the editor says of each setting, and what it offers."""

import pytest

from tests.server.editing import Editor, box
from trialmon.editor.declarations import settings_of
from trialmon.editor.outline import kinds, shape_of_truth
from trialmon.trials.starters import starters
from trialmon_analyses.monitoring.protocol import Condition, Protocol, Rule
from trialmon_analyses.monitoring.protocol.columns import Columns
from trialmon_analyses.monitoring.truths import NATURES

PLUGINS = [each for s in ("endpoints", "analyses", "allocation") for each in kinds(s).values()]
TYPE = box("endpoints", "response", "type", role="kind")
PARAMETER = box("analyses", "effect", "parameter")


def models_in(shape):
    for model in shape.models:
        yield from with_parts(model)
    if shape.entries:
        yield from models_in(shape.entries)


def with_parts(model):
    # The forms do not cover a data file's columns.
    if model is not Columns:
        yield model
        for setting in settings_of(model).values():
            yield from models_in(setting.shape)


def test_every_bundled_setting_has_a_label_and_help():
    models = {each for root in (Protocol, Rule, Condition, *PLUGINS) for each in with_parts(root)}
    models |= {each for kind in kinds("endpoints") for each in models_in(shape_of_truth(kind))}
    assert {"Beta", "Cauchy", "Scenario", "Survival", "Urn"} <= {m.__name__ for m in models}
    bare = [
        f"{model.__name__}.{name}"
        for model in models
        for name, field in model.model_fields.items()
        # A type's own `type` is shown as the menu of all types.
        if not (field.title and field.description) and name not in {"columns", "type"}
    ]
    assert bare == []
    assert all(each.title for each in PLUGINS)
    assert all(each.help for each in NATURES.values())


@pytest.mark.parametrize(
    ("template", "offered"),
    [
        ("single-arm", "rate odds"),
        ("two-arm", "difference ratio odds_ratio"),
        ("many-arms", "difference ratio odds_ratio"),
        ("survival", "hazard_ratio efficacy survival_difference median_difference median_ratio"),
    ],
)
def test_the_parameters_on_offer_fit_the_endpoint_and_the_arms(template, offered):
    controls = Editor.of(starters()[template].text).controls
    menus = [values for name, values in controls.options.items() if name.endswith("/parameter")]
    assert menus[0] == offered.split()
    assert any(str(name).endswith("/landmark") for name in controls.ids) == (template == "survival")


def test_the_menu_follows_the_endpoint():
    editor = Editor.of(starters()["two-arm"].text).send({TYPE: "continuous"})
    assert editor.controls.options[PARAMETER] == ["difference", "standardised_difference"]
    assert "Difference: the mean response on new minus that on standard" in editor.html
    editor.send({box("endpoints", "response", "variances"): "unequal"})
    assert editor.controls.options[PARAMETER] == ["difference"]
    editor.send({TYPE: "categorical"}).send({box("endpoints", "response", "categories"): "a, b, c"})
    assert "tick “Ordered”, or choose “Neither” for “Better is”" in editor.html
    editor.send({box("endpoints", "response", "ordered"): "true"})
    assert "superiority" in editor.controls.options[PARAMETER]


def test_a_new_analysis_has_its_menu_and_a_misplaced_setting_can_be_cleared():
    text = starters()["two-arm"].text.replace("guarantee =", "landmark = 3\nguarantee =")
    editor = Editor.of(text).send({box("analyses", "forecast", "landmark"): ""})
    assert editor.is_sound
    editor.press("add", "analyses")
    editor.send({box("analyses", "analysis_4", "plugin", role="kind"): "regions"})
    assert "odds_ratio" in editor.controls.options[box("analyses", "analysis_4", "parameter")]
