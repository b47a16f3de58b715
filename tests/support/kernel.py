"""A real kernel, spoken to as a front end without our extension would."""

import os
import queue
import sys
from contextlib import suppress
from dataclasses import dataclass

from jupyter_client.manager import KernelManager

from ds_jupyter.views.wire import CARD_MIME
from tests.support.waiting import until


def jupyter_environment(folder):
    """This environment, with none of the developer's own Jupyter or IPython configuration."""
    names = ("JUPYTER_CONFIG_DIR", "JUPYTER_DATA_DIR", "JUPYTER_RUNTIME_DIR", "IPYTHONDIR")
    inherited = {name: value for name, value in os.environ.items() if not name.startswith(("JUPYTER", "DS_JUPYTER"))}
    return inherited | {name: str(folder / name.lower()) for name in names}


@dataclass
class Reply:
    """What one cell gave, up to the moment when the kernel fell idle."""

    id: str
    ok: bool
    messages: list

    @property
    def text(self):
        errors = [line for content in self.contents("error") for line in content["traceback"]]
        return "".join([*(content["text"] for content in self.contents("stream")), *errors])

    @property
    def bundles(self):
        return [content["data"] for content in self.contents("display_data")]

    @property
    def cards(self):
        return [bundle[CARD_MIME] for bundle in self.bundles if CARD_MIME in bundle]

    def contents(self, kind):
        return [message["content"] for message in self.messages if message["msg_type"] == kind]


class Kernel:
    def __init__(self, folder, environment, python=sys.executable):
        self.messages = []
        self._manager = KernelManager(kernel_name="python3")
        self._manager.kernel_spec.argv = [str(python), "-m", "ipykernel_launcher", "-f", "{connection_file}"]
        self._manager.start_kernel(cwd=str(folder), env=environment)
        self._client = self._manager.client()
        self._client.start_channels()
        self._load()

    def _load(self):
        self._client.wait_for_ready(120)
        self.run("%load_ext ds_jupyter")

    def restart(self):
        self._manager.restart_kernel(now=True)
        self._load()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self._client.stop_channels()
        self._manager.shutdown_kernel(now=True)

    def send(self, code):
        """Without waiting for the outcome."""
        self._client.execute(code)

    def run(self, code, cell=None, check=True):
        """`cell` is the id that JupyterLab and VS Code send along with the code."""
        content = {"code": code, "silent": False, "allow_stdin": False, "stop_on_error": False}
        id = self._send("execute_request", content, {"cellId": cell} if cell else {})
        until(lambda: any(m["content"].get("execution_state") == "idle" for m in self.sent_for(id)), code, 200)
        reply = Reply(id, self._answer(id)["status"] == "ok", self.sent_for(id))
        assert reply.ok or not check, reply.text
        return reply

    def complete(self, typed):
        """The line as each completion would leave it."""
        answer = self._answer(self._client.complete(typed))
        return [typed[: answer["cursor_start"]] + match for match in answer["matches"]]

    def heard(self):
        with suppress(queue.Empty):
            while True:
                self.messages.append(self._client.get_iopub_msg(timeout=0))
        return self.messages

    def sent_for(self, id):
        return [message for message in self.heard() if message["parent_header"].get("msg_id") == id]

    def widgets(self):
        """The state of each open widget by its id, as a front end would hold it."""
        states = {}
        for message in self.heard():
            content = message["content"]
            if message["msg_type"] in ("comm_open", "comm_msg"):
                states.setdefault(content["comm_id"], {}).update(content["data"].get("state", {}))
            elif message["msg_type"] == "comm_close":
                states.pop(content["comm_id"], None)
        return states

    def widget_values(self, model):
        return [state["value"] for state in self.widgets().values() if state.get("_model_name") == f"{model}Model"]

    def press(self, label):
        id = until(lambda: [id for id, state in self.widgets().items() if state.get("description") == label])[-1]
        self._send("comm_msg", {"comm_id": id, "data": {"method": "custom", "content": {"event": "click"}}}, {})

    def _send(self, kind, content, metadata):
        message = self._client.session.msg(kind, content, metadata=metadata)
        self._client.shell_channel.send(message)
        return message["header"]["msg_id"]

    def _answer(self, id):
        while (message := self._client.get_shell_msg(timeout=120))["parent_header"].get("msg_id") != id:
            pass
        return message["content"]
