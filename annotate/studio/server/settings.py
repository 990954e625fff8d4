"""Label Studio's Django settings, and what we change in them."""

import os
import sys
from datetime import timedelta
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from django.conf import settings

from .credentials import Credentials

SQLITE_FILE = "label_studio.sqlite3"
THREADS = 16
"""Each keeps a connection to the database."""
MOST_WRONG_PASSWORDS = 5
LOCKOUT_MINUTES = 15

_SITE = f"{__package__}.site"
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


def configure(folder: Path, credentials: Credentials, public_url: str) -> None:
    """A server that is private and guarded, with its data in `folder`."""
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

    sqlite = {"ENGINE": "django.db.backends.sqlite3", "NAME": folder / SQLITE_FILE, "OPTIONS": _SQLITE}
    settings.DATABASES.clear()
    settings.DATABASES.update(
        {"default": _postgresql(credentials.database), "sqlite": sqlite}
        if credentials.database
        else {"default": sqlite}
    )
    settings.RQ_QUEUES = {}  # Or it would look for Redis on this machine.
    settings.ROOT_URLCONF = f"{_SITE}.routes"
    settings.LOGIN_URL = "user-login"  # By name, so that it keeps the path of a public URL.
    settings.MANAGER_PASSWORD = credentials.password
    settings.MIDDLEWARE[:0] = [f"{_SITE}.middleware.{name}" for name in ("under_public_path", "reporting_work")]
    settings.MIDDLEWARE.append(f"{_SITE}.guard.Guard")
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
    settings.AXES_USERNAME_CALLABLE = f"{_SITE}.accounts.counter_name"
    settings.AXES_RESET_ON_SUCCESS = settings.AXES_DISABLE_ACCESS_LOG = True
    settings.AXES_RESET_COOL_OFF_ON_FAILURE_DURING_LOCKOUT = settings.AXES_ENABLE_ADMIN = False
    settings.AXES_SENSITIVE_PARAMETERS = ["token", "csrfmiddlewaretoken"]
