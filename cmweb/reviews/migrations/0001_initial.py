import django.db.models.deletion
from django.conf import settings
from django.db import migrations, models


class Migration(migrations.Migration):
    initial = True

    dependencies = [
        ("plans", "0001_initial"),
        migrations.swappable_dependency(settings.AUTH_USER_MODEL),
    ]

    operations = [
        migrations.CreateModel(
            name="Submission",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("round", models.PositiveIntegerField()),
                (
                    "state",
                    models.CharField(
                        choices=[
                            ("in_review", "In Review"),
                            ("returned", "Returned"),
                            ("recalled", "Recalled"),
                            ("rejected", "Rejected"),
                            ("signed", "Signed"),
                            ("ready", "Ready"),
                            ("declined", "Declined"),
                            ("released", "Released"),
                            ("withdrawn", "Withdrawn"),
                        ],
                        default="in_review",
                        max_length=20,
                    ),
                ),
                ("state_since", models.DateTimeField(auto_now_add=True)),
                ("fingerprint", models.CharField(max_length=64)),
                ("policy", models.JSONField()),
                ("run_settings", models.JSONField()),
                (
                    "plan",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="submissions",
                        to="plans.plan",
                    ),
                ),
                (
                    "revision",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to="plans.revision",
                    ),
                ),
                (
                    "submitted_by",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
            ],
        ),
    ]
