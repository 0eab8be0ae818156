"""The folder that holds an installation's state. Needs no settings, since they need it."""

import os
import secrets
from pathlib import Path

from cmweb.stores.disk import write_secret


def home() -> Path:
    return Path(os.environ.get("CMWEB_HOME") or "~/.cmweb").expanduser().absolute()


def secret_key_file() -> Path:
    return home() / "keys" / "secret.key"


def make_home() -> None:
    home().mkdir(mode=0o700, parents=True, exist_ok=True)
    if not os.environ.get("CMWEB_SECRET_KEY") and not secret_key_file().exists():
        write_secret(secret_key_file(), secrets.token_urlsafe(48))
