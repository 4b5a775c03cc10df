"""The header of a blank register. It has no example row, which someone would one day import."""

from clinic.accounts.models import Facility
from patients.clinical.catalogue import MEASURES


def headers(facility: Facility) -> list[str]:
    def measure(key: str, label: str = "") -> str:
        return f"{label or MEASURES[key].label} ({facility.units[key]})"

    answers = ("pregnant", "known_diabetes", "family_diabetes", "hypertension", "physically_active", "thirst")
    return [
        *("Date", "Name", "Sex (M/F)", "Age", "Birth date", "Phone", "Village", "Folder number", "Clinic number"),
        *(measure("height"), measure("weight"), measure("waist"), "Blood pressure", "Pulse"),
        *(measure("glucose", "Fasting glucose"), measure("glucose", "Random glucose"), measure("hba1c")),
        *(f"{MEASURES[key].label} (Y/N)" for key in (*answers, "polyuria", "weight_loss")),
        *("Outreach site", "Note"),
    ]
