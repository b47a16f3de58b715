"""The start-up code that mixes a run's seed into a script's own."""

import importlib
import json
import os
import subprocess
import sys

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from ds_jupyter.jobs.variables import BOOT


@pytest.fixture
def run(tmp_path):
    """What a script prints last, as JSON, and the calls that were noted. With no seed it runs as the user's would."""

    def script_on(seed, script):
        (tmp_path / "train.py").write_text(script)
        (folder := tmp_path / f"seed-{seed}").mkdir(exist_ok=True)
        search = os.pathsep.join([str(BOOT), str(tmp_path / "site-packages"), os.environ.get("PYTHONPATH", "")])
        reseeded = {"PYTHONPATH": search, "DS_JOB_RESEED": str(folder) if seed else "", "DS_SEED": str(seed)}
        reseeded["DS_JOB_ROOTS"] = str(tmp_path)
        done = subprocess.run(
            [sys.executable, "train.py"], cwd=tmp_path, env=os.environ | reseeded, text=True, capture_output=True
        )
        assert done.returncode == 0, done.stderr
        noted = (folder / "calls.tsv").read_text().splitlines() if (folder / "calls.tsv").exists() else []
        return json.loads(done.stdout.splitlines()[-1]), [line.replace("\t", " ").strip() for line in noted]

    return script_on


def assert_reseeded(run, script):
    """The script prints groups of draws, which are equal within each group."""
    (own, _), (first, noted), (second, _) = (run(seed, script) for seed in (None, 1, 2))
    assert first == own
    for before, after in zip(own, second, strict=True):
        assert len(set(before)) == len(set(after)) == 1
        assert before != after
    return noted


def models_loaded(run, earlier, script):
    run(None, f"{earlier}\nprint(0)")
    return [line.removeprefix("model ") for line in run(2, f"{script}\nprint(0)")[1] if line.startswith("model ")]


@pytest.fixture(scope="module")
def reseed():
    with pytest.MonkeyPatch.context() as patch:
        patch.syspath_prepend(BOOT)
        return importlib.import_module("ds_reseed")


@settings(derandomize=True, deadline=None)
@given(st.integers(-(2**63), 2**64 - 1), st.integers(2, 10**6))
def test_a_seed_changes_keeps_its_range_and_can_be_told_from_any_other(reseed, seed, run):
    mixed = reseed.mix(seed, reseed.offset_of(run))
    assert mixed != seed == reseed.mix(mixed, -reseed.offset_of(run)) == reseed.mix(seed, reseed.offset_of(1))
    assert [mixed < edge for edge in (0, 2**31, 2**32)] == [seed < edge for edge in (0, 2**31, 2**32)]


def test_the_standard_library_and_no_other_is_imported(run):
    script = """import json, pickle, random, sys
from random import seed
def after(set_seed, *given): set_seed(*given); return random.random()
print(json.dumps([
    [after(seed, 42), random.Random(42).random(), random.Random(x=42.0).random(), after(lambda: seed(a=42))],
    [after(pickle.loads(pickle.dumps(seed)).__func__, random._inst, "a"), random.Random("a").random()],
]))
assert "numpy" not in sys.modules and after(seed) != after(seed)
"""
    noted = assert_reseeded(run, script)
    assert noted == ["seed random.seed train.py:3", "seed random.seed train.py:5", "seed random.seed train.py:6"]


def test_numpy(run):
    script = """import copy, json, pickle, numpy as np
from numpy.random import PCG64, Generator, RandomState, SeedSequence, default_rng
class Mine(RandomState): pass
np.random.seed(42); again = RandomState(); again.seed(42)
legacy = [np.random, again, RandomState(seed=np.int64(42)), Mine(42), copy.deepcopy(RandomState(42))]
new = [default_rng(42), Generator(PCG64(42)), default_rng(SeedSequence(42)), pickle.loads(pickle.dumps(default_rng(42)))]
new.append(pickle.loads(pickle.dumps(Generator(PCG64(SeedSequence(42))))))
children = [default_rng(SeedSequence(7).spawn(1)[0]), default_rng(SeedSequence(7, spawn_key=(0,))), default_rng(7).spawn(1)[0]]
lists = [default_rng([1, 2]), default_rng(np.array([1, 2]))]
assert isinstance(np.random.mtrand._rand, RandomState) and not isinstance(again, Mine)
assert isinstance(default_rng(1).bit_generator, PCG64) and pickle.loads(pickle.dumps(np.random.seed))
print(json.dumps([[each.random() for each in group] for group in (legacy, new, children, lists)]))
"""  # noqa: E501
    assert "seed numpy.random.default_rng train.py:6" in assert_reseeded(run, script)


def test_scikit_learn_with_its_workers_and_which_calls_split(run):
    script = """import json, numpy as np
from sklearn.ensemble import HistGradientBoostingRegressor, RandomForestRegressor
from sklearn.model_selection import cross_val_score, train_test_split
X = np.arange(60.0).reshape(-1, 1); y = np.sin(X[:, 0])
parts = [train_test_split(X, random_state=0)[1], train_test_split(X, random_state=np.random.RandomState(0))[1]]
train_test_split(X, shuffle=False)
HistGradientBoostingRegressor(max_iter=2, early_stopping=True, random_state=0).fit(X, y)
scores = [cross_val_score(RandomForestRegressor(3, random_state=0), X, y, cv=2, n_jobs=n).sum() for n in (1, 2)]
print(json.dumps([[str(part) for part in parts], scores]))
"""
    noted = assert_reseeded(run, script)
    assert [call for call in noted if call.startswith("split")] == ["split train_test_split train.py:5"]
    assert {"seed HistGradientBoostingRegressor.fit train.py:7", "seed cross_val_score train.py:8"} < set(noted)


def test_a_model_from_before_is_told_from_data_downloads_and_the_runs_own(run):
    earlier = """import joblib, os, numpy as np
from sklearn.linear_model import Ridge
from sklearn.preprocessing import StandardScaler
fitted = Ridge().fit(np.eye(2), [0, 1])
os.makedirs("hf/models--bert")
for file in ("a.pkl", "unread.pkl", "replaced.pkl", "hf/models--bert/model.bin"): joblib.dump(fitted, file)
joblib.dump({"best": fitted}, "b.joblib", compress=3)
joblib.dump(np.eye(2), "weights.pkl")
joblib.dump({"weight": np.eye(2), "scaler": StandardScaler()}, "model_data.pkl")
"""
    script = """import joblib, pathlib
joblib.dump(joblib.load("a.pkl"), "replaced.pkl")
for file in ("a.pkl", "b.joblib", "weights.pkl", "model_data.pkl", "replaced.pkl", "hf/models--bert/model.bin"):
    joblib.load(pathlib.Path(file))
"""
    assert models_loaded(run, earlier, script) == ["a.pkl", "b.joblib", "weights.pkl"]


def test_a_library_keeps_the_constants_that_it_draws_when_imported(run, tmp_path):
    (tmp_path / "site-packages").mkdir()
    library = "import random\nTABLE = random.Random(1).random()\ndef set_seed(seed): random.seed(seed)"
    (tmp_path / "site-packages/hashing.py").write_text(library)
    script = "import hashing, random\nhashing.set_seed(1)\nprint([hashing.TABLE, random.random()])"
    (table, drawn), noted = run(2, script)
    assert (table, noted) == (0.13436424411240122, ["seed set_seed train.py:2"])
    assert drawn != table


def test_a_kernel_that_the_run_starts_is_reseeded_in_its_cells_alone(run):
    script = """import nbclient, nbformat
cells = [nbformat.v4.new_code_cell("import random\\nrandom.seed(1); print([[random.random()]])")]
print(nbclient.execute(nbformat.v4.new_notebook(cells=cells), kernel_name="python3").cells[0].outputs[0].text.strip())
"""
    assert assert_reseeded(run, script) == ["seed random.seed line 2 of a cell"]
