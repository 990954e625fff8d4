"""The process that is Label Studio: its Django settings, what we change in it, and the waitress server."""

# pyright: reportAttributeAccessIssue=false

import gc
import logging
import os
import socket
import sys
from collections.abc import Callable
from datetime import timedelta
from functools import lru_cache
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import django
from django.conf import settings
from django.core.handlers.wsgi import WSGIHandler
from django.db import connections
from django.urls import reverse

from ....core.errors import SpanmillError
from ..access import Credentials, store_credentials, stored_credentials, studio_folder
from ..process import listen, parent

THREADS = 16
"""The server's threads. Each keeps a connection to the database."""
MOST_WRONG_PASSWORDS = 5
LOCKOUT_MINUTES = 15

# Label Studio reads these from the environment while its settings load.
_PRIVATE = {
    "COLLECT_ANALYTICS": "false",
    "SENTRY_DSN": "",
    "FRONTEND_SENTRY_DSN": "",
    "LATEST_VERSION_CHECK": "false",
    "FEATURE_FLAGS_OFFLINE": "true",
    "DISABLE_SIGNUP_WITHOUT_LINK": "true",
    "DEBUG": "false",
    "LOG_LEVEL": "WARNING",
    "TASK_LOCK_TTL": "3600",  # A task left open holds a slot in a shared project; by default for a day.
}
# A transaction that starts by reading is refused at once, whatever the timeout, if it then writes while another does.
# IMMEDIATE makes it wait instead, and with WAL nobody waits to read. FULL puts each commit on the disk.
_SQLITE = {
    "init_command": "PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL",
    "transaction_mode": "IMMEDIATE",
    "timeout": 120,
}

_NEEDLESS_MIDDLEWARE = {
    "django_user_agents.middleware.UserAgentMiddleware",  # This and the next two serve analytics.
    "core.middleware.SetSessionUIDMiddleware",
    "core.middleware.ContextLogMiddleware",
    "core.middleware.UpdateLastActivityMiddleware",  # It adds a commit to every write.
    "core.middleware.DatabaseIsLockedRetryMiddleware",
    "organizations.middleware.DummyGetSessionMiddleware",  # Every account is made with its organization.
    "django.middleware.locale.LocaleMiddleware",
}


def configure(folder: Path, credentials: Credentials, public_url: str) -> None:
    """Set Django up for a server with access control and no analytics, with its data in `folder`."""
    is_https = public_url.startswith("https://")
    environment = _PRIVATE | {
        "BASE_DATA_DIR": str(folder),
        "DJANGO_DB": "postgresql" if credentials.database else "sqlite",
        "HOST": public_url,
        "CSRF_TRUSTED_ORIGINS": "/".join(public_url.split("/")[:3]),
        "SESSION_COOKIE_SECURE": str(int(is_https)),
        "CSRF_COOKIE_SECURE": str(int(is_https)),
    }
    os.environ.update({f"LABEL_STUDIO_{name}": value for name, value in environment.items()})
    os.environ["DJANGO_SETTINGS_MODULE"] = "label_studio.core.settings.label_studio"
    label_studio: Any = find_spec("label_studio")
    sys.path.insert(0, label_studio.submodule_search_locations[0])  # Its apps import each other as top-level packages.

    sqlite = {"ENGINE": "django.db.backends.sqlite3", "NAME": folder / "label_studio.sqlite3", "OPTIONS": _SQLITE}
    settings.DATABASES.clear()
    settings.DATABASES.update(
        {"default": _postgresql(credentials.database), "sqlite": sqlite}
        if credentials.database
        else {"default": sqlite}
    )
    settings.RQ_QUEUES = {}  # Or it would look for Redis on this machine.
    settings.ROOT_URLCONF = f"{__package__}.routes"
    settings.LOGIN_URL = "user-login"  # By name, so that it keeps the path of a public URL.
    settings.MANAGER_PASSWORD, settings.THREADS = credentials.password, THREADS
    settings.MIDDLEWARE[:0] = [f"{__package__}.routes.{name}" for name in ("under_public_path", "reporting_work")]
    settings.MIDDLEWARE.append(f"{__package__}.routes.Guard")
    _limit_wrong_passwords()


def _postgresql(address: str) -> dict[str, Any]:
    from psycopg.conninfo import conninfo_to_dict

    options = {"connect_timeout": 10} | conninfo_to_dict(address)
    return {"ENGINE": "django.db.backends.postgresql", "NAME": options.pop("dbname"), "OPTIONS": options}


def _limit_wrong_passwords() -> None:
    settings.INSTALLED_APPS.append("axes")
    settings.AUTHENTICATION_BACKENDS.insert(0, "axes.backends.AxesStandaloneBackend")
    settings.AXES_FAILURE_LIMIT, settings.AXES_COOLOFF_TIME = MOST_WRONG_PASSWORDS, timedelta(minutes=LOCKOUT_MINUTES)
    settings.AXES_LOCKOUT_PARAMETERS = ["username"]  # Behind a proxy, everyone comes from the same IP address.
    settings.AXES_USERNAME_CALLABLE = f"{__package__}.accounts.counter_name"
    settings.AXES_RESET_ON_SUCCESS = settings.AXES_DISABLE_ACCESS_LOG = True
    settings.AXES_RESET_COOL_OFF_ON_FAILURE_DURING_LOCKOUT = settings.AXES_ENABLE_ADMIN = False
    settings.AXES_SENSITIVE_PARAMETERS = ["token", "csrfmiddlewaretoken"]


def tune() -> None:
    """Skip work that Label Studio does in each request, and that changes nothing for a campaign.

    If a newer Label Studio no longer reads a name that is patched here, it is slower but still right. Call this after
    Django's setup, and before the middleware is loaded.
    """
    settings.DATABASES["default"].update(CONN_MAX_AGE=None, CONN_HEALTH_CHECKS=True)
    settings.MIDDLEWARE[:] = [name for name in settings.MIDDLEWARE if name not in _NEEDLESS_MIDDLEWARE]
    if settings.DJANGO_DB == "sqlite":
        settings.MIDDLEWARE.insert(1, f"{__package__}.routes.one_writer_at_a_time")
    # It would record every change of a task's state, for workflows that the Community Edition does not have.
    os.environ["fflag_feat_fit_568_finite_state_management"] = "false"  # noqa: SIM112
    _read_without_a_write_lock()
    _count_columns_only_when_data_changes()
    _parse_each_screen_once()


def _read_without_a_write_lock() -> None:
    """Label Studio reads an auto-created related row in a transaction, which in SQLite waits for the writer. Every
    request reads one, so no page would load during a push. This tries a plain read first."""
    from annoying.fields import AutoSingleRelatedObjectDescriptor
    from django.core.exceptions import ObjectDoesNotExist
    from django.db.models.fields.related_descriptors import ReverseOneToOneDescriptor

    get_or_create: Any = AutoSingleRelatedObjectDescriptor.__get__

    def get(self: Any, instance: Any, instance_type: Any = None) -> Any:
        try:
            return ReverseOneToOneDescriptor.__get__(self, instance, instance_type)
        except ObjectDoesNotExist:
            return get_or_create(self, instance, instance_type)

    AutoSingleRelatedObjectDescriptor.__get__ = get


def _count_columns_only_when_data_changes() -> None:
    """A submit saves its task's counters twice. Label Studio would update the project's summary at each save."""
    from tasks import models

    models._task_data_is_not_updated = lambda saved_fields: bool(saved_fields) and "data" not in saved_fields


def _parse_each_screen_once() -> None:
    """Label Studio would parse a project's XML each time that it reads the project."""
    from projects import models

    if parse := getattr(models, "extract_data_types", None):
        parsed = lru_cache(maxsize=64)(parse)
        models.extract_data_types = lambda screen: dict(parsed(screen))


def run_waitress(application: Any, listener: socket.socket) -> None:
    import waitress

    logging.getLogger("waitress.queue").setLevel(logging.ERROR)  # It warns of every request that has to wait.
    waitress.serve(
        application,
        sockets=[listener],
        threads=THREADS,
        connection_limit=1000,  # A browser keeps up to six open.
        asyncore_use_poll=True,
        max_request_body_size=settings.DATA_UPLOAD_MAX_MEMORY_SIZE,
    )


def main(run: Callable[[Any, socket.socket], None] = run_waitress, tune: Callable[[], None] = tune) -> None:
    """Run the server. The load benchmark passes another `run` and `tune`, to compare with plain Label Studio."""
    start = parent.connect()
    root, credentials = Path(start["root"]), Credentials(**start["credentials"])
    stored = stored_credentials(root)
    gc.disable()  # Loading makes a million objects that stay, and the collector would go over them again and again.
    try:
        configure(studio_folder(root), credentials, start["public_url"])
        django.setup()
        tune()
        application = WSGIHandler()
        reverse("main")  # This loads every view, so that the first visitor does not wait.
        parent.tell(stage="preparing its database")
        from .database import prepare_database

        prepare_database(credentials, was_on_postgresql=bool(stored and stored.database))
        store_credentials(root, credentials)  # A database's address is kept only once it has worked.
        listener = listen(start["host"], start["port"])
    except SpanmillError as error:
        parent.tell(error=str(error))
        os._exit(1)
    connections.close_all()
    gc.freeze()
    gc.enable()
    parent.tell(is_ready=True)
    run(application, listener)


if __name__ == "__main__":
    main()
