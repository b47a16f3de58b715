"""Bring a figure or a table that a measurement saved into a document, if it is still as its receipt has it."""

import csv
import io
import math
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import islice
from pathlib import Path

from ds_jupyter.core import secrets
from ds_jupyter.core.images import flattened
from ds_jupyter.core.text import decode_text, shorten
from ds_jupyter.errors import DsError
from ds_jupyter.experiments import exported
from ds_jupyter.experiments.measurements import findings
from ds_jupyter.experiments.state import TrialRecord
from ds_jupyter.jobs.pictures import FORMATS
from ds_jupyter.reports import model, wording
from ds_jupyter.reports.logs import LeftOut
from ds_jupyter.reports.model import Block, Picture
from ds_jupyter.reports.state import Store

MAX_ROWS, MAX_COLUMNS, _FEW_ROWS = 100, 10, 30
_MAX_SIDE, _HEAD = 1800, 1 << 20


def pictures_of(record: TrialRecord) -> list[str]:
    """Those that every format can show."""
    run = findings.first_run(record)
    return [name for name in run.figures if Path(name).suffix.lower() in FORMATS] if run else []


def name_among(record: TrialRecord, saved: Sequence[str], name: str | None, kind: str) -> str:
    """A file by its path, its bare name or its stem. With no name, the only one."""
    fitting = [name] if name in saved else [each for each in saved if name in (None, Path(each).name, Path(each).stem)]
    if len(fitting) != 1 or not fitting[0]:
        known = shorten(", ".join(saved), 300) or "none"
        raise DsError(f"name one {kind} that {record.id} saved. It has: {known}")
    return fitting[0]


def _path(store: Store, record: TrialRecord, name: str) -> Path:
    run, manifest = findings.first_run(record), exported.manifest_of(store.folder)
    if run and manifest and f"{run.folder}/output/{name}" not in manifest.members:
        raise LeftOut(f"the export does not have {name}")
    return findings.file_of(store, record, name)


def _saved_by(record: TrialRecord, name: str) -> str:
    run = findings.first_run(record)
    seed = f" on seed {run.run.seed}" if run and len(record.trial.seeds) > 1 else ""
    return f"Saved by {record.id}{seed} as {name}."


def picture(store: Store, record: TrialRecord, name: str) -> tuple[Picture, str]:
    """Return it as a PNG of its pixels alone, and a sentence that says where it is from."""
    path, run = _path(store, record, name), findings.first_run(record)
    assert run is not None
    png = flattened(path, name, (_MAX_SIDE, _MAX_SIDE), "PNG")
    return Picture(f"{run.outputs}/{name}", png), _saved_by(record, name)


def _read(store: Store, record: TrialRecord, name: str, limit: int) -> tuple[list[str], list[list[str]], bool]:
    """A table's header, its first `limit` rows, and whether it has more."""
    with _path(store, record, name).open("rb") as file:
        content = file.read(_HEAD)
    text = secrets.masker()(decode_text(content if len(content) < _HEAD else content.rpartition(b"\n")[0]))
    reader = csv.reader(io.StringIO(text, newline=""), delimiter="\t" if name.lower().endswith(".tsv") else ",")
    try:
        header, *rows = islice(filter(None, reader), limit + 2)
    except (csv.Error, ValueError) as error:
        raise DsError(f"{name} is empty, or cannot be read as a table") from error
    return header, rows[:limit], len(rows) > limit or len(content) == _HEAD


def numbers(store: Store, record: TrialRecord) -> Iterator[float]:
    """Those of its small tables. In a large one, any number would find its like."""
    run = findings.first_run(record)
    for name in run.tables if run else ():
        with suppress(DsError):
            _, rows, has_more = _read(store, record, name, _FEW_ROWS)
            for cell in () if has_more else (cell for row in rows for cell in row[:MAX_COLUMNS]):
                with suppress(ValueError):
                    yield float(cell)


def table(store: Store, record: TrialRecord, name: str, limit: int, columns: Sequence[str] = ()) -> list[Block]:
    """Return its first `limit` rows, and a note that says where it is from and what is left out."""
    header, rows, has_more = _read(store, record, name, limit)
    if unknown := [column for column in columns if column not in header]:
        raise DsError(f"{name} has no column {unknown[0]}. It has: {shorten(', '.join(header), 300)}")
    kept = ([header.index(column) for column in columns] or list(range(len(header))))[:MAX_COLUMNS]
    cells = [[cell_text(row[n]) if n < len(row) else "" for n in kept] for row in rows]
    cut = ["rows"] if has_more else []
    cut += ["columns"] if len(kept) < len(header) else []
    more = f" The file has more {' and '.join(cut)}." if cut else ""
    names = [shorten(wording.metric(header[n]), 40) for n in kept]
    return [model.table(names, cells), model.aside(_saved_by(record, name) + more)]


def cell_text(text: str) -> str:
    """A number with more digits than anyone reads is rounded. Anything else stays as it was written."""
    with suppress(ValueError):
        if "." in text and sum(map(str.isdigit, text)) > 8 and math.isfinite(value := float(text)):
            return wording.number(value)
    return shorten(text, 80)
