"""Version 1 of the API. Within a version, answers gain keys and never lose or change one."""

from django.contrib.auth.decorators import login_not_required
from ninja import NinjaAPI, Swagger

from ..door import CALLS_A_MINUTE, AccountRate, BearerToken
from ..errors import HANDLERS
from . import committee, enrolment, exports, looks, observations, reports, safety, trials, uploads


class Docs(Swagger):
    template = "api/docs.html"


api = NinjaAPI(
    title="trialmon",
    version="1",
    urls_namespace="api-v1",
    description=(
        "A token acts in its owner's role, so it sees and does what they can on the pages."
        " Make one at [/tokens/](/tokens/). A refusal lists every problem, and stores nothing."
        f" An account may make {CALLS_A_MINUTE:,} calls a minute."
    ),
    auth=BearerToken(),
    throttle=AccountRate(),
    # Left to itself, the page would have another host validate the schema.
    # Deep links would be links inside buttons, which a screen reader cannot reach.
    docs=Docs(settings={"validatorUrl": None, "defaultModelsExpandDepth": 0, "deepLinking": False}),
    docs_decorator=login_not_required,
)
for kind, handler in HANDLERS.items():
    api.add_exception_handler(kind, handler)
for module in (
    trials,
    enrolment,
    observations,
    safety,
    uploads,
    looks,
    exports,
    reports,
    committee,
):
    api.add_router("", module.calls)
