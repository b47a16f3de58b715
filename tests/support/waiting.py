import time


def until(condition, what="", timeout=90):
    """Poll until `condition` gives something true, and return that. The limit only stops a hang."""
    deadline = time.monotonic() + timeout
    while not (result := condition()):
        assert time.monotonic() < deadline, f"gave up waiting for {what or condition}"
        time.sleep(0.02)
    return result


class Gate:
    """A file that a job waits for, so that a test decides when the job goes on."""

    def __init__(self, path):
        self.path = path

    @property
    def shell(self):
        return f"until [ -e '{self.path}' ]; do sleep 0.02; done"

    def open(self):
        self.path.touch()
