"""The part of a notebook that a snapshot holds, so that running it, saving it or adding a `%ds` cell is no change."""

import json
import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any

Json = dict[str, Any]
KINDS = ("code", "markdown", "raw")
_OURS = re.compile(r"\s*%(?:ds(?:\s.*)?|(?:re)?load_ext\s+ds_jupyter\s*)")
_REMARK = re.compile(r"\s*(?:#.*)?")


@dataclass(frozen=True)
class Cell:
    kind: str
    source: str
    tags: tuple[str, ...] = ()
    # As it is in its file, with its id, metadata, attachments and outputs.
    stored: Mapping[str, Any] = field(default_factory=dict, compare=False)

    @property
    def is_incidental(self) -> bool:
        """Whether it is empty, or only gives commands to ds_jupyter."""
        if self.kind != "code":
            return not self.source.strip()
        lines = [line for line in self.source.split("\n") if not _REMARK.fullmatch(line)]
        is_ours = bool(lines) and (lines[0].split()[0] == "%%ds" or all(map(_OURS.fullmatch, lines)))
        return is_ours or not self.source.strip()


@dataclass(frozen=True)
class Notebook:
    cells: list[Cell]
    stored: Mapping[str, Any] = field(default_factory=dict)

    @property
    def content(self) -> list[Cell]:
        return [cell for cell in self.cells if not cell.is_incidental]

    @property
    def code(self) -> str:
        return "\n".join(cell.source for cell in self.cells if cell.kind == "code")

    @property
    def language(self) -> str:
        return self._about("kernelspec", "language") or self._about("language_info", "name") or "python"

    @property
    def kernel(self) -> Json:
        name = self._about("kernelspec", "name") or "python3"
        return {"name": name, "display_name": name, "language": self.language}

    def _about(self, section: str, key: str) -> str | None:
        found = self.stored.get("metadata", {}).get(section)
        return found[key] if isinstance(found, dict) and isinstance(found.get(key), str) else None


def parse(content: bytes) -> Notebook | None:
    """None for anything but version 4 of the format."""
    try:
        stored = json.loads(content)
        cells = [
            Cell(each["cell_type"], joined(each["source"]), tuple(each.get("metadata", {}).get("tags", ())), each)
            for each in stored["cells"]
        ]
        is_sound = all(cell.kind in KINDS and all(isinstance(tag, str) for tag in cell.tags) for cell in cells)
        return Notebook(cells, stored) if is_sound and isinstance(stored.get("metadata", {}), dict) else None
    except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
        return None


def joined(text: str | Iterable[str]) -> str:
    return "".join(text)


def stripped(content: bytes) -> bytes:
    """What is no notebook stays as it is."""
    notebook = parse(content)
    return content if notebook is None else with_cells(notebook, notebook.cells)


def with_cells(notebook: Notebook, cells: Iterable[Cell]) -> bytes:
    """A stripped notebook with this one's kernel. Version 4.4 is the last whose cells need no ids."""
    bare = [as_stored(cell, {}) for cell in cells if not cell.is_incidental]
    return dump({"cells": bare, "metadata": {"kernelspec": notebook.kernel}, "nbformat": 4, "nbformat_minor": 4})


def as_stored(cell: Cell, earlier: Mapping[str, Any]) -> Json:
    """The cell in the file's format and without outputs, in the place of an earlier one whose id it keeps."""
    metadata = {key: value for key, value in earlier.get("metadata", {}).items() if key != "tags"}
    stored: Json = {"cell_type": cell.kind, "metadata": metadata | ({"tags": list(cell.tags)} if cell.tags else {})}
    stored["source"] = re.findall(r"[^\n]*\n|[^\n]+", cell.source)
    stored |= {"id": earlier["id"]} if "id" in earlier else {}
    if cell.kind == "code":
        return stored | {"outputs": [], "execution_count": None}
    attachments = cell.stored.get("attachments") or earlier.get("attachments")
    return stored | ({"attachments": attachments} if attachments else {})


def dump(notebook: Mapping[str, Any]) -> bytes:
    """As Jupyter writes it."""
    text = json.dumps(notebook, indent=1, sort_keys=True, ensure_ascii=False)
    return f"{text}\n".encode(errors="backslashreplace")
