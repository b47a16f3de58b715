"""Recheck quotations against their sources, and assessments against their texts."""

from collections.abc import Iterator

from ds_jupyter.claims import asserting, knowledge
from ds_jupyter.claims.records import Assertion
from ds_jupyter.claims.state import Store
from ds_jupyter.errors import DsError
from ds_jupyter.experiments import exported
from ds_jupyter.journal.manifest import Manifest
from ds_jupyter.literature import independence, texts


def findings(store: Store, manifest: Manifest | None) -> Iterator[str]:
    known = store.state.knowledge
    # A redacted text can no longer be compared, and an export says how many it has.
    changed = {name for name, member in manifest.members.items() if member.original} if manifest else set()
    sources = store.state.library.sources.values()
    is_whole = all(texts.is_excerpt(store, source) for source in sources if source.file in changed)
    for id, record in known.claims.items():
        try:
            yield from (f"{id}: {finding}" for finding in _of_claim(store, record.assertion, is_whole=is_whole))
        except DsError as error:
            yield f"{id} cannot be checked: {error}"
    for assessment in known.assessments:
        if exported.first_hash(store.folder, manifest, store.folder.root / assessment.file) != assessment.sha256:
            yield f"{assessment.file} is missing, or is not the text that was assessed."


def _of_claim(store: Store, assertion: Assertion, *, is_whole: bool) -> Iterator[str]:
    if is_whole:
        yield from filter(None, (asserting.quotation_problem(store, each) for each in assertion.quotations))
    is_by_sources = store.state.knowledge.passed(f"quotations:{assertion.id}")
    if (
        is_by_sources
        and len(independence.groups(store, knowledge.sources_of(assertion.quotations)))
        < knowledge.MIN_INDEPENDENT_SOURCES
    ):
        yield "it was verified by sources, and has fewer than three independent ones."
