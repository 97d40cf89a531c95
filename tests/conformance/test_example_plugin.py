"""plugins/example, really built and installed, in a server that knows nothing of it."""

import subprocess
import sys
from io import BytesIO
from pathlib import Path
from runpy import run_path

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext
from pypdf import PdfReader
from scipy import stats

from tests.protocols import alternating, as_csv, one_arm
from tests.server.cast import Cast
from tests.server.conftest import workers  # noqa: F401
from tests.server.designs import latest
from tests.server.editing import Editor, box
from trialmon.looks.releases import changed_releases
from trialmon_analyses.design import Evaluation
from trialmon_analyses.registry import Registry, installed

# ruff: noqa: F811

EXAMPLE = Path(__file__).parents[2] / "plugins" / "example"
PILOT = (EXAMPLE / "pilot.toml").read_text()


@pytest.fixture(scope="module")
def target(tmp_path_factory):
    folder = tmp_path_factory.mktemp("site-packages")
    options = ["--quiet", "--no-index", "--no-deps", "--no-build-isolation", f"--target={folder}"]
    subprocess.run([sys.executable, "-m", "pip", "install", *options, EXAMPLE], check=True)
    return folder


@pytest.fixture(autouse=True)
def on_the_path(target, monkeypatch):
    monkeypatch.syspath_prepend(target)
    installed.cache_clear()
    yield
    installed.cache_clear()


def enter(cast, workers, count):
    """Three in four adhere."""
    cast.upload(as_csv(alternating(offered=("1110" * 15)[:count]), "participant,arm,adhered"))
    workers()
    return cast.looks[-1]


def test_its_own_tests_pass():
    found = run_path(EXAMPLE / "tests" / "test_precision.py")
    tests = [test for name, test in found.items() if name.startswith("test_")]
    assert len(tests) == 3
    for test in tests:
        test()


def test_the_editor_offers_it_with_its_form_and_its_metrics():
    editor = Editor.of(one_arm()).press("add", "analyses")
    plugin = box("analyses", "analysis_2", "plugin", role="kind")
    assert "precision" in editor.controls.options[plugin]
    editor.send({plugin: "precision"}).send({box("analyses", "analysis_2", "target"): "0.05"})
    assert editor.is_sound
    assert "Target SD" in editor.html
    assert "analysis_2.information" in editor.controls.options[box("rules", 0, "when", "metric")]


def test_the_dashboard_and_the_report_show_it(workers):
    cast = Cast.of(PILOT)
    look = enter(cast, workers, 20)
    said = f"The posterior SD of the rate is {stats.beta.std(16, 6):.4f}"
    pdf = cast.client().get(cast.url("closed-report-pdf", look.public_id)).getvalue()
    printed = " ".join(page.extract_text() for page in PdfReader(BytesIO(pdf)).pages)
    for text in (cast.page("dashboard"), cast.page("closed-report", look.public_id), printed):
        assert said in text
        assert "Precision on each arm" in text
    assert "trialmon-precision 1.0.0" in printed
    assert "Information in hand" in cast.page("dashboard")


def test_its_design_is_exact(workers):
    cast = Cast.of(PILOT, lock=False)
    cast.page("design")
    workers()
    assert "most_adhere" in cast.page("design")
    found = Evaluation.model_validate(latest(cast).result).scenarios["most_adhere"]
    precise = [k for k in range(21) if stats.beta.std(1 + k, 21 - k) <= 0.07]
    assert found.method == "exact"
    assert found.looks[0].success == pytest.approx(stats.binom.pmf(precise, 20, 0.8).sum())


def upgrade(monkeypatch, release="trialmon-precision 1.1.0"):
    monkeypatch.setattr(Registry, "release", lambda *_: release)


CHANGED = (
    "this look used trialmon-precision 1.1.0, and earlier looks used trialmon-precision 1.0.0."
)
NEVER_PRECISE = PILOT.replace("0.07", "0.01")


def test_a_change_of_version_is_flagged_from_then_on(workers, monkeypatch):
    cast = Cast.of(NEVER_PRECISE)
    first = enter(cast, workers, 20)
    upgrade(monkeypatch)
    second = enter(cast, workers, 40)
    pages = [cast.page(name, second.public_id) for name in ("look", "closed-report")]
    assert all(CHANGED in each for each in [*pages, cast.page("dashboard")])
    assert "changed during the trial" not in cast.page("look", first.public_id)

    third = enter(cast, workers, 60)
    with CaptureQueriesContext(connection) as queries:
        [said] = changed_releases(third)
    assert len(queries) == 1
    assert said.startswith('The version of the plugin "precision" changed during the trial')


def test_the_same_version_is_not_flagged_whatever_other_trials_use(workers, monkeypatch):
    enter(Cast.of(NEVER_PRECISE), workers, 20)
    upgrade(monkeypatch)
    cast = Cast.of(NEVER_PRECISE)
    looks = [enter(cast, workers, count) for count in (20, 40)]
    assert [list(changed_releases(each)) for each in looks] == [[], []]


def test_looks_where_it_failed_hide_no_change(workers, monkeypatch):
    cast = Cast.of(NEVER_PRECISE.replace("[20, 40, 60]", "[10, 20, 30, 40]"))
    for count in (10, 20, 30):
        with monkeypatch.context() as patch:
            if count != 20:
                patch.setattr("trialmon_precision.Precision.metrics", lambda *_: {})
            assert list(changed_releases(enter(cast, workers, count))) == []
    upgrade(monkeypatch)
    [said] = changed_releases(enter(cast, workers, 40))
    assert said.endswith(CHANGED)
