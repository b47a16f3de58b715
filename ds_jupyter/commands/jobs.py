"""Commands for jobs."""

from argparse import Namespace

from ds_jupyter.agent.state.quest import State
from ds_jupyter.commands.command import WAIT, Command, CommandResult, FrontEnd, Option, Steering, given
from ds_jupyter.core.text import shorten
from ds_jupyter.errors import DsError
from ds_jupyter.handles import Job
from ds_jupyter.jobs.executors import EXECUTORS
from ds_jupyter.views import units
from ds_jupyter.views.text import table_text

PLACEMENT = (
    Option("--on", "Where jobs run", choices=tuple(EXECUTORS)),
    Option("--gpus", "How many GPUs each job needs", "N", int),
    Option("--timeout", "Stop a job that runs longer, as in 90s or 8h", "TIME"),
    Option("--partition", "Slurm's partition", "NAME"),
    Option("--time", "Slurm's time limit, as in 8h or 1-12:00:00", "TIME"),
    Option("--cpus", "CPUs to ask Slurm for", "N", int),
    Option("--memory", "Memory to ask Slurm for, as in 16G", "SIZE"),
    Option("--sbatch", "Another option for sbatch, as in --sbatch=--account=lab", "OPTION", many=True),
)
JOB = Option("ID", "A job's id", required=True, completes="jobs")
NOTEBOOK_LINES = 500


def run(front_end: FrontEnd, arguments: Namespace) -> CommandResult:
    script = arguments.script
    line = arguments.line or ("python" if script is not None else "")
    if not line:
        raise DsError("Put the command after `--`, as in `ds run -- python train.py`.")
    target = front_end.quest(arguments, scratch=True)
    quest, id = front_end.once(
        target,
        lambda: (target, target.run(line, script=script, **given(arguments, PLACEMENT)).id),
        code=f"{line}\n{script or ''}",
    )
    started = quest.job(id)
    if arguments.wait:
        front_end.show_now(started)
        started.wait()
    return _described(started)


def job(front_end: FrontEnd, arguments: Namespace) -> CommandResult:
    return _described(front_end.quest(arguments).job(arguments.id))


def jobs(front_end: FrontEnd, arguments: Namespace) -> CommandResult:
    statuses = [each.info() for each in front_end.quest(arguments).jobs()]
    rows = [
        [s.id, s.outcome, "" if s.seconds is None else units.duration(s.seconds), shorten(s.command, 60)]
        for s in statuses
    ]
    return CommandResult(statuses, table_text(["Job", "Status", "Time", "Command"], rows) if rows else "No jobs yet.")


def kill(front_end: FrontEnd, arguments: Namespace) -> CommandResult:
    quest = front_end.quest(arguments)
    if arguments.id in quest.store.state.trials or quest.store.state.sweep_of(arguments.id):
        trial = quest.result(arguments.id).kill(wait=not arguments.no_wait)
        return CommandResult(trial.result(), cards=[trial])
    return _described(quest.job(arguments.id).kill(wait=not arguments.no_wait, force=arguments.force))


def logs(front_end: FrontEnd, arguments: Namespace) -> CommandResult:
    unbounded = all(number is None for number in (arguments.tail, arguments.after_seq, arguments.limit))
    # A whole log could be millions of lines, which a notebook would have to save.
    tail = NOTEBOOK_LINES if unbounded and front_end.in_notebook and not arguments.json else arguments.tail
    quest = front_end.quest(arguments)
    lines = quest.job(_job_meant(quest.store.state, arguments.id)).logs(tail, arguments.after_seq, arguments.limit)
    cut = unbounded and lines and lines[0]["seq"] > 1
    note = (
        [f"[the last {len(lines)} of {lines[-1]['seq']:,} lines; use --tail or --after-seq for others]"] if cut else []
    )
    return CommandResult(lines, "\n".join([*note, *(line["line"] for line in lines)]))


def _job_meant(state: State, id: str) -> str:
    """A trial stands for its first run that went wrong, or else its first."""
    runs = [job for job, record in state.jobs.items() if record.created.trial == id]
    receipts = state.trials[id].receipts.items() if runs else ()
    failed = (job for job, receipt in receipts if receipt.problem and receipt.failure_mode != "none")
    return next(failed, runs[0]) if runs and id not in state.jobs else id


def _described(job: Job) -> CommandResult:
    return CommandResult(job.info(), cards=[job])


COMMANDS = (
    Command(
        "run",
        "Run a command as a background job; with %%ds, the cell's body",
        run,
        [WAIT, *PLACEMENT],
        takes_line=True,
        starts=True,
    ),
    Command("job", "Show a job", job, [JOB]),
    Command("jobs", "List the quest's jobs", jobs),
    Command(
        "logs",
        "Print a job's log",
        logs,
        [
            JOB,
            Option("--tail", "Only the last N lines", "N", int),
            Option("--after-seq", "The lines after line N, skipping none", "N", int),
            Option("--limit", "At most N lines", "N", int),
        ],
    ),
    Command(
        "kill",
        "End a job with all its processes, or an experiment with all its runs",
        kill,
        [JOB, Option("--force", "Skip the grace period"), Option("--no-wait", "Return before it has ended")],
        steers=Steering(ends_work=True),
    ),
)
