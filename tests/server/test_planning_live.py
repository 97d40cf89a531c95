"""A live trial against its design, which is a closed result."""

import re

import pytest
from django.core.exceptions import PermissionDenied

from tests.protocols import example, treated
from tests.server.cast import Cast, alternating, as_csv
from tests.server.designs import ONE_LOOK, THREE_LOOKS, latest, press, success
from trialmon.looks.actions import rerun
from trialmon.planning.models import Run
from trialmon.planning.panel import panel, panel_is_busy

PATH = "path and its boundaries"


def test_error_rates_are_at_the_count_where_the_look_fell(workers):
    cast = Cast.of(ONE_LOOK)
    cast.upload(treated("10" * 11 + "1"))
    workers()
    for name in ("dashboard", "design"):
        page = cast.page(name, role="committee")
        assert PATH in page
        for rate in (0.5, 0.75):
            assert f"<td>{success(20, rate):.4f}</td><td>{success(23, rate):.4f}</td>" in page


@pytest.mark.parametrize("role", ["sponsor", "site"])
def test_blinded_pages_are_the_same_whatever_becomes_of_it(workers, role):
    cast = Cast.of(example("five-looks"))
    cast.page("design")
    cast.upload(as_csv(alternating(new="10" * 29, standard="100" * 15)))
    workers()
    run, member = latest(cast, "live"), cast.member(role)

    def pages():
        names = ("dashboard", "design", "decision-table", "compare-designs", "history")
        return [re.sub(r'value="\w{64}"', "", cast.page(name, role=role)) for name in names]

    seen = pages()
    assert PATH in cast.page("design")
    for state in ("running", "failed"):
        Run.objects.filter(pk=run.pk).update(state=state)
        assert panel_is_busy(cast.member()) == (state == "running")
        assert not panel_is_busy(member)
        assert pages() == seen
    run.delete()
    assert pages() == seen
    with pytest.raises(PermissionDenied):
        panel(member, cast.looks)


def test_nobody_cancels_it(workers):
    cast = Cast.of(ONE_LOOK)
    cast.upload(treated("10" * 10))
    workers()
    assert press(cast, "cancel-run", latest(cast, "live")).status_code == 404


def test_the_panel_follows_the_standing_looks_in_one_query(workers, django_assert_num_queries):
    cast = Cast.of(THREE_LOOKS)
    cast.upload(treated("1101" * 5), replay=True)
    workers()
    first, second = cast.looks
    again = rerun(member=cast.member(), look=first, reason="A check")
    workers()
    member = cast.member()
    with django_assert_num_queries(1):
        *_, chart = panel(member, [again, second])
    assert (chart.series[-1].x, chart.series[-1].y) == ([10, 20], [8, 15])
    assert panel(member, [first, second]) == []
    assert Run.objects.count() == 1
