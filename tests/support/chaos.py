"""A quest that is steered through a real server and kernel while its processes are killed at random."""

import random
import re
import time
from collections import Counter
from contextlib import ExitStack, suppress

import psutil

from ds_jupyter import Quest
from ds_jupyter.core.settings import change_setting
from tests.support import processes
from tests.support.kernel import Kernel, jupyter_environment
from tests.support.model import call, does
from tests.support.server import Server
from tests.support.waiting import until

SCORE = """echo "$DS_JOB_ID" >> {tally}; echo '__DS_METRIC__ {{"score": {score}}}'"""


def _answer(tally):
    """By the content of the request, since a kill can make the same request come twice."""

    def reply(request):
        last = request["messages"][-1]
        asked = re.findall(r"# Message from the user\norder-(\d+)", last["content"]) if last["role"] == "user" else []
        # Each reply takes a while, so that kills fall inside model calls too.
        time.sleep(0.1)
        launches = (call("bash_exec", command=f"echo order-{n} >> {tally}; sleep 0.3") for n in asked)
        return does(*launches, text="On it." if asked else "Noted.")

    return reply


def survive(project, scratch, model, kills, seed=0):
    """Returns what went wrong, and how many of each kind of process were killed."""
    chance, tally, killed = random.Random(seed), scratch / "tally.log", Counter()
    change_setting("sandbox", "false")
    tally.touch()
    change_setting("sandbox_writable", str(tally))
    model.script(*[_answer(f"'{tally}'")] * (50 * kills))
    quest = Quest.start("Follow orders", id="q", approve="auto", **model.options)
    quest.baseline(SCORE.format(tally=f"'{tally}'", score=0), metrics="score:max", deterministic=True)
    orders, experiments = [], []
    with ExitStack() as stack:
        server = kernel = None
        while killed.total() < kills:
            server = server or stack.enter_context(Server(project, scratch))
            kernel = kernel or stack.enter_context(Kernel(project, jupyter_environment(scratch)))
            number = len(orders)
            if chance.random() < 0.5:
                server.post("api/quests/q/chat", text=f"order-{number}")
            else:
                assert kernel.run(f"%ds say -q q order-{number}").ok
            orders.append(f"order-{number}")
            if chance.random() < 0.3:
                line = SCORE.format(tally=f"'{tally}'", score=number + 1)
                experiments.append(quest.experiment(f"idea-{number}", line).id)
            victim = chance.choice(["worker"] * 6 + ["server", "kernel"])
            if victim == "kernel":
                # Never acknowledged, so it may be lost. It must not be doubled.
                kernel.send(f"%ds say -q q order-{10_000 + number}")
            # A random moment, and not a wait for anything: from the worker's start to well after its reply.
            time.sleep(chance.uniform(0, 3.5 if victim == "worker" else 0.2))
            module = {"worker": "ds_jupyter.runtime.worker", "server": "jupyter_server", "kernel": "ipykernel"}[victim]
            targets = processes.running(module)
            if victim == "worker" and chance.random() < 0.5:
                # Only the worker, or else its guardian too, which leaves the revival to the server.
                with suppress(psutil.Error):
                    targets = [target for target in targets if target.parent() in targets]
            processes.end(targets)
            killed[victim] += bool(targets)
            server, kernel = None if victim == "server" else server, None if victim == "kernel" else kernel
        server = server or stack.enter_context(Server(project, scratch))
        until(lambda: server.get("api/quests/q")["status"] not in ("running", "waiting"), "the quest to settle", 200)
    return _findings(quest, orders, experiments, Counter(tally.read_text().split())), killed


def _findings(quest, orders, experiments, ran):
    thread = Counter(message.text for message in quest.thread() if message.role == "user" and message.status == "read")
    prompts = (entry.event.text for entry in quest.store.journal.entries() if hasattr(entry.event, "mail"))
    told = Counter(line for prompt in prompts for line in prompt.splitlines())
    findings = [f"{order} was never read" for order in orders if not thread[order]]
    findings += [f"{order} was delivered {told[order]} times" for order in thread if told[order] != 1]
    for order in (order for order in orders if not ran[order]):
        jobs = [job.info().outcome for job in quest.jobs() if f"{order} " in job.info().command]
        findings.append(f"{order} never ran; its jobs: {jobs}")
    findings += [f"{name} ran {count} times" for name, count in ran.items() if count > 1]
    findings += [f"{id} is {quest.result(id).verdict}" for id in experiments if quest.result(id).verdict != "better"]
    return [*findings, *([] if quest.status == "idle" else [quest.info().reason]), *quest.verify()]
