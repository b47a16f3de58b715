"""Show a document's ideas by their names as they were typed, where an id spells `lr-0.003` as `lr-0_003`."""

from collections.abc import Sequence
from dataclasses import replace

from ds_jupyter.experiments import names
from ds_jupyter.reports.model import Block, Document, Figure, Group, Heading, Items, Line, Paragraph, Plot, Span, Table
from ds_jupyter.reports.state import State


def in_document(state: State, document: Document) -> Document:
    """Anchors, paths and commands keep the ids."""
    if not any(idea.name for idea in state.ideas.values()):
        return document
    return replace(document, title=names.in_text(state, document.title), blocks=_blocks(state, document.blocks))


def _blocks(state: State, blocks: Sequence[Block]) -> list[Block]:
    return [_block(state, block) for block in blocks]


def _block(state: State, block: Block) -> Block:
    match block:
        case Heading() | Paragraph():
            return replace(block, line=_line(state, block.line))
        case Table():
            rows = [[_line(state, cell) for cell in row] for row in block.rows]
            return replace(block, columns=[_line(state, column) for column in block.columns], rows=rows)
        case Figure():
            plot = _plot(state, block.plot) if isinstance(block.plot, Plot) else block.plot
            return replace(block, plot=plot, caption=_line(state, block.caption))
        case Items():
            return replace(block, items=[_blocks(state, item) for item in block.items])
        case Group():
            return replace(block, blocks=_blocks(state, block.blocks), label=names.in_text(state, block.label))
    return block


def _line(state: State, line: Line) -> list[Span]:
    def text(span: Span) -> str:
        return names.shown(state, span.text) if span.kind in ("code", "math") else names.in_text(state, span.text)

    return [replace(span, text=text(span), note=names.in_text(state, span.note)) for span in line]


def _plot(state: State, plot: Plot) -> Plot:
    series = tuple(replace(each, label=names.in_text(state, each.label)) for each in plot.series)
    return replace(plot, series=series, x_label=names.in_text(state, plot.x_label))
