"""Tables that `refresh` keeps and `diascreen rebuild` reproduces. Lists and dashboards read only these."""

from django.db import models
from django.utils.translation import gettext_lazy as _

from clinic.accounts.models import Facility
from patients.models import Patient
from predictions.models.decisions import Call


class WorkItem(models.Model):
    """One action of a patient's care plan, as the lists read it."""

    class Kind(models.TextChoices):
        DANGER = "danger", _("Danger alert")
        REFERRED = "referred", _("Referred to hospital")
        REFUSED = "refused", _("Refused urgent care")
        RETURNED = "returned", _("Back after a referral or refusal")
        REQUEST = "request", _("Sent by a nurse")
        HIGH_PRESSURE = "high_pressure", _("High blood pressure")
        LOW_PRESSURE = "low_pressure", _("Very low blood pressure")
        UNCONTROLLED = "uncontrolled", _("Diabetes out of control")
        DIAGNOSIS = "diagnosis", _("Diagnosis to review")
        FLAG = "flag", _("Flag to review")
        RESULT = "result", _("Result to review")
        SCORE_PENDING = "score_pending", _("Waiting for a score")
        SCORE_FAILED = "score_failed", _("Score failed")
        SAYS_DIAGNOSED = "says_diagnosed", _("Reports known diabetes")
        BOOK = "book", _("Test to book")
        TEST = "test", _("Test due")
        TELL = "tell", _("Not yet told")
        CARE = "care", _("Not yet in care")
        PRESSURE = "pressure", _("Pressure recheck")
        FOLLOW_UP = "follow_up", _("Follow-up visit")
        POSTNATAL = "postnatal", _("Test after a birth")
        RESCREEN = "rescreen", _("Rescreen due")

    class Lane(models.TextChoices):
        """The part of Today that shows an item."""

        DOCTOR = "doctor"
        REFER = "refer"
        BOOK = "book"
        TESTS = "tests"

    DERIVED = True

    patient = models.ForeignKey(Patient, models.CASCADE, related_name="+")
    facility = models.ForeignKey(Facility, models.CASCADE, related_name="+", db_index=False)  # the patient's own
    seen_at = models.ForeignKey(Facility, models.CASCADE, null=True, related_name="+", db_index=False)  # if another
    kind = models.CharField(max_length=14, choices=Kind)
    target = models.UUIDField(null=True)  # the visit, result, order or diagnosis
    evidence = models.TextField(default="[]")  # JSON codes and values: no identity and no probability
    risk = models.FloatField(null=True)
    urgency = models.CharField(max_length=9, default="routine")
    urgent_until = models.DateField(null=True)
    rank = models.PositiveSmallIntegerField()  # a `Priority`
    since = models.DateTimeField()
    due = models.DateField()
    lane = models.CharField(max_length=6, choices=Lane, blank=True)
    recall_on = models.DateField(null=True)
    call_on = models.DateField(null=True)
    expected_on = models.DateField(null=True)
    last_call = models.CharField(max_length=10, choices=Call.Outcome, blank=True)
    last_call_on = models.DateField(null=True)

    class Meta:
        indexes = [
            models.Index(fields=["facility", "lane", "rank", "since", "id"], name="work_today"),
            models.Index(fields=["facility", "lane", "due", "id"], name="work_tests"),
            models.Index(fields=["facility", "rank", "recall_on", "id"], name="work_recall"),
            models.Index(fields=["facility", "kind", "rank", "recall_on", "id"], name="work_recall_kind"),
            models.Index(fields=["facility", "rank", "call_on", "id"], name="work_calls"),
            models.Index(
                fields=["facility", "expected_on", "id"],
                name="work_expected",
                condition=models.Q(expected_on__isnull=False),
            ),
        ]

    def __str__(self) -> str:
        return self.kind


class PendingRebuild(models.Model):
    """A migration adds a row when the derived tables must be rebuilt. It holds the progress, for resuming."""

    last_patient_id = models.BigIntegerField(default=0)

    def __str__(self) -> str:
        return str(self.last_patient_id)


class Tally(models.Model):
    """What one patient adds to the monthly counts, so that a change can take it out again."""

    DERIVED = True

    patient = models.OneToOneField(Patient, models.CASCADE, primary_key=True, related_name="+")
    cells = models.JSONField()  # [[facility, month, site, sex, age band], {count: value}]

    def __str__(self) -> str:
        return str(self.patient_id)


class MonthlyCount(models.Model):
    CELL = ("facility_id", "month", "site_id", "sex", "age_band")

    facility = models.ForeignKey(Facility, models.CASCADE, related_name="+", db_index=False)
    month = models.DateField()
    site_id = models.BigIntegerField()  # 0 is the clinic itself
    sex = models.CharField(max_length=6)
    age_band = models.CharField(max_length=8)
    # People seen in the month, each once.
    new = models.IntegerField(default=0)
    repeat = models.IntegerField(default=0)
    # Episodes that began in the month, and what has come of them since.
    screened = models.IntegerField(default=0)
    low = models.IntegerField(default=0)
    medium = models.IntegerField(default=0)
    flagged = models.IntegerField(default=0)
    tested = models.IntegerField(default=0)
    decided = models.IntegerField(default=0)
    diagnosed = models.IntegerField(default=0)
    told = models.IntegerField(default=0)
    in_care = models.IntegerField(default=0)
    days_to_test = models.IntegerField(default=0)
    tested_in_a_week = models.IntegerField(default=0)
    tests = models.IntegerField(default=0)  # these two count the unflagged too
    cases = models.IntegerField(default=0)

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["month", "facility", "site_id", "sex", "age_band"], name="one_count_a_cell")
        ]

    def __str__(self) -> str:
        return f"{self.month:%Y-%m}"


COUNTS = tuple(
    field.name
    for field in MonthlyCount._meta.fields
    if not field.primary_key and field.attname not in MonthlyCount.CELL
)
