"""Build the report, check it, and write its three files."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

from pydantic import BaseModel, ConfigDict

from ds_jupyter.claims.records import Assessment
from ds_jupyter.core.text import decode_text
from ds_jupyter.errors import DsError
from ds_jupyter.experiments import exported, numerals
from ds_jupyter.reports import audit, authored, drafts, layout, saving, typed_names
from ds_jupyter.reports.formats import as_html, as_markdown, drawing
from ds_jupyter.reports.ledger import Ledger
from ds_jupyter.reports.model import Block, Document, Group
from ds_jupyter.reports.state import ReportDrafted, State, Store


@dataclass(frozen=True)
class Edition:
    """A document built from the draft and the evidence. The same inputs give the same edition."""

    # With ideas by their ids, which is what the digest covers.
    by_id: Document
    draft: ReportDrafted | None
    authored: list[Block]
    ledger: Ledger
    paper: bool

    @cached_property
    def document(self) -> Document:
        return typed_names.in_document(self.ledger.state, self.by_id)

    @cached_property
    def text(self) -> str:
        return as_markdown.markdown(self.document)

    @cached_property
    def figures(self) -> dict[str, bytes]:
        return {plot.file: drawing.png(plot) for plot in self.document.plots}

    @cached_property
    def digest(self) -> str:
        """Hash the text, and the figures by their data, so that a new matplotlib changes no reviewed report."""
        blocks = [b for b in self.by_id.blocks if not (isinstance(b, Group) and b.kind == "unreviewed")]
        return saving.sha256(as_markdown.markdown(replace(self.by_id, blocks=blocks)) + repr(self.by_id.plots))

    @property
    def digests(self) -> list[str]:
        """Its own, and the one that the same text and evidence had in an earlier layout."""
        writing = self.ledger.state.writing
        last = writing.paper if self.paper else writing.report
        earlier = writing.earlier_layouts.get("bundle" if self.paper else "report")
        is_same = (last.text if last else None) == (self.draft.text if self.draft else None)
        return [self.digest, earlier] if earlier and is_same else [self.digest]

    @property
    def has_author_text(self) -> bool:
        return bool(self.draft and self.draft.text.strip())

    @property
    def findings(self) -> list[str]:
        return list(dict.fromkeys(self.ledger.findings))


class Written(BaseModel):
    model_config = ConfigDict(defer_build=True)

    paths: list[Path]
    findings: list[str]
    review: str
    # Where files that had been edited were moved to.
    kept: list[str] = []

    @property
    def remarks(self) -> list[str]:
        kept = (f"Your edited copy was kept as {name}." for name in self.kept)
        return [f"Review: {self.review}.", *kept, *self.findings]

    @property
    def text(self) -> str:
        return "\n".join([*(f"Wrote {path}" for path in self.paths), *self.remarks])


def current_edition(store: Store, *, paper: bool = False, draft: Path | None = None) -> Edition:
    with store.still():
        return _edition_of(store, drafts.current(store, paper, draft), paper)


def _edition_of(store: Store, draft: ReportDrafted | None, paper: bool) -> Edition:
    ledger = Ledger(store, store.state, checks_whole_numbers=not draft or draft.checks_whole_numbers)
    blocks = authored.read(ledger, draft.text, drafts.label_of(draft)) if draft else []
    return Edition((layout.paper if paper else layout.report)(ledger, blocks), draft, blocks, ledger, paper)


def assessment_of(state: State, *digests: str) -> Assessment | None:
    return next((a for a in reversed(state.knowledge.assessments) if a.report_digest in digests), None)


def review_status(state: State, edition: Edition) -> str:
    if found := assessment_of(state, *edition.digests):
        return "accepted" if found.outcome == "accept" else "revision asked"
    was_reviewed = any(each.paper == edition.paper for each in state.knowledge.assessments)
    return "changed since review" if was_reviewed else "not reviewed"


def with_status(state: State, edition: Edition) -> Document:
    review = f"Review: {review_status(state, edition)}."
    if found := assessment_of(state, *edition.digests):
        review += (
            f" A model judged it, in a context of its own{': ' + found.reason if found.outcome == 'revise' else '.'}"
        )
        review += (
            "" if found.report_digest == edition.digest else " It saw an earlier layout of this text and evidence."
        )
    if not edition.has_author_text:
        review += " Nobody has written a text for this report, so it holds only what the records show."
    lines = [state.replay or "", review]
    if state.halt == "completed" and state.outcome in ("unresolved", "infeasible"):
        lines.append(f"The quest ended as {state.outcome}.")
    if edition.findings:
        lines.append(f"Things in the author's text that have no source, each marked in place: {len(edition.findings)}.")
    return replace(edition.document, status=list(filter(None, lines)))


def write(store: Store, draft: Path | None = None) -> Written:
    with store.still() as state:
        edition = current_edition(store, draft=draft)
        document, review = with_status(state, edition), review_status(state, edition)
    drafts.record(store, edition.draft)
    # The report that came with an export stays as it came.
    manifest = exported.manifest_of(store.folder)
    folder = "reports/replay" if manifest and "reports/report.md" in manifest.members else "reports"
    files: dict[str, str | bytes] = {
        f"{folder}/report.md": as_markdown.markdown(document),
        f"{folder}/report.html": as_html.html(document, edition.figures),
        f"{folder}/report.ipynb": as_markdown.notebook(document, edition.figures),
    }
    figures = {f"{folder}/{name}": content for name, content in edition.figures.items()}
    kept = saving.save(store, "report", {**figures, **files}, edition.digest)
    return Written(
        paths=[store.folder.root / name for name in files], findings=edition.findings, review=review, kept=kept
    )


def unfinished(store: Store) -> list[str]:
    """List the reasons why the write-up is not ready."""
    try:
        edition = current_edition(store)
        reasons = edition.findings if edition.has_author_text else ["There is no REPORT.md in workspace `main`."]
        if store.state.brief.paper:
            if not (bundle := store.state.writing.rendered.get("bundle")):
                reasons.append("A paper is wanted, and there is no bundle. Begin with submit_paper_outline.")
            elif bundle.digest not in current_edition(store, paper=True).digests:
                reasons.append("The paper has changed since its bundle. Assess it, and call submit_paper_bundle again.")
    except DsError as error:
        return [str(error)]
    return reasons


def findings(store: Store) -> list[str]:
    """Check what has been rendered. A draft that never was is only a file in a workspace."""
    with store.still() as state:
        editions = {
            paper: _edition_of(store, draft, paper)
            for paper in (False, True)
            if (draft := drafts.recorded(store, paper))
        }
        return [*(found for edition in editions.values() for found in edition.findings), *_edits(store, state)]


def _edits(store: Store, state: State) -> Iterator[str]:
    manifest = exported.manifest_of(store.folder)
    for of, rendered in state.writing.rendered.items():
        again = "`ds report`" if of == "report" else "`ds paper`"
        for name, digest in rendered.files.items():
            path = store.folder.root / name
            # Jupyter rewrites a notebook that is merely opened. An export leaves some kinds of file out.
            if of == "outline" or path.suffix == ".ipynb" or (manifest and name not in manifest.members):
                continue
            if not path.is_file():
                if of == "bundle":
                    yield f"{name} is missing from the paper's bundle. {again} writes it anew."
            elif exported.first_hash(store.folder, manifest, path) != digest:
                since = ", so it has changed since review" if assessment_of(state, rendered.digest) else ""
                yield f"{name} was edited after it was written{since}. {again} writes it anew, and keeps your copy."
                if path.suffix == ".md" and path.stat().st_size < 8 * drafts.MAX_BYTES:
                    yield from _typed_into(store, name, decode_text(path.read_bytes()), paper=of == "bundle")


def _typed_into(store: Store, name: str, text: str, *, paper: bool) -> Iterator[str]:
    edition = _edition_of(store, drafts.recorded(store, paper), paper)
    ours = numerals.Settings([edition.text])
    known = set(edition.text.splitlines())
    for number, line in enumerate(text.splitlines(), 1):
        if line not in known:
            typed = [n.text for n in numerals.find(line) if n not in ours and n not in edition.ledger.settings]
            yield from (f"{name} line {number}: the number {each} has no source." for each in typed)
            yield from (f"{name} line {number}: {found}." for found in audit.typed_into(edition.ledger, line))
