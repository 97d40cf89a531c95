"""Twin trials, one a success and one harmful, look the same from outside the closed circle."""

import re
from dataclasses import replace

import pytest
from django.http import HttpResponse
from django.urls import clear_url_caches, path

from tests.firewall.routes import every_route
from tests.firewall.twins import ARMS, MARKUP, MEMBERS, OUTSIDERS, lived
from trialmon.dashboard import views as dashboard
from trialmon.exports import actions as exports
from trialmon.looks import announcing
from trialmon.site.urls import urlpatterns

BLINDED = [*MEMBERS, *OUTSIDERS]
#: The pharmacist has the arms, so that twin has the outcomes exchanged instead.
OBSERVERS = {
    None: BLINDED,
    "arms": [*(each for each in BLINDED if each != "pharmacist"), "statistician"],
    "outcomes": ["pharmacist"],
}
#: Those for a trial of totals, and the API's two ways of saying that there is no such call.
ALWAYS_REFUSE = {"totals", "enter_totals", "list_totals", "/api/", "api-root"}
REFUSALS = {302, 401, 403, 404, 405}
#: Nobody outside the closed circle gets anything but a refusal from these.
CLOSED = {"looks", "look", "look-zip", "look-csv", "allocation", "closed-report", "review"}
CLOSED |= {"closed-report-pdf", "review-pdf", "minutes", "release", "acknowledge", "list_reviews"}
CLOSED |= {"read_look", "rerun_look", "download_closed_report", "lock-data", "change-state"}
_worlds = {}


@pytest.fixture
def world(workers):
    def once(turned):
        if turned not in _worlds:
            _worlds[turned] = lived(workers, turned, OBSERVERS[turned])
        return _worlds[turned]

    return once


def leaks(one, other, observer):
    ours, theirs = one.seen[observer], other.seen[observer]
    return sorted(where for where in ours | theirs if ours.get(where) != theirs.get(where))


def uncovered(*worlds):
    """Routes that gave nobody more than a refusal, as one would that was given made-up ids."""
    answered = {
        route
        for each in worlds
        for statuses in each.statuses.values()
        for route, given in statuses.items()
        if given - REFUSALS
    }
    return {name for name, _, _ in every_route()} - answered - ALWAYS_REFUSE


def test_the_twins_differ_as_much_as_they_can_inside_the_circle(world):
    assert world(None).signals == {("harm_check", "continue"), ("planned", "success")}
    for turned in ("arms", "outcomes"):
        kinds = {kind for kind, signal in world(turned).signals if signal == "harm"}
        assert kinds == {"harm_check", "planned", "unplanned", "safety"}
        assert any(each.startswith("Escalated") for each in world(turned).entries)


@pytest.mark.parametrize("observer", BLINDED)
def test_nothing_tells_the_twins_apart(world, observer):
    success, harm = world(None), world("outcomes" if observer == "pharmacist" else "arms")
    for where in leaks(success, harm, observer):
        assert success.seen[observer].get(where) == harm.seen[observer].get(where), where
    if observer in MEMBERS:
        assert "A look has been held" in success.seen[observer]["emails"]
        assert "A look has been held" in success.seen[observer]["webhooks"]
    for route in CLOSED:
        given = success.statuses[observer][route]
        assert given, route
        assert observer == "nobody" or given <= REFUSALS, route


def test_every_route_is_really_reached(world):
    assert uncovered(world(None), world("arms")) == set()


def test_a_new_route_is_not_passed_over(world, workers):
    known = world(None), world("arms")
    urlpatterns.append(path("trials/<uuid:trial_id>/new/<int:new_id>/", HttpResponse, name="new"))
    clear_url_caches()
    try:
        assert uncovered(*known) == {"new"}
        with pytest.raises(KeyError, match="new_id"):
            lived(workers, None, ["administrator"])
    finally:
        urlpatterns.pop()
        clear_url_caches()


def test_leaks_planted_in_a_page_an_export_and_an_email_are_found(workers, monkeypatch):
    progress_for, table_for, alert = dashboard.progress_for, exports.table_for, announcing.alert

    def counting_harm_checks(member):
        harmful = member.trial.looks.filter(signal="harm").count()
        return replace(progress_for(member), pending=harmful)

    def sorted_by_arm(member, protocol, data):
        return table_for(member, protocol, data.take((data.arm == 0).nonzero()[0]))

    def also_to_the_site(members, message, address, **options):
        members = list(members)
        alert(members, message, address, **options)
        if members and members[0].trial.concerns.filter(of_harm=True).exists():
            alert(members[0].trial.members.filter(role="site"), announcing.READY, "/")

    monkeypatch.setattr(dashboard, "progress_for", counting_harm_checks)
    monkeypatch.setattr(exports, "table_for", sorted_by_arm)
    monkeypatch.setattr(announcing, "alert", also_to_the_site)
    found = leaks(*(lived(workers, turned, ["site"]) for turned in (None, "arms")), "site")
    moment = "before the recommendation: GET"
    assert {f"{moment} dashboard #0", f"{moment} export-csv #0", "emails", "webhooks"} <= set(found)


def pages(world):
    seen = (each for observer in world.seen.values() for each in observer.items())
    return [(where, text) for where, text in seen if "Content-Type: text/html" in text]


def test_on_every_page_users_text_stays_text_and_no_other_host_is_called(world):
    everything = pages(world("arms"))
    assert sum("&lt;script&gt;alert(1)" in text for _, text in everything) > 50
    assert any(ARMS[0] in text and "plot" in text for _, text in everything)
    for where, text in everything:
        assert MARKUP not in text, where
        assert "Content-Security-Policy: default-src 'self';" in text, where
        assert not re.search(r"""(src|action)=["']?(https?:)?//|<link[^>]+//""", text), where
