"""The user's project, and the folders in which the agent changes copies of its small files."""

import os
from collections.abc import Collection
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

from ds_jupyter.core.files import locked
from ds_jupyter.core.text import listed
from ds_jupyter.errors import NotFound
from ds_jupyter.jobs.environment import Environment
from ds_jupyter.journal.events import Posted
from ds_jupyter.workspace import merge
from ds_jupyter.workspace.isolation.layer import is_direct, remove
from ds_jupyter.workspace.isolation.outputs import is_within, overlaps
from ds_jupyter.workspace.project import Project, is_outside, is_too_wide
from ds_jupyter.workspace.snapshots import Layout, Snapshot, Snapshots, Unsaved, completed, inherit
from ds_jupyter.workspace.state import MAIN, Place, ProjectTaken, State, Store, Taken
from ds_jupyter.workspace.survey import Survey, survey

PROJECT_BRANCH = "project"


def users_folder(store: Store, environment: str | None = None) -> Path:
    """Where the quest, or one command of the user's, was started."""
    store.require_live()
    return Environment.load(store.folder, environment or store.state.environment).project(store.folder)


def project(store: Store, environment: str | None = None) -> Project:
    """The project around that folder. Once a quest has a snapshot, a new mark does not move its root."""
    state, folder = store.state, users_folder(store, environment).resolve()
    for place in state.places:
        if store.folder.environment(place.environment).exists():
            root = Project.recorded(users_folder(store, place.environment), place.subfolder).root
            if folder.is_relative_to(root):
                return Project.of(root, folder)
    return Project.around(folder)


def agents_project(store: Store) -> Project:
    """Started in a home folder, the agent works in an empty project of the quest's own."""
    found = project(store)
    if not is_too_wide(found.root):
        return found
    (empty := store.folder.private / "project").mkdir(exist_ok=True)
    return Project(empty.resolve())


def _project_at(store: Store, place: Place | Taken) -> Project:
    environment = place.environment if store.folder.environment(place.environment).exists() else None
    return Project.recorded(users_folder(store, environment), place.subfolder)


def project_of(store: Store, item: Taken) -> Project:
    found = _project_at(store, item)
    return agents_project(store) if item.snapshot and item.workspace and is_too_wide(found.root) else found


def tree_of(store: Store, workspace: str) -> Path:
    """The workspace's counterpart of the project's root."""
    return store.folder.worktrees / (MAIN if workspace == MAIN else f"idea-{workspace}")


def folder_of(store: Store, workspace: str) -> Path:
    """Where the agent's relative paths start."""
    return tree_of(store, workspace) / store.state.workspaces[workspace].subfolder


def branch_of(workspace: str) -> str:
    return "work" if workspace == MAIN else f"idea/{workspace}"


def check_name(state: State, workspace: str) -> None:
    if workspace not in state.workspaces:
        raise NotFound(f"There is no workspace {workspace!r}. There are: {', '.join(list(state.workspaces)[-12:])}.")


def held_out_names(state: State) -> list[str]:
    return [name for name, _ in state.held_out]


def held_out_paths(store: Store) -> list[Path]:
    return [(_project_at(store, place).root / name).resolve() for name, place in store.state.held_out]


def snapshot_of(store: Store, item: Taken) -> Snapshot:
    found = Snapshots(store.folder).load(item.snapshot, item.commit)
    if not found.is_code_only:
        return found
    whole = _whole(store, found, project_of(store, item).root)
    if item.workspace and (tree := tree_of(store, item.workspace)).is_dir():
        left = survey(_without_links(store, tree), follow_links=False)
        own = (
            path for path in (*left.data, *left.frozen) if path not in found.files and not (tree / path).is_symlink()
        )
        return replace(whole, layout=replace(whole.layout, own=dict.fromkeys(own, item.workspace)))
    return whole


def _whole(store: Store, found: Snapshot, root: Path) -> Snapshot:
    return completed(found, root, held_out_names(store.state)) if found.is_code_only else found


def _without_links(store: Store, tree: Path) -> Path:
    """Migrate a workspace of format 2, which was a git worktree with links to the user's data."""
    if (admin := store.folder.git / "worktrees" / tree.name).exists():
        for parent, folders, files in os.walk(tree):
            links = (Path(parent, name) for name in (*folders, *files) if os.path.islink(Path(parent, name)))
            for link in [link for link in links if not link.resolve().is_relative_to(tree.resolve())]:
                link.unlink()
        remove(str(tree / ".git"))
        remove(str(admin))
    return tree


def snapshot_project(
    store: Store,
    root: Path,
    branch: str,
    parent: Snapshot | None,
    message: str,
    held_out: Collection[str] = (),
    unsaved: Unsaved | None = None,
) -> Snapshot:
    """Record the user's folder on a branch, after `parent` or else the branch's last snapshot."""
    snapshots = Snapshots(store.folder)
    never = [*held_out, *held_out_names(store.state)]
    taken = snapshots.of_project(root, parent or snapshots.tip(branch), message, never, unsaved)
    snapshots.name(branch, taken)
    return taken


@dataclass(frozen=True)
class Workspace:
    store: Store
    name: str

    @cached_property
    def tree(self) -> Path:
        return _without_links(self.store, tree_of(self.store, self.name))

    @cached_property
    def project(self) -> Project:
        return Project(agents_project(self.store).root, self.store.state.workspaces[self.name].subfolder)

    @cached_property
    def earlier(self) -> list[Snapshot]:
        """Its own last snapshot, and the user's latest."""
        snapshots = Snapshots(self.store.folder)
        tips = filter(None, map(snapshots.tip, (branch_of(self.name), PROJECT_BRANCH)))
        return [_whole(self.store, tip, self.project.root) for tip in tips]

    @cached_property
    def found(self) -> Survey:
        return survey(self.tree, keep=self.earlier[0].files, follow_links=False)

    @cached_property
    def layout(self) -> Layout:
        """The layout that a snapshot would have now, as far as data and credentials go."""
        secret = sorted({path for each in self.earlier for path in each.layout.credentials})
        return inherit(Layout(credentials=secret), self.found, self.name, self.earlier)

    def places(self, path: str) -> list[Path]:
        """Where a path of the project may be, in the order in which a command of the agent's would find it."""
        owners = [name for top, name in self.layout.own.items() if name != self.name and overlaps(path, top)]
        is_users = any(overlaps(path, top) for top in (*self.layout.data, *self.layout.tools))
        roots = [self.tree, *(tree_of(self.store, name) for name in owners), *([self.project.root] if is_users else [])]
        return [root / path for root in dict.fromkeys(roots)]

    def listing(self, folder: str) -> dict[str, Path]:
        shared = [*self.layout.own, *self.layout.data, *self.layout.tools]
        found: dict[str, Path] = {}
        for place in filter(Path.is_dir, self.places(folder)):
            is_whole = place.is_relative_to(self.tree) or is_within(folder, set(shared))
            for name in os.listdir(place):
                if is_whole or any(overlaps(os.path.join(folder, name), top) for top in shared):
                    found.setdefault(name, place / name)
        return found

    def snapshot(self, message: str, *, also: Snapshot | None = None) -> Snapshot:
        snapshots = Snapshots(self.store.folder)
        earlier = Workspace(self.store, self.name).earlier
        parents = [earlier[0], *filter(None, [also])]
        taken = snapshots.of_workspace(self.tree, self.name, self.project.root, parents, earlier[-1], message)
        snapshots.name(branch_of(self.name), taken)
        return taken


def create(store: Store, workspace: str, base: Snapshot) -> None:
    snapshots, tree = Snapshots(store.folder), tree_of(store, workspace)
    remove(str(tree))
    snapshots.check_out(base, tree, without=[*base.layout.credentials, *held_out_names(store.state)])
    snapshots.name(branch_of(workspace), base)


def withdraw(store: Store, paths: Collection[str]) -> None:
    """Take files that are now held out or secret from every workspace."""
    for tree in (str(tree_of(store, name)) for name in store.state.workspaces):
        for path in paths:
            if not is_outside(path) and is_direct(tree, path):
                remove(os.path.join(tree, path))


def take_project(store: Store) -> list[str]:
    """Bring the user's latest edits into the main workspace. Returns the files where they replaced the agent's."""
    with locked(store.folder.lock("project")):
        state, snapshots, source = store.state, Snapshots(store.folder), agents_project(store)
        taken = snapshots.load(state.project_snapshot, state.project_commit) if state.project_commit else None
        now = snapshot_project(store, source.root, PROJECT_BRANCH, None, "Take in the project")
        replaced: merge.Changes = {}
        if taken is None:
            create(store, MAIN, now)
        elif paths := merge.differing(taken, now):
            main = Workspace(store, MAIN)
            kept = main.snapshot("Keep the agent's work before taking in the user's edits")
            edits = merge.plan(snapshots, taken.files, now.files, paths, main.tree)
            replaced = {
                path: new for path, new in edits.conflicts.items() if merge.is_plain_place(main.tree, path, set())
            }
            merge.carry_out(edits.clean | replaced, main.tree)
            main.snapshot("Take in the user's edits", also=now)
            if replaced:
                text = (
                    f"You and the agent changed the same lines of {listed(replaced)}, so it now works on your version. "
                    f"Its own is in commit {kept.commit[:12]} of the git repository in the quest's folder."
                )
                store.append(Posted(role="runtime", kind="notice", text=text))
        withdraw(store, now.layout.credentials)
        (tree_of(store, MAIN) / source.subfolder).mkdir(parents=True, exist_ok=True)
        if taken is None or taken.id != now.id:
            store.append(ProjectTaken(commit=now.commit, snapshot=now.id, subfolder=source.subfolder))
        return list(replaced)
