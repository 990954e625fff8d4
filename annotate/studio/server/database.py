"""Getting Label Studio's database ready: its tables, the manager's account, and the move from SQLite to PostgreSQL."""

# pyright: reportAttributeAccessIssue=false

from itertools import islice
from pathlib import Path
from typing import Any

from django.apps import apps
from django.conf import settings
from django.core.management import call_command
from django.core.management.color import no_style
from django.db import connection, connections
from django.db.migrations.executor import MigrationExecutor
from organizations.models import Organization
from rest_framework.authtoken.models import Token
from users.models import User

from ....core.errors import SpanmillError
from ..access import Credentials


def prepare_database(credentials: Credentials, was_on_postgresql: bool) -> None:
    tables = connection.introspection.table_names()
    if credentials.database and tables and not (User._meta.db_table in tables and _belongs_to(credentials)):
        raise SpanmillError("That database holds other data than this workspace's. Give --database an empty one.")
    if tables:
        _migrate("default")
        return
    if was_on_postgresql:
        raise SpanmillError(
            "That database is empty, and this workspace's server kept its work in PostgreSQL. Restore it there with "
            'pg_restore. If it is lost, delete "database" from studio/credentials.json.'
        )
    earlier = "sqlite" in settings.DATABASES and Path(settings.DATABASES["sqlite"]["NAME"]).exists()
    if earlier:
        _migrate("sqlite")
    executor = MigrationExecutor(connection)
    with connection.schema_editor() as editor:  # One transaction, so a start that is killed leaves nothing half made.
        _create_tables(executor, editor)
        if earlier:
            _copy_rows("sqlite")
        else:
            _create_manager(credentials)


def _belongs_to(credentials: Credentials) -> bool:
    hashes = User.objects.filter(email=credentials.email).values_list("password", flat=True)
    return Token.objects.filter(key=credentials.token).exists() or any(
        User(password=hashed).check_password(credentials.password) for hashed in hashes
    )


def _migrate(alias: str) -> None:
    executor = MigrationExecutor(connections[alias])
    if executor.migration_plan(executor.loader.graph.leaf_nodes()):
        call_command("migrate", database=alias, verbosity=0, skip_checks=True)


def _create_tables(executor: Any, editor: Any) -> None:
    """Make the tables as the last migration leaves them, which is far quicker than replaying some 300.

    All are recorded as applied, so that a later Label Studio upgrades them as usual.
    """
    loader, recorder = executor.loader, executor.recorder
    for model in [recorder.Migration, *loader.project_state().apps.get_models()]:
        if model._meta.can_migrate(connection):
            editor.create_model(model)
    while editor.deferred_sql:  # PostgreSQL adds no index or constraint once a transaction has written rows.
        editor.execute(editor.deferred_sql.pop(0), None)
    replaced = (key for migration in loader.disk_migrations.values() for key in migration.replaces)
    recorder.migration_qs.bulk_create(
        recorder.Migration(app=app, name=name) for app, name in sorted({*loader.disk_migrations, *replaced})
    )


def _create_manager(credentials: Credentials) -> None:
    manager = User.objects.create_superuser(credentials.email, credentials.password)
    Token.objects.filter(user=manager).update(key=credentials.token)
    manager.active_organization = Organization.create_organization(
        created_by=manager, title="Label Studio", legacy_api_tokens_enabled=True
    )
    manager.save(update_fields=["active_organization"])


def _copy_rows(source: str) -> None:
    """Copy every row, with its id. A raw insert keeps each time stamp, and sends none of Label Studio's signals."""
    tables = set(connections[source].introspection.table_names())
    models = [
        model
        for model in apps.get_models(include_auto_created=True)
        if model._meta.db_table in tables and not model._meta.proxy
    ]
    for model in models:
        fields = [field for field in model._meta.local_concrete_fields if not field.generated]
        rows = model._base_manager.using(source).only(*(field.name for field in fields)).iterator()
        while batch := list(islice(rows, 500)):
            model._base_manager._insert(batch, fields=fields, raw=True, using="default")
    with connection.cursor() as cursor:
        for statement in connection.ops.sequence_reset_sql(no_style(), models):
            cursor.execute(statement)
