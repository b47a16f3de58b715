"""Group sources that are not independent. Doubtful pairs are merged, since a wrong split could verify a claim."""

from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from functools import lru_cache
from itertools import combinations
from urllib.parse import urlsplit

from ds_jupyter.errors import DsError, NotFound
from ds_jupyter.literature import author_names
from ds_jupyter.literature.identifiers import arxiv_of, doi_of
from ds_jupyter.literature.normalization import words
from ds_jupyter.literature.state import Source, Store
from ds_jupyter.literature.texts import is_excerpt, text_of

# Two texts are one if this much of the shorter, in runs of so many words, is in the longer.
MIN_OVERLAP, SHINGLE_WORDS = 0.6, 5
_SECOND_LEVELS = frozenset({"ac", "co", "com", "edu", "gov", "net", "org"})
# Each name under these is somebody else's site.
_SHARED_HOSTS = frozenset({"github.io", "gitlab.io", "readthedocs.io", "blogspot.com", "wordpress.com", "substack.com"})


@dataclass(frozen=True)
class _Features:
    # By the reason that sharing it would give.
    marks: dict[str, str]
    names: dict[str, list[author_names.Name]]
    runs: frozenset[int]
    title: str
    # The first words of a text whose title is only a guess.
    opening: str


def groups(store: Store, ids: Iterable[str]) -> list[list[str]]:
    """Partition the ids into groups of dependent sources, in the order given."""
    leader = {id: id for id in ids}
    for first, second, _ in links(store, leader):
        joined = leader[second]
        leader = {id: leader[first] if head == joined else head for id, head in leader.items()}
    return [[id for id in leader if leader[id] == head] for head in dict.fromkeys(leader.values())]


def links(store: Store, ids: Iterable[str]) -> list[tuple[str, str, str]]:
    """Return each pair that is not independent, with what the two have in common."""
    sources, features = store.state.library.sources, {}
    for id in ids:
        if id not in sources:
            raise NotFound(f"There is no source {id!r}. `sources` lists those that are stored.")
        text = ""
        # A text that is gone supports no quotation, and `verify` reports it.
        with suppress(DsError):
            # Excerpts of independent works are alike wherever they were cited for the same thing.
            text = "" if is_excerpt(store, sources[id]) else text_of(store, sources[id])
        features[id] = _features(sources[id].model_dump_json(), text)
    return [(a, b, why) for a, b in combinations(features, 2) if (why := _in_common(features[a], features[b]))]


@lru_cache(maxsize=128)
def _features(record: str, text: str) -> _Features:
    source = Source.model_validate_json(record)
    authors = [name for author in source.authors for name in author_names.parse(author)]
    names: dict[str, list[author_names.Name]] = {}
    written = [] if authors else author_names.from_byline(text, source.title)
    for name in authors or [name for each in written for name in author_names.parse(each)]:
        for key in author_names.keys(name):
            names.setdefault(key, []).append(name)
    site, title, told = site_of(source.source), " ".join(words(source.title)), words(text)
    doi, arxiv = doi_of(source.doi) or doi_of(source.source), arxiv_of(source.arxiv) or arxiv_of(source.source)
    marks = {
        "the same DOI": doi,
        "the same arXiv id": arxiv or arxiv_of(doi),
        "the same address": source.source,
        "the same title": title.replace(" ", ""),
        "the same text": source.sha256,
        "one web site": site if source.kind == "web" or not (authors or doi or arxiv) else None,
        "one file and no authors": None if site or authors else source.source.rsplit("#", 1)[0],
    }
    runs = zip(*(told[start:] for start in range(SHINGLE_WORDS)), strict=False)
    return _Features(
        marks={why: mark for why, mark in marks.items() if mark},
        names=names,
        runs=frozenset(map(hash, runs)),
        title=title,
        opening="" if authors else " ".join(told[:60]),
    )


def _in_common(first: _Features, second: _Features) -> str | None:
    for why, mark in first.marks.items():
        if second.marks.get(why) == mark:
            return why
    for key in first.names.keys() & second.names.keys():
        if any(author_names.may_match(one, other) for one in first.names[key] for other in second.names[key]):
            return "an author"
    if any(a.title.count(" ") >= 4 and a.title in b.opening for a, b in ((first, second), (second, first))):
        return "the same title"
    fewer = min(len(first.runs), len(second.runs))
    return "nearly the same text" if fewer and len(first.runs & second.runs) >= MIN_OVERLAP * fewer else None


def site_of(address: str) -> str | None:
    """Estimate a URL's registered domain, without a list of public suffixes."""
    try:
        parts = urlsplit(address)
    except ValueError:
        return None
    if parts.scheme not in ("http", "https") or not parts.hostname:
        return None
    labels = parts.hostname.rstrip(".").split(".")
    if len(labels) < 3 or labels[-1].isdecimal():
        return ".".join(labels)
    deeper = (labels[-2] in _SECOND_LEVELS and len(labels[-1]) == 2) or ".".join(labels[-2:]) in _SHARED_HOSTS
    return ".".join(labels[-3 if deeper else -2 :])
