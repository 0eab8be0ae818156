"""Copies the database's rows out and in, in a form that suits SQLite and PostgreSQL alike.

Rows are loaded into the tables as they were when the copy was made, and migrated afterwards, so
that a backup opens in any later version. Django's dumpdata cannot do that, and cuts times short.
"""

import base64
import json
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from itertools import islice
from typing import Any

from django.apps.registry import Apps
from django.core.management import CommandError
from django.core.management.color import no_style
from django.db import connection, models, transaction
from django.db.migrations.executor import MigrationExecutor

# A session is a credential, and a worker's row is true only while the worker runs.
LEFT_OUT = {"sessions.session", "jobs.worker"}


@contextmanager
def snapshot() -> Iterator[None]:
    """One unchanging view of the database, which holds up no writer."""
    sqlite = connection.vendor == "sqlite"
    with connection.cursor() as cursor:
        cursor.execute("BEGIN DEFERRED" if sqlite else "BEGIN ISOLATION LEVEL REPEATABLE READ")
        try:
            yield
        finally:
            cursor.execute("ROLLBACK")


def applied_migrations() -> list[tuple[str, str]]:
    loader = MigrationExecutor(connection).loader
    return sorted(set(loader.applied_migrations) & set(loader.graph.nodes))


def dump(migrations: list[tuple[str, str]]) -> Iterator[tuple[str, Iterator[bytes]]]:
    """Each table's name and lines of JSON: first its columns, then its rows."""
    apps = MigrationExecutor(connection).loader.project_state(migrations).apps
    for model in _models(apps):
        yield model._meta.label_lower, _lines(model)


def migrate_to(migrations: list[tuple[str, str]]) -> Apps:
    executor = MigrationExecutor(connection)
    if not set(migrations) <= set(executor.loader.graph.nodes):
        raise CommandError("The backup was made by a later version of cmweb. Upgrade first.")
    if not set(applied_migrations()) <= set(migrations):
        raise CommandError("The backup is from an earlier version. Restore it to a new database.")
    graph = executor.loader.graph
    parents = {parent.key for each in migrations for parent in graph.node_map[each].parents}
    executor.migrate([each for each in migrations if each not in parents])
    return executor.loader.project_state(migrations).apps


@transaction.atomic
def load(apps: Apps, tables: Iterable[tuple[str, Iterator[bytes]]]) -> None:
    quote = connection.ops.quote_name
    with connection.cursor() as cursor:
        for label, lines in tables:
            model = apps.get_model(label)
            table = quote(model._meta.db_table)
            if model._base_manager.exists():  # Rows that a migration made.
                cursor.execute(f"DELETE FROM {table}")
            fields = [model._meta.get_field(name) for name in json.loads(next(lines))]
            columns = ", ".join(quote(field.column) for field in fields)
            insert = f"INSERT INTO {table} ({columns}) VALUES ({', '.join(['%s'] * len(fields))})"
            while batch := list(islice(lines, 1000)):
                rows = [list(map(_to_database, fields, json.loads(line))) for line in batch]
                cursor.executemany(insert, rows)
        for statement in connection.ops.sequence_reset_sql(no_style(), _models(apps)):
            cursor.execute(statement)


def _models(apps: Apps) -> list[type[models.Model]]:
    every = apps.get_models(include_auto_created=True)
    return [m for m in every if not m._meta.proxy and m._meta.label_lower not in LEFT_OUT]


def _lines(model: type[models.Model]) -> Iterator[bytes]:
    names = [field.attname for field in model._meta.fields]
    yield json.dumps(names).encode() + b"\n"
    for row in model._base_manager.order_by("pk").values_list(*names).iterator():
        yield json.dumps(row, default=_to_text).encode() + b"\n"


def _to_text(value: Any) -> str:
    return base64.b64encode(value).decode() if isinstance(value, bytes | memoryview) else str(value)


def _to_database(field: "models.Field[Any, Any]", value: Any) -> Any:
    return None if value is None else field.get_db_prep_save(field.to_python(value), connection)
