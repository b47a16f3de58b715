"""The project's snapshots and workspaces: events and state."""

from typing import Protocol

from ds_jupyter.core.records import Part, Text
from ds_jupyter.journal.chain import Entry
from ds_jupyter.journal.events import Event
from ds_jupyter.journal.store import StoreOf
from ds_jupyter.literature import state as literature

MAIN = "main"


class Taken(Protocol):
    """Something that was made from a snapshot, such as a trial."""

    @property
    def commit(self) -> str: ...
    @property
    def snapshot(self) -> str | None: ...
    @property
    def subfolder(self) -> str: ...
    @property
    def environment(self) -> str: ...
    @property
    def workspace(self) -> str | None: ...


class ProjectTaken(Event, type="project.taken"):
    """The agent's workspace now holds the user's code as of this commit."""

    commit: str
    snapshot: str | None = None
    subfolder: str = ""


class Applied(Event, type="idea.applied"):
    source: Text
    commit: str
    files: list[str]
    # Commits of the private repository with those files as they were, and as they became.
    replaced: str | None = None
    written: str | None = None


class ApplyUndone(Event, type="idea.unapplied"):
    source: Text


class Place(Part):
    """Where a command was started: in the folder of this environment, which is this subfolder of the project."""

    environment: str
    subfolder: str


class WorkspaceRecord(Part):
    subfolder: str = ""
    # Once it has been measured, nothing changes it.
    is_frozen: bool = False


class State(literature.State):
    project_commit: str | None = None
    project_snapshot: str | None = None
    # The places that have settled the project's root.
    places: list[Place] = []
    workspaces: dict[str, WorkspaceRecord] = {MAIN: WorkspaceRecord()}
    held_out: list[tuple[str, Place]] = []
    applied: list[Applied] = []
    # For `home`. The lines of the user's goal, messages and answers that may name a path, by the id of each.
    users_words: dict[str, str] = {}
    # The commands of the user's contracts, and the files that they and the user's trials list.
    users_commands: list[str] = []
    users_paths: list[str] = []
    # Cells of the user's notebooks, before and after the agent changed them.
    agents_cells: list[tuple[str, str]] = []

    def apply(self, entry: Entry) -> None:
        super().apply(entry)
        match event := entry.event:
            case ProjectTaken():
                if not self.project_commit:
                    self.places.append(Place(environment=self.environment, subfolder=event.subfolder))
                self.project_commit, self.project_snapshot = event.commit, event.snapshot
                self.workspaces[MAIN].subfolder = event.subfolder
            case Applied():
                self.applied.append(event)
            case ApplyUndone():
                self.applied.pop()


Store = StoreOf[State]
