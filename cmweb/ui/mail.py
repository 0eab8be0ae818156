"""Tells people that something waits for them. A message holds fixed words and a link, no data."""

from collections.abc import Iterable

from django.conf import settings
from django.core.mail import send_mass_mail
from django.db import transaction


def notify(addresses: Iterable[str], *, subject: str, path: str) -> None:
    """Sends each person a message of their own, once the current transaction has committed."""
    body = f"{subject}.\n\n{settings.SITE_URL}{path}\n"
    messages = [(subject, body, None, [address]) for address in sorted(set(addresses))]
    # A mail server that is down must not undo or hide an action that has been done.
    transaction.on_commit(lambda: send_mass_mail(messages), robust=True)
