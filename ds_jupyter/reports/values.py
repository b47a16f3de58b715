"""Resolve a reference such as {{wider accuracy difference}} to a value and the runs that gave it."""

import math
import shlex
import statistics
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

from ds_jupyter.core.text import shorten
from ds_jupyter.errors import DsError
from ds_jupyter.experiments import names, results
from ds_jupyter.experiments.measurements import findings
from ds_jupyter.experiments.measurements.wording import headline, number_text
from ds_jupyter.experiments.numerals import Numeral
from ds_jupyter.experiments.records import Comparison, Estimate, Receipt
from ds_jupyter.experiments.running.cases import reference_runs
from ds_jupyter.experiments.state import TrialRecord
from ds_jupyter.reports import wording
from ds_jupyter.reports.logs import LeftOut, Logs
from ds_jupyter.reports.state import State

COMPARED = ("baseline", "difference", "interval", "ratio")
OF_INTERVAL = ("interval", "low", "high")
FIELDS = ("value", *COMPARED, "low", "high", "min", "max", "verdict", "seeds")


@dataclass(frozen=True)
class ValueRef:
    words: list[str]
    options: dict[str, str]

    def allow(self, *names: str) -> None:
        if unknown := [name for name in self.options if name not in names]:
            raise DsError(f"it has no option {unknown[0]}. It takes {', '.join(names) or 'none'}")

    def number(self, name: str) -> float | None:
        try:
            found = float(self.options[name]) if name in self.options else None
        except ValueError:
            found = math.nan
        if found is not None and not math.isfinite(found):
            raise DsError(f"{name} must be a number")
        return found


@dataclass(frozen=True)
class Value:
    text: str
    meaning: str
    trial: str
    runs: tuple[Receipt, ...]


def parse(text: str) -> ValueRef:
    try:
        words = shlex.split(text)
    except ValueError as error:
        raise DsError("its quotation marks do not match") from error
    if not (bare := [word for word in words if "=" not in word]):
        raise DsError("it names nothing")
    return ValueRef(bare, dict(word.split("=", 1) for word in words if "=" in word))


def record_of(state: State, name: str) -> TrialRecord:
    """Look up a trial by name. A claim's id stands for its test, and a measurement's name for its latest."""
    if name not in state.knowledge.claims and (measurement := findings.cited(state, name)):
        return measurement
    tests = state.knowledge.claims[name].tests if name in state.knowledge.claims else []
    measured = [id for id in tests if state.trials[id].measured]
    return state.trial((measured or tests or [names.find(state, name)])[-1])


def cited_as(record: TrialRecord) -> str:
    return record.trial.question.name if record.trial.question else record.id


def sound(state: State, name: str) -> TrialRecord:
    record = record_of(state, name)
    if not record.measured:
        raise DsError(f"{record.id} has no sound values, since it is {results.label(record)}")
    return record


def main_metric(state: State, record: TrialRecord) -> str:
    if not record.trial.question:
        return state.contract_of(record.trial).primary.name
    estimates = headline(record.judgement.estimates if record.judgement else [])
    return estimates[0].name if estimates else ""


def own_runs(record: TrialRecord, phase: str = "") -> list[Receipt]:
    """By default those on which it was first measured, which for a timed experiment were made in pairs."""
    own = [r for r in record.receipts.values() if r.run.side == record.id and r.metrics]
    phase = phase or ("screen" if any(r.run.phase == "screen" for r in own) else "paired")
    found = (r for r in own if r.run.phase == phase)
    return sorted(found, key=lambda receipt: receipt.run.seed)


def comparison_of(record: TrialRecord, metric: str, *, held_out: bool = False) -> Comparison | None:
    judgement = record.judgement
    if not judgement or judgement.verdict == "not_comparable":
        return None
    compared = [judgement.held_out] if held_out else [judgement.comparison, *judgement.others]
    return next((c for c in compared if c and c.metric == metric), None)


def runs_of(state: State, record: TrialRecord, comparison: Comparison, side: str | None) -> list[Receipt]:
    seeds = {pair.seed for pair in comparison.pairs if pair.phase == comparison.phase}
    other = state.trials.get(record.trial.against or "")
    # The trial's own receipts come last, and so take the place of the other's for the same seed.
    every = [*(reference_runs(state, record) if other else ()), *record.receipts.values()]
    found = {r.run.seed: r for r in every if (r.run.side, r.run.phase) == (side, comparison.phase)}
    return [found[seed] for seed in sorted(seeds & found.keys())]


def resolve(state: State, logs: Logs, request: ValueRef) -> Value:
    name, *rest = request.words
    flags = [word for word in rest if word in ("%", "held_out", "abs")]
    rest = [word for word in rest if word not in flags]
    record = record_of(state, name)
    has_field = rest and rest[-1] in FIELDS and " ".join(rest) not in ("low", "high", *_taken(state, record))
    field = rest.pop() if has_field else "value"
    if field == "verdict":
        split = " on this split" if record.judgement and record.judgement.on_this_split else ""
        return Value(wording.verdict(record) + split, "the verdict", record.id, tuple(record.receipts.values()))
    record = sound(state, name)
    metric = " ".join(rest) or main_metric(state, record)
    comparison = comparison_of(record, metric, held_out="held_out" in flags)
    picks = [name for name in request.options if name != "digits"]
    estimate = _estimate(record, metric, is_named=bool(rest) or field == "seeds") if not picks else None
    is_compared = "held_out" in flags or (
        field in (*COMPARED, *OF_INTERVAL) and not (estimate and field in OF_INTERVAL)
    )
    if is_compared and (picks or not comparison):
        kind = "held-out " if "held_out" in flags else ""
        raise DsError(
            f"{picks[0]}= picks no comparison" if picks else f"{record.id} has no {kind}comparison of {metric}"
        )
    if comparison and not picks:
        numbers, meaning, runs = _compared(state, record, comparison, "interval" if field in OF_INTERVAL else field)
    elif estimate and field in ("value", *OF_INTERVAL):
        numbers, meaning, runs = _estimated(record, estimate, field)
    else:
        numbers, meaning, runs = _own(state, logs, record, metric, field, request)
    if field == "seeds":
        return Value(str(len(runs)), "the number of seeds", record.id, tuple(runs))
    if field in ("low", "high"):
        numbers, meaning = [numbers[field == "high"]], f"{field} end of the {meaning}"
    is_difference = bool(comparison) and field in ("difference", *OF_INTERVAL)
    if "abs" in flags and field != "difference":
        raise DsError("abs is only for a difference")
    if "%" in flags and field != "ratio" and max(map(abs, numbers)) > 2:
        raise DsError(f"it is {numbers[0]:.4g}, which is no fraction. Leave the % out, and write the sign after it")
    scale = 100 if "%" in flags else 1
    unit = "" if is_difference else "%" if scale > 1 else "×" if field == "ratio" else ""
    width = scale * (estimate.interval[1] - estimate.interval[0]) if estimate and estimate.interval else None
    sign, places = "+" if is_difference and "abs" not in flags else "", 3 if is_difference or field == "ratio" else None
    amounts = ((abs(x) if "abs" in flags else x) * scale for x in numbers)
    shown = [_written(x, sign, request.number("digits"), places, width) + unit for x in amounts]
    replaced = (
        f" (under the replaced contract v{record.trial.contract})" if results.is_superseded(state, record) else ""
    )
    meaning += ", in percentage points" if scale > 1 and not unit else ""
    return Value(" to ".join(shown) + replaced, meaning, record.id, tuple(runs))


def _taken(state: State, record: TrialRecord) -> list[str]:
    """The names of metrics that could be read as a field. A script may well have called one "ratio"."""
    if record.trial.question:
        return list(record.judgement.metrics) if record.judgement else []
    own = [metric.name for metric in state.contract_of(record.trial).metrics]
    return [*own, *COMPARED] if record.trial.kind == "test" else own


def _written(number: float, sign: str, digits: float | None, places: int | None, width: float | None) -> str:
    """Requested digits are shown even if zero. Otherwise thousands get no exponent, and `width` is an interval's."""
    if digits is not None:
        if digits not in range(1, 18):
            raise DsError("digits must be from 1 to 17")
        return f"{number:{sign}#.{int(digits)}g}".replace(".e", "e").removesuffix(".")
    if 1000 <= abs(number) < 1e15 and not width:
        return f"{number:{sign}.1f}".removesuffix(".0")
    return f"{number:{sign}.{places}g}" if places else number_text(number, width)


def _estimate(record: TrialRecord, metric: str, *, is_named: bool) -> Estimate | None:
    """Of a measurement, only what its receipts kept. Its log may have a value that was then withdrawn."""
    if not record.trial.question or not record.judgement:
        return None
    known = shorten(", ".join(each.name for each in record.judgement.estimates), 300) or "none"
    if not is_named and len(record.judgement.estimates) != 1:
        raise DsError(f"name one of the numbers of {record.id}. It has: {known}")
    if metric not in record.judgement.metrics:
        raise DsError(f"{record.id} did not measure {metric}. It has: {known}")
    return findings.estimate_of(record, metric) or Estimate(name=metric, value=record.judgement.metrics[metric])


def _estimated(record: TrialRecord, estimate: Estimate, field: str) -> tuple[Sequence[float], str, list[Receipt]]:
    runs = own_runs(record)
    if field == "value":
        return [estimate.value], f"{'mean ' if len(runs) > 1 else ''}{estimate.name}", runs
    if not estimate.interval:
        ends = f"{estimate.name}_low and {estimate.name}_high"
        raise DsError(f"{estimate.name} has no interval. Have the script report {ends}, or measure on more seeds")
    if estimate.interval_from == "seeds":
        return estimate.interval, f"95% interval of the mean of {estimate.name} over seeds", runs
    how = "from the script's own intervals on several seeds" if len(runs) > 1 else "as the script computed it"
    return estimate.interval, f"interval of {estimate.name}, {how}", runs


def _compared(
    state: State, record: TrialRecord, c: Comparison, field: str
) -> tuple[Sequence[float], str, list[Receipt]]:
    own, other = (runs_of(state, record, c, side) for side in (record.id, record.trial.against))
    versus = f"{c.metric} against {record.trial.against}"
    # A comparison may be moved onto the scale of its reference's own result, and its means are then not its pairs'.
    paired = [pair.baseline for pair in c.pairs if pair.phase == c.phase]
    is_anchored = bool(paired) and not math.isclose(c.baseline * len(paired), math.fsum(paired))
    reference = f"{c.metric} reported for {record.trial.against}"
    if field == "baseline" and is_anchored:
        return [c.baseline], reference, own_runs(state.trials[record.trial.against or ""])
    if field == "baseline":
        return [c.baseline], f"mean {c.metric} of {record.trial.against}, in the same comparison", other
    if field == "difference":
        return [c.difference], f"mean difference in {versus}", own + other
    if field == "ratio":
        if not c.baseline:
            raise DsError("a ratio to zero has no value")
        return [c.value / c.baseline], f"ratio of the means of {versus}", own + other
    if field == "interval":
        if not c.interval:
            raise DsError(f"{record.id} has no interval, since its noise is not known")
        return c.interval, f"95% interval of the difference in {versus}", own + other
    if field in ("min", "max"):
        seen = [pair.value for pair in c.pairs if pair.phase == c.phase]
        return [min(seen) if field == "min" else max(seen)], f"{field} of {c.metric}", own
    return [c.value], f"{reference}, plus the mean difference from it" if is_anchored else f"mean {c.metric}", own


def _own(
    state: State, logs: Logs, record: TrialRecord, metric: str, field: str, request: ValueRef
) -> tuple[Sequence[float], str, list[Receipt]]:
    seed = request.number("seed")
    at = {name: request.number(name) or 0 for name in request.options if name not in ("seed", "digits")}
    every = own_runs(record) + own_runs(record, "confirm") * (seed is not None)
    if not (runs := [run for run in every if seed in (None, run.run.seed)]):
        raise DsError(f"{record.id} has no such run. Its seeds: {', '.join(str(run.run.seed) for run in every)}")
    if field in ("min", "max") and len(runs) == 1:
        raise DsError(f"{field} is over seeds, and there is one. For the {field} of a curve, a run has to print it")
    if not at and all(metric in run.metrics for run in runs):
        seen, where = [run.metrics[metric] for run in runs], ""
    else:
        seen = [_logged(logs, run, metric, at) for run in runs]
        where = f"{_place(at)}, from the run's log"
    number = {"min": min, "max": max}[field](seen) if field in ("min", "max") else statistics.mean(seen)
    word = "" if len(seen) == 1 else f"{field} of " if field in ("min", "max") else "mean "
    return [number], f"{word}{metric}{where}", runs


def _place(at: Mapping[str, float]) -> str:
    return (" at " if at else "") + ", ".join(f"{name} = {value:g}" for name, value in at.items())


def _logged(logs: Logs, run: Receipt, metric: str, at: Mapping[str, float]) -> float:
    points = logs.points(run)
    found = [
        point[metric]
        for point in points
        if metric in point and all(math.isclose(point.get(name, math.nan), value) for name, value in at.items())
    ]
    if not (found and at) and logs.was_cut(run):
        raise LeftOut(f"the export has only a part of the log of {run.run.job}")
    if not found:
        names = dict.fromkeys([*run.metrics, *(name for point in points for name in point)])
        raise DsError(f"{run.run.job} did not measure {metric}{_place(at)}. It has: {', '.join(list(names)[:12])}")
    if at and len(set(found)) > 1:
        raise DsError(
            f"{run.run.job} has {len(set(found))} values of {metric}{_place(at)}. Pick one by a further number"
        )
    return found[-1]


def suggestions(state: State, numeral: Numeral) -> list[str]:
    """List the references that would give a number which was typed in."""
    found = []
    for words, number in _every(state):
        if numeral.kind != "percent" and numeral.rounds(number):
            found.append(f"{{{{{words}}}}}")
        elif numeral.kind != "factor" and abs(number) <= 2 and numeral.rounds(100 * number):
            found.append(f"{{{{{words} %}}}}")
    return found[:3]


def _every(state: State) -> Iterator[tuple[str, float]]:
    for record in findings.current(state):
        for each in record.judgement.estimates if record.judgement else ():
            words = f"{cited_as(record)} {shlex.quote(each.name)}"
            yield words, each.value
            yield from ((f"{words} interval", end) for end in each.interval or ())
    for record in state.trials.values():
        if record.trial.question:
            continue
        for metric, mean in record.judgement.metrics.items() if record.judgement and record.measured else ():
            words, c = f"{record.id} {shlex.quote(metric)}", comparison_of(record, metric)
            yield words, c.value if c else mean
            if c:
                yield from ((f"{words} difference", c.difference), (f"{words} baseline", c.baseline))
                yield from ((f"{words} interval", end) for end in c.interval or ())
