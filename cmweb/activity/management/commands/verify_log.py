from typing import Any

from django.core.management.base import BaseCommand, CommandError, CommandParser

from cmweb.activity.chain import START, Checkpoint, verify_chain


class Command(BaseCommand):
    help = "Checks the activity log's hash chain, and prints a checkpoint to keep. Exits 1 if not."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument(
            "--checkpoint",
            type=Checkpoint.parse,
            default=START,
            metavar="NUMBER:HASH",
            help="one that an earlier check printed",
        )

    def handle(self, *, checkpoint: Checkpoint, **options: Any) -> str:
        verdict = verify_chain(checkpoint)
        if verdict.problem:
            raise CommandError(verdict.problem)
        return f"The log is sound. Checkpoint: {verdict.reached}"
