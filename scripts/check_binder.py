"""Checks binder/ without a container engine, and measures its memory. It takes minutes, so CI does not run it.

    .venv/bin/python scripts/check_binder.py --repo2docker PATH [--work FOLDER]

It needs micromamba, chromium, and repo2docker in an environment of its own. The steps of the image are run on the
committed files, on top of repo2docker's own base environment. Under root they run as `nobody`.
"""

import argparse
import os
import pwd
import re
import secrets
import shutil
import socket
import subprocess
import sys
import tempfile
import threading
import time
from contextlib import suppress
from pathlib import Path

import psutil
import yaml
from playwright.sync_api import Page, expect, sync_playwright

ROOT = Path(__file__).resolve().parents[1]
LIMIT = 1_000_000_000
# How this machine reaches its package registries.
PASSED_ON = re.compile(r".*(_PROXY|_CA_BUNDLE|_CA_CERTS)|SSL_CERT_.*|PIP_(CERT|INDEX_URL)", re.IGNORECASE)


class Image:
    def __init__(self, work: Path) -> None:
        self.work, self.home, self.prefix = work, work / "home", work / "environment"
        nobody = pwd.getpwnam("nobody")
        self._owner = {"user": nobody.pw_uid, "group": nobody.pw_gid, "extra_groups": []} if os.geteuid() == 0 else {}
        registry = subprocess.check_output(["npm", "config", "get", "registry"], text=True).strip()
        self._variables = {name: value for name, value in os.environ.items() if PASSED_ON.fullmatch(name)} | {
            "HOME": str(self.home),
            "PATH": f"{self.prefix}/bin:/usr/bin:/bin",
            "LANG": "C.UTF-8",
            "MAMBA_ROOT_PREFIX": str(work / "mamba"),
            "npm_config_registry": registry,
        }

    def copy_repository(self) -> None:
        shutil.rmtree(self.home, ignore_errors=True)
        self.home.mkdir(parents=True)
        files = subprocess.check_output(["git", "archive", "HEAD"], cwd=ROOT)
        subprocess.run(["tar", "-x", "-C", self.home], input=files, check=True)
        if self._owner:
            subprocess.run(["chown", "-R", "{user}:{group}".format(**self._owner), self.work], check=True)

    def start(self, *argv: object, **options: object) -> subprocess.Popen[bytes]:
        return subprocess.Popen([*map(str, argv)], cwd=self.home, env=self._variables, **self._owner, **options)

    def run(self, *argv: object) -> None:
        print("+", *argv, flush=True)
        if self.start(*argv).wait():
            sys.exit(f"{argv[0]} failed.")

    def processes(self) -> list[psutil.Process]:
        """By their home, which is this script's own: workers and jobs detach from the server."""
        found = []
        for process in psutil.process_iter():
            with suppress(psutil.Error):
                found += [process] if process.environ().get("HOME") == str(self.home) else []
        return found

    def memory(self) -> int:
        total = 0
        for process in self.processes():
            with suppress(psutil.Error):
                total += process.memory_full_info().pss
        return total


def build(image: Image, repo2docker: Path, without: list[str]) -> None:
    image.copy_repository()
    asked = [repo2docker, "--no-build", "--user-id", "1000", "--user-name", "jovyan", image.home]
    dockerfile = subprocess.check_output(asked, text=True)
    for step in ("binder/environment.yml", "binder/postBuild", "binder/start"):
        assert step in dockerfile, f"repo2docker does not use {step}"
    version = re.search(r"python=([\d.]+)", (image.home / "binder/environment.yml").read_text())[1]
    (base,) = repo2docker.parents[1].glob(f"lib/*/site-packages/repo2docker/buildpacks/conda/*py-{version}.yml")
    mamba = [shutil.which("micromamba"), "--yes", "--prefix", image.prefix]
    if not image.prefix.exists():
        wanted = yaml.safe_load(base.read_text())["dependencies"]
        packages = [package for package in wanted if package.partition("=")[0] not in without]
        image.run(mamba[0], "create", *mamba[1:], "--channel", "conda-forge", *packages)
    image.run(mamba[0], "install", *mamba[1:], "--file", "binder/environment.yml")
    image.run("binder/postBuild")


def visit(page: Page, address: str, shots: Path) -> None:
    page.goto(address)
    notebook = page.locator(".jp-NotebookPanel:visible")
    expect(notebook.get_by_role("heading", name="ds_jupyter in five minutes")).to_be_visible()
    expect(page.locator("#ds-jupyter-sidebar")).to_be_visible()
    # No cell has been run, and the recording is playing.
    card = notebook.locator(".ds-Card").first
    expect(card).to_contain_text("Replay of a quest")
    expect(card).to_contain_text("baseline-v1")
    expect(page.locator("#ds-jupyter-sidebar")).to_contain_text("replay")
    page.screenshot(path=shots / "opened.png")

    run_all(page)
    expect(notebook.locator(".ds-Card-badge", has_text="better")).to_have_count(1)
    page.screenshot(path=shots / "tour.png")

    opening = "jupyterapp.commands.execute('docmanager:open', {path: 'notebooks/autonomous_bikes.ipynb'})"
    page.evaluate(f"async () => {{ await {opening}; }}")
    run_all(page)
    began = time.monotonic()
    expect(notebook.locator(".ds-Card-badge", has_text="reproduced")).to_have_count(1)
    print(f"The rerun took {time.monotonic() - began:.0f} s on one core.")
    page.screenshot(path=shots / "rerun.png")


def run_all(page: Page) -> None:
    page.wait_for_function("jupyterapp.shell.currentWidget?.sessionContext?.session?.kernel?.status == 'idle'")
    page.evaluate("async () => { await jupyterapp.commands.execute('notebook:run-all-cells'); }")


def serve_and_visit(image: Image) -> int:
    """Returns the peak memory of the server, its kernels, and their workers and jobs."""
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port, token = probe.getsockname()[1], secrets.token_hex()
    options = ["--ip=127.0.0.1", f"--port={port}", f"--IdentityProvider.token={token}", "--no-browser"]
    one_core = ["taskset", "--cpu-list", min(os.sched_getaffinity(0))]
    with (image.work / "server.log").open("w") as log:
        line = [*one_core, "binder/start", "jupyter", "lab", *options, "--LabApp.expose_app_in_browser=True"]
        server = image.start(*line, stdout=log, stderr=log)
    samples, done = [0], threading.Event()

    def measure() -> None:
        while not done.wait(0.25):
            samples.append(image.memory())

    threading.Thread(target=measure).start()
    try:
        while not any(c.laddr.port == port for c in psutil.Process(server.pid).net_connections()):
            assert server.poll() is None, f"The server has ended: see {log.name}"
            time.sleep(0.1)
        expect.set_options(timeout=240_000)
        with sync_playwright() as playwright:
            quiet = ["--disable-background-networking", "--disable-component-update", "--disable-sync"]
            browser = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=quiet)
            page = browser.new_page(viewport={"width": 1400, "height": 1000})
            page.set_default_timeout(240_000)
            visit(page, f"http://127.0.0.1:{port}/?token={token}", image.work)
    finally:
        done.set()
        for process in image.processes():
            with suppress(psutil.Error):
                process.kill()
    return max(samples)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--repo2docker", type=Path, required=True, help="the program")
    parser.add_argument("--work", type=Path, help="a folder of this script's own; one used before keeps its packages")
    parser.add_argument("--without", action="append", default=[], help="a base package that your conda mirror lacks")
    arguments = parser.parse_args()
    work = arguments.work or Path(tempfile.mkdtemp(prefix="ds-binder-"))
    if work.exists() and any(work.iterdir()) and not (work / "home/binder/postBuild").exists():
        sys.exit(f"{work} holds other files. Name a new folder.")
    image = Image(work.absolute())
    build(image, arguments.repo2docker.absolute(), arguments.without)
    peak = serve_and_visit(image)
    print(f"Peak memory: {peak / 1e6:.0f} MB. Screenshots are in {work}.")
    sys.exit("That is over Binder's 1 GB." if peak > LIMIT else 0)


if __name__ == "__main__":
    main()
