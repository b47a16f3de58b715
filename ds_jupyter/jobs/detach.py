"""Starting a process that outlives its starter."""

import subprocess
import sys
from collections.abc import Mapping, Sequence
from pathlib import Path

PACKAGE = Path(__file__).resolve().parent.parent


def detach(argv: Sequence[str], variables: Mapping[str, str], log: Path, keep: Sequence[int] = ()) -> None:
    """Run `argv` in a session of its own and with no parent: a kernel that shuts down ends its children."""
    with log.open("ab") as output:
        subprocess.run(
            ["/bin/sh", "-c", '"$@" &', "sh", *argv],
            stdin=subprocess.DEVNULL,
            stdout=output,
            stderr=output,
            env=variables,
            cwd="/",
            pass_fds=keep,
            start_new_session=True,
            check=True,
        )


def supervisor_argv(job: Path) -> list[str]:
    """Without `site`, so that it starts quickly and stays small whatever is installed."""
    program = "import sys; sys.path.append(sys.argv[1]); from ds_jupyter.jobs.supervisor import main; main()"
    return [sys.executable, "-I", "-S", "-c", program, str(PACKAGE.parent), str(job)]
