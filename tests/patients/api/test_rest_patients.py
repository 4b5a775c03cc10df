from patients.services.merging import merge_patients
from tests.support.api import Rest, codes
from tests.support.records import HIGH_BY_MODEL, add_visit, register, run_jobs


def test_an_age_and_one_name_are_enough(nurse):
    rest = Rest(nurse)
    patient = rest.create("patients/", name="Ọkafọ", sex="male", age=55)
    assert (patient["name"], patient["age"], patient["birth_date_estimated"]) == ("Ọkafọ", 55, True)
    assert rest.get(rest.response["Location"]) == patient


def test_each_error_names_its_field(nurse):
    rest, good = Rest(nurse), {"name": "Ada Eze", "sex": "female", "birth_date": "1970-02-01"}
    for change in (
        {"name": "123"},
        {"name": 7},
        {"name": "Ada\ud800"},
        {"sex": "f"},
        {"birth_date": "2999-01-01"},
        {"birth_date": "01/02/1970"},
        {"age": 50},
        {"phone": "12"},
        {"consent_to_call": 1},
        {"telephone": "0803 555 0100"},
    ):
        assert codes(rest.create("patients/", 400, **good | change)).keys() == change.keys()
    assert codes(rest.create("patients/", 400, name="Ada", sex="female")) == {"birth_date": "required"}
    assert rest.ids("patients/") == []


def test_a_second_editor_is_told_and_overwrites_nothing(nurse):
    rest, path = Rest(nurse), f"patients/{register(nurse).uuid}/"
    assert rest.patch(path, version=1, village="Nsukka")["version"] == 2
    assert codes(rest.patch(path, 409, version=1, village="Enugu")) == {None: "stale"}
    assert codes(rest.patch(path, 400, village="Enugu")) == {"version": "required"}
    assert (rest.get(path)["village"], rest.get(path)["name"]) == ("Nsukka", "Ada Okafor")


def test_the_score_follows_a_corrected_birth_date(doctor):
    rest, patient = Rest(doctor), register(doctor, age=25, birth_date_estimated=True)
    add_visit(doctor, patient, **HIGH_BY_MODEL)
    run_jobs()
    [before] = rest.get("screenings/")["results"]
    assert not rest.patch(f"patients/{patient.uuid}/", version=1, birth_date="1960-02-01")["birth_date_estimated"]
    run_jobs()
    [after] = rest.get("screenings/")["results"]
    assert after["risk"] > before["risk"]
    assert rest.get(f"screenings/{before['id']}/")["current"] is False


def test_search_takes_a_name_phone_or_number_in_the_body(nurse):
    patient = register(nurse, "Ngozi Ọkafọ", phone="0803 555 0100")
    register(nurse, "Musa Bello")
    for text in ("Okafo", "+2348035550100", patient.shown_number):
        found = Rest(nurse).post("patients/search/", text=text)["results"]
        assert [row["id"] for row in found] == [str(patient.uuid)]
    assert codes(Rest(nurse).get("patients/?name=Okafo", 400)) == {"name": "unknown"}


def test_a_likely_duplicate_is_named_and_its_id_still_works_after_a_merge(nurse):
    rest, kept, other = Rest(nurse), register(nurse), register(nurse)
    assert rest.get(f"patients/{other.uuid}/")["likely_duplicates"] == [str(kept.uuid)]
    merge_patients(by=nurse, kept=kept, other=other)
    assert rest.get(f"patients/{other.uuid}/")["merged_into"] == str(kept.uuid)
    assert rest.ids("patients/") == [str(kept.uuid)]
    visit = rest.create("visits/", patient=other.uuid, values={"pulse": 70})
    assert visit["patient"] == rest.get(f"patients/{other.uuid}/care/")["patient"] == str(kept.uuid)
    assert rest.ids(f"visits/?patient={other.uuid}") == [visit["id"]]
