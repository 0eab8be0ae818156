"""The database itself refuses a signature that does not fit its submission, and any edit of one.

SQLite drops a table's triggers when a migration rebuilds it: such a migration must remake them.
"""

from django.db import migrations
from django.db.backends.base.schema import BaseDatabaseSchemaEditor

FITS = """EXISTS (
    SELECT 1 FROM reviews_submission AS submission
    WHERE submission.id = NEW.submission_id
    AND submission.fingerprint = NEW.fingerprint AND submission.binding = NEW.binding
    AND submission.submitted_by_id <> NEW.signer_id
    AND NOT EXISTS (
        SELECT 1 FROM plans_plan AS plan
        JOIN extracts_extract AS upload ON upload.id = plan.extract_id
        WHERE plan.id = submission.plan_id AND upload.uploaded_by_id = NEW.signer_id
    )
    AND NOT EXISTS (
        SELECT 1 FROM plans_revision AS revision
        WHERE revision.id = submission.revision_id AND revision.author_id = NEW.signer_id
    )
)"""
UNFIT = "'A signature must match its submission and be independent of it'"
FINAL = "'A signature cannot be changed'"

STATEMENTS = {
    "sqlite": [
        f"""CREATE TRIGGER signature_fits BEFORE INSERT ON reviews_signature
        WHEN NOT {FITS} BEGIN SELECT RAISE(ABORT, {UNFIT}); END""",
        f"""CREATE TRIGGER signature_is_final BEFORE UPDATE ON reviews_signature
        BEGIN SELECT RAISE(ABORT, {FINAL}); END""",
    ],
    "postgresql": [
        f"""CREATE FUNCTION guard_signature() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN
            IF TG_OP = 'UPDATE' THEN RAISE {FINAL} USING ERRCODE = 'check_violation'; END IF;
            IF NOT {FITS} THEN RAISE {UNFIT} USING ERRCODE = 'check_violation'; END IF;
            RETURN NEW;
        END $$""",
        """CREATE TRIGGER guard_signature BEFORE INSERT OR UPDATE ON reviews_signature
        FOR EACH ROW EXECUTE FUNCTION guard_signature()""",
    ],
}


def add_triggers(apps: object, editor: BaseDatabaseSchemaEditor) -> None:
    for statement in STATEMENTS[editor.connection.vendor]:
        editor.execute(statement)


class Migration(migrations.Migration):
    dependencies = [("reviews", "0001_initial")]
    operations = [migrations.RunPython(add_triggers)]
