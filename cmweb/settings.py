"""Settings, from the environment."""

from pathlib import Path

import environ
from django.core.management.utils import get_random_secret_key

from cmweb.accounts.settings import *  # noqa: F403
from cmweb.accounts.settings import ACCOUNT_APPS, ACCOUNT_MIDDLEWARE

env = environ.Env()
PACKAGE = Path(__file__).parent
# The wheel holds templates and static files inside the package; a checkout holds them beside it.
ASSETS = PACKAGE if (PACKAGE / "templates").is_dir() else PACKAGE.parent
HOME = Path(env("CMWEB_HOME", default="~/.cmweb")).expanduser()
SITE_URL = env("CMWEB_SITE_URL", default="http://127.0.0.1:8000")
AGENCY = env("CMWEB_AGENCY", default="")

SECRET_KEY = env("CMWEB_SECRET_KEY", default=get_random_secret_key())
ALLOWED_HOSTS = ["127.0.0.1", "localhost"]
INSTALLED_APPS = [
    "django.contrib.auth",
    "django.contrib.contenttypes",
    "django.contrib.sessions",
    "django.contrib.messages",
    "django.contrib.staticfiles",
    "django.contrib.humanize",
    "django.forms",
    "cmweb.ui",
    "cmweb.activity",
    "cmweb.jobs",
    "cmweb.accounts",
    "cmweb.extracts",
    "cmweb.plans",
    "cmweb.ledger",
    "cmweb.reviews",
    "cmweb.runs",
    "cmweb.releases",
    "cmweb.operations",
    "cmweb.dashboard",
    *ACCOUNT_APPS,
]
MIDDLEWARE = [
    "django.middleware.security.SecurityMiddleware",
    "django.contrib.sessions.middleware.SessionMiddleware",
    "django.middleware.common.CommonMiddleware",
    "django.middleware.csrf.CsrfViewMiddleware",
    "django.contrib.auth.middleware.AuthenticationMiddleware",
    "django.contrib.auth.middleware.LoginRequiredMiddleware",
    "django.contrib.messages.middleware.MessageMiddleware",
    *ACCOUNT_MIDDLEWARE,
    "cmweb.ui.refusals.RefusalMiddleware",
]
ROOT_URLCONF = "cmweb.urls"
TEMPLATES = [
    {
        "BACKEND": "django.template.backends.django.DjangoTemplates",
        "DIRS": [ASSETS / "templates"],
        "APP_DIRS": True,
        "OPTIONS": {
            "builtins": [
                "cmweb.ui.tags",
                "django.templatetags.static",
                "django.contrib.humanize.templatetags.humanize",
            ],
            "context_processors": [
                "django.template.context_processors.request",
                "django.contrib.auth.context_processors.auth",
                "django.contrib.messages.context_processors.messages",
            ],
        },
    }
]
FORM_RENDERER = "cmweb.ui.forms.Renderer"
# Messages can name confidential things, and a cookie would carry them out of the site.
MESSAGE_STORAGE = "django.contrib.messages.storage.session.SessionStorage"
DATABASES = {"default": env.db("CMWEB_DATABASE_URL", default=f"sqlite:///{HOME}/cmweb.sqlite3")}
DEFAULT_AUTO_FIELD = "django.db.models.BigAutoField"
STATIC_URL = "static/"
STATICFILES_DIRS = [ASSETS / "static"]
STATICFILES_FINDERS = [
    "django.contrib.staticfiles.finders.FileSystemFinder",
    "django.contrib.staticfiles.finders.AppDirectoriesFinder",
    "cmweb.ui.finders.PlotlyFinder",
]
LANGUAGE_CODE = "en-gb"
TIME_ZONE = env("CMWEB_TIME_ZONE", default="UTC")
