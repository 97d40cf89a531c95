import re

import pytest
from django.core import mail
from django.core.exceptions import PermissionDenied
from django.db import IntegrityError, transaction

from tests.protocols import ONE_ARM, edited, example, one_arm, treated
from tests.server.cast import Cast, alternating, as_csv
from tests.server.designs import THREE_LOOKS, latest
from tests.server.editing import Editor, box
from trialmon.dashboard.results import results_for
from trialmon.editor.amending import amend_protocol
from trialmon.enrolment.actions import randomise
from trialmon.enrolment.verifying import verify
from trialmon.looks.actions import rerun, unplanned_look
from trialmon.trials.actions import change_state
from trialmon.trials.amendments import amendments_for
from trialmon.trials.models import Amendment
from trialmon.trials.starters import starters
from trialmon_analyses.problems import Refusal

TWO_ARMS = starters()["two-arm"].text
BLOCKS = edited(TWO_ARMS, ('"permuted_blocks"', '"permuted_blocks"\nsizes = [14]  # fourteen'))


def amend(cast, *changes, more="", role="statistician", **options):
    version = cast.trial.in_force
    text = edited(version.text, *changes) + more
    options = {"reason": "Slow accrual", "seen": version.number, **options}
    return amend_protocol(member=cast.member(role), protocol=text.encode(), **options)


def after(outcomes, workers, protocol=THREE_LOOKS):
    cast = Cast.of(protocol)
    cast.upload(treated(outcomes))
    workers()
    return cast


def test_an_amendment_is_reviewed_recorded_and_told_to_every_member(workers):
    cast = after("10" * 5, workers)
    editor = Editor(cast.client(), cast.url("edit-protocol"))
    editor.send({box("looks", "at"): "10, 30, 60"}, save="yes")
    assert "had seen interim results" in editor.html
    assert "<mark>60</mark>" in editor.html
    editor.send({"reason": ""}, save="yes")
    assert cast.trial.in_force.number == 1
    editor.send({"reason": "A secret reason"}, save="yes")
    workers()
    assert cast.trial.protocol.looks.planned == (10, 30, 60)
    for role in ("committee", "sponsor", "site"):
        assert cast.alerts(role)[-1].path == editor.response.url
        pages = [cast.page("amendment", 2, role=role), cast.page("protocol", role=role)]
        for page in [*pages, cast.page("history", role=role)]:
            assert "had seen interim results" in page
            assert ("A secret reason" in page) == (role == "committee")
    assert not any("secret reason" in each.body for each in mail.outbox)
    with pytest.raises(IntegrityError), transaction.atomic():
        Amendment.objects.update(knowledge="no_data")


def test_it_takes_the_statistician_a_reason_a_change_and_the_version_in_force():
    cast, title = Cast.of(one_arm()), ("One arm", "New")
    with pytest.raises(PermissionDenied):
        amend(cast, title, role="committee")
    for changes, options, cause in [
        ([title], {"reason": " "}, "Give a reason"),
        ([title], {"seen": 7}, "has changed"),
        ([], {}, "Nothing has been changed"),
        ([("cuts", "cutz")], {}, "unknown"),
    ]:
        with pytest.raises(Refusal, match=cause):
            amend(cast, *changes, **options)
    assert amend(cast, ('["treated"]', '["dosed"]')).knowledge == "no_data"
    assert cast.trial.versions.count() == 2


def test_the_mark_tells_blinded_members_nothing_of_an_unplanned_look(workers):
    def as_read(cast):
        pages = [cast.page("amendment", 2, role="sponsor"), cast.page("protocol", role="sponsor")]
        text = "".join([*pages, *(each.text for each in cast.alerts("sponsor"))])
        return re.sub(r'[0-9a-f-]{36}|value="\w{64}"|\d\d:\d\d', "", text)

    quiet, peeked = after("101", workers), after("101", workers)
    unplanned_look(member=peeked.member(), reason="A worry")
    workers()
    for cast in (quiet, peeked):
        amend(cast, ("One arm", "New"))
    assert as_read(quiet) == as_read(peeked)
    marks = [amendments_for(each.member("committee"))[0].is_marked for each in (quiet, peeked)]
    assert marks == [False, True]


def test_the_difference_keeps_block_sizes_from_sites():
    cast = Cast.of(BLOCKS)
    amend(cast, ("sizes = [14]", "by_site = true"), ("final = 400", "final = 500"))
    assert "sizes = [14]" in re.sub("</?mark>", "", cast.page("amendment", 2, role="committee"))
    page = cast.page("amendment", 2, role="site")
    assert "<mark>500</mark>" in page
    assert not re.search("fourteen|by_site|>14<|\\[14", page)


def test_finished_looks_keep_their_version_and_later_ones_take_the_new(workers):
    cast = after("1101110111", workers)
    amend(
        cast,
        ("[10, 20, 40]", "[10, 15, 25, 50]"),
        *[(f"[0.999, 0.99, {x}]", "0.9") for x in (0.95, 0.98)],
    )
    workers()
    first = cast.looks[0]
    rerun(member=cast.member(), look=first, reason="To be sure")
    cast.upload(treated("1101110111" + "11110"))
    workers()
    # Pr(rate > 0.5) at 8 of 10 is 1981/2048, which passes the new threshold but not the old.
    assert first.metrics["rate.high"] == pytest.approx(1981 / 2048)
    held = [(str(each), each.version.number, each.signal) for each in cast.looks]
    assert held == [("Look 1", 1, "continue"), ("Look 1", 1, "continue"), ("Look 2", 2, "success")]
    assert "The next look is at 25 outcomes" in cast.page("dashboard")
    assert "since amended" in cast.page("look", first.public_id)


def test_data_that_came_before_it_get_their_look_under_the_old_version(workers):
    cast = Cast.of(one_arm())
    cast.upload(treated("10" * 5))
    amend(cast, ("[0.999, 0.99, 0.95]", "0.4"))
    workers()
    assert [(each.version.number, each.signal) for each in cast.looks] == [(1, "continue")]


@pytest.mark.parametrize("confirm", [False, True])
def test_it_can_make_a_look_due(workers, confirm):
    cast = after("10" * 4, workers, one_arm(looks=f"confirm = {str(confirm).lower()}"))
    editor = Editor(cast.client(), cast.url("edit-protocol"))
    editor.send({box("looks", "at"): "6, 20, 40"}, save="yes")
    assert "Look 1 is due under this amendment" in editor.html
    editor.send({"reason": "Sooner"}, save="yes")
    workers()
    assert cast.trial.watch.awaiting == (0 if confirm else None)
    assert [(each.known, each.version.number) for each in cast.looks] == [(8, 2)] * (not confirm)


def test_a_new_harm_rule_is_tried_at_once_and_a_new_endpoint_spares_old_looks(workers):
    cast = after("10" * 5 + "000000", workers)
    rule = '[[rules]]\nsignal = "harm"\nfrom = 5\nwhen = { metric = "rate.low", above = 0.9 }\n'
    amend(cast, more=f'{rule}[endpoints.rash]\ntype = "binary"\nbetter = "lower"\n')
    workers()
    assert (cast.looks[-1].kind, cast.looks[-1].signal) == ("harm_check", "harm")
    again = rerun(member=cast.member(), look=cast.looks[0], reason="To be sure")
    workers()
    again.refresh_from_db()
    assert again.metrics == cast.looks[0].metrics
    assert "Harm" in cast.page("dashboard")


@pytest.mark.parametrize(
    ("changes", "place"),
    [
        ([('["treated"]', '["dosed"]')], "arms"),
        ([("# trial", 'entry = "totals"')], "entry"),
        ([("# trial", 'timezone = "Asia/Tokyo"')], "timezone"),
        ([("# trial", 'results = "shared"')], "results"),
        ([("# trial", 'treatment = "open_label"')], "treatment"),
        ([("endpoints.response", "endpoints.cure")], "endpoints"),
        ([("# trial", '[endpoints.cure]\ntype = "binary"\nbetter = "higher"')], "endpoints"),
        ([('"higher"', '"neither"')], "endpoints.response.better"),
        ([("# endpoint", "window_days = 30")], "endpoints.response.window_days"),
        ([("[10, 20, 40]", "[12, 20, 40]")], "looks"),
        ([("[10, 20, 40]", "[10, 14, 40]")], "looks"),
        (
            [
                ("[10, 20, 40]", "[10]"),
                ("[0.999, 0.99, 0.95]", "0.95"),
                ("[0.999, 0.99, 0.98]", "0.98"),
            ],
            "looks",
        ),
        ([("# looks", 'count = "enrolled"')], "looks.count"),
    ],
)
def test_what_data_and_looks_have_settled_is_refused_with_the_reason(workers, changes, place):
    cast = after("10" * 7, workers, ONE_ARM)
    with pytest.raises(Refusal) as refused:
        amend(cast, *changes, acknowledged=True)
    assert [each.place for each in refused.value.problems] == [place]
    assert cast.trial.in_force.number == 1


def test_a_finished_trial_is_not_extended_and_is_unblinded_only_knowingly(workers):
    cast, shared = after("10" * 20, workers), ("arms = ", 'results = "shared"\narms = ')
    with pytest.raises(Refusal, match="final look has been held"):
        amend(cast, ("40]", "80]"))
    change_state(member=cast.member(), change="stop", reason="Done")
    with pytest.raises(Refusal, match="Acknowledge"):
        amend(cast, shared)
    amend(cast, shared, acknowledged=True)
    assert "no longer closed" in cast.alerts("sponsor")[-1].text
    assert "Final look" in cast.page("looks", role="sponsor")


def test_alpha_that_has_been_spent_cannot_be_spent_again(workers):
    cast = Cast.of(example("spending"))
    cast.upload(as_csv(alternating(new="1000" * 35, standard="1000" * 35)))
    workers()
    final = cast.trial.protocol.looks.counts[-1]
    editor = Editor(cast.client(), cast.url("edit-protocol"))
    editor.send({box("analyses", "efficacy", "alpha"): "0.05"})
    assert "so its settings stay" in editor.html
    with pytest.raises(Refusal, match="final size stays"):
        amend(cast, (f"final = {final}", f"final = {final + 100}"))


@pytest.mark.parametrize("name", ["two-arm", "urn"])
def test_assignments_verify_across_an_amendment_which_cannot_change_their_rule(name):
    cast = Cast.of(starters()[name].text)

    def enrol(numbers):
        for number in numbers:
            randomise(member=cast.member("site"), participant=f"P{number}", eligible=True)

    enrol(range(3))
    rule = f'"{cast.trial.protocol.allocation.plugin}"'
    setting = ("add = 1", "add = 2") if name == "urn" else (rule, f"{rule}\nratio = [2, 1]")
    for change in [setting, ('"higher"', '"higher"\nlost = "worst"')]:
        with pytest.raises(Refusal, match="must stay verifiable"):
            amend(cast, change)
    amend(cast, ("below = 0.05", "below = 0.1"), ("[looks]", "[looks]\nmax_enrolled = 500"))
    enrol(range(3, 6))
    assert verify(cast.trial).summary == "6 assignments verified."


def test_live_figures_are_of_the_new_design_or_say_why_there_are_none(workers):
    def as_run(cast):
        workers()
        return latest(cast, "live").result

    later = ("[0.999, 0.99, 0.95]", "[0.999, 0.99, 0.9]")
    cast = after("10" * 6, workers)
    before = as_run(cast)
    amend(cast, later)
    assert before != as_run(cast) == as_run(after("10" * 6, workers, edited(THREE_LOOKS, later)))
    amend(cast, ("[0.999, 0.99, 0.9]", "0.9"))
    assert (as_run(cast)["as_run"], as_run(cast)["path"]) == (None, None)
    assert "Look 1 was judged otherwise" in cast.page("design")


def test_charts_over_time_give_each_look_its_own_versions_thresholds(workers):
    def drawn(name):
        sections = results_for(cast.member()).sections
        charts = (chart for section in sections for chart in section.charts)
        series = (each for chart in charts for each in getattr(chart, "series", ()))
        return next(each for each in series if each.name == name)

    evidence = """
[analyses.evidence]
plugin = "bayes_factor"
null = 0.5

[[rules]]
signal = "futility"
when = { metric = "evidence.log10_bf10", below = -1 }
"""
    cast = after("10" * 5, workers, one_arm(more=evidence))
    amend(cast, ("below = -1", "below = -2"), ("40]", "60]"), ("cuts = [0.5]", "cuts = [0.6]"))
    for outcomes in (5, 10):
        cast.upload(treated("10" * outcomes))
        workers()
        thresholds = drawn("futility if below")
        assert (thresholds.x, thresholds.y) == ([10, 20, 60], [-1, -2, -2])
    # The first look's "high" was of another region.
    high = drawn("high (above 0.6)")
    assert high.y[high.x.index(10)] is None
