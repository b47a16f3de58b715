"""The queue for job slots and GPUs on one host. Standard library only.

There is no daemon. A slot or a GPU is a locked file, and so is a place in the queue; a lock goes when its
supervisor does, however it dies.
"""

import os
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from ds_jupyter.core.files import is_locked, try_lock

_NEXT = 2


def acquire(pool: Path, ticket: str, names: list[str], count: int, pause: Callable[[bool], bool]) -> list[str] | None:
    """Hold `count` of `names` for the life of this process, first come first served.

    `pause` is called between tries, is told whether this turn is one of the next, and returns False to give up.
    """
    queue = pool / "queue"
    queue.mkdir(parents=True, exist_ok=True)
    # Locked before it is in the queue, or another waiter could take it for a dead one's.
    place = try_lock(pool / ticket)
    os.rename(pool / ticket, queue / ticket)
    try:
        while True:
            earlier = sorted(name for name in os.listdir(queue) if name < ticket)
            if _are_gone(queue, earlier) and (held := _take(pool, names, count)):
                return held
            if not pause(len(earlier) < min(len(names), _NEXT)):
                return None
    finally:
        (queue / ticket).unlink(missing_ok=True)
        if place is not None:
            os.close(place)


def demand(pool: Path) -> int:
    """How many jobs hold a slot or wait for one."""
    return sum(map(is_locked, [*pool.glob("*.lock"), *pool.glob("queue/*")]))


def _are_gone(queue: Path, tickets: list[str]) -> bool:
    for earlier in tickets:
        if is_locked(queue / earlier):
            return False
        with suppress(OSError):
            (queue / earlier).unlink()
    return True


def _take(pool: Path, names: list[str], count: int) -> list[str]:
    held: dict[str, int] = {}
    for name in names:
        if (descriptor := try_lock(pool / f"{name.replace('/', '_')}.lock")) is not None:
            held[name] = descriptor
            if len(held) == count:
                return list(held)
    for descriptor in held.values():
        os.close(descriptor)
    return []
