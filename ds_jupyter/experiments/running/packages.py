"""How the packages that a comparison's runs had differ from each other, and from those that they would have now."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import Any

from ds_jupyter.experiments.records import Receipt
from ds_jupyter.experiments.running import runs
from ds_jupyter.experiments.state import Store
from ds_jupyter.jobs.folder import JobFolder, read_note

# As in `numpy-2.1.0`. Python itself is among them.
Packages = frozenset[str]


@dataclass(frozen=True)
class Drift:
    """What has been installed or removed in a run's environment since that run."""

    receipt: Receipt
    names: Packages
    is_addition: bool


def drifts(store: Store, trial: str, compared: Sequence[Receipt], unused: Sequence[Receipt]) -> Iterator[Drift]:
    """Only of packages in which the `compared` runs differ: a change that came after all of them favours no side."""
    for of_evaluator in (False, True):
        if not (disputed := _disputed(store, compared, of_evaluator)):
            continue
        now: dict[str, Packages] = {}
        for receipt in (*compared, *unused):
            if (then := _recorded(store, receipt, of_evaluator)) is None:
                continue
            if (side := receipt.run.side) not in now:
                now[side] = _packages(runs.machine_now(store, side, trial, of_evaluator=of_evaluator))
            if names := _names((then ^ now[side]) & disputed):
                yield Drift(receipt, names, is_addition=names.isdisjoint(_names(then)))


def of_one_side(store: Store, own: Sequence[Receipt], theirs: Sequence[Receipt]) -> Packages:
    """What each side's environment has to itself, such as the agent's installs beside a user's baseline."""
    if not (own and theirs and (disputed := _disputed(store, [*own, *theirs], False))):
        return frozenset()
    ours, other = (_packages(runs.machine_now(store, side[0].run.side, own[0].run.trial)) for side in (own, theirs))
    return (ours ^ other) & disputed


def _disputed(store: Store, receipts: Sequence[Receipt], of_evaluator: bool) -> Packages:
    found = {each for receipt in receipts if (each := _recorded(store, receipt, of_evaluator)) is not None}
    return frozenset.union(*found) - frozenset.intersection(*found) if found else frozenset()


def _recorded(store: Store, receipt: Receipt, of_evaluator: bool) -> Packages | None:
    folder = receipt.scored_in if of_evaluator else receipt.folder
    return _read(store.folder.root / folder, receipt.outputs) if folder else None


@lru_cache(maxsize=512)
def _read(folder: Path, outputs: str) -> Packages | None:
    return _packages(note) if (note := read_note(JobFolder(folder).machine)) else None


def _packages(machine: Mapping[str, Any]) -> Packages:
    return frozenset([f"Python-{machine['python']}", *machine["packages"]])


def _names(packages: Iterable[str]) -> Packages:
    return frozenset(each.partition("-")[0] for each in packages)
