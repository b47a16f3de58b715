"""Bringing an idea's change into the user's files or their repository, and taking it back."""

import json
import os
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import dropwhile, pairwise
from pathlib import Path

from ds_jupyter.core.files import locked
from ds_jupyter.core.text import listed
from ds_jupyter.errors import DsError
from ds_jupyter.experiments import changes
from ds_jupyter.experiments.changes import Version
from ds_jupyter.experiments.state import Store
from ds_jupyter.journal.events import Event
from ds_jupyter.workspace import branch, kinds, merge, workspaces
from ds_jupyter.workspace.git import LINK, Blob
from ds_jupyter.workspace.isolation.outputs import lineage
from ds_jupyter.workspace.snapshots import Content, Snapshots
from ds_jupyter.workspace.state import Applied, ApplyUndone
from ds_jupyter.workspace.survey import FILE_LIMIT
from ds_jupyter.workspace.users_folder import UsersFolder


@dataclass(frozen=True)
class Report:
    id: str
    files: list[str]
    diff: str = ""
    notes: list[str] = field(default_factory=list)


def carry_out(store: Store, name: str | None, *, dry_run: bool, undo: bool, branch: str | None) -> Report:
    store.require_live()
    if undo and (branch is not None or (name and store.state.applied and name != store.state.applied[-1].source)):
        raise DsError("--undo takes back the last apply to your files, so give it no other name and no branch.")
    if undo:
        return _undo(store, dry_run)
    return _apply(store, name, dry_run) if branch is None else _commit_to_branch(store, name, branch, dry_run)


def _apply(store: Store, name: str | None, dry_run: bool) -> Report:
    """All of the idea's change or none of it."""
    version, snapshots = changes.resolve(store, name), Snapshots(store.folder)
    folder = UsersFolder(root := _root(store, version))
    with locked(store.folder.lock("project")):
        before, after = changes.comparable(store, changes.origin(store, version.snapshot), version.snapshot)
        paths = changes.paths_of(store, version, before, after)
        earlier = _earlier_steps_in(store, version, folder)
        planned = merge.plan(
            snapshots,
            (before.files if before else {}) | earlier,
            after.files,
            sorted({*paths, *earlier}),
            root,
            is_users=True,
            read=folder.read,
            is_expendable=lambda path, current: version.may_have_read(path) and _is_recorded(store, path, current),
        )
        if colliding := [path for path in planned.conflicts if version.may_have_read(path) or _is_agents(version)]:
            raise DsError(
                f"Nothing was applied: your own edits to {', '.join(colliding)} collide with {version.id}. "
                f"Undo them, or merge by hand from `ds diff {version.id} --whole`."
            )
        notes = [f"You have changed {listed(planned.conflicts)} since, and that stays."] if planned.conflicts else []
        notes += _leave_out_links(store, root, planned.clean) if _is_agents(version) else []
        notes += _what_still_differs(store, version, folder, planned.clean)
        replaced, written = _sides(snapshots, folder, planned.clean)
        files = list(planned.clean)
        if files and not dry_run:
            above = {step for path in written for step in lineage(os.path.dirname(path))}
            made = sorted(step for step in above if not (root / step).is_dir())
            kept = _keep(store, snapshots, replaced, "before", []), _keep(store, snapshots, written, "after", made)
            event = Applied(source=version.id, commit=after.commit, files=files, replaced=kept[0], written=kept[1])
            _write(store, planned.clean, folder, event, ApplyUndone(source=version.id))
    return Report(version.id, files, merge.diff(snapshots, replaced, written, files), notes)


def _undo(store: Store, dry_run: bool) -> Report:
    """Take back the last apply. Edits made since then stay."""
    snapshots = Snapshots(store.folder)
    with locked(store.folder.lock("project")):
        state = store.state
        if not state.applied or not (last := state.applied[-1]).replaced or not last.written:
            raise DsError("There is no apply to undo in this quest.")
        root = _root(
            store, changes.version_of(store, state.trials[last.source]) if last.source in state.trials else None
        )
        sides = snapshots.private.files(last.written), snapshots.private.files(last.replaced)
        folder = UsersFolder(root)
        planned = merge.plan(snapshots, *sides, last.files, root, is_users=True, read=folder.read)
        if planned.conflicts:
            raise DsError(
                f"Nothing was undone: you have edited the same lines of {', '.join(planned.conflicts)} since."
            )
        replaced, written = _sides(snapshots, folder, planned.clean)
        if not dry_run:
            _write(store, planned.clean, folder, ApplyUndone(source=last.source), last)
            for made in reversed(json.loads(snapshots.private.message(last.written) or "{}").get("folders", [])):
                with suppress(OSError):
                    (root / made).rmdir()
    return Report(last.source, list(planned.clean), merge.diff(snapshots, replaced, written, planned.clean))


def _commit_to_branch(store: Store, name: str | None, branch_name: str, dry_run: bool) -> Report:
    """One commit for each step that led to the idea, on a new branch of the user's repository."""
    version = changes.resolve(store, name)
    start = changes.origin(store, version.snapshot)
    steps: list[branch.Step] = []
    for each in _steps(store, version):
        before, after = changes.comparable(store, steps[-1].after if steps else start, each.snapshot)
        idea = store.state.ideas.get(each.id)
        reason = each.record.judgement.reason if each.record and each.record.judgement else ""
        message = "\n\n".join(filter(None, [each.id, idea.hypothesis if idea else "", reason]))
        steps.append(branch.Step(before, after, changes.paths_of(store, each, before, after), message))
    made = branch.commit(Snapshots(store.folder), _root(store, version), branch_name, steps, dry_run=dry_run)
    return Report(version.id, made.files, changes.diff(store, version.id, whole=True)[1], made.notes)


def _steps(store: Store, version: Version) -> Iterator[Version]:
    state = store.state
    idea = state.ideas.get(version.id)
    parent = (version.record.trial.parent if version.record else None) or (idea.parent if idea else None)
    if parent:
        yield from _steps(store, changes.version_of(store, state.trials[parent]))
    yield version


def _earlier_steps_in(store: Store, version: Version, folder: UsersFolder) -> dict[str, Blob]:
    """The user's files that are still just as in a step before this one, and that a later step changes."""
    found: dict[str, Blob] = {}
    steps = list(_steps(store, version))
    for step, following in pairwise(steps):
        for path in changes.paths_of(store, following, *changes.comparable(store, step.snapshot, following.snapshot)):
            blob = step.snapshot.files.get(path)
            place = folder.root / path
            is_small = place.is_file() and (place.stat().st_size <= FILE_LIMIT or path.endswith(kinds.NOTEBOOK))
            content = folder.read(path) if is_small and step.may_have_read(path) else None
            found |= {path: blob} if blob and content and merge.blob_of(content) == blob else {}
    return found


def _root(store: Store, version: Version | None) -> Path:
    found = workspaces.project(store)
    if version and version.record:
        found = workspaces.project_of(store, version.record.trial)
    # What the agent made in an empty project goes to the folder in which the quest was started.
    return workspaces.users_folder(store) if found.root.is_relative_to(store.folder.root.resolve()) else found.root


def _leave_out_links(store: Store, root: Path, planned: merge.Changes) -> list[str]:
    """Whatever the user's folder links to is open to the sandbox, so the agent must not choose that."""
    notes = []
    for path, target in [(p, os.fsdecode(new.data)) for p, new in planned.items() if new and new.mode == LINK]:
        place = Path(os.path.normpath((root / path).parent / target))
        # After another link, `..` could lead anywhere.
        is_plain = ".." not in dropwhile(lambda part: part == "..", Path(target).parts)
        if not is_plain or not place.is_relative_to(root) or store.folder.root.resolve().parent in place.parents:
            del planned[path]
            notes.append(f"The link {path} was left out: {target} is outside the project. Make it yourself to have it.")
    return notes


def _is_agents(version: Version) -> bool:
    return not version.record or version.record.trial.workspace is not None


def _is_recorded(store: Store, path: str, current: Blob | None) -> bool:
    """Whether the user's file is that of a result or an earlier apply, which the quest keeps."""
    snapshots, state = Snapshots(store.folder), store.state
    applied = (snapshots.private.files(each.written or each.commit) for each in reversed(state.applied))
    trials = (record.trial for record in reversed(state.trials.values()) if record.trial.kind != "baseline")
    measured = (snapshots.load(trial.snapshot, trial.commit).files for trial in trials)
    return current is not None and any(files.get(path) == current for both in (applied, measured) for files in both)


def _what_still_differs(store: Store, version: Version, folder: UsersFolder, planned: merge.Changes) -> list[str]:
    def differs(path: str) -> bool:
        content = planned[path] if path in planned else folder.read(path)
        return content is None or merge.blob_of(content) != version.snapshot.files[path]

    code = (
        path for path in version.snapshot.files if kinds.suffix(path) in {*kinds.PROGRAMS_AND_SETTINGS, kinds.NOTEBOOK}
    )
    other = [path for path in code if version.views and version.may_have_read(path) and differs(path)]
    notes = [f"Your {listed(other)} has other changes too, with which {version.id} was not measured."] if other else []
    snapshots, files = Snapshots(store.folder), version.snapshot.files
    used = {path: blob for path, blob in files.items() if version.views and version.may_have_read(path)}
    if stale := [p for p, each in snapshots.contents(used).items() if kinds.is_compiled(each.data) and differs(p)]:
        notes.append(f"Your {listed(stale)} is not the one that {version.id} was measured with. Build it again.")
    if large := version.snapshot.layout.own:
        notes.append(f"Large files that the agent made stay in the quest's .ds/worktrees: {listed(large)}.")
    return notes


def _sides(
    snapshots: Snapshots, folder: UsersFolder, planned: merge.Changes
) -> tuple[dict[str, Blob], dict[str, Blob]]:
    def stored(contents: dict[str, Content | None]) -> dict[str, Blob]:
        return {p: Blob(snapshots.private.store("blob", c.data), c.mode) for p, c in contents.items() if c}

    return stored({path: folder.read(path) for path in planned}), stored(planned)


def _keep(store: Store, snapshots: Snapshots, files: dict[str, Blob], label: str, new_folders: list[str]) -> str:
    private = snapshots.private
    message = json.dumps({"salt": os.urandom(16).hex(), "folders": new_folders})
    commit = private.commit(private.store_tree(files), [], message)
    private.name(f"apply/{store.state.seq}-{label}", commit)
    return commit


def _write(store: Store, planned: merge.Changes, folder: UsersFolder, event: Event, opposite: Event) -> None:
    is_recorded = False
    try:
        with folder.changing(planned):
            store.append(event)
            is_recorded = True
    except OSError as error:
        if is_recorded:
            store.append(opposite)
        raise DsError(f"None of your files was changed: {error.strerror or error}.") from error
