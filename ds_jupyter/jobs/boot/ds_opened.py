"""Notes the files outside the project that a measured run opens, where no watch of the kernel's reaches.

`sitecustomize` loads this, so any Python from 3.8 on may run it.
"""

from __future__ import annotations

import os
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

# A folder of data must not crowd out the rest.
MAX_IN_FOLDER, MAX_FOLDERS = 8, 500
_WRITES = os.O_WRONLY | os.O_RDWR


def install(notes: str, *skipped: str) -> None:
    folders = (*skipped, sys.prefix, sys.base_prefix)
    prefixes = tuple(folder.rstrip("/") + "/" for folder in folders if folder.strip("/"))
    seen: dict[tuple[str, bool], set[str]] = {}

    def audit(event: str, arguments: tuple[Any, ...]) -> None:
        if event != "open" or isinstance(arguments[0], int):
            return
        try:
            path, writes = os.path.abspath(os.fsdecode(arguments[0])), bool(arguments[2] & _WRITES)
            if path.startswith(prefixes) or path.endswith(".py") or "__pycache__" in path or path == notes:
                return
            # A relative path without a mode may be meant from another folder, as in `shutil.rmtree`.
            if arguments[1] is None and not writes:
                return
            key = os.path.dirname(path), writes
            known = seen.setdefault(key, set()) if key in seen or len(seen) < MAX_FOLDERS else {path}
            if path not in known and len(known) < MAX_IN_FOLDER:
                known.add(path)
                with open(notes, "ab", buffering=0) as file:
                    file.write((b"w" if writes else b"r") + os.fsencode(path) + b"\0")
        except (OSError, TypeError, ValueError):
            pass

    sys.addaudithook(audit)
