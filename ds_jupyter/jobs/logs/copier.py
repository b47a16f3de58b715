"""Carries a job's output into its log. Standard library only.

A job that wrote to the file itself would empty it with `> /dev/stderr`. So it gets a pipe, which `cat` reads: as a
process of its own, that goes on if the supervisor is killed.
"""

import os
import signal
from pathlib import Path


def start(log: Path) -> tuple[int, int]:
    """Returns the copier's pid and the end to write to. It exits once every copy of that end is closed."""
    source, end = os.pipe()
    streams = [(os.POSIX_SPAWN_DUP2, source, 0), (os.POSIX_SPAWN_OPEN, 1, str(log), os.O_WRONLY | os.O_APPEND, 0)]
    # Slurm signals every process of a job, whose last words must still arrive.
    deaf = (signal.SIGTERM, signal.SIGHUP, signal.SIGINT, signal.SIGUSR1, signal.SIGUSR2)
    try:
        return os.posix_spawnp("cat", ["cat", "-u"], {}, file_actions=streams, setpgroup=0, setsigmask=deaf), end
    finally:
        os.close(source)
