"""The package as users get it: built, installed outside the checkout, and run there."""

import json
import os
import shutil
import site
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parent.parent


def run(*argv, **options):
    done = subprocess.run(list(map(str, argv)), capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@pytest.fixture
def without_node(tmp_path):
    """An environment in which `node` and `npm` only fail."""
    (blocked := tmp_path / "blocked").mkdir()
    for name in ("node", "npm"):
        (blocked / name).symlink_to(shutil.which("false"))
    return os.environ | {"PATH": f"{blocked}{os.pathsep}{os.environ['PATH']}", "OMP_NUM_THREADS": "1"}


@pytest.mark.timeout(900)
def test_a_wheel_built_from_the_sdist_without_node_replays_the_demo(project, tmp_path, without_node):
    dist, venv = tmp_path / "dist", tmp_path / "venv"
    run(sys.executable, "-m", "build", "--no-isolation", "--sdist", "--outdir", dist, ROOT)
    (sdist,) = dist.glob("*.tar.gz")
    pip = [sys.executable, "-m", "pip"]
    run(*pip, "wheel", "--no-deps", "--no-build-isolation", "--no-index", "-w", dist, sdist, env=without_node)
    run(sys.executable, "-m", "venv", "--without-pip", venv)
    run(*pip, "--python", venv / "bin/python", "install", "--no-deps", "--no-index", *dist.glob("*.whl"))
    # The dependencies are borrowed. A plain path entry brings no .pth file along, and so not the checkout.
    (packages,) = venv.glob("lib/*/site-packages")
    (packages / "dependencies.pth").write_text("\n".join(site.getsitepackages()))
    assert run(venv / "bin/python", "-c", "import ds_jupyter; print(ds_jupyter.__file__)").startswith(str(venv))
    assert (venv / "share/jupyter/labextensions/ds-jupyter/package.json").exists()
    assert (venv / "etc/jupyter/jupyter_server_config.d/ds_jupyter.json").exists()

    ds = venv / "bin/jupyter-ds"
    shown = run(ds, "demo", "--headless", "--speed", "100", env=without_node)
    assert shown.startswith("Replay of a quest driven by")
    assert "[replay, completed]" in shown
    assert "[reproduced] Rerun of" in shown
    recorded, again = (
        {result["id"]: result["verdict"] for result in json.loads(run(ds, "results", "-q", id, "--json"))}
        for id in ("replay-bikes", "rerun-bikes")
    )
    assert "better" in again.values()
    assert again.items() <= recorded.items()
    assert json.loads(run(ds, "verify", "-q", "rerun-bikes", "--json"))["ok"]
    assert json.loads(run(ds, "replay", "notebook", "--json"))["replay"]
