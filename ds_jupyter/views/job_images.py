"""Pictures that a job saved, as thumbnails."""

import base64
import io
import os
import time
from collections import deque
from collections.abc import Iterator
from contextlib import suppress
from functools import lru_cache
from itertools import islice
from pathlib import Path

from ds_jupyter.jobs.folder import JobFolder, read_note
from ds_jupyter.views.wire import Picture

MOST, _LOOKED_AT, _FILE_LIMIT, _PIXEL_LIMIT = 4, 2000, 20 << 20, 40_000_000
_FORMATS = {".png": "PNG", ".jpg": "JPEG", ".jpeg": "JPEG", ".gif": "GIF", ".webp": "WEBP"}


def saved_by(folder: JobFolder, ended_at: float | None) -> list[Picture]:
    # While the job runs, its folders are searched again every two seconds.
    return _search(folder.root, ended_at, 0 if ended_at else int(time.time() / 2))


@lru_cache(maxsize=64)
def _search(root: Path, ended_at: float | None, moment: int) -> list[Picture]:
    folder = JobFolder(root)
    spec, started = read_note(folder.spec), read_note(folder.started)
    if not spec or not started:
        return []
    found = {}
    # In the folder that it ran in, a picture is taken for the job's if it was written while the job ran.
    for top, first, last in ((folder.output, 0, None), (Path(spec["cwd"]), started["at"] - 0.05, ended_at)):
        for entry in islice(_walk(top), _LOOKED_AT):
            with suppress(OSError):
                if Path(entry.name).suffix.lower() in _FORMATS and entry.is_file(follow_symlinks=False):
                    stat = entry.stat()
                    if first <= stat.st_mtime <= (last or stat.st_mtime) and stat.st_size <= _FILE_LIMIT:
                        found[entry.path] = stat.st_mtime
    latest = sorted(sorted(found, key=found.__getitem__)[-MOST:])
    return [picture for path in latest if (picture := _thumbnail(path, found[path]))]


def _walk(top: Path) -> Iterator[os.DirEntry[str]]:
    folders = deque([str(top)])
    while folders:
        with suppress(OSError), os.scandir(folders.popleft()) as entries:
            for entry in islice(entries, _LOOKED_AT // 4):
                if not entry.name.startswith("."):
                    folders.extend([entry.path] if entry.is_dir(follow_symlinks=False) else [])
                    yield entry


@lru_cache(maxsize=64)
def _thumbnail(path: str, changed_at: float) -> Picture | None:
    from PIL import Image

    # A file that is still being written does not decode; it will at the next look.
    with suppress(OSError, ValueError, SyntaxError, Image.DecompressionBombError):
        with Image.open(path, formats=list(_FORMATS.values())) as image:
            if image.width * image.height > _PIXEL_LIMIT:
                return None
            small = image.convert("RGBA")
        small.thumbnail((640, 400))
        flat, content = Image.new("RGB", small.size, "white"), io.BytesIO()
        flat.paste(small, mask=small)
        flat.save(content, "JPEG", quality=88)
        name = os.path.basename(path).encode(errors="replace").decode()
        return Picture(source=f"data:image/jpeg;base64,{base64.b64encode(content.getvalue()).decode()}", caption=name)
    return None
