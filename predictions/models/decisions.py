"""What people, and chance, decided about a patient."""

from django.db import models
from django.utils.translation import gettext_lazy as _

from clinic.accounts.models import Facility
from clinic.crypto.fields import EncryptedText
from patients.models import ClinicalRow, LabOrder
from predictions.models.screening import Screening


class Review(ClinicalRow):
    """With a rescreen date it closes the flags in `settles`. With an order they stay open until the next decision.

    With a recheck date it closes the blood pressure and known-diabetes actions in `settles`.
    """

    AUDITED = (
        *ClinicalRow.AUDITED,
        *("visit_origin", "screening_id", "band_seen", "override", "order_id", "rescreen_on", "settles"),
    )
    AUDITED_SINCE = {2: ("recheck_on",)}

    visit_origin = models.UUIDField(null=True)
    screening = models.ForeignKey(Screening, models.PROTECT, null=True, related_name="reviews")
    band_seen = models.CharField(max_length=6, blank=True)
    override = models.CharField(max_length=6, blank=True)  # the doctor's band, where they disagree
    reason = EncryptedText(blank=True)
    order = models.ForeignKey(LabOrder, models.PROTECT, null=True, related_name="+")
    rescreen_on = models.DateField(null=True)
    recheck_on = models.DateField(null=True)
    settles = models.JSONField(default=list)


class RandomCheck(ClinicalRow):
    """One draw for an episode that was not flagged. The chance is kept, to weight what the tests find."""

    AUDITED = (*ClinicalRow.AUDITED, "visit_origin", "date", "percent", "order_id")

    visit_origin = models.UUIDField()
    date = models.DateField()
    percent = models.PositiveSmallIntegerField()
    order = models.ForeignKey(LabOrder, models.PROTECT, null=True, related_name="+")  # none: not drawn


class Call(ClinicalRow):
    class Outcome(models.TextChoices):
        AGREED = "agreed", _("Agreed to come")
        NO_ANSWER = "no_answer", _("No answer")
        CALL_LATER = "call_later", _("Call later")
        MOVED = "moved", _("Moved away")
        DECLINED = "declined", _("Declined")
        DIED = "died", _("Died")

    AUDITED = (*ClinicalRow.AUDITED, "outcome", "date", "call_again_on")
    AUDITED_SINCE = {2: ("expected_on", "facility_id")}

    outcome = models.CharField(max_length=10, choices=Outcome)
    date = models.DateField()
    call_again_on = models.DateField()
    expected_on = models.DateField(null=True)  # the day on which the patient agreed to come
    # The patient's facility at the time: a call says nothing to the facility that they are transferred to.
    facility = models.ForeignKey(Facility, models.PROTECT, null=True, related_name="+", db_index=False)
