import json
import re
import subprocess
import sys

import numpy as np
import pytest

from tests.protocols import alternating, as_csv, example, one_arm, treated
from tests.reports import pages_of, text_of
from trialmon.cli import main
from trialmon.looks.people import share
from trialmon.reports.coding import Coding
from trialmon.reports.drawing import Drawing
from trialmon_analyses.blocks import Axis, Chart, Map, Pin, Series, Table, Zone

SURVIVAL = """
title = "A test of the standard"
arms = ["test", "standard"]
control = "standard"
[endpoints.survival]
type = "time_to_event"
better = "higher"
[looks]
at = [10, 30]
max_enrolled = 32
[analyses.log_rank]
plugin = "spending"
[analyses.forecast]
plugin = "predictive"
parameter = "hazard_ratio"
below = 1
guarantee = 0.975
test = "log_rank"
[columns]
survival = { time = "time", event = { column = "status", yes = "1", no = "0" } }
"""


@pytest.fixture
def write(tmp_path, capsys):
    def report(protocol, data, *options, name="report.pdf"):
        (tmp_path / "protocol.toml").write_text(protocol)
        (tmp_path / "data.csv").write_bytes(data)
        files = [str(tmp_path / each) for each in ("protocol.toml", "data.csv")]
        status = main(["analyse", *files, "--report", str(tmp_path / name), *options])
        report.output = capsys.readouterr()
        return (tmp_path / name).read_bytes() if status == 0 else None

    return report


def test_the_indomethacin_trial(write, trial_data):
    """The counts are the published ones (Elmunzer 2012): 27 of 295 and 52 of 307."""
    data = (trial_data / "trials/indo_rct.csv").read_bytes()
    pages = pages_of(write(example("indomethacin"), data))
    assert "The advice is to stop for success." in pages[0]
    assert all(each in " ".join(pages) for each in ("27 of 295", "52 of 307"))
    for number, page in enumerate(pages, 1):
        assert "CONFIDENTIAL" in page
        assert f"Page {number} of {len(pages)}" in page
    coded = text_of(write(example("indomethacin"), data, "--coded", "--replay"))
    assert not re.search("indomethacin|placebo", coded, re.IGNORECASE)
    assert "[withheld] against pancreatitis" in coded


def test_a_replay_charts_every_look_and_gives_the_same_file_each_time(write):
    pdf = write(one_arm(), treated("10" * 20), "--replay")
    assert re.search("Look 1 10 .* Look 2 20 .* Final look 40 ", text_of(pdf))
    assert pdf == write(one_arm(), treated("10" * 20), "--replay")


def test_arms_named_like_ordinary_words_are_coded_and_the_words_are_left(write):
    rows = [(n, ["test", "standard"][n % 2], 5 + n * (1 + n % 2), int(n < 12)) for n in range(20)]
    pdf = write(SURVIVAL, as_csv(rows, "participant,arm,time,status"), "--coded")
    text = text_of(pdf)
    assert "log-rank test" in text
    assert not re.search(r"\bon (test|standard)|test of the|(test|standard) \d", text)
    assert text.index("At risk on Arm A") < text.index("At risk on Arm B")
    assert re.search("In the report, Arm A is (test|standard) and", write.output.out)


def test_json_stays_json_beside_a_coded_report(write):
    data = as_csv(alternating(A="10" * 25, B="10" * 25, C="10" * 25, D="11" * 25))
    text = text_of(write(example("four-arms"), data, "--coded", "--json"))
    assert json.loads(write.output.out)["looks"]
    assert set(re.findall(r"Arm ([A-Z])\b", text)) == set("EFGH")
    assert "signal success if the probability that Arm E has" in text


def test_the_code_follows_the_key_and_not_the_order_of_the_arms():
    arms = ["drug", "placebo"]
    drawn = [Coding.of(arms, str(key)).codes["drug"] for key in range(200)]
    assert 70 < drawn.count("Arm A") < 130
    assert drawn == [Coding.of(arms[::-1], str(key)).codes["drug"] for key in range(200)]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("12 new outcomes on new.", "12 new outcomes on Arm A."),
        ("More bleeding on the new arm than on Placebo", "More bleeding on Arm A than on Arm B"),
        ("Dropped since: new and 1.", "Dropped since: Arm A and Arm C."),
        ("none", "none"),
        ("More deaths on none.", "More deaths on Arm D."),
        ("Held on 1 May, for 1.5 hours", "Held on 1 May, for 1.5 hours"),
    ],
)
def test_written_text_is_coded_only_where_it_names_an_arm(text, expected):
    codes = {"new": "Arm A", "placebo": "Arm B", "1": "Arm C", "none": "Arm D"}
    assert Coding(codes).told(text) == expected


def test_bad_options_are_refused_and_nothing_is_written(write, tmp_path):
    data = treated("10" * 5)
    assert write(one_arm(), data, name="data.csv") is None
    assert "must end in .pdf" in write.output.err
    assert (tmp_path / "data.csv").read_bytes() == data
    assert write(one_arm(), data, name="absent/report.pdf") is None
    assert "cannot be written" in write.output.err
    assert main(["analyse", str(tmp_path / "protocol.toml"), "data.csv", "--coded"]) == 2


def test_a_report_loads_no_django(write, tmp_path):
    write(one_arm(), treated("10" * 5))
    script = (
        "import sys; from trialmon.cli import main;"
        "assert not main(['analyse', 'protocol.toml', 'data.csv', '--report', 'again.pdf']);"
        "assert 'django' not in sys.modules"
    )
    subprocess.run([sys.executable, "-c", script], cwd=tmp_path, check=True, capture_output=True)


def test_a_share_is_never_rounded_onto_none_or_all():
    assert [share(n, 10_000) for n in (0, 1, 9_999, 10_000)] == [
        "0 (0.0%)",
        "1 (0.1%)",
        "9,999 (99.9%)",
        "10,000 (100.0%)",
    ]


EMPTY = Table(title="", header=[], rows=[])


@pytest.mark.parametrize("scale", ["linear", "log"])
def test_a_point_is_drawn_where_its_ticks_say(scale):
    series = [Series(name="a", x=[1.0, 10.0, 100.0], y=[0.0, 0.5, 1.0], style="points")]
    axes = {"x": Axis(title="x", scale=scale), "y": Axis(title="y", scale="probability")}
    drawn = Drawing(Chart(title="", series=series, table=EMPTY, **axes)).as_data()
    at = {each["text"]: each for each in drawn["labels"]}
    points = np.array(re.findall(r"translate\((\S+) (\S+)\)", drawn["svg"]), float)
    assert points[:, 1] == pytest.approx([drawn["height"] - 42, at["0.5"]["y"], 22], abs=0.06)
    assert points[2, 0] == pytest.approx(at["100"]["x"], abs=0.06)
    between = (points[1, 0] - points[0, 0]) / (points[2, 0] - points[0, 0])
    assert between == pytest.approx(0.5 if scale == "log" else 9 / 99, abs=1e-3)


def test_any_chart_can_be_drawn():
    random = np.random.default_rng(0)
    styles = ["line", "path", "points", "step", "threshold", "area", "stack", "bars"]
    for _ in range(200):
        size, magnitude = random.integers(0, 5), 10.0 ** random.integers(-9, 9)
        values = [0.0, magnitude, -magnitude, 3 * magnitude]
        series = [
            Series(
                name=str(n),
                x=np.sort(random.choice(values, size)).tolist(),
                y=[random.choice([*values, None]) for _ in range(size)],
                style=random.choice(styles),
            )
            for n in range(random.integers(0, 4))
        ]
        x = Axis(title="x", scale=random.choice(["linear", "log", "category"]))
        y = Axis(title="y", scale=random.choice(["linear", "log", "probability"]))
        drawn = Drawing(Chart(title="", x=x, y=y, series=series, table=EMPTY)).as_data()
        assert not re.search("nan|inf", drawn["svg"])
        json.dumps(drawn, allow_nan=False)


def test_a_map_has_its_zones_and_pins():
    zones = [Zone(name="stop", colour="success"), Zone(name="go on", colour="muted")]
    grid = {"columns": [0, 1], "rows": [0, 1], "cells": [[0, 1], [1, 1]], "zones": zones}
    axes = {"x": Axis(title="x"), "y": Axis(title="y")}
    block = Map(title="", pins=[Pin(name="now", x=1, y=0)], table=EMPTY, **grid, **axes)
    assert [each["name"] for each in Drawing(block).as_data()["legend"]] == ["stop", "go on", "now"]
