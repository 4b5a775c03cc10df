"""The database's shape, which may be that of an earlier release than this code's."""

from collections.abc import Iterable

from django.db import connection
from django.db.migrations.executor import MigrationExecutor
from django.db.migrations.loader import MigrationLoader
from django.db.migrations.recorder import MigrationRecorder
from django.db.models import Model

Migration = tuple[str, str]  # app, name


def applied() -> list[Migration]:
    return sorted(MigrationRecorder(connection).applied_migrations())


def is_behind() -> bool:
    executor = MigrationExecutor(connection)
    return bool(executor.migration_plan(executor.loader.graph.leaf_nodes()))


def is_ahead(migrations: Iterable[Migration]) -> bool:
    """Whether a later release made these. An app that is no longer installed says nothing either way."""
    loader = MigrationLoader(None)
    known = {*loader.disk_migrations, *(old for new in loader.replacements.values() for old in new.replaces)}
    return any(app in loader.migrated_apps and (app, name) not in known for app, name in migrations)


def models_at(migrations: Iterable[Migration]) -> list[type[Model]]:
    """A model for each table, from the app registry as those migrations left it."""
    loader = MigrationLoader(None)
    registry = loader.project_state([key for key in migrations if key in loader.graph.nodes]).apps
    found = registry.get_models(include_auto_created=True)
    return [model for model in found if model._meta.managed and not model._meta.proxy]


def migrate_to(migrations: Iterable[Migration]) -> None:
    """Only makes tables: unlike `migrate`, it sends no signal that would add keys or starter models."""
    executor = MigrationExecutor(connection)
    newest = {app: (app, name) for app, name in sorted(migrations) if (app, name) in executor.loader.graph.nodes}
    executor.migrate(list(newest.values()))


def own_tables() -> set[str]:
    found = {"django_migrations", *(model._meta.db_table for model in models_at(applied()))}
    if is_ahead(applied()):  # this release cannot name a later one's tables, but knows whose they are
        apps = tuple(f"{app}_" for app, _ in applied())
        found |= {name for name in connection.introspection.table_names() if name.startswith(apps)}
    return found


def is_foreign() -> bool:
    """Whether the database has tables, and DiaScreen has never finished a start on it."""
    return bool(connection.introspection.table_names()) and "crypto" not in dict(applied())


def has_users() -> bool:
    """Every record has an author, so a database without users holds nothing to lose."""
    from clinic.accounts.models import User

    return User._meta.db_table in connection.introspection.table_names() and User.objects.exists()
