"""Starting a job that sees the project through a private view."""

import os
import tempfile
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path

from ds_jupyter.core.files import is_locked, locked
from ds_jupyter.core.settings import load_settings
from ds_jupyter.errors import DsError
from ds_jupyter.jobs.environment import Environment
from ds_jupyter.jobs.events import JobCreated
from ds_jupyter.jobs.folder import JobFolder, read_note
from ds_jupyter.jobs.launch import Setting, launch
from ds_jupyter.workspace import credentials, home, open_folders, sandbox, workspaces
from ds_jupyter.workspace.isolation import temporary, view
from ds_jupyter.workspace.isolation.layer import remove
from ds_jupyter.workspace.isolation.plan import Observed, Plan, names_in
from ds_jupyter.workspace.project import Project, is_outside
from ds_jupyter.workspace.snapshots import Content, Layout, Snapshots, read_entry, write_entry
from ds_jupyter.workspace.state import Store
from ds_jupyter.workspace.workspaces import Workspace


@dataclass(frozen=True)
class Scene:
    """What a job is to find at the project's path."""

    project: Project
    layout: Layout
    # Writes the small files into a folder, less the given paths.
    fill: Callable[[Path, Collection[str]], None]
    outputs: Sequence[str] = ()
    inputs: Sequence[str] = ()
    unpinned: Sequence[str] = ()
    # Puts files into a folder, from which they take the place of outputs.
    give: Callable[[Path], None] | None = None
    opens_held_out: bool = False
    # For a command of the agent's, which also sees the quest: the workspace, and whether it receives the writes.
    workspace: Path | None = None
    keeps_writes: bool = False
    reseeds: bool = False
    variables: Mapping[str, str] = field(default_factory=dict)


def scene_of_workspace(workspace: Workspace) -> Scene:
    def fill(tree: Path, without: Collection[str]) -> None:
        for path in workspace.found.empty_folders:
            (tree / path).mkdir(parents=True, exist_ok=True)
        for path in workspace.found.frozen:
            if content := read_entry(workspace.tree, path, follow_links=False):
                write_entry(tree / path, content, os.lstat(workspace.tree / path).st_mtime_ns)

    is_open = not workspace.store.state.workspaces[workspace.name].is_frozen
    return Scene(workspace.project, workspace.layout, fill, workspace=workspace.tree, keeps_writes=is_open)


def start(store: Store, job: JobCreated, scene: Scene, environment: Environment, *, layered: bool, queued: bool) -> str:
    if job.sandboxed and (why := sandbox.unavailable()):
        raise DsError(f"This command was to run in the sandbox, but {why}.")
    if not scene.project.root.is_dir():
        raise DsError(f"The project's folder, {scene.project.root}, is gone. Put it back, with the data that it held.")
    with _stage(store) as stage:
        plan = _plan(store, job, scene, stage, open_folders.users_home(environment.variables))

        def surround(folder: JobFolder, variables: dict[str, str]) -> dict[str, object]:
            (stage / "job").write_text(folder.root.name)
            variables.pop("PYTHONPYCACHEPREFIX", None)
            _expose(store, plan, job, scene, folder, variables, environment, layered=layered)
            if plan.is_measured and not job.sandboxed:
                plan.open = open_folders.for_run(plan.project, environment.python, variables)
            return {"module": view.__name__, "name": view.View.__name__, "arguments": plan.as_dict()}

        cwd = Path(plan.tree, plan.subfolder)
        setting = Setting(environment, cwd, scene.variables, layered=layered, queued=queued, surround=surround)
        return launch(store, job, setting)


def observed(folder: JobFolder) -> Observed | None:
    note = read_note(folder.view)
    return Observed(**{name: value for name, value in note.items() if name != "version"}) if note else None


def isolation_here(root: Path) -> tuple[str, str]:
    """The way that a run in this project would be isolated on this host, and what that means."""
    settings = load_settings()
    with tempfile.TemporaryDirectory(dir=root if os.access(root, os.W_OK) else None, prefix=".ds-probe-") as stage:
        plan = Plan(project=str(root), stage=stage, isolation=settings.isolation, may_bind=settings.sandbox)
        name, isolation, why = view.choose(plan, set())
        remove(os.path.join(stage, "rehearsal"))
    return name, "; ".join(filter(None, [isolation.about, why]))


def _plan(store: Store, job: JobCreated, scene: Scene, stage: Path, users_home: str) -> Plan:
    root, layout, settings = scene.project.root, scene.layout, load_settings()
    held_out = [name for name in workspaces.held_out_names(store.state) if not is_outside(name)]
    is_guarded = job.sandboxed or job.author == "agent"
    quest = store.folder.root.resolve()
    closed = [*layout.quests, *([os.path.relpath(quest, root)] if quest.is_relative_to(root) else [])]
    left_out = list(layout.credentials) if is_guarded else []
    left_out += held_out if is_guarded and not scene.opens_held_out else []
    plan = Plan(
        project=str(root),
        stage=str(stage),
        subfolder=scene.project.subfolder,
        isolation=settings.isolation,
        may_bind=settings.sandbox,
        data=sorted({*layout.data, *held_out} - set(left_out)),
        tools=layout.tools,
        own={path: str(workspaces.tree_of(store, name).resolve()) for path, name in layout.own.items()},
        outputs=list(scene.outputs),
        inputs=[scene.project.name_in_view(name) for name in scene.inputs],
        home=users_home,
        unpinned=list(scene.unpinned),
        unkept=layout.credentials,
        workspace=str(scene.workspace.resolve()) if scene.workspace and scene.keeps_writes else None,
        is_measured=scene.workspace is None,
        entrusted=open_folders.chosen(),
    )
    scene.fill(Path(plan.tree), [*left_out, *held_out])
    if scene.give:
        scene.give(Path(plan.given))
    for path in filter(credentials.is_dotenv, left_out):
        harmless = credentials.without_secrets(credentials.read_small(root / path))
        write_entry(Path(plan.given, path), Content(harmless))
    plan.closed = [*closed, *left_out]
    return plan


def _expose(
    store: Store,
    plan: Plan,
    job: JobCreated,
    scene: Scene,
    folder: JobFolder,
    variables: dict[str, str],
    environment: Environment,
    *,
    layered: bool,
) -> None:
    """Add the parts of the quest that the job needs, and its sandbox."""
    quest, root = store.folder, scene.project.root
    # An evaluator shares no cache with the jobs that the agent controls.
    scratch = quest.scratch("agent" if layered else "evaluator")
    is_command = scene.workspace is not None
    writable = [folder.output, *([quest.layer] if is_command else [])]
    if scene.reseeds:
        folder.reseeded.mkdir(exist_ok=True)
        writable.append(folder.reseeded)
        variables["DS_JOB_RESEED"] = str(folder.reseeded)
        variables["DS_JOB_ROOTS"] = f"{plan.tree}\n{plan.project}"
    if job.sandboxed:
        hidden = [] if scene.opens_held_out else workspaces.held_out_paths(store)
        tmp = scratch / "tmp" if is_command else Path(plan.stage, "tmp")
        plan.sandbox = sandbox.rules(
            quest, root, environment.python, variables, scratch=scratch, tmp=tmp, tools=plan.tools, hidden=hidden
        )
        plan.sandbox |= home.rules(store, scene.project, scene.layout, environment, plan.sandbox["needed"])
        needed = [Path(path) for path in plan.sandbox["needed"]]
        unneeded = (Path(path) for path in plan.sandbox["closed"] if not any(p.is_relative_to(path) for p in needed))
        inner = (path for path in (*map(Path, plan.sandbox["secret"]), *unneeded) if path.is_relative_to(root))
        plan.closed += [os.path.relpath(path, root) for path in inner if not path.is_relative_to(quest.root.parent)]
        writable += [scratch / "cache", tmp]
    exposed = (
        [quest.root] if is_command else [*writable, *([quest.layer] if layered else []), quest.private / "aliases"]
    )
    exposed += [] if is_command else map(Path, set(plan.own.values()))
    plan.exposed = [str(path.resolve()) for path in exposed if path.exists()]
    plan.writable = [str(path.resolve()) for path in writable]


@contextmanager
def _stage(store: Store) -> Iterator[Path]:
    Snapshots(store.folder)
    sweep(store)
    (stages := store.folder.vault / "runs").mkdir(exist_ok=True)
    stage = Path(tempfile.mkdtemp(dir=stages, prefix="")).resolve()
    with locked(stage / "lock"):
        try:
            yield stage
        except BaseException:
            remove(str(stage))
            raise


def sweep(store: Store) -> None:
    """Remove the copies that jobs left behind because they were lost or never started."""
    stages = store.folder.vault / "runs"
    for stage in (stages / name for name in names_in(str(stages))):
        with suppress(OSError):
            if (stage / "lock").exists() and not is_locked(stage / "lock"):
                job = (stage / "job").read_text() if (stage / "job").exists() else None
                if job not in store.state.active_jobs:
                    temporary.remove_stage(str(stage))
