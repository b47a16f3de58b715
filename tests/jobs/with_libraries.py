"""Tests that need XGBoost, LightGBM, JAX, TensorFlow or safetensors, which the test environment lacks.

Name this file to run them, and choose among them with -k.
"""

import pytest

from tests.jobs.test_reseed import assert_reseeded, models_loaded, run  # noqa: F401

DATA = "import json, pickle, numpy as np\nX = np.sin(np.arange(900.0) ** 2).reshape(-1, 3); y = X.prod(axis=1)\n"


def test_xgboost(run):  # noqa: F811
    script = """import xgboost as xgb
from sklearn.base import clone
data, half = xgb.DMatrix(X, y), {"subsample": 0.5, "nthread": 1}
def score(booster): return float(booster.predict(data).std())
def train(**given): return score(xgb.train({**half, **given}, data, 3))
def fit(model): return score(model.fit(X, y).get_booster())
def later(*given):
    booster = xgb.Booster(half, [data]); booster.set_param(*given)
    return [booster.update(data, step) for step in range(3)] and score(booster)
model = xgb.XGBRegressor(n_estimators=3, random_state=42, **half)
given = [train(seed=42), train(random_state="42"), fit(model), fit(clone(model)), fit(pickle.loads(pickle.dumps(model)))]
given += [later("seed", 42), later({"random_state": 42}), score(xgb.train([*half.items(), ("seed", 42)], data, 3))]
default = [train(), train(seed=0), train(seed=None), fit(xgb.XGBRegressor(n_estimators=3, **half))]
assert model.random_state == 42 and len(half) == 2 and given[0] != default[0]
first = xgb.train({**half, "seed": 42}, data, 1)
seeds = [json.loads(b.save_config())["learner"]["generic_param"]["seed"] for b in (first, xgb.train(half, data, 1, xgb_model=first))]
print(json.dumps([given, default, seeds]))
"""  # noqa: E501
    noted = assert_reseeded(run, DATA + script)
    assert noted[:2] == ["seed train train.py:7", "seed XGBRegressor.fit train.py:8"]


def test_lightgbm(run):  # noqa: F811
    script = """import lightgbm as lgb
half = {"bagging_fraction": 0.5, "bagging_freq": 1, "verbose": -1, "num_threads": 1}
def train(data=None, calls=(), **given):
    return lgb.train({**half, **given}, data or lgb.Dataset(X, y), 3, callbacks=list(calls)).predict(X).std()
model = lgb.LGBMRegressor(n_estimators=3, random_state=42, **half).fit(X, y)
rate = lgb.reset_parameter(learning_rate=[0.1, 0.2, 0.1])
given = [train(seed=42), train(random_seed="42"), model.predict(X).std(), train(lgb.Dataset(X, y, params=half).construct(), seed=42)]
default = [train(), train(bagging_seed=3), train(bagging_fraction_seed=3), train(seed=None, bagging_seed=None)]
bins = [train(bagging_freq=0, bin_construct_sample_cnt=50, **seed) for seed in ({}, {"data_seed": 1})]
assert model.random_state == model.booster_.params["random_state"] == 42
print(json.dumps([given, default, bins, [train(calls=[rate], seed=42)]]))
"""  # noqa: E501
    noted = assert_reseeded(run, DATA + script)
    assert noted == ["seed LGBMRegressor.fit train.py:7", "seed train train.py:6", "seed Dataset.construct train.py:9"]


def test_jax(run):  # noqa: F811
    script = """import json, jax, jax.numpy as jnp
from jax.random import PRNGKey, key, uniform
keys = [PRNGKey(42), key(seed=42), key(jnp.int32(42))]
keys += [jax.jit(lambda seed: key(seed))(kind(42)) for kind in (int, jnp.uint32, jnp.uint8)]
keys.append(jax.vmap(PRNGKey)(jnp.arange(43))[42])
large = [key(2**31 - 1), jax.jit(key)(2**31 - 1)]
print(json.dumps([[float(uniform(each)) for each in group] for group in (keys, large)]))
"""
    noted = assert_reseeded(run, script)
    assert noted[:2] == ["seed jax.random.PRNGKey train.py:3", "seed jax.random.key train.py:3"]


def test_tensorflow(run):  # noqa: F811
    script = """import json, tensorflow as tf
def order(seed): return str([int(each) for each in tf.data.Dataset.range(20).shuffle(20, seed=seed)])
@tf.function
def first(seed): return next(iter(tf.data.Dataset.range(999).shuffle(999, seed=seed)))
@tf.function
def traced(): return tf.random.uniform([])
def after(draw): tf.random.set_seed(42); return float(draw())
groups = [[order(1), order(1)], [float(tf.random.uniform([], seed=1))], [int(first(1)), int(first(tf.constant(1, tf.int64)))]]
groups += [[after(draw), after(draw)] for draw in (lambda: tf.random.uniform([]), traced)]
again = tf.random.Generator.from_seed(1); again.reset_from_seed(42)
print(json.dumps([*groups, [float(each.normal([])) for each in (again, tf.random.Generator.from_seed(42))]]))
"""  # noqa: E501
    noted = assert_reseeded(run, script)
    assert "seed set_seed train.py:7" in noted
    assert all("train.py" in call for call in noted)


@pytest.mark.parametrize("backend", ["tensorflow", "jax"])
def test_keras(run, monkeypatch, backend):  # noqa: F811
    monkeypatch.setenv("KERAS_BACKEND", backend)
    script = """import keras
def fit():
    keras.utils.set_random_seed(42)
    model = keras.Sequential([keras.layers.Dense(4), keras.layers.Dropout(0.5), keras.layers.Dense(1)])
    model.compile("sgd", "mse")
    return model.fit(X, y, verbose=0).history["loss"][0]
def copies(one): return one, type(one).from_config(one.get_config())
weights = [str(each((3,))) for each in copies(keras.initializers.GlorotUniform(seed=1))]
masks = [str(each(np.ones(30), training=True)) for each in copies(keras.layers.Dropout(0.5, seed=1))]
draws = [str(keras.random.normal((2,), seed=each)) for each in (1, *copies(keras.random.SeedGenerator(1)))]
print(json.dumps([weights, masks, draws, [fit(), fit()]]))
"""
    noted = assert_reseeded(run, DATA + script)
    assert "seed set_random_seed train.py:5" in noted
    assert not any(call.endswith("train.py:6") for call in noted)


@pytest.mark.parametrize(
    ("library", "file", "save", "load"),
    [
        ("xgboost", "a.json", "XGBRegressor().fit(X, y).save_model(file)", "XGBRegressor().load_model(file)"),
        ("lightgbm", "a.txt", "train({}, Dataset(X, y), 1).save_model(file)", "Booster(model_file=file)"),
        ("safetensors.numpy", "a.safetensors", "save_file({'x': X}, file)", "load_file(file)"),
        ("keras", "a.h5", "Sequential([Input([3]), layers.Dense(1)]).save(file)", "saving.load_model(file)"),
        ("keras", "a.keras", "Sequential([Input([3]), layers.Dense(1)]).save(file)", "saving.load_model(file)"),
    ],
)
def test_a_model_that_a_library_loads_is_noted(run, library, file, save, load):  # noqa: F811
    start = f"{DATA}from {library} import *\nfile = {file!r}\n"
    assert models_loaded(run, start + save, start + load) == [file]
