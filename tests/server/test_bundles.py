"""Every kind of look is downloaded, and `trialmon analyse` must give its stored numbers."""

import io
import json
import subprocess
import sys
import zipfile
from datetime import UTC, datetime

import numpy as np
import pytest
import time_machine

from tests.protocols import alternating, as_csv, example, one_arm, treated
from tests.server.cast import Cast
from tests.server.sites import enrol, outcome, trial_of
from tests.server.test_drops import AHEAD, BEHIND, at_first_look
from trialmon.cli import main
from trialmon.editor.amending import amend_protocol
from trialmon.looks.actions import declare_final, rerun, unplanned_look
from trialmon.safety.actions import upload_log
from trialmon_analyses.tables import bundle

HARM_FROM = '[[rules]]\nsignal = "harm"\nfrom = 3\nwhen = { metric = "rate.low", above = 0.9 }'


def download(cast, look):
    return cast.client().get(cast.url("look-zip", look.public_id)).content


@pytest.fixture
def analyse(tmp_path, capsys):
    def run(content, *options):
        (path := tmp_path / "look.zip").write_bytes(content)
        status = main(["analyse", str(path), *options])
        return status, "".join(capsys.readouterr())

    return run


@pytest.fixture
def reproduced(workers, analyse):
    def check(cast):
        workers()
        looks = [each for each in cast.looks if each.kind != "harm_check" or each.signal == "harm"]
        for look in looks:
            status, output = analyse(download(cast, look), "--json")
            assert status == 0, output
            told = json.loads(output)
            [again] = told["looks"]
            assert told["bundle"] == {"matches": True, "exactly": True, "differences": []}
            assert (again["metrics"], again["signal"]) == (look.metrics, look.signal)
            assert look.metrics
            assert not again["failures"]
        return looks

    return check


def test_overrun_skipped_unplanned_final_and_rerun(workers, reproduced):
    cast = Cast.of(example("spending"))
    counts, random = cast.trial.protocol.looks.counts, np.random.default_rng(1)
    arms, name = cast.trial.protocol.arms, cast.trial.protocol.primary
    rows = [(n, arms[n % 2], random.integers(2)) for n in range(counts[2] + 9)]
    header = f"participant,arm,{name}"
    for size in (counts[0] + 7, counts[2] + 3, counts[2] + 9):
        cast.upload(as_csv(rows[:size], header))
        workers()
    unplanned_look(member=cast.member(), reason="Asked for")
    declare_final(member=cast.member(), reason="Funding ended")
    cast.upload(as_csv([(0, arms[1], "lost"), ("late", arms[0], 1)], header), reason="Audit")
    rerun(member=cast.member(), look=cast.looks[1], reason="Audit")
    _, second, unplanned, final, again = reproduced(cast)
    assert (second.place.skipped, second.place.earlier) == (1, (counts[0] + 7,))
    assert (unplanned.kind, final.place.success_index) == ("unplanned", 2)
    assert again.metrics != second.metrics


def test_windows_and_harm_checks(workers, reproduced):
    with time_machine.travel(datetime(2030, 2, 5, tzinfo=UTC)) as clock:
        cast = Cast.of(one_arm(endpoint="window_days = 30", more=HARM_FROM))
        rows = [(n, f"2030-01-{1 + n // 2:02}", 0 if n < 17 else "") for n in range(19)]
        cast.upload(as_csv(rows[12:], "participant,enrolled,response"))
        cast.upload(as_csv(rows[:3], "participant,enrolled,response"))
        cast.upload(as_csv(rows, "participant,enrolled,response"))
        workers()
        clock.move_to(datetime(2031, 1, 1, tzinfo=UTC))
        looks = reproduced(cast)
    assert {look.kind for look in looks} == {"harm_check", "planned"}
    assert looks[-1].cut.overall("pending") == 7


@pytest.mark.parametrize("dated", [False, True])
def test_a_replay_and_its_rerun(workers, reproduced, dated):
    cast, header = Cast.of(one_arm()), "participant,enrolled,response"
    rows = [(n, f"2020-01-{28 - n // 3}" * dated, int(n % 3 > 0)) for n in range(25)]
    cast.upload(as_csv(rows, header), replay=True)
    workers()
    cast.upload(as_csv([(9, "", 1), (21, "", 1)], header), reason="Audit")
    rerun(member=cast.member(), look=cast.looks[0], reason="Audit")
    assert [look.place.count for look in reproduced(cast)] == [10, 20, 10]


def test_dropped_arms(workers, reproduced):
    cast = at_first_look(workers, "automatic = true")
    cast.upload(as_csv(alternating(**BEHIND | AHEAD)))
    assert [look.dropped for look in reproduced(cast)] == [[], ["quenmid"], ["quenmid"]]


@pytest.mark.parametrize("replay", [False, True])
def test_totals_and_nothing_later_than_the_look(workers, reproduced, replay):
    cast = Cast.of(one_arm(trial='entry = "totals"'))
    cast.upload(b"date,yes,no,lost\n2020-01-01,6,5,1\n2020-02-01,13,9,1", replay=replay)
    workers()
    cast.upload(b"date,yes,no,lost\n2020-01-01,7,4,1\n2020-03-01,20,9,1", reason="Audit")
    rerun(member=cast.member(), look=cast.looks[0], reason="Audit")
    dates = [
        each.date.month for each in bundle.read_bundle(download(cast, reproduced(cast)[-1])).data
    ]
    assert dates == ([1] if replay else [1, 2])


def test_adaptive_allocation_and_simulated_metrics(workers, reproduced):
    more = """
[analyses.forecast]
plugin = "predictive"
parameter = "difference"
above = 0
guarantee = 0.9
[analyses.rerun]
plugin = "randomisation_test"
statistic = "difference"
"""
    urn = 'plugin = "randomised_play_the_winner"'
    cast = trial_of(urn, top='control = "quenmid"', looks="at = [30, 600]", more=more)
    for number in range(32):
        enrol(cast, f"P{number}")
    for number in reversed(range(30)):
        outcome(cast, f"P{number}", float(number % 3 > 0))
    [look] = reproduced(cast)
    assert any(each.errors for each in look.findings)


def test_measurements_keep_every_digit(workers, reproduced):
    cast, random = Cast.of(example("depression")), np.random.default_rng(2)
    size = cast.trial.protocol.looks.counts[0]
    rows = [(n, ["BtheB", "TAU"][n % 2], *random.uniform(5, 30, 2)) for n in range(size)]
    cast.upload(as_csv([*rows, ("x", "TAU", "", 3)], "rownames,treatment,bdi.2m,bdi.pre"))
    assert len(reproduced(cast)) == 1


@pytest.mark.parametrize("replay", [False, True])
def test_survival(workers, reproduced, replay):
    cast, random = Cast.of(example("event-driven")), np.random.default_rng(3)
    days = np.datetime64("2020-01-01") + random.integers(0, 600, 240)
    rows = [
        (n, ["new", "standard"][n % 2], day, random.uniform(0, 20), int(n % 6 > 0))
        for n, day in enumerate(days)
    ]
    cast.upload(as_csv(rows, "participant,arm,enrolled,death,death_event"), replay=replay)
    looks = reproduced(cast)
    assert len(looks) == 1 + replay
    table = cast.client().get(cast.url("look-csv", looks[0].public_id)).text
    assert table.count('"yes"') == looks[0].place.count


def test_adverse_events(workers, reproduced):
    cast = Cast.of(example("safety"))
    cast.upload(as_csv(alternating(new="10" * 15, standard="10" * 15)))
    events = [(f"new-{n}", "rash", 3, "yes", "2020-01-01") for n in range(1, 16)]
    upload_log(member=cast.member(), data=as_csv(events, "participant,term,grade,serious,date"))
    unplanned_look(member=cast.member(), reason="Worried")
    assert [look.signal for look in reproduced(cast)] == ["harm", "harm"]


def test_a_look_keeps_its_own_version_of_the_protocol(workers, reproduced):
    cast = Cast.of(one_arm())
    cast.upload(treated("10" * 5))
    amended = one_arm(("beta = [1, 1]", "beta = [2, 2]")).encode()
    amend_protocol(member=cast.member(), protocol=amended, seen=1, reason="Why", acknowledged=True)
    cast.upload(treated("10" * 5 + "1" * 10))
    assert [look.version.number for look in reproduced(cast)] == [1, 2]


def repacked(content, name, old, new):
    with zipfile.ZipFile(io.BytesIO(content)) as source:
        files = {each: source.read(each) for each in source.namelist()}
    assert old in files[name]
    files[name] = files[name].replace(old, new, 1)
    with zipfile.ZipFile(packed := io.BytesIO(), "w") as archive:
        for each, data in files.items():
            archive.writestr(each, data)
    return packed.getvalue()


@pytest.fixture
def content(workers):
    cast = Cast.of(one_arm())
    cast.upload(treated("1101101101"))
    workers()
    first = download(cast, cast.looks[0])
    assert download(cast, cast.looks[0]) == first
    return first


def test_the_command_needs_no_django(content, tmp_path):
    (path := tmp_path / "look.zip").write_bytes(content)
    script = "import sys; sys.modules['django'] = None; from trialmon.cli import main; exit(main())"
    done = subprocess.run([sys.executable, "-c", script, "analyse", path], capture_output=True)
    assert b"This result matches the one recorded, exactly." in done.stdout


def test_another_result_is_told_from_rounding(content, analyse):
    # Pr(rate < 1/2) under Beta(8, 4) is 232/2048 = 0.11328125.
    value = bundle.read_bundle(content).manifest.recorded["metrics"]["rate.low"]
    for recorded, status, words in [(value + 1e-14, 0, "to 1 part in"), (0.11329, 1, "NOT MATCH")]:
        changed = repacked(content, "manifest.json", b": %r" % value, b": %r" % recorded)
        told = analyse(changed)
        assert (told[0], words in told[1]) == (status, True)
    assert "metrics.rate.low  0.11329" in told[1]


def test_a_damaged_bundle_is_refused(content, analyse, monkeypatch):
    for damaged, words in [
        (content[:-30], "damaged"),
        (one_arm().encode(), "needs a data file"),
        (repacked(content, "records.json", b"1.0", b"0.0"), "records.json: This file is not as"),
        (repacked(content, "manifest.json", b'"index": 0', b'"index": 9'), "do not fit"),
        (repacked(content, "manifest.json", b'"format": 1', b'"format": 2'), "format"),
        (repacked(content, "manifest.json", b"{", b"["), "manifest.json"),
    ]:
        status, output = analyse(damaged)
        assert (status, words in output) == (2, True), output
    assert analyse(content, "--final")[0] == 2
    monkeypatch.setattr(bundle, "MAX_UNPACKED_BYTES", 100)
    assert "limit of 100 bytes" in analyse(content)[1]
