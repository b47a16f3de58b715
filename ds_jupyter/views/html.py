"""A card as static HTML: for nbconvert, for viewers without the extension, and inside widgets.

Styles are inline, because notebook viewers strip style sheets. Every value is escaped.
"""

import re
from collections.abc import Sequence
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ds_jupyter.views.charts import COLOURS
from ds_jupyter.views.wire import Block, Card

if TYPE_CHECKING:
    from jinja2 import Template

_CODE = re.compile(r"`([^`\n]+)`")


@cache
def _template() -> "Template":
    from jinja2 import Environment, StrictUndefined

    environment = Environment(autoescape=True, trim_blocks=True, lstrip_blocks=True, undefined=StrictUndefined)
    source = Path(__file__).with_name("card.html.j2").read_text(encoding="utf-8")
    return environment.from_string(source, {"colours": COLOURS, "around_code": _CODE.split})


def _macro(name: str, *arguments: Any) -> str:
    return str(getattr(_template().module, name)(*arguments))


def as_html(card: Card, *, folded: bool = False) -> str:
    return _macro("folded_card" if folded else "card", card)


def head_html(card: Card) -> str:
    return _macro("head", card)


def blocks_html(blocks: Sequence[Block]) -> str:
    return _macro("blocks", blocks)
