"""Loads a queue's code before its first job needs it."""

from importlib import import_module
from importlib.util import find_spec

APPS = {"extracts": ["extracts", "plans", "reviews"], "synthesis": ["runs"]}


def warm(queue: str) -> None:
    for app in APPS[queue]:
        if find_spec(f"cmweb.{app}.tasks"):
            import_module(f"cmweb.{app}.tasks")
