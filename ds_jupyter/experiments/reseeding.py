"""What a reseeded run has reseeded, and what a baseline's seeds say about its contract."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import NamedTuple

from ds_jupyter.core.text import listed, shorten
from ds_jupyter.experiments.records import Contract, Receipt, SeededCall
from ds_jupyter.experiments.results import figure
from ds_jupyter.experiments.state import State, TrialRecord
from ds_jupyter.jobs.folder import JobFolder

MAX_CALLS, _MAX_BYTES = 12, 1 << 18


class Note(NamedTuple):
    text: str
    is_warning: bool = False


class _Words(NamedTuple):
    reseed: str
    seeded: str
    fixed: str
    otherwise: str


_FOR_USER = _Words(
    "give the baseline --reseed",
    "give the same baseline with --split seeded",
    "give the same baseline with --split fixed",
    "pass $DS_SEED to the script, or say --deterministic if nothing in it is random.",
)
_FOR_AGENT = _Words(
    "call confirm_baseline again with reseed=true and a reason",
    'call confirm_baseline again with split="seeded" and a reason',
    'call confirm_baseline again with split="fixed" and a reason',
    "have the code take its seed from $DS_SEED, unless nothing in it is random.",
)


def calls_of(*folders: JobFolder | None) -> list[SeededCall]:
    """From the lists that a run and its evaluator kept. A job could have written anything there."""
    splits: dict[tuple[str, str], bool] = {}
    for kind, name, where in (row for folder in folders if folder for row in _rows(folder) if len(row) == 3):
        call = shorten(name, 80), shorten(where, 80)
        splits[call] = splits.get(call, False) or kind == "split"
    calls = [SeededCall(name=name, where=where, splits=found) for (name, where), found in splits.items()]
    return sorted(calls, key=lambda call: not call.splits)[:MAX_CALLS]


def models_of(*folders: JobFolder | None) -> list[str]:
    """The files of trained models that they loaded, from the project's root."""
    rows = (row for folder in folders if folder for row in _rows(folder))
    return sorted({shorten(row[1], 1000) for row in rows if len(row) == 2 and row[0] == "model"})


def leak(receipt: Receipt) -> str | None:
    """Why a run's score cannot count. Its split cannot be spared, as it may draw on a seed that all the code shares."""
    splits = [call for call in receipt.reseeded if call.splits]
    if not (splits and receipt.earlier_models) or receipt.run.seed == 1:
        return None
    return (
        f"it loaded {listed(receipt.earlier_models)}, trained earlier, and reseeding redrew the split of "
        f"{_listed(splits)}, so the test set may hold that model's training data. Train the model in the run (--output "
        "starts runs without the file), or set a baseline without --reseed and give $DS_SEED to all but the split. "
        "If the model never saw this data, load it from outside the project"
    )


def _rows(folder: JobFolder) -> list[list[str]]:
    path = folder.reseeded / "calls.tsv"
    if path.is_file() and not path.is_symlink():
        with suppress(OSError), path.open("rb") as file:
            return [line.split("\t") for line in file.read(_MAX_BYTES).decode(errors="replace").split("\n")]
    return []


def notes(state: State, record: TrialRecord, *, for_agent: bool = False) -> Iterator[Note]:
    contract, words = state.contract_of(record.trial), _FOR_AGENT if for_agent else _FOR_USER
    name = contract.primary.name
    runs = [r for r in record.receipts.values() if r.run.phase == "screen" and name in r.metrics]
    if record.trial.kind != "baseline" or not runs or contract.deterministic:
        return
    is_constant = len(runs) > 1 and len({run.metrics[name] for run in runs}) == 1
    if not contract.reseed:
        if is_constant:
            advice = f"If the code has seeds of its own, {words.reseed}, which varies them."
            yield Note(f"Every seed gave the same value. {advice} Otherwise {words.otherwise}", True)
        return
    calls = list(dict.fromkeys(call for run in runs for call in run.reseeded))
    if not calls:
        same = ", and every seed gave the same value" if is_constant else ""
        found = f"Nothing was reseeded{same}: the code gave no seed to a library that reseeding reaches."
        yield Note(f"{found} Instead, {words.otherwise}", True)
        return
    first = next((run for run in runs if run.run.seed == 1), None)
    own = f" Seed 1 keeps the code's own seeds, and gave {name} {figure(first.metrics[name])}." if first else ""
    yield Note(f"Reseeded: {_listed(calls)}.{own}")
    if models := {path for run in runs for path in run.earlier_models}:
        risk = "If the code shuffles and splits the data itself, the test set now holds that model's training data"
        advice = "set a baseline without reseeding, and give $DS_SEED to all but the split"
        yield Note(f"The runs loaded {listed(models)}, trained earlier. {risk}: {advice}.", True)
    if is_constant:
        yield Note(f"Every seed still gave the same value. If other seeds govern it, {words.otherwise}", True)
    elif contract.split != "none":
        yield _split_note(contract, [call for call in calls if call.splits], words)


def _split_note(contract: Contract, splits: Sequence[SeededCall], words: _Words) -> Note:
    """A split that is redrawn may be one for validation beside a fixed test set, so the contract does not follow it."""
    if splits and contract.split == "seeded":
        return Note(f"Each seed redraws the split of {_listed(splits)}, so verdicts count its luck as noise.")
    if splits:
        return Note(
            f"Each seed redraws the split of {_listed(splits)}. Verdicts still take the test set as fixed, and so "
            f"need a larger gain. If {contract.primary.name} is scored on that split, {words.seeded}. "
            "Before the first experiment, that keeps these runs.",
            True,
        )
    unseen = "No split by scikit-learn or torch was redrawn"
    if contract.split == "seeded":
        risk = "Unless the code shuffles and splits the data itself, luck could pass for a gain"
        return Note(f"{unseen}, yet verdicts take the test set as redrawn. {risk}: {words.fixed}.", True)
    advice = f"If the code shuffles and splits the data itself, {words.seeded}."
    return Note(f"{unseen}, so verdicts take the test set as fixed. {advice}")


def _listed(calls: Sequence[SeededCall]) -> str:
    return ", ".join(f"{call.name} ({call.where})" if call.where else call.name for call in calls[:MAX_CALLS])
