from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("accounts", "0001_initial"),
    ]

    operations = [
        migrations.AddField(
            model_name="facility",
            name="nurses_act_on_alerts",
            field=models.BooleanField(
                default=False,
                help_text="Flags, results and diagnoses still wait for a doctor.",
                verbose_name="No doctor on site: nurses record the action on a danger alert",
            ),
        ),
    ]
