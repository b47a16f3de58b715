"""Starting a quest on a task, and finding one that was started before."""

import shlex
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from ds_jupyter.agent import models, steering
from ds_jupyter.agent.state.events import Configured
from ds_jupyter.agent.state.quest import Store
from ds_jupyter.agent.state.records import Approve
from ds_jupyter.core.amounts import Amount
from ds_jupyter.errors import DsError
from ds_jupyter.experiments import baselines
from ds_jupyter.experiments.trials import Origin
from ds_jupyter.jobs import user_jobs
from ds_jupyter.jobs.events import Resources
from ds_jupyter.jobs.launch import shell_line
from ds_jupyter.journal import index
from ds_jupyter.journal.events import Brief, Posted
from ds_jupyter.runtime import creation, managing
from ds_jupyter.runtime.upkeep import follow_up
from ds_jupyter.tasks import writing
from ds_jupyter.tasks.catalogue import Baseline, Task
from ds_jupyter.workspace import workspaces


class NoModel(DsError):
    """A task's quest is Autonomous, so it cannot begin without a model."""


def start(
    task: Task,
    folder: Path | None,
    *,
    id: str | None = None,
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
    references: str = "",
    constraints: str = "",
    paper: bool = False,
    python: str | None = None,
    **where: Any,
) -> Store:
    """Write the project, set its baseline and start an Autonomous quest. If a step fails, none of them is left."""
    if not (chosen := models.choose(model, base_url, agent=agent)):
        raise NoModel(
            "A quest on a task needs a model, and none is set up, so nothing was written. "
            "Run `jupyter ds key ANTHROPIC_API_KEY` (or OPENAI_API_KEY, GOOGLE_API_KEY), or give --model or --agent. "
            "Without --start the project is only written, and `ds demo` plays a real quest with no key."
        )
    usual = steering.default_budget("autonomous", chosen)
    budget = creation.budget(usual, max_time, max_tokens, max_cost, max_runs, max_turns)
    # As a copilot it waits, so that the agent begins with the task's own contract.
    waiting = creation.configured_event(
        "copilot", approve, chosen, budget, grant, user_jobs.resources_for(Resources(), **where)
    )
    brief = Brief(references=references, constraints=constraints, paper=paper)
    created = creation.created_event(task.goal, task.name, workflow, brief)
    with writing.written(task, folder) as project:
        store = creation.create(project, python, created, waiting, id)
        try:
            if task.baseline:
                origin = Origin("user", store.state.environment, store.state.placement)
                baselines.confirm(store, _terms(task.baseline, project), origin)
            opening = f"Started on the task in the folder {project.name}, with this goal: {task.goal}"
            store.append(Posted(role="runtime", kind="notice", text=opening), Configured(mode="autonomous"))
        except BaseException:
            with suppress(DsError, OSError):
                managing.delete(store.folder.root)
            raise
    follow_up(store, take_over=True)
    return store


def latest_quest(task: Task, projects: Sequence[Path]) -> Store | None:
    """The quest that was last started on the task in one of these projects, and is not archived."""
    found = []
    for root in {root for project in projects for root in index.local(project)}:
        with suppress(DsError, OSError):
            if root.name.startswith(index.slug(task.name, "quest")):
                state = (store := Store(root)).state
                # Several projects can share one folder of quests.
                if state.title == task.name and not state.archived and workspaces.users_folder(store) in projects:
                    found.append(store)
    return max(found, key=lambda store: next(store.journal.entries()).at, default=None)


def _terms(baseline: Baseline, project: Path) -> baselines.Terms:
    line = shell_line(baseline.command)
    is_notebook = line.endswith(".ipynb") and (project / line).is_file()
    return baselines.Terms(
        metrics=baselines.parse_metrics(baseline.metrics, baseline.patterns),
        command=shlex.quote(line) if is_notebook else line,
        **baseline.model_dump(exclude={"command", "metrics", "patterns"}),
    )
