import socket
from argparse import ArgumentParser
from typing import Any

from django.core.management import BaseCommand, CommandError

from cmweb.jobs.models import SCHEDULER, Queue, live_workers


class Command(BaseCommand):
    help = "Exits with 1 unless this machine runs a live worker for the queue, or the scheduler."
    requires_system_checks = []

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("role", choices=[*Queue.values, SCHEDULER])

    def handle(self, *args: Any, **options: Any) -> None:
        here = live_workers().filter(name__endswith=f"@{socket.gethostname()}")
        if not here.filter(queue=options["role"]).exists():
            raise CommandError(f"No {options['role']} process is alive on this machine.")
