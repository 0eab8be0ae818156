"""What every response gets: a line in the log, no caching, and compression if it is static."""

import gzip
import logging
import time
from collections.abc import Callable
from typing import Any

from django.http import HttpRequest, HttpResponse, HttpResponseBase
from django.shortcuts import render
from django.utils.deprecation import MiddlewareMixin
from whitenoise.middleware import WhiteNoiseMiddleware

from cmweb.stores.base import DISK_FULL, is_disk_full

logger = logging.getLogger(__name__)

Handler = Callable[[HttpRequest], HttpResponseBase]


def log_requests(respond: Handler) -> Handler:
    """Logs the view's name and not the address, which can hold a secret or a search."""

    def middleware(request: HttpRequest) -> HttpResponseBase:
        began = time.monotonic()
        response = respond(request)
        facts = {
            "method": request.method,
            "view": request.resolver_match and request.resolver_match.view_name,
            "status_code": response.status_code,
            "user": getattr(getattr(request, "_cached_user", None), "pk", None),
            "seconds": round(time.monotonic() - began, 3),
        }
        routine = facts["view"] in ("operations:job", "operations:live", "operations:ready")
        logger.log(logging.DEBUG if routine else logging.INFO, "Request", extra=facts)
        return response

    return middleware


def forbid_caching(respond: Handler) -> Handler:
    """No page is kept by a browser or proxy, so no view can forget to ask for that."""

    def middleware(request: HttpRequest) -> HttpResponseBase:
        response = respond(request)
        response["Cache-Control"] = "no-store"
        return response

    return middleware


class FullDisk(MiddlewareMixin):
    """Names the cause when the database has no room, as the stores do for files."""

    def process_exception(self, request: HttpRequest, error: Exception) -> HttpResponse | None:
        if not is_disk_full(error):
            return None
        logger.error("The disk is full")
        return render(request, "ui/refused.html", {"reason": DISK_FULL}, status=507)


class StaticFiles(WhiteNoiseMiddleware):
    """Compresses scripts and style sheets on first use, so that installing needs no build step."""

    def __init__(self, get_response: Handler) -> None:
        super().__init__(get_response)
        self.compressed: dict[tuple[str, str], bytes] = {}

    def serve(self, static_file: Any, request: HttpRequest) -> HttpResponseBase:
        response = super().serve(static_file, request)
        if not request.path.endswith((".js", ".css")):
            return response
        response["Vary"] = "Accept-Encoding"
        whole = request.method == "GET" and response.status_code == 200
        if not whole or "gzip" not in request.headers.get("Accept-Encoding", ""):
            return response
        key = (request.path, response["ETag"])
        with response.file_to_stream as file:
            if key not in self.compressed:
                self.compressed[key] = gzip.compress(file.read(), compresslevel=5)
        packed = {"Content-Encoding": "gzip", "Content-Length": len(self.compressed[key])}
        return HttpResponse(self.compressed[key], headers={**response.headers, **packed})
