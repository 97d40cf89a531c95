from django.urls import include, path

APPS = [
    "access",
    "trials",
    "ledger",
    "alerts",
    "looks",
    "enrolment",
    "planning",
    "dashboard",
    "workbench",
]

urlpatterns = [path("", include(f"trialmon.{app}.urls")) for app in APPS]
