from django.core.paginator import Paginator
from django.http import HttpRequest, HttpResponse

from trialmon.access.roles import Permission
from trialmon.trials.chain import head_for
from trialmon.trials.history import history_for
from trialmon.trials.models import Member
from trialmon.trials.pages import page, trial_page


@trial_page()
def history(request: HttpRequest, member: Member) -> HttpResponse:
    closed = member.can[Permission.SEE_CLOSED_HISTORY]
    views = closed and "views" in request.GET
    entries = Paginator(history_for(member).filter(is_view=views), 100)
    context = {"entries": entries.get_page(request.GET.get("page")), "views": views}
    return page(request, member, "audit/history.html", head=head_for(member, closed), **context)
