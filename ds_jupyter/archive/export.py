"""Exporting a quest as one file that can be shared."""

import hashlib
import os
import tempfile
from collections import defaultdict
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING

from pydantic import BaseModel, ConfigDict

from ds_jupyter.agent.state.quest import State, Store
from ds_jupyter.archive import container, history, importing, logs, names, verify
from ds_jupyter.archive.privacy import Redactor, redactor_for
from ds_jupyter.core.files import write_whole
from ds_jupyter.core.folder import QuestFolder
from ds_jupyter.core.images import IMAGE_LIMIT, image_type
from ds_jupyter.core.text import listed
from ds_jupyter.errors import DsError
from ds_jupyter.experiments import exported
from ds_jupyter.experiments.measurements import findings as measurements
from ds_jupyter.experiments.records import Receipt
from ds_jupyter.experiments.running import receipts, scenes
from ds_jupyter.jobs import lifecycle, pictures
from ds_jupyter.jobs.folder import JobFolder, note_text, read_note
from ds_jupyter.journal import chain
from ds_jupyter.journal.manifest import JOURNAL, Manifest, Member
from ds_jupyter.runtime.pages import publish
from ds_jupyter.workspace import hashing
from ds_jupyter.workspace.git import Repository

if TYPE_CHECKING:
    from ds_jupyter.archive.excerpts import Excerpts

# Of a job's outputs other than its scores and pictures: how large one may be, and how many are taken.
OUTPUT_LIMIT, MAX_OUTPUTS = 64 << 10, 16
_MAX_SEARCHED = 1000


class Checked(BaseModel):
    model_config = ConfigDict(defer_build=True)

    ok: bool
    findings: list[str]
    unchecked: list[str]


class Exported(Checked):
    path: str
    size: int
    notes: list[str]


def check(path: Path) -> Checked:
    """Verify a quest's folder, a replay's, or an export."""
    if path.is_file():
        with importing.unpacked(path) as quest:
            return check(quest.root)
    found = findings(path)
    return Checked(ok=not found, findings=found, unchecked=[] if found else exported.unchecked(path))


def findings(root: Path) -> list[str]:
    """Of the records, the stored sources and the write-up."""
    from ds_jupyter.literature import texts
    from ds_jupyter.reports import report

    found = verify.verify(root)
    try:
        store = Store(root, use_snapshot=False, whole=True)
        found += [*texts.findings(store), *report.findings(store)]
    except DsError as error:
        found.append(str(error))
    return list(dict.fromkeys(found))


def export(store: Store, path: Path, driven_by: str = "") -> Exported:
    from ds_jupyter.archive.excerpts import Excerpts

    if store.playback:
        raise DsError(f"{store.state.id} is a replay. Pass on the file that it came from.")
    path = _destination(path, store.state.id)
    lifecycle.settle(store)
    withheld = history.private_blobs(store)
    redactor = redactor_for(store, withheld.keys)
    note = Manifest(driven_by=driven_by).driven_by
    with tempfile.TemporaryDirectory(dir=path.parent, prefix=".export-") as aside:
        packer = _Packer(store.folder, Path(aside, "members"), redactor, Excerpts(store))
        state = packer.journal(store.state.seq, QuestFolder(Path(aside, "quest")))
        packer.jobs(state)
        packer.sources()
        packer.documents()
        branches, stand_ins = packer.code(state, withheld.ids)
        manifest = Manifest(
            driven_by=redactor.redact_text(note), branches=branches, stand_ins=stand_ins, members=packer.members
        )
        draft = Path(aside, path.name)
        container.write(draft, manifest, packer.folder)
        # Read back as a stranger would, so that the exporter is the first to learn of any trouble.
        checked = check(draft)
        os.replace(draft, path)
    packer.notes += _needed_for_a_rerun(store)
    return Exported(**checked.model_dump(), path=str(path), size=path.stat().st_size, notes=packer.notes)


def _needed_for_a_rerun(store: Store) -> list[str]:
    needed: set[str] = set()
    for record in store.state.trials.values():
        first = next((receipt for receipt in record.receipts.values() if receipt.metrics), None)
        if read := [path for view in (scenes.views_of(store, first) if first else ()) for path in view.read or ()]:
            outputs = scenes.outputs_of(store.state, record.trial)
            needed |= {path for path in read if path not in outputs} - Repository(store.folder).files(
                record.trial.commit
            ).keys()
    return [f"Runs read these, which are not in it and which a rerun may need: {listed(needed, 12)}."] if needed else []


def _destination(path: Path, id: str) -> Path:
    path = path.expanduser().absolute()
    path = path / f"{id}{names.SUFFIX}" if path.is_dir() else path
    if not path.parent.is_dir():
        raise DsError(f"There is no folder {path.parent} to export to.")
    if path.exists() and not (path.is_file() and (path.suffix == names.SUFFIX or container.is_export(path))):
        raise DsError(f"{path} exists and is not an export, so it was left alone. Choose another name.")
    return path


class _Packer:
    """Gathers an export's members in a folder."""

    def __init__(self, quest: QuestFolder, folder: Path, redactor: Redactor, excerpts: "Excerpts") -> None:
        self._quest, self.folder, self._redactor, self._excerpts = quest, folder, redactor, excerpts
        # The journal's texts that cannot be redacted, hashes among them.
        self._fixed: dict[str, int] = {}
        # What was redacted from a short file could be guessed from its hash, so a random one takes its place.
        self._aliases: dict[str, str] = defaultdict(lambda: os.urandom(32).hex())
        self.members: dict[str, Member] = {}
        self.notes: list[str] = []

    def journal(self, seq: int, copy: QuestFolder) -> State:
        """Also the pages, which are written anew from the redacted journal so that they agree with it."""
        copy.private.mkdir(parents=True)
        fixed = self._fixed
        with self._quest.journal.open("rb") as source, copy.journal.open("wb") as target:
            for number, line in enumerate(chain.redact(islice(source, seq), self._redact_text), 1):
                fixed.update(dict.fromkeys(chain.fixed_texts(line), number))
                target.write(line)
        named = [text for text in fixed if self._redactor.finds(text.encode(errors="replace"))]
        for text in named:
            if self._redactor.finds(text.encode(errors="replace"), grave=True):
                raise DsError(
                    f"Nothing was exported: line {fixed[text]} of the journal has a key or a private path in an id, "
                    "which cannot be redacted."
                )
        if named:
            self.notes.append(f"Your user or host name is in ids, which cannot be redacted: {', '.join(named[:4])}.")
        publish(store := Store(copy.root, use_snapshot=False), everything=True)
        self._add(JOURNAL, copy.journal.read_bytes())
        for file in [copy.published, *hashing.files_under(copy.root, follow_links=False)]:
            if names.is_carried(name := copy.relative(file)):
                self._add(name, file.read_bytes())
        if work := store.state.work:
            self.notes.append(f"The recording ends while these are unfinished: {', '.join(work[:8])}.")
        return store.state

    def _redact_text(self, text: str) -> str:
        return self._redactor.redact_text(self._excerpts.thin(text))

    def jobs(self, state: State) -> None:
        wanted: dict[str, list[logs.Test]] = {}
        for record in state.trials.values():
            for receipt in record.receipts.values():
                places = filter(None, [receipt.folder, receipt.scored_in])
                if record.trial.question:
                    wanted[receipt.folder] = logs.tests_for_measurement(receipt)
                else:
                    wanted |= dict.fromkeys(places, logs.tests_for(receipt, state.contract_of(record.trial)))
            if first := measurements.first_run(record) if record.trial.question else None:
                saved = (f"{first.folder}/output/{name}" for name in (*first.figures, *first.tables))
                if lost := [Path(name).name for name in saved if not self._copy(self._quest.root / name)]:
                    self.notes.append(f"Of {record.id}, these were left out for their kind or size: {listed(lost)}.")
        jobs = {self._quest.relative(self._quest.job(id)): job for id, job in state.jobs.items()}
        for place in jobs | wanted:
            folder = JobFolder(self._quest.root / place)
            ending = jobs[place].ended if place in jobs else None
            started_at = ending.started_at if ending else (read_note(folder.started) or {}).get("at")
            if folder.log.is_file():
                log, times = logs.excerpt(folder, wanted.get(place, ()), self._redactor, started_at)
                # Only a receipt has use for the hash of a log, which may be huge.
                self._add(f"{place}/{folder.log.name}", log, folder.log if place in wanted else None)
                self._add(f"{place}/{folder.timeline.name}", times)
            scores = map(folder.output.joinpath, exported.SCORE_FILES)
            for file in (folder.machine, folder.scalars, *scores):
                self._copy(file)
            others = islice(hashing.files_under(folder.output, follow_links=False), _MAX_SEARCHED)
            for file in islice((f for f in others if f.suffix in names.TEXTS), MAX_OUTPUTS):
                self._copy(file, limit=OUTPUT_LIMIT)
            for file in map(Path, pictures.latest(folder, ending.ended_at) if ending else ()):
                inside = file.is_relative_to(folder.output)
                self._copy(file, name=None if inside else self._quest.relative(folder.pictures / file.name))
        for record in state.trials.values():
            for receipt in record.receipts.values():
                self._list_of_outputs(receipt)

    def _list_of_outputs(self, receipt: Receipt) -> None:
        folder = JobFolder(self._quest.root / receipt.folder)
        hashes = receipts.listed_outputs(folder) or {}
        if not self._copy(folder.manifest):
            return
        hidden = {digest for digest in hashes.values() if digest in self._aliases}
        for name, file in islice(receipts.output_files(folder, None).items(), _MAX_SEARCHED):
            is_left_out = name in hashes and file.is_file() and self._quest.relative(file) not in self.members
            if is_left_out and file.stat().st_size <= OUTPUT_LIMIT and self._redactor.finds(file.read_bytes()):
                hidden |= {hashes[name]} - self._fixed.keys()
        if hidden or self.members[self._quest.relative(folder.manifest)].original:
            files = {name: self._aliases[each] if each in hidden else each for name, each in hashes.items()}
            content = self._redactor.redact(note_text(files=files).encode())
            self._add(self._quest.relative(folder.manifest), content, folder.manifest)

    def sources(self) -> None:
        for name, excerpt in self._excerpts.files.items():
            if (file := self._quest.root / name).is_file():
                self._add(name, self._redactor.redact(excerpt.encode()), file)
        if own := {Path(source.source).name for source in self._excerpts.sources}:
            self.notes.append(f"Of your own sources, it has only the sentences that are cited: {listed(own)}.")

    def documents(self) -> None:
        left_out = [
            self._quest.relative(file)
            for top in map(self._quest.root.joinpath, names.FOLDERS)
            if not top.is_symlink()
            for file in hashing.files_under(top, follow_links=False)
            # The runtime's pages about trials are in already, and so are the jobs of an attached baseline.
            if top.name not in ("baselines", "experiments") and not self._copy(file)
        ]
        if left_out:
            self.notes.append(
                f"{len(left_out)} file(s) were left out for their kind, their size or something private that cannot "
                f"be redacted: {', '.join(left_out[:4])}."
            )

    def code(self, state: State, withheld: set[str]) -> tuple[dict[str, str], dict[str, str]]:
        if not (commits := history.commits_of(state)):
            return {}, {}
        repository = Repository(self._quest)
        branches = {name: id for name, id in repository.branches().items() if not self._redactor.finds(name.encode())}
        stand_ins, changed = history.pack(
            repository, sorted({*commits, *branches.values()}), self._redactor, withheld, self._add
        )
        if stand_ins:
            files = {path for c in commits for path, blob in repository.files(c).items() if blob.id in changed}
            self.notes.append(
                f"The code's history holds an ignored file, a key, a private path or a name, "
                f"in {listed(files, 6) or 'it'}. The export has redacted copies in their place, and a rerun runs those."
            )
        return branches, stand_ins

    def _copy(self, file: Path, *, name: str | None = None, limit: int | None = None) -> bool:
        """Whether the export has the file afterwards."""
        own = name is None
        name = name or self._quest.relative(file)
        if name in self.members:
            return True
        # A job could have put a link anywhere in its output, to anything that the user can read.
        if not file.is_file() or (own and file.resolve() != self._quest.root.resolve() / name):
            return False
        is_picture = file.suffix.lower() in names.PICTURES
        limit = limit or (IMAGE_LIMIT if is_picture else names.size_limit(name))
        if not names.is_carried(name) or file.stat().st_size > limit:
            return False
        content = file.read_bytes()
        if not is_picture and b"\0" not in content:
            content = self._redactor.redact(content)
        elif self._redactor.finds(content) or (is_picture and not image_type(content)):
            return False
        # The id of a job cannot change, and what it saved is not worth a name in the export.
        if self._redactor.finds(os.fsencode(name.split("/", 3)[-1] if name.startswith(".ds/") else name)):
            return False
        self._add(name, content, file)
        return True

    def _add(self, name: str, content: bytes, source: Path | None = None) -> None:
        digest = hashlib.sha256(content).hexdigest()
        original = hashing.of_file(source) if source else digest
        if original != digest and original not in self._fixed:
            original = self._aliases[original]
        write_whole(self.folder / name, content)
        self.members[name] = Member(size=len(content), sha256=digest, original=None if original == digest else original)
