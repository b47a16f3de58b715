import json
import shlex
import subprocess

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from ds_jupyter import DsError, Quest
from ds_jupyter.commands import line, table
from ds_jupyter.core.shell_text import open_quote
from ds_jupyter.experiments.records import Run
from ds_jupyter.experiments.sweeps import pruning, sampling, space
from ds_jupyter.experiments.sweeps.importance import importance
from ds_jupyter.experiments.sweeps.records import Sweep
from ds_jupyter.experiments.sweeps.settings import Setting
from ds_jupyter.experiments.sweeps.state import SweepRecord
from ds_jupyter.views import cards
from ds_jupyter.views.text import as_text
from tests.experiments import tasks
from tests.support import processes
from tests.support.waiting import until

# A gain of 9 crashes, and one of 8 is too slow. A negative one reports half of its curve, and hangs.
TRAIN = """\
gain=${1:-0}
[ "$gain" = 9 ] && { echo "no such gain"; exit 1; }
for step in 1 2 3 4 5 6 7 8 9 10; do
  score=$((500 + gain * 10 * step + DS_SEED % 3))
  echo "__DS_METRIC__ {\\"step\\": $step, \\"score\\": $score, \\"latency\\": $gain}"
  [ "$gain" -lt 0 ] && [ $step = 5 ] && sleep 600
done
echo "$score" > model.txt
"""


@pytest.fixture
def tuned(project, quest):
    tasks.write(project, {"train.sh": TRAIN})
    tasks.baseline(quest, "sh train.sh", metrics=["score:max", "latency:min"], require=["latency<=5"], split="none")
    return quest


def card(handle):
    return as_text(cards.build(handle.store, handle.ref))


def test_the_best_sound_setting_is_tested_on_other_seeds_and_all_of_it_can_be_rerun(tuned, ds):
    words = "gain --param g=1,9,3,8,2,-1 --parallel 1 --seeds 4 --wait -- sh train.sh {g}"
    result = ds.json("sweep", *words.split())
    assert (result["id"], result["kind"], result["verdict"], result["leader"]) == ("gain", "experiment", "better", True)
    assert (result["command"], result["params"]) == ("sh train.sh 3", {"g": "3"})
    swept = tuned.result("gain-sweep")
    assert "(3 scored, 1 failed, 1 out of bounds, 1 pruned) is g=3" in swept.result().reason
    seeds = {receipt.run.seed for receipt in swept.result().receipts}
    assert len(seeds) == 1 and seeds.isdisjoint(pair["seed"] for pair in result["comparison"]["pairs"])
    assert tuned.store.state.trials["gain"].design.picked_from == 6
    assert all(text in card(swept) for text in ("better", "no such gain", "pruned", "Best setting"))
    assert "1 experiment was tried" in ds("results").stdout
    with pytest.raises(DsError, match="is a sweep"):
        tuned.compare("gain-sweep", "baseline")
    tuned.report()
    assert tuned.verify() == []

    done = ds("replay", tuned.export("swept.dsquest").path, "--rerun", "--yes", "--json")
    assert "sh train.sh 8" in done.stderr and "sh train.sh -1" not in done.stderr
    runs = {trial["id"]: [run["outcome"] for run in trial["runs"]] for trial in json.loads(done.stdout)["trials"]}
    assert runs["gain-sweep"] == ["same"] * 5 and set(runs["gain"]) == {"same"}


def test_a_sweep_with_no_winner_says_why_and_the_agent_tries_again_within_its_budget(tuned):
    tasks.submit(tuned, "gain")
    tuned.tool("sweep", {"command": "sh train.sh {g}", "params": ["g=8,9"], "trials": 2})
    failed = tuned.result("gain-sweep").wait().result()
    assert failed.verdict == "failed" and "gain" not in tuned.store.state.trials
    assert "With g=8, it breaks the requirement latency<=5" in failed.reason and "no such gain" in failed.reason

    tuned.set_budget(max_runs=tuned.store.state.usage.runs + 10)
    tuned.tool("sweep", {"command": "sh train.sh {g} {unused}", "params": ["g=1..4", "unused=0..1"], "trials": 50})
    ended = tuned.result("gain-sweep-2").wait().result()
    assert len(ended.receipts) == 2 and "short of 50" in ended.reason
    assert tuned.result("gain").wait().comparison.difference > 0
    assert tuned.verify() == []


def test_it_goes_on_after_its_worker_and_a_run_are_killed_and_stops_when_told(tuned, shared):
    marker = shlex.quote(str(shared / "killed"))
    command = f"[ {{g}} = 2 ] && mkdir {marker} && kill -9 $$; sh train.sh {{g}}"
    sweep = tuned.sweep("gain", command, params={"g": [-1, 1, 2, -2, 3]}, parallel=2)
    until(lambda: len(sweep.settings()) >= 2)
    processes.end(until(processes.workers))
    outcomes = ["running", "scored", "scored", "running"]
    until(lambda: tuned.info() and [each["outcome"] for each in sweep.settings()] == outcomes)
    assert "Best so far" in card(sweep) and "2 of 5" in card(sweep)
    # A run that the worker was just starting is lost with it, and is made again too.
    assert [receipt.run.setting for receipt in sweep.result().set_aside if receipt.signal == "SIGKILL"] == [3]
    assert sweep.kill().verdict == "failed" and "not tested, is g=2" in sweep.result().reason
    assert not tuned.store.state.active_jobs and "gain" not in tuned.store.state.trials
    assert Quest.open().verify() == []


def searched(specs, trials, score):
    search = SweepRecord(id="s", sweep=Sweep(params=space.parse(specs), trials=trials, parallel=1, idea=None))
    done = []
    for number in range(1, trials + 1):
        search.settings[number] = sampling.choose(search, done, "salt")
        values, run = search.values_of(number), Run(trial="s", side="s", phase="sweep", seed=0, setting=number)
        done.append(Setting(values, run, None, "scored", score(values), score(values), ""))
    return search, done


def test_tpe_closes_in_on_the_best_repeats_nothing_and_finds_what_matters():
    specs = ["noise=a,b,c", "x=0.0..10", "depth=log:1..64"]
    search, done = searched(specs, 30, lambda values: -abs(float(values["x"]) - 7))
    assert sum(each.score > -1 for each in done[15:]) >= 7
    shares = importance(search.sweep.params, done)
    assert shares["x"] > 2 * max(shares["noise"], shares["depth"])
    assert sampling.choose(search, done, "salt") == sampling.choose(search.model_copy(deep=True), done, "salt")
    small, _ = searched(["a=1..3", "b=x,y,z"], 8, lambda values: int(values["a"]))
    assert len(set(map(tuple, small.settings.values()))) == 8


def test_a_slow_starter_is_not_pruned_if_the_best_run_was_one():
    def curve(start, slope, steps=21):
        return [(step, start + slope * step) for step in range(steps)]

    finished = [curve(0, 5), curve(60, 1), curve(55, 1)]
    running = {1: curve(0, 6, 8), 2: curve(0, 1, 8), 3: curve(0, 1, 3), 4: curve(0, 1, 30)}
    assert pruning.hopeless(finished, running) == {2: (3, 6)}
    assert pruning.hopeless(finished[:2], running) == {}


@pytest.mark.parametrize(
    ("specs", "error"),
    [
        (["lr"], "is empty"),
        (["lr=1,,2"], "is empty"),
        (["lr=3..1"], "from a lower"),
        (["lr=1..1e999"], "from a lower"),
        (["lr=log:0..1"], "above 0"),
        (["lr=1..x"], "not a range"),
        (["lr=0.1"], "nothing to sweep"),
        (["l r=1,2"], "cannot name"),
        (["lr=1,2", "lr=3"], "twice"),
        (["lr=1,2", "depth=../a,../b"], "has no {depth}"),
    ],
)
def test_bad_parameters_are_refused(specs, error):
    with pytest.raises(DsError, match=error):
        space.template("train {lr} ${depth}", space.parse(specs))


@settings(max_examples=25, deadline=None, derandomize=True)
@given(st.text(alphabet="a '\"\\$();`*{}v#", min_size=1))
def test_a_value_stays_text_wherever_it_stands(value):
    command = r"""printf '%s\n' {v} '{v}' "<{v}>" x={v} "$(printf %s {v})" \' '\' {v}"""
    filled = space.fill(space.template(command, space.parse({"v": [value, "other"]})), {"v": value})
    printed = subprocess.run(["sh", "-c", filled], capture_output=True, text=True).stdout.splitlines()
    assert printed == [value, value, f"<{value}>", f"x={value}", value, "'", "\\", value]
    assert not open_quote(filled)


def test_in_a_magic_a_parameter_comes_before_a_kernel_variable():
    typed = """lr --param lr=1,2 --trials {n} -- train --lr={lr} "runs/{lr}" {data}"""
    words, [command] = line.split(table.find("sweep"), typed, {"lr": 5, "n": 2, "data": "my data"})
    assert words[-1] == "2"
    filled = space.fill(space.template(command, space.parse("lr=1,2")), {"lr": "1"})
    assert shlex.split(filled) == ["train", "--lr=1", "runs/1", "my data"]
