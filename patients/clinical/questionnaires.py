"""The ADA risk test and FINDRISC, shown beside the model so that a doctor has a familiar second opinion."""

from bisect import bisect_right
from dataclasses import dataclass

from patients.clinical.checks import base_value, is_child, with_derived
from patients.clinical.measure import Observations

ADA_FLAG_FROM = 5
_FINDRISC_ONE_IN = {0: 100, 7: 25, 12: 6, 15: 3, 21: 2}
_FINDRISC_WAIST = {"male": (94, 102), "female": (80, 88)}


@dataclass(frozen=True)
class AdaScore:
    points: int
    unanswered: tuple[str, ...]  # each could add a point

    @property
    def raised(self) -> bool:
        return self.points >= ADA_FLAG_FROM

    @property
    def undecided(self) -> bool:
        return not self.raised and self.points + len(self.unanswered) >= ADA_FLAG_FROM


@dataclass(frozen=True)
class FindriscScore:
    points: int

    @property
    def one_in(self) -> int:
        """One in how many develop diabetes within ten years."""
        return _FINDRISC_ONE_IN[max(start for start in _FINDRISC_ONE_IN if start <= self.points)]


def ada_risk_test(observations: Observations) -> AdaScore | None:
    """None for a child, or without age and BMI."""
    known = with_derived(observations)
    age, bmi = base_value(known, "age"), base_value(known, "bmi")
    if age is None or bmi is None or is_child(known):
        return None
    points = bisect_right((40, 50, 60), age) + bisect_right((23 if known.get("asian") else 25, 30, 40), bmi)
    scoring_answers = {"family_diabetes": True, "hypertension": True, "physically_active": False}
    if known.get("sex") == "male":
        points += 1
    else:
        scoring_answers["past_gestational_diabetes"] = True
    points += sum(known.get(key) is answer for key, answer in scoring_answers.items())
    return AdaScore(points, tuple(key for key in scoring_answers if key not in known))


def findrisc(observations: Observations) -> FindriscScore | None:
    """None unless every question is answered."""
    known = with_derived(observations)
    age, bmi, waist = (base_value(known, key) for key in ("age", "bmi", "waist"))
    waist_limits = _FINDRISC_WAIST.get(str(known.get("sex")))
    if age is None or bmi is None or waist is None or waist_limits is None or is_child(known):
        return None
    answers = [
        ("pressure_medication", True, 2),
        ("physically_active", False, 2),
        ("daily_fruit_or_vegetables", False, 1),
        ("past_high_glucose", True, 5),
        ("family_diabetes", True, 5),
    ]
    if not known.get("family_diabetes"):
        answers.append(("family_diabetes_distant", True, 3))
    if any(key not in known for key, _, _ in answers):
        return None
    return FindriscScore(
        (0, 2, 3, 4)[bisect_right((45, 55, 65), age)]
        + (3 if bmi > 30 else 1 if bmi >= 25 else 0)
        + (4 if waist > waist_limits[1] else 3 if waist >= waist_limits[0] else 0)
        + sum(points for key, answer, points in answers if known[key] is answer)
    )
