"""The worked examples, published designs and peer values, and `trialmon selftest` on them."""

import json
import math
import platform
from collections import Counter
from dataclasses import replace
from datetime import UTC, datetime

import numpy as np
import pytest
import scipy
from pypdf import PdfReader

from trialmon.cli import main, selftest
from trialmon_analyses.inference import Rate
from trialmon_analyses.validation import recompute, references

REFERENCES = {each.name: each for each in references()}
FEW = ["design-59-errors", "lee-liu", "boundaries-pocock-5eq"]


@pytest.mark.parametrize("name", REFERENCES)
def test_reference(name):
    result = recompute(REFERENCES[name])
    assert not result.failure
    assert [each for each in result.figures if not each.agrees] == []
    assert result.agrees


def test_no_reference_has_gone_missing():
    counts = Counter(each.collection for each in REFERENCES.values())
    assert counts == {"worked_examples": 79, "published_designs": 14, "peer_values": 47}


@pytest.mark.parametrize(
    "value",
    [
        {"size": 0.0349343312576, "power": 0.834294311},  # off by 1.3e-10, where 1e-10 is allowed
        {"size": math.nan},
        {"size": [0.0349343312576]},
        {"absent": 1},
        {"size": None},
    ],
)
def test_what_is_not_shown_to_agree_does_not(value):
    assert not recompute(replace(REFERENCES["design-59-errors"], value=value)).agrees


@pytest.fixture
def few(monkeypatch, tmp_path):
    chosen = [REFERENCES[name] for name in FEW]
    monkeypatch.setattr(selftest, "references", lambda: chosen)
    monkeypatch.chdir(tmp_path)
    return chosen


def words_of(pdf):
    text = " ".join(page.extract_text() for page in PdfReader(pdf).pages)
    return " ".join(text.replace("\u200b", "").split())


def test_the_report_is_dated_and_has_versions_values_and_a_line_to_sign(few, tmp_path):
    assert main(["selftest"]) == 0
    [file] = tmp_path.iterdir()
    today, words = f"{datetime.now(UTC):%Y-%m-%d}", words_of(file)
    assert today in file.name
    versions = [platform.python_version(), np.__version__, scipy.__version__, "thompson"]
    for each in [today, *versions, "Passed", "Signature", "rpact 4.4.0", "0.8359808"]:
        assert each in words


def test_a_planted_value_fails_the_self_test(few, tmp_path, capsys):
    few[1] = replace(few[1], value={**few[1].value, "predictive": 0.5656})
    assert main(["selftest", "--json", "--output", "report.pdf"]) == 1
    record = json.loads(capsys.readouterr().out)
    assert not record["passed"]
    assert [each["agrees"] for each in record["references"]] == [True, False, True]
    assert record["references"][1]["figures"][0] == {
        "name": "predictive",
        "expected": 0.5656,
        "computed": pytest.approx(0.5655589),
        "tolerance": 1e-6,
        "agrees": False,
    }
    words = words_of(tmp_path / "report.pdf")
    assert all(each in words for each in ("Failed", "MISMATCH", "lee-liu predictive 0.5656"))


@pytest.mark.parametrize("broken", [lambda *_: math.nan, lambda *_: 1 / 0])
def test_a_broken_calculation_fails_the_self_test(few, broken, monkeypatch, capsys, tmp_path):
    monkeypatch.setattr(Rate, "above", broken)
    assert main(["selftest", "--json"]) == 1
    assert not json.loads(capsys.readouterr().out)["references"][1]["agrees"]
    assert not list(tmp_path.iterdir())


def test_an_earlier_report_is_never_replaced(few, tmp_path, capsys):
    (tmp_path / "signed.pdf").write_text("signed")
    assert main(["selftest", "--output", "signed.pdf"]) == 2
    assert "signed.pdf cannot be written" in capsys.readouterr().err
    assert (tmp_path / "signed.pdf").read_text() == "signed"
