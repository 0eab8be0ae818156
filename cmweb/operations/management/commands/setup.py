from typing import Any

from django.conf import settings
from django.core.management import BaseCommand

from cmweb.operations.installing import install


class Command(BaseCommand):
    help = "Creates or upgrades the database, and makes the keys if there are none yet."

    def handle(self, *args: Any, **options: Any) -> None:
        install()
        self.stdout.write(f"Ready. Keep a copy of {settings.MASTER_KEY_FILE} somewhere safe.")
