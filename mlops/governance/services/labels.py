"""Keep each patient's labels in step with their care. This runs inside every save."""

from collections.abc import Iterator, Sequence
from datetime import timedelta
from typing import Any

from mlops.governance.models import Label
from mlops.ml.monitoring.cohort import Route
from patients.clinical.catalogue import GLUCOSE
from patients.clinical.checks import with_derived
from patients.clinical.criteria import Criteria, Range
from patients.clinical.diagnosis import Evidence, may_diagnose
from patients.clinical.flags import Band
from patients.clinical.measure import Observations, quantity
from patients.models import LabResult, Source
from predictions.care.episodes import EPISODE_LENGTH, Episode, age_band, episodes
from predictions.care.state import Care, Screened
from predictions.models import Screening
from predictions.scoring.inputs import INPUTS, base_values, row_inputs

PAIRED_WITHIN = timedelta(days=30)
_FIELDS = [field.attname for field in Label._meta.fields if not field.primary_key]


def keep(cares: Sequence[Care], **kwargs: Any) -> None:
    wanted = {_key(label): label for care in cares for label in _labels(care)}
    existing = Label.objects.filter(patient__in=[care.patient.pk for care in cares])
    if outdated := [label.pk for label in existing if wanted.pop(_key(label), None) is None]:
        Label.objects.filter(pk__in=outdated).delete()
    Label.objects.bulk_create(wanted.values())


def known_inputs(observations: Observations) -> dict[str, float]:
    inputs = row_inputs(base_values(with_derived(observations)), INPUTS)
    return {name: value for name, value in inputs.items() if value == value}


def _key(label: Label) -> tuple[Any, ...]:
    return tuple(frozenset(label.inputs.items()) if name == "inputs" else getattr(label, name) for name in _FIELDS)


def _labels(care: Care) -> Iterator[Label]:
    for episode in episodes(care):
        if episode.diagnosis and episode.diagnosis.known_before:
            continue
        visits = [s for s in episode.visits if s.risk is not None or s.status == Screening.Status.FAILED]
        if not visits:
            continue
        result = _first_test(episode, visits)
        before = [s for s in visits if not result or s.visit.taken_at <= result.taken_at]
        # The visit that flagged the patient; otherwise the first with a glucose, or the first.
        screened = max(
            before, key=lambda s: (s.risk is not None, s.computed_band == Band.HIGH, "glucose" in s.observations)
        )
        if result and result.date - screened.visit.date > EPISODE_LENGTH:
            result = None
        yield _label(care, episode, screened, result)


def _first_test(episode: Episode, visits: Sequence[Screened]) -> LabResult | None:
    """The first that may diagnose, after a screening and on a sample of its own."""
    screening_samples = {(s.visit.date, reading.quantity) for s in visits for reading in s.visit.values}
    for result in episode.results:
        if (
            result.taken_at >= visits[0].visit.taken_at
            and not result.pregnant
            and any((item.date, item.result) not in screening_samples for item in _usable(result))
        ):
            return result
    return None


def _usable(result: LabResult) -> list[Evidence]:
    meter_may_diagnose = result.patient.facility.meter_may_diagnose
    return [item for item in result.evidence if may_diagnose(item, meter_may_diagnose)]


def _shows_diabetes(result: LabResult) -> bool:
    return any(item.range(Criteria(result.criteria)) == Range.DIABETES for item in _usable(result))


def _label(care: Care, episode: Episode, screened: Screened, result: LabResult | None) -> Label:
    visit, screening, observations = screened.visit, screened.screening, screened.observations
    assert screening
    by_meter = "glucose" in observations and observations.get("glucose_device") != "laboratory"
    reviews = [review for review in care.reviews if review.visit_origin == visit.origin]
    was_awaited = screening.scored_at and not visit.historical and visit.source != Source.IMPORT
    return Label(
        patient_id=care.patient.pk,
        facility_id=visit.facility_id,
        date=visit.date,
        taken_at=visit.taken_at,
        held_out=care.patient.uuid.int % 2 == 0,
        outreach=visit.site_id is not None,
        sex=care.patient.sex,
        age_band=age_band(care.patient.age_on(visit.date)),
        meter=" ".join(visit.meter.split()) if by_meter else "",
        timing=str(observations.get("glucose_timing", "")) if "glucose" in observations else "none",
        inputs=known_inputs(observations),
        version_id=screening.version_id,
        risk=screening.risk,
        flagged=screened.computed_band == Band.HIGH,
        rule_rank=screened.rule_band.rank if screened.rule_band else 0,
        route=_route(care, episode, screened, result),
        chance=episode.check.percent / 100 if episode.check else 0,
        outcome=_shows_diabetes(result) if result else None,
        laboratory_glucose=_paired_glucose(screened, result) if by_meter and result else None,
        reviewed=bool(reviews),
        overridden=any(review.override for review in reviews),
        seconds=(screening.scored_at - screening.queued_at).total_seconds()
        if was_awaited and screening.scored_at
        else None,
    )


def _route(care: Care, episode: Episode, screened: Screened, result: LabResult | None) -> Route:
    if screened.visit.historical:
        return Route.HISTORY
    if screened.computed_band == Band.HIGH:
        return Route.FLAGGED
    offer = episode.check.order_id if episode.check else None
    # A doctor who orders the test that was drawn anyway would have chosen it.
    if offer and not any(review.order_id == offer for review in care.reviews):
        return Route.DRAWN
    return Route.CHOSEN if result else Route.NOT_OFFERED


def _paired_glucose(screened: Screened, result: LabResult) -> float | None:
    """Only one fasting value can be set against another, and HI and LO are no numbers."""
    reading, fasting = quantity(screened.observations, "glucose"), result.quantities.get("fasting")
    if not (reading and fasting) or reading.comparator or fasting.comparator:
        return None
    is_alike = screened.observations.get("glucose_timing") == "fasting" and result.device == LabResult.Device.LABORATORY
    return GLUCOSE.to_base(fasting) if is_alike and result.date - screened.visit.date <= PAIRED_WITHIN else None
