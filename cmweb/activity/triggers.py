"""Database triggers that keep the log append-only, whatever code or person holds the connection.

SQLite drops a table's triggers when a migration rebuilds it: such a migration must call `protect`.
"""

from django.db.backends.base.base import BaseDatabaseWrapper

TABLE = "activity_entry"
REFUSAL = "'The activity log is append-only'"
CONTENT = ("id", "at", "actor_id", "actor", "action", "series_id", "subject", "details_json")
OLD, NEW = (", ".join(f'{row}."{column}"' for column in CONTENT) for row in ("OLD", "NEW"))
ABORT = f"BEGIN SELECT RAISE(ABORT, {REFUSAL}); END"
RAISE = "EXECUTE FUNCTION activity_refuse()"

TRIGGERS = {
    "sqlite": {
        "activity_no_delete": f"BEFORE DELETE ON {TABLE} {ABORT}",
        # OR REPLACE deletes the row in its way without firing the trigger above.
        "activity_no_update": f"""BEFORE UPDATE ON {TABLE}
            WHEN OLD.number IS NOT NULL OR ({OLD}) IS NOT ({NEW})
            OR EXISTS (SELECT 1 FROM {TABLE} WHERE number = NEW.number) {ABORT}""",
        "activity_no_replace": f"""BEFORE INSERT ON {TABLE}
            WHEN EXISTS (SELECT 1 FROM {TABLE} WHERE id = NEW.id OR number = NEW.number) {ABORT}""",
    },
    "postgresql": {
        "activity_no_delete": f"BEFORE DELETE OR TRUNCATE ON {TABLE} {RAISE}",
        "activity_no_update": f"""BEFORE UPDATE ON {TABLE} FOR EACH ROW
            WHEN (OLD.number IS NOT NULL OR ({OLD}) IS DISTINCT FROM ({NEW})) {RAISE}""",
    },
}
IN_FORCE = {
    "sqlite": f"SELECT name FROM sqlite_master WHERE type = 'trigger' AND tbl_name = '{TABLE}'",
    "postgresql": f"""SELECT tgname FROM pg_trigger
        WHERE tgrelid = '{TABLE}'::regclass AND tgenabled IN ('O', 'A')""",
}


def protect(connection: BaseDatabaseWrapper) -> None:
    with connection.cursor() as cursor:
        if connection.vendor == "postgresql":
            cursor.execute(
                f"""CREATE OR REPLACE FUNCTION activity_refuse() RETURNS trigger LANGUAGE plpgsql
                AS $$ BEGIN RAISE {REFUSAL} USING ERRCODE = 'restrict_violation'; END $$"""
            )
        for name in missing_triggers(connection):
            cursor.execute(f"CREATE TRIGGER {name} {TRIGGERS[connection.vendor][name]}")


def missing_triggers(connection: BaseDatabaseWrapper) -> set[str]:
    with connection.cursor() as cursor:
        cursor.execute(IN_FORCE[connection.vendor])
        return TRIGGERS[connection.vendor].keys() - {name for (name,) in cursor.fetchall()}
