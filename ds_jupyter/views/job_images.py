"""Pictures that a job saved, as thumbnails."""

import base64
import os
import time
from contextlib import suppress
from functools import lru_cache
from pathlib import Path

from ds_jupyter.core.images import flattened
from ds_jupyter.errors import DsError
from ds_jupyter.jobs import pictures
from ds_jupyter.jobs.folder import JobFolder
from ds_jupyter.views.wire import Picture


def saved_by(folder: JobFolder, ended_at: float | None) -> list[Picture]:
    if folder.as_of is not None:
        # An export has a picture only as the job left it.
        return []
    # While the job runs, its folders are searched again every two seconds.
    return _search(folder.root, ended_at, 0 if ended_at else int(time.time() / 2))


@lru_cache(maxsize=64)
def _search(root: Path, ended_at: float | None, moment: int) -> list[Picture]:
    found = pictures.latest(JobFolder(root), ended_at)
    return [picture for path, changed_at in found.items() if (picture := thumbnail(path, changed_at))]


@lru_cache(maxsize=64)
def thumbnail(path: str, changed_at: float) -> Picture | None:
    name = os.path.basename(path).encode(errors="replace").decode()
    # A file that is still being written does not decode; it will at the next look.
    with suppress(DsError):
        content = flattened(Path(path), name, (640, 400), "JPEG")
        return Picture(source=f"data:image/jpeg;base64,{base64.b64encode(content).decode()}", caption=name)
    return None
