"""The rule of new trials: add paired seeds until the question is settled."""

import math
from dataclasses import dataclass

from ds_jupyter.experiments import scale
from ds_jupyter.experiments.records import Design, Gain, Judgement, Relation, Run, RunPhase, Verdict
from ds_jupyter.experiments.rules import luck, statistics, stopping
from ds_jupyter.experiments.rules.case import Case, Contrast, count_of

# The held-out data is looked at once, so it needs no allowance for many tries.
HELD_OUT_LEVEL = 0.025
# With a single pair, another metric is clearly worse only if it is worse by this share.
_CLEAR_SHARE = 0.1


@dataclass(frozen=True)
class _Series:
    """The pairs of one phase, as far as the first look that settles them."""

    phase: RunPhase
    found: Contrast | None = None
    stop: stopping.Stop | None = None

    @property
    def count(self) -> int:
        return len(self.found.pairs) if self.found else 0


class Sequential:
    def needed_runs(self, case: Case) -> list[Run]:
        design, series = _design(case), _current(case)
        if series.phase == "paired":
            # One at a time, and in the order AB, BA, so that a drifting load favours neither side.
            count = series.count + (series.stop is None)
            sides = (
                case.runs("paired", [seed])[:: -1 if at % 2 else 1] for at, seed in enumerate(design.seeds[:count])
            )
            runs = [run for pair in sides for run in pair]
            waiting = [run for run in runs if not case.receipt("paired", run.seed, ours=run.side == run.trial)]
            return [run for run in runs if run not in waiting[1:]]
        runs = case.runs("screen", design.seeds[: _seeds_wanted(series, design)])
        # The repeat goes first, so that a trial which the budget cuts short has had it.
        return (case.runs("repeat", design.seeds[:1]) if checks_repeats(case) and series.count else []) + runs

    def final(self, case: Case) -> Contrast | None:
        return _current(case).found

    def judge(self, case: Case, final: Contrast) -> Judgement:
        design = _design(case)
        verdict, reason = _verdict(case, _current(case), final)
        is_fixed = case.contract.split == "fixed"
        on_this_split = is_fixed and final.estimate.examples is None
        level = _luck_level(design)
        is_lucky = is_fixed and verdict == "better" and not luck.is_beyond_luck(final, _test_size(case, final), level)
        if is_lucky:
            verdict, reason = "promising", _within_luck(case, final)
        if held_out := case.contrast("held_out", final.seeds):
            verdict, more = _held_out(case, held_out, verdict)
            reason = more if is_lucky and verdict == "better" else f"{reason} {more}"
            on_this_split &= not held_out.ahead()

        others = [c for metric in case.contract.metrics[1:] if (c := case.contrast(final.phase, final.seeds, metric))]
        bounded = {requirement.metric for requirement in case.contract.requirements}
        regressions = [c.metric.name for c in others if c.metric.name not in bounded and _is_clearly_behind(case, c)]
        if regressions and verdict in ("better", "promising"):
            reason += f" But it is worse on {', '.join(regressions)}, so it does not lead."
        if final.phase == "paired":
            reason += " The two sides were run in turn, under the same load."
        return Judgement(
            verdict=verdict,
            reason=reason,
            comparison=final.comparison(),
            others=[other.comparison() for other in others],
            regressions=regressions,
            relation=_relation(design, verdict, final, regressions),
            on_this_split=on_this_split,
            within_test_luck=is_lucky and verdict == "promising",
            held_out=held_out.comparison() if held_out else None,
        )


def _design(case: Case) -> Design:
    assert case.design is not None
    return case.design


def _series(case: Case, phase: RunPhase) -> _Series:
    design, metric = _design(case), case.contract.primary
    ours, theirs, stop = list[float](), list[float](), None
    for seed in design.seeds:
        own, other = case.receipt(phase, seed), case.receipt(phase, seed, ours=False)
        if stop or not own or not other:
            break
        ours.append(own.metrics[metric.name])
        theirs.append(other.metrics[metric.name])
        stop = _stop(case, phase, ours, theirs) if len(ours) >= min(design.min_seeds, len(design.seeds)) else None
    return _Series(phase, case.contrast(phase, design.seeds[: len(ours)]), stop)


def _stop(case: Case, phase: RunPhase, ours: list[float], theirs: list[float]) -> stopping.Stop | None:
    design, count, sign = _design(case), len(ours), 1 if case.contract.primary.direction == "max" else -1
    gains = [0 if statistics.same(a, b) else sign * (a - b) for a, b in zip(ours, theirs, strict=True)]
    if not statistics.varies(ours) and count >= (2 if not statistics.varies(theirs) and not design.noise else 5):
        return "unsettled"
    if count >= 3 and not any(gains):
        return "unsettled"
    stop = stopping.stop(gains, design, stopping.resolution([*ours, *theirs]))
    may_be_luck = stop is None and case.contract.split == "fixed" and count >= stopping.MIN_SEEDS_TO_WIN
    if may_be_luck and (found := case.contrast(phase, design.seeds[:count])) and _is_plain(found):
        # More seeds would only sharpen a gain that the test set's luck could give anyway.
        needed = luck.needed_gain(found, _test_size(case, found), stopping.LEVEL * stopping.LOOKS)
        return "unsettled" if found.gain + 2 * (found.estimate.seed_error or 0) < needed * 0.8 else None
    return stop


def _test_size(case: Case, found: Contrast) -> int | None:
    return case.contract.test_size or (luck.size_by_grain(found) if _design(case).reads_grain else None)


def _luck_level(design: Design) -> float:
    """New seeds do not redraw a fixed test set, on which each setting of a sweep has had its chance."""
    return min(design.level, stopping.LEVEL) * stopping.LOOKS / design.picked_from


def _is_plain(found: Contrast) -> bool:
    """Ahead by the seeds, at the usual level of a single look."""
    count, error = len(found.pairs), found.estimate.seed_error
    return error is not None and found.gain > statistics.t_quantile(count - 1, 0.975) * error


def _current(case: Case) -> _Series:
    """Where the reference does not repeat its value, its earlier runs can only screen."""
    if case.contract.timed:
        return _series(case, "paired")
    screen = _series(case, "screen")
    if screen.found and checks_repeats(case) and case.reference_repeats(_design(case).seeds[0]) is False:
        is_dropped = screen.stop == "unsettled" and not screen.found.behind() and not _is_promising(case, screen.found)
        if (screen.stop and not is_dropped) or (not screen.stop and screen.count >= 3) or _has_drifted(case):
            paired = _series(case, "paired")
            return paired if paired.found or not case.cancelled else screen
    return screen


def _has_drifted(case: Case) -> bool:
    design = _design(case)
    again, before = (case.receipt(phase, design.seeds[0], ours=False) for phase in ("repeat", "screen"))
    name = case.contract.primary.name
    return bool(again and before and abs(again.metrics[name] - before.metrics[name]) > 2 * (design.noise or 0))


def checks_repeats(case: Case) -> bool:
    """With so few seeds to spend, nothing is claimed that is worth another run."""
    return len(_design(case).seeds) > 2


def _seeds_wanted(series: _Series, design: Design) -> int:
    """One more, or several at once where they are nearly sure to be needed."""
    count = series.count
    if series.stop or not series.found:
        return count or 1
    is_ahead = series.found.gain * math.sqrt(count) > 2.5 * (stopping.noise_of(series.found.gains, design) or math.inf)
    return max(count + 1 + count // 12, design.min_seeds, stopping.MIN_SEEDS_TO_WIN if is_ahead else 0)


def _is_promising(case: Case, found: Contrast) -> bool:
    return stopping.is_promising(found.gains, _design(case))


def _verdict(case: Case, series: _Series, found: Contrast) -> tuple[Verdict, str]:
    seeds, is_self_reported = count_of(len(found.pairs)), case.contract.evaluator is None
    if is_self_reported and found.is_rescaled:
        return "not_comparable", "It reports about 100 times as much, so a fraction seems to have become a percentage."
    if not any(found.gains) and case.data_changed:
        why = "It is too large to be frozen, so both sides read the new version, and on that they score the same"
        return "not_comparable", f"{case.data_changed} {why}. To compare data, keep both and choose in the command."
    if case.trial.seed_only:
        return "inconclusive", "Only a seed was changed, so any difference is noise."
    if not any(found.gains):
        return "inconclusive", f"The change had no effect: the scores are exactly the same on {seeds}."
    if case.contract.deterministic and len(found.pairs) == 1:
        if found.gain > 0:
            return "better", "Ahead, in a task declared deterministic."
        if found.estimate.examples and not found.behind():
            return "inconclusive", f"Behind, but within the luck of {found.estimate.examples:,} test examples."
        return "worse", "Behind, in a task declared deterministic."
    if series.stop == "behind" and (found.estimate.examples is None or found.behind()):
        return "worse", f"Behind on {seeds}, beyond noise."
    if len(found.pairs) > 1 and not statistics.varies([pair.value for pair in found.pairs]):
        return _verdict_of_constant(found, is_self_reported)
    if series.stop == "ahead" or (case.contract.split == "fixed" and _stopped_within_luck(case, series, found)):
        return "better", f"Ahead on {seeds}, beyond noise."
    if len(found.pairs) == 1 and len(_design(case).seeds) == 1:
        why = "the noise is unknown: only one seed was run. `ds compare` adds seeds."
        return ("promising", f"Ahead, but {why}") if found.gain > 0 else ("inconclusive", f"Behind, but {why}")
    if _is_promising(case, found):
        return "promising", f"Ahead on {seeds}, but not beyond noise. `ds compare` adds seeds."
    if found.gain < 0 and (len(found.pairs) < 3 or found.behind()):
        return "inconclusive", f"Behind on {seeds}, so it was dropped before that was settled."
    return "inconclusive", f"The difference on {seeds} is within noise."


def _stopped_within_luck(case: Case, series: _Series, found: Contrast) -> bool:
    level = _luck_level(_design(case))
    is_plain = len(found.pairs) >= stopping.MIN_SEEDS_TO_WIN and _is_plain(found)
    return is_plain and not luck.is_beyond_luck(found, _test_size(case, found), level)


def _verdict_of_constant(found: Contrast, is_self_reported: bool) -> tuple[Verdict, str]:
    """A result that ignores the seed is one draw, however often it is repeated."""
    if not found.noise_known:
        why = "the noise is unknown: the seed has no effect on either side (is $DS_SEED used, or --reseed given?)"
        return ("promising", f"Ahead, but {why}.") if found.gain > 0 else ("inconclusive", f"Behind, but {why}.")
    if found.behind(0.995):
        return "worse", "Behind, with the same score on every seed."
    if found.ahead(0.998) and not is_self_reported:
        return "better", "Ahead of all the other side's spread, with the same score on every seed."
    return "promising" if found.gain > 0 else "inconclusive", (
        f"{'Ahead' if found.gain > 0 else 'Behind'}, but it reports the same number for every seed while the other "
        "side varies, as a fixed seed or a reused result would. Have it use $DS_SEED."
    )


def _within_luck(case: Case, found: Contrast) -> str:
    contract, examples = case.contract, found.estimate.examples or case.contract.test_size
    if contract.held_out:
        step = "`ds held-out` would settle it"
    elif examples:
        step = "To settle it, set a baseline with held-out data (--held-out)"
    else:
        step = "To settle it, give the baseline its real --test-size, or --split none if there is no test set"
    size = f"{examples:,} test examples" if examples else f"a small test set ({luck.ASSUMED_SIZE} examples)"
    if not examples and (learnt := _test_size(case, found)):
        size = f"{learnt} test examples (its scores come in steps of 1/{learnt})"
    return (
        f"Ahead on {count_of(len(found.pairs))}, but by less than the luck of {size} gives one of many tries. {step}."
    )


def _held_out(case: Case, found: Contrast, verdict: Verdict) -> tuple[Verdict, str]:
    if found.gain <= 0:
        return "inconclusive" if verdict in (
            "better",
            "promising",
        ) else verdict, "On the held-out data it is not ahead."
    size = case.contract.held_out_size or _test_size(case, found)
    is_seed_noise_known = found.noise_known or case.contract.deterministic
    if is_seed_noise_known and found.ahead() and luck.is_beyond_luck(found, size, HELD_OUT_LEVEL):
        return "better" if verdict == "promising" else verdict, "It is ahead on the held-out data too, beyond its luck."
    if found.ahead() and verdict == "better":
        return verdict, "It is ahead on the held-out data too."
    return verdict, "On the held-out data its lead is within noise."


def _is_clearly_behind(case: Case, found: Contrast) -> bool:
    if found.noise_known or case.contract.deterministic:
        return found.behind(0.99)
    return -found.gain > _CLEAR_SHARE * abs(found.comparison().baseline)


def step_of(verdict: Verdict | None, gain: float, ends: tuple[float, float] | None) -> Gain:
    """A step's share of the total. One that is not confirmed may have been picked for its luck, and be nothing."""
    low, high = ends or (gain, gain)
    return Gain(
        mean=gain, low=low if verdict == "better" else min(low, 0), high=high if verdict == "worse" else max(high, 0)
    )


def _relation(design: Design, verdict: Verdict, found: Contrast, regressions: list[str]) -> Relation:
    if verdict == "not_comparable":
        return verdict
    factor = 1 if design.parent_mean is None else scale.stretch(found.comparison(), design.parent_mean)
    ends = [found.sign * factor * end for end in found.estimate.interval() or ()]
    step, before = step_of(verdict, factor * found.gain, (min(ends), max(ends)) if ends else None), design.parent_gain
    if before is None:
        return verdict if verdict == "worse" or (verdict == "better" and not regressions) else "mixed"
    if before.low + step.low > 0 and not regressions:
        return "better"
    return "worse" if before.high + step.high < 0 else "mixed"
