"""A throwaway installation, for benchmarks that time the site's pages in this process."""

import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import django


@contextmanager
def empty_site() -> Iterator[list[Any]]:
    """Gives an officer and a colleague. The site's modules can be imported only inside."""
    with tempfile.TemporaryDirectory() as home:
        for name in [name for name in os.environ if name.startswith(("CMWEB_", "REDIS_"))]:
            del os.environ[name]
        os.environ.update(
            CMWEB_HOME=home, CMWEB_DEMO="true", DJANGO_SETTINGS_MODULE="cmweb.settings"
        )
        django.setup()
        from cmweb.accounts.actions import create_user
        from cmweb.operations.installing import install

        install()
        yield [
            create_user(email=f"{name}@example.org", name=name, roles=["officer"])
            for name in ("officer", "reviewer")
        ]


def client_for(user: Any = None) -> Any:
    from django.test import Client

    client = Client(headers={"host": "localhost"})
    if user:
        client.force_login(user)
    return client
