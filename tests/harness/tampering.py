from contextlib import contextmanager

from django.db import connection

from cmweb.activity.triggers import TABLE, TRIGGERS, protect


@contextmanager
def unprotected_log():
    """Lifts the log's triggers for a while, as the database's owner could."""
    table = f" ON {TABLE}" if connection.vendor == "postgresql" else ""
    with connection.cursor() as cursor:
        for name in TRIGGERS[connection.vendor]:
            cursor.execute(f"DROP TRIGGER IF EXISTS {name}{table}")
    try:
        yield
    finally:
        protect(connection)
