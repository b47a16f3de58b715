"""A host with no overlay, bubblewrap or Landlock. Here a seccomp filter takes Landlock away, and settings the rest."""

import json
import subprocess
import sys

import pytest

from ds_jupyter.workspace.isolation.copies import UNGUARDED_BUDGET
from tests.experiments import tasks
from tests.support.jobs import configure
from tests.support.scores import LARGE

pytestmark = pytest.mark.needs("namespaces")

WITHOUT_LANDLOCK = """
import ctypes, os, struct, sys
steps = [(0x20, 0, 0, 0), (0x15, 0, 1, 444), (0x06, 0, 0, 0x50000 | 38), (0x06, 0, 0, 0x7FFF0000)]
program = ctypes.create_string_buffer(b"".join(struct.pack("HBBI", *step) for step in steps))
libc = ctypes.CDLL(None)
assert libc.prctl(38, *map(ctypes.c_ulong, (1, 0, 0, 0))) == 0
assert libc.prctl(22, ctypes.c_ulong(2), struct.pack("HP", len(steps), ctypes.addressof(program))) == 0
os.execv(sys.argv[1], sys.argv[1:])
"""
REPORT = """echo '__DS_METRIC__ {"score": 1}'"""


@pytest.fixture
def measure(ds):
    configure(isolation="tree", sandbox=False)
    host = ["unshare", "--map-user=1000", "--map-group=1000", sys.executable, "-c", WITHOUT_LANDLOCK, ds.program]

    def baseline(command):
        words = ["baseline", "--json", "--metric", "score:max", "--seeds", "1", "--wait", "--", f"{command}; {REPORT}"]
        return json.loads(subprocess.run([*host, *words], capture_output=True).stdout)

    return baseline


def test_no_program_reaches_the_users_data(project, measure, users_files):
    tasks.write(project, {f"images/{number}.png": "mine" for number in range(1100)})
    tasks.write(project, {"large.bin": LARGE, "../far/a.txt": "mine"})
    (project / "linked").symlink_to("../far")
    before = users_files()
    result = measure("echo x >> large.bin; echo x > linked/a.txt; echo x > images/new.txt; rm images/1.png")
    assert result["metrics"] == {"score": 1} and users_files() == before


def test_copied_data_is_still_pinned(project, measure):
    tasks.write(project, {f"images/{number}.png": "mine" for number in range(1100)})
    folder = measure("true")["receipts"][0]["folder"]
    pins = json.loads(next(project.glob(f"quests/*/{folder}/view.json")).read_text())["pins"]
    assert pins["images"][1].endswith(".png")


@pytest.mark.parametrize("way_out", ["read-only", "listed"])
def test_data_too_large_to_copy_is_refused_until_it_is_safe_or_entrusted(project, measure, way_out):
    with (data := project / "huge.bin").open("wb") as file:
        file.truncate(UNGUARDED_BUDGET + 1)
    if subprocess.run(["cp", "--reflink=always", data, project.parent / "clone"], capture_output=True).returncode == 0:
        pytest.skip("this disk clones files")
    reason = measure("echo x > huge.bin")["reason"]
    assert "huge.bin" in reason and "chmod" in reason and "sandbox_writable" in reason
    assert data.stat().st_size > UNGUARDED_BUDGET
    data.chmod(0o444) if way_out == "read-only" else configure(sandbox_writable=data)
    assert measure("head -c1 huge.bin")["metrics"] == {"score": 1}


def test_python_is_refused_a_write_outside_the_project(project, measure, tmp_path_factory):
    (mine := tmp_path_factory.mktemp("far") / "model.pt").write_text("mine")
    result = measure(f"""python -c "open('{mine}', 'w')" """)
    assert "outside the project" in result["reason"] and mine.read_text() == "mine"
