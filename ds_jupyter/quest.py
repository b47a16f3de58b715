"""The public Python API. The magics, the command line and the server all go through it."""

import json
import os
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, Self

from ds_jupyter.agent import continuation, controllers, mailbox, models, steering
from ds_jupyter.agent.context import attachments
from ds_jupyter.agent.state.events import ClientCalled, Configured, Consulted, Replied
from ds_jupyter.agent.state.parts import Message
from ds_jupyter.agent.state.quest import Store
from ds_jupyter.agent.state.records import Approve, ControllerReport, Mode
from ds_jupyter.agent.state.thread import message_of, with_status
from ds_jupyter.archive import controls, export, importing
from ds_jupyter.claims import knowledge
from ds_jupyter.core.amounts import Amount
from ds_jupyter.errors import DsError, TimedOut
from ds_jupyter.experiments import (
    apply,
    baselines,
    campaigns,
    changes,
    held_out,
    ideas,
    names,
    recommendation,
    results,
    run_files,
    settling,
    table,
)
from ds_jupyter.experiments.curves import points as curve_points
from ds_jupyter.experiments.measurements import starting as measuring
from ds_jupyter.experiments.notebook_trials import Values, notebook_of, with_values
from ds_jupyter.experiments.records import Slice, SliceClass, Split
from ds_jupyter.experiments.sweeps import space, starting
from ds_jupyter.experiments.trials import Origin
from ds_jupyter.handles import Experiment, Job, Shown, Sweep
from ds_jupyter.jobs import lifecycle, user_jobs
from ds_jupyter.jobs.environment import Environment
from ds_jupyter.jobs.events import Resources
from ds_jupyter.jobs.launch import Command, shell_line
from ds_jupyter.journal import index
from ds_jupyter.journal.events import Brief
from ds_jupyter.runtime import cleaning, creation, managing
from ds_jupyter.runtime.pages import publish
from ds_jupyter.runtime.status import QuestStatus, report
from ds_jupyter.runtime.upkeep import follow_up
from ds_jupyter.runtime.wake import wake_notifier
from ds_jupyter.tasks import catalogue
from ds_jupyter.tasks import starting as task_starting
from ds_jupyter.workspace import credentials
from ds_jupyter.workspace.snapshots import Unsaved

if TYPE_CHECKING:
    import pandas

    from ds_jupyter.reports.bundle import Bundled
    from ds_jupyter.reports.report import Written

Folder = str | os.PathLike[str]


class Quest(Shown):
    """A handle on a quest folder. Use one per thread; any number may be open, in any number of processes.

    Methods that start jobs also take `on`, `gpus`, `timeout`, `partition`, `time`, `cpus`, `memory` and `sbatch`.
    """

    def __init__(
        self, store: Store, *, python: str | None = None, source: str = "python", unsaved: Unsaved | None = None
    ) -> None:
        super().__init__(store, "quest")
        self._python, self._source, self._unsaved = python, source, unsaved

    def __repr__(self) -> str:
        return f"<Quest {self.id} {self.status}>"

    @classmethod
    def start(
        cls,
        goal: str,
        *,
        id: str | None = None,
        title: str | None = None,
        mode: Mode = "copilot",
        workflow: str = "standard",
        model: str | None = None,
        base_url: str | None = None,
        agent: str | None = None,
        approve: Approve | None = None,
        max_time: Amount = None,
        max_tokens: Amount = None,
        max_cost: Amount = None,
        max_runs: Amount = None,
        max_turns: Amount = None,
        grant: Sequence[str] = (),
        baseline: str = "",
        references: str = "",
        constraints: str = "",
        paper: bool = False,
        folder: Folder | None = None,
        python: str | None = None,
        **where: Any,
    ) -> Self:
        """Create a quest in `folder`, by default the current one. An Autonomous one starts at once."""
        chosen = models.choose(model, base_url, agent=agent)
        budget = creation.budget(
            steering.default_budget(mode, chosen), max_time, max_tokens, max_cost, max_runs, max_turns
        )
        setup = creation.configured_event(
            mode, approve, chosen, budget, grant, user_jobs.resources_for(Resources(), **where)
        )
        brief = Brief(baseline=baseline, references=references, constraints=constraints, paper=paper)
        store = creation.create(
            _absolute(folder), python, creation.created_event(goal, title, workflow, brief), setup, id
        )
        return cls(store, python=python)._changed()

    @classmethod
    def task(cls, name: str, *, folder: Folder | None = None, **options: Any) -> Self:
        """Write a task's project, set its baseline and start an Autonomous quest.

        `options` are those of `start`, less `title`, `mode` and `baseline`.
        """
        store = task_starting.start(catalogue.find(name), Path(folder) if folder else None, **options)
        return cls(store, python=options.get("python"))

    @classmethod
    def scratch(cls, folder: Folder | None = None, python: str | None = None) -> Self:
        """The folder's default quest, or a new one with no goal to hold jobs and experiments."""
        return cls(creation.default_or_scratch(_absolute(folder), python), python=python)

    @classmethod
    def open(cls, id: Folder | None = None, *, folder: Folder | None = None) -> Self:
        """By id or path; with neither, the quest last started or opened in the folder."""
        store = Store(index.resolve(id, _absolute(folder)))
        with suppress(OSError):
            index.register(store)
        return cls(store)

    @classmethod
    def replay(
        cls,
        source: Folder,
        *,
        at: str | float | None = None,
        speed: float | None = None,
        step: int = 0,
        pause: bool = False,
        folder: Folder | None = None,
    ) -> Self:
        """Play an export or a recording that ships. Called again, it moves the playhead of the same replay."""
        store = importing.find(source, _absolute(folder))
        controls.play(store, at=at, speed=speed, step=step, pause=pause)
        return cls(store)

    @classmethod
    def statuses(cls, folder: Folder | None = None) -> list[dict[str, Any]]:
        """Of every quest in the folder and in the user's index. One that cannot be read says why."""
        found = []
        for root in index.known(_absolute(folder)):
            try:
                # Listing starts no worker: a quest may have been copied here by someone else.
                lifecycle.settle(store := Store(root))
                found.append(report(store).model_dump(mode="json"))
            except (DsError, OSError) as error:
                found.append({"id": root.name, "path": str(root), "status": "unreadable", "reason": str(error)})
        return found

    @property
    def id(self) -> str:
        return self.store.state.id

    @property
    def path(self) -> Path:
        return self.store.folder.root

    @property
    def status(self) -> continuation.Status:
        return self.info().status

    def info(self) -> QuestStatus:
        """The status with its reason, the usage and the budget."""
        lifecycle.settle(self.store)
        with suppress(OSError):
            self._changed()
        return report(self.store)

    def usage(self) -> list[dict[str, Any]]:
        """A row for each model call. None is what the provider did not report."""
        made = ((at, at.event) for at in self.store.journal.entries() if not isinstance(at.event, ClientCalled))
        calls = [(at, e.reply if isinstance(e, Replied) else e) for at, e in made if isinstance(e, Replied | Consulted)]
        return [{"seq": entry.seq, "at": entry.at, **call.usage.model_dump()} for entry, call in calls]

    def wait(self, timeout: float | None = None) -> Self:
        """Block until the quest is neither running nor waiting, or a replay is no longer playing."""

        def is_at_rest() -> bool:
            return not self.store.moment.playing if self.store.playback else self.status not in ("running", "waiting")

        if not lifecycle.wait_until(is_at_rest, timeout):
            raise TimedOut(f"Quest {self.id} is still {self.status} after {timeout:g} s, and goes on.")
        publish(self.store)
        return self

    def say(
        self,
        text: str,
        *,
        client_message_id: str | None = None,
        reply_to: str | None = None,
        files: Sequence[Folder] = (),
        cells: Sequence[tuple[Folder, str]] = (),
    ) -> Message:
        """Copies of `files` go with the message, and so do `cells`: each a notebook's path and a cell's JSON."""
        self.store.require_live()
        mailbox.check_text(text, "message")
        attached = [attachments.of_cell(self.store, Path(notebook), cell) for notebook, cell in cells]
        names = [attachments.of_file(self.store, Path(file)) for file in files]
        incoming = mailbox.Incoming(
            content=text,
            source=self._source,
            client_message_id=client_message_id,
            reply_to_interaction_id=reply_to,
            attachments=list(names),
        )
        message = mailbox.queue(self.store, incoming, attached)
        if not self.store.state.model and (found := steering.model_now(self.store)):
            self.store.append(Configured(model=found, budget=steering.budget_with(self.store.state, found)))
        self._changed()
        return message

    def message(self, id: str) -> Message:
        """A message that was sent, with its status now."""
        return mailbox.sent(self.store, id)

    def withdraw(self, id: str) -> Message:
        """Take back a message that has not gone to the model yet."""
        message = mailbox.withdraw(self.store, id, self._source)
        self._changed()
        return message

    def file_report(self, status: str, **fields: Any) -> Path:
        """Record a controller's report, and return its Markdown file.

        The fields are `recommended_action`, `blockers`, `evidence_summary`, `generated_at` and `source`.
        """
        name = controllers.file(self.store, ControllerReport(status=status, **fields))
        self._changed()
        return self.path / name

    def thread(self) -> list[Message]:
        self.info()
        state = self.store.state
        return [with_status(message, state) for entry in self.store.journal.entries() if (message := message_of(entry))]

    def answer(self, text: str, question: str | None = None) -> Self:
        steering.answer(self.store, text, question, self._source)
        return self._changed()

    def pause(self) -> Self:
        steering.pause(self.store, self._source)
        return self._changed()

    def resume(
        self,
        *,
        model: str | None = None,
        base_url: str | None = None,
        agent: str | None = None,
        grant: Sequence[str] = (),
        refresh_env: bool = False,
    ) -> Self:
        """Go on, reading the keys and settings again. `refresh_env` records this process's environment anew."""
        self.store.require_live()
        state = self.store.state
        changed = Configured(
            model=steering.model_now(self.store, model, base_url, agent),
            granted=sorted({*state.granted, *grant}) if grant else None,
            environment=creation.environment_now(self.store, self._python, whole=refresh_env),
        )
        steering.resume(self.store, self._source, changed)
        return self._changed(take_over=True)

    def stop(self, *, keep_jobs: bool = False, wait: bool = True) -> Self:
        steering.stop(self.store, self._source, keep_jobs=keep_jobs)
        if wait and not keep_jobs:
            lifecycle.wait_until(lambda: not self.info().running, lifecycle.kill_timeout())
        return self._changed()

    def set_mode(self, mode: Mode | None = None, *, approve: Approve | None = None) -> Self:
        steering.set_mode(self.store, mode, approve, self._source)
        return self._changed()

    def set_budget(
        self,
        *,
        max_time: Amount = None,
        max_tokens: Amount = None,
        max_cost: Amount = None,
        max_runs: Amount = None,
        max_turns: Amount = None,
    ) -> Self:
        """Change the limits that are given; "none" lifts one."""
        budget = creation.budget(self.store.state.budget, max_time, max_tokens, max_cost, max_runs, max_turns)
        steering.set_budget(self.store, budget, self._source)
        return self._changed()

    def set_model(self, model: str | None = None, *, base_url: str | None = None, agent: str | None = None) -> Self:
        """Change the model or the outside agent. Unlike `resume`, it leaves a quest that is at rest alone."""
        steering.set_model(self.store, model, base_url, agent, self._source)
        return self._changed()

    def rename(self, title: str) -> Self:
        """Change what lists and cards call the quest. Its id and its folder stay."""
        managing.rename(self.store, title)
        return self._changed()

    def archive(self, *, undo: bool = False) -> Self:
        """Put the quest out of the list until it is given new work."""
        managing.archive(self.store, archived=not undo)
        return self._changed()

    def clean(self, only: Sequence[str] | None = None) -> int:
        """Delete the large files of results that lost, or of `only` these among them. Returns the bytes freed."""
        freed = cleaning.clean(self.store, only)
        self._changed()
        return freed

    def delete(self) -> None:
        """End the quest's jobs, and delete its folder for good."""
        managing.delete(self.path)

    def run(self, command: Command, *, script: str | None = None, folder: Folder | None = None, **where: Any) -> Job:
        """Start a job in this process's environment, and by default its folder. `script` becomes a file argument."""
        placement = user_jobs.resources_for(self.store.state.placement, **where)
        environment = Environment.here(self.store.folder, _absolute(folder) if folder else None, self._python)
        credentials.learn_around(Path(environment.folder))
        id = user_jobs.start(self.store, shell_line(command), script, placement, environment)
        wake_notifier(self.store)
        return Job(self.store, id)

    def job(self, id: str) -> Job:
        return Job(self.store, id)

    def jobs(self) -> list[Job]:
        return [Job(self.store, id) for id in list(self.store.state.jobs)]

    def baseline(
        self,
        command: Command | None = None,
        *,
        metrics: str | Sequence[str],
        patterns: Sequence[str] = (),
        seeds: int | None = None,
        deterministic: bool = False,
        reseed: bool = False,
        split: Split | None = None,
        evaluator: str | None = None,
        protect: Sequence[str] = (),
        held_out: str | None = None,
        held_out_files: Sequence[str] = (),
        smoke: str | None = None,
        inputs: Sequence[str] = (),
        outputs: Sequence[str] = (),
        test_size: int | None = None,
        timed: bool = False,
        require: Sequence[str] = (),
        check: str | None = None,
        set: Values = (),
        **where: Any,
    ) -> Experiment:
        """Set the contract and run its baseline. Metrics are written like "accuracy:max", the primary first."""
        parsed = baselines.parse_metrics(metrics, patterns)
        line = with_values(shell_line(command) if command else None, set)
        terms = baselines.Terms(
            parsed,
            line,
            seeds,
            deterministic,
            split,
            evaluator,
            protect,
            held_out,
            held_out_files,
            smoke,
            inputs,
            outputs,
        )
        terms = replace(terms, test_size=test_size, timed=timed, require=require, check=check, reseed=reseed)
        return self._trial(baselines.confirm(self.store, terms, self._origin(where)))

    def waive_baseline(
        self, reason: str, *, metrics: str | Sequence[str], patterns: Sequence[str] = (), seeds: int | None = None
    ) -> Self:
        terms = baselines.Terms(baselines.parse_metrics(metrics, patterns), None, seeds)
        baselines.waive(self.store, terms, self._origin({}), reason)
        return self._changed()

    def attach_baseline(self, other: "Quest") -> Experiment:
        return self._trial(baselines.attach(self.store, other.store, self._origin({})))

    def experiment(
        self,
        name: str,
        command: Command | None = None,
        *,
        hypothesis: str = "",
        criterion: str = results.DEFAULT_CRITERION,
        min_gain: float = 0,
        parent: str | None = None,
        seeds: int | None = None,
        smoke: str | None = None,
        inputs: Sequence[str] = (),
        outputs: Sequence[str] = (),
        set: Values = (),
        **where: Any,
    ) -> Experiment:
        """Snapshot this folder as an idea, and measure it against its parent. `set` changes a notebook's variables."""
        proposal = ideas.Proposal(name, hypothesis, criterion, min_gain, parent)
        runs = ideas.Runs(self._line(command, set), smoke, seeds, inputs, outputs)
        return self._trial(ideas.run_folder(self.store, proposal, runs, self._origin(where)))

    def sweep(
        self,
        name: str,
        command: Command | None = None,
        *,
        params: space.Given,
        trials: int | None = None,
        parallel: int | None = None,
        prune: bool = True,
        hypothesis: str = "",
        criterion: str = results.DEFAULT_CRITERION,
        min_gain: float = 0,
        parent: str | None = None,
        seeds: int | None = None,
        inputs: Sequence[str] = (),
        outputs: Sequence[str] = (),
        **where: Any,
    ) -> Sweep:
        """Run the command once for each setting of `params`, and test the best as the experiment `name`."""
        if not (line := self._line(command)):
            raise DsError("A sweep needs a notebook or a command after `--`, as in `python train.py {lr}`.")
        search = starting.search_of(line, params, trials, parallel, prunes=prune)
        proposal = ideas.Proposal(name, hypothesis, criterion, min_gain, parent)
        runs = ideas.Runs(seeds=seeds, inputs=inputs, outputs=outputs)
        id = starting.of_folder(self.store, proposal, search, runs, self._origin(where))
        return Sweep(self.store, self._trial(id).id)

    def slice(
        self,
        name: str,
        command: Command | None = None,
        *,
        of: str,
        question: str,
        expect: Literal["better", "worse"] = "worse",
        slice_class: SliceClass = "claim_carrying",
        stop_condition: str = "Its seeds have run.",
        against: Literal["parent", "baseline"] = "parent",
        comparator: str | None = None,
        parent_code: bool = False,
        **where: Any,
    ) -> Experiment:
        """An ablation or a robustness check of the result `of`, on this folder's code or on the parent's."""
        part = Slice(
            name=name,
            question=question,
            slice_class=slice_class,
            stop_condition=stop_condition,
            expect=expect,
            against=against,
            comparator=comparator,
        )
        line = shell_line(command) if command else None
        return self._trial(
            campaigns.add_slice(self.store, of, part, line, self._origin(where), snapshot=not parent_code)
        )

    def measure(
        self,
        name: str,
        command: Command,
        *,
        question: str = "",
        seeds: int = 1,
        metrics: Sequence[str] = (),
        of: str | None = None,
        inputs: Sequence[str] = (),
        outputs: Sequence[str] = (),
        **where: Any,
    ) -> Experiment:
        """Run a command with a receipt, so that its numbers, tables and figures can be cited. It needs no baseline."""
        request = measuring.Request(name, shell_line(command), question, seeds, metrics, inputs, outputs, of)
        return self._trial(measuring.start(self.store, request, self._origin(where)))

    def recommend(self, name: str | None = None, reason: str = "") -> Self:
        """Choose the result that the report's headline and a bare `apply` follow. With no name, the leader again."""
        self.store.require_live()
        recommendation.recommend(self.store, name, reason, "user")
        return self._changed()

    def compare(self, one: str, other: str) -> Experiment:
        """Whether one result is better than another. Seeds are added until that is settled."""
        return self._trial(settling.compare(self.store, one, other, self._origin({})))

    def confirm(self) -> list[Experiment]:
        """Measure the recommended result against the baseline on unused seeds, and then without each of its steps."""
        return [self._trial(id) for id in settling.confirm(self.store, self._origin({}))]

    def open_held_out(self, name: str | None = None) -> Experiment:
        """Check a result, by default the best, on the held-out data. This can be done once."""
        return self._trial(held_out.open_held_out(self.store, name))

    def result(self, name: str) -> Experiment:
        return Experiment(self.store, names.find(self.store.state, name))

    def results(self) -> "pandas.DataFrame":
        """A row for every trial, failed ones included."""
        import pandas

        rows = table.records(self.store.state)
        return pandas.DataFrame(rows, columns=list(rows[0]) if rows else table.COLUMNS)

    def curves(self, *ids: str) -> "pandas.DataFrame":
        """A row for each point of the curves of these jobs or results. A result's are means over its seeds."""
        import pandas

        return pandas.DataFrame(curve_points(self.store, ids), columns=["id", "name", "step", "value"])

    def files(self, id: str) -> list[run_files.RunFile]:
        """The `seed`, `path` and `size` of each file that a job, or the runs of a result, wrote."""
        return run_files.of(self.store, id)

    def diff(self, name: str | None = None, *, whole: bool = False) -> str:
        return changes.diff(self.store, name, whole=whole)[1]

    def apply(
        self, name: str | None = None, *, dry_run: bool = False, undo: bool = False, branch: str | None = None
    ) -> list[str]:
        """Bring an idea, by default the recommended one, into the user's files or onto a new `branch` of theirs.

        Returns the files that changed, or with `dry_run` would. `undo` takes the last apply back.
        """
        return apply.carry_out(self.store, name, dry_run=dry_run, undo=undo, branch=branch).files

    def claims(self) -> list[knowledge.Claim]:
        """The knowledge base, each claim with the tag that the runtime gives it."""
        return knowledge.all_claims(self.store.state)

    def report(self, draft: Folder | None = None) -> "Written":
        """Write the report as Markdown, HTML and a notebook. `draft` is a text of your own, in Markdown."""
        from ds_jupyter.reports import report as reporting

        self.info()
        return reporting.write(self.store, Path(draft) if draft else None)

    def paper(self, draft: Folder | None = None, *, response: str = "", unreviewed: bool = False) -> "Bundled":
        """Write the paper's bundle. `response` answers a reviewer who asked for a revision."""
        from ds_jupyter.reports import bundle

        self.info()
        return bundle.write(self.store, Path(draft) if draft else None, response=response, unreviewed=unreviewed)

    def assess_report(self, *, paper: bool = False) -> str:
        """Have a fresh context check the report, or the paper's draft, against the evidence."""
        from ds_jupyter.agent.oversight.assessment import assess_report

        assessment, _ = assess_report(self.store, "user", paper=paper)
        self._changed()
        return assessment.text

    def verify(self) -> list[str]:
        """What does not hold in the quest's records and its write-up; nothing, if all is well."""
        return export.findings(self.path)

    def export(self, path: Folder, *, driven_by: str = "") -> export.Exported:
        """Write the quest to one file, less keys, private paths, and user and host names."""
        return export.export(self.store, Path(path), driven_by)

    def tool(self, name: str, arguments: str | Mapping[str, object] = "{}") -> str:
        """Call one of the agent's tools."""
        from ds_jupyter.agent.calling import call_directly

        text = arguments if isinstance(arguments, str) else json.dumps(arguments)
        try:
            return call_directly(self.store, name, text, self.info).text
        finally:
            self._changed()

    def _line(self, command: Command | None, values: Values = ()) -> str | None:
        return with_values(shell_line(command) if command else notebook_of(self.store.state.contract), values)

    def _origin(self, where: Mapping[str, Any]) -> Origin:
        self.store.require_live()
        environment = Environment.here(self.store.folder, python=self._python).save(self.store.folder)
        placement = user_jobs.resources_for(self.store.state.placement, **where)
        return Origin("user", environment, placement, unsaved=self._unsaved)

    def _trial(self, id: str) -> Experiment:
        # The worker starts the runs, and needs this process's secrets to give them to the user's jobs.
        self._changed(take_over=True)
        return Experiment(self.store, id)

    def _changed(self, *, take_over: bool = False) -> Self:
        follow_up(self.store, take_over=take_over)
        return self


def _absolute(folder: Folder | None) -> Path:
    path = Path(folder or ".").expanduser().resolve()
    if not path.is_dir():
        raise DsError(f"{path} is not a folder.")
    return path
