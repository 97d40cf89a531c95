"""Settings. Each choice left to the operator is an environment variable; see docs/running.md."""

import os
from importlib.util import find_spec
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

import django_stubs_ext
import environ

from .start import data_folder, key_file

django_stubs_ext.monkeypatch()
env = environ.Env()

DATA_FOLDER = data_folder()
# Not through `env`, to which a key that starts with $ names another variable.
SECRET_KEY = os.environ.get("SECRET_KEY") or (key_file().read_text() if key_file().exists() else "")
DEBUG = False

#: Where users reach the server. Links in emails start with it.
SITE_URL = env.str("TRIALMON_URL", "http://127.0.0.1:8000").rstrip("/")
ALLOWED_HOSTS = ["127.0.0.1", "localhost", "[::1]", urlsplit(SITE_URL).hostname]
CSRF_TRUSTED_ORIGINS = [SITE_URL]
_https = urlsplit(SITE_URL).scheme == "https"
SESSION_COOKIE_SECURE = CSRF_COOKIE_SECURE = SECURE_SSL_REDIRECT = _https
SECURE_HSTS_INCLUDE_SUBDOMAINS = SECURE_HSTS_PRELOAD = _https
SECURE_HSTS_SECONDS = 365 * 24 * 60 * 60 if _https else 0
SECURE_SSL_HOST = urlsplit(SITE_URL).netloc
SECURE_REDIRECT_EXEMPT = ["^healthz$", "^readyz$"]
#: The proxy's addresses. The first middleware drops the header below from anyone else.
PROXY = env.str("TRIALMON_PROXY", "127.0.0.1,::1" if _https else "")
SECURE_PROXY_SSL_HEADER = ("HTTP_X_FORWARDED_PROTO", "https")
IDLE_MINUTES = env.float("TRIALMON_IDLE_MINUTES", 30)
SESSION_COOKIE_AGE = int(12 * 60 + IDLE_MINUTES) * 60

INSTALLED_APPS = [
    "django.contrib.auth",
    "django.contrib.contenttypes",
    "django.contrib.humanize",
    "django.contrib.messages",
    "django.contrib.sessions",
    "django.contrib.staticfiles",
    "trialmon.ui",
    "django.forms",
    "django_otp.plugins.otp_static",
    "django_otp.plugins.otp_totp",
    "trialmon.background",
    "trialmon.access",
    "trialmon.trials",
    "trialmon.ledger",
    "trialmon.alerts",
    "trialmon.looks",
    "trialmon.enrolment",
    "trialmon.safety",
    "trialmon.planning",
    "trialmon.dashboard",
    "trialmon.workbench",
    "trialmon.editor",
    "trialmon.imports",
    "trialmon.exports",
    "trialmon.reports",
    "trialmon.committee",
    "trialmon.audit",
    "trialmon.api",
    "trialmon.operations",
    "ninja",
]
MIDDLEWARE = [
    "trialmon.site.proxy.behind_a_proxy",
    "django.middleware.security.SecurityMiddleware",
    "whitenoise.middleware.WhiteNoiseMiddleware",
    "trialmon.ui.middleware.private_pages",
    "django.contrib.sessions.middleware.SessionMiddleware",
    "django.middleware.common.CommonMiddleware",
    "django.middleware.csrf.CsrfViewMiddleware",
    "django.contrib.auth.middleware.AuthenticationMiddleware",
    "django.contrib.auth.middleware.LoginRequiredMiddleware",
    "django.contrib.messages.middleware.MessageMiddleware",
    "trialmon.access.idle.time_out",
    "django.middleware.clickjacking.XFrameOptionsMiddleware",
]
ROOT_URLCONF = "trialmon.site.urls"
WSGI_APPLICATION = "trialmon.site.wsgi.application"
TEMPLATES = [
    {
        "BACKEND": "django.template.backends.django.DjangoTemplates",
        "APP_DIRS": True,
        "OPTIONS": {
            "context_processors": [
                "django.template.context_processors.request",
                "django.contrib.auth.context_processors.auth",
                "django.contrib.messages.context_processors.messages",
                "trialmon.access.idle.for_pages",
            ],
            "builtins": ["django.contrib.humanize.templatetags.humanize", "trialmon.ui.tags"],
        },
    }
]
FORM_RENDERER = "trialmon.ui.forms.Renderer"
MESSAGE_STORAGE = "django.contrib.messages.storage.session.SessionStorage"

DATABASES: dict[str, dict[str, Any]] = {
    "default": env.db_url("DATABASE_URL")
    if env.str("DATABASE_URL", "")
    else {"ENGINE": "django.db.backends.sqlite3", "NAME": DATA_FOLDER / "trialmon.sqlite3"}
}
DATABASES["default"] |= {"CONN_MAX_AGE": 600, "CONN_HEALTH_CHECKS": True}
if DATABASES["default"]["ENGINE"].endswith("sqlite3"):
    # Several processes write. Only all of these together keep them from "database is locked".
    DATABASES["default"]["OPTIONS"] = {
        "transaction_mode": "IMMEDIATE",
        "timeout": 60,
        "init_command": "PRAGMA journal_mode=WAL; PRAGMA synchronous=FULL",
    }
DEFAULT_AUTO_FIELD = "django.db.models.BigAutoField"

REDIS_URL = env.str("REDIS_URL", "")
if REDIS_URL:
    # The cache counts the API's calls. Without Redis, each web process counts its own.
    CACHES = {
        "default": {
            "BACKEND": "django.core.cache.backends.redis.RedisCache",
            "LOCATION": REDIS_URL,
            "OPTIONS": {"socket_connect_timeout": 0.5, "socket_timeout": 0.5},
        }
    }
#: Each queue has a worker of its own, with this many processes, so none can delay a look.
QUEUES = {
    "data": 2,
    "looks": 3,
    "mail": 1,
    "pages": 2,
    "designs": env.int("TRIALMON_DESIGN_PROCESSES", 2),
}
#: A worker that is silent for this long is taken to be lost, and its work is sent again.
LEASE_SECONDS = env.float("TRIALMON_LEASE_SECONDS", 10)
PLUGIN_MEGABYTES = env.int("TRIALMON_PLUGIN_MEGABYTES", 2048)

AUTH_USER_MODEL = "access.User"
AUTH_PASSWORD_VALIDATORS = [
    {
        "NAME": "django.contrib.auth.password_validation.MinimumLengthValidator",
        "OPTIONS": {"min_length": 12},
    },
    {"NAME": "django.contrib.auth.password_validation.CommonPasswordValidator"},
]
LOGIN_URL = LOGOUT_REDIRECT_URL = "sign-in"
LOGIN_REDIRECT_URL = "home"
OTP_TOTP_ISSUER = "trialmon"
# Wrong codes are limited by access.throttle, over the app and the recovery codes together.
OTP_TOTP_THROTTLE_FACTOR = OTP_STATIC_THROTTLE_FACTOR = 0

DEFAULT_FROM_EMAIL = env.str("TRIALMON_FROM_EMAIL", "trialmon@localhost")
EMAIL_BACKEND = "django.core.mail.backends.filebased.EmailBackend"
EMAIL_FILE_PATH = DATA_FOLDER / "mail"
EMAIL_TIMEOUT = 10
SENDS_MAIL = bool(env.str("EMAIL_URL", ""))
if SENDS_MAIL:
    vars().update(env.email_url("EMAIL_URL"))

TIME_ZONE = "UTC"
LANGUAGE_CODE = "en-gb"
USE_I18N = False

STATIC_URL = "static/"
_plotly = find_spec("plotly")
STATICFILES_DIRS = [("plotly", Path(str(_plotly and _plotly.origin)).parent / "package_data")]
WHITENOISE_USE_FINDERS = True

LOGGING = {
    "version": 1,
    "disable_existing_loggers": False,
    "formatters": {"plain": {"()": "trialmon.site.logs.Formatter"}},
    "handlers": {"console": {"class": "logging.StreamHandler", "formatter": "plain"}},
    "root": {"handlers": ["console"], "level": "WARNING"},
    # A refused request, or one that waits for a thread, is no fault of the server's.
    "loggers": {"django.request": {"level": "ERROR"}, "waitress.queue": {"level": "ERROR"}},
}
