"""The one small process behind each job: it queues, starts, watches and ends it.

It uses only the standard library, and talks to the world only through the job's folder.
"""

import json
import os
import select
import signal
import sys
import time
from contextlib import suppress
from importlib import import_module
from pathlib import Path

from ds_jupyter.core.files import is_in_trash
from ds_jupyter.jobs import processes, slots
from ds_jupyter.jobs.folder import JobFolder, note_text, read_note, write_note
from ds_jupyter.jobs.logs import copier
from ds_jupyter.jobs.logs.keeper import LogKeeper
from ds_jupyter.jobs.moves import Moves

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Protocol

    class Surroundings(Protocol):
        """A job's set-up and clean-up. A spec names the class, which is given the job's folder and its arguments."""

        def enter(self, argv: list[str], variables: dict[str, str]) -> tuple[list[str], str]:
            """Returns what to run, and in which folder. It may change the variables."""

        def confine(self) -> None:
            """Called in the job's own process, just before the command replaces it."""

        def tend(self) -> None:
            """Called every `TEND_SECONDS` while the job runs."""

        def leave(self) -> None:
            """Called once nothing of the job is running."""


MASK, UNMASK = "DS_JOB_MASK", "DS_JOB_UNMASK"
# Names a file with more variables, for a scheduler that would store them.
WITHHELD = "DS_JOB_WITHHELD"
NOT_STARTED = "The job could not start: "
TICK = 0.05
EAGER_TICK, EAGER_SECONDS = 0.01, 2.0
PULSE_SECONDS = 2.0
TEND_SECONDS = 0.5
# How long the helpers of a finished job, such as `tee` or a log uploader, get to finish by themselves.
LINGER_SECONDS = 2.0
# After a kill from outside, its workers get only this long, so that the news is prompt.
HASTE_SECONDS = 1.0


class Supervisor:
    def __init__(self, folder: JobFolder) -> None:
        self.folder = folder
        spec = read_note(folder.spec)
        assert spec is not None
        self.spec = spec
        self.keeper = LogKeeper(folder, json.loads(os.environ.pop(MASK, "[]")))
        self.surroundings: Surroundings | None = None
        self.child: int | None = None
        self.copier: int | None = None
        self.is_log_whole = True
        self.code: int | None = None
        self.stop_reason: str | None = None
        self.began_in_trash = is_in_trash(Path.cwd())
        self.moves = Moves(folder)
        self.signalled = False
        self.has_children = True
        self.adopts = False
        self.pulse_at = 0.0
        self.cpu_seconds: float | None = None
        # Written now, so that the ending can be recorded even if the job fills the disk.
        self.reserve = folder.exit.with_suffix(".reserve")
        self.reserve.write_bytes(b" " * 512)
        self.alarm, bell = os.pipe()
        os.set_blocking(bell, False)
        signal.set_wakeup_fd(bell)
        signal.signal(signal.SIGCHLD, lambda *_: None)
        # A signal meant for a terminal or for every `python` must not leave the job unwatched.
        for number in (signal.SIGTERM, signal.SIGHUP, signal.SIGINT):
            signal.signal(number, lambda *_: setattr(self, "signalled", True))

    def run(self) -> int:
        # Now, and not while it holds a slot.
        if around := self.spec.get("surroundings"):
            import_module(around["module"])
        if self._queue() and self._start():
            self._watch()
            self._clear_up()
            self._drain()
            self._leave()
            self.moves.finish()
        return self._record() if self.folder.spec.exists() else 1

    def _queue(self) -> bool:
        if self.spec["gpus"]:
            held = self._acquire("gpu", self.spec["devices"], self.spec["gpus"], "a GPU")
            os.environ["CUDA_VISIBLE_DEVICES"] = ",".join(held)
        if self.spec["slots"]:
            count, what = (self.spec["slots"], "all slots") if self.spec.get("exclusive") else (1, "a free slot")
            self._acquire("job", [str(number) for number in range(self.spec["slots"])], count, what)
        self._check_stop()
        return not self.stop_reason

    def _acquire(self, kind: str, names: list[str], count: int, what: str) -> list[str]:
        """A job that is on hold leaves the queue, so that others can pass it."""
        pool, ticket, is_held = Path(self.spec["pool"], kind), self.spec["ticket"], self.folder.hold.exists
        eager_until = 0.0

        def pause(is_next: bool) -> bool:
            """Behind short jobs, a whole tick would leave the slot idle for much of the time."""
            nonlocal eager_until
            eager_until = (eager_until or time.monotonic() + EAGER_SECONDS) if is_next else 0
            return self._pause(what, EAGER_TICK if time.monotonic() < eager_until else TICK) and not is_held()

        while not self.stop_reason:
            if is_held():
                self._pause("more time in the budget", TICK)
            elif taken := slots.acquire(pool, ticket, names, count, pause):
                return taken
        return []

    def _pause(self, waiting_for: str, seconds: float) -> bool:
        if self._pulse_due():
            with suppress(OSError):
                write_note(self.folder.pulse, waiting_for=waiting_for)
        self._sleep(seconds)
        self._check_stop()
        if self.signalled:
            self.stop_reason = self.stop_reason or "signalled while queued"
        return not self.stop_reason

    def _start(self) -> bool:
        known = json.loads(os.environ.pop(UNMASK, "{}"))
        self.spec = self.moves.catch_up(self.spec)
        inherited = dict(os.environ)
        argv, cwd = [_unmask(word, inherited | known) for word in self.spec["argv"]], self.spec["cwd"]
        variables = inherited | self.spec["search"] | {processes.MARK: self.spec["ticket"]}
        if around := self.spec.get("surroundings"):
            surroundings = getattr(import_module(around["module"]), around["name"])(self.folder, around["arguments"])
            try:
                argv, cwd = surroundings.enter(argv, variables)
            except OSError as error:
                self._fail(f"{NOT_STARTED}{error}", 127)
                return False
            self.surroundings = surroundings
        self.adopts = processes.adopt_orphans()
        self.copier, output = copier.start(self.folder.log)
        self.child = os.fork()
        if self.child == 0:
            self._become_the_job(argv, variables, cwd, output)
        os.close(output)
        self.pulse_at = time.monotonic() - PULSE_SECONDS + 0.5
        process = processes.look_up(self.child)
        gpus = os.environ.get("CUDA_VISIBLE_DEVICES") if self.spec["gpus"] else None
        with suppress(OSError):
            write_note(self.folder.started, at=time.time(), pid=self.child, born=process and process.born, gpus=gpus)
        return True

    def _leave(self) -> None:
        try:
            if self.surroundings and self.folder.spec.exists():
                self.surroundings.leave()
        except OSError as error:
            self._fail(f"The job's files could not be collected: {error}", self.code or 1)

    def _fail(self, why: str, code: int) -> None:
        self.code = code
        with suppress(OSError), self.folder.log.open("ab") as log:
            log.write(f"{why}\n".encode(errors="replace"))

    def _become_the_job(self, argv: list[str], variables: dict[str, str], cwd: str, output: int) -> None:
        try:
            os.setsid()
            for number in (signal.SIGPIPE, signal.SIGQUIT, signal.SIGXFSZ):
                signal.signal(number, signal.SIG_DFL)
            os.dup2(output, 1)
            os.dup2(output, 2)
            if self.surroundings:
                self.surroundings.confine()
            os.chdir(cwd)
            os.execvpe(argv[0], argv, variables)
        except (OSError, ValueError) as error:
            os.write(2, f"{NOT_STARTED}{error}\n".encode(errors="replace"))
        finally:
            os._exit(127)

    def _watch(self) -> None:
        deadline = time.monotonic() + (self.spec["timeout"] or float("inf"))
        # Short ticks at first, so that the first line shows at once.
        tick, tended_at = 0.001, time.monotonic()
        while not self.stop_reason:
            self._sleep(0 if self._keep_log() else tick)
            tick = min(tick * 1.3, TICK)
            self._reap()
            if self.code is not None:
                return
            self._check_stop()
            if time.monotonic() > deadline:
                self.stop_reason = self.stop_reason or "timeout"
            if self.keeper.size() > self.spec["log_limit"]:
                self.stop_reason = self.stop_reason or "log_limit"
            if self._pulse_due():
                self._measure()
            if not self.stop_reason:
                self.moves.forward()
            if self.surroundings and time.monotonic() - tended_at >= TEND_SECONDS:
                self.surroundings.tend()
                tended_at = time.monotonic()

    def _clear_up(self) -> None:
        """Leave nothing running, so that the log and the outputs are final when the ending is recorded."""
        struck = self.code is not None and self.code not in range(128)
        patience = time.monotonic() + (0 if struck else LINGER_SECONDS)
        while not self.stop_reason and self._members() and time.monotonic() < patience:
            self._sleep(TICK)
        deadline = time.monotonic() + (min(self.spec["grace"], HASTE_SECONDS) if struck else self.spec["grace"])

        def in_grace() -> bool:
            self._keep_log()
            forced = (self.folder.stop_request() or {}).get("force")
            return time.monotonic() < deadline and not forced and self.keeper.size() <= self.spec["log_limit"]

        processes.end_all(self._members, in_grace)
        self._reap()

    def _drain(self) -> None:
        """Only a process out of reach can still hold the pipe open."""
        deadline = time.monotonic() + LINGER_SECONDS
        while self.copier and time.monotonic() < deadline:
            self._sleep(TICK)
            self._reap()
        if self.copier:
            os.kill(self.copier, signal.SIGKILL)
        if not self.is_log_whole:
            self._fail("The job's output could not be written to its log.", 1)

    def _record(self) -> int:
        with suppress(OSError):
            self.keeper.finish()
        disk_full = self.code != 0 and os.statvfs(".").f_bavail == 0
        with self.reserve.open("r+") as file:
            file.write(
                note_text(
                    at=time.time(),
                    code=self.code,
                    stop_reason=self.stop_reason,
                    signalled=self.signalled,
                    disk_full=disk_full,
                )
            )
            file.flush()
            os.fsync(file.fileno())
        os.rename(self.reserve, self.folder.exit)
        return 0 if self.code == 0 else 1

    def _members(self) -> list[processes.Process]:
        self._reap()
        if self.adopts:
            family = processes.family([os.getpid()]) if self.has_children else []
            return [each for each in family if each.pid != self.copier]
        unreaped = [self.child] if self.child and self.code is None else []
        return processes.family([*unreaped, *processes.marked(self.spec["ticket"])])

    def _reap(self) -> None:
        try:
            while (reaped := os.waitpid(-1, os.WNOHANG))[0]:
                if reaped[0] == self.child:
                    self.code = os.waitstatus_to_exitcode(reaped[1])
                elif reaped[0] == self.copier:
                    self.copier, self.is_log_whole = None, not reaped[1]
        except ChildProcessError:
            self.has_children = False

    def _measure(self) -> None:
        members = processes.descendants() or self._members()
        used, self.cpu_seconds = self.cpu_seconds, sum(process.cpu for process in members)
        cpu = 100 * max(self.cpu_seconds - used, 0) / PULSE_SECONDS if used is not None else None
        with suppress(OSError):
            write_note(self.folder.pulse, cpu_percent=cpu, memory=sum(process.memory for process in members))

    def _pulse_due(self) -> bool:
        due = time.monotonic() - self.pulse_at >= PULSE_SECONDS
        if due:
            self.pulse_at = time.monotonic()
        return due

    def _keep_log(self) -> bool:
        with suppress(OSError):
            return self.keeper.scan()
        return False

    def _check_stop(self) -> None:
        with suppress(OSError):
            if not self.stop_reason and (request := self.folder.stop_request()):
                self.stop_reason = request["reason"]
            if not self.stop_reason and self._is_deleted():
                self.stop_reason = "its quest was deleted"

    def _is_deleted(self) -> bool:
        return not self.folder.spec.exists() or (is_in_trash(Path.cwd()) and not self.began_in_trash)

    def _sleep(self, seconds: float) -> None:
        if select.select([self.alarm], [], [], seconds)[0]:
            os.read(self.alarm, 4096)


def _unmask(word: str, known: dict[str, str]) -> str:
    """Secrets in a command are stored by name; only those that the job may have come back."""
    if "[secret:" in word:
        for name, value in known.items():
            word = word.replace(f"[secret:{name}]", value)
    return word


def main() -> None:
    # Working from inside the folder keeps it found if the quest is moved meanwhile.
    os.chdir(sys.argv[2])
    for descriptor in sys.argv[3:]:
        os.set_inheritable(int(descriptor), False)
    folder = JobFolder(Path())
    try:
        folder.claimed.touch(exist_ok=False)
    except FileExistsError:
        sys.exit("This job has been started before, and is never started twice.")
    if withheld := os.environ.pop(WITHHELD, None):
        os.environ.update(json.loads(Path(withheld).read_bytes()))
        os.unlink(withheld)
    # Its slot is free once it has gone, and there is nothing to finalize.
    os._exit(Supervisor(folder).run())
