"""Recognising pictures by their content, since a name proves nothing."""

import re

IMAGE_LIMIT = 3 << 20
_SIGNATURES = {"png": rb"\x89PNG\r\n\x1a\n", "jpeg": rb"\xff\xd8\xff", "gif": rb"GIF8[79]a", "webp": rb"RIFF.{4}WEBP"}


def image_type(content: bytes) -> str | None:
    return next((kind for kind, start in _SIGNATURES.items() if re.match(start, content, re.DOTALL)), None)
