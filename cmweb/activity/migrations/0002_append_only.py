from django.db import migrations

from cmweb.activity.triggers import protect


class Migration(migrations.Migration):
    dependencies = [("activity", "0001_initial")]
    operations = [migrations.RunPython(lambda apps, editor: protect(editor.connection))]
