"""JupyterLab in a real browser."""

import itertools
import json
from contextlib import contextmanager

import nbformat
from playwright.sync_api import expect, sync_playwright

from ds_jupyter.views.wire import CARD_MIME
from tests.support import parts
from tests.support.server import Server

PATIENCE_MS = 120_000
_QUIET_BROWSER = ["--disable-background-networking", "--disable-component-update", "--disable-sync", "--disable-quic"]
_QUIET_LAB = (
    "--LabApp.expose_app_in_browser=True",
    "--LabApp.news_url=",
    "--LabApp.extension_manager=readonly",
    "--LabApp.check_for_updates_class=jupyterlab.NeverCheckForUpdate",
)
_USER = "lab/user-settings/@jupyterlab/{}.jupyterlab-settings"
_SETTINGS = {
    _USER.format("apputils-extension/notification"): {"fetchNews": "false", "checkForUpdates": False},
    _USER.format("docmanager-extension/plugin"): {"autosave": False},
    "labconfig/page_config.json": {"buildCheck": False, "buildAvailable": False},
}
_PANEL = "jupyterapp.shell.currentWidget"


def notebook(*cells):
    """Each cell is its source, or a whole nbformat cell."""
    made = [nbformat.v4.new_code_cell(cell) if isinstance(cell, str) else cell for cell in cells]
    kernel = {"name": "python3", "display_name": "Python 3 (ipykernel)", "language": "python"}
    return nbformat.v4.new_notebook(cells=made, metadata={"kernelspec": kernel})


def card_bundles(cell):
    return [output["data"] for output in cell["outputs"] if CARD_MIME in output.get("data", {})]


@contextmanager
def running_lab(root, scratch):
    for name, values in _SETTINGS.items():
        path = scratch / "jupyter_config_dir" / name
        path.parent.mkdir(parents=True)
        path.write_text(json.dumps(values))
    expect.set_options(timeout=PATIENCE_MS)
    # Under a base URL, as on JupyterHub, so that an address which forgets it fails every test.
    options = (*_QUIET_LAB, "--ServerApp.base_url=/user/ada/")
    with Server(root, scratch, *options, program="jupyterlab") as server, sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=parts.chromium(), args=_QUIET_BROWSER)
        yield Lab(server, browser.new_context(viewport={"width": 1300, "height": 1800}))


class Lab:
    def __init__(self, server, context):
        self.server, self._context = server, context
        self._context.set_default_timeout(PATIENCE_MS)
        self._workspaces = itertools.count()
        self.path = server.root / "study.ipynb"
        self.page = None
        self.requested = []

    def create(self, *cells):
        nbformat.write(notebook(*cells), self.path)
        self.open()

    def open(self):
        """In a new tab, and in a fresh workspace so that nothing else is restored over it."""
        self.page = self._context.new_page()
        self.page.on("dialog", lambda dialog: dialog.accept())
        self.page.on("request", lambda request: self.requested.append(request.url))
        self._visit()

    def reload(self):
        self.save()
        self._visit()

    def close_tab(self):
        self.save()
        self.page.close()

    def _visit(self):
        place = f"lab/workspaces/w{next(self._workspaces)}/tree/{self.path.name}"
        self.page.goto(f"{self.server.url}{place}?token={self.server.token}")
        self.page.wait_for_function(f"window.jupyterapp && {_PANEL}?.context?.isReady")

    def wait_for_kernel(self, status="idle"):
        kernel = f"{_PANEL}.sessionContext.session?.kernel"
        self.page.wait_for_function(f"{kernel}?.connectionStatus == 'connected' && {kernel}.status == '{status}'")

    def restart_kernel(self):
        self.page.evaluate(f"{_PANEL}.sessionContext.restartKernel()")
        self.wait_for_kernel()

    def command(self, name, wait=True, **arguments):
        call = "jupyterapp.commands.execute(name, values)"
        script = f"async ([name, values]) => {{ {'await' if wait else 'void'} {call}; }}"
        self.page.evaluate(script, [name, arguments])

    def run_all(self, wait=True):
        self.wait_for_kernel()
        self.command("notebook:run-all-cells", wait)

    def run_cell(self, index, wait=True):
        self.wait_for_kernel()
        self.page.evaluate(f"{_PANEL}.content.activeCellIndex = {index}")
        self.command("notebook:run-cell", wait)

    def save(self):
        """The cells, as they then are in the file."""
        self.page.evaluate(f"{_PANEL}.context.save()")
        return nbformat.read(self.path, 4).cells

    def cell(self, index):
        return self.page.locator(".jp-Notebook .jp-CodeCell").nth(index).locator(".jp-OutputArea")

    def card(self, index):
        return self.cell(index).locator(".ds-Card").first


def badge(card):
    return card.locator(".ds-Card-badge")


def bar_at(card, percent):
    return card.locator(f".ds-Bar[aria-valuenow='{percent}']").first


def button(card, label):
    return card.get_by_role("button", name=label, exact=True)
