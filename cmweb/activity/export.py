"""The log as a spreadsheet, or as JSON Lines from which the hashes can be recomputed."""

import csv
import io
import json
from collections.abc import Iterator, Mapping
from itertools import islice

from django.db.models import QuerySet

from cmweb.activity.chain import FORMAT, HASHED, moment
from cmweb.activity.models import Entry
from synth_engine.margins.spreadsheet import harmless

BATCH = 2000


def as_csv(entries: QuerySet[Entry], titles: Mapping[int, str]) -> Iterator[str]:
    # The byte order mark tells Excel that the file is UTF-8.
    yield "\ufeffnumber,at,actor_id,actor,action,series,subject,details,hash\r\n"
    for batch in _batches(entries):
        text = io.StringIO()
        for row in batch:
            row["series_id"] = titles.get(row["series_id"], row["series_id"])
        csv.writer(text).writerows(map(_inert, row.values()) for row in batch)
        yield text.getvalue()


def as_json_lines(entries: QuerySet[Entry]) -> Iterator[str]:
    for batch in _batches(entries):
        yield "".join(json.dumps({"format": FORMAT} | row) + "\n" for row in batch)


def _batches(entries: QuerySet[Entry]) -> Iterator[list[dict]]:
    rows = entries.values(*HASHED, "hash").iterator(chunk_size=BATCH)
    while batch := list(islice(rows, BATCH)):
        yield [{**row, "at": moment(row["at"])} for row in batch]


def _inert(cell: object) -> object:
    return harmless(cell) if isinstance(cell, str) else cell
