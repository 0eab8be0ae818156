"""Logs as one JSON object a line, with nothing in them that could quote the data.

A record's arguments and an exception's message can hold any value, so neither is written: only
the fixed wording, the fields named here, and an exception's type and frames.
"""

import json
import logging
import re
import traceback
from datetime import UTC, datetime
from typing import Any

FIELDS = (
    *("job", "task", "state", "queue", "worker", "exit_code", "file", "checkpoint", "seconds"),
    *("method", "view", "status_code", "user"),
)
# A warning's place and category, which come before its text.
WARNING = re.compile(r"\S+:\d+: \w+")


class JsonFormatter(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        entry: dict[str, Any] = {
            "time": datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds"),
            "level": record.levelname,
            "logger": record.name,
        }
        if record.name.startswith("cmweb."):
            entry["event"] = str(record.msg)
            entry |= {name: getattr(record, name) for name in FIELDS if hasattr(record, name)}
        elif record.name == "py.warnings" and (start := WARNING.match(record.getMessage())):
            entry["event"] = start[0]
        else:
            # A library may have put values into the wording itself, so give its place instead.
            entry["event"] = f"{record.module}.{record.funcName}:{record.lineno}"
        if record.exc_info and (error := record.exc_info[1]):
            entry["errors"] = [_describe(each) for each in _causes(error)]
        return json.dumps(entry, default=str)


def _causes(error: BaseException) -> list[BaseException]:
    chain = [error]
    while (cause := chain[-1].__cause__ or chain[-1].__context__) and cause not in chain:
        chain.append(cause)
    return chain


def _describe(error: BaseException) -> dict[str, Any]:
    described: dict[str, Any] = {
        "type": f"{type(error).__module__}.{type(error).__qualname__}",
        "frames": [
            f"{frame.f_globals.get('__name__')}.{frame.f_code.co_name}:{line}"
            for frame, line in traceback.walk_tb(error.__traceback__)
        ],
    }
    if isinstance(error, OSError) and isinstance(error.errno, int):
        described["errno"] = error.errno
    return described
