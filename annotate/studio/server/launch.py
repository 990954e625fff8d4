"""The process that is Label Studio, on the waitress server. `process` starts it."""

import gc
import logging
import os
import socket
from collections.abc import Callable
from pathlib import Path
from typing import Any

import django
from django.conf import settings
from django.core.handlers.wsgi import WSGIHandler
from django.db import connections
from django.urls import reverse

from ....core.errors import SpanmillError
from .credentials import Credentials, store_credentials, stored_credentials, studio_folder
from .parent import parent
from .process import listen
from .settings import THREADS, configure
from .tuning import tune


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
    """The load benchmark passes its peer's `run` and `tune`."""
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
