"""Invented people. Their numbers come from simple formulas and describe no real population."""

import math
from dataclasses import dataclass
from datetime import date, timedelta
from random import Random

from patients.clinical.catalogue import MEASURES
from patients.clinical.measure import Value
from patients.clinical.parsing import parse
from patients.models import Patient
from patients.services.registration import estimated_birth_date

_GIVEN_NAMES = {
    "female": """
        Ada Amina Ngozi Fatima Grace Blessing Chioma Halima Esther Zainab Funmi Maryam Ruth Aisha Kemi Joy
        Nkechi Rahma Yetunde Abena Wanjiru Thandi Priya Rosa Leila Salma Efua Naomi Hadiza Ifeoma
    """,
    "male": """
        Emeka Musa Tunde Ibrahim John Chidi Samuel Yusuf Kofi Daniel Segun Umar Peter Obinna Kwame Sani Juma
        Sipho Ravi Mateo Karim Femi Isaac Bashir Uche Moses Kamau Anwar Gideon Tariq
    """,
}
_FAMILY_NAMES = """
        Okafor Bello Adeyemi Eze Mohammed Okoro Balogun Abubakar Mensah Nwosu Danjuma Ojo Suleiman Igwe
        Afolabi Garba Boateng Chukwu Lawal Etim Otieno Dlamini Rahman Sharma Garcia Haddad Diallo Kamara Banda
        Tesfaye Mwangi Ndlovu Hossain Yakubu Akpan Ogunleye Onuoha Usman Asante Phiri Sesay Toure Nkosi
        Odhiambo Silva Patel Idris Bassey
    """
_VILLAGES = ("Riverside", "Old Market", "Hilltop", "Palm Grove", "Station Road", "New Layout")


@dataclass
class Person:
    patient: Patient
    body: dict[str, str]
    fasting_glucose: float  # the truth, in mmol/L


def typed(**texts: str) -> dict[str, Value]:
    """Values as a nurse would type them, in each measure's first unit unless they name another."""
    read = {
        key: parse(MEASURES[key], text, next((u.code for u in MEASURES[key].units), None))
        for key, text in texts.items()
    }
    return {key: value for key, value in read.items() if value is not None}


def fictional_phone(dice: Random) -> str:
    return f"+44 7700 900{dice.randrange(1000):03d}"  # a range kept for fiction


def invent(dice: Random, today: date) -> Person:
    sex = dice.choice(("female", "female", "female", "male", "male"))
    age, bmi = round(dice.triangular(18, 82, 34)), max(17, dice.lognormvariate(math.log(25), 0.17))
    height = round(dice.gauss(160 if sex == "female" else 171, 6))
    systolic = round(dice.gauss(95 + 0.35 * age + 0.45 * bmi, 12))
    family = dice.random() < 0.25
    log_odds = -2.75 + 0.04 * (age - 45) + 0.13 * (bmi - 25) + 0.8 * family
    has_diabetes = dice.random() < 1 / (1 + math.exp(-log_odds))
    is_estimate = dice.random() < 0.3
    patient = Patient(
        name=" ".join([*dice.sample(_GIVEN_NAMES[sex].split(), 2), dice.choice(_FAMILY_NAMES.split())]),
        sex=sex,
        birth_date=estimated_birth_date(age, today) + timedelta(days=0 if is_estimate else dice.randint(-170, 170)),
        birth_date_estimated=is_estimate,
        phone=fictional_phone(dice) if dice.random() < 0.85 else "",
        village=dice.choice(_VILLAGES),
        consent_to_call=dice.random() < 0.95,
    )
    answers = {
        "family_diabetes": family,
        "hypertension": systolic > 138 and dice.random() < 0.5,
        "physically_active": dice.random() < 0.6,
    }
    body = {
        "height": str(height),
        "weight": f"{bmi * (height / 100) ** 2:.1f}",
        "waist": f"{max(58, dice.gauss(22 + 2.5 * bmi, 5)):.0f}",
        "systolic": str(systolic),
        "diastolic": f"{min(systolic - 25, dice.gauss(28 + 0.39 * systolic, 6)):.0f}",
        "pulse": f"{dice.gauss(75, 8):.0f}",
    } | {key: "yes" if answer else "no" for key, answer in answers.items()}
    glucose = (
        6.6 + dice.lognormvariate(0.4, 0.6)
        if has_diabetes
        else dice.gauss(4.9 + 0.008 * (age - 40) + 0.025 * (bmi - 25), 0.42)
    )
    return Person(patient, body, min(max(glucose, 4.3), 12.5))
