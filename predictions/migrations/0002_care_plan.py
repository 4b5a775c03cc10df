import django.db.models.deletion
from django.apps.registry import Apps
from django.db import migrations, models


def request_rebuild(apps: Apps, schema_editor: object) -> None:
    """The new rules run after all migrations, since they need today's models."""
    if apps.get_model("patients", "Patient").objects.exists():
        apps.get_model("predictions", "PendingRebuild").objects.create()


class Migration(migrations.Migration):
    dependencies = [
        ("accounts", "0002_care_plan"),
        ("patients", "0002_care_plan"),
        ("predictions", "0001_initial"),
    ]

    operations = [
        migrations.CreateModel(
            name="PendingRebuild",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("last_patient_id", models.BigIntegerField(default=0)),
            ],
        ),
        migrations.RemoveField(
            model_name="workitem",
            name="detail",
        ),
        migrations.AddField(
            model_name="call",
            name="expected_on",
            field=models.DateField(null=True),
        ),
        migrations.AddField(
            model_name="call",
            name="facility",
            field=models.ForeignKey(
                db_index=False,
                null=True,
                on_delete=django.db.models.deletion.PROTECT,
                related_name="+",
                to="accounts.facility",
            ),
        ),
        migrations.AddField(
            model_name="review",
            name="recheck_on",
            field=models.DateField(null=True),
        ),
        migrations.AddField(
            model_name="workitem",
            name="evidence",
            field=models.TextField(default="[]"),
        ),
        migrations.AddField(
            model_name="workitem",
            name="expected_on",
            field=models.DateField(null=True),
        ),
        migrations.AddField(
            model_name="workitem",
            name="seen_at",
            field=models.ForeignKey(
                db_index=False,
                null=True,
                on_delete=django.db.models.deletion.CASCADE,
                related_name="+",
                to="accounts.facility",
            ),
        ),
        migrations.AddField(
            model_name="workitem",
            name="urgency",
            field=models.CharField(default="routine", max_length=9),
        ),
        migrations.AddField(
            model_name="workitem",
            name="urgent_until",
            field=models.DateField(null=True),
        ),
        migrations.AlterField(
            model_name="workitem",
            name="kind",
            field=models.CharField(
                choices=[
                    ("danger", "Danger alert"),
                    ("referred", "Referred to hospital"),
                    ("refused", "Refused urgent care"),
                    ("returned", "Back after a referral or refusal"),
                    ("request", "Sent by a nurse"),
                    ("high_pressure", "High blood pressure"),
                    ("low_pressure", "Very low blood pressure"),
                    ("uncontrolled", "Diabetes out of control"),
                    ("diagnosis", "Diagnosis to review"),
                    ("flag", "Flag to review"),
                    ("result", "Result to review"),
                    ("score_pending", "Waiting for a score"),
                    ("score_failed", "Score failed"),
                    ("says_diagnosed", "Reports known diabetes"),
                    ("book", "Test to book"),
                    ("test", "Test due"),
                    ("tell", "Not yet told"),
                    ("care", "Not yet in care"),
                    ("pressure", "Pressure recheck"),
                    ("follow_up", "Follow-up visit"),
                    ("postnatal", "Test after a birth"),
                    ("rescreen", "Rescreen due"),
                ],
                max_length=14,
            ),
        ),
        migrations.AlterField(
            model_name="workitem",
            name="rank",
            field=models.PositiveSmallIntegerField(),
        ),
        migrations.AlterField(
            model_name="workitem",
            name="lane",
            field=models.CharField(
                blank=True,
                choices=[("doctor", "Doctor"), ("refer", "Refer"), ("book", "Book"), ("tests", "Tests")],
                max_length=6,
            ),
        ),
        migrations.AddIndex(
            model_name="workitem",
            index=models.Index(
                condition=models.Q(("expected_on__isnull", False)),
                fields=["facility", "expected_on", "id"],
                name="work_expected",
            ),
        ),
        migrations.RunPython(request_rebuild),
    ]
