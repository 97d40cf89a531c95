import json
import re
from io import StringIO

import pytest
from django.core import mail
from django.core.management import call_command
from django.test import Client

from tests.protocols import alternating, as_csv, example, one_arm
from tests.server.cast import Cast
from trialmon.access.models import User
from trialmon.trials.actions import change_state, lock_protocol, revise_protocol
from trialmon.trials.membership import add_member, remove_member
from trialmon.trials.models import Trial
from trialmon_analyses.problems import Refusal


def test_a_faulty_protocol_is_explained_and_no_trial_is_made():
    client = Client()
    client.force_login(User.objects.create_user("new@example.org"))
    text = one_arm(("cuts", "cutz"), ("[1, 1]", "[1, -1]"))
    page = client.post("/trials/new/", {"text": text}).text
    assert "analyses.rate.cutz" in page
    assert "endpoints.response.prior" in page
    assert not Trial.objects.exists()


def test_only_the_version_that_was_read_can_be_locked_and_then_it_is_fixed():
    cast = Cast.of(one_arm(), lock=False)
    revise_protocol(member=cast.member(), protocol=one_arm(("One arm", "Renamed")).encode(), seen=1)
    with pytest.raises(Refusal, match="has changed"):
        lock_protocol(member=cast.member(), seen=1)
    lock_protocol(member=cast.member(), seen=2)
    with pytest.raises(Refusal, match="locked"):
        revise_protocol(member=cast.member(), protocol=one_arm().encode(), seen=2)
    assert str(cast.trial) == "Renamed"


def test_pause_resume_and_stop_take_a_reason_and_a_stop_is_for_good():
    cast = Cast.of(one_arm())
    with pytest.raises(Refusal, match="Give a reason"):
        change_state(member=cast.member(), change="pause", reason="")
    for change, state in [("pause", "paused"), ("resume", "running"), ("stop", "stopped")]:
        cast.client().post(
            cast.url("change-state"), {"change": change, "reason": f"Time to {change}"}
        )
        assert cast.trial.state == state
    assert "Time to resume" in cast.page("history", role="committee")
    with pytest.raises(Refusal, match="stopped"):
        change_state(member=cast.member(), change="resume", reason="A change of heart")


def test_a_new_member_chooses_a_password_through_an_emailed_link(workers):
    cast, client = Cast.of(one_arm()), Client()
    add_member(member=cast.member(), email="New@Example.org", role="committee")
    workers()
    link = re.search(r"/password/\S+", mail.outbox[-1].body)[0]
    form = client.get(link).url
    client.post(form, dict.fromkeys(["new_password1", "new_password2"], "seven green bottles"))
    signed_in = Client().post(
        "/sign-in/", {"username": "NEW@example.org", "password": "seven green bottles"}
    )
    assert signed_in.url == "/"
    assert client.get(cast.url("dashboard")).status_code == 200
    assert "expired" in Client().get(link, follow=True).text


def test_site_staff_need_a_site_and_a_trial_needs_a_statistician():
    cast = Cast.of(one_arm())
    with pytest.raises(Refusal, match="site"):
        add_member(member=cast.member(), email="nurse@example.org", role="site")
    with pytest.raises(Refusal, match="needs a statistician"):
        remove_member(member=cast.member(), leaver=cast.member())


def test_users_text_stays_text_in_pages_charts_and_headers(workers):
    arm = "<a href=x>new</a>"
    text = example(
        "five-looks",
        ("Two arms, five looks", "<script>T</script>\\nBcc: x"),
        ('["new"', f'["{arm}"'),
    ).partition("[scenarios")[0]
    cast = Cast.of(text)
    cast.upload(as_csv(alternating(**{arm: "10" * 25, "standard": "10" * 25})))
    workers()
    pages = [cast.page(name) for name in ("dashboard", "protocol", "participants", "history")]
    assert not re.search("<script>T|<a href=x", "".join(pages))
    figures = [
        json.loads(each) for each in re.findall(r'application/json">(.*?)</script>', pages[0])
    ]
    assert "&lt;a href=x&gt;new" in str(figures)
    assert "<a href" not in str(figures)
    assert all("\n" not in each.subject for each in mail.outbox)


def test_the_migrations_match_the_models():
    output = StringIO()
    call_command("makemigrations", check=True, dry_run=True, stdout=output)
    assert "No changes" in output.getvalue()


def test_a_page_that_refreshes_itself_does_not_use_up_a_message():
    cast = Cast.of(one_arm())
    client = cast.client()
    client.post(cast.url("change-state"), {"change": "pause", "reason": "A shortage."})
    client.get(cast.url("dashboard"), headers={"Trialmon-Refresh": "1"})
    assert "The trial is paused." in client.get(cast.url("dashboard")).text
