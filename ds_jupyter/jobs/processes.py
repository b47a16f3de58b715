"""Finding and ending the processes of one job, and no others. Standard library only."""

import os
import signal
import sys
import time
from collections.abc import Callable, Iterable
from contextlib import suppress

MARK = "DS_JOB_MARK"
LINUX = sys.platform == "linux"


class Process:
    __slots__ = ("born", "cpu", "memory", "parent", "pid")

    def __init__(self, pid: int, parent: int, born: str, cpu: float, memory: int) -> None:
        # A pid can be reused; a pid with its start time cannot.
        self.pid, self.parent, self.born, self.cpu, self.memory = pid, parent, born, cpu, memory


def _from_proc(pid: int) -> Process | None:
    try:
        with open(f"/proc/{pid}/stat", "rb", buffering=0) as file:
            fields = file.read().rpartition(b")")[2].split()
    except OSError:
        return None
    # A zombie with other threads still running is a live process whose first thread has left.
    if len(fields) < 22 or (fields[0] in b"ZX" and int(fields[17]) <= 1):
        return None
    cpu = sum(map(int, fields[11:15])) / os.sysconf("SC_CLK_TCK")
    return Process(pid, int(fields[1]), fields[19].decode(), cpu, int(fields[21]) * os.sysconf("SC_PAGE_SIZE"))


def _ps(*arguments: str) -> list[str]:
    import subprocess

    done = subprocess.run(["/bin/ps", *arguments], capture_output=True, env={"LC_ALL": "C", "TZ": "UTC"})
    return done.stdout.decode(errors="replace").splitlines()


def from_ps(*selection: str) -> list[Process]:
    found = []
    for line in _ps(*selection, "-o", "pid=", "-o", "ppid=", "-o", "stat=,rss=,time=,lstart="):
        pid, parent, state, kilobytes, clock, born = line.split(None, 5)
        parts = reversed(clock.replace("-", ":").split(":"))
        cpu = sum(float(part) * unit for part, unit in zip(parts, (1, 60, 3600, 86400), strict=False))
        if not state.startswith("Z"):
            found.append(Process(int(pid), int(parent), born.strip(), cpu, int(kilobytes) * 1024))
    return found


def look_up(pid: int) -> Process | None:
    return _from_proc(pid) if LINUX else next(iter(from_ps("-p", str(pid))), None)


def everyone() -> list[Process]:
    if not LINUX:
        return from_ps("-ax")
    return [found for name in os.listdir("/proc") if name.isdigit() and (found := _from_proc(int(name)))]


def marked(mark: str) -> set[int]:
    """Processes that inherited a job's mark, which finds those that have left its tree."""
    needle = f"{MARK}={mark}"
    if not LINUX:
        return {int(line.split()[0]) for line in _ps("-axEww", "-o", "pid=", "-o", "command=") if needle in line}
    found = set()
    for name in filter(str.isdigit, os.listdir("/proc")):
        with suppress(OSError), open(f"/proc/{name}/environ", "rb") as file:
            if needle.encode() in file.read():
                found.add(int(name))
    return found


def family(roots: Iterable[int]) -> list[Process]:
    """The roots and all their descendants, less this process."""
    table = everyone()
    children: dict[int, list[int]] = {}
    for process in table:
        children.setdefault(process.parent, []).append(process.pid)
    members, queue = set(), list(roots)
    while queue:
        if (pid := queue.pop()) not in members:
            members.add(pid)
            queue += children.get(pid, [])
    return [process for process in table if process.pid in members and process.pid != os.getpid()]


def descendants() -> list[Process] | None:
    """This process's, without reading every process on the host; None where the kernel does not list children.

    It can miss some while others exit, so it is good for measuring and not for killing.
    """
    if not os.path.exists("/proc/thread-self/children"):
        return None
    pids = [os.getpid()]
    for pid in pids:
        with suppress(OSError):
            for thread in os.listdir(f"/proc/{pid}/task"):
                with open(f"/proc/{pid}/task/{thread}/children", "rb", buffering=0) as file:
                    pids += map(int, file.read().split())
    return list(filter(None, map(_from_proc, pids[1:])))


def send(process: Process, number: int) -> None:
    """Signal the process, unless its pid now belongs to another."""
    with suppress(ProcessLookupError, PermissionError):
        now = look_up(process.pid)
        if now and now.born == process.born:
            os.kill(process.pid, number)


def end_all(find: Callable[[], list[Process]], in_grace: Callable[[], bool]) -> None:
    """Ask politely, and once the grace is over insist, until `find` finds nobody."""
    asked: set[int] = set()
    # Bounded, because a process stuck in the kernel or owned by root cannot be killed.
    attempts = 500
    while attempts and (alive := find()):
        polite = in_grace()
        attempts -= not polite
        for process in alive:
            if not polite:
                send(process, signal.SIGKILL)
            elif process.pid not in asked:
                asked.add(process.pid)
                send(process, signal.SIGTERM)
                send(process, signal.SIGCONT)
        time.sleep(0.02)


def adopt_orphans() -> bool:
    """Have descendants that detach themselves stay in this process's tree. Linux only."""
    if LINUX:
        with suppress(ImportError, OSError):
            import ctypes

            set_child_subreaper = 36
            return bool(ctypes.CDLL(None).prctl(set_child_subreaper, 1, 0, 0, 0) == 0)
    return False
