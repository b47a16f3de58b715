"""Track what one document refers to, and what in it has no source."""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import cache, cached_property
from pathlib import PurePosixPath

from ds_jupyter.claims import knowledge
from ds_jupyter.claims.knowledge import Claim
from ds_jupyter.core.text import decode_text
from ds_jupyter.errors import DsError
from ds_jupyter.experiments import numerals, reach, results
from ds_jupyter.experiments.measurements import findings
from ds_jupyter.experiments.records import Trial
from ds_jupyter.experiments.state import TrialRecord
from ds_jupyter.literature import texts
from ds_jupyter.reports import outputs, values, wording
from ds_jupyter.reports.earlier_runs import Foresight, foresight
from ds_jupyter.reports.logs import Logs
from ds_jupyter.reports.model import Span
from ds_jupyter.reports.state import State, Store
from ds_jupyter.reports.values import Value, ValueRef
from ds_jupyter.workspace.git import Repository
from ds_jupyter.workspace.kinds import NOTEBOOK, PROGRAMS_AND_SETTINGS
from ds_jupyter.workspace.notebooks import cells

_COMMENT = re.compile(r'#.*|"""[\s\S]*?"""')
# Among the values of a long curve, any number would find its like.
_FEW_POINTS = 100


def _source_of(content: bytes) -> str:
    notebook = cells.parse(content)
    return notebook.code if notebook else decode_text(content)


class Ledger:
    def __init__(self, store: Store, state: State, *, checks_whole_numbers: bool = True) -> None:
        self.store, self.state, self.logs = store, state, Logs(store)
        self.checks_whole_numbers = checks_whole_numbers
        self.values: list[Value] = []
        self.sources: list[str] = []
        self.claims: list[str] = []
        self.trials: list[str] = []
        # The files of measurements that the author has shown, each with its measurement's id. No name is its numbers.
        self.pictures: set[tuple[str, str]] = set()
        self.tables: set[tuple[str, str]] = set()
        # The words and the numbers that the author has put down to a source, each with that source's id.
        self.quoted: list[tuple[str, str]] = []
        self.stated: list[tuple[str, numerals.Numeral]] = []
        self.findings: list[str] = []
        # What only spoils its looks.
        self.blemishes: list[str] = []
        self._texts: dict[str, str] = {}
        self._foresight: dict[str, Foresight] = {}
        repository = Repository(store.folder)
        self._files = cache(lambda commit: repository.files(commit) if repository.has(commit) else {})
        self._code = cache(lambda blob: _COMMENT.sub(" ", _source_of(repository.read(blob))))

    def value(self, request: ValueRef) -> Span:
        value = values.resolve(self.state, self.logs, request)
        if value not in self.values:
            self.values.append(value)
        self.trials.append(value.trial)
        return Span(value.text, "value", f"N{self.values.index(value) + 1}", f"{value.trial}: {value.meaning}")

    def cite(self, id: str) -> Span:
        """Cite a source, a claim or a trial as evidence."""
        if id in self.state.library.sources:
            return self.source(id)
        if id in self.state.knowledge.claims:
            item = knowledge.claim_of(self.state, id)
            if not item.is_evidence:
                raise DsError(f"{id} is {item.tag}, which is never evidence. {{{{claim {id}}}}} states it with its tag")
            return self.claim(item)
        try:
            record = values.record_of(self.state, id)
        except DsError:
            stored = ", ".join(list(self.state.library.sources)[-20:]) or "none"
            raise DsError(f"no stored source, claim or result has that id. Stored sources: {stored}") from None
        return self.trial(record)

    def claim(self, item: Claim) -> Span:
        self.claims.append(item.id)
        mark = ", exploratory" if self.is_exploratory(item) else ""
        return Span(f"{item.id}: {item.tag}{mark}", "cite", f"claim-{item.id}", item.basis)

    def trial(self, record: TrialRecord) -> Span:
        self.trials.append(record.id)
        text = record.id if wording.verdict(record) == "measured" else f"{record.id}: {wording.verdict(record)}"
        return Span(text, "cite", f"trial-{record.id}", results.figures_text(record))

    def source(self, id: str) -> Span:
        if id not in self.sources:
            self.sources.append(id)
        return Span(id, "cite", f"source-{id}", self.state.library.sources[id].title)

    def text_of(self, id: str) -> str:
        if id not in self._texts:
            self._texts[id] = texts.text_of(self.store, self.state.library.sources[id])
        return self._texts[id]

    @cached_property
    def settings(self) -> numerals.Settings:
        return numerals.Settings([*self.state.planned_texts(), *self.scripts()])

    def scripts(self) -> Iterator[str]:
        """Yield the code that was run, without its comments."""
        commands: dict[str, str] = {}
        for trial in (record.trial for record in self.state.trials.values()):
            evaluator = self.state.contract_of(trial).evaluator or ""
            commands[trial.commit] = f"{commands.get(trial.commit, '')} {trial.command} {evaluator}"
        for commit, command in commands.items():
            yield from (self._code(self._files(commit)[path]) for path in self._reached(commit, command))

    def edited(self, before: Trial, after: Trial) -> list[str]:
        """List the code within reach of a trial's command that differs from another trial's."""
        if before.commit == after.commit or not (old := self._files(before.commit)):
            return []
        new = self._files(after.commit)
        return [path for path in self._reached(after.commit, after.command) if new[path] != old.get(path)]

    def _reached(self, commit: str, command: str) -> list[str]:
        files = self._files(commit)
        code = [path for path in files if PurePosixPath(path).suffix.lower() in PROGRAMS_AND_SETTINGS]
        code += [path for path in files if path.endswith(NOTEBOOK) and PurePosixPath(path).name in command]
        return reach.reached_among(code, command, lambda path: self._code(files[path]))

    def is_exploratory(self, item: Claim) -> bool:
        is_tested = item.id in self.state.knowledge.claims and item.verbatim
        return bool(is_tested and self.foresight(item.id).shown_by)

    def foresight(self, claim: str) -> Foresight:
        if claim not in self._foresight:
            self._foresight[claim] = foresight(self.store, self.state, claim)
        return self._foresight[claim]

    def logged(self) -> Iterator[float]:
        """Collect the values that tests of claims and measurements printed or saved beside those in their receipts."""
        for record in findings.current(self.state):
            yield from outputs.numbers(self.store, record)
        tests = (r for r in self.state.trials.values() if r.trial.kind in ("test", "measurement") and r.measured)
        for run in (run for record in tests for run in values.own_runs(record)):
            with suppress(DsError):
                points = self.logs.points(run)
                few = points if len(points) <= _FEW_POINTS else [{k: v for point in points for k, v in point.items()}]
                yield from (value for point in few for name, value in point.items() if name != "step")


def with_caution(store: Store, text: str) -> str:
    return cautioned(text, unsourced(store, text))


def cautioned(text: str, invented: Sequence[str]) -> str:
    """The caution comes first, since a chat gets only the start of a long text."""
    return f"(No run measured these figures: {', '.join(invented)}.)\n\n{text}" if invented else text


def unsourced(store: Store, text: str, quotes: Sequence[str] = ()) -> list[str]:
    """List the numbers in plain text that are neither a rounded measurement nor in a quotation."""
    if not numerals.find_all(store.state, text):
        return []
    with store.still() as state:
        ledger = Ledger(store, state)
        quoted = [q.quote for record in state.knowledge.claims.values() for q in record.assertion.quotations]
        return numerals.unaccounted(state, text, [*quotes, *quoted, *ledger.scripts()], ledger.logged())
