"""Search the user's files, the stored sources and every service at once."""

from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass
from itertools import zip_longest

from ds_jupyter.core import secrets
from ds_jupyter.core.settings import load_settings
from ds_jupyter.errors import DsError
from ds_jupyter.literature import cache, keywords, services, texts
from ds_jupyter.literature.cache import CacheEntry
from ds_jupyter.literature.local import UserFiles
from ds_jupyter.literature.services.client import MAX_PAGE, PAGE_SIZE, Service
from ds_jupyter.literature.state import Searched, Store
from ds_jupyter.literature.works import Work

MAX_QUERY = 300


@dataclass(frozen=True)
class SearchResults:
    searched: Searched
    page: int
    works: list[Work]
    more: bool
    notes: list[str]


def search(store: Store, files: UserFiles, query: str, page: int = 1, *, force: bool = False) -> SearchResults:
    store.require_live()
    query = secrets.masker()(" ".join(query.encode(errors="replace").decode().split()))
    if len(query) > MAX_QUERY or not keywords.terms(query):
        raise DsError(f"A search needs a query: some keywords, of at most {MAX_QUERY} characters in all.")
    if not 1 <= page <= MAX_PAGE:
        raise DsError(f"A search has the pages 1 to {MAX_PAGE}.")
    settings = load_settings()
    setting = settings.network_switched_off(for_user=force)
    asked = [] if setting else list(services.enabled(settings, force=force).values())
    cache.prune()
    with ThreadPoolExecutor(len(services.CLIENTS)) as pool:
        coming = {service.NAME: pool.submit(_request, service, query, page) for service in asked}
        own = files.read_all()
        ranked = keywords.rank(_with_stored(store, own.works), query)
    answers = {name: answer.result() for name, answer in coming.items()}
    in_turn = zip_longest(*(answer.works for answer in answers.values()))
    works = [
        *ranked[(page - 1) * PAGE_SIZE : page * PAGE_SIZE],
        *_merged([work for row in in_turn for work in row if work]),
    ]
    answered = [name for name, answer in answers.items() if not answer.problem]
    silent = [name for name in answers if name not in answered]
    searched = Searched(text=query, answered=answered, unreachable=silent, found=len(works), offline=not answered)
    store.append(searched)
    notes = [f"No answer from {name}: {answers[name].problem}." for name in silent]
    notes += [f"The user has switched {setting} off."] if setting else []
    more = len(ranked) > page * PAGE_SIZE or any(answer.more for answer in answers.values())
    return SearchResults(searched, page, works, more, [*notes, *own.notes])


def _request(service: Service, query: str, page: int) -> CacheEntry:
    try:
        return service.search(query, page)
    except DsError as error:
        return CacheEntry(problem=str(error).rstrip("."))


def _with_stored(store: Store, works: list[Work]) -> list[Work]:
    """Add the stored sources. Each replaces the file that it came from, unless that has changed."""
    stored = {}
    for source in store.state.library.sources.values():
        with suppress(DsError):
            facts = source.model_dump(include=set(Work.model_fields))
            stored[source.source] = Work(handle=source.id, body=texts.text_of(store, source), **facts)
    mask = secrets.masker()
    new = [work for work in works if work.source not in stored or stored[work.source].text != mask(work.text)]
    return [*stored.values(), *new]


def _merged(works: list[Work]) -> list[Work]:
    merged: list[Work] = []
    for work in works:
        at = next((at for at, other in enumerate(merged) if other.identities & work.identities), None)
        if at is None:
            merged.append(work)
        else:
            merged[at] = merged[at].filled_from(work)
    return merged
