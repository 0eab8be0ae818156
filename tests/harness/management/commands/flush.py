from django.core.cache import cache
from django.core.management.commands import flush

from tests.harness.tampering import unprotected_log


class Command(flush.Command):
    """Django empties the database between transactional tests, which the log would refuse."""

    def handle(self, **options):
        cache.clear()
        with unprotected_log():
            super().handle(**options)
