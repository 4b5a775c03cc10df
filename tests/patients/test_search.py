import re
from itertools import product
from random import Random

import pytest
from django.urls import reverse
from hypothesis import given
from hypothesis import strategies as st
from rapidfuzz.distance import OSA

from clinic.accounts.models import Facility
from clinic.api import planning
from patients.models import Patient
from patients.search import duplicates, names, query, terms
from patients.search.duplicates import likely_duplicates
from patients.search.query import find
from patients.services.registration import estimated_birth_date, register_patients
from tests.support.pages import fields_of, text_of
from tests.support.people import signed_in
from tests.support.records import register

NAMES = ("Adaeze Ọkafọ", "Chidi Eze-Nwali", "রহিমা খাতুন", "Sean O'Neil", "Fatima Bello", "محمد حسن")


@pytest.mark.parametrize(
    ("typed", "name"),
    [
        ("Okafo", "Adaeze Ọkafọ"),
        ("oka ada", "Adaeze Ọkafọ"),
        ("Nwali Eze", "Chidi Eze-Nwali"),
        ("ezenwali", "Chidi Eze-Nwali"),
        ("রহিমা", "রহিমা খাতুন"),
        ("রহি", "রহিমা খাতুন"),
        ("حسن", "محمد حسن"),
        ("oneil", "Sean O'Neil"),
        ("Fatima Belo", "Fatima Bello"),
        ("Fatuma", "Fatima Bello"),
        ("Ftaima B", "Fatima Bello"),
        ("Ftaima Be", "Fatima Bello"),
        ("be fa", "Fatima Bello"),
    ],
)
def test_a_name_is_found(nurse, typed, name):
    for each in NAMES:
        register(nurse, each)
    assert [patient.name for patient in find(nurse, typed)] == [name]


def test_an_exact_name_comes_before_near_ones(nurse):
    exact = register(nurse, "Ali Musa")
    for name in ("Aliyu Musa", "Ala Musa"):
        register(nurse, name)
    found = find(nurse, "ali musa")
    assert (found[0], len(found)) == (exact, 3)


@pytest.mark.parametrize("typed", ["+2348035550100", "08035550100", "00234 (0) 803-555-0100", "০৮০৩৫৫৫০১০০"])
def test_a_phone_is_found_in_any_form_for_all_who_share_it(nurse, typed):
    sharing = {register(nurse, phone="0803 555 0100"), register(nurse, "Obi", second_contact="Wife, +234 803 555 0100")}
    register(nurse, "Bola", phone="0706 555 0100")
    assert set(find(nurse, typed)) == sharing


def test_clinic_and_folder_numbers_are_found(nurse):
    patient = register(nurse, folder_number="GH/24-0117")
    register(nurse, "Bola", folder_number="GH/24-0118")
    for typed in (patient.number, patient.shown_number, "gh 240117"):
        assert find(nurse, typed) == [patient]


@pytest.mark.parametrize("typed", ["%", "'; --", "\x00", "a" * 150, "😀", "²" * 9])
def test_odd_text_finds_nobody(nurse, typed):
    register(nurse)
    assert find(nurse, typed) == []


def test_nobody_from_another_facility_is_found(nurse, make_user):
    patient = register(nurse, phone="0803 555 0100")
    elsewhere = make_user("far", "nurse", facility=Facility.objects.create(name="Far"))
    assert [find(elsewhere, typed) for typed in ("Ada", patient.number, patient.phone)] == [[], [], []]


def test_a_scanned_card_opens_the_chart_and_a_search_leads_on_to_registering(nurse):
    patient, client = register(nurse), signed_in(nurse)
    assert client.post(reverse("patients:search"), {"q": patient.number})["Location"] == patient.get_absolute_url()
    assert "Nobody found" in text_of(
        client.post(reverse("patients:search"), {"q": "Zed"}, headers={"HX-Request": "true"})
    )
    assert fields_of(client.post(reverse("patients:register"), {"q": "Zed"}))["name"] == "Zed"


@given(st.text("abc", min_size=3, max_size=5), st.text("abc", min_size=1, max_size=6))
def test_slips_lead_to_exactly_the_words_one_edit_away(typed, known):
    assert bool(terms.slip_keys(typed) & terms.keys_of(known)) == (OSA.distance(typed, known) <= 1)


@pytest.fixture
def crowd(nurse):
    """More holders of each word than a search decrypts."""
    all_names = [
        f"{given} {middle}{family}"
        for given in ("Mohammed", "Amina")
        for family in ("Bello", "Garba")
        for middle in (f"Z{letter}{other}x " for letter in "bcdfghj" for other in "klmnpqr")
    ]
    born = estimated_birth_date(40, nurse.facility.today())
    return lambda: register_patients(
        by=nurse,
        patients=[Patient(name=name, sex="male", birth_date=born, birth_date_estimated=True) for name in all_names],
    )


@pytest.mark.parametrize(
    ("name", "typed"),
    [
        ("Mohammed Bello", "bello mohammed"),
        ("Mohammed Sani Bello", "Mohammed Bello Sa"),
        ("Mohammed Sani Bello", "Mohamed Sany Belo"),
        ("Mohammed Amina", "amin moh"),
        ("Mohammed Amina", "amin mo"),
    ],
)
@pytest.mark.parametrize("most_pairs", [0, 300])
def test_one_person_comes_first_among_many_namesakes(nurse, crowd, monkeypatch, name, typed, most_pairs):
    monkeypatch.setattr(names, "_MOST_PAIRS", most_pairs)
    wanted = register(nurse, name)
    crowd()
    assert find(nurse, typed)[0] == wanted


def test_a_duplicate_is_found_among_many_namesakes_and_few_of_them_are_listed(nurse, crowd):
    first = register(nurse, "Mohammed Sani Bello", sex="male", age=43)
    crowd()
    second = register(nurse, "Muhammad Sani Bello", sex="male", age=43)
    assert likely_duplicates([second]) == [[first]]
    assert len(likely_duplicates([register(nurse, "Mohammed Bello", sex="male", age=40)])[0]) == duplicates.MOST


@pytest.mark.parametrize(
    "spellings",
    [
        ("Abdul Rahman Musa", "Abdulrahman Musa"),
        ("Yusuf Danjuma", "Yousuf Danjuma"),
        ("Hadiza", "Hadizah"),
        ("Wang Xiaoming", "Wang Xiao Ming"),
        ("Sunita Ramkumar", "Sunita Ram Kumar"),
        ("Chidinma Okafor", "Chidi Okafor"),
        ("Mary Ezenwali", "Mary Eze-Nwali"),
    ],
)
def test_other_spellings_of_a_name_are_likely_duplicates_whichever_came_first(nurse, spellings):
    one, other = (register(nurse, name) for name in spellings)
    assert likely_duplicates([one, other]) == [[other], [one]]


def test_names_that_differ_by_a_whole_word_need_more_than_a_like_age(nurse):
    one = register(nurse, "Halima Amina Ojo", phone="0803 555 0100")
    assert likely_duplicates([register(nurse, "Halima Amina Toure", age=46)]) == [[]]
    assert likely_duplicates([register(nurse, "Halima Amina Sani", age=44, phone="0803 555 0100")]) == [[one]]


@pytest.mark.parametrize("common", [0, 4000])
def test_a_program_gets_every_patient_whose_name_begins_so(nurse, crowd, monkeypatch, common):
    monkeypatch.setattr(planning, "FEW", common)
    monkeypatch.setattr(names, "_MOST_PAIRS", common)
    wanted = {patient for patient in crowd() if re.fullmatch("Amina Zb.* Garba", patient.name)}
    assert set(Patient.objects.filter(query.name_begins(["gar", "zb", "amina"]))) == wanted != set()


def test_each_way_of_looking_up_beginnings_finds_the_same_patients(nurse, monkeypatch):
    dice = Random(1)
    words = ["".join(letters) for length in (2, 3, 4) for letters in product("ab", repeat=length)]
    people = {register(nurse, " ".join(dice.sample(words, dice.choice((2, 3))))) for _ in range(40)}
    for _ in range(150):
        # Different first letters, so that one word of a name cannot answer for both.
        starts = [dice.choice([word for word in words if word[0] == letter]) for letter in dice.sample("ab", 2)]
        for module, limit in ((names, "_MOST_PAIRS"), (query, "_MOST_LOOKED_UP"), (planning, "FEW")):
            monkeypatch.setattr(module, limit, dice.choice((0, 1000)))
        wanted = {each for each in people if all(re.search(rf"\b{start}", each.name) for start in starts)}
        assert set(Patient.objects.filter(query.name_begins(starts))) == wanted, starts


@pytest.mark.parametrize(
    ("name", "typed", "others"),
    [
        ("Amina Bello", "Amina Belo", ["Aminabb Belobc", "Amina{0}{1} Zed", "Yan Belo{0}{1}"]),
        ("Xiaoming Li", "Xiaomeng Li", ["Xiaoming Li{0}{1}"]),
    ],
)
def test_a_misspelt_name_is_not_crowded_out(nurse, name, typed, others):
    for other in sorted({each.format(*letters) for each in others for letters in product("bcdfgh", repeat=2)}):
        register(nurse, other)
    wanted = register(nurse, name)
    assert wanted in find(nurse, typed)
