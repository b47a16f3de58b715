"""Jobs on a Slurm cluster that shares the quest folder. The same supervisor runs on the node.

`sacct` needs an accounting database that many clusters lack, so this relies on `squeue` and the job's folder.
"""

import hashlib
import json
import os
import re
import shlex
import shutil
import subprocess
import time
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from ds_jupyter.core import secrets
from ds_jupyter.core.files import is_locked, try_lock, write_whole
from ds_jupyter.core.folder import QuestFolder, home
from ds_jupyter.core.settings import load_settings
from ds_jupyter.errors import DsError
from ds_jupyter.jobs.detach import supervisor_argv
from ds_jupyter.jobs.events import JobEnded, JobEnding, Resources
from ds_jupyter.jobs.executors.base import ended, from_exit, last_sign_of_life
from ds_jupyter.jobs.executors.local import host
from ds_jupyter.jobs.folder import JobFolder, read_note, write_note
from ds_jupyter.jobs.supervisor import MASK, UNMASK, WITHHELD

_ENDINGS: dict[str, tuple[JobEnding, str]] = {
    "TIMEOUT": ("terminated", "timeout"),
    "DEADLINE": ("terminated", "timeout"),
    "CANCELLED": ("terminated", "cancelled outside ds_jupyter"),
    "PREEMPTED": ("terminated", "preempted"),
    "OUT_OF_MEMORY": ("failed", "out of memory"),
    "NODE_FAIL": ("lost", "its node failed"),
    "BOOT_FAIL": ("lost", "its node failed"),
}
_FINAL = {*_ENDINGS, "COMPLETED", "FAILED"}
# By default an NFS client may take 60 s to see a file that a node has written. The rest is a margin.
SHARED_DISK_LAG = 90
# In a job's folder: what `sbatch` printed, and when Slurm first said that the job was over.
_ANSWER, _OVER = "sbatch.out", "slurm-over.json"
# These would hide jobs, or send a call to another cluster.
_FILTERS = ("SQUEUE_", "SCANCEL_", "SLURM_CLUSTERS")
_EVERY_JOB = ("--me", "--all", "--states=all", "--noheader", "--format=%j|%T|%r")
_cluster_names: dict[str, str] = {}


class Slurm:
    def check(self, placement: Resources) -> None:
        if not shutil.which("sbatch"):
            raise DsError("`sbatch` is not on the PATH, so Slurm cannot be used here. Use `--on local`.")

    def start(self, folder: JobFolder, placement: Resources, variables: Mapping[str, str], lock: int) -> None:
        request = placement.slurm
        wanted = {"partition": request.partition, "time": request.time, "cpus-per-task": request.cpus}
        wanted |= {"mem": request.memory, "gres": placement.gpus and f"gpu:{placement.gpus}"}
        argv = [
            shutil.which("sbatch") or "sbatch",
            *(f"--{name}={value}" for name, value in wanted.items() if value),
            *request.options,
            *("--parsable", "--no-requeue", "--export=ALL", f"--job-name={_name(folder)}"),
            *(f"--chdir={folder.root}", f"--output={str(folder.errors).replace('%', '%%')}"),
        ]
        script = f"#!/bin/sh\nexec {shlex.join(supervisor_argv(folder.root))}\n"
        variables = _without_secrets(folder, variables)
        # Straight into a file, so that the job's cluster is known even if this process dies first.
        with (folder.root / _ANSWER).open("w") as answer:
            done = subprocess.run(
                argv, input=script, env=variables, stdout=answer, stderr=subprocess.PIPE, text=True, pass_fds=[lock]
            )
        if done.returncode:
            folder.log.write_text(done.stderr)
            why = done.stderr.strip().splitlines() or [f"sbatch exited with {done.returncode}"]
            write_note(folder.slurm, at=time.time(), rejected=why[-1].removeprefix("sbatch: error: "))
        else:
            write_note(folder.slurm, at=time.time(), id=_submitted(folder)[0], origin=_own_cluster(folder))

    def ending(self, folder: JobFolder) -> JobEnded | None:
        if found := self._ending(folder):
            # Left by a job that never started.
            with suppress(OSError):
                _secrets_file(folder).unlink()
        return found

    def _ending(self, folder: JobFolder) -> JobEnded | None:
        if is_locked(folder.alive):
            return None
        submission = read_note(folder.slurm) or {"at": last_sign_of_life(folder)}
        if "rejected" in submission:
            return ended(folder, "failed", f"rejected by Slurm: {submission['rejected']}", submission["at"])
        exit = read_note(folder.exit)
        if exit and (exit["stop_reason"] or (exit["code"] in range(128) and not exit["signalled"])):
            return from_exit(folder, exit)
        # A signal ended it, or nothing has yet: only Slurm knows which, and why.
        poll = _poll(folder)
        if poll is None or poll["at"] < submission["at"]:
            return None
        state = poll["jobs"].get(_name(folder), {}).get("state")
        if state and state not in _FINAL:
            with suppress(OSError):
                (folder.root / _OVER).unlink()
            return None
        exit = read_note(folder.exit)
        at, code = (exit["at"], exit["code"]) if exit else (poll["at"], None)
        if request := folder.stop_request():
            return ended(folder, "terminated", request["reason"], at, code)
        if state in _ENDINGS:
            return ended(folder, *_ENDINGS[state], at, code)
        if exit:
            return from_exit(folder, exit)
        # The files' own times say nothing here: they are as stale as the missing exit file.
        if time.time() - max(_over_since(folder.root / _OVER), last_sign_of_life(folder)) < SHARED_DISK_LAG:
            return None
        return ended(folder, "lost", f"Slurm reports {state or 'no such job'}, and it left no exit status", at)

    def waiting_for(self, folder: JobFolder) -> str | None:
        reason = (_poll(folder) or {"jobs": {}})["jobs"].get(_name(folder), {}).get("reason")
        return f"Slurm ({reason})" if reason not in (None, "None") else "Slurm"

    def stop(self, folder: JobFolder) -> None:
        """A supervisor that is running sees the stop file; Slurm is told about the jobs that have none."""
        if folder.started.exists() and time.time() - last_sign_of_life(folder) < SHARED_DISK_LAG:
            return
        done = _call(folder, "scancel", *_cluster_options(folder), "--me", f"--name={_name(folder)}")
        if done.returncode:
            raise DsError(f"Slurm did not cancel the job: {done.stderr.strip()} It will stop as soon as it starts.")


def _secrets_file(folder: JobFolder) -> Path:
    return QuestFolder(folder.root.parents[2]).vault / f"{folder.root.name}.secrets"


def _without_secrets(folder: JobFolder, variables: Mapping[str, str]) -> dict[str, str]:
    """Slurm stores a job's variables, so the secret ones wait in a private file, which the supervisor removes."""
    names = {MASK, UNMASK, *secrets.available(), *secrets.in_environment(variables)}
    withheld = {name: value for name, value in variables.items() if name in names and not name.startswith("SLURM_")}
    file = _secrets_file(folder)
    file.parent.mkdir(mode=0o700, exist_ok=True)
    write_whole(file, json.dumps(withheld), mode=0o600)
    return {name: value for name, value in variables.items() if name not in withheld} | {WITHHELD: str(file)}


def _name(folder: JobFolder) -> str:
    """Jobs are matched by name, which is known before `sbatch` answers and is never reused."""
    ticket = (read_note(folder.spec) or {}).get("ticket", "")
    return f"ds-{ticket[-12:]}"


def _over_since(path: Path) -> float:
    """When Slurm first reported the job's end. The first call records it."""
    if note := read_note(path):
        return float(note["at"])
    with suppress(OSError):
        write_note(path, at=time.time())
    return time.time()


def _submitted(folder: JobFolder) -> tuple[str | None, str | None]:
    """The job's id and, if it was sent to another, its cluster. A site's wrapper may print more around them."""
    with suppress(FileNotFoundError):
        if found := re.findall(
            r"(?m)(?:^|job )(\d+)(?:;(\S+))?\s*$", (folder.root / _ANSWER).read_text(errors="replace")
        ):
            return found[-1][0], found[-1][1] or None
    return None, None


def _own_cluster(folder: JobFolder) -> str | None:
    """The name of the cluster that this host's commands go to by default."""
    key = repr((host(), _variables(folder)))
    if key not in _cluster_names:
        found = re.search(r"(?m)^ClusterName\s*=\s*(\S+)", _call(folder, "scontrol", "show", "config").stdout)
        _cluster_names[key] = found[1] if found else ""
    return _cluster_names[key] or None


def _cluster_options(folder: JobFolder) -> list[str]:
    """Name the job's cluster only if it is not this host's, since that option needs an accounting database."""
    cluster = _submitted(folder)[1]
    if not cluster and (read_note(folder.spec) or {}).get("host") != host():
        # The login nodes of several clusters may share one home folder.
        origin = (read_note(folder.slurm) or {}).get("origin")
        cluster = origin if origin and _own_cluster(folder) not in (origin, None) else None
    return [f"--clusters={cluster}"] if cluster else []


def _variables(folder: JobFolder) -> dict[str, str]:
    """The variables that chose the cluster at launch, which this process may not have."""
    return dict((read_note(folder.spec) or {}).get("cluster", {}))


def _call(folder: JobFolder, *argv: str) -> subprocess.CompletedProcess[str]:
    variables = {name: value for name, value in os.environ.items() if not name.startswith(_FILTERS)}
    try:
        return subprocess.run(argv, env=variables | _variables(folder), capture_output=True, text=True, timeout=30)
    except (OSError, subprocess.TimeoutExpired) as error:
        return subprocess.CompletedProcess(argv, 1, "", str(error))


def _poll(folder: JobFolder) -> dict[str, Any] | None:
    """The user's jobs. A host's processes share one `squeue` call for each cluster; None if it failed."""
    options = _cluster_options(folder)
    cluster = ascii((host(), _variables(folder).get("SLURM_CONF"), options))
    path = home() / "slurm" / f"{hashlib.sha256(cluster.encode()).hexdigest()[:16]}.json"
    path.parent.mkdir(parents=True, exist_ok=True)
    interval = load_settings().slurm_poll_seconds

    def is_stale() -> bool:
        return not 0 <= time.time() - (read_note(path) or {"tried": 0})["tried"] <= interval

    if is_stale() and (lock := try_lock(path.with_suffix(".lock"))) is not None:
        with os.fdopen(lock), suppress(OSError):
            if is_stale():
                asked = time.time()
                done = _call(folder, "squeue", *options, *_EVERY_JOB)
                rows = (line.split("|", 2) for line in done.stdout.splitlines() if line.startswith("ds-"))
                jobs = {row[0]: {"state": row[1], "reason": row[2]} for row in rows if len(row) == 3}
                write_note(path, tried=time.time(), at=asked, jobs=None if done.returncode else jobs)
    poll = read_note(path)
    return poll if poll and poll["jobs"] is not None else None
