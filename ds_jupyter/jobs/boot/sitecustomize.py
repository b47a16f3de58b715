"""Make a job's `print` show at once, without slowing a script that prints millions of lines.

This folder is first on a job's PYTHONPATH, so any Python from 3.7 on may run this file at start-up.
Standard output is line-buffered, except that a flood of lines is collected for a moment and written in one
go. Unbuffered output would cost a system call or two for every line.
"""

import _thread
import atexit
import io
import os
import sys
import time

FLOOD_LINES = 100
BURST_SECONDS = 0.05
# More than a burst collects. Some releases lose text when threads overflow a text stream's chunk together.
BURST_CHUNK = 16 * 1024 * 1024


class Pacer:
    def __init__(self, out: io.TextIOWrapper, err: io.TextIOWrapper) -> None:
        self.out = out
        self.chunk = getattr(out, "_CHUNK_SIZE", 8192)
        # A text stream looks its buffer's methods up by name, so an instance attribute intercepts them.
        self.out_hooks, self.err_hooks = vars(out.buffer), vars(err.buffer)
        self.flush = out.buffer.flush
        self.write_error = err.buffer.write
        # Taken now, before gevent or a test's fake clock can replace them.
        self.clock, self.ident, self.spawn = time.monotonic, _thread.get_ident, _thread.start_new_thread
        self.bursting = _thread.allocate_lock()
        self.hurry = _thread.allocate_lock()
        self.held = False
        self.retired = False
        self.lines = 0
        self.since = self.clock()
        self.printer = self.ident()
        self.shared_until = 0.0

    def install(self) -> None:
        self.out.reconfigure(line_buffering=True)
        self.out_hooks["flush"] = self.counted_flush
        atexit.register(self.at_exit)
        os.register_at_fork(before=self.hold, after_in_parent=self.release, after_in_child=self.retire)

    def counted_flush(self) -> None:
        self.flush()
        if self.ident() != self.printer:
            # Threads that print together keep their order only if each writes its own lines.
            self.printer, self.shared_until = self.ident(), self.clock() + 1
        self.lines += 1
        if self.lines >= FLOOD_LINES:
            now = self.clock()
            flood = now - self.since < BURST_SECONDS and now > self.shared_until
            self.lines, self.since = 0, now
            if flood and not self.retired and self.bursting.acquire(False):
                self.begin_burst()

    def begin_burst(self) -> None:
        timed = False
        try:
            self.out_hooks.pop("flush", None)
            self.err_hooks["write"] = self.ordered_error
            self.out.reconfigure(line_buffering=False)
            self.out._CHUNK_SIZE = BURST_CHUNK  # type: ignore[attr-defined]
            self.hurry.acquire(False)
            self.spawn(self.time_burst, ())
            timed = True
        except (RuntimeError, ValueError):
            # No thread to be had, or the script has detached the stream.
            self.retired = True
        finally:
            if not timed:
                self.end_burst()

    def time_burst(self) -> None:
        self.hurry.acquire(True, BURST_SECONDS)
        self.end_burst()

    def end_burst(self) -> None:
        try:
            self.out.reconfigure(line_buffering=True)
            # The script went on printing while that was written.
            self.out.flush()
            self.out._CHUNK_SIZE = self.chunk  # type: ignore[attr-defined]
        except (OSError, ValueError):
            # The script's own next write meets the same error, where it can be handled.
            self.retired = True
        finally:
            self.err_hooks.pop("write", None)
            self.since = self.clock()
            if not self.retired:
                self.out_hooks["flush"] = self.counted_flush
            self.bursting.release()

    def ordered_error(self, data: bytes) -> object:
        """Both streams share one log, so a traceback must not overtake the lines before it."""
        self.flush_quietly()
        return self.write_error(data)

    def flush_quietly(self) -> None:
        try:  # noqa: SIM105 (contextlib would slow every start-up)
            self.out.flush()
        except (OSError, ValueError, RuntimeError):
            pass

    def hold(self) -> None:
        """End any burst and allow no other, so that a child inherits no text to write a second time."""
        try:  # noqa: SIM105
            self.hurry.release()
        except RuntimeError:
            pass
        if self.bursting.acquire(True, 1):
            self.held = True
        self.flush_quietly()

    def release(self) -> None:
        if self.held:
            self.held = False
            self.bursting.release()

    def retire(self) -> None:
        """Stay line-buffered for good. A forked child must, as it may leave by os._exit at any moment."""
        self.retired = True
        self.out_hooks.pop("flush", None)
        self.release()

    def at_exit(self) -> None:
        self.hold()
        self.retire()


def pace_output() -> None:
    out, err = sys.stdout, sys.stderr
    if not (isinstance(out, io.TextIOWrapper) and isinstance(err, io.TextIOWrapper)):
        return
    # `python -u` and terminals are prompt already.
    if sys.version_info[:2] >= (3, 7) and not (out.write_through or out.line_buffering):
        # Before Python 3.9, a redirected standard error is block-buffered too.
        err.reconfigure(line_buffering=True)
        Pacer(out, err).install()


def run_shadowed() -> None:
    here = os.path.dirname(os.path.abspath(__file__))
    sys.path[:] = [entry for entry in sys.path if os.path.abspath(entry) != here]
    this = sys.modules.pop(__name__)
    try:
        __import__(__name__)
    except ImportError as error:
        if error.name != __name__:
            raise
    finally:
        # The import that is running this file expects to find a module under its name.
        sys.modules.setdefault(__name__, this)


if __name__ == "sitecustomize":
    try:
        pace_output()
        if os.path.exists(os.environ.get("DS_JOB_TREE", "")) and hasattr(sys, "addaudithook"):
            __import__("ds_private_tree").install(os.environ["DS_JOB_TREE"])
        if os.environ.get("DS_JOB_OPENED") and hasattr(sys, "addaudithook"):
            __import__("ds_opened").install(*os.environ["DS_JOB_OPENED"].split("\n"))
        __import__("ds_imports").after_import({"rich.progress": __import__("ds_rich_bars").change_rich})
        if os.environ.get("DS_JOB_RESEED") and os.environ.get("DS_SEED", "").isdecimal():
            run, roots = int(os.environ["DS_SEED"]), os.environ.get("DS_JOB_ROOTS", "")
            __import__("ds_reseed").install(run, os.environ["DS_JOB_RESEED"], roots)
    finally:
        run_shadowed()
