"""One round of screening: a visit, those within 90 days of it, and what followed before the next round."""

from bisect import bisect_right
from collections import Counter, defaultdict
from dataclasses import dataclass, field
from datetime import date, timedelta

from patients.clinical.flags import Band, highest
from patients.models import CareStep, Diagnosis, LabResult, Visit
from predictions.care.state import Care, Screened
from predictions.models import RandomCheck

EPISODE_LENGTH = timedelta(days=90)
AGE_BANDS = ("0-17", "18-29", "30-44", "45-59", "60+")
_AGE_BAND_STARTS = (18, 30, 45, 60)

Cell = tuple[int, str, int, str, str]  # as MonthlyCount.CELL, with the month in ISO form


@dataclass
class Episode:
    visits: list[Screened]
    results: list[LabResult] = field(default_factory=list)  # valid ones
    diagnosis: Diagnosis | None = None  # the last
    check: RandomCheck | None = None

    @property
    def start(self) -> date:
        return self.visits[0].visit.date

    @property
    def band(self) -> Band | None:
        return highest(screened.band for screened in self.visits)

    @property
    def was_flagged(self) -> bool:
        """By the model, a rule or a doctor, even if a doctor lowered the band."""
        return any(Band.HIGH in (screened.band, screened.computed_band) for screened in self.visits)


def age_band(age: float) -> str:
    return AGE_BANDS[bisect_right(_AGE_BAND_STARTS, age)]


def episodes(care: Care) -> list[Episode]:
    """People known to have diabetes are not being screened, so their visits begin no episode."""
    found: list[Episode] = []
    for screened in care.visits:
        if screened.is_known_diabetic:
            continue
        if found and screened.visit.date - found[-1].start <= EPISODE_LENGTH:
            found[-1].visits.append(screened)
        else:
            found.append(Episode([screened]))

    def episode_on(day: date) -> Episode | None:
        return next((episode for episode in reversed(found) if episode.start <= day), None)

    for result in care.record.results:
        if result.is_valid and not care.record.was_diagnosed_by(result) and (episode := episode_on(result.date)):
            episode.results.append(result)
    for diagnosis in care.record.diagnoses:
        episode = _find_diagnosed_episode(care, diagnosis, found)
        # A normal test after the birth does not unmake a case of gestational diabetes.
        was_gestational = episode and episode.diagnosis and episode.diagnosis.kind == Diagnosis.Kind.GESTATIONAL
        if episode and (diagnosis.is_diabetes or not was_gestational):
            episode.diagnosis = diagnosis
    for episode in found:
        # By visit as well as by date, so that neither correcting the date nor voiding the visit draws again.
        origins = {screened.visit.origin for screened in episode.visits}
        drawn = (
            check
            for check in care.checks
            if check.visit_origin in origins or timedelta(0) <= check.date - episode.start <= EPISODE_LENGTH
        )
        episode.check = next(drawn, None)
    return found


def _find_diagnosed_episode(care: Care, diagnosis: Diagnosis, candidates: list[Episode]) -> Episode | None:
    """Return the episode that found `diagnosis`. One dated before its screening still belongs to that screening."""
    first = care.record.get_revisions(diagnosis)[-1]
    earlier = next((episode for episode in reversed(candidates) if episode.start <= first.date), None)
    if first.known_before or (earlier and first.date - earlier.start <= EPISODE_LENGTH):
        return earlier
    entered = (episode for episode in candidates if episode.visits[0].visit.taken_at < first.entered_at)
    return next((episode for episode in entered if episode.start > first.date), earlier)


def tally(care: Care) -> dict[Cell, Counter[str]]:
    """What this patient adds to the monthly counts."""
    cells: defaultdict[Cell, Counter[str]] = defaultdict(Counter)
    first_of_month = {(visit.facility_id, visit.date.replace(day=1)): visit for visit in reversed(care.record.visits)}
    for visit in first_of_month.values():
        cells[_cell(visit)]["new" if visit is care.record.visits[0] else "repeat"] += 1
    for episode in episodes(care):
        cells[_cell(episode.visits[0].visit)] += Counter(_counts(care, episode))
    return cells


def _cell(visit: Visit) -> Cell:
    month, age = visit.date.replace(day=1).isoformat(), visit.patient.age_on(visit.date)
    return (visit.facility_id, month, visit.site_id or 0, visit.patient.sex, age_band(age))


def _counts(care: Care, episode: Episode) -> dict[str, int]:
    record, diagnosis, band = care.record, episode.diagnosis, episode.band
    is_case = diagnosis is not None and diagnosis.is_diabetes and not record.get_revisions(diagnosis)[-1].known_before
    counts = {"screened": 1, "tests": len(episode.results), "cases": int(is_case)}
    if band:
        counts["flagged" if band == Band.HIGH else band.value] = 1
    if band == Band.HIGH and episode.results:
        flagged_on = next(screened.visit.date for screened in episode.visits if screened.band == Band.HIGH)
        days = max(0, (episode.results[0].date - flagged_on).days)
        is_decided = diagnosis is not None or episode.results[-1].token in care.closed
        counts |= {"tested": 1, "days_to_test": days, "tested_in_a_week": int(days <= 7), "decided": int(is_decided)}
        if diagnosis and is_case:
            in_care = record.step(diagnosis, CareStep.Kind.IN_CARE) is not None
            counts |= {"diagnosed": 1, "told": int(record.was_told(diagnosis)), "in_care": int(in_care)}
    return counts
