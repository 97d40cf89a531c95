import json

import pytest

from tests.protocols import EXAMPLES, alternating, as_csv, example, one_arm, treated
from trialmon.cli import main


@pytest.fixture
def run(tmp_path, capsys):
    def analyse(protocol, data, *options):
        (tmp_path / "protocol.toml").write_text(protocol)
        (tmp_path / "data.csv").write_bytes(data)
        files = [str(tmp_path / name) for name in ("protocol.toml", "data.csv")]
        return main(["analyse", *files, *options]), *capsys.readouterr()

    return analyse


def test_the_indomethacin_trial(run, trial_data):
    """Expected values are from an independent quadrature."""
    data = (trial_data / "trials/indo_rct.csv").read_bytes()
    _, output, _ = run((EXAMPLES / "indomethacin.toml").read_text(), data, "--json")
    [look] = json.loads(output)["looks"]
    assert (look["planned"], look["count"], look["signal"]) == (600, 602, "success")
    assert look["metrics"]["effect.worthwhile"] == pytest.approx(0.9602192761895116, abs=1e-10)
    assert look["metrics"]["forecast.probability"] == pytest.approx(0.9832088230390923, abs=1e-10)


def test_the_report_names_the_signal_and_the_policy_for_the_lost(run):
    status, output, _ = run(one_arm(endpoint='lost = "worst"'), treated("1" * 19 + "x"))
    assert status == 0
    assert "Look 2, at 20 outcomes: Success" in output
    assert "The advice is to stop for success." in output
    assert "count as having the worst outcome" in output


def test_an_undated_replay_says_that_row_order_may_mislead(run):
    assert "may not be the order of entry" in run(one_arm(), treated("10" * 10), "--replay")[1]


def test_bad_input_goes_to_standard_error_with_its_file_and_row(run):
    status, output, errors = run(one_arm(), treated("1?0"))
    assert (status, output) == (2, "")
    assert "data.csv" in errors
    assert "Row 3" in errors


def test_a_title_cannot_drive_the_terminal(run):
    assert "\x1b" not in run(one_arm(("One arm", "\\u001b[2J")), treated("10"))[1]


def test_a_missing_file_is_named(capsys):
    assert main(["analyse", "nowhere.toml", "nowhere.csv"]) == 2
    assert "nowhere.toml cannot be read" in capsys.readouterr().err


def test_options_pick_rows_and_join_a_randomisation_list(tmp_path, capsys):
    files = {
        "protocol.toml": example("five-looks") + '[columns]\nrandomisation_list = "list.csv"',
        "data.csv": "participant,visit,response\na,1,0\na,2,1\nb,2,0\nc,2,1",
        "list.csv": "participant,arm\na,new\nb,standard\nc,new\nd,standard",
        "other.csv": "participant,arm\na,standard\nb,new\nc,standard",
    }
    for name, text in files.items():
        (tmp_path / name).write_text(text)
    protocol, data, _, other = (str(tmp_path / name) for name in files)
    for more, events in [([], [2, 0]), (["--randomisation-list", other], [0, 2])]:
        assert main(["analyse", protocol, data, "--filter", "visit = 2", "--json", *more]) == 0
        told = json.loads(capsys.readouterr().out)
        assert [arm["events"] for arm in told["looks"][0]["totals"]["response"].values()] == events
        assert told["notes"] == ['The filter leaves out 1 of 4 rows: where visit is "1".']


def test_a_trial_that_logs_adverse_events_needs_its_log(run, tmp_path):
    protocol, data = example("safety"), as_csv(alternating(new="1" * 20, standard="0" * 20))
    assert "--adverse-events" in run(protocol, data)[2]
    rows = [(f"new-{number}", "Sepsis", 4, "yes", "2024-06-01") for number in range(1, 9)]
    (tmp_path / "log.csv").write_bytes(as_csv(rows, "participant,term,grade,serious,date"))
    _, output, _ = run(protocol, data, "--adverse-events", str(tmp_path / "log.csv"))
    assert "at 40 outcomes: Harm" in output
    assert "8 of 20 (40.0%)" in output
