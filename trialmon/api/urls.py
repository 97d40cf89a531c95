from django.contrib.auth.decorators import login_not_required
from django.urls import path, re_path
from django.views.decorators.csrf import csrf_exempt
from django.views.generic import RedirectView

from . import pages
from .errors import not_found
from .v1 import api

calls, app, namespace = api.urls
for view in filter(None, (each.callback for each in calls)):
    # A call is admitted by its token alone, and never by a browser's session.
    login_not_required(view)

urlpatterns = [
    path("tokens/", pages.tokens, name="tokens"),
    path("tokens/<uuid:token_id>/revoke/", pages.revoke, name="revoke-token"),
    re_path(
        r"^api/(?:v1/)?$",
        login_not_required(RedirectView.as_view(pattern_name="api-v1:openapi-view")),
    ),
    path("api/v1/", (calls, app, namespace)),
    re_path(r"^api/", login_not_required(csrf_exempt(not_found))),
]
