"""Measuring code whose seeds are hard-coded."""

import random

import pytest

from ds_jupyter import Quest
from ds_jupyter.archive import export
from ds_jupyter.errors import DsError
from ds_jupyter.workspace import sandbox
from tests.experiments import tasks
from tests.support.model import call, does

TRAIN = "import random\nGAIN = 0.0\nrandom.seed(42)\nprint('score:', GAIN + random.random() / 100)\n"
OWN = random.Random(42).random() / 100
SPLIT = """\
from sklearn.model_selection import train_test_split
print("score:", sum(train_test_split(range(1000), random_state=0)[1]) / 250_000)
"""
LOAD = "open('model.ckpt').read()\n"


def card(ds):
    return " ".join(ds("results", "baseline").stdout.split())


def by_seed(result):
    return {r.run.seed: r.metrics["score"] for r in result.receipts if r.run.phase == "screen"}


def test_the_card_offers_it_and_then_a_gain_is_found_verified_and_reproduced(project, quest, ds, tmp_path):
    tasks.write(
        project, {"train.py": TRAIN, "check.py": f"import random\nassert random.Random(42).random() / 100 == {OWN}"}
    )
    assert by_seed(tasks.baseline(quest).result()) == {1: OWN, 2: OWN}
    assert "Every seed gave the same value. If the code has seeds of its own, give the baseline --reseed" in card(ds)

    terms = ("--metric", "score:max", "--seeds", 2, "--split", "none", "--check", "DS_SEED=2 python check.py")
    ds("baseline", "--reseed", *terms, "--wait", "--", "python train.py")
    scores = by_seed(quest.result("baseline").result())
    assert scores[1] == OWN != scores[2]
    assert "Reseeded: random.seed (train.py:3). Seed 1 keeps the code's own seeds, and gave score 0.006394." in card(ds)

    tasks.edit(project / "train.py", "GAIN = 0.0", "GAIN = 0.5")
    result = quest.experiment("more").wait().result()
    assert (result.verdict, result.comparison.difference) == ("better", pytest.approx(0.5, abs=1e-12))
    assert quest.verify() == export.export(quest.store, tmp_path / "out.dsquest").findings == []
    assert "[reproduced]" in ds("replay", tmp_path / "out.dsquest", "--rerun", "--yes").stdout


def test_a_redrawn_split_is_reported_and_saying_so_keeps_the_runs(project, quest, ds, tmp_path):
    tasks.write(project, {"train.py": SPLIT})
    tasks.baseline(quest, reseed=True)
    assert "redraws the split of train_test_split (train.py:2). Verdicts still take the test set as fixed" in card(ds)
    result = tasks.baseline(quest, reseed=True, split="seeded").result()
    assert (result.id, result.contract.split, len(quest.store.state.jobs)) == ("baseline-v1", "seeded", 2)
    assert "so verdicts count its luck as noise" in card(ds)
    assert export.export(quest.store, tmp_path / "out.dsquest").findings == []
    assert ds.json("verify", tmp_path / "out.dsquest")["ok"]

    quest.experiment("other", "echo score: 0.5", seeds=1).wait()
    tasks.write(project, {"train.py": SPLIT})
    assert tasks.baseline(quest, reseed=True, split="fixed").id == "baseline-v2"


@pytest.mark.parametrize(
    ("script", "terms", "warning"),
    [
        ("print('score: 1')", {}, "Nothing was reseeded, and every seed gave the same value"),
        ("import random; random.seed(1); print('score: 1')", {}, "Every seed still gave the same value"),
        (TRAIN, {"split": "seeded"}, "No split by scikit-learn or torch was redrawn, yet verdicts take"),
    ],
)
def test_the_card_says_where_reseeding_fell_short(project, quest, ds, script, terms, warning):
    tasks.write(project, {"train.py": script})
    tasks.baseline(quest, reseed=True, **terms)
    assert warning in card(ds)


@pytest.mark.parametrize("isolation", ["auto", "tree"])
def test_the_evaluator_draws_what_its_run_drew(project, quest, ds, isolation):
    ds("config", "isolation", isolation)
    draw = "import os, random\ndrawn, file = random.Random(0).random(), os.environ['DS_OUTPUT'] + '/drawn'\n"
    score = "assert float(open(file).read()) == drawn\nprint('score:', drawn)"
    tasks.write(project, {"train.py": draw + "open(file, 'w').write(str(drawn))", "score.py": draw + score})
    result = tasks.baseline(quest, reseed=True, evaluator="python score.py").result()
    assert len(set(by_seed(result).values())) == 2
    assert [call.where for call in result.receipts[0].reseeded] == ["train.py:2", "score.py:2"]


@pytest.mark.parametrize("isolation", ["auto", "tree"])
def test_a_redrawn_split_is_refused_beside_a_model_trained_earlier(project, quest, ds, tmp_path, isolation):
    ds("config", "isolation", isolation)
    train = "import os\nos.path.exists('model.ckpt') or os.system('echo new > model.ckpt')\n"
    tasks.write(project, {"train.py": SPLIT + train + LOAD, "model.ckpt": "old"})
    quest.baseline("python train.py", metrics="score:max", seeds=2, reseed=True).wait()
    assert not quest.store.state.baseline.measured
    assert "loaded model.ckpt, trained earlier, and reseeding redrew the split of train_test_split" in card(ds)
    assert "load it from outside the project" in card(ds)
    assert quest.verify() == export.export(quest.store, tmp_path / "out.dsquest").findings == []

    terms = ("--metric", "score:max", "--seeds", 2, "--output", "model.ckpt")
    ds("baseline", "--reseed", *terms, "--wait", "--", "python train.py")
    assert quest.store.state.baseline.measured
    assert "trained earlier" not in card(ds)


def test_an_idea_that_loads_an_earlier_model_cannot_win_on_its_training_data(project, quest):
    tasks.write(project, {"train.py": SPLIT, "model.ckpt": "old"})
    tasks.baseline(quest, reseed=True)
    tasks.write(project, {"train.py": SPLIT.replace("sum(", "250_000 + sum(") + LOAD})
    result = quest.experiment("load").wait().result()
    assert result.verdict == "failed"
    assert "loaded model.ckpt, trained earlier" in result.reason


def test_an_evaluator_may_load_what_its_run_trained(project, quest):
    files = "import os\nfiles = ['model.ckpt', os.environ['DS_OUTPUT'] + '/last.ckpt']\n"
    train, score = "for file in files: open(file, 'w').write('new')", "for file in files: open(file).read()\n"
    tasks.write(project, {"train.py": files + train, "score.py": files + score + SPLIT, "model.ckpt": "old"})
    result = tasks.baseline(quest, reseed=True, evaluator="python score.py").result()
    assert len(by_seed(result)) == 2
    assert not any(receipt.earlier_models for receipt in result.receipts)


def test_an_earlier_model_without_a_known_split_is_warned_of(project, quest, ds):
    tasks.write(project, {"train.py": TRAIN + LOAD, "model.ckpt": "old"})
    assert len(by_seed(tasks.baseline(quest, reseed=True).result())) == 2
    assert "The runs loaded model.ckpt, trained earlier. If the code shuffles and splits" in card(ds)


def test_it_contradicts_deterministic(quest):
    with pytest.raises(DsError, match="Give one of them"):
        quest.baseline("true", metrics="score:max", reseed=True, deterministic=True)


def test_the_agent_is_told_of_it_and_uses_it(project, model):
    tasks.write(project, {"train.py": TRAIN})
    terms = {"command": "python train.py", "metrics": tasks.METRICS, "seeds": 2}
    model.script(does(call("confirm_baseline", **terms), call("wait")))
    model.script(does(call("confirm_baseline", **terms, reseed=True, reason="Its seed is fixed."), call("wait")))
    model.script(does(call("interact", kind="decision_request", message="Go on?", reply_mode="blocking")))
    quest = Quest.start("Raise the score", mode="autonomous", approve="auto", **model.options)
    quest.wait()
    assert "call confirm_baseline again with reseed=true" in model.told(1)
    assert "Reseeded: random.seed (train.py:3)" in model.told(2)
    assert quest.result("baseline").result().contract.sandboxed == (not sandbox.unavailable())
