"""Keyword search with SQLite's FTS5, for English, identifiers and scripts that put no spaces between words."""

import re

TOKENIZER = "tokenize='porter unicode61 remove_diacritics 2'"
MOST_TERMS = 32
_UNSPACED = r"\u0e00-\u0eff\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af\uf900-\ufaff"
_RUN = re.compile(rf"[{_UNSPACED}]+")
_WORD = re.compile(rf"[^\W_{_UNSPACED}]+(?:[_.-][^\W_{_UNSPACED}]+)*")
_HUMP = re.compile(r"(?<=[a-z])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z])")
# A long line counts in pieces.
_LINE = re.compile(r".{1,300}")
_COMMON = frozenset(
    {"a", "an", "and", "are", "as", "at", "be", "by", "did", "do", "for", "from", "how", "i", "in", "is", "it", "of"}
    | {"on", "or", "that", "the", "this", "to", "was", "we", "were", "what", "when", "where", "which", "who", "with"}
)


def indexed(text: str) -> str:
    """Unspaced scripts go in a character at a time, and `warmupSteps` also as `warmup Steps`."""
    text = text.encode(errors="replace").decode().replace("\0", " ")
    humped = [_HUMP.sub(" ", word) for word in dict.fromkeys(re.findall(r"[A-Za-z]+", text)) if _HUMP.search(word)]
    return " ".join([_RUN.sub(lambda run: f" {' '.join(run[0])} ", text), *humped])


def terms(query: str) -> list[str]:
    words = _WORD.findall(query)
    words = [word for word in words if word.lower() not in _COMMON] or words
    parts = [part for word in words for part in re.split(r"[_.-]", _HUMP.sub("_", word)) if not part.isdecimal()]
    pairs = [run[start : start + 2] for run in _RUN.findall(query) for start in range(max(len(run) - 1, 1))]
    return list(dict.fromkeys([*words, *pairs, *(part for part in parts if part.lower() not in _COMMON)]))[:MOST_TERMS]


def expression(query: str) -> str:
    """Only quoted words reach FTS5, so no text has any meaning as syntax. Empty if there are none."""
    return " OR ".join(f'"{" ".join(term) if _RUN.match(term) else term}"' for term in terms(query))


def lines(text: str) -> list[str]:
    """Each different line once."""
    return list(dict.fromkeys(_LINE.findall(text)))


def densest(text: str, query: str) -> tuple[int, int]:
    """How much of the query the text's best line holds, and where that is."""
    # Cut short, so that `converged` finds `convergence` as the stemmer does.
    stems = {term.lower()[: max(4, len(term) - 3)] for term in terms(query)}
    lowered = ((line[0].lower(), line.start()) for line in _LINE.finditer(text))
    scored = ((sum(stem in line for stem in stems), at) for line, at in lowered)
    return max(scored, key=lambda best: best[0], default=(0, 0))


def excerpt(text: str, query: str, room: int) -> str:
    start = max(min(densest(text, query)[1] - room // 4, len(text) - room), 0)
    return f"{'…' * (start > 0)}{text[start : start + room]}{'…' * (start + room < len(text))}"
