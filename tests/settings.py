from cmweb.settings import *  # noqa: F403

PASSWORD_HASHERS = ["django.contrib.auth.hashers.MD5PasswordHasher"]
INSTALLED_APPS = [*INSTALLED_APPS, "tests.harness"]  # noqa: F405
SECOND_FACTOR_REQUIRED = False
