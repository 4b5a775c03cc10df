"""Backups: the whole clinic in one file, encrypted to a recovery key that only paper holds."""
