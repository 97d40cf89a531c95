"""The last commit, installed as a user would: into a fresh environment, and run from elsewhere."""

import json
import re
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest

from tests.live_server import demo_server
from tests.over_http import Statistician

pytestmark = pytest.mark.stack
ROOT = Path(__file__).parents[2]
PACKAGES = ("analyses/trialmon_analyses", "plugins/trialmon_plugins", "trialmon")


def run(*command, cwd=None):
    done = subprocess.run(command, cwd=cwd, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@pytest.fixture(scope="module")
def clone(tmp_path_factory):
    folder = tmp_path_factory.mktemp("clone")
    run("git", "clone", "--quiet", ROOT, folder)
    return folder


@pytest.fixture(scope="module")
def wheel(clone, tmp_path_factory):
    """`build` makes the sdist, and then the wheel from that."""
    folder = tmp_path_factory.mktemp("dist")
    run(sys.executable, "-m", "build", "--no-isolation", f"--outdir={folder}", clone)
    assert len(list(folder.glob("*.tar.gz"))) == 1
    return next(folder.glob("*.whl"))


@pytest.fixture(scope="module", params=["wheel", "git"])
def programs(request, clone, tmp_path_factory):
    """The bin folder of an environment that has only trialmon and what it depends on."""
    folder = tmp_path_factory.mktemp(request.param)
    source = (
        request.getfixturevalue("wheel") if request.param == "wheel" else f"git+{clone.as_uri()}"
    )
    run(sys.executable, "-m", "venv", folder)
    run(folder / "bin/pip", "install", "--quiet", "--no-compile", source, cwd=folder)
    return folder / "bin"


@pytest.fixture(autouse=True)
def elsewhere(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in ("PYTHONPATH", "DJANGO_SETTINGS_MODULE"):
        monkeypatch.delenv(name, raising=False)


def test_the_wheel_has_every_file_of_the_packages_and_no_other(clone, wheel):
    tracked = run("git", "ls-files", *PACKAGES, cwd=clone).splitlines()
    expected = {re.sub("^(analyses|plugins)/", "", each): clone / each for each in tracked}
    with zipfile.ZipFile(wheel) as archive:
        found = {x: archive.read(x) for x in archive.namelist() if ".dist-info/" not in x}
    assert found.keys() == expected.keys()
    # A symbolic link must have become its file.
    assert [name for name, data in found.items() if data != expected[name].read_bytes()] == []
    assert not any("precision" in name for name in found)


def test_it_analyses_the_indomethacin_trial(programs, clone, trial_data):
    files = clone / "examples/indomethacin.toml", trial_data / "trials/indo_rct.csv"
    [look] = json.loads(run(programs / "trialmon", "analyse", *files, "--json"))["looks"]
    assert look["signal"] == "success"
    assert look["metrics"]["effect.worthwhile"] == pytest.approx(0.9602, abs=5e-5)


def test_it_passes_its_self_test(programs, tmp_path):
    assert "Self-test: passed" in run(programs / "trialmon", "selftest")
    [report] = tmp_path.glob("*.pdf")
    assert report.read_bytes().startswith(b"%PDF")


def test_it_serves_the_demo(programs, tmp_path, monkeypatch):
    where = run(programs / "python", "-c", "import trialmon; print(trialmon.__file__)")
    assert where.startswith(str(programs.parent))
    monkeypatch.setattr(sys, "executable", str(programs / "python"))
    with demo_server(tmp_path) as server:
        user = Statistician(server)
        pages = [user.get("/"), user.get("/trials/new/"), user.get("/workbench/")]
        assert "two-arm" in pages[1]
        trials = sorted(set(re.findall(r"/trials/[0-9a-f-]{36}/", pages[0])))
        assert len(trials) >= 5
        pages += [user.get(each + page) for each in trials for page in ("", "reports/")]
        assets = {each for page in pages for each in re.findall(r'"(/static/[^"]+)"', page)}
        assert any("plotly" in each for each in assets)
        assert all(map(user.get, assets))
        assert user.get(f"{trials[0]}reports/open.pdf").startswith("%PDF")
