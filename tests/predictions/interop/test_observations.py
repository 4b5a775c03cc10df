import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from patients.clinical.catalogue import MEASURES
from patients.models import LabResult, Patient, Visit
from patients.record import load_record
from patients.services import measuring
from patients.services.orders import order_test
from patients.services.visits import correct_visit
from predictions.care.state import load_care
from predictions.interop import codes
from predictions.interop.loading.drafts import MOST_VISITS_A_DAY
from predictions.interop.reading.observations import read_observation
from predictions.interop.serving.observations import observations_of
from predictions.models import WorkItem
from tests.support.fhir import (
    FASTING,
    FASTING_METER,
    GLUCOSE,
    HBA1C,
    HEIGHT,
    LOINC,
    SNOMED,
    WEIGHT,
    ago,
    assert_valid,
    coded,
    observation,
    patient,
    pressure,
    quantity,
    statuses,
    texts,
)
from tests.support.records import add_visit, observed, visit_entry

ONE = [{"system": "urn:lab", "value": "1"}]


def visits():
    return [visit.observations for visit in Visit.objects.current().order_by("taken_at", "pk")]


def book_hba1c(doctor, caveats=()):
    """Returns a time after the booking."""
    today = doctor.facility.today()
    order = order_test(by=doctor, patient=Patient.objects.get(), test="hba1c", due=today, caveats=caveats)
    return order.entered_at.isoformat()


def notes(resource):
    return " ".join(note["text"] for note in resource.get("note", ()))


@pytest.mark.parametrize(
    ("sent", "expected"),
    [
        (observation(GLUCOSE, 7.0, "mmol/L"), {"glucose": "7 mmol/L"}),  # the code is for a mass
        (observation(FASTING, 126, "mg/dL"), {"glucose": "126 mg/dL", "glucose_timing": "f", "glucose_device": "lab"}),
        (observation(GLUCOSE, **quantity(600, "mg/dL", comparator=">")), {"glucose": "HI"}),
        (observation(GLUCOSE, valueString="LO"), {"glucose": "LO"}),
        (observation(GLUCOSE, interpretation=[coded("urn:hl7", ">")]), {"glucose": "HI"}),
        (observation(WEIGHT, valueString="70,5 kg"), {"weight": "70.5 kg"}),
        (observation(WEIGHT, 70500, "g"), {"weight": "70.5 kg"}),
        (observation(WEIGHT, valueQuantity={"value": 154, "unit": "lbs"}), {"weight": "154 lb"}),
        (observation("55284-4", valueString="140/90"), {"systolic": 140, "diastolic": 90}),
        (observation("72166-2", valueCodeableConcept=coded(SNOMED, "8517006")), {"smoker": "no"}),
        (observation("family_diabetes", True), {"family_diabetes": "yes"}),
        (observation("11996-6", valueInteger=0), {"pregnancies": 0}),
        (observation("8867-4", 72, "{beats}/min"), {"pulse": 72}),
        (observation("17856-6", 9.1, "%{HbA1c}"), {"hba1c": "9.1 %"}),
        (observation("2340-8", 480, "mg/dL"), {"glucose": "480 mg/dL", "glucose_device": "meter"}),
        (observation("76629-5", 7, "mmol/L"), {"glucose": "7 mmol/L", "glucose_timing": "fasting"}),
        (observation("2514-8", valueString="3+"), {"ketones": "3+"}),
    ],
)
def test_a_value_is_read_as_the_pages_read_it(facility, sent, expected):
    assert read_observation(sent, facility).values == observed(**expected)


@pytest.mark.parametrize(
    ("sent", "why"),
    [
        (observation(GLUCOSE, 110, "mmol/L"), "Did you mean 110 mg/dL?"),
        (observation(GLUCOSE, valueQuantity={"value": 7}), "needs one unit"),
        (observation(GLUCOSE, valueQuantity={"value": 20, "code": "mg/dL", "unit": "mmol/L"}), "needs one unit"),
        (
            observation(WEIGHT, 70, "kg")
            | {"code": {"coding": [*coded(LOINC, WEIGHT)["coding"], *coded(LOINC, HEIGHT)["coding"]]}},
            "different measures",
        ),
        (observation(WEIGHT, 3, "kg", focus=[{"display": "The baby"}]), "not about the patient"),
        (observation("718-7", 13, "g/dL"), "does not keep"),
        (observation("pregnant", True, status="registered") | {"valueBoolean": None}, "no value"),
        (observation(WEIGHT, 70, "kg", status="done"), "status must be one of"),
        (pressure(0, 0), "not possible"),
        (pressure(80, 120), "the first number must be the higher"),
    ],
)
def test_sent_alone_what_cannot_be_kept_is_refused(as_nurse, ada, sent, why):
    refusal = as_nurse.post("Observation", sent | {"subject": {"reference": ada}}, 422)
    assert why in texts(refusal) and "DANGER" not in texts(refusal)
    assert visits() == []


@st.composite
def any_values(draw):
    measure = draw(
        st.sampled_from([MEASURES[key] for key in codes.BY_KEY if key in MEASURES and key not in codes.QUALIFIERS])
    )
    if measure.units:
        unit = draw(st.sampled_from(measure.units)).code
        typed = measure.show(measure.from_base(draw(st.floats(*measure.likely)), unit))
    else:
        typed = draw(st.sampled_from([choice.code for choice in measure.choices] or ["yes", "no"]))
    qualifiers = {key: draw(st.sampled_from([None, *MEASURES[key].choices])) for key in codes.QUALIFIERS}
    return {measure.key: typed} | {key: choice.code for key, choice in qualifiers.items() if choice}


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(typed=st.one_of(any_values(), any_values().map(lambda typed: typed | {"glucose": "7.0 mmol/L"})))
def test_what_is_written_reads_back_the_same(facility, typed):
    values = observed(**{key: text for key, text in typed.items() if "glucose" in typed or key not in codes.QUALIFIERS})
    visit = Visit(patient=Patient(), taken_at=Visit().entered_at)
    visit.observations = values
    read = {}
    for resource in observations_of(visit):
        read |= read_observation(assert_valid(resource), facility).values
    assert read == values


@pytest.mark.parametrize(("systolic", "diastolic", "kept"), [(140, 90, 2), (80, 120, 0), (0, 80, 0)])
def test_a_pressure_in_two_observations_is_kept_or_skipped_whole(as_nurse, systolic, diastolic, kept):
    halves = observation("8480-6", systolic, "mm[Hg]"), observation("8462-4", diastolic, "mm[Hg]")
    assert "DANGER" not in str(as_nurse.load(patient(), *halves))
    assert sum(map(len, visits())) == kept


def test_observations_sent_one_by_one_join_one_visit(as_nurse, ada):
    for minutes, sent in enumerate([observation(HEIGHT, 177, "cm"), observation(WEIGHT, 90, "kg"), pressure(120, 80)]):
        as_nurse.post("Observation", sent | {"subject": {"reference": ada}, "effectiveDateTime": ago(1, minutes)}, 201)
    assert visits() == [observed(height="177 cm", weight="90 kg", systolic=120, diastolic=80)]
    assert len({visit.origin for visit in Visit.objects.all()}) == 1


def test_a_value_joins_the_visit_that_a_nurse_typed_and_is_not_doubled_by_it(as_nurse, nurse, ada):
    typed = add_visit(nurse, Patient.objects.get(), weight="70 kg")
    now = typed.taken_at.isoformat()
    as_nurse.post("Observation", observation(WEIGHT, 70, "kg", ada, now), 200)
    as_nurse.post("Observation", observation(GLUCOSE, 90, "mg/dL", ada, now), 201)
    assert visits() == [observed(weight="70 kg", glucose="90 mg/dL")]
    assert Visit.objects.current().get().source == "page"


def test_an_encounter_crosses_midnight_but_does_not_hold_a_long_stay(as_nurse):
    stay = {"encounter": {"reference": "Encounter/stay"}}
    entries = as_nurse.load(
        patient(),
        {"resourceType": "Encounter", "id": "stay"},
        observation(WEIGHT, 70, "kg", at=ago(40), **stay),
        observation(HEIGHT, 170, "cm", at=ago(39), **stay),
        observation(GLUCOSE, 500, "mg/dL", at=ago(1), **stay),
    )
    assert [list(each) for each in visits()] == [["weight", "height"], ["glucose"]]
    assert as_nurse.get(entries[1]["response"]["location"])["period"]["start"][:10] == ago(40)[:10]
    assert WorkItem.objects.filter(kind="danger", lane=WorkItem.Lane.DOCTOR).exists()


def test_a_second_reading_never_replaces_the_first(as_nurse, ada):
    as_nurse.post("Observation", observation(FASTING_METER, 400, "mg/dL", ada, ago(1, 30)), 201)
    second = as_nurse.post("Observation", observation(GLUCOSE, 90, "mg/dL", ada, ago(1, 20)), 201)
    as_nurse.post("Observation", observation(WEIGHT, 70, "kg", ada), 201)
    as_nurse.post("Observation", observation(GLUCOSE, 90, "mg/dL", ada, ago(1, 10)), 201)
    assert "further visit" in notes(second)
    first = observed(glucose="400 mg/dL", glucose_timing="fasting", glucose_device="meter", weight="70 kg")
    assert visits() == [first, *[observed(glucose="90 mg/dL", weight="70 kg")] * 2]
    assert load_record(Patient.objects.get()).open_alerts


def test_a_day_has_room_for_only_so_many_visits_but_always_for_a_danger(as_nurse):
    many = [observation(GLUCOSE, 90 + n, "mg/dL", at=ago(1, 100 - n)) for n in range(MOST_VISITS_A_DAY + 1)]
    entries = as_nurse.load(patient(), *many, observation(GLUCOSE, 30, "mg/dL"))
    assert statuses(entries)[-3:] == [201, 200, 201] and "at most 50" in texts(entries[-2])


def test_a_danger_is_in_the_answer_unless_it_is_history(as_nurse, ada):
    made = as_nurse.post("Observation", pressure(260, 155, subject=ada), 201)
    assert "DANGER. Very high blood pressure: 260/155" in notes(made)
    assert made["interpretation"][0]["coding"][0]["code"] == "AA"
    sent = (
        observation(WEIGHT, 70, "kg"),
        observation(GLUCOSE, 25, "mg/dL"),
        observation(GLUCOSE, 25, "mg/dL", at=ago(60)),
    )
    for _first_and_again in range(2):
        _patient, _weight, live, old = as_nurse.load(patient(), *sent)
        assert "glucose_urgent" in str(live) and "DANGER" not in texts(old)


def test_an_unlikely_value_is_saved_and_marked_as_unconfirmed(as_nurse, ada):
    made = as_nurse.post("Observation", observation(GLUCOSE, 45, "mmol/L", ada), 201)
    assert "Did you mean 45 mg/dL?" in notes(made) and "DANGER" in notes(made)
    assert "nobody has confirmed it" in Visit.objects.get().note


def test_what_the_clinic_corrected_or_voided_is_not_brought_back(as_nurse, nurse):
    sent = patient(), observation(WEIGHT, 170, "kg"), observation(HEIGHT, 170, "cm", at=ago(9))
    as_nurse.load(*sent)
    old, new = Visit.objects.order_by("taken_at")
    correct_visit(by=nurse, visit=new, entry=visit_entry(new.patient, 3, weight="70 kg"), reason="Slip")
    measuring.void(by=nurse, rows=[old], reason="Another patient's")
    assert statuses(as_nurse.load(*sent)) == [200] * 3
    assert visits() == [observed(weight="70 kg")]


@pytest.mark.parametrize(("first", "then"), [("final", "corrected"), ("final", "amended"), ("preliminary", "final")])
def test_an_amendment_replaces_its_value_and_says_so(as_nurse, first, then):
    original = observation(GLUCOSE, 190, "mg/dL", identifier=ONE, status=first)
    amendment = observation(GLUCOSE, 109, "mg/dL", identifier=ONE, status=then)
    as_nurse.load(patient(), observation(WEIGHT, 70, "kg"), original)
    assert "not possible" in texts(as_nurse.load(patient(), amendment | quantity(9000, "mg/dL"))[1])
    assert "replaces the value" in texts(as_nurse.load(patient(), amendment)[1])
    assert statuses(as_nurse.load(patient(), original, amendment)) == [200] * 3
    assert visits() == [observed(weight="70 kg", glucose="109 mg/dL")]


def test_a_shared_identifier_alone_replaces_nothing(as_nurse):
    as_nurse.load(patient(), *(observation(GLUCOSE, value, "mg/dL", identifier=ONE) for value in (400, 90)))
    assert len(visits()) == 2


@pytest.mark.parametrize("sent", [observation(FASTING, 190, "mg/dL"), observation(HBA1C, 9, "%", identifier=ONE)])
def test_entered_in_error_takes_a_value_back_for_good(as_nurse, sent, findings):
    withdrawal = sent | {"status": "entered-in-error"}
    as_nurse.load(patient(), sent)
    assert WorkItem.objects.exists()
    assert "was withdrawn" in texts(as_nurse.load(patient(), withdrawal)[1])
    assert statuses(as_nurse.load(patient(), sent, withdrawal)) == [200] * 3
    assert as_nurse.search("Observation") == [] and not WorkItem.objects.exists()
    assert findings() == []


def test_withdrawing_a_double_entry_leaves_the_value_until_both_are_withdrawn(as_nurse):
    one, two, three = (observation(GLUCOSE, 400, "mg/dL", id=name) for name in "abc")
    error = {"status": "entered-in-error"}
    as_nurse.load(patient(), one, three | error)
    as_nurse.load(patient(), one | error, two)
    assert visits() == [observed(glucose="400 mg/dL")]
    as_nurse.load(patient(), two | error, three)
    assert visits() == []


def test_an_amendment_that_cannot_be_saved_leaves_the_result(as_nurse, doctor, ada):
    as_nurse.load(patient(), observation(HBA1C, 9, "%", at=book_hba1c(doctor), identifier=ONE))
    as_nurse.load(patient(), observation(HBA1C, 5, "%", at="1950-01-01", identifier=ONE, status="amended"))
    assert LabResult.objects.current().count() == 1


def test_a_booked_hba1c_is_a_confirmatory_result_classified_in_its_own_unit(as_nurse, doctor, ada):
    as_nurse.load(patient(), observation(HBA1C, 47, "mmol/mol", at=book_hba1c(doctor)))
    assert (visits(), LabResult.objects.get().test) == ([], "hba1c")
    assert load_care(Patient.objects.get()).open_findings[0].band == "medium"


@pytest.mark.parametrize(("caveats", "verdict"), [([], "no_diabetes"), (["sickle_cell"], "undecided")])
def test_a_normal_hba1c_clears_only_where_its_order_says_that_it_is_reliable(as_nurse, doctor, ada, caveats, verdict):
    assert "clears nobody" in notes(as_nurse.post("Observation", observation(HBA1C, 5, "%", ada), 201))
    assert load_record(Patient.objects.get()).support.verdict == "undecided"
    as_nurse.post("Observation", observation(HBA1C, 5.1, "%", ada, book_hba1c(doctor, caveats)), 201)
    assert load_record(Patient.objects.get()).support.verdict == verdict


def test_a_high_hba1c_that_was_not_booked_still_flags(as_nurse):
    as_nurse.load(patient(), observation(HBA1C, 7.5, "%"))
    assert [finding.band for finding in load_care(Patient.objects.get()).open_findings] == ["high"]


def test_a_laboratory_glucose_answers_a_booked_test_and_otherwise_is_screening(as_nurse, doctor, ada):
    order = order_test(by=doctor, patient=Patient.objects.get(), test="fasting", due=doctor.facility.today())
    now = order.entered_at.isoformat()
    as_nurse.post("Observation", observation(FASTING, 99, "mg/dL", ada, ago(9)), 201)
    as_nurse.post("Observation", observation(FASTING_METER, 120, "mg/dL", ada, now), 201)
    made = as_nurse.post("Observation", observation(FASTING, 130, "mg/dL", ada, now), 201)
    assert (len(visits()), LabResult.objects.get().order) == (2, order)
    assert made["code"]["coding"][0]["code"] == FASTING and "encounter" not in made


def test_a_pregnancy_is_presumed_for_26_weeks_and_no_longer(as_nurse, ada):
    as_nurse.post("Observation", observation("pregnant", True, subject=ada, at=ago(200)), 201)
    for days in (100, 1):
        as_nurse.post("Observation", observation(FASTING, 5.3, "mmol/L", ada, ago(days)), 201)
    assert [screened.band for screened in load_care(Patient.objects.get()).visits] == [None, "high", None]


def test_a_new_visit_takes_over_the_history_that_raises_the_risk(as_nurse, nurse, ada):
    said = {"hypertension": "yes", "family_diabetes": "yes", "physically_active": "yes", "stroke": "no"}
    add_visit(nurse, Patient.objects.get(), days_ago=400, **said)
    add_visit(nurse, Patient.objects.get(), days_ago=300, family_diabetes="no")
    for days in (500, 1):
        as_nurse.post("Observation", observation(GLUCOSE, 90, "mg/dL", ada, ago(days)), 201)
    assert visits()[0] == observed(glucose="90 mg/dL")
    assert visits()[-1] == observed(glucose="90 mg/dL", hypertension="yes")


def test_one_bundle_presumes_a_pregnancy_as_single_observations_do(as_nurse, doctor):
    as_nurse.load(patient(), observation(FASTING, 5.3, "mmol/L"), observation("pregnant", True, at=ago(20)))
    as_nurse.load(patient(), observation(HBA1C, 5, "%", at=book_hba1c(doctor)))
    assert LabResult.objects.get().pregnant
    assert load_care(Patient.objects.get()).visits[-1].band == "high"


def test_an_amendment_replaces_only_its_own_part_of_a_test_with_one_number(as_nurse):
    fasting, later = (observation(*each, "mg/dL", identifier=ONE) for each in ((FASTING, 90), ("1518-0", 250)))
    as_nurse.load(patient(), fasting, later)
    as_nurse.load(patient(), fasting | quantity(95, "mg/dL") | {"status": "amended"})
    held = {each["glucose_timing"]: each["glucose"].value for each in visits()}
    assert held == {"fasting": 95, "ogtt_2h": 250}
    as_nurse.load(patient(), observation("2345-7", 95, "mg/dL", identifier=ONE, status="corrected"))
    assert {each.get("glucose_timing") for each in visits()} == {None, "ogtt_2h"}


def test_preliminary_halves_of_a_pressure_with_one_number_are_both_kept(as_nurse):
    halves = (("8480-6", 220), ("8462-4", 100))
    as_nurse.load(patient(), *(observation(*half, "mm[Hg]", identifier=ONE, status="preliminary") for half in halves))
    assert visits() == [observed(systolic=220, diastolic=100)]


@pytest.mark.parametrize("stored_day", [1, 20])
def test_a_pregnancy_in_the_same_bundle_makes_a_pressure_a_danger(as_nurse, stored_day):
    as_nurse.load(patient(), observation(WEIGHT, 70, "kg", at=ago(stored_day)))
    entries = as_nurse.load(patient(), observation("pregnant", True, at=ago(20)), pressure(165, 100))
    assert "DANGER. Very high blood pressure" in texts(entries[2])
