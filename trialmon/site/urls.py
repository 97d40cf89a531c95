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
    "operations",
]

urlpatterns = [path("", include(f"trialmon.{app}.urls")) for app in APPS]
handler400 = "trialmon.background.outage.bad_request"
handler500 = "trialmon.background.outage.server_error"
