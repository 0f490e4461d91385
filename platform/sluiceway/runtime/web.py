"""The web service: Django under gunicorn."""

import gc
import os
from typing import Any

from django.conf import settings
from django.urls import get_resolver
from gunicorn.app.base import BaseApplication

from sluiceway.runtime.supervisor import set_parent_death_signal

LARGE_BODY_BYTES = 256 * 1024


def _close_after_large_request(_worker: Any, request: Any) -> None:
    """Disable keep-alive for a large request, so that the client reconnects to an idle process.

    A keep-alive connection stays with one process, so busy exporters could otherwise share one.
    """
    length = dict(request.headers).get("CONTENT-LENGTH", "0")
    if int(length) >= LARGE_BODY_BYTES:
        request.force_close()


class WebServer(BaseApplication):  # type: ignore[misc]
    def __init__(self, bind: str, processes: int | None) -> None:
        self.options = {
            "bind": bind,
            "workers": processes or min(max(os.cpu_count() or 2, 2), 8),
            "worker_class": "gthread",
            "threads": 16,  # four more than the ingest limit, to reserve threads for pages
            "preload_app": True,
            "keepalive": 75,
            "timeout": 120,
            "graceful_timeout": 3,
            "limit_request_line": 8190,
            "loglevel": "warning",
            "control_socket_disable": True,
            # Only Django decides whether to trust proxy headers.
            "secure_scheme_headers": {},
            "pre_request": _close_after_large_request,
            "post_fork": lambda _server, _worker: set_parent_death_signal(),
        }
        super().__init__()

    def load_config(self) -> None:
        for name, value in self.options.items():
            self.cfg.set(name, value)

    def load(self) -> Any:
        from sluiceway.wsgi import application

        # Importing the views before the fork shares their memory and speeds up the first request.
        get_resolver(settings.ROOT_URLCONF).reverse_dict  # noqa: B018
        # Exclude Django's objects from garbage collection, and collect less often in large traces.
        gc.freeze()
        gc.set_threshold(20_000)
        return application
