"""The sources that a quest has stored and its searches for them: records, events and state."""

from typing import Any, Literal

from pydantic import Field, field_validator

from ds_jupyter.core.records import Part, Record, Text
from ds_jupyter.jobs import state as jobs
from ds_jupyter.journal.chain import Entry
from ds_jupyter.journal.events import Event
from ds_jupyter.journal.store import StoreOf

SourceKind = Literal["article", "preprint", "conference", "book", "thesis", "report", "dataset", "web", "notes"]


Extent = Literal["full", "partial", "abstract", "metadata"]


EXTENTS: dict[Extent, str] = {
    "full": "full text",
    "partial": "part of the text",
    "abstract": "abstract only",
    "metadata": "metadata only",
}


# Formats 1 and 2 stored each of these as {"text": value}.
_PERSONAL = ("authors", "venue")


class Source(Record):
    id: str = Field(description="S1, S2 and so on")
    kind: SourceKind
    title: Text
    authors: list[Text] = []
    year: int | None = None
    venue: Text = ""
    doi: str | None = None
    arxiv: str | None = None
    source: Text = Field(description="Where it came from: a URL, or a path from the user's folder")
    file: str = Field(description="Its text, from the quest's folder")
    sha256: str
    extent: Extent = Field(default="full", description="How much of the work its text is")

    @property
    def is_the_users(self) -> bool:
        return not self.source.startswith(("http://", "https://"))


class SourceStored(Event, type="source.stored"):
    stored: Source

    @field_validator("stored", mode="before")
    @classmethod
    def _unwrap_names(cls, given: Any) -> Any:
        if not isinstance(given, dict):
            return given
        return given | {name: given[name].get("text") for name in _PERSONAL if isinstance(given.get(name), dict)}


class Searched(Event, type="source.searched"):
    text: Text
    answered: list[str] = Field(description="The services that did")
    unreachable: list[str] = []
    found: int = Field(default=0, description="How many results were shown")
    offline: bool = Field(default=False, description="No service answered, so it had only local sources")


class Library(Part):
    sources: dict[str, Source] = {}
    searches: list[Searched] = []


class State(jobs.State):
    library: Library = Library()

    def apply(self, entry: Entry) -> None:
        super().apply(entry)
        match event := entry.event:
            case SourceStored(stored=source):
                self.library.sources[source.id] = source
            case Searched():
                self.library.searches.append(event)


Store = StoreOf[State]
