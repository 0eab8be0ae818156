"""The `cmweb` command."""

import os
import sys


def main() -> None:
    os.environ.setdefault("DJANGO_SETTINGS_MODULE", "cmweb.settings")
    from django.core.management import execute_from_command_line

    execute_from_command_line(["cmweb", *sys.argv[1:]])


if __name__ == "__main__":
    main()
