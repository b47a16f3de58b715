"""Making sure that a quest with something to do has a worker."""

import os
import sys
import time
from contextlib import suppress

from ds_jupyter.agent.continuation import needs_worker
from ds_jupyter.jobs.detach import PACKAGE, detach
from ds_jupyter.store.events import Faulted
from ds_jupyter.store.files import is_locked, try_lock
from ds_jupyter.store.store import Store

# `worker` is held by the quest's one worker, and `next` by a process that is about to become it.
WORKER, NEXT = "worker", "worker-next"
MOST_CRASHES, CRASH_SECONDS = 8, 900
_PROGRAM = "import sys; sys.path.append(sys.argv[1]); from ds_jupyter.agent.worker import main; main()"


def wake(store: Store, *, take_over: bool = False) -> None:
    """With `take_over`, a running worker hands over to one that has this process's secrets."""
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


def _keeps_crashing(store: Store) -> bool:
    """Whether several workers in a row have died at the same step."""
    path, state = store.folder.worker_starts, store.state
    starts = []
    step = f"{state.started_seq}/{state.talk.call_key}/{len(state.jobs)}/{state.usage.runs}"
    with suppress(FileNotFoundError):
        if time.time() - path.stat().st_mtime < CRASH_SECONDS:
            starts = [line for line in path.read_text().split() if line == step]
    if len(starts) < MOST_CRASHES:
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
