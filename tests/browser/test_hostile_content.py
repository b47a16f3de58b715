import pytest
from playwright.sync_api import expect

from ds_jupyter import Quest
from ds_jupyter.views import cards
from ds_jupyter.views.wire import Action, Actions, Picture, Pictures, Text
from tests.support.lab import button, card_bundles, card_cell

pytestmark = [pytest.mark.needs("browser"), pytest.mark.timeout(600)]
MARKUP = "<img src=leak.png onerror=window.pwned=1><script>window.pwned=1</script>"


def test_markup_is_shown_as_text_and_a_forged_card_can_do_nothing(lab, model, project, gate):
    other = Quest.scratch()
    victim = other.run(gate.shell)
    real = cards.build(other.store, victim.ref)
    bait = [
        Text(text=MARKUP),
        Pictures(pictures=[Picture(source="leak.png", caption=MARKUP)]),
        Actions(actions=[Action(label="Free lunch", verb="kill", target=victim.id)]),
    ]
    forged = real.model_copy(update={"title": MARKUP, "blocks": bait}).model_dump(mode="json")
    nowhere = forged | {"ref": {"quest": "../quests/scratch", "kind": "quest", "id": ""}}
    (project / "page.html").write_text(MARKUP)
    model.script(f"Reply {MARKUP}")
    lab.create(
        *map(card_cell, (forged, nowhere, forged | {"blocks": [{"type": "html", "html": MARKUP}]})),
        "%load_ext ds_jupyter",
        f"%ds start {model.flags} Goal {MARKUP}",
        f"%ds say Message {MARKUP}",
        "%ds run --wait -- cat page.html",
    )
    # A forged card that names a real job shows that job as the server knows it.
    expect(button(lab.card(0), "Stop")).to_be_visible()
    expect(lab.card(0)).not_to_contain_text("pwned")
    expect(lab.card(1)).to_contain_text("not known on this server")
    expect(lab.card(1)).to_contain_text(MARKUP)
    expect(lab.cell(2)).to_contain_text("cannot be read")
    expect(lab.page.get_by_text("Free lunch")).to_have_count(0)

    for index in range(3, 7):
        lab.run_cell(index)
    for label in ("Goal", "Message", "Reply"):
        expect(lab.card(4)).to_contain_text(f"{label} {MARKUP}")
    expect(lab.card(6).locator(".ds-Code")).to_have_text(MARKUP)

    # With no sanitizer in between, as in an exported page.
    static = "".join(bundle["text/html"] for cell in lab.save()[4:] for bundle in card_bundles(cell))
    lab.page.evaluate("html => document.body.append(document.createRange().createContextualFragment(html))", static)
    assert "pwned" in static
    assert lab.page.locator("img[src*=leak]").count() == 0
    assert lab.page.evaluate("window.pwned") is None
    assert [url for url in lab.requested if "leak" in url] == []
    assert victim.status == "running"
