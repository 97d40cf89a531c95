from django.urls import include, path

from . import views

of_a_design = [
    path("", views.design, name="design"),
    path("decision-table/", views.decision_table, name="decision-table"),
    path("compare/", views.compare, name="compare-designs"),
    path("runs/<uuid:run_id>/cancel/", views.cancel, name="cancel-run"),
    path("runs/<uuid:run_id>/apply/", views.apply_calibration, name="apply-calibration"),
]
urlpatterns = [path("trials/<uuid:trial_id>/design/", include(of_a_design))]
