from typing import Any

from django.core.management.base import BaseCommand, CommandError, CommandParser

from cmweb.accounts.forms import InviteForm
from cmweb.accounts.invitations import invite
from cmweb.accounts.models import ROLES


class Command(BaseCommand):
    help = "Makes an account, and prints the link with which its owner chooses a password."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("email")
        parser.add_argument("--name", required=True)
        parser.add_argument("--role", dest="roles", action="append", choices=ROLES, required=True)

    def handle(self, **options: Any) -> str:
        form = InviteForm(options | {"by_mail": "copy"})
        if not form.is_valid():
            raise CommandError(form.errors.as_text(), returncode=2)
        return invite(actor=None, **form.cleaned_data)
