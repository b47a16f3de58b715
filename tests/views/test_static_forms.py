from html.parser import HTMLParser
from typing import get_args

from ds_jupyter.views import wire
from ds_jupyter.views.display import bundle
from ds_jupyter.views.text import as_text

MARKUP = "\"'><script>alert(1)</script>"


class Tags(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.found = []
        self.feed(html)

    def handle_starttag(self, tag, attributes):
        self.found.append((tag, [name for name, _ in attributes]))


def card_of(text):
    cell = wire.Cell(text=text, tone="good", file=text)
    blocks = [
        *(wire.Text(text=text, style=style) for style in ("plain", "lead", "notice")),
        wire.Text(text=f"Run `{text}`"),
        wire.Facts(items=[(text, text)]),
        wire.Bars(bars=[wire.Bar(label=text, fraction=0.5, detail=text)]),
        wire.Code(text=text),
        wire.Pictures(pictures=[wire.Picture(source=text, caption=text)]),
        wire.Table(columns=[text, text], rows=[[cell, wire.Cell(text=text)]]),
        wire.Thread(remarks=[wire.Remark(role="agent", text=text, mark=text)]),
        wire.Actions(actions=[wire.Action(label="Press me", verb="stop")]),
        wire.Player(position=0, length=1, playing=False, speed=1, speeds=[1], caption=text),
    ]
    blocks.append(wire.Section(key=text, title=text, badge=cell, open=True, blocks=blocks[:-2]))
    assert {type(block) for block in blocks} == set(get_args(get_args(wire.Block)[0]))
    ref = wire.CardRef(quest="q", kind="quest")
    return wire.Card(ref=ref, title=text, subtitle=text, badge=cell, blocks=blocks, milestone="", finished=False)


def test_no_string_in_any_block_can_add_an_element_or_an_attribute():
    hostile, harmless = (Tags(bundle(card_of(text))["text/html"]).found for text in (MARKUP, "plain"))
    assert hostile == harmless


def test_a_saved_card_holds_no_buttons():
    assert "Press me" not in str(bundle(card_of("plain")))


def test_control_codes_are_spelled_out_in_text():
    text = as_text(card_of("rm -rf x\x1b[2K\rls\u202e"))
    assert r"rm -rf x\x1b[2K\rls\u202e" in text
    assert not {"\x1b", "\r", "\u202e"} & set(text)
