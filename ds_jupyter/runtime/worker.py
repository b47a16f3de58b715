"""The quest worker: one detached process that moves trials along and runs the agent, then exits."""

import fcntl
import logging
import os
import signal
import sys
import threading
import time
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

from ds_jupyter.agent import budget, continuation, mailbox
from ds_jupyter.agent.models import CONNECTION
from ds_jupyter.agent.state.events import Faulted
from ds_jupyter.agent.state.quest import Store
from ds_jupyter.core.files import is_locked
from ds_jupyter.core.log import log_to
from ds_jupyter.core.settings import load_settings
from ds_jupyter.errors import DsError
from ds_jupyter.experiments.running.scheduler import advance
from ds_jupyter.experiments.state import TrialRecord
from ds_jupyter.jobs import lifecycle
from ds_jupyter.jobs.environment import Environment
from ds_jupyter.jobs.executors.local import host
from ds_jupyter.journal.lease import only_host
from ds_jupyter.journal.store import Clock
from ds_jupyter.reports.trial_pages import published_seq
from ds_jupyter.runtime.event_log import log_events
from ds_jupyter.runtime.pages import publish
from ds_jupyter.runtime.wake import NEXT, WORKER, wake, wake_notifier
from ds_jupyter.runtime.watch import watch

if TYPE_CHECKING:
    from ds_jupyter.agent.loop import Agent

TICK = 0.04
# Trials and running jobs are looked over whenever the journal has grown, and otherwise this often.
LOOK_SECONDS = 1
_log = logging.getLogger(__name__)


class Worker:
    def __init__(self, root: Path, lock: int, clock: Clock = time.time) -> None:
        self._store, self._lock = Store(root, clock), lock
        self._advanced_seq, self._looked_at, self._linger = 0, 0.0, 0.0
        self._logged_seq = self._store.state.seq
        self._held: set[str] = set()
        self._agent: Agent | None = None
        self._thread: threading.Thread | None = None

    def run(self) -> None:
        _log.info("The worker started on %s, after event #%d.", host(), self._logged_seq)
        # If the quest is moved or deleted, whoever opens it in its new place starts another.
        while self._store.folder.journal.exists():
            try:
                self.tend()
                if self._try_to_leave():
                    _log.info("The worker left: %s.", "another takes over" if self._is_relieved() else "no work is due")
                    wake_notifier(self._store)
                    return
            except OSError as error:
                # Most likely a full disk. Everything here is done again from the files once there is room.
                _log.warning("Trying again in a moment: %s", error)
                time.sleep(2)
            time.sleep(TICK)
        _log.warning("The worker left: the quest was moved or deleted.")

    def tend(self) -> None:
        store = self._store
        lifecycle.settle(store)
        is_due = abs(store.clock() - self._looked_at) >= LOOK_SECONDS
        if is_due:
            settings = load_settings()
            self._looked_at, self._linger = store.clock(), settings.linger_seconds
            watch(store, settings)
            wake_notifier(store)
        # Until nothing more follows, so that a run's end and its trial's verdict reach the agent together.
        while is_due or self._advanced_seq != store.state.seq:
            is_due, self._advanced_seq = False, store.state.seq
            advance(store, self._runs_left)
        mailbox.sync_if_stale(store)
        # The agent has a thread to itself, so that runs are started and recorded while the model thinks.
        if (
            not self.is_busy
            and not self._is_relieved()
            and continuation.next_move(store.state, store.clock()) != "rest"
        ):
            self._thread = threading.Thread(target=self._run_agent, daemon=True)
            self._thread.start()
        self._logged_seq = log_events(store, self._logged_seq)
        publish(store)

    def _runs_left(self, record: TrialRecord) -> float:
        if (left := budget.runs_left(self._store.state, self._store.clock(), record)) >= 1:
            self._held.discard(record.id)
        elif record.id not in self._held:
            self._held.add(record.id)
            _log.info("The scheduler holds the next run of %s: the budget for runs or time is spent.", record.id)
        return left

    def _run_agent(self) -> None:
        root = self._store.folder.root
        try:
            from ds_jupyter.agent.loop import Agent

            self._agent = self._agent or Agent(Store(root, self._store.clock))
            while not self._is_relieved() and self._agent.step():
                pass
        except Exception as error:  # noqa: BLE001 - whatever it was, the user must see that the agent has stopped
            _log.exception("The agent hit an unexpected error.")
            self._agent = None
            reason = (
                f"The agent hit an unexpected error ({type(error).__name__}: {error}). "
                "See .ds/worker.log, then `ds resume`."
            )
            try:
                Store(root).append(Faulted(reason=reason))
            except (OSError, DsError):
                time.sleep(2)

    @property
    def is_busy(self) -> bool:
        return self._thread is not None and self._thread.is_alive()

    def _is_relieved(self) -> bool:
        return is_locked(self._store.folder.lock(NEXT))

    def _awaits_the_user(self) -> bool:
        """Loading a model's SDK takes seconds, which would otherwise follow every message and every approval."""
        state = self._store.state
        is_talking = self._agent is not None and not state.halt and not state.fault
        return is_talking and self._store.clock() - state.at < self._linger

    def _try_to_leave(self) -> bool:
        store = self._store

        def may_leave() -> bool:
            done = not mailbox.is_stale(store) and published_seq(store) == self._logged_seq == store.state.seq
            is_needed = continuation.needs_worker(store.state, store.clock()) or self._awaits_the_user()
            return self._is_relieved() or (done and not is_needed)

        if self.is_busy or not may_leave():
            return False
        # Deciding and letting go happen with the quest held still. So whoever adds work either is seen here,
        # or finds the lock free and starts a new worker.
        with store.edit():
            if not may_leave():
                return False
            store.folder.worker_starts.unlink(missing_ok=True)
            fcntl.flock(self._lock, fcntl.LOCK_UN)
        return True


def _adopt_connection(store: Store) -> None:
    with suppress(DsError):
        recorded = Environment.load(store.folder, store.state.environment)
        for name in [name for name in os.environ if CONNECTION.fullmatch(name) and name not in recorded.secret_names]:
            del os.environ[name]
        os.environ.update({name: value for name, value in recorded.variables.items() if CONNECTION.fullmatch(name)})


def _revive(worker: int, root: Path) -> None:
    """Start another if the worker crashes or is killed, also where no Jupyter server would. SIGTERM means stop."""
    code = os.waitstatus_to_exitcode(os.waitpid(worker, 0)[1])
    if code == -signal.SIGTERM:
        _log.info("The worker was stopped by SIGTERM.")
    elif code:
        _log.error("The worker died with status %d. Another starts if work is due.", code)
        wake(Store(root))


def main() -> None:
    root, turn = Path(sys.argv[2]), int(sys.argv[3])
    log_to(logging.StreamHandler())
    sys.excepthook = lambda *error: _log.critical("The worker crashed.", exc_info=error)
    if child := os.fork():
        os.close(turn)
        _revive(child, root)
        return
    store = Store(root)
    lock = os.open(store.folder.lock(WORKER), os.O_RDWR | os.O_CREAT, 0o666)
    fcntl.flock(lock, fcntl.LOCK_EX)
    os.close(turn)
    with only_host(store.folder.lock(WORKER)):
        store.folder.draft_reply.unlink(missing_ok=True)
        _adopt_connection(store)
        Worker(root, lock).run()
