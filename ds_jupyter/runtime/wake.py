"""Starting the worker if the quest has work, and the notifier if it has news."""

import logging
import os
import subprocess
import sys
import time
from contextlib import suppress

from ds_jupyter.agent.continuation import needs_worker
from ds_jupyter.agent.state.events import Faulted
from ds_jupyter.agent.state.quest import Store
from ds_jupyter.core.documents import Document, read_document
from ds_jupyter.core.files import is_locked, try_lock
from ds_jupyter.core.folder import ConnectorFolder
from ds_jupyter.errors import DsError
from ds_jupyter.jobs.detach import PACKAGE, detach
from ds_jupyter.journal.index import listings
from ds_jupyter.journal.replay_policy import is_foreign

# `worker` is held by the quest's one worker, and `next` by a process that is about to become it.
WORKER, NEXT = "worker", "worker-next"
MAX_CRASHES, CRASH_SECONDS = 8, 900
_log = logging.getLogger(__name__)
# Importing the worker and a model's SDK makes very many objects, and none of them is garbage.
_PROGRAM = "import gc, sys; gc.set_threshold(100_000); sys.path.append(sys.argv[1]); "
_PROGRAM += "from ds_jupyter.runtime.worker import main; main()"
_NOTIFIER = "import sys; sys.path.append(sys.argv[1]); from ds_jupyter.notifications.guardian import main; main()"


class Rest(Document):
    """Left by a notifier that had nothing more to do: the size of each quest's journal then, by the quest's path."""

    sizes: dict[str, int] = {}


def wake(store: Store, *, take_over: bool = False) -> None:
    """With `take_over`, a running worker hands over to one that has this process's secrets."""
    _wake_worker(store, take_over)
    wake_notifier(store)


def wake_notifier(store: Store | None = None) -> None:
    """Start the process that serves the connectors, if there are any, unless it has seen all of this quest."""
    files = ConnectorFolder()
    # A quest never suffers for its connectors. What is not sent now stays in the journal for the next notifier.
    with suppress(OSError, subprocess.SubprocessError):
        if not files.registry.exists() or is_locked(files.notifier_lock) or (store and not _has_news(store, files)):
            return
        while (lock := try_lock(files.notifier_lock)) is None:
            if is_locked(files.notifier_lock):
                return
        with os.fdopen(lock):
            argv = [sys.executable, "-P", "-c", _NOTIFIER, str(PACKAGE.parent), str(lock)]
            # It runs in another folder, where a relative DS_HOME would mean something else.
            detach(argv, os.environ | {"DS_HOME": str(files.root.parent)}, files.log, keep=[lock])


def _has_news(store: Store, files: ConnectorFolder) -> bool:
    root = str(store.folder.root)
    if is_foreign(store):
        return False
    with suppress(FileNotFoundError, DsError):
        if read_document(files.rest, Rest).sizes.get(root) == store.folder.journal.stat().st_size:
            return False
    return any(listing.path == root for listing in listings())


def _wake_worker(store: Store, take_over: bool) -> None:
    folder = store.folder
    if not needs_worker(store.state, store.clock()) or (not take_over and is_locked(folder.lock(WORKER))):
        return
    # A probe by another process holds the lock for an instant too, and is no reason to give up.
    while (lock := try_lock(folder.lock(NEXT))) is None:
        if is_locked(folder.lock(NEXT)):
            return
    with os.fdopen(lock):
        if not _keeps_crashing(store):
            argv = [sys.executable, "-P", "-c", _PROGRAM, str(PACKAGE.parent), str(folder.root), str(lock)]
            detach(argv, os.environ, folder.worker_log, keep=[lock])
            _log.info("Started a worker for %s.", folder.root)


def _keeps_crashing(store: Store) -> bool:
    """Whether several workers in a row have died at the same step."""
    path, state = store.folder.worker_starts, store.state
    starts = []
    step = f"{state.started_seq}/{state.talk.call_key}/{len(state.jobs)}/{state.usage.runs}"
    with suppress(FileNotFoundError):
        if time.time() - path.stat().st_mtime < CRASH_SECONDS:
            starts = [line for line in path.read_text().split() if line == step]
    if len(starts) < MAX_CRASHES:
        path.write_text(" ".join([*starts, step]))
        return False
    if not state.fault:
        store.append(
            Faulted(
                reason=(
                    "The quest's worker keeps crashing. "
                    f"See {store.folder.relative(store.folder.worker_log)}, then `ds resume`."
                )
            )
        )
    return True
