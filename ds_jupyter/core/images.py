"""Recognising and reading pictures by their content, since a name proves nothing."""

import hashlib
import io
import re
from pathlib import Path
from typing import Literal

from ds_jupyter.core.files import write_whole
from ds_jupyter.core.folder import QuestFolder
from ds_jupyter.errors import DsError

IMAGE_LIMIT, _MAX_PIXELS = 3 << 20, 40_000_000
_SIGNATURES = {"png": rb"\x89PNG\r\n\x1a\n", "jpeg": rb"\xff\xd8\xff", "gif": rb"GIF8[79]a", "webp": rb"RIFF.{4}WEBP"}


def image_type(content: bytes) -> str | None:
    return next((kind for kind, start in _SIGNATURES.items() if re.match(start, content, re.DOTALL)), None)


def flattened(path: Path, name: str, within: tuple[int, int], kind: Literal["PNG", "JPEG"]) -> bytes:
    """The picture's pixels alone, on white, shrunk to fit. An error calls the file `name`."""
    from PIL import Image

    try:
        with Image.open(path, formats=[each.upper() for each in _SIGNATURES]) as image:
            if image.width * image.height > _MAX_PIXELS:
                raise DsError(f"{name} has more than {_MAX_PIXELS:,} pixels")
            coloured = image.convert("RGBA")
    except (OSError, ValueError, SyntaxError, Image.DecompressionBombError) as error:
        raise DsError(f"{name} cannot be read as a picture") from error
    coloured.thumbnail(within)
    flat, content = Image.new("RGB", coloured.size, "white"), io.BytesIO()
    flat.paste(coloured, mask=coloured)
    flat.save(content, kind, quality=88)
    return content.getvalue()


def keep_image(quest: QuestFolder, content: bytes) -> str:
    """Kept as the model saw it, so that the conversation is the same when it is rebuilt."""
    copy = quest.image(f"{hashlib.sha256(content).hexdigest()[:16]}.{image_type(content)}")
    write_whole(copy, content)
    return quest.relative(copy)
