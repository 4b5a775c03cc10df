"""Fill an empty store with one facility of fictional patients: `python -m benchmarks.big_clinic 1000000`.

A thousand patients go through the real services, over four years: repeat visits, scores, reviews, tests, diagnoses,
calls and this morning's open work. SQL then repeats all of their rows, audit events included, as often as it takes.
Each copy gets a name, phone and number of its own, encrypted and indexed as the product does it. Copied events keep
their first MAC, so `diascreen verify` rightly fails here. Every account's password is `demo`.
"""

import logging
import re
import sys
from contextlib import contextmanager
from datetime import timedelta
from itertools import islice
from random import Random
from types import SimpleNamespace
from uuid import UUID

from benchmarks.names import Names
from clinic.cli import _django

ORIGINALS = 1000
_TOKEN_START = r"[0-9a-f]{4}([0-9a-f]{28}:)"


def live_four_years():
    import time_machine
    from django.utils import timezone

    from clinic.audit import seals
    from clinic.demo import history, make_staff, showcase
    from patients.models import Patient

    now, dice, unflagged = timezone.now(), Random(1), []
    with time_machine.travel(now - timedelta(days=1470)) as clock:
        _admin, nurse, doctor = make_staff()
        clinic = history.Clinic(nurse, doctor, dice, clock, now)
        for began in range(1460, 20, -30):
            returning = dice.sample(unflagged, min(len(unflagged) // 8, 14))
            unflagged = [person for person in unflagged if person not in returning]
            unflagged += history.hold_round(clinic, began, 20, returning)
        showcase.fill(clinic)
        history.hold_round(clinic, 7, ORIGINALS - Patient.objects.count(), [])
    seals.seal_all()


class Copier:
    """Row `id` of copy `n` gets the key (id - 1) * copies + n + 1, so keys stay in the order of time."""

    def __init__(self, copies):
        from django.apps import apps
        from django.db import connection

        from clinic.audit.models import Event
        from clinic.jobs.models import Job
        from patients.models import Patient, SearchTerm

        self.copies, self.cursor, self.is_sqlite = copies, connection.cursor(), connection.vendor == "sqlite"
        self.models, known = [Patient, Job, Event], 0
        while known < len(self.models):  # and whatever points at those, in turn
            known = len(self.models)
            self.models += [
                model
                for model in apps.get_models()
                if model not in (*self.models, SearchTerm)
                and any(field.related_model in set(self.models) - {Job} for field in model._meta.fields)
            ]
        self.only = {Job: "kind = 'score'", Event: "patient IS NOT NULL"}
        if self.is_sqlite:
            connection.connection.create_function("regexp_replace", 4, lambda text, old, new, _: re.sub(old, new, text))
            for setting in ("foreign_keys=OFF", "journal_mode=OFF", "synchronous=OFF", "secure_delete=OFF"):
                self.cursor.execute(f"PRAGMA {setting}")
            self.cursor.execute("PRAGMA cache_size=-2000000")
        else:
            self.cursor.execute("SET session_replication_role = replica; SET maintenance_work_mem = '1GB'")
        self.cursor.execute("CREATE TEMP TABLE copies (n bigint, mark text)")
        self.insert("copies", ("n", "mark"), ((n, f"{n:04x}") for n in range(copies)))

    def insert(self, table, columns, rows):
        if self.is_sqlite:
            marks = ", ".join("?" * len(columns))
            self.cursor.connection.executemany(f"INSERT INTO {table} ({', '.join(columns)}) VALUES ({marks})", rows)
            return
        with self.cursor.copy(f"COPY {table} ({', '.join(columns)}) FROM STDIN") as copy:
            for row in rows:
                copy.write_row(row)

    def repeat(self, model, joined="", **given):
        table, fields = model._meta.db_table, model._meta.concrete_fields
        is_reading = model.__name__ == "Reading"  # nothing points at one, and a visit's own lie together
        fields = [field for field in fields if not (is_reading and field.primary_key)]
        columns = ", ".join(f'"{field.column}"' for field in fields)
        values = ", ".join(given.get(field.column) or self._copied(field) for field in fields)
        order = "o.visit_id, o.result_id, n, o.id" if is_reading else f"o.{model._meta.pk.column}, n"
        self.cursor.execute(f"CREATE TEMP TABLE originals AS SELECT * FROM {table}")
        self.cursor.execute(f"DELETE FROM {table}")
        with self.without_indexes(table):
            self.cursor.execute(
                f"INSERT INTO {table} ({columns}) SELECT {values} FROM originals AS o CROSS JOIN copies {joined} "
                f"WHERE n = 0 OR {self.only.get(model, 'true')} ORDER BY {order}"
            )
        self.cursor.execute("DROP TABLE originals")

    @contextmanager
    def without_indexes(self, table):
        self.cursor.execute(
            f"SELECT name, sql FROM sqlite_master WHERE type = 'index' AND tbl_name = '{table}' AND sql IS NOT NULL"
            if self.is_sqlite
            else f"SELECT indexname, indexdef FROM pg_indexes WHERE tablename = '{table}' "
            "AND indexname NOT IN (SELECT conname FROM pg_constraint)"
        )
        indexes = self.cursor.fetchall()
        for name, _ in indexes:
            self.cursor.execute(f'DROP INDEX "{name}"')
        yield
        for _, definition in indexes:
            self.cursor.execute(definition)

    def key(self, column):
        return f"({column} - 1) * {self.copies} + n + 1"

    def _copied(self, field):
        from django.db.models import JSONField, UUIDField

        from clinic.crypto.fields import EncryptedText

        column = f'o."{field.column}"'
        if field.primary_key or field.related_model in self.models or field.name == "row_pk":
            return self.key(column)
        if isinstance(field, UUIDField):
            return f"mark || substr({column}, 5)" if self.is_sqlite else f"(mark || substr({column}::text, 5))::uuid"
        if isinstance(field, EncryptedText):  # it is bound to the original's UUID
            return "x''" if self.is_sqlite else "''::bytea"
        if field.name in ("settles", "basis") and isinstance(field, JSONField):
            text, cast = (column, "") if self.is_sqlite else (f"{column}::text", "::jsonb")
            return f"""regexp_replace({text}, '{_TOKEN_START}', mark || '\\g<1>', 'g'){cast}""".replace(
                r"\g<1>", r"\g<1>" if self.is_sqlite else r"\1"
            )
        return column


def identities(copies):
    """For each patient to be: the key, the number, the encrypted details, the search terms and the name's words."""
    from stdnum import damm

    from patients.models import Patient
    from patients.search import index, terms

    names = Names(Random(2))
    stems = iter(names.dice.sample(range(10**7, 10**8), ORIGINALS * copies))
    fields = [Patient._meta.get_field(name) for name in ("name", "phone", "village")]
    for original in list(Patient.objects.order_by("pk")):
        for n in range(copies):
            person = SimpleNamespace(
                **{"name": names.draw(), "phone": original.phone and names.phone(), "village": original.village},
                **{"second_contact": "", "folder_number": "", "_meta": Patient._meta},
                uuid=UUID(f"{n:04x}{original.uuid.hex[4:]}"),
            )
            stem = str(next(stems))
            row = ((original.pk - 1) * copies + n + 1, stem + damm.calc_check_digit(stem))
            yield (
                (*row, *(f.pre_save(person, True) for f in fields)),
                index.terms_of(person),
                terms.indexed_words(person.name),
            )


def multiply(copies):
    from django.core.management.color import no_style
    from django.db import connection, transaction
    from django.db.models import F

    from patients.models import Patient, SearchTerm, WordKey
    from patients.search import vocabulary
    from predictions.models import COUNTS, MonthlyCount

    copier, facility = Copier(copies), Patient.objects.first().facility_id
    columns, words = ("id", "number", "name", "phone", "village"), set()
    with transaction.atomic():
        SearchTerm.objects.all().delete()
        WordKey.objects.all().delete()
        copier.cursor.execute(
            "CREATE TEMP TABLE people (id bigint PRIMARY KEY, number text, name bytea, phone bytea, village bytea)"
        )
        copier.cursor.execute("CREATE TEMP TABLE terms (term bigint, patient bigint)")
        people = identities(copies)
        while batch := list(islice(people, 10_000)):
            copier.insert("people", columns, (row for row, _, _ in batch))
            copier.insert("terms", ("term", "patient"), ((term, row[0]) for row, own, _ in batch for term in own))
            words.update(*(own for _, _, own in batch))
        with copier.without_indexes(SearchTerm._meta.db_table):
            copier.cursor.execute(
                f"INSERT INTO {SearchTerm._meta.db_table} (term, facility, patient_id) "
                f"SELECT term, {facility}, patient FROM terms"
            )
        words = sorted(words)
        for start in range(0, len(words), 2000):
            vocabulary.add(words[start : start + 2000])
        joined = f"JOIN people ON people.id = {copier.key('o.id')}"
        copier.repeat(Patient, joined, **{column: f"people.{column}" for column in columns})
        for model in copier.models[1:]:
            copier.repeat(model)
        MonthlyCount.objects.update(**{name: F(name) * copies for name in COUNTS})
        for statement in connection.ops.sequence_reset_sql(no_style(), copier.models):
            copier.cursor.execute(statement)
    if not copier.is_sqlite:
        copier.cursor.execute("VACUUM ANALYZE")  # as Postgres would have done by itself while the clinic grew


def main():
    from django.db import transaction

    _django.open_clinic(create=True)
    from clinic.accounts.models import User

    if User.objects.people().exists():
        sys.exit("This store is not empty.")
    logging.disable(logging.INFO)
    with transaction.atomic():
        live_four_years()
    multiply(int(sys.argv[1]) // ORIGINALS)


if __name__ == "__main__":
    main()
