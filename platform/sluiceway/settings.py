"""Django settings. docs/reference/configuration.md lists the environment variables."""

import os
from importlib.util import find_spec
from pathlib import Path
from urllib.parse import urlsplit

import django_stubs_ext
import environ
from django.http.request import split_domain_port
from django.utils.csp import CSP

from sluiceway.runtime.assets import compute_static_fingerprint
from sluiceway.runtime.data_directory import DataDirectory
from sluiceway_sdk.version import __version__

django_stubs_ext.monkeypatch()

env = environ.Env()
DATA_DIRECTORY = DataDirectory.from_path()

# Secrets bypass `env`, which takes a value that starts with $ for another variable's name.
SECRET_KEY = os.environ.get("SLUICEWAY_SECRET_KEY") or DATA_DIRECTORY.ensure_secret("secret_key")
DEBUG = env.bool("SLUICEWAY_DEBUG", default=False)

# Addresses

_listening_url = DATA_DIRECTORY.read_state().url or "http://127.0.0.1:8000"
LOCAL_URL = env("SLUICEWAY_LOCAL_URL", default=_listening_url)
CONFIGURED_URL = env("SLUICEWAY_PUBLIC_URL", default="").rstrip("/")
PUBLIC_URL = CONFIGURED_URL or _listening_url
ALLOWED_HOSTS = ["localhost", "127.0.0.1", "[::1]"]
ALLOWED_HOSTS += [split_domain_port(urlsplit(url).netloc)[0] for url in (PUBLIC_URL, LOCAL_URL)]
ALLOWED_HOSTS += [host.strip() for host in env.list("SLUICEWAY_ALLOWED_HOSTS", default=[])]
_listening_host = env("SLUICEWAY_LISTEN_HOST", default="127.0.0.1")
if not CONFIGURED_URL and _listening_host not in ("localhost", "127.0.0.1", "::1"):
    # Listening on a network with unknown host names. Emailed links never use the Host header.
    ALLOWED_HOSTS = ["*"]
CSRF_TRUSTED_ORIGINS = [PUBLIC_URL]

if PUBLIC_URL.startswith("https://"):
    SECURE_PROXY_SSL_HEADER = ("HTTP_X_FORWARDED_PROTO", "https")
    SECURE_SSL_REDIRECT = SESSION_COOKIE_SECURE = CSRF_COOKIE_SECURE = True
    SECURE_SSL_HOST = urlsplit(PUBLIC_URL).netloc
    # Probes, exporters and commands inside the network reach the service without the proxy.
    SECURE_REDIRECT_EXEMPT = [r"^healthz$", r"^metrics$", r"^v1/", r"^api/"]
    SECURE_HSTS_SECONDS = 365 * 24 * 3600
    SECURE_HSTS_INCLUDE_SUBDOMAINS = SECURE_HSTS_PRELOAD = True
    ALLAUTH_TRUSTED_PROXY_COUNT = env.int("SLUICEWAY_PROXY_COUNT", default=1)

# Databases

DATABASES = {"default": env.db("DATABASE_URL", default="postgresql:///sluiceway")}
DATABASES["default"] |= {"CONN_MAX_AGE": None, "CONN_HEALTH_CHECKS": True}
# Time out an unreachable server, as in a failover, after one minute (system default: two hours).
_connection_timeouts = {"connect_timeout": 3, "tcp_user_timeout": 60_000}
_connection_timeouts |= {"keepalives_idle": 30, "keepalives_interval": 10}
DATABASES["default"]["OPTIONS"] = _connection_timeouts | DATABASES["default"].get("OPTIONS", {})
DEFAULT_AUTO_FIELD = "django.db.models.BigAutoField"

REDIS_URL = env("REDIS_URL", default="redis://127.0.0.1:6379/0")
# For sign-in throttling and heartbeats, which must work while Redis is down.
CACHES = {
    "default": {
        "BACKEND": "django.core.cache.backends.db.DatabaseCache",
        "LOCATION": "cache",
        # Above this limit, unexpired entries are culled, which would reset a sign-in lockout.
        "OPTIONS": {"MAX_ENTRIES": 100_000},
    }
}

CELERY_BROKER_URL = REDIS_URL
CELERY_BROKER_CONNECTION_RETRY_ON_STARTUP = True
CELERY_BROKER_CONNECTION_MAX_RETRIES = None
CELERY_TASK_DEFAULT_QUEUE = "default"
CELERY_TASK_IGNORE_RESULT = True
CELERY_WORKER_PREFETCH_MULTIPLIER = 1
CELERY_WORKER_ENABLE_REMOTE_CONTROL = False
CELERY_WORKER_REDIRECT_STDOUTS = False
CELERY_DB_REUSE_MAX = 1000

# Django

INSTALLED_APPS = [
    "frontend",
    "goldens",
    "evals.alerts",
    "evals.audit",
    "evals.bias",
    "evals.trends",
    "evals.triage",
    "evals.scoring",
    "traces",
    "sluiceway.accounts",
    "allauth",
    "allauth.account",
    "allauth.socialaccount",
    "allauth.socialaccount.providers.openid_connect",
    "django.contrib.auth",
    "django.contrib.contenttypes",
    "django.contrib.humanize",
    "django.contrib.messages",
    "django.contrib.postgres",
    "django.contrib.sessions",
    "django.contrib.staticfiles",
    "django.forms",
    "django_htmx",
    "drf_spectacular",
    "drf_spectacular_sidecar",
    "rest_framework",
]

MIDDLEWARE = [
    "traces.ingest.http.otlp_fast_path_middleware",
    "django.middleware.security.SecurityMiddleware",
    "django.middleware.gzip.GZipMiddleware",
    "whitenoise.middleware.WhiteNoiseMiddleware",
    "django.contrib.sessions.middleware.SessionMiddleware",
    "django.middleware.common.CommonMiddleware",
    "django.middleware.csrf.CsrfViewMiddleware",
    "django.contrib.auth.middleware.AuthenticationMiddleware",
    "django.contrib.messages.middleware.MessageMiddleware",
    "django.middleware.clickjacking.XFrameOptionsMiddleware",
    "allauth.account.middleware.AccountMiddleware",
    "django.middleware.csp.ContentSecurityPolicyMiddleware",
    "frontend.middleware.cache_control_middleware",
    "frontend.middleware.time_zone_middleware",
    "frontend.middleware.RequestErrorMiddleware",
]

SECURE_CSP: dict[str, list[str]] = {
    "default-src": [CSP.SELF],
    # Plotly adds an empty <style> and fills it through the DOM; this is the empty string's hash.
    "style-src": [CSP.SELF, "'sha256-47DEQpj8HBSa+/TImW+5JCeuQeRkm5NMpJWZG3hSuFU='"],
    "img-src": [CSP.SELF, "data:"],
    "object-src": [CSP.NONE],
    "base-uri": [CSP.NONE],
    "frame-ancestors": [CSP.NONE],
}

ROOT_URLCONF = "sluiceway.urls"
WSGI_APPLICATION = "sluiceway.wsgi.application"
TEST_RUNNER = "tests.runner.PytestRunner"
TIME_ZONE = "UTC"
USE_I18N = False
DATA_UPLOAD_MAX_MEMORY_SIZE = 256 * 2**20
DATA_UPLOAD_MAX_NUMBER_FIELDS = 10_000

FORM_RENDERER = "frontend.forms.FormRenderer"
TEMPLATES = [
    {
        "BACKEND": "django.template.backends.django.DjangoTemplates",
        "APP_DIRS": True,
        "OPTIONS": {
            "builtins": [
                "django.contrib.humanize.templatetags.humanize",
                "django.templatetags.static",
                "frontend.templatetags.glossary",
                "frontend.templatetags.ui",
            ],
            "context_processors": [
                "django.template.context_processors.request",
                "django.contrib.auth.context_processors.auth",
                "django.contrib.messages.context_processors.messages",
                "frontend.context_processors.build_layout_context",
            ],
        },
    }
]

# Files are served from the installed packages, so there is no collectstatic step. Their URL
# changes with their content, so browsers may cache them indefinitely.
STATIC_URL = f"/static/{compute_static_fingerprint()}/"
STATICFILES_DIRS = [
    ("plotly", Path(str(spec.origin)).parent / "package_data")
    for spec in [find_spec("plotly")]
    if spec
]
WHITENOISE_USE_FINDERS = True
WHITENOISE_MAX_AGE = 0 if DEBUG else 365 * 24 * 3600

# Authentication

AUTH_USER_MODEL = "accounts.User"
AUTHENTICATION_BACKENDS = ["allauth.account.auth_backends.AuthenticationBackend"]
AUTH_PASSWORD_VALIDATORS = [
    {
        "NAME": "django.contrib.auth.password_validation.MinimumLengthValidator",
        "OPTIONS": {"min_length": 10},
    },
    {"NAME": "django.contrib.auth.password_validation.CommonPasswordValidator"},
]
LOGIN_URL = "account_login"
LOGIN_REDIRECT_URL = "/"
# Browsers share cookies between ports, and other Django sites run on 127.0.0.1 too.
SESSION_COOKIE_NAME = "sluiceway_session"
CSRF_COOKIE_NAME = "sluiceway_csrf"

ACCOUNT_ADAPTER = "sluiceway.accounts.adapters.AccountAdapter"
ACCOUNT_LOGIN_METHODS = {"email"}
ACCOUNT_SIGNUP_FIELDS = ["email*", "password1*"]
ACCOUNT_USER_MODEL_USERNAME_FIELD = None
ACCOUNT_EMAIL_VERIFICATION = "none"
ACCOUNT_EMAIL_UNKNOWN_ACCOUNTS = False
ACCOUNT_EMAIL_SUBJECT_PREFIX = "[Sluiceway] "
ACCOUNT_SESSION_REMEMBER = True

SOCIALACCOUNT_ADAPTER = "sluiceway.accounts.adapters.SingleSignOnAdapter"
SOCIALACCOUNT_EMAIL_AUTHENTICATION = SOCIALACCOUNT_EMAIL_AUTHENTICATION_AUTO_CONNECT = True
if _issuer := env("SLUICEWAY_OIDC_URL", default=""):
    _provider = {
        "provider_id": "sso",
        "name": env("SLUICEWAY_OIDC_NAME", default="single sign-on"),
        "client_id": os.environ["SLUICEWAY_OIDC_CLIENT_ID"],
        "secret": os.environ["SLUICEWAY_OIDC_CLIENT_SECRET"],
        "settings": {
            "server_url": _issuer,
            "oauth_pkce_enabled": True,
            "verified_email": env.bool("SLUICEWAY_OIDC_TRUST_EMAIL", default=False),
        },
    }
    SOCIALACCOUNT_PROVIDERS = {"openid_connect": {"APPS": [_provider]}}

EMAIL_CONFIGURED = bool(_email_url := env("SLUICEWAY_EMAIL_URL", default=""))
_email = env.email_url_config(_email_url or "dummymail://")
_smtp_options = {
    "host": _email["EMAIL_HOST"],
    "port": _email["EMAIL_PORT"],
    "username": _email["EMAIL_HOST_USER"],
    "password": _email["EMAIL_HOST_PASSWORD"],
    "use_tls": _email.get("EMAIL_USE_TLS"),
    "use_ssl": _email.get("EMAIL_USE_SSL"),
    "timeout": 15,
}
MAILERS = {
    "default": {"BACKEND": _email["EMAIL_BACKEND"], "OPTIONS": _smtp_options if _email_url else {}}
}
# Email is optional, so the dummy backend is no deployment error.
SILENCED_SYSTEM_CHECKS = ["mail.E001"]
DEFAULT_FROM_EMAIL = env("SLUICEWAY_EMAIL_FROM", default="sluiceway@localhost")

# API

REST_FRAMEWORK = {
    "DEFAULT_AUTHENTICATION_CLASSES": [
        "sluiceway.accounts.authentication.KeyAuthentication",
        "rest_framework.authentication.SessionAuthentication",
    ],
    "DEFAULT_PERMISSION_CLASSES": ["rest_framework.permissions.IsAuthenticated"],
    "DEFAULT_RENDERER_CLASSES": ["sluiceway.common.json.StrictJSONRenderer"],
    "DEFAULT_PARSER_CLASSES": [
        "sluiceway.common.json.StrictJSONParser",
        "rest_framework.parsers.MultiPartParser",
    ],
    "DEFAULT_SCHEMA_CLASS": "drf_spectacular.openapi.AutoSchema",
    "EXCEPTION_HANDLER": "sluiceway.common.exception_handler.handle_api_exception",
    "URL_FORMAT_OVERRIDE": None,
    "TEST_REQUEST_DEFAULT_FORMAT": "json",
}
SPECTACULAR_SETTINGS = {
    "TITLE": "Sluiceway",
    "DESCRIPTION": (
        "Send `Authorization: Bearer KEY`. List responses have `results` and `next`. Error "
        "responses have a `detail` that states the cause. [Back to Sluiceway](/)"
    ),
    "VERSION": __version__,
    "SCHEMA_PATH_PREFIX": "/api/v1",
    "SERVE_INCLUDE_SCHEMA": False,
    # Without it, an uploaded file is described as a URL.
    "COMPONENT_SPLIT_REQUEST": True,
    # Choices stay inline: named after their fields, the several kinds of "state" would collide.
    "POSTPROCESSING_HOOKS": [],
    "ENABLE_DJANGO_DEPLOY_CHECK": False,
}

LOGGING = {
    "version": 1,
    "disable_existing_loggers": False,
    "formatters": {
        "text": {"format": "%(asctime)s %(levelname)s %(name)s: %(message)s"},
        "json": {
            "()": "pythonjsonlogger.json.JsonFormatter",
            "format": "%(levelname)s %(name)s %(process)d %(message)s",
            "rename_fields": {"levelname": "level", "name": "logger"},
            "timestamp": True,
        },
    },
    "handlers": {
        "console": {
            "class": "logging.StreamHandler",
            "formatter": env("SLUICEWAY_LOG_FORMAT", default="text").lower(),
        }
    },
    "root": {
        "handlers": ["console"],
        "level": env("SLUICEWAY_LOG_LEVEL", default="WARNING").upper(),
    },
    "loggers": {
        "django": {"handlers": [], "level": "WARNING"},
        # Its warnings are 4xx responses, whose paths can contain one-time tokens.
        "django.request": {"level": "ERROR"},
        # Below this level they log every periodic task run, and every webhook URL, a secret.
        **{name: {"level": "WARNING"} for name in ("celery", "httpcore2", "httpx2")},
    },
}
