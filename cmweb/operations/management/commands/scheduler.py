from typing import Any

from django.core.management import BaseCommand

from cmweb.operations.scheduler import Scheduler
from cmweb.operations.supervisor import supervise


class Command(BaseCommand):
    help = "Recovers lost jobs, deletes expired extracts and tidies up, until stopped."
    requires_system_checks = []

    def handle(self, *args: Any, **options: Any) -> None:
        supervise([Scheduler()])
