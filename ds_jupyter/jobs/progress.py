"""Read a job's log, as it grows, into bars, metrics and curves.

The log is settled in blocks whose edges depend on its bytes alone, and the short unsettled end is read
afresh when someone looks. So nothing depends on how the bytes arrived, even though a flood is only sampled.
"""

import math
import re
from bisect import bisect_left
from dataclasses import dataclass, field, replace
from functools import cached_property, lru_cache
from typing import Literal, NamedTuple, Self
from zlib import crc32

from pydantic import BaseModel, ConfigDict, Field

from ds_jupyter.jobs.bars import HINTS, MAX_WIDTH, OUTER_COUNTERS, counters, drawn_bar
from ds_jupyter.jobs.markers import METRIC, PROGRESS, markers
from ds_jupyter.jobs.progress_model import Progress, safe_text
from ds_jupyter.jobs.terminal import clean_line

__all__ = ["Progress", "Reading"]

MAX_BARS = 8
MAX_METRICS = 1000
MAX_CURVES = 64
MAX_POINTS = 240

_BLOCK = 8 * 1024
_LONGEST_MARKER = 64 * 1024
_TAG = b"__DS_"


class Reading(BaseModel):
    """The state of reading one log. It can be saved as JSON and resumed at any byte."""

    model_config = ConfigDict(ser_json_bytes="base64", val_json_bytes="base64", ser_json_inf_nan="strings")

    offset: int = 0
    unsettled: bytes = b""
    settled: "_State" = Field(default_factory=lambda: _State())

    def feed(self, chunk: bytes) -> None:
        data, base, start = self.unsettled + chunk, self.offset - len(self.unsettled), 0
        while end := _block_end(data, start):
            self.settled.read(data[start:end], base + start)
            start = end
        self.unsettled = data[start:]
        self.offset += len(chunk)
        self.__dict__.pop("_now", None)

    def finish(self) -> None:
        """The log has ended, so its last line is whole even without a newline."""
        self.settled.read(self.unsettled, self.offset - len(self.unsettled))
        self.unsettled = b""
        self.__dict__.pop("_now", None)

    @property
    def bars(self) -> list[Progress]:
        """Outermost first. A marker that gives a count is a bar too."""
        return self._now.stack.bars()

    @property
    def progress(self) -> Progress | None:
        """The latest marker that is not a nested bar's, or else the outermost bar."""
        return self._now.stack.headline or next(iter(self.bars), None)

    @property
    def progress_offset(self) -> int | None:
        """Where in the log any bar or marker last advanced."""
        return self._now.stack.advanced

    @property
    def metrics(self) -> dict[str, float]:
        return dict(self._now.metrics)

    @property
    def curves(self) -> dict[str, list[tuple[float, float]]]:
        return {name: list(curve.points) for name, curve in self._now.curves.items()}

    @cached_property
    def _now(self) -> "_State":
        state = self.settled.copy()
        state.read(self.unsettled, self.offset - len(self.unsettled), growing=True)
        return state


def _block_end(data: bytes, start: int) -> int | None:
    """Where the block at `start` ends, just before a line break; None until enough has arrived to say."""
    if len(data) - start < _BLOCK:
        return None
    edge = max(data.rfind(b"\n", start + 1, start + _BLOCK), data.rfind(b"\r", start + 1, start + _BLOCK))
    if edge > 0:
        return edge
    limit = start + _LONGEST_MARKER
    if breaks := [at for byte in b"\r\n" if (at := data.find(byte, start + 1, limit)) > 0]:
        return min(breaks)
    if len(data) < limit:
        return None
    # An endless line is cut where that cannot halve a marker or its tag.
    tag = data.rfind(_TAG, start + 1, limit)
    return tag if tag > 0 else limit - len(_TAG)


# Finding the few redraws and lines of a block that are worth parsing.

_HINTS = [
    *HINTS,
    (b"_", re.compile(rb"__DS_[^\r\n]*+")),
    (b"\r", re.compile(rb"\r {8,}+(?=[\r\x1b])[^\r\n]*+")),
]
_UPS = re.compile(rb"((?>(?:\x1b\[1?A)+))")
_TOTAL = re.compile(rb"/ *+(\d++)")
# Only valid JSON is blanked out, so that a malformed marker cannot supersede a good one.
_JSON_FIGURE = re.compile(
    rb': ?(?:-?(?:0|[1-9]\d{0,17})(?:\.\d++)?(?:[eE][+-]?\d++)?|"(?<="desc": ")[^"\\\x00-\x1f]++")'
)
_FIGURES = b"0123456789 .#=>-\b" + bytes(range(128, 256))
_LETTERS = bytes(byte for byte in range(128) if chr(byte).isalpha())
_MANY_SHAPES = 16
_READ_IN_FULL = 500


class _Piece(NamedTuple):
    """What lies between two line breaks, a carriage return counting as one."""

    start: int
    raw: bytes


class _Event(NamedTuple):
    kind: Literal["drawn", "erased", "counter", "marker"]
    depth: int | None
    bar: Progress


def _pieces(block: bytes) -> list[_Piece]:
    ends = {m.end() for byte, hint in _HINTS if byte in block for m in hint.finditer(block)}
    pieces, previous = [], 0
    for end in sorted(ends):
        start = max(block.rfind(b"\n", previous, end), block.rfind(b"\r", previous, end)) + 1
        pieces.append(_Piece(start, block[start:end]))
        previous = end
    return pieces


def _by_shape(pieces: list[_Piece], ignored: bytes) -> dict[bytes, list[_Piece]]:
    """Group pieces that differ only in their figures, so that the last of a group supersedes the rest."""
    groups: dict[bytes, list[_Piece]] = {}
    for piece in pieces:
        text, tag, marker = piece.raw.partition(_TAG)
        shape = text.translate(None, ignored) + b"/".join(_TOTAL.findall(text))
        if tag:
            shape += tag + _JSON_FIGURE.sub(b":#", marker)
        groups.setdefault(shape, []).append(piece)
    return groups


def _worth_reading(pieces: list[_Piece], seen: dict[int, int]) -> list[_Piece]:
    """The last pieces of each shape, and for curves a sample that thins as the shape keeps coming."""
    groups = _by_shape(pieces, _FIGURES)
    if len(groups) > _MANY_SHAPES:
        # Descriptions that change with every redraw, such as file names, would each be a shape.
        groups = _by_shape(pieces, _FIGURES + _LETTERS)
    if len(seen) > 256:
        seen.clear()
    chosen: set[_Piece] = set()
    for shape, group in groups.items():
        count = seen[crc32(shape)] = seen.get(crc32(shape), 0) + len(group)
        chosen.update(group[:: 1 + count // _READ_IN_FULL], group[-2:])
        if count >= _READ_IN_FULL and len(group) > 2:
            chosen.add(_first_with_last_count(group))
    return sorted(chosen)


def _first_with_last_count(group: list[_Piece]) -> _Piece:
    """Sampling must not date an advance to one of the redraws that merely repeat it."""

    def counts(piece: _Piece) -> list[object]:
        return [_count(event.bar) for event in _events(piece.raw)]

    last = counts(group[-1])
    if counts(group[-2]) != last:
        return group[-1]
    if counts(group[0]) == last:
        return group[0]
    return group[bisect_left(group, True, key=lambda piece: counts(piece) == last)]


@lru_cache(maxsize=256)
def _events(raw: bytes) -> tuple[_Event, ...]:
    events = []
    # tqdm reaches a nested bar with newlines and climbs back after it: the climb gives the bar's depth.
    parts = _UPS.split(raw.partition(_TAG)[0]) if len(raw) <= _BLOCK else [b""]
    for text, ups in zip(parts[::2], [*parts[1::2], b""], strict=True):
        depth = ups.count(b"A")
        if text.isspace():
            events.append(_Event("erased", depth, _NOTHING))
        elif text and len(line := clean_line(text)) <= MAX_WIDTH:
            if bar := drawn_bar(line):
                events.append(_Event("drawn", depth, bar))
            else:
                events += [_Event("counter", None, counter) for counter in counters(line)]
    for marker in markers(raw, PROGRESS) if PROGRESS in raw else ():
        if (bar := Progress.model_validate(marker)) != _NOTHING:
            stated = marker.get("depth")
            events.append(_Event("marker", stated if type(stated) is int and stated >= 0 else None, bar))
    return tuple(events)


# Which bars are on show.

_NOTHING = Progress()


def _count(bar: Progress) -> object:
    if bar.current is None and bar.percent is None:
        return bar.phase, bar.desc
    return bar.phase, bar.percent if bar.current is None else bar.current


def _name(bar: Progress) -> str:
    """A description without the epoch or loss that scripts put in it."""
    return re.sub(r"[\d.]+", "", bar.desc or "")


def _alike(one: Progress, other: Progress) -> bool:
    return one.total == other.total and _name(one) == _name(other)


def _same_total(one: Progress, other: Progress) -> bool:
    # A drawn total may be rounded to three digits, and in units of 1024.
    drawn, exact = one.total or 0, other.total or 0
    return drawn == exact or (exact >= 1000 and math.isclose(drawn, exact, rel_tol=0.1))


@dataclass(frozen=True)
class _Slot:
    bar: Progress
    advanced: int
    closed: bool = False
    outlived: bool = False

    @property
    def finished(self) -> bool:
        return self.closed or self.bar.percent == 100


@dataclass
class _Stack:
    """Drawn bars and markers by their depth, and plain counters by their rank."""

    drawn: dict[int, _Slot] = field(default_factory=dict)
    marked: dict[int, _Slot] = field(default_factory=dict)
    counted: dict[int, _Slot] = field(default_factory=dict)
    steps_inside: bool = False
    headline: Progress | None = None
    advanced: int | None = None

    def copy(self) -> Self:
        return replace(self, drawn=dict(self.drawn), marked=dict(self.marked), counted=dict(self.counted))

    def draw(self, bar: Progress, depth: int, at: int, growing: bool) -> None:
        if depth == 0 and (inner := self._inner_owner(bar, growing)):
            self._put(self.drawn, inner, bar, at, closed=True)
            return
        if depth >= MAX_BARS:
            return
        old = self.drawn.get(depth)
        continues = (
            old is not None
            and (bar.current or bar.percent or 0) >= (old.bar.current or old.bar.percent or 0)
            and (bar.total == old.bar.total or (_name(bar) == _name(old.bar) and not old.finished))
        )
        if not continues:
            self._make_way(depth)
        if self._put(self.drawn, depth, bar, at):
            self._age_inside(depth)

    def erase(self, depth: int) -> None:
        if slot := self.drawn.get(depth):
            self.drawn[depth] = replace(slot, closed=True)

    def count(self, bar: Progress, at: int) -> None:
        rank = OUTER_COUNTERS.index(bar.unit) if bar.unit in OUTER_COUNTERS else _STEPS
        if rank == _STEPS and rank not in self.counted:
            self.steps_inside = any(not slot.finished for slot in self.drawn.values())
        if self._put(self.counted, rank, bar, at) and not self._is_drawn(bar):
            self.drawn = {depth: slot for depth, slot in self.drawn.items() if not slot.finished}

    def mark(self, bar: Progress, depth: int | None, at: int) -> None:
        if not depth:
            self.headline = bar
        if depth is None or depth < MAX_BARS:
            self._put(self.marked, _UNPLACED if depth is None else depth, bar, at)

    def bars(self) -> list[Progress]:
        rows = {depth: slot.bar for depth, slot in self.drawn.items()}
        for depth, slot in self.marked.items():
            marker = slot.bar
            if marker.current is None and marker.percent is None:
                continue
            twins = (row for row in sorted(self.drawn) if depth in (row, _UNPLACED))
            twin = next((row for row in twins if _same_total(self.drawn[row].bar, marker)), None)
            if twin is None:
                rows[depth] = marker
            else:
                # The marker has the exact count and the phase, but the bar may have been drawn since.
                older, newer = sorted((self.drawn[twin], slot), key=lambda each: each.advanced)
                known = newer.bar.model_dump(exclude_defaults=True)
                rows[twin] = older.bar.model_copy(update=known)
        # A script that prints "Epoch 3/10" under a bar of its epochs has still only one loop.
        plain = {rank: slot.bar for rank, slot in self.counted.items() if not self._is_drawn(slot.bar)}
        inside = [plain.pop(_STEPS)] if self.steps_inside and _STEPS in plain else []
        marked = [rows.pop(_UNPLACED)] if _UNPLACED in rows else []
        nested = [group[key] for group in (plain, rows) for key in sorted(group)]
        return (marked + nested + inside)[:MAX_BARS]

    def _put(self, slots: dict[int, _Slot], key: int, bar: Progress, at: int, closed: bool = False) -> bool:
        old = slots.get(key)
        if old is not None and _count(old.bar) == _count(bar):
            slots[key] = _Slot(bar, old.advanced, closed)
            return False
        slots[key] = _Slot(bar, at, closed)
        self.advanced = at
        return True

    def _inner_owner(self, bar: Progress, growing: bool) -> int | None:
        """The nested bar that a redraw with no climb after it belongs to, if any.

        tqdm draws a nested bar for the last time on the outermost row. And at the end of a growing log,
        the climb may be yet to come.
        """
        outer = self.drawn.get(0)
        for depth, inner in sorted(self.drawn.items(), reverse=True):
            if depth == 0 or not _alike(inner.bar, bar):
                continue
            if outer is not None and _alike(outer.bar, bar):
                owns = bar.percent == 100 and not inner.closed
            elif outer is not None and not outer.finished and (growing or bar.percent == 100):
                owns = True
            else:
                owns = not inner.closed and (bar.current or 0) >= (inner.bar.current or 0)
            if owns:
                return depth
        return None

    def _make_way(self, depth: int) -> None:
        """A new bar ends the one on its row, and those that were inside it."""
        self.drawn = {row: slot for row, slot in self.drawn.items() if row < depth}
        self.marked = {
            row: slot
            for row, slot in self.marked.items()
            if row < depth and not (row == _UNPLACED and depth == 0 and slot.finished)
        }
        if depth == 0 and _STEPS in self.counted and self.counted[_STEPS].finished:
            del self.counted[_STEPS]

    def _age_inside(self, depth: int) -> None:
        """A finished inner bar stays for one step of the outer, so it doesn't blink between rounds."""
        for row, slot in list(self.drawn.items()):
            if row > depth and slot.outlived:
                del self.drawn[row]
                self.marked.pop(row, None)
            elif row > depth and slot.finished:
                self.drawn[row] = replace(slot, outlived=True)

    def _is_drawn(self, counter: Progress) -> bool:
        outermost = (self.drawn.get(0), self.marked.get(_UNPLACED))
        return any(
            slot.bar.total == counter.total and abs((slot.bar.current or 0) - (counter.current or 0)) <= 1
            for slot in outermost
            if slot
        )


_STEPS = len(OUTER_COUNTERS)
_UNPLACED = -1


# Metrics and curves.


@dataclass
class _Curve:
    points: list[tuple[float, float]] = field(default_factory=list)
    source: Progress | None = None  # The bar that last gave a value; None for a curve of metric lines.
    base: float = 0  # What earlier bars counted, so that one epoch's points follow another's.

    def add(self, x: float, y: float) -> None:
        if not (math.isfinite(x) and math.isfinite(y)):
            return
        # A step that goes back is a run resumed from a checkpoint, which supersedes what came after it.
        while self.points and self.points[-1][0] >= x:
            self.points.pop()
        if len(self.points) >= MAX_POINTS:
            gap = (x - self.points[0][0]) / (MAX_POINTS * 2 // 3)
            kept = self.points[:1]
            for point in self.points:
                if point[0] - kept[-1][0] > gap:
                    kept.append(point)
            self.points = kept
        self.points.append((x, y))


@dataclass
class _State:
    stack: _Stack = field(default_factory=_Stack)
    metrics: dict[str, float] = field(default_factory=dict)
    curves: dict[str, _Curve] = field(default_factory=dict)
    seen: dict[int, int] = field(default_factory=dict)

    def copy(self) -> "_State":
        curves = {name: replace(curve, points=list(curve.points)) for name, curve in self.curves.items()}
        return _State(self.stack.copy(), dict(self.metrics), curves, dict(self.seen))

    def read(self, block: bytes, base: int, growing: bool = False) -> None:
        if not (pieces := _pieces(block)):
            return
        for start, raw in _worth_reading(pieces, self.seen):
            at = base + start + 1
            for kind, depth, bar in _events(raw):
                if kind == "marker":
                    self.stack.mark(bar, depth, at)
                elif kind == "erased":
                    self.stack.erase(depth or 0)
                elif kind == "counter":
                    self.stack.count(bar, at)
                    self._plot(bar)
                else:
                    self.stack.draw(bar, depth or 0, at, growing and start + len(raw) == len(block))
                    self._plot(bar)
            for marker in markers(raw, METRIC) if METRIC in raw else ():
                self._measure(marker)

    def _measure(self, marker: dict[str, object]) -> None:
        values = {safe_text(name): y for name, value in marker.items() if (y := _number(value)) is not None}
        step = values.pop("step", None)
        self.metrics.update(values)
        while len(self.metrics) > MAX_METRICS:
            del self.metrics[next(iter(self.metrics))]
        if step is None or not math.isfinite(step):
            return
        for name, value in values.items():
            curve = self.curves.get(name)
            # What a script reports on purpose replaces what was read off its bar.
            if math.isfinite(value) and (curve.source if curve else len(self.curves) < MAX_CURVES):
                curve = self.curves[name] = _Curve()
            if curve and curve.source is None:
                curve.add(step, value)

    def _plot(self, bar: Progress) -> None:
        if bar.current is None:
            return
        for name, value in bar.extra.items():
            # Lightning shows the version number of the run among its metrics.
            if (y := _number(value)) is None or name == "v_num":
                continue
            curve = self.curves.get(name)
            if curve and curve.source and curve.source.total != bar.total and _name(curve.source) != _name(bar):
                # The loss on a validation bar is not the loss on the training bar.
                name = f"{_name(bar).strip()} {name}".strip()
                curve = self.curves.get(name)
            if curve is None and len(self.curves) < MAX_CURVES:
                curve = self.curves[name] = _Curve(source=bar)
            if curve is None or curve.source is None:
                continue
            if bar.current < (previous := curve.source.current or 0):
                curve.base += curve.source.total or previous
            curve.source = Progress(current=bar.current, total=bar.total, desc=bar.desc)
            curve.add(float(curve.base + bar.current), y)


def _number(value: object) -> float | None:
    return float(value) if isinstance(value, int | float) and not isinstance(value, bool) else None


Reading.model_rebuild()
