"""Each name in stored_names.toml still means something to the code."""

import ast
import tomllib
from pathlib import Path

from django.apps import apps

from clinic.celery import app
from clinic.crypto.fields import EncryptedText
from clinic.jobs import tasks
from clinic.jobs.registry import KINDS
from patients.models import CareStep, LabOrder
from tests.support.installations import ROOT

STORED_NAMES = {
    kind: set(names.split())
    for kind, names in tomllib.loads(Path(__file__).with_name("stored_names.toml").read_text()).items()
}


def test_released_job_kinds_have_handlers():
    assert STORED_NAMES["job_kinds"] - KINDS.keys() == set()


def test_celery_task_names_match_pinned_values():
    assert app.tasks["clinic.jobs.tasks.run"].run == tasks.run.run
    assert app.tasks["clinic.jobs.tasks.sweep"].run == tasks.sweep.run


def test_released_audit_actions_are_source_literals():
    literals = {
        node.value
        for package in ("clinic", "patients", "predictions", "mlops")
        for path in (ROOT / package).rglob("*.py")
        for node in ast.walk(ast.parse(path.read_bytes()))
        if isinstance(node, ast.Constant)
    }
    assert STORED_NAMES["audit_actions"] - literals == set()


def test_audit_action_suffixes_match_pinned_values():
    """These values complete the actions `care.*` and `order.*`."""
    assert {"told", "in_care", "gave_birth"} <= set(CareStep.Kind.values)
    assert {"declined", "cancelled"} <= set(LabOrder.Closure.values)


def test_released_encrypted_columns_keep_their_names():
    columns = {
        f"{model._meta.db_table}.{field.column}"
        for model in apps.get_models()
        for field in model._meta.fields
        if isinstance(field, EncryptedText)
    }
    assert STORED_NAMES["encrypted_columns"] - columns == set()


def test_released_model_labels_resolve():
    """Audit events and import batches refer to rows by model label."""
    assert STORED_NAMES["model_labels"] - {model._meta.label for model in apps.get_models()} == set()


def test_encrypted_field_keeps_migration_import_path():
    assert EncryptedText().deconstruct()[1] == "clinic.crypto.fields.EncryptedText"
