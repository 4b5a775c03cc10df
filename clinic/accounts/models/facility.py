from datetime import date, datetime
from uuid import uuid4
from zoneinfo import ZoneInfo

from django.core.validators import MaxValueValidator
from django.db import models
from django.utils import timezone
from django.utils.translation import gettext_lazy as _


class Facility(models.Model):
    AUDITED = (
        *("name", "time_zone", "glucose_unit", "hba1c_unit", "body_units", "criteria"),
        *("meter_may_diagnose", "standing_order", "random_check_percent", "alert_limits"),
    )
    AUDITED_SINCE = {2: ("nurses_act_on_alerts",)}

    uuid = models.UUIDField(default=uuid4, unique=True, editable=False)
    name = models.CharField(_("Facility name"), max_length=100, unique=True)
    time_zone = models.CharField(_("Time zone"), max_length=64, default="UTC")
    glucose_unit = models.CharField(
        _("Glucose and cholesterol in"), max_length=10, default="mmol/L", choices=[(u, u) for u in ("mmol/L", "mg/dL")]
    )
    hba1c_unit = models.CharField(
        _("HbA1c in"), max_length=10, default="%", choices=[(u, u) for u in ("%", "mmol/mol")]
    )
    body_units = models.CharField(
        _("Height and weight in"),
        max_length=10,
        default="metric",
        choices=[("metric", _("cm and kg")), ("imperial", _("inches and pounds"))],
    )
    criteria = models.CharField(
        _("Diagnostic criteria"), max_length=3, default="ada", choices=[("ada", "ADA"), ("who", "WHO")]
    )
    meter_may_diagnose = models.BooleanField(
        _("A meter reading may count towards a diagnosis"),
        default=False,
        help_text=_("For clinics with no laboratory in reach. The meter must be calibrated to plasma."),
    )
    standing_order = models.BooleanField(
        _("Standing order: nurses book the confirmatory test"),
        default=False,
        help_text=_("For flagged patients. The flag still waits for a doctor's decision."),
    )
    nurses_act_on_alerts = models.BooleanField(
        _("No doctor on site: nurses record the action on a danger alert"),
        default=False,
        help_text=_("Flags, results and diagnoses still wait for a doctor."),
    )
    random_check_percent = models.PositiveSmallIntegerField(
        _("Random check, % of people not flagged"),
        default=5,
        validators=[MaxValueValidator(100)],
        help_text=_("They are offered the confirmatory test. At 0 you cannot learn how many cases the model misses."),
    )
    alert_limits = models.JSONField(default=dict, blank=True)  # name -> [value, unit], where not the default

    class Meta:
        ordering = ["name"]

    def __str__(self) -> str:
        return self.name

    @property
    def zone(self) -> ZoneInfo:
        return ZoneInfo(self.time_zone)

    def date_of(self, moment: datetime) -> date:
        return moment.astimezone(self.zone).date()

    def today(self) -> date:
        return self.date_of(timezone.now())

    @property
    def units(self) -> dict[str, str]:
        """The unit that forms offer first, by measure."""
        length, mass = ("cm", "kg") if self.body_units == "metric" else ("in", "lb")
        concentrations = dict.fromkeys(("glucose", "cholesterol"), self.glucose_unit)
        return {"height": length, "waist": length, "weight": mass, "hba1c": self.hba1c_unit, **concentrations}
