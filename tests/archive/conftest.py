import os
import shutil
from types import SimpleNamespace

import pytest

from ds_jupyter import Quest
from tests.archive import study as tasks
from tests.support import processes


@pytest.fixture(scope="session")
def study(tmp_path_factory):
    """One finished quest and its export, made by a user whose name, host, home and key are all over it."""
    top = tmp_path_factory.mktemp("study")
    folder = top / "homes" / tasks.USER / "my projét"
    folder.mkdir(parents=True)
    variables = {"DS_HOME": top / "ds-home", "HOME": folder.parent, "USER": tasks.USER, "HOSTNAME": tasks.HOST}
    with pytest.MonkeyPatch.context() as patch:
        for name, value in (variables | {"LAB_TOKEN": tasks.KEY}).items():
            patch.setenv(name, str(value))
        patch.chdir(folder)
        try:
            quest = tasks.carry_out(folder)
            made = quest.export(top / "study.dsquest", driven_by=f"{tasks.USER}, for the tests")
        finally:
            processes.end(processes.started_here(top / "ds-home"))
    return SimpleNamespace(quest=quest, folder=folder, made=made, file=top / "study.dsquest")


@pytest.fixture
def replay(study, project):
    return Quest.replay(study.file, pause=True)


@pytest.fixture
def data(study, project):
    """The study's data, as a colleague would have been sent it."""
    for name in ("answers.csv", "unseen.csv"):
        shutil.copy(study.folder / name, project)
    return project / "answers.csv"


@pytest.fixture
def no_leftovers(project, tmp_path, monkeypatch):
    """Call it to check that nothing has been written, in the user's folder or a temporary one."""
    (temporary := tmp_path / "temporary").mkdir()
    monkeypatch.setattr("tempfile.tempdir", str(temporary))

    def check():
        assert os.listdir(project) == os.listdir(temporary) == []
        assert not [path for path in tmp_path.rglob("*") if "escaped" in path.name or path.parent.name == "index"]

    return check
