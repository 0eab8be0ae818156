import django.utils.timezone
from django.db import migrations, models


class Migration(migrations.Migration):
    initial = True

    dependencies = []

    operations = [
        migrations.CreateModel(
            name="Entry",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("at", models.DateTimeField(db_index=True, default=django.utils.timezone.now)),
                ("actor_id", models.BigIntegerField(db_index=True, null=True)),
                ("actor", models.TextField(blank=True)),
                ("action", models.CharField(db_index=True, max_length=80)),
                ("series_id", models.BigIntegerField(db_index=True, null=True)),
                ("subject", models.CharField(blank=True, db_index=True, max_length=120)),
                ("details_json", models.TextField(default="{}")),
                ("number", models.BigIntegerField(null=True, unique=True)),
                ("hash", models.CharField(blank=True, max_length=64)),
            ],
            options={
                "verbose_name_plural": "entries",
            },
        ),
    ]
