from argparse import ArgumentParser
from typing import Any

from django.conf import settings
from django.core.management import BaseCommand, CommandError

from cmweb.dashboard import demo
from cmweb.operations.supervisor import serve


class Command(BaseCommand):
    help = "Runs a site on this machine alone, with example accounts and a release of public data."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("--port", type=int, default=8000)

    def handle(self, *args: Any, **options: Any) -> None:
        if not settings.DEMO:
            raise CommandError("Start the demo with `cmweb demo`, which gives it its own folder.")
        self.say("Starting. The first start takes Adult through the whole workflow.")
        serve(options["port"], on_ready=self.greet)

    def greet(self) -> None:
        passwords = demo.new_passwords()
        officer, reviewer, *_ = passwords
        demo.fill(officer, reviewer)
        self.say(
            f"\nThe demo is at {settings.SITE_URL}\n",
            *(f"  {user.email:28}{password}" for user, password in passwords.items()),
            "\nSign in as the reviewer to find a submission waiting, or as the officer to upload.",
            f"The passwords are new at each start. The data is in {settings.HOME}.",
            "Stop it with Ctrl-C.",
        )

    def say(self, *lines: str) -> None:
        self.stdout.write("\n".join(lines))
        self.stdout.flush()
