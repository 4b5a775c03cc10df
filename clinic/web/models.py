from django.db import models
from django.utils import timezone


class Submission(models.Model):
    """A form that was carried out, so that posting it twice does it once."""

    key = models.CharField(max_length=64, primary_key=True)
    outcome = models.TextField()  # where it led
    at = models.DateTimeField(default=timezone.now, db_index=True)

    def __str__(self) -> str:
        return self.key
