"""The user's own sources as an export has them: only the sentences that claims and the write-up rest on."""

import re
from collections.abc import Iterator
from contextlib import suppress
from itertools import groupby, islice

from ds_jupyter.agent.state.quest import Store
from ds_jupyter.errors import DsError
from ds_jupyter.experiments import numerals
from ds_jupyter.literature import texts
from ds_jupyter.literature.state import Source
from ds_jupyter.reports import authored, drafts
from ds_jupyter.reports.ledger import Ledger

_GAP = "[…]"
# A table or a list has no full stops, so a sentence also ends at a length.
_SENTENCE = re.compile(r".{1,300}?(?:[.!?]\s+|。|\n\n|\Z)|.{1,300}\s|.{1,300}", re.DOTALL)
_AROUND_A_PASSAGE = re.compile(r"^\(text page \d+\) |…")
_MAX_OCCURRENCES, _MIN_PASSAGE = 5, 8


class Excerpts:
    def __init__(self, store: Store) -> None:
        self.sources = [source for source in store.state.library.sources.values() if source.is_the_users]
        # By the names of their files.
        self.files: dict[str, str] = dict.fromkeys((source.file for source in self.sources), texts.EXCERPT)
        wholes, ledgers = [], list(_ledgers(store)) if self.sources else []
        for source in self.sources:
            # `verify` reports a text that is missing or changed.
            with suppress(DsError):
                wholes.append(text := texts.text_of(store, source))
                self.files[source.file] += _cited(store, source, text, ledgers)
        self._whole, self._kept = _flat(" ".join(wholes)), _flat(" ".join(self.files.values()))

    def thin(self, text: str) -> str:
        """A text of the journal, less what the agent read there of these sources and did not cite."""
        if not self.sources or texts.AS_DATA not in text:
            return text
        runs = groupby(text.split("\n"), self._is_withheld)
        return "\n".join(_GAP if is_withheld else "\n".join(lines) for is_withheld, lines in runs)

    def _is_withheld(self, line: str) -> bool:
        passages = (flat for each in _AROUND_A_PASSAGE.split(line) if len(flat := _flat(each)) >= _MIN_PASSAGE)
        return any(passage in self._whole and passage not in self._kept for passage in passages)


def _flat(text: str) -> str:
    return " ".join(text.split())


def _ledgers(store: Store) -> Iterator[Ledger]:
    for draft in filter(None, (drafts.recorded(store, paper) for paper in (False, True))):
        ledger = Ledger(store, store.state, checks_whole_numbers=draft.checks_whole_numbers)
        authored.read(ledger, draft.text, drafts.label_of(draft))
        yield ledger


def _cited(store: Store, source: Source, text: str, ledgers: list[Ledger]) -> str:
    claims = store.state.knowledge.claims.values()
    quotes = {each.quote for claim in claims for each in claim.assertion.quotations if each.of == source.id}
    quotes |= {words for ledger in ledgers for id, words in ledger.quoted if id == source.id}
    spans = [span for quote in quotes for span in islice(texts.occurrences(text, quote), _MAX_OCCURRENCES)]
    numbers = [number for ledger in ledgers for id, number in ledger.stated if id == source.id]
    pieces = []
    for sentence in _SENTENCE.finditer(text):
        stated = numerals.Settings([sentence[0]] if numbers else [])
        missing = [number for number in numbers if number not in stated]
        is_quoted = any(start < sentence.end() and sentence.start() < end for start, end in spans)
        pieces.append(sentence[0] if is_quoted or len(missing) < len(numbers) else "")
        numbers = missing
    return "".join("".join(run) if is_kept else f"\n{_GAP}\n" for is_kept, run in groupby(pieces, bool))
