import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest

from ds_jupyter import Quest
from ds_jupyter.views.wire import CARD_MIME
from tests.support.kernel import Kernel, jupyter_environment
from tests.support.waiting import until

WIDGET_MIME = "application/vnd.jupyter.widget-view+json"
OLD_IPYKERNEL = "6.30.1"


def progress(percent):
    return f"""echo '__DS_PROGRESS__ {{"percent": {percent}}}'"""


def test_a_plain_kernel_gets_live_widgets_with_a_stop_button_and_ends_with_a_static_card(kernel, project, gate):
    (project / "work.sh").write_text(f"{progress(30)}; {gate.shell}; {progress(60)}; sleep 1000")
    reply = kernel.run("%ds run -- sh work.sh")
    assert [WIDGET_MIME in bundle for bundle in reply.bundles] == [True, False]
    until(lambda: kernel.widget_values("FloatProgress") == [0.3])
    gate.open()
    until(lambda: kernel.widget_values("FloatProgress") == [0.6])

    kernel.press("Stop")

    def updates():
        return [m["content"]["data"] for m in kernel.heard() if m["msg_type"] == "update_display_data"]

    until(lambda: any("[terminated]" in bundle["text/plain"] for bundle in updates()))
    assert Quest.open().jobs()[0].status == "terminated"


def test_the_display_setting_overrides_the_choice_but_not_an_explicit_widget(kernel, project, gate):
    (project / "work.sh").write_text(f"{gate.shell}; {progress(50)}; sleep 1000")
    kernel.run("%ds config display static")
    [shown] = kernel.run("%ds run -- sh work.sh").bundles
    assert list(shown) == ["text/html", "text/plain"]
    assert kernel.widgets() == {}

    [result] = kernel.run("from ds_jupyter import Quest\nQuest.open().jobs()[0].widget()").contents("execute_result")
    assert WIDGET_MIME in result["data"]
    gate.open()
    until(lambda: kernel.widget_values("FloatProgress") == [0.5])


def test_a_flood_of_updates_is_throttled_and_ends_on_the_exact_value(kernel):
    marker = '__DS_PROGRESS__ {"current": %d, "total": 300000, "extra": {"n": %d}}'
    reply = kernel.run(f"%%ds run --wait\nfor n in range(1, 300_001):\n    print({marker!r} % (n, n), flush=True)")
    last = (reply.contents("display_data") + reply.contents("update_display_data"))[::-1]
    assert "n=300000" in next(content["data"]["text/plain"] for content in last if CARD_MIME in content["data"])
    # Jupyter's limit is 3,000 messages in any three seconds.
    assert len(kernel.heard()) < 3000


@pytest.fixture(params=["6", "7"])
def ipykernel_path(request):
    """What to put first on a kernel's path so that it is this major version."""
    if request.param == "7":
        return "7", ""
    cached = request.config.cache.mkdir("ipykernel") / OLD_IPYKERNEL
    if not cached.exists():
        aside = Path(tempfile.mkdtemp(dir=cached.parent))
        pip = ["uv", "pip", "install", "--python", sys.executable]
        pip = pip if shutil.which("uv") else [sys.executable, "-m", "pip", "install"]
        wanted = [f"ipykernel=={OLD_IPYKERNEL}", "nest-asyncio"]
        subprocess.run([*pip, "--quiet", "--no-deps", "--target", aside, *wanted], check=True)
        aside.rename(cached)
    return "6", str(cached)


def test_cells_that_run_during_a_job_get_none_of_its_output(ipykernel_path, project, tmp_path, gate):
    version, path = ipykernel_path
    (project / "work.sh").write_text(f"{gate.shell}; {progress(70)}; echo noise; echo noise >&2")
    with Kernel(project, jupyter_environment(tmp_path) | {"PYTHONPATH": path}) as kernel:
        assert kernel.run("import ipykernel; print(ipykernel.version_info[0])").text.strip() == version
        own = kernel.run("%ds run -- sh work.sh")
        # This cell is still running when the job prints, ends, and has its card drawn for the last time.
        other = kernel.run(
            "import threading\n"
            f"open({str(gate.path)!r}, 'w').close()\n"
            "[thread.join() for thread in threading.enumerate() if thread.name == 'ds_jupyter cards']\n"
            "print('mine')"
        )
        later = kernel.run("%ds help run")
        updates = [m["content"] for m in kernel.heard() if m["msg_type"] == "update_display_data"]

    assert (other.text, other.bundles, later.bundles, "noise" in later.text) == ("mine\n", [], [], False)
    assert any("noise" in update["data"]["text/plain"] for update in updates)
    shown = {content["transient"]["display_id"] for content in own.contents("display_data")}
    assert {update["transient"]["display_id"] for update in updates} == shown
