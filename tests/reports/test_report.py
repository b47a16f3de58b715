import json
import re
import statistics

import nbformat
import pytest

from ds_jupyter import DsError, Quest
from ds_jupyter.reports import report
from tests.reports import oscillator
from tests.support import inquiry

FIGURES = """# Offsets
The score is {{more score digits=9}}, a change of {{more score difference}} ({{more score interval}}): {{more verdict}}.

{{figure values baseline-v1 more}} Each seed.

{{figure seeds more}}

{{table more less}} Both ideas.
"""


def test_with_no_model_it_gives_the_facts_and_fills_in_a_users_draft(compared, ds, draft):
    markdown, page, notebook = ds.json("report")["paths"]
    text = (compared.path / markdown).read_text()
    assert "Nobody has written a text" in text
    assert re.findall(r"^\| (\S+) \| (\w+) \|", text.partition("## All trials")[2], re.MULTILINE)[1:5] == [
        *(("baseline-v1", "measured"), ("more", "better"), ("less", "worse"), ("crash", "failed"))
    ]
    assert re.findall(r"^\| (\S+) \|.* \*\*(\w+)\.\*\*", text, re.MULTILINE) == [("less", "Worse"), ("crash", "Failed")]
    assert ("Open questions" in text, "As a claim it is REFUTED" in text) == (False, True)

    written = compared.report(draft(FIGURES.replace("\n", "\r\n"), "utf-16"))
    text, html = (path.read_text() for path in written.paths[:2])
    receipts = compared.result("more").result().receipts
    first = compared.result("baseline-v1").result().receipts
    scores = {(r.run.side, r.run.seed): r.metrics["score"] for r in (*first, *receipts) if r.run.phase == "screen"}
    gains = [score - scores["baseline-v1", seed] for (side, seed), score in scores.items() if side == "more"]
    mean = statistics.mean(r.metrics["score"] for r in first) + statistics.mean(gains)
    assert "score reported for baseline-v1, plus the mean difference from it" in text
    assert f"The score is {mean:#.9g} [N1]" in text
    assert (written.findings, compared.verify(), str(written.paths[1])) == ([], [], page)
    assert html.count('src="data:image/png') == len(re.findall(r"src=", html)) == 3
    assert set(re.findall(r'href="#([^"]+)"', html)) <= set(re.findall(r' id="([^"]+)"', html))
    nbformat.validate(cells := nbformat.read(notebook, 4))
    assert sum(len(cell.get("attachments", ())) for cell in cells.cells) == 3

    typed = compared.report(draft(f"It scores {mean:.4f}, and {{{{crash score}}}} or {{{{more loss}}}}.")).findings
    assert [finding.partition(": ")[2] for finding in typed] == [
        "{{crash score}}: crash has no sound values, since it is failed.",
        "{{more loss}}: more.screen-1 did not measure loss. It has: score.",
        f"the number {mean:.4f} has no source. If it is {{{{more score}}}}, write that.",
    ]
    failed = ds("verify", check=False)
    assert (failed.returncode, f"the number {mean:.4f} has no source" in failed.stdout) == (1, True)


def test_what_is_typed_in_is_found_and_what_has_a_source_is_not(studied, draft):
    def findings(text):
        return "\n".join(report.current_edition(studied.store, draft=draft(text)).findings)

    unsourced = {
        "The error fell to 0.0317.": "number 0.0317",
        "It is **7**.5% better, or 3x.": "number 7.5%",
        "| a |\n| - |\n| `1e-9` |": "number 1e-9",
        "So $E = 4.25 \\times 10^{-3}$.": "number 4.25",
        "```\nerror: 0.77\n```": "number 0.77",
        "{{figure curve C2 x=t y=rk4_error ylabel='99% exact'}}": "number 99%",
        "As Nobody et al. (2019) found.": "citation Nobody et al. (2019) has no stored source",
        "It is known [@S9].": "citation @S9: no stored source",
        "See [this](https://example.org/paper).": "citation https://example.org/paper",
        'They say "energy is never lost by this method" [@S1].': "is not in S1",
        "> Odd sums are cubes [@S2]": "is not in S2",
        "It is better [@C1].": "C1 is REFUTED, which is never evidence",
        "![mine](plot.png)": "not drawn from receipts",
        "So $E = {{C2 rk4_error}}$.": "not filled in inside a formula",
        "It is 20% lower.": "number 20%",
        "It reached 0.913.": "number 0.913",
        "As Auth et al. found.": "citation Auth et al.",
        'So "n squared … the first n odd numbers" [@S1].': "is not in S1",
        "{{C2 ratio %}}": "is no fraction",
        "{{C1 rk4_error max}}": "max is over seeds",
        "{{C2 rk4_error t=7}}": "did not measure rk4_error at t = 7",
        "{{figure curve C2 x=t y=rk4_error labels=a,b}}": "labels needs a name for each",
    }
    assert [text for text, expected in unsourced.items() if expected not in findings(text)] == []
    assert findings(f"{oscillator.DRAFT}\nSee Section 2.1, from 2024: 50,000 steps, with a 95% interval.") == ""


def test_the_author_previews_and_edits_to_the_written_files_are_found_and_kept(studied):
    assert "{{C2-test ratio}} = 4.326" in (menu := studied.tool("preview_report"))
    assert "t = 1, 3, 10, 30" in menu
    oscillator.write(studied, oscillator.DRAFT + "\n$\\unknown{x}$")
    shown = studied.tool("preview_report")
    assert shown.startswith("No findings.")
    assert ("| 10 | 4.422e-05 |" in shown, "\\unknown is not among the commands" in shown) == (True, True)
    assert studied.tool("preview_report", {"figure": 1}) == "Figure 1 of 1 is attached."
    with pytest.raises(DsError, match="There is no figure 2"):
        studied.tool("preview_report", {"figure": 2})

    file = studied.report().paths[0]
    file.write_text(edited := file.read_text().replace("is 0.04326 [N1]", "is 0.00123 [N1]"))
    assert any(
        re.fullmatch(r"reports/report.md line \d+: the number 0.00123 has no source.", f) for f in studied.verify()
    )
    assert [(studied.path / name).read_text() for name in studied.report().kept] == [edited]
    assert studied.verify() == []
    (studied.path / studied.store.state.library.sources["S2"].file).write_text("Another text.")
    assert "The text of S2" in studied.verify()[0]


def test_a_draft_that_cannot_be_used_is_refused_with_the_cause(quest, draft):
    for text, cause in (("x" * 300_000, "larger than the limit of 256 KB"), ("\0\1\2\0\0", "is not text")):
        with pytest.raises(DsError, match=cause):
            quest.report(draft(text))
    with pytest.raises(DsError, match="There is no file absent"):
        quest.report("absent.md")
    assert "This report has no measured result." in quest.report().paths[0].read_text()


def test_the_verified_workflow_tells_the_model_how_to_write_and_ends_only_with_a_bundle(project, model, no_tex):
    inquiry.furnish(project)
    quest = Quest.start("Odd sums stay below 50", workflow="verified", approve="auto", paper=True, **model.options)
    inquiry.Inquiry(quest).reach("document")
    model.script("I will write.")
    quest.say("Go on.")
    quest.wait()
    assert ("Never type a result" in model.transcript(), "# Writing the paper" in model.transcript()) == (True, True)
    assert "submit_paper_bundle" in json.dumps(model.requests[-1]["tools"])
    assert all(quest.tool("read_guide", {"name": name})[0] == "#" for name in ("self_review", "figures", "rebuttal"))

    for name in ("REPORT.md", "PAPER.md"):
        oscillator.write(quest, "## Results\nThe sum is {{C2-test total}}.", name)
    with pytest.raises(DsError, match="A paper is wanted, and there is no bundle"):
        quest.tool("complete_quest", {"summary": "No."})
    oscillator.outline(quest, [{"title": "Results"}])
    quest.assess_report(paper=True)
    quest.tool("submit_paper_bundle")
    assert quest.tool("complete_quest", {"summary": "No."}) == "The quest is complete."
    assert "The sum is 100 [N1]" in (quest.path / "reports/report.md").read_text()


def test_a_value_that_an_export_cut_from_a_long_log_is_no_finding(project, quest, draft, tmp_path):
    (project / "train.py").write_text(
        'for n in range(30000): print(\'__DS_METRIC__ {"step": %d, "score": %d}\' % (n, n))'
    )
    quest.baseline("python train.py", metrics="score:max", deterministic=True).wait()
    text = quest.report(draft("First {{baseline-v1 score step=7}}, then {{baseline-v1 score step=9001}}.")).paths[0]
    assert "First 7 [N1], then 9001 [N2]." in text.read_text()
    assert quest.export(tmp_path / "long.dsquest").findings == []
    replayed = Quest.replay(tmp_path / "long.dsquest", at="end", pause=True).report().paths[0].read_text()
    assert ("First 7 [N1]" in replayed, "the export has only a part of the log" in replayed) == (True, True)


def test_the_projects_own_report_is_no_draft_and_a_heading_keeps_a_number_that_counts(studied, draft):
    assert "Sales" not in studied.report().paths[0].read_text()
    text = studied.report(draft("# T\n## 5 seeds are too few\nSo.\n## 2.1 Setting\nSo.")).paths[0].read_text()
    assert ("## 5 seeds are too few" in text, "## Setting" in text) == (True, True)
