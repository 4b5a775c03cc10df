import uuid

import django.contrib.auth.validators
import django.core.validators
import django.db.models.deletion
import django.utils.timezone
from django.conf import settings
from django.db import migrations, models

import clinic.crypto.fields


class Migration(migrations.Migration):
    initial = True

    dependencies = []

    operations = [
        migrations.CreateModel(
            name="Facility",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("uuid", models.UUIDField(default=uuid.uuid4, editable=False, unique=True)),
                ("name", models.CharField(max_length=100, unique=True, verbose_name="Facility name")),
                ("time_zone", models.CharField(default="UTC", max_length=64, verbose_name="Time zone")),
                (
                    "glucose_unit",
                    models.CharField(
                        choices=[("mmol/L", "mmol/L"), ("mg/dL", "mg/dL")],
                        default="mmol/L",
                        max_length=10,
                        verbose_name="Glucose and cholesterol in",
                    ),
                ),
                (
                    "hba1c_unit",
                    models.CharField(
                        choices=[("%", "%"), ("mmol/mol", "mmol/mol")],
                        default="%",
                        max_length=10,
                        verbose_name="HbA1c in",
                    ),
                ),
                (
                    "body_units",
                    models.CharField(
                        choices=[("metric", "cm and kg"), ("imperial", "inches and pounds")],
                        default="metric",
                        max_length=10,
                        verbose_name="Height and weight in",
                    ),
                ),
                (
                    "criteria",
                    models.CharField(
                        choices=[("ada", "ADA"), ("who", "WHO")],
                        default="ada",
                        max_length=3,
                        verbose_name="Diagnostic criteria",
                    ),
                ),
                (
                    "meter_may_diagnose",
                    models.BooleanField(
                        default=False,
                        help_text="For clinics with no laboratory in reach. The meter must be calibrated to plasma.",
                        verbose_name="A meter reading may count towards a diagnosis",
                    ),
                ),
                (
                    "standing_order",
                    models.BooleanField(
                        default=False,
                        help_text="For flagged patients. The flag still waits for a doctor's decision.",
                        verbose_name="Standing order: nurses book the confirmatory test",
                    ),
                ),
                (
                    "random_check_percent",
                    models.PositiveSmallIntegerField(
                        default=5,
                        help_text="They are offered the confirmatory test. At 0 you cannot learn how many cases the model misses.",
                        validators=[django.core.validators.MaxValueValidator(100)],
                        verbose_name="Random check, % of people not flagged",
                    ),
                ),
                ("alert_limits", models.JSONField(blank=True, default=dict)),
            ],
            options={
                "ordering": ["name"],
            },
        ),
        migrations.CreateModel(
            name="User",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("password", models.CharField(max_length=128, verbose_name="password")),
                ("last_login", models.DateTimeField(blank=True, null=True, verbose_name="last login")),
                ("uuid", models.UUIDField(default=uuid.uuid4, editable=False, unique=True)),
                (
                    "username",
                    models.CharField(
                        max_length=60,
                        unique=True,
                        validators=[django.contrib.auth.validators.UnicodeUsernameValidator()],
                        verbose_name="User name",
                    ),
                ),
                ("full_name", models.CharField(max_length=100, verbose_name="Full name")),
                ("roles", models.JSONField(default=list)),
                ("is_active", models.BooleanField(default=True, verbose_name="May sign in")),
                ("must_change_password", models.BooleanField(default=False)),
                ("is_command_line", models.BooleanField(default=False)),
                (
                    "facility",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="users",
                        to="accounts.facility",
                        verbose_name="Facility",
                    ),
                ),
                ("authenticator_secret", clinic.crypto.fields.EncryptedText(blank=True)),
                ("code_drift", models.IntegerField(default=0)),
                ("code_step", models.BigIntegerField(default=0)),
                ("recovery_codes", models.JSONField(blank=True, default=list)),
            ],
            options={
                "ordering": ["username"],
            },
        ),
        migrations.CreateModel(
            name="SignIn",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("uuid", models.UUIDField(default=uuid.uuid4, editable=False, unique=True)),
                ("started_at", models.DateTimeField(default=django.utils.timezone.now)),
                ("password_at", models.DateTimeField(default=django.utils.timezone.now)),
                ("locks_at", models.DateTimeField()),
                ("address", models.CharField(blank=True, max_length=45)),
                ("browser", models.CharField(blank=True, max_length=40)),
                (
                    "user",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="sign_ins",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
            ],
        ),
    ]
