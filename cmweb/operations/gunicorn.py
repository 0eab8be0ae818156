"""gunicorn's settings: `gunicorn --config python:cmweb.operations.gunicorn`."""

import os

wsgi_app = "cmweb.wsgi"
workers = int(os.environ.get("WEB_CONCURRENCY") or 3)
# Threads, so that a long download neither blocks a process nor is taken for a hang.
worker_class = "gthread"
threads = 8
umask = 0o077
control_socket_disable = True
logconfig_dict = {
    "version": 1,
    "disable_existing_loggers": False,
    "formatters": {"json": {"()": "cmweb.logs.JsonFormatter"}},
    "handlers": {"stderr": {"class": "logging.StreamHandler", "formatter": "json"}},
    "root": {"handlers": ["stderr"], "level": "WARNING"},
    # The site logs each request itself, without its address.
    "loggers": {name: {"level": "WARNING"} for name in ("gunicorn.error", "gunicorn.access")},
}
