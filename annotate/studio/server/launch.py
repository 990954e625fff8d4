"""The process that is Label Studio: `python -m spanmill.annotate.studio.server.launch HOST PORT`.

Its settings arrive in the environment. It never outlives `annotate serve`.
"""

# pyright: reportMissingImports=false

import os
import sys
import threading
from typing import Any

import django
from django.conf import settings
from django.core.management import call_command
from django.core.servers.basehttp import WSGIServer
from django.db import connection
from django.db.migrations.loader import MigrationLoader
from django.db.migrations.recorder import MigrationRecorder
from label_studio import server

_SITE = f"{__package__}.site"
# A transaction that starts by reading is refused at once, whatever the timeout, if it then writes while another does.
# IMMEDIATE makes it wait its turn instead, and with WAL nobody waits to read.
_SQLITE = {"init_command": "PRAGMA journal_mode = WAL", "transaction_mode": "IMMEDIATE", "timeout": 120}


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
    """Watch the parent's pipe, which closes however the parent dies.

    It is moved off standard input first. On Windows, a library that looks at standard input as it loads, as NumPy
    does, waits for the read to end, and so for ever.
    """
    pipe = os.dup(0)
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)

    def watch() -> None:
        os.read(pipe, 1)
        os._exit(0)

    threading.Thread(target=watch, daemon=True).start()


def _configure() -> None:
    sys.path.insert(0, server.LS_PATH)
    os.environ["DJANGO_SETTINGS_MODULE"] = "label_studio.core.settings.label_studio"
    settings.DATABASES["default"]["OPTIONS"].update(_SQLITE)
    settings.ROOT_URLCONF = f"{_SITE}.urls"
    settings.LOGIN_URL = "user-login"  # By name, so that it keeps the path of a public URL.
    settings.MIDDLEWARE[:0] = [f"{_SITE}.middleware.{name}" for name in ("under_public_path", "with_editor_script")]
    settings.MIDDLEWARE.append(f"{_SITE}.guard.Guard")
    WSGIServer.request_queue_size = 256  # A team that opens its pages at once overflows the usual 10.


def main(host: str, port: str) -> None:
    _configure()
    django.setup()
    _end_with_parent()
    print("spanmill: preparing its database", flush=True)
    _create_database()
    print("spanmill: opening its port", flush=True)
    sys.argv[1:] = ["start", "--no-browser", "--enable-legacy-api-token", "--internal-host", host, "--port", port]
    server.main()


if __name__ == "__main__":
    main(*sys.argv[1:])
