import django.db.models.deletion
import django.utils.timezone
from django.conf import settings
from django.db import migrations, models


class Migration(migrations.Migration):
    initial = True

    dependencies = [
        migrations.swappable_dependency(settings.AUTH_USER_MODEL),
    ]

    operations = [
        migrations.CreateModel(
            name="Seal",
            fields=[
                ("number", models.BigIntegerField(primary_key=True, serialize=False)),
                ("at", models.DateTimeField()),
                ("runs", models.JSONField()),
                ("content", models.CharField(max_length=64)),
                ("chain", models.CharField(max_length=64)),
            ],
        ),
        migrations.CreateModel(
            name="Verification",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("at", models.DateTimeField(default=django.utils.timezone.now)),
                ("seconds", models.FloatField(default=0)),
                ("rows", models.BigIntegerField(default=0)),
                ("events", models.BigIntegerField(default=0)),
                ("seal", models.CharField(blank=True, max_length=90)),
                ("tail_checked", models.BooleanField(default=False)),
                ("problems", models.BigIntegerField(default=0)),
                ("findings", models.JSONField(default=list)),
            ],
        ),
        migrations.CreateModel(
            name="Event",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("at", models.DateTimeField()),
                ("action", models.CharField(max_length=50)),
                ("patient", models.UUIDField(null=True)),
                ("table", models.CharField(blank=True, max_length=60)),
                ("row", models.UUIDField(null=True)),
                ("row_pk", models.BigIntegerField(null=True)),
                ("digest", models.CharField(blank=True, max_length=80)),
                ("detail", models.JSONField(default=dict)),
                ("nonce", models.IntegerField()),
                ("mac", models.CharField(max_length=64)),
                ("seal", models.BigIntegerField(null=True)),
                (
                    "actor",
                    models.ForeignKey(
                        db_index=False,
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
            ],
            options={
                "indexes": [
                    models.Index(fields=["at", "id"], name="event_at"),
                    models.Index(fields=["action", "at", "id"], name="event_action"),
                    models.Index(fields=["actor", "at", "id"], name="event_actor"),
                    models.Index(fields=["actor", "action", "at", "id"], name="event_actor_action"),
                    models.Index(fields=["patient", "at"], name="event_patient"),
                    models.Index(fields=["table", "row_pk"], name="event_row"),
                    models.Index(fields=["seal", "id"], name="event_seal"),
                ],
            },
        ),
    ]
