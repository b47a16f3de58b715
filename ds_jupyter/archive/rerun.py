"""Running a recording's runs again, in a quest of their own.

The new quest gets the recorded contracts and trials, and the salt that fresh seeds are drawn from. Its worker then
does what it does for any trial, so the runs, the evaluators and the verdicts are the runtime's own.
"""

import os
import re
import shlex
import sys
import tempfile
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from ds_jupyter.agent.state.events import Configured
from ds_jupyter.agent.state.quest import State, Store
from ds_jupyter.archive import history
from ds_jupyter.archive.comparison import Recorded, RecordedTrial
from ds_jupyter.core.documents import read_document, write_document
from ds_jupyter.core.folder import QuestFolder
from ds_jupyter.core.text import shorten
from ds_jupyter.errors import DsError
from ds_jupyter.experiments.events import (
    CampaignCreated,
    ContractSet,
    IdeaSubmitted,
    TrialPlanned,
    TrialStarted,
)
from ds_jupyter.experiments.records import Contract, Trial
from ds_jupyter.experiments.state import TrialRecord
from ds_jupyter.experiments.sweeps import repeating
from ds_jupyter.jobs import lifecycle
from ds_jupyter.jobs.environment import Environment
from ds_jupyter.jobs.events import Resources
from ds_jupyter.journal import index
from ds_jupyter.journal.events import Created, Event
from ds_jupyter.journal.manifest import Manifest
from ds_jupyter.journal.playback import Replay
from ds_jupyter.journal.replay_policy import require_replay
from ds_jupyter.runtime.pages import publish
from ds_jupyter.runtime.wake import wake
from ds_jupyter.workspace import hashing, sandbox
from ds_jupyter.workspace.git import Repository
from ds_jupyter.workspace.isolation.outputs import is_within
from ds_jupyter.workspace.project import Project, is_outside
from ds_jupyter.workspace.snapshots import Snapshots


@dataclass(frozen=True)
class Plan:
    source: QuestFolder
    replay: Replay
    # The recording at its end, and those of its trials that can be run again.
    state: State
    trials: list[TrialRecord]
    no_sandbox: str | None

    @property
    def runs(self) -> int:
        return sum(len(record.receipts) for record in self.trials)

    @property
    def seconds(self) -> float:
        return sum(receipt.seconds for record in self.trials for receipt in record.receipts.values())

    @property
    def commands(self) -> dict[str, list[str]]:
        """Every command that would run, and what for."""
        uses: dict[str, list[str]] = {}
        for record in self.trials:
            contract = self.state.contract_of(record.trial)
            held_out = contract.held_out if record.held_out else None
            line, is_sweep = _command_of(self.state, record.trial), record.trial.kind == "sweep"
            own = repeating.commands(self.state, record.id, line) if is_sweep else {record.id: line}
            named = {**own, "smoke test": record.trial.smoke}
            for use, command in [
                *named.items(),
                ("evaluator", contract.evaluator),
                ("check", contract.check),
                ("held-out check", held_out),
            ]:
                if command and use not in uses.setdefault(command, []):
                    uses[command].append(use)
        return uses


def _command_of(state: State, trial: Trial) -> str:
    """With the variables that were part of the change. In the command they are seen, and reach only the sandbox."""
    changed = [text for record in reversed(_ancestry(state, trial)) for text in record.changed_variables]
    steps = [
        f"export {shlex.quote(text)}; " if "=" in text else f"unset {text}; "
        for text in changed
        if re.fullmatch(r"[A-Za-z_]\w*(=[^/\[]*)?", text)
    ]
    return "".join([*steps, trial.command])


def _ancestry(state: State, trial: Trial) -> list[Trial]:
    return [trial, *(_ancestry(state, state.trials[trial.parent].trial) if trial.parent else ())]


def plan(replay: Store) -> Plan:
    state = Store(replay.folder.root, whole=True).state
    trials: dict[str, TrialRecord] = {}
    for record in state.trials.values():
        # One that was stopped or never finished has no outcome to reproduce, and might run for ever.
        is_empty = record.trial.kind == "sweep" and not record.receipts
        if record.judgement and not (record.cancelled or is_empty) and record.trial.against in (None, *trials):
            trials[record.id] = record
    if not any(record.receipts for record in trials.values()):
        raise DsError(f"{replay.state.id} has no finished baseline or experiment, so it has no runs to run again.")
    return Plan(replay.folder, require_replay(replay).replay, state, list(trials.values()), sandbox.unavailable())


def start(plan: Plan, folder: Path, python: str | None = None, *, data: Mapping[str, str] | None = None) -> Store:
    """The caller has the user's consent. Given the `data` files' texts by name, the runs see nothing of `folder`."""
    used = {record.trial.contract for record in plan.trials}

    def fill(draft: Store, root: Path) -> None:
        drafted = project = folder
        if data is not None:
            drafted, project = draft.folder.private / "project", QuestFolder(root).private / "project"
            drafted.mkdir()
            for name, text in data.items():
                (drafted / name).write_text(text, encoding="utf-8")
        contracts = [_as_here(plan, c, drafted) if c.version in used else c for c in plan.state.contracts]
        Repository(draft.folder)
        history.copy(plan.source, draft.folder)
        here = Environment.here(QuestFolder(root), project, python or sys.executable)
        environment = here.model_copy(update={"secret_names": []}).save(draft.folder)
        created = Created(
            id=root.name,
            uid=os.urandom(8).hex(),
            title=shorten(f"Rerun of: {plan.state.title}", 120),
            goal=f"Run the runs of this quest again: {plan.state.goal}",
            scratch=True,
            seed_salt=plan.state.seed_salt,
        )
        draft.append(created, Configured(environment=environment), *_trials(plan, contracts, environment))
        write_document(draft.folder.rerun, _recorded(plan))

    hint = f"rerun {plan.replay.id.removeprefix('replay-')}"
    store = index.create(folder, None, hint, fill, as_default=False)
    wake(store)
    return store


def _trials(plan: Plan, contracts: list[Contract], environment: str) -> list[Event]:
    """Nothing of where and as whom they ran comes along: no workspace, no Slurm option, no grant."""
    state, mine = plan.state, {"author": "user"}
    here = mine | {"workspace": None, "snapshot": None, "environment": environment, "sandboxed": not plan.no_sandbox}
    made: list[Event] = [
        ContractSet(contract=c.model_copy(update=here), waiver=state.waivers.get(c.version)) for c in contracts
    ]
    ideas = (state.ideas[record.id] for record in plan.trials if record.id in state.ideas)
    made += [IdeaSubmitted(idea=idea.model_copy(update=mine)) for idea in ideas]
    made += [CampaignCreated(campaign=each.model_copy(update=mine)) for each in state.campaigns.values()]
    ran = {record.id for record in plan.trials}
    for record in plan.trials:
        trial = record.trial
        placement = Resources(gpus=trial.placement.gpus, timeout=trial.placement.timeout)
        changes: dict[str, object] = {**here} | {
            "placement": placement,
            "imported_from": None,
            "command": _command_of(state, trial),
        }
        changes |= {"changed_variables": [], "parent": trial.parent if trial.parent in ran else None}
        changes |= {"output_paths": [*trial.output_paths, *(p for each in record.redone for p in each.output_paths)]}
        terms = state.contract_of(trial).model_copy(update=here) if not trial.contract else None
        made += repeating.events(state, trial.id) if trial.kind == "sweep" else []
        started = trial.model_copy(update=changes)
        made.append(TrialStarted(trial=started, terms=terms, then_held_out=record.held_out is not None))
        if record.design and trial.against:
            made.append(TrialPlanned(trial=trial.id, against=trial.against, design=record.design))
    return made


def _recorded(plan: Plan) -> Recorded:
    trials = {
        record.id: RecordedTrial(
            judgement=record.judgement, receipts=list(record.receipts.values()), held_out=record.held_out is not None
        )
        for record in plan.trials
        if record.judgement
    }
    redacted = bool(read_document(plan.source.manifest, Manifest).stand_ins)
    skipped = [id for id in plan.state.trials if id not in trials]
    return Recorded(title=plan.state.title, trials=trials, skipped=skipped, redacted_code=redacted)


def _as_here(plan: Plan, contract: Contract, data: Path) -> Contract:
    """The contract for this machine, once its data has been found as it was. Checked as a run will see it."""
    repository = Repository(plan.source)
    stand_ins = read_document(plan.source.manifest, Manifest).stand_ins
    redacted = [name for name, blob in repository.files(contract.commit).items() if blob.id in stand_ins]
    opened = any(record.held_out and record.trial.contract == contract.version for record in plan.trials)
    with tempfile.TemporaryDirectory() as aside:
        work = Path(aside, "work")
        snapshots = Snapshots(plan.source)
        snapshots.check_out(code := snapshots.load(contract.commit), work)
        root = Project.recorded(data, contract.subfolder).root

        def place_of(name: str) -> Path:
            """The user's files under the recorded code."""
            if is_outside(name) or not any(is_within(path, {name}) for path in code.files):
                return root / name
            for file in hashing.files_under(root / name, follow_links=True):
                if not (place := work / file.relative_to(root)).exists():
                    place.parent.mkdir(parents=True, exist_ok=True)
                    place.symlink_to(file)
            return work / name

        def found(hashes: dict[str, str], needed: bool) -> dict[str, str]:
            here = {}
            for recorded, digest in hashes.items():
                name = os.path.expanduser(recorded)
                if needed:
                    now = hashing.of_path(place_of(name))
                    # A redacted copy is the only one there is, so it is the one to protect.
                    if now != digest and not any(f"{path}/".startswith(f"{name}/") for path in redacted):
                        raise DsError(_missing(recorded, digest, now, data))
                    digest = now
                here[name] = digest
            return here

        hashes = {
            "protected": found(contract.protected, True),
            "held_out_files": found(contract.held_out_files, opened),
        }
    return contract.model_copy(update=hashes)


def _missing(name: str, digest: str, now: str, data: Path) -> str:
    trouble = "is not there" if now == hashing.MISSING else "is not as it was there"
    return (
        f"Nothing was run. The runs need {name!a}, and an export holds no data. It was looked for from {data}, and "
        f"{trouble}. Ask the exporter for the one whose SHA-256 begins {digest[:12]!a}, and put it there."
    )


def wait(store: Store) -> None:
    def is_done() -> bool:
        wake(store)
        return not store.state.active_trials

    lifecycle.wait_until(is_done, None)
    publish(store)
