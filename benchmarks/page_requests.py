"""The pages that are timed in a small clinic and a large one.

Each is who asks, and a function of a sample patient and a `random.Random` that gives the method, the path and the form.
"""

from datetime import UTC, datetime, timedelta

PAST, START = (datetime.now(UTC).date() - timedelta(days=days) for days in (400, 1500))


def get(path):
    return lambda patient, _random: ("GET", path.format(p=patient, past=PAST, start=START), None)


def search(text):
    return lambda patient, _random: ("POST", "/patients/", {"q": text(patient)})


def vitals(patient, random):
    form = {"height": random.randint(155, 185), "weight": random.randint(55, 100), "waist": random.randint(70, 115)}
    form |= {"systolic": random.randint(105, 165), "diastolic": random.randint(60, 95)}
    form |= {"glucose": random.randint(42, 80) / 10, "glucose_timing": "fasting"}
    return "POST", f"/patients/{patient.uuid}/vitals/", form


def registration(names):
    """With the form's warning of likely duplicates, where there are any."""
    return lambda _patient, random: (
        "POST",
        "/patients/new/",
        {"name": names.draw(), "sex": "female", "age": random.randint(20, 80), "phone": names.phone()},
    )


SEARCHES = {
    "whole name": search(lambda p: p.name),
    "family name": search(lambda p: p.name.split()[-1]),
    "three letters": search(lambda p: p.name[:3]),
    "half typed": search(lambda p: p.name[: len(p.name.split()[0]) + 3]),
    "the start of each word": search(lambda p: " ".join(word[:3] for word in p.name.split())),
    "misspelt": search(lambda p: p.name[:-1] + "q"),
    "the commonest name": search(lambda _: "Mohammed Bello"),
    "number": search(lambda p: p.number),
    "phone": search(lambda p: p.phone or "5550100"),
}
READS = {
    **{f"Search: {name}": ("nurse", request) for name, request in SEARCHES.items()},
    "Search: from a small facility": ("specialist", SEARCHES["three letters"]),
    "Chart": ("doctor", get("/patients/{p.uuid}/")),
    "Chart: a visit": ("doctor", get("/visits/{p.visit}/")),
    "Chart: review": ("doctor", get("/patients/{p.uuid}/review/")),
    "Chart: history": ("doctor", get("/patients/{p.uuid}/history/")),
    "Chart: vitals form": ("nurse", get("/patients/{p.uuid}/vitals/")),
    "Chart: report": ("doctor", get("/patients/{p.uuid}/report/")),
    "Chart: slip": ("nurse", get("/patients/{p.uuid}/slip/")),
    "Today: nurse": ("nurse", get("/")),
    "Today: doctor": ("doctor", get("/")),
    "Today: poll": ("nurse", get("/waiting/")),
    "Today: all tests to take": ("nurse", get("/waiting/tests/")),
    "Today: a small facility": ("specialist", get("/")),
    "Today: entries by day": ("nurse", get("/outreach/entries/")),
    "Recall": ("nurse", get("/recall/")),
    "Recall: by reason": ("nurse", get("/recall/?kind=rescreen&until={past}")),
    "Recall: high risk": ("nurse", get("/recall/?flagged_only=on")),
    "Duplicates": ("doctor", get("/patients/duplicates/")),
    "Duplicates: a small facility": ("specialist", get("/patients/duplicates/")),
    "Dashboard": ("doctor", get("/dashboard/")),
    "Dashboard: four years by site": ("admin", get("/dashboard/?start={start:%Y-%m}&by=site_id")),
    "Dashboard: monthly return": ("doctor", get("/dashboard/return/")),
    "Audit": ("admin", get("/audit/")),
    "Audit: by patient": ("admin", get("/audit/?patient={p.uuid}")),
    "Audit: by action and date": ("admin", get("/audit/?what=visit.recorded&until={past}")),
    "Audit: who opened a chart": ("doctor", get("/patients/{p.uuid}/readers/")),
    "Admin: system": ("admin", get("/system/")),
    "Admin: models": ("admin", get("/models/")),
    "Admin: users": ("admin", get("/users/")),
}
