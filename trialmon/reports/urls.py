from django.urls import include, path

from . import views

of_a_trial = [
    path("", views.reports, name="reports"),
    path("open/", views.open_one, name="open-report"),
    path("open.pdf", views.open_one, {"pdf": True}, "open-report-pdf"),
    path("<uuid:look_id>/", views.closed_one, name="closed-report"),
    path("<uuid:look_id>.pdf", views.closed_one, {"pdf": True}, "closed-report-pdf"),
]
urlpatterns = [path("trials/<uuid:trial_id>/reports/", include(of_a_trial))]
