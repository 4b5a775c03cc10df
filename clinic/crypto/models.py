from django.db import models


class WrappedKey(models.Model):
    """A working key, encrypted with the master key."""

    purpose = models.CharField(max_length=20, primary_key=True)
    wrapped = models.BinaryField()
    rewrapped = models.BinaryField(default=b"")  # with the next master key, during a rotation

    def __str__(self) -> str:
        return self.purpose
