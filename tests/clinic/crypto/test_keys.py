import os

import pytest
from cryptography.exceptions import InvalidTag
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from clinic.crypto import keys, master_key, rotation
from clinic.crypto.master_key import KeyProblem
from clinic.crypto.models import WrappedKey
from patients.models import Patient
from patients.search import query
from tests.support.records import register


@pytest.fixture
def own_key(db, tmp_path, monkeypatch):
    """A copy of the master key, which a test may lose or replace."""
    key = master_key.load()
    monkeypatch.setattr(master_key, "path", lambda: tmp_path / "master.key")
    master_key.save(key)
    yield key
    keys.forget()


def opens_with(key):
    master_key.save(key)
    keys.forget()
    try:
        return Patient.objects.get().name == "Ada Okafor"
    except KeyProblem:
        return False


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.text())
def test_any_text_comes_back_as_it_was(db, text):
    patient, field = Patient(village=text), Patient._meta.get_field("village")
    assert Patient(uuid=patient.uuid, village=field.pre_save(patient, add=True)).village == text


def test_equal_names_are_stored_unlike_and_unreadable(nurse):
    register(nurse), register(nurse)
    first, second = Patient.objects.values_list("name", flat=True)
    assert first != second and b"Okafor" not in first


def test_a_value_opens_in_no_other_row_or_field(nurse):
    patient, other = register(nurse), register(nurse)
    stored = Patient.objects.values_list("name", flat=True).get(pk=patient.pk)
    for row, field in ((other, "name"), (patient, "village")):
        Patient.objects.filter(pk=row.pk).update(**{field: stored})
        with pytest.raises(InvalidTag):
            getattr(Patient.objects.get(pk=row.pk), field)


def test_plain_text_cannot_be_stored_by_an_update(nurse):
    with pytest.raises(TypeError, match="is encrypted"):
        Patient.objects.update(name="Ada Okafor")


@pytest.mark.parametrize(
    ("content", "message"), [(None, "is missing"), ("short", "is damaged"), ("k" * 43 + "=", "does not belong")]
)
def test_a_missing_or_wrong_key_is_named_and_never_replaced(own_key, nurse, content, message):
    path = master_key.path()
    path.write_text(content) if content else path.unlink()
    keys.forget()
    keys.create_if_new()
    with pytest.raises(KeyProblem, match=message):
        keys.check()
    assert (path.read_text() if path.exists() else None) == content


def test_new_keys_are_never_made_over_existing_data(own_key, facility):
    WrappedKey.objects.all().delete()
    keys.forget()
    keys.create_if_new()
    with pytest.raises(KeyProblem, match="lost its keys"):
        keys.check()


def test_the_key_file_is_its_owners_alone(own_key):
    assert os.name != "posix" or master_key.path().stat().st_mode & 0o077 == 0


def test_rotation_retires_the_old_key_and_keeps_names_search_and_audit(own_key, nurse, findings):
    patient = register(nurse)
    new = rotation.begin()
    with pytest.raises(KeyProblem, match="still the old one"):
        rotation.finish()
    master_key.save(new)
    rotation.finish()
    assert not opens_with(own_key) and opens_with(new)
    assert query.find(nurse, "Okafo") == [patient] and findings() == []


@pytest.mark.parametrize("was_replaced", [False, True])
def test_after_a_power_cut_between_the_steps_the_clinic_opens_and_rotates_again(own_key, nurse, was_replaced):
    register(nurse)
    half_way = rotation.begin()
    assert opens_with(half_way if was_replaced else own_key)
    final = rotation.begin()
    assert opens_with(half_way if was_replaced else own_key) and opens_with(final)
    rotation.finish()
    assert [opens_with(key) for key in (own_key, half_way, final)] == [False, False, True]
