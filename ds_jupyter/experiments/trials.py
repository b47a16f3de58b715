"""What baselines, experiments and slices share on their way in."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

from ds_jupyter.core.records import Author
from ds_jupyter.core.text import decode_text
from ds_jupyter.errors import DsError
from ds_jupyter.experiments import notebook_trials, planning, protection, reach, variables
from ds_jupyter.experiments.records import Contract, Kind, Trial
from ds_jupyter.experiments.running import scenes
from ds_jupyter.experiments.state import State, Store, TrialRecord
from ds_jupyter.jobs.events import Resources
from ds_jupyter.jobs.executors import executor_for
from ds_jupyter.workspace import kinds, merge, workspaces
from ds_jupyter.workspace.isolation.outputs import overlaps
from ds_jupyter.workspace.project import Project
from ds_jupyter.workspace.snapshots import Snapshot, Snapshots, Unsaved
from ds_jupyter.workspace.workspaces import Workspace

_BRACKETS = r"\((?:[^()]|\([^()]*\))*\)|\[[^\[\]]*\]"
_SEED = re.compile(
    # Whole endings only: `n_seeds`, `seed_words` and `RandomCrop` are settings that can really matter.
    # What follows `$DS_SEED` is the next argument, and so is `-x` after a space.
    r"(?<!\$)(?<!\$DS_)"
    r"(seed(?:_everything|_all)?|random[_-]state|default_rng|RandomState|\bRandom|PRNGKey)[\"']?(?:\s*[=:(]\s*|\s+)"
    rf"(?:{_BRACKETS}|\s+[-+*%]\s+|[^\s,;()\[\]}}])+",
    re.IGNORECASE,
)


@dataclass(frozen=True)
class Origin:
    """Who asks for a trial, and so where and how its runs go."""

    author: Author
    environment: str
    placement: Resources
    sandboxed: bool = False
    unsaved: Unsaved | None = None


@dataclass(frozen=True)
class Code:
    """What a trial runs on."""

    snapshot: Snapshot
    project: Project
    workspace: str | None = None


def code_of(store: Store, item: Trial | Contract) -> Code:
    return Code(workspaces.snapshot_of(store, item), workspaces.project_of(store, item), item.workspace)


def take_workspace(store: Store, name: str, message: str) -> Code:
    workspace = Workspace(store, name)
    return Code(workspace.snapshot(message), workspace.project, name)


def take_folder(store: Store, origin: Origin, id: str, parent: Trial | Contract) -> Code:
    """Snapshot the user's project as an idea."""
    base = Snapshots(store.folder).load(parent.snapshot, parent.commit)
    return take_project(store, origin, workspaces.branch_of(id), base, id)


def take_project(store: Store, origin: Origin, branch: str, base: Snapshot | None, message: str) -> Code:
    project = workspaces.project(store, origin.environment)
    project.require_bounded()
    return Code(workspaces.snapshot_project(store, project.root, branch, base, message, (), origin.unsaved), project)


def contract_on(code: Code, origin: Origin, **terms: Any) -> Contract:
    """A contract with these terms, whose runs start from this code with the rights of whoever asks."""
    return Contract(
        commit=code.snapshot.commit,
        snapshot=code.snapshot.id,
        subfolder=code.project.subfolder,
        workspace=code.workspace,
        environment=origin.environment,
        author=origin.author,
        sandboxed=origin.sandboxed,
        **terms,
    )


def gate(state: State) -> tuple[Contract, TrialRecord | None]:
    """The contract and the baseline to compare with, which may still be running. None if it was waived."""
    contract, baseline = state.contract, state.baseline
    if contract is None:
        raise DsError(
            "There is no baseline to compare with. Run one first (`ds baseline --metric NAME:max -- CMD`; "
            "for the agent, confirm_baseline), or waive it with a reason. To get a number, `measure` needs none."
        )
    if baseline is None and contract.version not in state.waivers:
        raise DsError("The baseline was cut off before it started. Run it again.")
    if baseline and baseline.judgement and not baseline.measured:
        raise DsError(f"The baseline is not confirmed. {baseline.judgement.reason} Mend it and run it again.")
    return contract, baseline


def require_result(item: Trial | Contract | None) -> None:
    if isinstance(item, Trial) and item.kind == "sweep":
        raise DsError(f"{item.id} is a sweep, and has no result of its own. Name its winner, once that has started.")
    if isinstance(item, Trial) and item.question:
        raise DsError(f"{item.id} is a measurement, which nothing builds on or is compared with. Use `measure` again.")


def prepare(
    store: Store,
    origin: Origin,
    contract: Contract,
    *,
    id: str,
    kind: Kind,
    code: Code,
    parent: Trial | Contract | None,
    command: str,
    against: Trial | None,
    smoke: str | None = None,
    seeds: int | None = None,
    inputs: Sequence[str] = (),
    outputs: Sequence[str] = (),
) -> Trial:
    executor_for(origin.placement.on).check(origin.placement)
    require_result(parent)
    require_result(against)
    if seeds is not None and not 1 <= seeds <= planning.SEED_LIMIT:
        raise DsError(f"The number of seeds must be from 1 to {planning.SEED_LIMIT}.")
    snapshots, is_baseline = Snapshots(store.folder), kind == "baseline"
    snapshot, command, values = notebook_trials.settled(
        snapshots, contract, code.snapshot, code.project, command, is_baseline=is_baseline
    )
    if snapshot is not code.snapshot:
        snapshots.name(f"set/{snapshot.id}", snapshot)
        code = replace(code, snapshot=snapshot)
    return Trial(
        id=id,
        kind=kind,
        author=origin.author,
        contract=contract.version,
        rule="sequential",
        against=against.id if against else None,
        commit=code.snapshot.commit,
        snapshot=None if code.snapshot.is_code_only else code.snapshot.id,
        subfolder=code.project.subfolder,
        parent=parent.id if isinstance(parent, Trial) else None,
        base=parent.commit if parent else None,
        command=command,
        values=values,
        smoke=smoke or (command if _honours_smoke(store, code.snapshot, command) else None),
        seeds=[*contract.seeds, *range(contract.seeds[-1] + 1, contract.seeds[-1] + (seeds or 0))][
            : seeds or len(contract.seeds)
        ],
        seeds_asked=seeds,
        workspace=code.workspace,
        environment=origin.environment,
        changed_variables=_changed_variables(store, parent, origin, code) if parent else [],
        input_paths=_paths_in(code, inputs, must_exist=True),
        output_paths=_paths_in(code, outputs, must_exist=False),
        sandboxed=origin.sandboxed,
        placement=origin.placement,
        tampered=protection.changed_in(store, contract, code.snapshot),
        seed_only=kind != "confirmation"
        and against is not None
        and _changes_only_seeds(store, against, code.snapshot, command),
    )


def _changed_variables(store: Store, parent: Trial | Contract, origin: Origin, code: Code) -> list[str]:
    snapshots = Snapshots(store.folder)
    in_files = variables.changed_in_dotenv(snapshots, snapshots.load(parent.snapshot, parent.commit), code.snapshot)
    return [*variables.changed(store.folder, parent.environment, origin.environment), *in_files]


def _paths_in(code: Code, given: Sequence[str], *, must_exist: bool) -> list[str]:
    names = [code.project.name_of(path) for path in ([given] if isinstance(given, str) else given)]
    for name in names:
        if code.project.root.is_relative_to((code.project.root / name).resolve()):
            raise DsError(f"{name} cannot be an input or an output, since it holds the whole project.")
        is_listed = any(overlaps(name, path) for path in (*code.snapshot.files, *code.snapshot.layout.own))
        if must_exist and not is_listed and not (code.project.root / name).exists():
            raise DsError(f"There is no {name} in {code.project.root} for the runs to start with.")
    return [code.project.name_in_view(name) for name in names]


def _honours_smoke(store: Store, snapshot: Snapshot, command: str) -> bool:
    code = {path: blob for path, blob in snapshot.files.items() if kinds.suffix(path) in kinds.PROGRAMS_AND_SETTINGS}
    contents = Snapshots(store.folder).contents(code)
    if not any(b"DS_SMOKE" in content.data for content in contents.values()):
        return "DS_SMOKE" in command
    texts = {path: decode_text(content.data) for path, content in contents.items()}
    return "DS_SMOKE" in " ".join(
        [command, *map(texts.__getitem__, reach.reached_among(texts, command, texts.__getitem__))]
    )


def changed_between(store: Store, other: Trial, snapshot: Snapshot) -> list[str]:
    """Less the outputs of earlier runs, and the notebooks that no run has read."""
    state, before = store.state, workspaces.snapshot_of(store, other)
    record = state.trials.get(other.id)
    views = [view for r in (record.receipts.values() if record else ()) for view in scenes.views_of(store, r)]
    outputs = scenes.outputs_of(state, other)
    changed = (path for path in merge.changed(before, snapshot) if path not in outputs)
    kept = [p for p in changed if not p.endswith(kinds.NOTEBOOK) or not views or any(v.may_have_read(p) for v in views)]
    return [
        *kept,
        *(path for path, _ in before.layout.own.items() ^ snapshot.layout.own.items() if path not in outputs),
    ]


def _changes_only_seeds(store: Store, other: Trial, snapshot: Snapshot, command: str) -> bool:
    before_files, paths = workspaces.snapshot_of(store, other).files, changed_between(store, other, snapshot)
    if not all(kinds.is_written_by_hand(path) or kinds.may_be_settings(path) for path in paths):
        return False
    lines = merge.diff(Snapshots(store.folder), before_files, snapshot.files, paths, context=0).splitlines()
    changed = [line for line in lines if line[:1] in "+-" and not line.startswith(("+++ ", "--- "))]
    before = [other.command, *(line[1:] for line in changed if line[:1] == "-")]
    after = [command, *(line[1:] for line in changed if line[:1] == "+")]
    return only_seeds_differ(before, after)


def only_seeds_differ(before: list[str], after: list[str]) -> bool:
    def meaningful(lines: list[str]) -> list[str]:
        return [code for line in lines if (code := re.sub(r"(^|\s)#.*", "", line).strip())]

    def blind(lines: list[str]) -> list[str]:
        # The pattern is quadratic at worst, and no seed is set in a line this long.
        return [_SEED.sub(r"\1", line) if len(line) < 2000 else line for line in lines]

    old, new = meaningful(before), meaningful(after)
    return old != new and blind(old) == blind(new)
