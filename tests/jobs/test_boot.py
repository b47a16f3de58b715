import os
import subprocess
import sys
from pathlib import Path

import pytest

import ds_jupyter.jobs

BOOT = Path(ds_jupyter.jobs.__file__).parent / "boot"
FLOOD = "import os, sys\nfor n in range(5000): print(n)\n"
NUMBERS = [str(n) for n in range(5000)]


def environment(*after):
    inherited = {name: value for name, value in os.environ.items() if name != "PYTHONUNBUFFERED"}
    return {**inherited, "PYTHONPATH": os.pathsep.join(map(str, [BOOT, *after]))}


@pytest.fixture
def run(tmp_path):
    def lines_of(script, *options, path=()):
        with open(tmp_path / "log", "ab") as log:
            command = [sys.executable, *options, "-c", script]
            subprocess.run(command, stdout=log, stderr=log, env=environment(*path), timeout=60)
        return (tmp_path / "log").read_text().splitlines()

    return lines_of


@pytest.mark.parametrize("lines", [1, 5000])
def test_lines_show_while_the_script_is_still_running(lines):
    script = f"import os\nfor _ in range(2):\n for n in range({lines}): print(n)\n os.read(0, 1)"
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-c", script], env=environment(), text=True, **pipes) as job:
        for _ in range(2):
            assert [job.stdout.readline().strip() for _ in range(lines)] == NUMBERS[:lines]
            job.stdin.write("x")
            job.stdin.flush()


def test_a_flood_is_whole_and_takes_few_writes(run):
    script = """
import sys
writes, raw = [], sys.stdout.buffer.raw
raw.write = lambda data, write=raw.write: writes.append(1) or write(data)
for n in range(300_000): print(n)
print(len(writes))
"""
    *lines, writes = run(script)
    assert lines == [str(n) for n in range(300_000)]
    assert 0 < int(writes) < 100_000


def test_a_traceback_comes_after_the_flood_before_it(run):
    lines = run(FLOOD + "print('warning', file=sys.stderr); print('last'); 1 / 0")
    assert lines[:5003] == [*NUMBERS, "warning", "last", "Traceback (most recent call last):"]


def test_an_explicit_flush_works_during_a_flood(run):
    assert run(FLOOD + "sys.stdout.flush(); os._exit(0)") == NUMBERS


def test_a_fork_doubles_and_loses_nothing(run):
    script = """
print("half", end=" ")
if not os.fork():
    for n in range(5000): print(n)
    os._exit(0)
os.wait()
print("end")
"""
    assert run(FLOOD + script) == [*NUMBERS, "half 0", *NUMBERS[1:], "end"]


@pytest.mark.parametrize("worker", ["threading.Thread", "multiprocessing.get_context('fork').Process"])
def test_workers_keep_their_lines_in_order(run, worker):
    script = f"""
import multiprocessing, threading
def work(name):
    for n in range(5000): sys.stdout.write(f"{{name}}{{n}}\\n")
workers = [{worker}(target=work, args=(name,)) for name in "abc"]
for each in workers: each.start()
for each in workers: each.join()
"""
    lines = run(FLOOD + script)
    assert lines[:5000] == NUMBERS
    assert len(lines) == 20_000
    for name in "abc":
        assert [line[1:] for line in lines if line[0] == name] == NUMBERS


@pytest.mark.parametrize("change", ["sys.stdout.close()", "sys.stdout = io.TextIOWrapper(sys.stdout.detach())"])
def test_a_script_may_take_over_its_stdout(run, change):
    assert run(FLOOD + "import io\n" + change) == NUMBERS


def test_unbuffered_output_is_left_alone(run):
    assert run("import sys; print(sys.stdout.line_buffering, vars(sys.stdout.buffer).get('flush'))", "-u") == [
        "False None"
    ]


def test_the_shadowed_sitecustomize_runs_and_the_folder_leaves_the_path(run, tmp_path):
    (tmp_path / "sitecustomize.py").write_text("print('theirs'); value = 7")
    script = f"import sys, sitecustomize; print(sitecustomize.value, {str(BOOT)!r} in sys.path)"
    assert run(script + "\nprint(sys.stdout.line_buffering)", path=[tmp_path]) == [
        "theirs",
        "7 False",
        "True",
    ]


def test_an_error_in_the_shadowed_sitecustomize_is_reported(run, tmp_path):
    (tmp_path / "sitecustomize.py").write_text("import not_installed")
    *_, error, last = run("print('ran')", path=[tmp_path])
    assert "not_installed" in error
    assert last == "ran"
