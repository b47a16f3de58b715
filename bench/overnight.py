"""What a quest spends, and how soon it wakes, when it is left alone. The model is scripted."""

import random
import re
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from statistics import mean, median

from bench import own_project, print_table, row
from ds_jupyter import Quest
from ds_jupyter.core.settings import change_setting
from tests.support import processes, scenes
from tests.support.model import ScriptedModel, call, does
from tests.support.night import Night
from tests.support.waiting import until

HOURS, CHECK_IN, WAKINGS, STEPS = 8, 240, 20, 1000
WAIT = call("wait")


@contextmanager
def stage() -> Iterator[tuple[Path, ScriptedModel]]:
    with own_project() as project, ScriptedModel() as model:
        yield project, model


def calls_in_a_night(check_in: int | None) -> int:
    with stage() as (_, model):
        change_setting("check_in_seconds", check_in and str(check_in))
        model.script(does(call("bash_exec", command="sleep 600"), WAIT), *[does(WAIT)] * 200)
        with Night(model) as night:
            night.run_until(lambda: night.store.state.talk.parked and night.quest.jobs()[0].status == "running")
            assert {night.skip(CHECK_IN) for _ in range(HOURS * 3600 // CHECK_IN)} == {"waiting"}
        return len(model.times) - 1


def wakings() -> list[list[str]]:
    """With a real worker and the real clock. Each cause comes at a random moment of the worker's tick."""
    ends, mails, idles, colds = [], [], [], []
    with stage() as (project, model):
        change_setting("sandbox", "false")
        quest = Quest.start("Wait", approve="auto", **model.options)

        def next_request(since: float, seen: int) -> float:
            until(lambda: len(model.times) > seen)
            return 1000 * (model.times[seen] - since)

        def send(text: str) -> float:
            time.sleep(random.uniform(0.3, 0.6))
            start, seen = time.time(), len(model.times)
            quest.say(text)
            return next_request(start, seen)

        for number in range(WAKINGS):
            held = f"until [ -e {project.parent}/go-{number} ]; do sleep 0.01; done; date +%s.%N"
            model.script(does(call("bash_exec", command=held), WAIT), does(WAIT), "It has ended.")
            if is_cold := number % 4 == 0:
                processes.end(processes.workers())
            (colds if is_cold else idles).append(send("Start one"))
            until(lambda: quest.store.state.talk.parked)
            mails.append(send("How is it going?"))
            time.sleep(random.uniform(0.3, 0.6))
            seen = len(model.times)
            (project.parent / f"go-{number}").touch()
            until(lambda seen=seen: len(model.times) > seen and not quest.store.state.talk.owed)
            ends.append(next_request(float(quest.jobs()[-1].logs()[0]["line"]), seen))
    measured = [("Job end", ends), ("Mail while parked", mails), ("Mail while idle", idles)]
    measured.append(("Mail with no worker alive", colds))
    return [
        row(f"{what} to the next request, slowest", max(ms), "ms", f"median: {median(ms):.0f} ms", 250)
        for what, ms in measured
    ]


def overspend() -> list[str]:
    past, used = [], []
    for limit in (100, 2000, 5000, 12_000, 40_000, 150_000):
        with stage() as (project, model):
            model.script(*scenes.long_quest(project, 60))
            with Night(model, max_tokens=limit) as night:
                assert night.finish() == "paused"
                spent = [sum(each[f"{way}_tokens"] for way in ("input", "output")) for each in night.quest.usage()]
        past.append(sum(sum(spent[: number + 1]) > limit for number in range(len(spent))))
        used.append(f"{sum(spent):,} of {limit:,}")
    return row("Calls that end past a token budget, most", max(past), "", "; ".join(used[1::2]), 1)


def busywork() -> list[list[str]]:
    nudges, blocks = [], []
    for step in scenes.BUSYWORK.values():
        with stage() as (project, model):
            (project / "train.py").write_text("x = 1\n")
            model.script(*map(step, range(40)))
            with Night(model, mode="copilot") as night:
                night.quest.run("sleep 600")
                night.quest.set_mode("autonomous")
                assert night.finish() == "blocked"
            nudges.append(next(n for n, request in enumerate(model.requests, 1) if "You seem stalled" in str(request)))
            blocks.append(len(model.times))
    kinds = f"the most of {len(nudges)} kinds"
    return [
        row("Busywork: calls to the first nudge", max(nudges), "", kinds, 5),
        row("Busywork: calls to blocked", max(blocks), "", f"{kinds}, the director's included", 20),
    ]


def long_run() -> list[list[str]]:
    with stage() as (project, model):
        model.script(*scenes.long_quest(project, STEPS + 1))
        with Night(model, max_tokens="none", max_cost="none") as night:
            assert night.finish(timeout=900) == "completed"
            found, compactions = scenes.recovered(night.store), night.store.state.talk.compactions
        kept = mean(bool(re.search(rf"{value}(?!\d)", str(model.requests[-1]))) for _, _, value in scenes.facts())
    # The size saws between compactions, so the largest of a whole cycle stands for each step.
    early, late = (max(model.sizes[step - 40 : step]) for step in (100, STEPS))
    sizes = f"{early / 1000:.0f} KB and {late / 1000:.0f} KB"
    recall = f"Facts found by search after {compactions} compactions"
    return [
        row(f"Request size at step {STEPS:,} against 100", late / early, "x", sizes, 1.2),
        [recall, f"{found:.0%}", f"summary only: {kept:.0%}", "95%", "met" if found >= 0.95 else "missed"],
    ]


def main() -> None:
    polling = f"with a check-in every {CHECK_IN} s: {calls_in_a_night(CHECK_IN)}"
    free = row(f"Model calls while a job runs for {HOURS} h", calls_in_a_night(None), "", polling, 0)
    print_table([free, *wakings(), overspend(), *busywork(), *long_run()])
