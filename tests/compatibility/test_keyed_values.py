"""Ciphertexts, MACs and keyed hashes under fixed keys. Release 0.1.0 computed every expected value."""

from datetime import UTC, date, datetime
from decimal import Decimal
from functools import cache
from uuid import UUID

import pytest

from clinic.accounts.models import Facility
from clinic.api import idempotency
from clinic.audit import digests, seals
from clinic.audit.models import Event
from clinic.crypto import keys
from mlops.lab.models import Blob
from patients.imports import matching, people, rows
from patients.imports.source import Choices, open_file, read_source
from patients.models import Diagnosis, Patient, SearchTerm, WordKey
from predictions.interop.models import ObservationReceipt, OutsideIdentifier, PatientReceipt
from tests.support import fhir
from tests.support.records import register

ROW_UUID = UUID(int=1)
TIMESTAMP = datetime(2025, 3, 4, 9, 30, tzinfo=UTC)


@pytest.fixture(autouse=True)
def use_fixed_keys(monkeypatch):
    key_by_purpose = {purpose: purpose.encode().ljust(32) for purpose in ("data", "search", "audit", "signing")}
    monkeypatch.setattr(keys, "_keys", cache(lambda: key_by_purpose))
    keys.forget()
    yield
    keys.forget()


def test_encrypted_field_decrypts_pinned_ciphertext():
    ciphertext = bytes.fromhex("b2a236f8edb4fe2f393224a3928d77dc2e7965ec8dbf4a862503037d4164da3410010f6ebcc7ec55ae52")
    assert Patient(uuid=ROW_UUID, name=ciphertext).name == "Zoë Fictional"


def test_blob_decrypts_pinned_ciphertext():
    ciphertext = bytes.fromhex("9b769b2485de5db49655f9ad70f035832f97a03ac468f14f1f170544614807cabad25e")
    assert Blob(uuid=ROW_UUID, sealed=ciphertext).read() == b"age,sex"


def test_audit_macs_match_pinned_values():
    row = Diagnosis(uuid=ROW_UUID, patient_id=2, entered_at=TIMESTAMP, kind="type_2", date=date(2025, 3, 4), note="x")
    event = Event(at=TIMESTAMP, action="diagnosis.made", row=ROW_UUID, nonce=7, detail={"value": Decimal("6.10")})
    assert digests.row_digest(row, 1) == "1:03568a6b17f0aec03752f9c0:f044b21bc7fc0ee19f41a6b8"
    assert digests.event_mac(event) == "c8cdd295107f99a20d2707a815cad011d35bf8081222e529cb128658b69f68e5"
    assert seals.content_of(["a", "b"]) == "c8687a08aa5d6ed2044328fa6a697ab8e96dc34291e8c2034ae8c38e6fcc6d65"


def test_rest_idempotency_hash_matches_pinned_value():
    expected = "6235d5e615ca5b94529f2449f98acd907d15fde2df801ed3bdc0e6a47b7fec33"
    assert idempotency._hash("POST", "/api/v1/patients/", "Zoë".encode()) == expected


@pytest.mark.parametrize(
    ("columns", "cells", "as_results", "expected"),
    [
        ("Age,Phone,Village", "41,07700 900321,Oke Ado", False, "e5d1713e54bde9bf0b8bc447ef19ac8d"),
        ("Birth date,Folder No", "1980-02-03,F-0042", False, "b86ca1ed01fe1dc198779cb78830a3b4"),
        ("Age", "41", False, "703e7f4bd7a3e025ab6d5d9ca64d2f43"),
        ("Age,FBS (mmol/L),BP,Family diabetes", "41,4.90,118/76,no", False, "c7730345735b218e72ee7bd1ded4e945"),
        ("Age,RBS (mg/dL)", "41,HI", False, "580e1b4a41cbebe4b5fb9a9b72110c46"),
        ("Age,FBS (mmol/L),HbA1c (%)", "41,5.0,5.2", True, "7f51f8d5dd4c980f83a4b9a806b3b8de"),
        ("Age,FBS (mmol/L),OGTT 2hr (mmol/L)", "41,5.0,7.1", True, "550fa9f47f2eab1a191e7a0114a339f6"),
    ],
)
def test_import_source_key_matches_pinned_value(columns, cells, as_results, expected):
    assert compute_import_key(columns, cells, as_results) == f"import:{expected}"


def compute_import_key(columns, cells, as_results):
    content = f"Date,Name,Sex,{columns}\n2025-03-04,Zoë Fictional,F,{cells}\n".encode()
    choices, today = Choices(results=as_results), date(2025, 6, 1)
    source = read_source(open_file(content, choices), choices, today)
    (person,) = people.gather(rows.read_rows(source, Facility(pk=1)), today)
    assert not person.rows[0].problem
    return matching.source_key(person, person.rows[0], 1)


def test_search_terms_match_pinned_values(nurse):
    register(nurse, "Zoë Eze-Nwali", phone="07700 900321", second_contact="07700 900654", folder_number="F-0042")
    terms, word_keys = SearchTerm.objects.values_list("term", flat=True), WordKey.objects.values_list("key", "word")
    assert (len(terms), sum(terms)) == (28, 30443097362675134321)
    assert (len(word_keys), sum(map(sum, word_keys))) == (35, 23434373737967077013)


def test_fhir_receipts_match_pinned_values(nurse):
    observation = fhir.observation(
        "1558-6",
        5.5,
        "mmol/L",
        at=TIMESTAMP.isoformat(),
        identifier=[{"system": "https://hospital.example/observations", "value": "7"}],
        encounter={"reference": "Encounter/9"},
    )
    identified = fhir.patient(given="Zoë", family="Fictional", birthDate="1980-02-03")
    unidentified = fhir.patient(number=None, given="Bo", family="Fictional", birthDate="1970-04-05")
    fhir.Fhir(nurse).post("", fhir.bundle(identified, unidentified, observation))
    assert list(OutsideIdentifier.objects.values_list("key", "value_key")) == [
        ("f6e46d3be25d16027b59ad59848b7da4", "feb5954ff2c99bf4af103384fff00ca1")
    ]
    assert list(PatientReceipt.objects.order_by("pk").values_list("details", "handle")) == [
        ("a3854c037fb0fe69eafebef13a40f7af", "4b70eb6ddbe4303d7ff054dcb95da234"),
        ("9068cc785c3e092bb0b42dc40c790e27", "567bfad60a9d0164363e6375b4927e79"),
    ]
    assert list(ObservationReceipt.objects.values_list("stamp", "values", "identity", "encounter")) == [
        (
            "2025-03-04T09:30:00+00:00",
            {"glucose": ["5.5", "mmol/L", ""], "glucose_timing": "fasting", "glucose_device": "laboratory"},
            "29205f4421b6bba963db75c42a891ca7",
            "45d2eb8963519aa6363a790906ad125f",
        )
    ]
