"""A real Jupyter server on loopback, as a process of its own."""

import json
import os
import socket
import subprocess
import sys
import urllib.error
import urllib.request
from pathlib import Path

import websocket

from tests.support.kernel import jupyter_environment
from tests.support.waiting import until

# A proxy in the developer's environment must not be asked for loopback.
_opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


class Server:
    def __init__(self, root, scratch, *options, program="jupyter_server", variables=None, python=sys.executable):
        self.root = root
        self.environment = jupyter_environment(scratch) | (variables or {})
        self.log = scratch / "server.log"
        place = ["--ip=127.0.0.1", f"--port={free_port()}", f"--ServerApp.root_dir={root}"]
        # It searches the machine for language servers, which takes seconds.
        options = ("--ServerApp.jpserver_extensions=jupyter_lsp=False", *options)
        with self.log.open("w") as log:
            self._process = subprocess.Popen(
                [python, "-m", program, "--no-browser", "--allow-root", *place, *options],
                cwd=scratch,
                env=self.environment,
                stdout=log,
                stderr=log,
            )
        until(self._is_up, "the server", 180)

    def _is_up(self):
        assert self._process.poll() is None, self.log.read_text()
        try:
            found = Path(self.environment["JUPYTER_RUNTIME_DIR"], f"jpserver-{self._process.pid}.json").read_text()
            self.url, self.token = (json.loads(found)[key] for key in ("url", "token"))
            return self.request("GET", "api")[0] == 200
        except (OSError, ValueError):
            return False

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self._process.terminate()
        try:
            self._process.wait(30)
        except subprocess.TimeoutExpired:
            # Jupyter can hang while it ends a kernel, which it does once our extension has stopped.
            if "Kernel shutdown" not in self.log.read_text().rpartition("Shutting down")[2]:
                raise
        finally:
            self._process.kill()
            # For a failed test's report. A benchmark's tables would be lost in it.
            if "PYTEST_CURRENT_TEST" in os.environ:
                print(self.log.read_text()[-4000:])

    @property
    def credentials(self):
        return {"Authorization": f"token {self.token}"}

    def exchange(self, method, route, body=None, headers=None):
        data = body if body is None or isinstance(body, bytes) else json.dumps(body).encode()
        headers = self.credentials if headers is None else headers
        try:
            return _opener.open(urllib.request.Request(self.url + route, data, headers, method=method), timeout=90)
        except urllib.error.HTTPError as refusal:
            return refusal

    def request(self, method, route, body=None, headers=None):
        """The status, and the answer: parsed if it is JSON."""
        with self.exchange(method, route, body, headers) as response:
            is_json = "json" in response.headers.get("Content-Type", "")
            return response.status, json.load(response) if is_json else response.read()

    def get(self, route):
        status, answer = self.request("GET", route)
        assert status == 200, answer
        return answer

    def post(self, route, **body):
        status, answer = self.request("POST", route, body)
        assert status < 300, answer
        return answer

    def socket(self, route="api/ds/socket", headers=None, **options):
        return websocket.create_connection(
            self.url.replace("http", "ws", 1) + route,
            timeout=90,
            header=self.credentials if headers is None else headers,
            http_no_proxy=["*"],
            **options,
        )
