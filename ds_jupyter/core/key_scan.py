"""Finding keys that are written into code, settings or a log."""

import re

_ASSIGNED = re.compile(
    r"""(secret|token|passw(?:or)?d|key)\\?["']?\]?[ \t]*[:=][ \t]*(\\?["'])?([\w+/=.!@#%^&*~-]{6,300})(?![\w(\[])""",
    re.IGNORECASE,
)


def looks_random(word: str) -> bool:
    return len(re.findall(r"\d", word)) >= 3 and len(re.findall(r"[A-Za-z]", word)) >= 3


def is_distinctive(word: str) -> bool:
    """Whether a short secret is unlike any word, number or tokenizer's mark, and so can be masked wherever it is."""
    is_ordinary = re.fullmatch(r"[\W\d_]*|[^\W\d]*|[-+.\d]+e[-+]?\d+|[<\[].*[>\]]", word, re.IGNORECASE)
    return len(word) >= 6 and not is_ordinary


def assigned_keys(text: str) -> list[tuple[str, str]]:
    """Each key that a text assigns to a name such as `api_key`, in code, settings or a log."""
    found = []
    for match in _ASSIGNED.finditer(text):
        name, quote, value = match[1].upper(), match[2], match[3]
        before = text[max(match.start() - 8, 0) : match.start()].lower()
        is_plain_key = name == "KEY" and not re.search(r"(api|access|secret|private|auth)[_-]?$", before)
        is_code = not quote and re.fullmatch(r"[a-z_]\w*(\.\w+)+|[a-z_]+|[A-Z_]+", value)
        is_password = is_distinctive(value) if len(value) < 8 else not re.fullmatch(r"[a-z_]+|[A-Z_]+", value)
        if (name.startswith("PASS") and not is_code and is_password) or (
            not is_code and looks_random(value) and len(value) >= (24 if is_plain_key else 12)
        ):
            found.append((name, value))
    return found
