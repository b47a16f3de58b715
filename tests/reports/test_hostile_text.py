import random
import re
import subprocess
from html.parser import HTMLParser

import pytest
from markdown_it import MarkdownIt

from ds_jupyter import DsError, Quest
from ds_jupyter.experiments import numerals
from ds_jupyter.reports import model, report
from ds_jupyter.reports.formats import as_html, as_latex, as_markdown, maths, typesetting

HOSTILE = r"""<script>alert(1)</script> <img src=x onerror=alert(2)> \input{notes.tex} ^^5cinput \end{document} %&#_~"""
SIGNS = r"$ $$ { } {{ }} [ ] [@ @S1] \ \\ * ** _ ` ``` | - > # ## 1. ( ) ! ' -- ^ & 0.5 1e-3 x é ș 中 🙂 α ≤ ² \frac"
PIECES = [
    *f"{HOSTILE} {SIGNS}".split(),
    *('"', "\n", "\n\n", "\n- ", "\n  - ", "\n> ", "\n# ", " ", " ", "\t", "\x07", "\u202e", "\u0301", "w" * 90),
    *("\n\n| a | b |\n| - | - |\n| ", "[a](javascript:alert(3))", "{{figure}}", "{{table x}}", "{{claim C1}}"),
]
SYMBOLS = [
    *"{}^_'x2+(|<",
    *(f"\\{name} " for name in ("frac", "sqrt", "hat", "mathbb", "left", "input", "quad", "sum")),
]
SYMBOLS += [r"\text{a b}", r"\alpha ", r"\dots ", r"\log ", r"\%", "≤", "{x}", "[", "*"]


class Tags(HTMLParser):
    def __init__(self, page):
        super().__init__()
        self.active, self.text = [], ""
        self.feed(page)

    def handle_starttag(self, tag, attributes):
        self.active += [tag] * (tag in ("script", "img", "iframe"))
        self.active += [text for name, text in attributes if name[:2] == "on" or (name == "href" and text[0] != "#")]

    def handle_data(self, data):
        self.text += data


def noise(seed):
    draw = random.Random(seed)
    return "".join(draw.choices(PIECES, k=draw.randrange(60)))


def formulas():
    draw = random.Random(0)
    for source in ("".join(draw.choices(SYMBOLS, k=draw.randrange(1, 8))) for _ in range(1500)):
        try:
            assert "input" not in maths.read(source).tex
        except DsError:
            continue
        yield f"${source.strip()}$"


def test_markup_from_a_goal_or_a_draft_stays_text_in_html_and_markdown(project, draft):
    quest = Quest.start(HOSTILE)
    markdown, page, _ = (path.read_text() for path in quest.report(draft(f"# On {HOSTILE}\n{HOSTILE}")).paths)
    for parsed in (Tags(page), Tags(MarkdownIt().enable("table").render(markdown))):
        assert (parsed.active, parsed.text.count(HOSTILE) >= 3) == ([], True)
    for seed in range(150):
        document = report.current_edition(quest.store, draft=draft(f"Text. {noise(seed)}")).document
        assert Tags(as_html.html(document, {})).active == [], seed
        assert Tags(MarkdownIt().enable("table").render(as_markdown.markdown(document))).active == [], seed


@pytest.mark.needs("TeX")
def test_any_draft_compiles_and_its_commands_are_printed(quest, draft):
    nested = "\n".join(f"{'  ' * depth}- > [deep]" for depth in range(9))
    texts = [f"# {HOSTILE}\n## {HOSTILE}\nCafé Łódź 中 {HOSTILE}\n```\n\\end{{verbatim}} {HOSTILE}\n```\n{nested}"]
    texts += ["\n\n".join(formulas()), *(f"Text. {noise(seed)}" for seed in range(120))]
    first, *rest = (report.current_edition(quest.store, paper=True, draft=draft(text)) for text in texts)
    blocks = [*first.document.blocks, *(block for shot in rest for block in shot.authored)]
    compiled, pdf = typesetting.typeset(as_latex.latex(type(first.document)(first.document.title, blocks)), {})
    assert pdf, compiled.summary
    assert "U+4E2D" in compiled.warnings[-1]
    printed = re.sub(r"\s", "", subprocess.run(["pdftotext", "-", "-"], input=pdf, capture_output=True).stdout.decode())
    assert (printed.count(r"\input{notes.tex}") >= 4, "Café" in printed) == (True, True)


def test_a_number_is_found_in_any_notation_and_matches_what_it_was_rounded_from():
    draw = random.Random(0)
    for _ in range(300):
        value, places = draw.uniform(1, 10) * 10 ** draw.randrange(-3, 3), draw.randrange(4, 7)
        mantissa, power = f"{value:.{places}e}".split("e")
        for text in (f"{value:.{places}f}", f"{mantissa}e{power}", rf"{mantissa} \times 10^{{{int(power)}}}"):
            (found,) = numerals.find(f"It was ({text}).")
            assert (found.text, found.rounds(value), found.rounds(value + 2 * found.step)) == (text, True, False)


def test_bold_text_around_a_reference_is_one_bold_run():
    words = [model.Span("(by ", bold=True), model.Span("4.7", "value", "N2", bold=True), model.Span(")", bold=True)]
    text = as_markdown.markdown(model.Document("T", [model.Paragraph([model.Span("It rose "), *words])]))
    assert "<p>It rose <strong>(by 4.7 [N2])</strong></p>" in MarkdownIt().render(text)
