"""The process that is Label Studio: `python -m spanmill.annotate.studio.server.launch HOST PORT`.

Its settings arrive in the environment. It ends when its standard input closes, so it never outlives `annotate serve`.
"""

# pyright: reportMissingImports=false

import os
import sys
import threading
from typing import Any

import django
from django.conf import settings
from django.core.management import call_command
from django.db import connection
from django.db.migrations.loader import MigrationLoader
from django.db.migrations.recorder import MigrationRecorder
from label_studio import server


def _create_database() -> None:
    """Make the tables as the last migration leaves them, which is far quicker than replaying some 300.

    All are recorded as applied in the same transaction, so that a later Label Studio upgrades them as usual.
    """
    if connection.introspection.table_names():
        return
    loader: Any = MigrationLoader(None)
    recorder = MigrationRecorder(connection)
    replaced = (key for migration in loader.disk_migrations.values() for key in migration.replaces)
    with connection.schema_editor() as editor:
        for model in [recorder.Migration, *loader.project_state().apps.get_models()]:
            if model._meta.can_migrate(connection):
                editor.create_model(model)
        recorder.migration_qs.bulk_create(
            recorder.Migration(app=app, name=name) for app, name in sorted({*loader.disk_migrations, *replaced})
        )
    call_command("migrate", verbosity=0, skip_checks=True)  # Nothing is left but to make the permissions.


def _end_with_parent() -> None:
    os.read(sys.stdin.fileno(), 1)
    os._exit(0)


def main(host: str, port: str) -> None:
    threading.Thread(target=_end_with_parent, daemon=True).start()
    sys.path.insert(0, server.LS_PATH)
    os.environ["DJANGO_SETTINGS_MODULE"] = "label_studio.core.settings.label_studio"
    settings.MIDDLEWARE[:0] = [f"{__package__}.middleware.{name}" for name in ("without_tips", "keep_label_on")]
    django.setup()
    print("spanmill: preparing its database", flush=True)
    _create_database()
    print("spanmill: opening its port", flush=True)
    sys.argv[1:] = ["start", "--no-browser", "--enable-legacy-api-token", "--internal-host", host, "--port", port]
    server.main()


if __name__ == "__main__":
    main(*sys.argv[1:])
