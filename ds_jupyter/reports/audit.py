"""Find numbers, citations and quotations that an author typed where a reference belongs."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import product

from ds_jupyter.core.text import shorten
from ds_jupyter.errors import DsError
from ds_jupyter.experiments import numerals
from ds_jupyter.literature import texts
from ds_jupyter.literature.state import Source
from ds_jupyter.reports import values
from ds_jupyter.reports.ledger import Ledger
from ds_jupyter.reports.model import Line, Span

# Stand for a reference, and for a citation of a source, in the text that is searched.
_GAP, _CITED = "\ufffc", "\ufffb"
_QUOTED = re.compile(r'"([^"]{1,2000})"|“([^“”]{1,2000})”')
_NAME = r"(?P<name>[A-ZÀ-Þ][^\W\d]{1,30})"
_YEAR = r"(?P<year>(?:1[6-9]|20)\d\d)[a-z]?"
_TYPED = [
    re.compile(pattern)
    for pattern in (
        r"(?<![\w\]])\[(?:[1-9]\d{0,2}|S\d+(?:[,;] ?S\d+)*|\^\w{1,20})\]|\\cite[a-z]*\{[^}]{0,100}\}",
        rf"\b{_NAME} et al\b\.?(?:,? \(?{_YEAR}\)?)?",
        rf"\b{_NAME}(?: (?:and|&) [^\W\d]{{2,30}})? \({_YEAR}\)",
        rf"(?<=[(;]) ?{_NAME}(?: (?:and|&) [^\W\d]{{2,30}})?, {_YEAR}(?=[;)])",
        r"(?P<address>https?://[^\s<>)\ufffb\ufffc]*[\w/]|\b10\.\d{4,9}/[^\s)\ufffb\ufffc]*\w"
        r"|(?i:arxiv:) ?\d{4}\.\d{4,5})",
    )
]
QUOTATION_WORDS = 5


def audit(
    ledger: Ledger, spans: Line, where: str, around: Sequence[str] = (), *, is_quotation: bool = False, label: str = ""
) -> list[Span]:
    """Return the line with a flag after each thing that has no source.

    `around` are the sources cited nearby, and `label` has the headings of a table's cell.
    """
    text = "".join(map(_searched, spans))
    cited = [*cited_in(spans), *around]
    prose = "".join(_GAP * len(s.text) if s.kind in ("code", "math") else _searched(s) for s in spans)
    problems = [*_numbers(ledger, text, cited, label), *citations(ledger, prose)]
    problems += () if is_quotation else _quotations(ledger, prose, text, cited)
    ledger.findings += [f"{where}: {problem}." for _, problem in sorted(problems)]
    marks, result, start = sorted({end for end, _ in problems}), [], 0
    for span in spans:
        end, done = start + len(_searched(span)), 0
        for mark in (mark - start for mark in marks if start < mark <= end):
            if span.kind == "text":
                result += [replace(span, text=span.text[done:mark]), Span("no source", "flag")]
                done = mark
        result.append(replace(span, text=span.text[done:]))
        if span.kind != "text" and any(start < mark <= end for mark in marks):
            result.append(Span("no source", "flag"))
        start = end
    return [span for span in result if span.text]


def cited_in(spans: Line) -> list[str]:
    return [span.text for span in spans if _is_source(span)]


def typed_text(spans: Line) -> str:
    return "".join(span.text for span in spans if span.kind not in ("cite", "flag"))


def is_quoted(ledger: Ledger, words: str, cited: Sequence[str]) -> bool:
    """Whether the source has the quotation, allowing for ellipses and the author's closing punctuation."""
    parts = [part for raw in re.split(r"\[?(?:…|\.\.\.)\]?", words) if (part := raw.strip(' \n.,;:"“”—–'))]
    ledger.quoted += product(cited, parts)
    return any(_follow_in(text, parts) for text in _texts(ledger, cited))


def _follow_in(text: str, parts: Sequence[str]) -> bool:
    end = 0
    for part in parts:
        if not (found := next((span for span in texts.occurrences(text, part) if span[0] >= end), None)):
            return False
        end = found[1]
    return True


def stored_at(ledger: Ledger, address: str) -> Source | None:
    address = address.lower().rstrip("/")
    for source in ledger.state.library.sources.values():
        ids = [re.sub(r"v\d+$", "", id.lower()) for id in (source.doi, source.arxiv) if id]
        if address == source.source.lower().rstrip("/") or re.sub(r"v\d+$", "", address).endswith(tuple(ids)):
            return source
    return None


def citations(ledger: Ledger, text: str) -> Iterator[tuple[int, str]]:
    for found in (found for pattern in _TYPED for found in pattern.finditer(text)):
        groups = found.groupdict()
        source = stored_at(ledger, found["address"]) if "address" in groups else None
        for each in ledger.state.library.sources.values() if "name" in groups else ():
            if found["name"] in re.findall(r"\w+", " ".join(each.authors)) and found["year"] in (None, str(each.year)):
                source = each
        if source:
            ledger.source(source.id)
        elif found[0] not in f"{ledger.state.goal} {ledger.state.brief.baseline}":
            yield found.end(), f"the citation {found[0].strip()} has no stored source. Store it, and cite it like [@S1]"


def _is_source(span: Span) -> bool:
    return span.kind == "cite" and span.target.startswith("source-")


def _searched(span: Span) -> str:
    is_typed = span.kind in ("text", "code", "math", "link") and not span.note
    return span.text if is_typed else _CITED if _is_source(span) else _GAP


def _texts(ledger: Ledger, cited: Sequence[str]) -> Iterator[str]:
    for id in dict.fromkeys(cited):
        try:
            yield ledger.text_of(id)
        except DsError as error:
            ledger.findings.append(str(error))


def _numbers(ledger: Ledger, text: str, cited: Sequence[str], label: str) -> Iterator[tuple[int, str]]:
    found = numerals.find_all(ledger.state, text, label) if ledger.checks_whole_numbers else numerals.find(text)
    if not (typed := [numeral for numeral in found if numeral not in ledger.settings]):
        return
    ledger.stated += product(cited, typed)
    stated = numerals.Settings(_texts(ledger, cited))
    for numeral in (numeral for numeral in typed if numeral not in stated):
        like = values.suggestions(ledger.state, numeral)
        advice = (
            f"If it is {' or '.join(like)}, write that" if like else "Refer to a run, cite who states it, or cut it"
        )
        yield numeral.start + len(numeral.text), f"the number {numeral.text} has no source. {advice}"


def _quotations(ledger: Ledger, prose: str, text: str, cited: Sequence[str]) -> Iterator[tuple[int, str]]:
    for found in _QUOTED.finditer(prose):
        words = text[found.start() + 1 : found.end() - 1]
        next_to = prose[found.end() : found.end() + 3].lstrip(" .,").startswith(_CITED)
        if not next_to and (len(words.split()) < QUOTATION_WORDS or _is_the_quests_own(ledger, words)):
            continue
        if not is_quoted(ledger, words, cited):
            yield found.end(), not_quoted(words, cited)


def _is_the_quests_own(ledger: Ledger, words: str) -> bool:
    claims = (record.assertion.claim for record in ledger.state.knowledge.claims.values())
    return any(words.strip(".,") in text for text in (*ledger.state.planned_texts(), *claims))


def not_quoted(words: str, cited: Sequence[str]) -> str:
    why = f"is not in {' or '.join(cited)}. Copy it exactly" if cited else "cites no stored source, like [@S1]"
    return f"the quotation “{shorten(' '.join(words.split()), 80)}” {why}"


def typed_into(ledger: Ledger, line: str) -> list[str]:
    """List the citations with no stored source in a rendered line, where [S1] is the runtime's own form."""
    stored = ledger.state.library.sources
    line = re.sub(r"\[@?(S\d+)\]", lambda found: "" if found[1] in stored else f"[{found[1]}]", line)
    return [problem for _, problem in citations(ledger, line)]
