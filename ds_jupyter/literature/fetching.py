"""Fetch works by path, URL, DOI or arXiv id, and store them as the quest's sources."""

import hashlib
import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from time import monotonic

from ds_jupyter.core import secrets
from ds_jupyter.core.files import write_whole
from ds_jupyter.core.settings import Settings, load_settings
from ds_jupyter.errors import DsError, NotFound
from ds_jupyter.literature import cache, pages, services, web
from ds_jupyter.literature.cache import CacheEntry
from ds_jupyter.literature.formats import pdf
from ds_jupyter.literature.identifiers import arxiv_of, doi_of
from ds_jupyter.literature.local import UserFiles
from ds_jupyter.literature.services.arxiv import Arxiv
from ds_jupyter.literature.services.client import Service
from ds_jupyter.literature.state import Source, SourceStored, Store
from ds_jupyter.literature.works import ReadResult, Work, one_line

MAX_ENTRIES, MAX_SECONDS = 100, 30.0
_OWN_IDS = {"openalex": r"openalex:(W\d{1,20})", "semanticscholar": r"s2:([0-9a-f]{40})"}


@dataclass
class FetchResult:
    stored: list[Source] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    # One for each handle that gave nothing.
    failures: list[str] = field(default_factory=list)


def is_url(handle: str) -> bool:
    return bool(re.match(r"\s*[A-Za-z][A-Za-z0-9+.-]{0,20}://", handle))


def fetch(store: Store, files: UserFiles, handles: Sequence[str], *, force: bool = False) -> FetchResult:
    """Fetch and store each handle in order. A failure does not stop the others.

    `force` is for the user's own command. The agent's stops at a deadline, since it receives no message during a call.
    """
    store.require_live()
    settings, fetched, deadline = load_settings(), FetchResult(), monotonic() + MAX_SECONDS
    for done, handle in enumerate(dict.fromkeys(each.strip() for each in handles)):
        try:
            if done and not force and monotonic() > deadline:
                raise DsError("This call ran out of time before it. Fetch it in another.")
            if known := store.state.library.sources.get(handle):
                fetched.stored.append(known)
                continue
            found = _find(handle, files, settings, force=force)
            fetched.notes += found.notes
            if not found.works:
                raise DsError("It has no text, or no entry that can be read.")
            if len(found.works) > MAX_ENTRIES:
                raise DsError(f"It has over {MAX_ENTRIES} entries. Search finds them, and FILE#KEY fetches one.")
            fetched.stored += [_store(store, work) for work in found.works]
        except (DsError, OSError) as error:
            why = f"{error.strerror}." if isinstance(error, OSError) and error.strerror else error
            fetched.failures.append(f"Not stored: {_display_name(handle)}. {why}")
    return fetched


def _store(store: Store, work: Work) -> Source:
    """Store a work as a source. An unchanged one keeps its id; a changed one is new, as claims may quote the old."""
    mask = secrets.masker()
    content = f"{mask(work.text)}\n".encode()
    digest, place = hashlib.sha256(content).hexdigest(), mask(work.source)
    with store.edit() as state:
        sources = state.library.sources
        known = next((each for each in sources.values() if (each.source, each.sha256) == (place, digest)), None)
        id = known.id if known else f"S{len(sources) + 1}"
        file = f"literature/{id}.txt"
        # Before the event, so that the journal never names a text that is not there.
        write_whole(store.folder.root / file, content, durable=True)
        if not known:
            facts = work.model_dump(include={"kind", "title", "authors", "year", "venue", "doi", "arxiv"})
            source = Source(id=id, source=place, file=file, sha256=digest, extent=work.extent, **facts)
            store.append(SourceStored(stored=source))
        return state.library.sources[id]


def _display_name(handle: str) -> str:
    try:
        return one_line(web.without_keys(web.parse(handle)) if is_url(handle) else handle, 120)
    except DsError:
        return "an address"


def _find(handle: str, files: UserFiles, settings: Settings, *, force: bool) -> ReadResult:
    ids = _ids(handle)
    # A downloaded paper is often named after its arXiv id.
    if not is_url(handle) and (files.has(handle) or not ids):
        return files.read(handle)
    if setting := settings.network_switched_off(for_user=force):
        raise DsError(f"The user has switched {setting} off, so only their own files can be fetched.")
    asked = [(each, ids[name]) for name, each in services.enabled(settings, force=force).items() if name in ids]
    if asked:
        return _with_text(_look_up(asked), settings, force=force)
    if is_url(handle):
        return ReadResult([pages.read(handle, settings, force=force)], [])
    raise DsError(f"It needs one of these in sources_services, with its key if it takes one: {', '.join(ids)}.")


def _ids(handle: str) -> dict[str, str]:
    """Map each service that can look the handle up to the id that it needs."""
    if arxiv := arxiv_of(handle, versioned=True):
        return {"arxiv": arxiv}
    if doi := doi_of(handle):
        return dict.fromkeys(("crossref", "openalex", "semanticscholar"), doi)
    return {name: found[1] for name, pattern in _OWN_IDS.items() if (found := re.fullmatch(pattern, handle))}


def _look_up(asked: list[tuple[Service, str]]) -> Work:
    """Look a work up, and fill its missing fields from each further service."""
    work, problems = None, []
    for service, id in asked:
        try:
            found = service.look_up(id)
        except DsError as error:
            problems.append(f"{service.NAME}: {error}.")
            continue
        work = work.filled_from(found) if work else found
        if work.abstract and (work.arxiv or work.pdf):
            break
    if work is None:
        raise NotFound(" ".join(problems))
    return work


def _with_text(work: Work, settings: Settings, *, force: bool) -> ReadResult:
    arxiv, problems = services.enabled(settings, force=force).get("arxiv"), []
    versioned = (arxiv_of(work.handle, versioned=True) or work.arxiv) if arxiv else None
    for place in filter(None, [versioned, work.pdf]):
        key = ("copy", place, settings.sources_private)
        try:
            if cached := cache.get("files", key):
                copy = cached.works[0]
            elif place == versioned and isinstance(arxiv, Arxiv):
                copy = pdf.read(arxiv.pdf(place), f"arXiv:{place}")
            else:
                copy = pages.read_pdf(place, settings, force=force)
        except DsError as error:
            problems.append(f"No full text of {work.handle} from {_display_name(place)}: {str(error).rstrip('.')}.")
            continue
        if not cached:
            cache.put("files", key, CacheEntry(works=[copy]))
        notes = [f"The text of {work.handle} is that of {copy.source}."] if copy.source != work.handle else []
        return ReadResult([work.model_copy(update={"body": copy.body, "cut": copy.cut})], notes)
    return ReadResult([work], problems)
