"""The search index: keyed hashes, so that it can be queried but not read."""

from django.db import models

from patients.models.patient import Patient


class SearchTerm(models.Model):
    DERIVED = True

    pk = models.CompositePrimaryKey("term", "facility", "patient_id")
    term = models.BigIntegerField()
    facility = models.BigIntegerField()  # or a small clinic would wade through a large one's namesakes
    patient = models.ForeignKey(Patient, models.CASCADE, related_name="+")

    def __str__(self) -> str:
        return str(self.term)


class WordKey(models.Model):
    """Leads from a beginning or a misspelling to a word. Kept once for each distinct word, not for each patient."""

    pk = models.CompositePrimaryKey("key", "word")
    key = models.BigIntegerField()
    word = models.BigIntegerField(db_index=True)

    def __str__(self) -> str:
        return str(self.key)
