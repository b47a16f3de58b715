"""What the buttons of results do. Applying may wait for a browser tab, so none of it may run on an event loop."""

from collections.abc import Callable
from pathlib import Path

from ds_jupyter.agent.state.quest import Store
from ds_jupyter.archive import export
from ds_jupyter.archive.names import SUFFIX
from ds_jupyter.core import secrets
from ds_jupyter.errors import DsError
from ds_jupyter.experiments import apply, changes, curves, names, run_files, settling, table
from ds_jupyter.experiments.trials import Origin
from ds_jupyter.runtime.wake import wake
from ds_jupyter.views import apply_text, buttons, charts, table_formats, units
from ds_jupyter.views.protocol import Download, Outcome
from ds_jupyter.views.report_card import report_links
from ds_jupyter.views.wire import Action, Actions, Block, Cell, Code, Facts, Pictures, Table, Text

MAX_FILES, MAX_CHARTS, DIFF_LIMIT = 200, 6, 200_000
EXPORT_WARNING = "It holds the whole thread, the code and the logs, less keys, private paths, and user and host names."


def _saying(store: Store, *sentences: str) -> Text:
    return Text(text=names.in_text(store.state, secrets.masker()(" ".join(sentences))))


def _diff_block(diff: str) -> Code:
    cut = "\n[The rest is too long to show.]" if len(diff) > DIFF_LIMIT else ""
    return Code(text=secrets.masker()(diff)[:DIFF_LIMIT] + cut, language="diff")


def _offer_apply(store: Store, action: Action, note: str) -> Outcome:
    report = apply.carry_out(store, action.target, dry_run=True, undo=False, branch=None)
    notes = apply_text.notes(store.state, report)
    if not report.files:
        return Outcome(blocks=[_saying(store, apply_text.headline(report), *notes)])
    lead = _saying(store, f"Applying {report.id} makes this change to {', '.join(report.files)}.", *notes)
    button = Action(label="Apply", verb="apply", target=report.id, primary=True)
    return Outcome(blocks=[lead, _diff_block(report.diff), Actions(actions=[button])])


def _apply(store: Store, action: Action, note: str) -> Outcome:
    report = apply.carry_out(store, action.target, dry_run=False, undo=False, branch=None)
    blocks: list[Block] = [_saying(store, apply_text.headline(report), *apply_text.notes(store.state, report))]
    if report.files:
        blocks.append(Actions(actions=[buttons.undo(store.state).model_copy(update={"label": "Undo"})]))
    return Outcome(blocks=blocks)


def _undo(store: Store, action: Action, note: str) -> Outcome:
    report = apply.carry_out(store, action.target, dry_run=False, undo=True, branch=None)
    return Outcome(blocks=[_saying(store, apply_text.headline(report, undo=True))])


def _offer_branch(store: Store, action: Action, note: str) -> Outcome:
    lead = f"This commits {action.target} to a new branch of your repository, one commit a step."
    button = Action(label="Commit", verb="branch", target=action.target, value=action.target, primary=True)
    prompt = f"Branch name, or else {action.target}"
    blocks = [_saying(store, lead, "Your files stay as they are."), Actions(actions=[button], note_prompt=prompt)]
    return Outcome(blocks=blocks)


def _branch(store: Store, action: Action, note: str) -> Outcome:
    name = note.strip() or action.value
    report = apply.carry_out(store, action.target, dry_run=False, undo=False, branch=name)
    # The branch's name must show as it is, even where it is a result's id.
    text = " ".join([apply_text.headline(report, branch=name), *apply_text.notes(store.state, report)])
    return Outcome(blocks=[Text(text=secrets.masker()(text))])


def _user(store: Store) -> Origin:
    """These trials run their code as it ran before, so of the asker only who it is counts."""
    store.require_live()
    return Origin("user", "", store.state.placement)


def _confirm(store: Store, action: Action, note: str) -> Outcome:
    started = [names.shown(store.state, id) for id in settling.confirm(store, _user(store))]
    wake(store)
    return Outcome(blocks=[Text(text=f"It is measured on unused seeds. See {', '.join(started)} above.")])


def _selected(store: Store, action: Action, least: int, most: int) -> list[str]:
    ids = [store.state.trial(id).id for id in action.value.split()]
    if not least <= len(ids) <= most:
        raise DsError(f"Select {least} rows." if least == most else f"Select from {least} to {most} rows.")
    return ids


def _compare(store: Store, action: Action, note: str) -> Outcome:
    one, other = _selected(store, action, 2, 2)
    id = settling.compare(store, one, other, _user(store))
    record = store.state.trials[id]
    wake(store)
    question = _saying(store, f"Is {one} better than {other}?")
    if record.judgement and not record.active:
        return Outcome(blocks=[question, _saying(store, record.judgement.reason)])
    where = f"Seeds are added until that is settled. The answer is the verdict of {names.shown(store.state, id)}."
    return Outcome(blocks=[question, Text(text=where)])


def _curves(store: Store, action: Action, note: str) -> Outcome:
    ids = _selected(store, action, 1, len(charts.SERIES))
    found = [(names.shown(store.state, id), curves.of(store, id)) for id in ids]
    pictures = [
        charts.overlay(metric, [(name, each.get(metric, [])) for name, each in found])
        for metric in table.union(each for _, each in found)[:MAX_CHARTS]
    ]
    none = "These runs have no curves. A curve needs values beside a step, as in `Epoch 3/10 loss: 0.2`."
    return Outcome(blocks=[Pictures(pictures=pictures) if pictures else Text(text=none)])


def _diff(store: Store, action: Action, note: str) -> Outcome:
    state, ids = store.state, _selected(store, action, 1, 2)
    after = state.trials[ids[-1]]
    before = state.trials.get(ids[0] if len(ids) == 2 else after.trial.parent or "")
    if not before:
        raise DsError(f"{after.id} has no parent. Select a second row to compare its code with.")
    diff = changes.between(store, before, after)
    lead = f"From {before.id} to {after.id}" + (":" if diff else ", the code is the same.")
    blocks: list[Block] = [_saying(store, lead), *([_diff_block(diff)] if diff else [])]
    if before.trial.command != after.trial.command:
        blocks.append(Facts(items=[(names.shown(state, each.id), each.trial.command) for each in (before, after)]))
    return Outcome(blocks=blocks)


def _files(store: Store, action: Action, note: str) -> Outcome:
    id = action.target or _selected(store, action, 1, 1)[0]
    files = run_files.of(store, id)
    if not files:
        return Outcome(blocks=[_saying(store, f"The runs of {id} wrote no files.")])

    def row(file: run_files.RunFile) -> list[Cell]:
        path = store.folder.relative(Path(file["path"])).encode(errors="replace").decode()
        name = Cell(text=path.split("/", 4)[-1], file=path)
        return [name, Cell(text=str(file["seed"])), Cell(text=units.size(file["size"]))]

    blocks: list[Block] = [Table(columns=["File", "Seed", "Size"], rows=[row(file) for file in files[:MAX_FILES]])]
    if len(files) > MAX_FILES:
        blocks.append(Text(text=f"The first {MAX_FILES} of {len(files):,}; `%ds files {id}` has all.", style="muted"))
    return Outcome(blocks=blocks)


def _report(store: Store, action: Action, note: str) -> Outcome:
    from ds_jupyter.reports import report

    written = report.write(store)
    blocks = [*report_links(store), *(Text(text=line, style="muted") for line in written.remarks)]
    page = next(path for path in written.paths if path.suffix == ".html")
    return Outcome(blocks=blocks, open=store.folder.relative(page))


def _offer_export(store: Store, action: Action, note: str) -> Outcome:
    labels = {"csv": "CSV", "markdown": "Markdown", "latex": "LaTeX"}
    tables = [Action(label=label, verb="export_table", value=format) for format, label in labels.items()]
    return Outcome(
        blocks=[
            Text(text="Download the table of results:"),
            Actions(actions=tables),
            Text(text=f"Or the whole quest, which anyone can replay. {EXPORT_WARNING}"),
            Actions(actions=[Action(label="Export the quest", verb="export")]),
        ]
    )


def _export_table(store: Store, action: Action, note: str) -> Outcome:
    text = secrets.masker()(table_formats.written(store.state, action.value))
    name = f"{store.state.id}-results.{table_formats.FORMATS[action.value][1]}"
    return _offer_export(store, action, note).model_copy(update={"download": Download(name=name, text=text)})


def _export(store: Store, action: Action, note: str) -> Outcome:
    store.require_live()
    store.folder.exports.mkdir(exist_ok=True)
    path = store.folder.exports / f"{store.state.id}{SUFFIX}"
    made = export.export(store, path)
    link = [Cell(text=path.name, file=store.folder.relative(path)), Cell(text=units.size(made.size))]
    blocks: list[Block] = [Table(columns=[], rows=[link]), *(Text(text=line, style="muted") for line in made.notes)]
    if made.findings:
        problem = "\n".join(["The export was written, but does not verify.", *made.findings])
        return Outcome(blocks=[*blocks, Text(text=problem, style="notice", tone="bad")])
    return Outcome(blocks=blocks, download=Download(name=path.name, file=store.folder.relative(path)))


VERBS: dict[str, Callable[[Store, Action, str], Outcome]] = {
    "offer_apply": _offer_apply,
    "apply": _apply,
    "undo": _undo,
    "offer_branch": _offer_branch,
    "branch": _branch,
    "confirm": _confirm,
    "compare": _compare,
    "curves": _curves,
    "diff": _diff,
    "files": _files,
    "report": _report,
    "offer_export": _offer_export,
    "export_table": _export_table,
    "export": _export,
}
