"""A real one-node Slurm cluster, in namespaces of its own so that it reaches nothing and nothing reaches it."""

import os
import shutil
import subprocess
import tempfile
from pathlib import Path

from tests.support.parts import SYSTEM_PATH
from tests.support.waiting import until

_CONFIG = """
ClusterName=test
SlurmctldHost=localhost(127.0.0.1)
SlurmUser=root
AuthInfo=socket={root}/munge.socket
CommunicationParameters=NoCtldInAddrAny,NoInAddrAny
StateSaveLocation={root}/state
SlurmdSpoolDir={root}/spool
SlurmctldPidFile={root}/slurmctld.pid
SlurmdPidFile={root}/slurmd.pid
MailProg=/bin/true
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
MpiDefault=none
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU
SchedulerParameters=batch_sched_delay=0,sched_interval=1,sched_min_interval=0
SlurmdParameters=config_overrides
ReturnToService=2
GresTypes=gpu
NodeName=localhost NodeAddr=127.0.0.1 CPUs=8 RealMemory=4000 Gres=gpu:1
PartitionName=main Nodes=localhost Default=YES State=UP
PartitionName=other Nodes=localhost State=UP
"""
# The address on 127.0.0.2 is there because the resolver finds no host on a machine that has only 127.0.0.1.
_DAEMONS = """
set -e
hostname localhost
ip link set lo up
ip addr add 127.0.0.2/8 dev lo
munged --force --key-file=munge.key --socket="$PWD/munge.socket" --pid-file=munge.pid \\
    --log-file=munge.log --seed-file=munge.seed
slurmctld -D &
slurmd -D &
touch entered
wait
"""
_CLIENT = """#!/bin/sh
echo {name} >> {root}/calls
exec nsenter --net=/proc/{pid}/ns/net {program} "$@"
"""


class Cluster:
    """With `variables` in its environment, a process's Slurm commands go to this cluster."""

    def __init__(self):
        # Short, because a socket's path is limited to about 100 bytes.
        self.root = root = Path(tempfile.mkdtemp(prefix="slurm-"))
        for name in ("bin", "state", "spool"):
            (root / name).mkdir()
        (root / "slurm.conf").write_text(_CONFIG.format(root=root))
        (root / "gres.conf").write_text("Name=gpu File=/dev/zero Flags=nvidia_gpu_env\n")
        (root / "munge.key").touch(mode=0o600)
        (root / "munge.key").write_bytes(os.urandom(128))
        self.variables = {"SLURM_CONF": str(root / "slurm.conf"), "PATH": f"{root / 'bin'}:{os.environ['PATH']}"}
        # When the first process of a pid namespace dies, all the others do.
        isolated = ["unshare", "--net", "--uts", "--pid", "--mount-proc", "--kill-child"]
        with (root / "daemons.log").open("w") as log:
            self._daemons = subprocess.Popen(
                [*isolated, "sh", "-c", _DAEMONS],
                env=self.variables | {"PATH": SYSTEM_PATH},
                cwd=root,
                stdout=log,
                stderr=log,
            )
        for name in ("sbatch", "squeue", "scancel", "scontrol", "sinfo"):
            client = root / "bin" / name
            client.write_text(_CLIENT.format(name=name, root=root, pid=self._daemons.pid, program=shutil.which(name)))
            client.chmod(0o755)

    def wait_until_ready(self):
        def is_ready():
            assert self._daemons.poll() is None, (self.root / "daemons.log").read_text()
            return (self.root / "entered").exists() and "idle\n" in self("sinfo", "--format=%T", check=False)

        until(is_ready, "Slurm's node")

    def __call__(self, name, *words, check=True):
        argv = [self.root / "bin" / name, *words]
        return subprocess.run(argv, env=self.variables, capture_output=True, text=True, check=check).stdout

    def calls(self, name):
        return (self.root / "calls").read_text().split().count(name)

    def close(self):
        self._daemons.kill()
        self._daemons.wait()
        shutil.rmtree(self.root, ignore_errors=True)
