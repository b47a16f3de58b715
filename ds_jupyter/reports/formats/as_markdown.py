"""A document as Markdown, and as a notebook of Markdown cells."""

import base64
import json
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import reduce
from itertools import count, groupby

from ds_jupyter.core.text import fenced
from ds_jupyter.reports import model
from ds_jupyter.reports.model import Block, Document, Line, Span

_SPECIAL = re.compile(r"[\\`*\[\]<|$~]|(?<![^\W_])_|_(?![^\W_])|&(?=#?\w+;)")
_OPENS_BLOCK = re.compile(r"^(\d+(?=[.)](?: |$))|(?=[#>]|[-+=]+(?: |$)))")
_LABELS = {"abstract": "## {}", "headline": "### {}", "fold": "**{}**"}
_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")


def markdown(document: Document) -> str:
    return "\n\n".join(_Writer(str).parts(document)) + "\n"


def notebook(document: Document, figures: Mapping[str, bytes]) -> str:
    """Render a notebook with no code or outputs, which shows the same whether or not it is trusted."""
    cells: list[list[str]] = [[]]
    for part in _Writer(lambda file: f"attachment:{file.rpartition('/')[2]}").parts(document):
        if part.startswith("## "):
            cells.append([])
        cells[-1].append(part)

    def cell(number: int, source: str) -> dict[str, object]:
        names = {file.rpartition("/")[2]: content for file, content in figures.items()}
        shown = {name: {"image/png": base64.b64encode(png).decode()} for name, png in names.items() if name in source}
        plain = {"cell_type": "markdown", "id": f"part-{number}", "metadata": {}, "source": source.splitlines(True)}
        return plain | {"attachments": shown} if shown else dict(plain)

    content = {"cells": [cell(n, "\n\n".join(parts)) for n, parts in enumerate(cells)], "metadata": {}}
    return json.dumps(content | {"nbformat": 4, "nbformat_minor": 5}, indent=1, ensure_ascii=False) + "\n"


class _Writer:
    def __init__(self, address: Callable[[str], str]) -> None:
        self._address = address

    def parts(self, document: Document) -> Iterator[str]:
        yield f"# {_line([Span(document.title)])}"
        yield from (f"> {_line([Span(text)])}" for text in document.status)
        yield from self._blocks(document.blocks)

    def _blocks(self, blocks: Sequence[Block]) -> Iterator[str]:
        return (_CONTROL.sub("\ufffd", part) for block in blocks for part in self._block(block))

    def _block(self, block: Block) -> Iterator[str]:
        match block:
            case model.Heading():
                yield f"{'#' * (block.level + 1)} {_line(block.line)}"
            case model.Paragraph():
                yield f"*{_line(block.line)}*" if block.aside else _line(block.line)
            case model.Code():
                yield fenced(block.text)
            case model.Formula():
                yield f"$${_tex(block.source)}$$"
            case model.Table():
                rows = [[_line(cell, in_table=True) for cell in row] for row in (block.columns, *block.rows)]
                rows.insert(1, ["---"] * len(block.columns))
                yield "\n".join(f"| {' | '.join(row)} |" for row in rows)
            case model.Figure():
                name = f"Figure {block.number}" if block.number else "Figure"
                yield f"![{name}]({self._address(block.plot.file)})"
                yield f"**{name}.** {_line(block.caption)}"
            case model.Items():
                marks = ("- " if block.start is None else f"{block.start + n}. " for n in count())
                texts = ("\n\n".join(self._blocks(item)) for item in block.items)
                yield "\n".join(m + t.replace("\n", "\n" + " " * len(m)) for t, m in zip(texts, marks, strict=False))
            case model.Group(kind="quote"):
                yield "> " + "\n\n".join(self._blocks(block.blocks)).replace("\n", "\n> ")
            case model.Group(kind="claim" | "abstract" | "headline" | "fold" | "unreviewed"):
                if block.kind in _LABELS:
                    yield _LABELS[block.kind].format(_line([Span(block.label)]))
                yield from self._blocks(block.blocks)
            case model.References():
                yield "\n".join(f"- [{entry.id}] {_line([Span(entry.text)])}" for entry in block.entries)


def _line(spans: Line, *, in_table: bool = False) -> str:
    text = ""
    for mark, run in groupby(spans, _mark):
        part = reduce(_joined, (_span(span, in_table) for span in run))
        text = _joined(text, part.replace(core, f"{mark}{core}{mark}", 1) if (core := part.strip()) else part)
    return text.strip() if in_table else _OPENS_BLOCK.sub(r"\1\\", text.strip())


def _mark(span: Span) -> str:
    """Neighbours with the same emphasis share one pair of marks, since four in a row would be shown as typed."""
    return "" if span.kind in ("tag", "flag") else ("**" if span.bold else "") + ("*" if span.italic else "")


def _joined(text: str, part: str) -> str:
    """With a backslash where the two would be read as a link."""
    return text + ("\\" if text.endswith("]") and part.startswith(("(", ":")) else "") + part


def _span(span: Span, in_table: bool) -> str:
    raw = re.sub(r"\s+", " ", span.text)
    text = _SPECIAL.sub(r"\\\g<0>", raw)
    match span.kind:
        case "code":
            fence = "`" * (max(map(len, re.findall("`+", raw)), default=0) + 1)
            gap = " " if len(fence) > 1 else ""
            text = fence + gap + (raw.replace("|", r"\|") if in_table else raw) + gap + fence
        case "math":
            text = f"${_tex(span.text)}$"
        case "value" if not in_table:
            text += f" [{span.target}]"
        case "cite":
            text = f"[{text}]"
        case "tag":
            return f"**{text}**"
        case "flag":
            return f" **[{text}]**"
    return text


def _tex(source: str) -> str:
    """Rewrite TeX without the signs that a Markdown reader could take for a tag, a link or a column."""
    # Every command loads this module to write its pages, and those have no formulas.
    from ds_jupyter.reports.formats import maths

    tex = maths.read(source).tex.replace(r"\|", r"\Vert ").replace("](", "] (")
    return tex.replace("<", r"\lt ").replace(">", r"\gt ").replace("|", r"\vert ").strip()
