from django.db import migrations, models


class Migration(migrations.Migration):
    initial = True

    dependencies = []

    operations = [
        migrations.CreateModel(
            name="WrappedKey",
            fields=[
                ("purpose", models.CharField(max_length=20, primary_key=True, serialize=False)),
                ("wrapped", models.BinaryField()),
                ("rewrapped", models.BinaryField(default=b"")),
            ],
        ),
    ]
