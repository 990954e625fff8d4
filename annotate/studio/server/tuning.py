"""Work that Label Studio does in each request, and that changes nothing for a campaign. A profile found each piece.

The patches only skip work, so if a newer Label Studio no longer reads one of these names, it is slower but still right.
"""

# pyright: reportAttributeAccessIssue=false

import os
from functools import lru_cache
from typing import Any

from django.conf import settings

_NEEDLESS_MIDDLEWARE = {
    "django_user_agents.middleware.UserAgentMiddleware",  # This and the next two serve analytics.
    "core.middleware.SetSessionUIDMiddleware",
    "core.middleware.ContextLogMiddleware",
    "core.middleware.UpdateLastActivityMiddleware",  # It adds a commit to every write.
    "core.middleware.DatabaseIsLockedRetryMiddleware",
    "organizations.middleware.DummyGetSessionMiddleware",  # Every account is made with its organization.
    "django.middleware.locale.LocaleMiddleware",
}


def tune() -> None:
    """Call it after Django's setup, and before the middleware is loaded."""
    settings.DATABASES["default"].update(CONN_MAX_AGE=None, CONN_HEALTH_CHECKS=True)
    settings.MIDDLEWARE[:] = [name for name in settings.MIDDLEWARE if name not in _NEEDLESS_MIDDLEWARE]
    if settings.DJANGO_DB == "sqlite":
        settings.MIDDLEWARE.insert(1, f"{__package__}.site.middleware.one_writer_at_a_time")
    # It would record every change of a task's state, for workflows that the Community Edition does not have.
    os.environ["fflag_feat_fit_568_finite_state_management"] = "false"  # noqa: SIM112
    _read_without_a_write_lock()
    _count_columns_only_when_data_changes()
    _parse_each_screen_once()


def _read_without_a_write_lock() -> None:
    """A related row that is made on first use is always read in a transaction, which in SQLite waits for the writer.
    Every request reads one, so a page could not even load during a push."""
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
    """A submit saves its task's counters twice, and each save took the task out of the project's summary and put it
    back."""
    from tasks import models

    models._task_data_is_not_updated = lambda saved_fields: bool(saved_fields) and "data" not in saved_fields


def _parse_each_screen_once() -> None:
    """A project's XML was parsed each time the project was read."""
    from projects import models

    if parse := getattr(models, "extract_data_types", None):
        parsed = lru_cache(maxsize=64)(parse)
        models.extract_data_types = lambda screen: dict(parsed(screen))
