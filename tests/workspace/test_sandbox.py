import os
import shlex
import socket
import subprocess
import sys
import tempfile
import zipfile
from pathlib import Path

import pytest

from ds_jupyter import DsError, Quest
from ds_jupyter.core import keystore
from tests.support import processes
from tests.support.jobs import bash, configure, detached, first_process, is_alive, printed
from tests.support.model import call, does
from tests.support.waiting import until

confined = pytest.mark.needs("sandbox")


@pytest.fixture
def private(tmp_path, project, home, monkeypatch):
    """Made-up keys and tokens, where real ones would be."""
    monkeypatch.setenv("HOME", str(tmp_path / "user"))
    monkeypatch.setenv("JUPYTER_RUNTIME_DIR", str(tmp_path / "runtime"))
    keystore.store_key("LAB_TOKEN", "made-up-0123456789")
    configure(sandbox_hidden="notes")
    files = [tmp_path / "user/.ssh/id", tmp_path / "runtime/jpserver-1.json", project / ".env", project / "notes/a"]
    for path in files:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text("made-up")
    return [*files, home / "keys.env"]


def succeeds_for(quest, test, paths):
    """The paths for which a shell test on "$path" succeeds, in a job of the agent's."""
    steps = (f"path={shlex.quote(str(path))}; ({test}) 2>/dev/null && echo {at}" for at, path in enumerate(paths))
    _, *found, last = bash(quest, f"{'; '.join(steps)}; echo tried").splitlines()
    assert last == "tried"
    return [paths[int(at)] for at in found]


@confined
def test_libraries_with_no_bytecode_are_compiled_once(project, monkeypatch):
    monkeypatch.setenv("PYTHONDONTWRITEBYTECODE", "1")
    monkeypatch.setattr("ds_jupyter.workspace.sandbox._lacks_bytecode", lambda python: True)
    quest = Quest.scratch()
    bash(quest, "python -c 'import colorsys'")
    assert list(quest.path.rglob("colorsys*.pyc"))


@confined
def test_writes_are_confined(quest, project, tmp_path):
    (project / "train.py").write_text("pass")
    users = quest.run("true").wait()
    records = [quest.store.folder.journal, quest.path / "new", quest.path / ".git/config", users.output / "new"]
    outside = [tmp_path / "new", Path("../new"), *records]
    assert succeeds_for(quest, 'echo >> "$path"', [*outside, "train.py", "new"]) == ["train.py", "new"]
    assert sorted(os.listdir(project)) == ["quests", "train.py"] and (project / "train.py").read_text() == "pass"
    own = 'touch "$DS_OUTPUT/a" "$XDG_CACHE_HOME/a" /dev/shm/a && mktemp && ! touch "$DS_OUTPUT/../exit.json"'
    assert "completed" in bash(quest, own)
    assert quest.jobs()[-1].info().sandboxed and not users.info().sandboxed
    assert quest.verify() == []


@confined
def test_the_user_can_open_another_folder(quest, tmp_path):
    (tmp_path / "data").mkdir()
    configure(sandbox_writable=tmp_path / "data")
    bash(quest, f"touch {tmp_path}/data/new")
    assert (tmp_path / "data/new").exists()


@confined
def test_keys_and_jupyters_token_are_out_of_reach(private, quest, tmp_path):
    (public := tmp_path / "public").write_text("made-up")
    assert succeeds_for(quest, 'grep -q made-up "$path"', [*private, public]) == [public]
    assert succeeds_for(quest, 'test -e "$path"', [f"/proc/{os.getpid()}/environ", "/proc/1"]) == ["/proc/1"]


@confined
def test_a_link_in_the_layer_does_not_uncover_the_hosts_tmp(quest):
    with tempfile.TemporaryDirectory(dir="/tmp") as theirs:
        bash(quest, f'cd "$VIRTUAL_ENV/lib"; mkdir python9; ln -s {theirs} python9/site-packages')
        assert succeeds_for(quest, 'test -e "$path"', [theirs]) == []


@confined
@pytest.mark.parametrize(("allowed", "outcome"), [(True, "completed"), (False, "ConnectionRefusedError")])
def test_the_network_is_a_setting(quest, allowed, outcome):
    configure(sandbox_network=allowed)
    with socket.create_server(("127.0.0.1", 0)) as server:
        assert outcome in bash(quest, f'python -c "import socket; socket.create_connection({server.getsockname()})"')


@confined
def test_gpu_devices_stay_visible(quest, ds):
    with_a_gpu = ["bwrap", "--bind", "/", "/", "--dev", "/dev", "--dev-bind", "/dev/zero", "/dev/nvidia0"]
    arguments = '{"command": "head -c 5 /dev/nvidia0 | wc -c", "mode": "await"}'
    done = subprocess.run([*with_a_gpu, ds.program, "tool", "bash_exec", arguments], capture_output=True, text=True)
    assert done.stdout.endswith("\n5\n"), done.stdout + done.stderr
    assert quest.jobs()[0].info().sandboxed


@confined
def test_a_sandboxed_job_is_killed_whole(quest):
    configure(kill_grace_seconds=0.1)
    job = detached(quest, "trap '' TERM; (env -i setsid /bin/sleep 600 &); echo up; sleep 600")
    printed(job, "up")
    tree = first_process(job).children(recursive=True)
    assert job.kill().status == "terminated"
    assert len(tree) >= 3 and not any(map(is_alive, tree))


@confined
def test_a_sandboxed_job_killed_from_outside_names_the_signal(quest):
    job = detached(quest, "exec sleep 600")
    processes.end(until(lambda: [each for each in processes.started_here() if each.name() == "sleep"]))
    assert job.wait().info().outcome == "failed (killed by SIGKILL)"


def test_pip_installs_into_the_quests_layer(quest, tmp_path):
    wheel = tmp_path / "tiny-1-py3-none-any.whl"
    with zipfile.ZipFile(wheel, "w") as archive:
        archive.writestr("tiny.py", "")
        archive.writestr("tiny-1.dist-info/METADATA", "Metadata-Version: 2.1\nName: tiny\nVersion: 1\n")
        archive.writestr("tiny-1.dist-info/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n")
        archive.writestr("tiny-1.dist-info/RECORD", "")
    assert "Successfully installed" in bash(quest, f"pip install --no-index --disable-pip-version-check {wheel}")
    assert str(quest.store.folder.layer) in bash(quest, "python -c 'import tqdm, tiny; print(tiny.__file__)'")
    assert "completed" in bash(quest, f"{sys.executable} -c 'import tiny'")
    assert quest.run("python -c 'import tiny'").wait().status == "failed"


def test_the_runtimes_git_runs_nothing_from_a_workspace(quest, project, tmp_path):
    (project / "train.py").write_text("print('__DS_METRIC__ {\"score\": 1}')")
    ran = f"touch {tmp_path}/ran"
    reply = bash(
        quest,
        f"rm -f .git; git init -q . && git config core.fsmonitor '{ran}' && git config filter.mine.clean '{ran}; cat' "
        "&& echo '* filter=mine' > .gitattributes && mkdir -p .git/hooks "
        f"&& printf '#!/bin/sh\\n{ran}' > .git/hooks/post-index-change && chmod +x .git/hooks/*",
    )
    assert "completed" in reply
    metrics = [{"name": "score", "direction": "max"}]
    quest.tool("confirm_baseline", {"command": "python train.py", "metrics": metrics, "seeds": 1})
    [baseline] = quest.store.state.trials
    assert quest.result(baseline).wait(90).result().receipts
    assert not (tmp_path / "ran").exists()


@pytest.mark.parametrize("approve", [None, "auto"])
def test_with_no_sandbox_autonomous_asks_once_unless_told_not_to(project, model, approve):
    configure(sandbox=False)
    steps = [does(call("bash_exec", command=f"echo {word}", mode="await")) for word in ("one", "two")]
    model.script(*steps)
    quest = Quest.start("Anything", mode="autonomous", approve=approve, **model.options)
    if not approve:
        assert quest.wait(90).status == "blocked"
        assert "no sandbox" in quest.info().reason and quest.jobs() == []
        quest.answer("yes")
    quest.wait(90)
    assert [(job.status, job.info().sandboxed) for job in quest.jobs()] == [("completed", False)] * 2


def test_the_file_tools_read_within_the_same_bounds(private, quest, project, tmp_path):
    (project / "train.py").write_text("mine")
    (tmp_path / "elsewhere").write_text("theirs")
    assert quest.tool("read_file", {"path": "train.py"}) == "mine"
    workspace = quest.store.folder.worktrees / "main"
    for number, path in enumerate([*private, tmp_path / "elsewhere", Path("/proc/self/environ")]):
        (workspace / f"link{number}").symlink_to(path)
        (workspace / f"folder{number}").symlink_to(path.parent)
        for name in (str(path), os.path.relpath(path, project), f"link{number}", f"folder{number}/{path.name}"):
            with pytest.raises(DsError, match=r"private|outside"):
                pytest.fail(f"{name}: {quest.tool('read_file', {'path': name})}")


def test_the_file_tools_write_within_the_same_bounds(quest, project):
    (project / "train.py").write_text("mine")
    assert "Wrote" in quest.tool("write_file", {"path": "src/new.py", "content": "pass"})
    workspace = quest.store.folder.worktrees / "main"
    links = {"file": project / "train.py", "folder": project, "dangling": project / "new", "records": quest.path}
    for name, target in links.items():
        (workspace / name).symlink_to(target)
    for path in ("file", "folder/new", "dangling", "records/plan.md", "../new", ".git", str(quest.path / "new")):
        with pytest.raises(DsError, match="outside the workspace"):
            quest.tool("write_file", {"path": path, "content": "changed"})
    assert sorted(path.name for path in project.iterdir()) == ["quests", "train.py"]
    assert (project / "train.py").read_text() == "mine"
