"""Uses the wheel under a real JupyterHub on loopback, in a browser. It takes minutes, so CI does not run it.

    .venv/bin/python scripts/check_hub.py

It needs Node, chromium and a package index. Its work folder, with the hub's log, is kept if it fails.
"""

import json
import shutil
import tempfile
import time
from pathlib import Path

from check_install import ROOT, in_a_home_of_its_own, installed, run, wheel_of_checkout
from playwright.sync_api import BrowserContext, expect

from ds_jupyter import Quest
from tests.support.hub import USER, Hub
from tests.support.lab import Lab, badge, browser_window
from tests.support.model import ScriptedModel, call, does
from tests.support.waiting import Gate, until

HUB = ("jupyterhub==6.1.*", "jupyterhub-idle-culler")
PROXY = "configurable-http-proxy@5"
IDLE_SECONDS = 15


def the_tour_runs(hub: Hub, window: BrowserContext) -> None:
    shutil.copy(ROOT / "notebooks/tour.ipynb", hub.root)
    # A home folder is a project only with this mark.
    (hub.root / ".dsroot").touch()
    lab = Lab(hub.server(), window, name="tour.ipynb")
    lab.open()
    lab.run_all()
    cards = lab.page.locator(".jp-Notebook .ds-Card")
    expect(cards.first).to_contain_text("Replay of a quest")
    expect(badge(cards.last)).to_have_text("better")
    lab.close_tab()


def routes_take_the_users_token_alone(hub: Hub, window: BrowserContext) -> None:
    assert "scratch" in json.dumps(hub.server(token_of=USER).get("api/quests"))
    assert hub.server(token_of="other").request("GET", "api/quests")[0] == 403


def an_agent_is_steered_and_never_sees_the_hubs_token(hub: Hub, window: BrowserContext) -> None:
    with ScriptedModel() as model:
        model.script(does(call("bash_exec", command='echo "token=[$JUPYTERHUB_API_TOKEN]"', mode="await")), "Looked.")
        lab = Lab(hub.server(), window, name="agent.ipynb")
        lab.create("%load_ext ds_jupyter", f'%ds start "Look around" --approve auto {model.flags}')
        lab.run_all()
        sidebar = lab.show_quest(Quest.open("look-around", folder=hub.root))
        sidebar.send("Go")
        expect(sidebar.message("Looked.")).to_be_visible()
        assert "token=[]" in model.told(), model.told()
        lab.close_tab()


def a_job_outlasts_the_server_and_holds_off_the_culler(hub: Hub, window: BrowserContext) -> None:
    gate = Gate(hub.root / "gate")
    (hub.root / "wait.sh").write_text(gate.shell)
    lab = Lab(hub.server(), window, name="job.ipynb")
    lab.create("%load_ext ds_jupyter", "%ds run -- sh wait.sh")
    lab.run_all()
    expect(badge(lab.card(1))).to_have_text("running")
    lab.close_tab()
    hub.stop_server()
    hub.log_in(window)
    hub.start_culler(IDLE_SECONDS)
    long_after = time.time() + 2 * IDLE_SECONDS

    def is_still_active() -> bool:
        active_at = hub.last_activity()
        assert active_at, "The server was culled while a job ran."
        return active_at > long_after

    until(is_still_active, "the job to count as activity")
    lab.open()
    expect(badge(lab.card(1))).to_have_text("running")
    gate.open()
    expect(badge(lab.card(1))).to_have_text("completed")
    lab.close_tab()
    until(lambda: hub.last_activity() is None, "the idle server to be culled")


CHECKS = (
    the_tour_runs,
    routes_take_the_users_token_alone,
    an_agent_is_steered_and_never_sees_the_hubs_token,
    a_job_outlasts_the_server_and_holds_off_the_culler,
)


def check_hub(work: Path) -> None:
    programs = installed(work / "environment", wheel_of_checkout(work), *HUB)
    run("npm", "install", "--prefix", work / "proxy", "--no-audit", "--no-fund", PROXY)
    with (
        Hub(work, programs, work / "proxy/node_modules/.bin/configurable-http-proxy") as hub,
        browser_window() as window,
    ):
        hub.log_in(window)
        for check in CHECKS:
            check(hub, window)
            print(f"{check.__name__.replace('_', ' ')}: works", flush=True)


def main() -> None:
    work = Path(tempfile.mkdtemp(prefix="ds-hub-")).resolve()
    print(f"Working in {work}.", flush=True)
    in_a_home_of_its_own(work, lambda: check_hub(work))
    shutil.rmtree(work)


if __name__ == "__main__":
    main()
