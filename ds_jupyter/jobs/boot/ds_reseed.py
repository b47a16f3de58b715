"""Mixes a run's seed into those that a script gives to the libraries in `install`, and so to what builds on them.

`sitecustomize` loads this, so any Python from 3.7 on may run it. It imports none of those libraries: each is changed
when the script imports it.
"""

from __future__ import annotations

import operator
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from ds_jupyter.jobs.boot.ds_imports import after_import
    from ds_jupyter.jobs.boot.ds_reseed_log import SeedLog
    from ds_jupyter.jobs.boot.ds_reseed_models import watch_models
else:
    from ds_imports import after_import
    from ds_reseed_log import SeedLog
    from ds_reseed_models import watch_models

# Every library takes a seed of 31 bits. The bits above them stay, so a seed stays in whatever range it was in.
_LOW = 2**31 - 1
# Odd, so that no two runs have the same offset, and large, so that one run's 43 is not the next one's 42.
_STRIDE = 0x1E3779B1
_BIT_GENERATORS = ("MT19937", "PCG64", "PCG64DXSM", "Philox", "SFC64")
_SEED_NAMES = ("seed", "random_seed", "random_state")
# LightGBM derives these from `seed`. Without one, each has its default.
_LIGHTGBM_DEFAULTS = {
    ("data_random_seed", "data_seed"): 1,
    ("feature_fraction_seed",): 2,
    ("bagging_seed", "bagging_fraction_seed"): 3,
    ("drop_seed",): 4,
    ("objective_seed",): 5,
    ("extra_seed",): 6,
}


def offset_of(run: int) -> int:
    """Zero for seed 1, with which every baseline starts."""
    return (run - 1) * _STRIDE & _LOW


def _is_seed(given: object) -> bool:
    """Not None, nor a generator that was seeded before."""
    return isinstance(given, (str, bytes, bytearray, float, list, tuple, range)) or hasattr(given, "__index__")


def mix(seed: Any, offset: int) -> Any:
    """Equal seeds stay equal, and others stay distinct."""
    if isinstance(seed, (str, bytes, bytearray)):
        return seed + (f"/{offset}" if isinstance(seed, str) else b"/%d" % offset)  # type: ignore[operator]
    if isinstance(seed, float):
        return mix(hash(seed), offset)
    if isinstance(seed, (list, tuple, range)) or getattr(seed, "ndim", 0) > 0:
        # Before Python 3.11, `random` takes whatever has a hash.
        return tuple(mix(each, offset) if _is_seed(each) else each for each in seed)
    try:
        number = operator.index(seed)
    except (TypeError, AttributeError):
        # JAX or TensorFlow is tracing it, so it has no value yet.
        number = seed.astype("int32") if getattr(seed.dtype, "itemsize", 4) < 4 else seed
    return number ^ (number ^ (number + offset)) & _LOW


class Reseeder:
    def __init__(self, run: int, log: SeedLog) -> None:
        self.offset = offset_of(run)
        self.log = log

    def seeding(self, call: Any, name: str, keyword: str, at: int = 0) -> Any:
        """`call`, with a seed mixed that comes as the argument `at` or by `keyword`."""

        def mixed(seed: Any) -> Any:
            if not (_is_seed(seed) and self.log.admits(name) and self.offset):
                return seed
            return mix(seed, self.offset)

        def reseeded(*arguments: Any, **keywords: Any) -> Any:
            if len(arguments) > at:
                arguments = (*arguments[:at], mixed(arguments[at]), *arguments[at + 1 :])
            elif keyword in keywords:
                keywords[keyword] = mixed(keywords[keyword])
            return call(*arguments, **keywords)

        return _named(reseeded, call, name)

    def parameters(self, name: str, given: list[Any], seeds: tuple[str, ...], defaults: list[Any]) -> list[Any]:
        """A booster's pairs of a name and a value, with the seeds mixed. It takes a number as text too."""
        pairs = [*defaults, *given]
        found = [key in seeds and str(value).replace("-", "", 1).isdecimal() for key, value in pairs]
        if not (any(found) and self.log.admits(name) and self.offset):
            return given
        return [(key, mix(int(value), self.offset) if found[at] else value) for at, (key, value) in enumerate(pairs)]

    def unmixing(self, call: Any, name: str) -> Any:
        """A script that reads its seed back may set it again, and must then get the same numbers."""
        return _named(lambda *arguments: mix(call(*arguments), -self.offset), call, name)

    def splitting(self, call: Any, name: str) -> Any:
        def watched(*arguments: Any, **keywords: Any) -> Any:
            self.log.note_split(name)
            return call(*arguments, **keywords)

        return _named(watched, call, f"{call.__module__}.{call.__name__}")

    def change_random(self, random: Any) -> None:
        random.Random.seed = self.seeding(random.Random.seed, "random.seed", "a", at=1)
        random.Random.seed.__qualname__ = "Random.seed"
        random.seed = random._inst.seed

    def change_numpy(self, random: Any) -> None:
        """scikit-learn, SciPy and pandas turn a `random_state` into one of these."""

        def replace(name: str, keyword: str, **methods: Any) -> None:
            real = getattr(random, name)
            methods["__init__"] = self.seeding(real.__init__, f"numpy.random.{name}", keyword, at=1)
            setattr(random, name, _subclass(real, "numpy.random", methods))

        random.seed = self.seeding(random.seed, "numpy.random.seed", "seed")
        replace("RandomState", "seed", seed=self.seeding(random.RandomState.seed, "numpy.random.seed", "seed", at=1))
        random.default_rng = self.seeding(random.default_rng, "numpy.random.default_rng", "seed")
        spawn = random.SeedSequence.spawn

        def reseeded(*arguments: Any, **keywords: Any) -> Any:
            """Its name tells the log that the children's entropy is mixed already."""
            return spawn(*arguments, **keywords)

        replace("SeedSequence", "entropy", spawn=reseeded)
        for name in (name for name in _BIT_GENERATORS if hasattr(random, name)):
            replace(name, "seed")

    def watch_scikit_learn(self, splitters: Any) -> None:
        """A splitter asks for a generator only if it shuffles."""
        splitters.check_random_state = self.splitting(splitters.check_random_state, "split")

    def change_torch(self, torch: Any) -> None:
        """Every device's seed ends up at a generator. A subclass will not do here: torch.compile needs the real one."""
        import gc

        # The class is compiled and refuses new attributes, so they go into the dict behind its read-only view.
        methods = gc.get_referents(vars(torch.Generator))[0]
        seed, initial = torch.Generator.manual_seed, torch.Generator.initial_seed
        methods["manual_seed"] = self.seeding(seed, "torch.Generator.manual_seed", "seed", at=1)
        methods["initial_seed"] = self.unmixing(initial, "torch.Generator.initial_seed")
        getattr(sys, "_clear_internal_caches" if sys.version_info >= (3, 13) else "_clear_type_cache")()

    def watch_torch(self, datasets: Any) -> None:
        datasets.random_split = self.splitting(datasets.random_split, "random_split")

    def change_xgboost(self, core: Any) -> None:
        """Every parameter goes through `set_param`. The script's own dict and estimator keep their seeds."""
        create, set_param = core.Booster.__init__, core.Booster.set_param

        def reseeded(booster: Any, params: Any, value: Any = None) -> None:
            if isinstance(params, str):
                params = [(params, value)]
            given = list(params.items() if hasattr(params, "items") else params)
            caller = sys._getframe(1)
            # A new booster with data to train on. One that continues another has that one's seed.
            made = caller.f_locals if caller.f_code is create.__code__ else {}
            is_new = made.get("cache") and not isinstance(made.get("model_file"), core.Booster)
            defaults = [("random_state", 0)] if is_new and not _gives(given, _SEED_NAMES) else []
            set_param(booster, self.parameters("xgboost.Booster", given, _SEED_NAMES, defaults))

        core.Booster.set_param = _named(reseeded, set_param, "xgboost.core.set_param")

    def change_lightgbm(self, basic: Any) -> None:
        """Parameters are mixed as they become text for the compiled library, so that Python never sees them so."""
        name = "_param_dict_to_str" if hasattr(basic, "_param_dict_to_str") else "param_dict_to_str"
        to_text, seeds = getattr(basic, name), sum(_LIGHTGBM_DEFAULTS, _SEED_NAMES)

        def reseeded(params: Any) -> Any:
            caller, given = sys._getframe(1).f_code, list((params or {}).items())
            # A dataset or a booster is being made. Most other callers only predict or compare.
            is_new = caller.co_name == "_lazy_init" or "train_set" in caller.co_varnames
            if not (is_new or caller.co_name == "reset_parameter"):
                return to_text(params)
            unset = _LIGHTGBM_DEFAULTS.items() if is_new and not _gives(given, _SEED_NAMES) else ()
            defaults = [(names[0], seed) for names, seed in unset if not _gives(given, names)]
            given = [(key, value) for key, value in given if value is not None]
            return to_text(dict(self.parameters("lightgbm.Booster", given, seeds, defaults)))

        setattr(basic, name, reseeded)

    def change_jax(self, random: Any) -> None:
        for name in (name for name in ("PRNGKey", "key") if hasattr(random, name)):
            setattr(random, name, self.seeding(getattr(random, name), f"jax.random.{name}", "seed"))

    def change_tensorflow(self, seeds: Any) -> None:
        """The global seed, and that of a single operation or dataset."""
        seeds.set_random_seed = self.seeding(seeds.set_random_seed, f"{seeds.__name__}.set_random_seed", "seed")
        seeds.get_seed = self.seeding(seeds.get_seed, f"{seeds.__name__}.get_seed", "op_seed")

    def change_tensorflow_generators(self, ops: Any) -> None:
        ops.create_rng_state = self.seeding(ops.create_rng_state, f"{ops.__name__}.create_rng_state", "seed")

    def change_keras(self, seeds: Any) -> None:
        """Keras 3 has seeds of its own, whatever its backend."""
        draw, make_default, create = seeds.draw_seed, seeds.make_default_seed, seeds.SeedGenerator.__init__
        draw_mixed = self.seeding(draw, "keras.random.draw_seed", "seed")
        create_mixed = self.seeding(create, "keras.random.SeedGenerator", "seed", at=1)
        # These come from `random`, which is mixed already.
        defaults: set[int] = set()

        def make_default_seed() -> Any:
            seed = make_default()
            defaults.add(seed)
            return seed

        def create_generator(generator: Any, seed: Any = None, *arguments: Any, **keywords: Any) -> None:
            create_mixed(generator, seed, *arguments, **keywords)
            # A copy is made from this, and must not be mixed twice.
            generator._initial_seed = seed

        seeds.make_default_seed = make_default_seed
        seeds.draw_seed = lambda seed: (draw if isinstance(seed, int) and seed in defaults else draw_mixed)(seed)
        seeds.SeedGenerator.__init__ = _named(create_generator, create, "keras.random.__init__")


def _gives(pairs: list[Any], names: tuple[str, ...]) -> bool:
    return any(key in names and value is not None for key, value in pairs)


def _named(wrapper: Any, call: Any, name: str) -> Any:
    """So that it shows the real signature, and pickles by the name that it has without us."""
    wrapper.__module__, _, wrapper.__name__ = name.rpartition(".")
    wrapper.__qualname__, wrapper.__doc__, wrapper.__wrapped__ = wrapper.__name__, call.__doc__, call
    return wrapper


def _subclass(real: Any, module: str, methods: dict[str, Any]) -> Any:
    """A compiled class cannot be changed. This one takes its name, and counts its instances as its own."""

    class StandIn(type(real)):  # type: ignore[misc]
        def __instancecheck__(cls, instance: object) -> bool:
            return isinstance(instance, real) if cls is made else type.__instancecheck__(cls, instance)

        def __subclasscheck__(cls, other: type) -> bool:
            return issubclass(other, real) if cls is made else type.__subclasscheck__(cls, other)

    made = StandIn(real.__name__, (real,), {**methods, "__module__": module, "__doc__": real.__doc__, "__slots__": ()})
    return made


def install(run: int, folder: str, roots: str) -> None:
    """`roots` has a line for each path at which the run may see the project."""
    reseeder = Reseeder(run, SeedLog(folder, globals()))
    after_import(watch_models(reseeder.log.write, roots.split("\n")))
    after_import(
        {
            "random": reseeder.change_random,
            "numpy.random": reseeder.change_numpy,
            "sklearn.model_selection._split": reseeder.watch_scikit_learn,
            "torch": reseeder.change_torch,
            "torch.utils.data.dataset": reseeder.watch_torch,
            "xgboost": lambda xgboost: reseeder.change_xgboost(xgboost.core),
            "lightgbm": lambda lightgbm: reseeder.change_lightgbm(lightgbm.basic),
            "jax.random": reseeder.change_jax,
            "tensorflow.python.framework.random_seed": reseeder.change_tensorflow,
            "tensorflow.python.ops.stateful_random_ops": reseeder.change_tensorflow_generators,
            "keras.src.random.seed_generator": reseeder.change_keras,
        }
    )
