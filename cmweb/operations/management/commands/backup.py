from argparse import ArgumentParser
from pathlib import Path
from typing import Any

from django.conf import settings
from django.core.management import BaseCommand, CommandError

from cmweb.operations.backups import back_up


class Command(BaseCommand):
    help = "Writes the database and the stored files to one archive. The site can keep running."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("archive", type=Path, help="the zip file to make")

    def handle(self, *args: Any, archive: Path, **options: Any) -> None:
        if archive.exists():
            raise CommandError(f"{archive} exists already. Choose another name.")
        try:
            back_up(archive)
        except OSError as error:
            raise CommandError(f"No backup was written to {archive}: {error.strerror}.") from None
        self.stdout.write(
            f"Wrote {archive}. It does not hold the master key, and cannot be restored without "
            f"it. Keep a copy of {settings.MASTER_KEY_FILE} in another place."
        )
