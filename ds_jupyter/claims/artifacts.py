"""Build what the critic is shown at each gate. A pass is bound to the hash of all of it."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from ds_jupyter.claims import criteria, indexes, knowledge, retrieval
from ds_jupyter.claims.descriptions import claim_text, scope_lines
from ds_jupyter.claims.indexes import Index
from ds_jupyter.claims.records import Assertion
from ds_jupyter.claims.state import State, Store
from ds_jupyter.core.text import decode_text, fenced, shorten
from ds_jupyter.experiments import reach, results
from ds_jupyter.experiments.records import Trial
from ds_jupyter.literature import bibtex, independence, texts
from ds_jupyter.workspace import hashing, merge, workspaces
from ds_jupyter.workspace.notebooks.text import readable
from ds_jupyter.workspace.snapshots import Snapshots

_MAX_CODE_LENGTH = 60_000


@dataclass(frozen=True)
class Artifact:
    gate: str
    text: str
    evidence: str = ""
    indexes: Sequence[Index] = ()
    commit: str | None = None

    @property
    def digest(self) -> str:
        return indexes.digest_of(self.gate, self.text, self.evidence, *(index.digest for index in self.indexes))


def _join(*parts: str) -> str:
    return "\n\n".join(filter(None, parts))


def _scope(state: State) -> str:
    return "\n".join(scope_lines(state.knowledge.scope)) if state.knowledge.scope else ""


def _claims(state: State, ids: Iterable[str]) -> str:
    return "\n".join(claim_text(knowledge.claim_of(state, id)) for id in ids)


def _sources(store: Store) -> list[str]:
    sources = store.state.library.sources.values()
    return [retrieval.disclosure(store.state), *(f"{source.id}: {bibtex.reference_of(source)}" for source in sources)]


def evidence_indexes(store: Store) -> list[Index]:
    state = store.state
    stored = [indexes.of_sources(store, list(state.library.sources))] if state.library.sources else []
    return [*stored, *(indexes.of_trial(store, record) for record in state.trials.values())]


def scope(store: Store) -> Artifact:
    state = store.state
    asked = {"What the user asked for": state.goal, "Their constraints": state.brief.constraints}
    asked["Their references"] = state.brief.references
    return Artifact("scope", _scope(state), "\n".join(f"{name}: {text}" for name, text in asked.items() if text))


def triangulation(store: Store) -> Artifact:
    state, known = store.state, store.state.knowledge
    facts = [id for id, record in known.claims.items() if record.assertion.kind == "fact"]
    text = _join(_claims(state, facts), *(f"Open question: {each}" for each in knowledge.open_questions(state)))
    angles = "\n".join(f"Angle: {angle}" for angle in known.angles)
    evidence = _join(_scope(state), angles, "\n".join(_sources(store)), f"The author, on retrieval: {known.shortfall}")
    return Artifact("triangulation", text, evidence, evidence_indexes(store))


def _statement(assertion: Assertion) -> str:
    lines = [f"{assertion.id}: {assertion.claim}", assertion.reason and f"Reasoning: {assertion.reason}"]
    criterion = criteria.text_of(assertion.conditions)
    return "\n".join(filter(None, [*lines, criterion and f"Frozen criterion, for every run: {criterion}"]))


def _repaired(state: State, assertion: Assertion) -> str:
    return f"It repairs:\n{_claims(state, [assertion.repairs])}" if assertion.repairs else ""


def hypothesis(store: Store, assertion: Assertion) -> Artifact:
    state = store.state
    evidence = _join(_scope(state), f"It rests on:\n{_claims(state, assertion.rests_on)}", _repaired(state, assertion))
    return Artifact(f"hypothesis:{assertion.id}", _statement(assertion), evidence)


def quotations(store: Store, assertion: Assertion) -> Artifact:
    ids, sources = knowledge.sources_of(assertion.quotations), store.state.library.sources
    quoted = [f"{each.of}: “{each.quote}”" for each in assertion.quotations]
    around = [
        f"{each.of}, {bibtex.reference_of(sources[each.of])}\n"
        + fenced(texts.context_of(texts.text_of(store, sources[each.of]), each.quote, 500))
        for each in assertion.quotations
    ]
    groups = "; ".join(" with ".join(group) for group in independence.groups(store, ids))
    evidence = _join(f"These count as one source each: {groups}", "Each quotation in its place:", *around)
    text = _join(f"{assertion.id}: {assertion.claim}", *quoted)
    return Artifact(f"quotations:{assertion.id}", text, evidence, [indexes.of_sources(store, ids)])


def test_script(store: Store, assertion: Assertion, trial: Trial) -> Artifact:
    state = store.state
    evidence = _join(_scope(state), _repaired(state, assertion))
    return _script(store, assertion.id, trial, _statement(assertion), evidence)


def idea_script(store: Store, id: str) -> Artifact:
    state = store.state
    idea, trial = state.ideas[id], state.trials[id].trial
    contract = state.contract_of(trial)
    stated = f"{id}: {idea.hypothesis}\nFrozen criterion: {idea.criterion}"
    terms = f"It is compared on {contract.primary.name} with the baseline, whose command is: {contract.command}"
    if state.trials[id].against_kind not in (None, "baseline"):
        terms += f"\nIts verdict is against {trial.against}, so the change below includes that one's."
    evaluator = f"The evaluator, which ran from the baseline's code: {contract.evaluator}" if contract.evaluator else ""
    snapshots = Snapshots(store.folder)
    before, after = snapshots.load(contract.commit), snapshots.load(trial.commit)
    change = shorten(merge.diff(snapshots, before.files, after.files, merge.differing(before, after)), 20_000)
    evidence = _join(terms, evaluator, f"The change from the baseline:\n{fenced(change)}")
    return _script(store, id, trial, stated, evidence, contract.evaluator or "")


def _script(store: Store, id: str, trial: Trial, stated: str, evidence: str, also: str = "") -> Artifact:
    code = indexes.of_code(store, "code", trial.commit)
    files = {path: decode_text(readable(read())) for path, read in code.entries().items()}
    reached = reach.reached_among(files, f"{trial.command} {also}", files.__getitem__)
    listings, room = [], _MAX_CODE_LENGTH
    for path in sorted(reached, key=lambda path: (path not in trial.command, len(files[path]))):
        room -= len(files[path])
        listings.append(f"{path}:\n{fenced(files[path])}" if room >= 0 else f"{path}: too long to show; fetch it.")
    known = reach.words(" ".join([trial.command, *(files[path] for path in reached)]))
    data = _data(store, trial, known) if trial.kind == "test" else ""
    runs = f"Command, run with {len(trial.seeds)} value(s) of $DS_SEED: {trial.command}"
    return Artifact(f"script:{id}", _join(stated, runs, *listings, data), evidence, [code], trial.commit)


def _data(store: Store, trial: Trial, known: set[str]) -> str:
    """List the data files that a script may read, since its author could have written the "result" into one."""
    snapshots, snapshot = Snapshots(store.folder), workspaces.snapshot_of(store, trial)
    code, users = snapshots.load(trial.commit).files, snapshots.tip(workspaces.PROJECT_BRANCH)
    made = {p: blob.id for p, blob in snapshot.files.items() if not users or users.files.get(p) != blob}
    made |= {p: hashing.of_path(workspaces.tree_of(store, name) / p) for p, name in snapshot.layout.own.items()}
    data = {*snapshot.files, *snapshot.layout.data, *snapshot.layout.own} - {*code, *snapshot.layout.credentials}
    lines = [
        f"{path}: made by the author, hash {made[path][:12]}" if path in made else f"{path}: the user's"
        for path in sorted(data)
        if reach.is_mentioned(path, known)
    ]
    return "\n".join(["Data files that it may read:", *lines[:50]]) if lines else ""


def critique(store: Store) -> Artifact:
    state, known = store.state, store.state.knowledge
    questions = (f"Open question: {each}" for each in knowledge.open_questions(state))
    text = _join(_scope(state), _claims(state, known.claims_stated), f"Analysis: {known.analysis}", *questions)
    trials = "\n".join(results.one_line(state, record) for record in state.trials.values())
    late = f"The scope was changed {known.late_scopes} time(s) after a test had run." if known.late_scopes else ""
    evidence = _join(f"What the user asked for: {state.goal}", late, trials, "\n".join(_sources(store)))
    return Artifact("critique", text, evidence, evidence_indexes(store))
