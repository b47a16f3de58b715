"""Commands for baselines, experiments and their results."""

from argparse import Namespace
from collections.abc import Callable
from pathlib import Path
from typing import get_args

from ds_jupyter.archive import export
from ds_jupyter.commands.command import WAIT, Command, CommandResult, FrontEnd, Option, given
from ds_jupyter.commands.jobs import PLACEMENT
from ds_jupyter.errors import DsError
from ds_jupyter.experiments import apply, changes
from ds_jupyter.experiments.records import ClaimUpdate, Comparability, FailureMode, SliceClass, Split
from ds_jupyter.handles import Experiment, Shown
from ds_jupyter.journal import index
from ds_jupyter.quest import Quest
from ds_jupyter.runtime.pages import publish
from ds_jupyter.views import apply_text, table_formats, units

SEEDS = Option("--seeds", "Exactly this many seeds; 1 is allowed for expensive runs, and is labelled", "N", int)
SMOKE = Option("--smoke", "A short version of the command, which must succeed and give the metrics first", "CMD")
METRIC = Option(
    "--metric",
    "A metric and its direction; the first is the primary one. Add :best for a run's best value, not its last",
    "NAME:max|min",
    many=True,
)
PATTERN = Option("--pattern", "Where a metric is in the log, with one group around the number", "NAME=REGEX", many=True)
PATHS = (
    Option("--input", "Start runs with this although they write it", "PATH", many=True, keyword="inputs"),
    Option("--output", "Start runs without this, such as a cache", "PATH", many=True, keyword="outputs"),
)
SET = Option("--set", "Give a notebook's variable this value", "NAME=VALUE", many=True)
TERMS = (
    SET,
    SEEDS,
    Option("--reseed", "Mix each run's seed into those that the code sets itself; the first run keeps them"),
    Option("--deterministic", "Declare that runs have no randomness, so that one run decides"),
    Option(
        "--split", "Whether the test set is fixed (default), redrawn by $DS_SEED, or absent", choices=get_args(Split)
    ),
    Option("--test-size", "How many examples the fixed test set has", "N", int),
    Option("--timed", "Give each run all of this machine's slots, and run the two sides in turn"),
    Option("--require", "A bound that a result must meet to lead, such as latency<=20", "BOUND", many=True),
    Option("--check", "A command, such as the project's tests, that must succeed on every trial", "CMD"),
    Option("--evaluator", "A command that scores each run's files; then only its output counts", "CMD"),
    Option("--protect", "A file or folder that experiments may not change", "PATH", many=True),
    Option("--held-out", "A command that scores a run's files on held-out data, once, at the end", "CMD"),
    Option("--held-out-files", "The held-out data, hidden from sandboxed jobs", "PATH", many=True),
    SMOKE,
    *PATHS,
)
IDEA = (
    Option("--hypothesis", "What should help, and why", "TEXT"),
    Option("--criterion", "What would count as success", "TEXT"),
    Option("--min-gain", "The smallest gain that would count", "X", float),
    Option(
        "--parent",
        "The result that it builds on; default: the deepest one whose change it has",
        "ID",
        completes="results",
    ),
    SEEDS,
    SMOKE,
    *PATHS,
)
SLICE = (
    Option("--of", "The result to analyse", "ID", required=True, completes="results"),
    Option("--question", "What the slice asks", "TEXT", required=True),
    Option("--expect", "The verdict that would support the claim; default: worse", choices=("better", "worse")),
    Option("--slice-class", "How much rests on it; default: claim_carrying", choices=get_args(SliceClass)),
    Option("--stop-condition", "When the question is settled", "TEXT"),
    Option("--against", "What it is compared with; default: parent", choices=("parent", "baseline")),
    Option("--comparator", "A command to compare with instead", "CMD"),
    Option("--parent-code", "Run the parent's code, and not this folder's"),
)
WORDING = (
    Option("--takeaway", "One sentence, outcome first", "TEXT"),
    Option("--claim-update", "What it does to the claim", choices=get_args(ClaimUpdate)),
    Option("--comparability", "Can only be lowered", choices=get_args(Comparability)),
    Option("--failure-mode", "What went wrong", choices=get_args(FailureMode)),
    Option("--next-action", "One route, such as continue or stop", "ROUTE"),
)
NAME = Option("NAME", "A short name", required=True)
WHICH = Option("ID", "An idea or result; default: the recommended one, else the agent's workspace", completes="results")


def start_trial(
    front_end: FrontEnd,
    arguments: Namespace,
    start: Callable[[Quest], Experiment],
    *,
    runs_code: bool = True,
    stands_alone: bool = False,
) -> CommandResult:
    target = front_end.quest(arguments, scratch=True)
    if runs_code:
        target, arguments.line = front_end.to_measure(target, arguments.line, stands_alone=stands_alone)
    contract = target.store.state.contract
    commands = [getattr(arguments, name, None) for name in ("evaluator", "check", "smoke", "held_out", "comparator")]
    code = "\n".join(
        filter(None, [getattr(arguments, "line", None) or (contract.command if contract else None), *commands])
    )
    quest, id = front_end.once(target, lambda: (target, start(target).id), code if runs_code else None)
    trial = quest.result(id)
    if arguments.wait:
        front_end.show_now(trial)
        trial.wait()
    return CommandResult(trial.result(), cards=[trial])


def baseline(front_end: FrontEnd, arguments: Namespace) -> CommandResult:
    metrics, patterns = arguments.metric or [], arguments.pattern or []
    if (arguments.attach or arguments.waive is not None) and (
        arguments.line or set(given(arguments, TERMS)) - {"seeds"}
    ):
        raise DsError("--attach and --waive run nothing, so they take no command and no terms for one.")
    if arguments.attach:
        return start_trial(
            front_end, arguments, lambda quest: quest.attach_baseline(Quest.open(arguments.attach)), runs_code=False
        )
    if arguments.waive is not None:
        target = front_end.quest(arguments, scratch=True)
        front_end.once(
            target,
            lambda: (
                target.waive_baseline(arguments.waive, metrics=metrics, patterns=patterns, seeds=arguments.seeds),
                "",
            ),
        )
        return CommandResult(
            {"waived": arguments.waive}, "The baseline is waived. Experiments are measured, and are not comparable."
        )
    options = given(arguments, [*TERMS, *PLACEMENT])
    return start_trial(
        front_end,
        arguments,
        lambda quest: quest.baseline(arguments.line, metrics=metrics, patterns=patterns, **options),
        stands_alone=True,
    )


def experiment(front_end: FrontEnd, arguments: Namespace) -> CommandResult:
    options = given(arguments, [SET, *IDEA, *PLACEMENT])
    return start_trial(front_end, arguments, lambda quest: quest.experiment(arguments.name, arguments.line, **options))


def run_slice(front_end: FrontEnd, arguments: Namespace) -> CommandResult:
    options = given(arguments, [*SLICE, *PLACEMENT])
    return start_trial(
        front_end,
        arguments,
        lambda quest: quest.slice(arguments.name, arguments.line, **options),
        runs_code=not arguments.parent_code,
    )


def compare(front_end: FrontEnd, arguments: Namespace) -> CommandResult:
    return start_trial(front_end, arguments, lambda quest: quest.compare(arguments.a, arguments.b), runs_code=False)


def confirm(front_end: FrontEnd, arguments: Namespace) -> CommandResult:
    quest = front_end.quest(arguments)
    started, card = quest.confirm(), Shown(quest.store, "results")
    if arguments.wait:
        front_end.show_now(card)
        # Taking a harmful step out makes a new leader, which is confirmed in turn.
        earlier: list[Experiment] = []
        while [trial.id for trial in started] != [trial.id for trial in earlier]:
            earlier, started = [trial.wait() for trial in started], quest.confirm()
    steps = [trial.result().model_dump(mode="json") for trial in started[1:]]
    return CommandResult(started[0].result().model_dump(mode="json") | {"steps": steps}, cards=[started[0], card])


def held_out(front_end: FrontEnd, arguments: Namespace) -> CommandResult:
    return start_trial(front_end, arguments, lambda quest: quest.open_held_out(arguments.id), runs_code=False)


def summarize(front_end: FrontEnd, arguments: Namespace) -> CommandResult:
    trial = front_end.quest(arguments).result(arguments.id).summarize(**given(arguments, WORDING))
    return CommandResult(trial.result(), cards=[trial])


def results(front_end: FrontEnd, arguments: Namespace) -> CommandResult:
    quest = front_end.quest(arguments)
    quest.info()
    if arguments.format:
        if arguments.id:
            raise DsError("--format writes the table of all results, so give it no ID.")
        text = table_formats.written(quest.store.state, arguments.format)
        return CommandResult({"format": arguments.format, "text": text}, text.removesuffix("\n"))
    if arguments.id:
        trial = quest.result(arguments.id)
        return CommandResult(trial.result(), cards=[trial])
    found = [quest.result(id).result() for id in list(quest.store.state.trials)]
    others = [] if found else [root.name for root in index.local(Path.cwd()) if root != quest.path]
    note = f"This is quest {quest.id}. For another in this folder, add -q and one of: {', '.join(others[:12])}."
    return CommandResult(found, note if others else "", [Shown(quest.store, "results")])


def files(front_end: FrontEnd, arguments: Namespace) -> CommandResult:
    found = front_end.quest(arguments).files(arguments.id)
    lines = (f"{'-' if f['seed'] is None else f['seed']:>10}  {units.size(f['size']):>8}  {f['path']}" for f in found)
    listing = "\n".join([f"{'Seed':>10}  {'Size':>8}  Path", *lines])
    return CommandResult(found, listing if found else f"{arguments.id} wrote no files.")


def diff(front_end: FrontEnd, arguments: Namespace) -> CommandResult:
    id, text = changes.diff(front_end.quest(arguments).store, arguments.id, whole=arguments.whole)
    return CommandResult({"id": id, "diff": text}, text.removesuffix("\n") or f"{id} changes no code.")


def apply_idea(front_end: FrontEnd, arguments: Namespace) -> CommandResult:
    target = front_end.quest(arguments)

    dry_run, undo, branch = arguments.dry_run, arguments.undo, arguments.branch
    reports: list[apply.Report] = []

    def start() -> tuple[Quest, str]:
        reports.append(apply.carry_out(target.store, arguments.id, dry_run=dry_run, undo=undo, branch=branch))
        return target, "\n".join([reports[0].id, *reports[0].files])

    id, *files = (start() if dry_run else front_end.once(target, start))[1].split("\n")
    report = reports[0] if reports else apply.Report(id, files)
    notes = apply_text.notes(target.store.state, report, undo=undo)
    if reports or undo or branch:
        text = apply_text.headline(report, dry_run=dry_run, undo=undo, branch=branch)
    else:
        text = apply_text.standing(target.store, id)
    text = " ".join([text, *notes]) + (f"\n{report.diff}".rstrip() if dry_run else "")
    return CommandResult({"id": id, "files": files, "diff": report.diff, "notes": notes}, text)


def verify_quest(front_end: FrontEnd, arguments: Namespace) -> CommandResult:
    if arguments.restore:
        publish(front_end.quest(arguments).store, everything=True)
    # Found without being opened, since a damaged journal is a finding.
    checked = export.check(_export_or_quest(arguments.path or front_end.root(arguments)))
    failure = f"{len(checked.findings)} finding(s): the quest does not verify." if checked.findings else None
    holds = "The journal's chain, every hash and every verdict hold"
    holds += ", as far as the export allows:" if checked.unchecked else "."
    return CommandResult(checked, "\n".join(checked.findings or [holds, *checked.unchecked]), failure=failure)


def _export_or_quest(name: str | Path | None) -> Path:
    file = Path(name or "").expanduser()
    return file if file.is_file() else index.resolve(name, Path.cwd())


COMMANDS = (
    Command(
        "baseline",
        "Fix how results are measured, and run the baseline",
        baseline,
        [
            *(METRIC, PATTERN, *TERMS),
            Option("--attach", "Take the confirmed baseline of another quest", "QUEST", completes="quests"),
            Option("--waive", "Go on with no baseline, for this reason", "REASON"),
            *(WAIT, *PLACEMENT),
        ],
        takes_line=True,
        starts=True,
    ),
    Command(
        "experiment",
        "Snapshot this folder as an idea, and measure it against its parent",
        experiment,
        [NAME, SET, *IDEA, WAIT, *PLACEMENT],
        takes_line=True,
        starts=True,
    ),
    Command(
        "slice",
        "Run an ablation or a robustness check of a result",
        run_slice,
        [NAME, *SLICE, WAIT, *PLACEMENT],
        takes_line=True,
        starts=True,
    ),
    Command(
        "compare",
        "Add seeds until it is settled whether one result is better than another",
        compare,
        [*(Option(name, "A result", required=True, completes="results") for name in "AB"), WAIT],
        starts=True,
    ),
    Command(
        "confirm",
        "Measure the recommended result against the baseline on unused seeds, and find which of its steps mattered",
        confirm,
        [WAIT],
    ),
    Command(
        "held-out",
        "Check a result on the held-out data, once",
        held_out,
        [Option("ID", "A result; default: the best", completes="results"), WAIT],
        starts=True,
    ),
    Command(
        "summarize",
        "Refine a result's evaluation summary",
        summarize,
        [Option("ID", "A result", required=True, completes="results"), *WORDING],
    ),
    Command(
        "results",
        "Show every trial and the best so far, or one result",
        results,
        [
            Option("ID", "One result", completes="results"),
            Option("--format", "Print the table for a spreadsheet or a document", choices=list(table_formats.FORMATS)),
        ],
    ),
    Command(
        "files",
        "List the files that a result's runs wrote, such as a model",
        files,
        [Option("ID", "A result or a job", required=True, completes="results")],
    ),
    Command(
        "diff", "Show an idea's changes", diff, [WHICH, Option("--whole", "Against your files, and not its parent")]
    ),
    Command(
        "apply",
        "Bring an idea into your files, unless your own edits collide with it",
        apply_idea,
        [
            WHICH,
            Option("--dry-run", "Show what would change, and change nothing"),
            Option("--undo", "Take back the last apply"),
            Option("--branch", "Commit it to a new branch of your repository instead, one commit a step", "NAME"),
        ],
        starts=True,
    ),
    Command(
        "verify",
        "Recheck the journal, the hashes and every verdict",
        verify_quest,
        [
            Option("PATH", "An export to check, in place of a quest"),
            Option("--restore", "First write RUN.md, RESULT.json and the like anew from the journal"),
        ],
    ),
)
