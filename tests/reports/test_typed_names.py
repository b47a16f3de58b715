import re

from ds_jupyter.reports import report, typed_names
from tests.experiments import tasks


def test_a_report_names_an_idea_as_it_was_typed(quest, project, monkeypatch):
    tasks.write(project, {"train.py": tasks.SCORE})
    tasks.baseline(quest)
    quest.experiment("lr-0.003", "python train.py 0.1").wait()
    quest.experiment("lr-0.3", "python train.py -0.1").wait()
    written, edition = quest.report(), report.current_edition(quest.store)
    text, page = (path.read_text() for path in written.paths[:2])
    assert "lr-0.003" in text
    assert not re.findall(r"(?<![\w/-])lr-0\\?_\d+(?![\w/])", text)
    assert 'id="trial-lr-0_003"' in page
    assert {"lr-0.003", "lr-0.3"} <= {each.label for plot in edition.document.plots for each in plot.series}
    assert quest.verify() == []

    # So that a report which was reviewed with its ids in it stays reviewed.
    monkeypatch.setattr(typed_names, "in_document", lambda state, document: document)
    assert report.current_edition(quest.store).digest == edition.digest
