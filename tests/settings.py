"""The site's settings in a throwaway folder. Only CMWEB_DATABASE_URL is taken from outside."""

import atexit
import os
import shutil
import tempfile

for _name in [name for name in os.environ if name.startswith("CMWEB_") or name == "REDIS_URL"]:
    if _name not in ("CMWEB_DATABASE_URL", "CMWEB_TEST_DATA", "CMWEB_SCREENSHOTS"):
        del os.environ[_name]
os.environ["CMWEB_HOME"] = tempfile.mkdtemp(prefix="cmweb-tests-")
atexit.register(shutil.rmtree, os.environ["CMWEB_HOME"], ignore_errors=True)

from cmweb.settings import *  # noqa: E402, F403
from cmweb.settings import DATABASES, HOME, INSTALLED_APPS, LOGGING  # noqa: E402

PASSWORD_HASHERS = ["django.contrib.auth.hashers.MD5PasswordHasher"]
INSTALLED_APPS = [*INSTALLED_APPS, "tests.harness"]
SECOND_FACTOR_REQUIRED = False
SENDS_MAIL = True
WHITENOISE_AUTOREFRESH = True  # Otherwise each test client lists every static file anew.
LOGGING["handlers"]["stderr"]["level"] = "WARNING"

if DATABASES["default"]["ENGINE"].endswith("sqlite3"):
    # In a file, so that threads have connections of their own, as they do in the real site.
    DATABASES["default"]["TEST"] = {"NAME": str(HOME / "test.sqlite3")}
    DATABASES["default"]["OPTIONS"]["init_command"] += "; PRAGMA synchronous=OFF"
DATABASES["default"]["CONN_MAX_AGE"] = 0
