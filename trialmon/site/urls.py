from django.urls import include, path

APPS = [
    "access",
    "trials",
    "ledger",
    "alerts",
    "looks",
    "enrolment",
    "safety",
    "planning",
    "dashboard",
    "workbench",
    "editor",
    "imports",
    "exports",
    "reports",
    "committee",
    "audit",
    "api",
]

urlpatterns = [path("", include(f"trialmon.{app}.urls")) for app in APPS]
