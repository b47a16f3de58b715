"""What a script calls to report progress and metrics. Importing this costs only the standard library."""

from __future__ import annotations

import json
import math
import sys
import time
from collections.abc import Iterable, Mapping
from functools import cache
from typing import TYPE_CHECKING, Any, SupportsFloat, TypeVar

if TYPE_CHECKING:
    from tqdm import tqdm

T = TypeVar("T")

_SECONDS_BETWEEN_MARKERS = 1.0


def progress(iterable: Iterable[T] | None = None, *, phase: str | None = None, **tqdm_options: Any) -> tqdm[T]:
    """A tqdm bar that redraws once a second and also prints progress markers, the last of them exact."""
    tqdm_options.setdefault("mininterval", _SECONDS_BETWEEN_MARKERS)
    bar: tqdm[T] = _marking_tqdm()(iterable, phase=phase, **tqdm_options)
    return bar


def log_metrics(
    metrics: Mapping[str, SupportsFloat] | None = None,
    /,
    *,
    step: SupportsFloat | None = None,
    **values: SupportsFloat,
) -> None:
    """Print a metric line. The last value of each name is its result; with `step` it is on a curve too."""
    if metrics is not None and not isinstance(metrics, Mapping):
        raise TypeError(
            f"log_metrics takes names with their values, not a {type(metrics).__name__}. "
            "Call it as log_metrics(accuracy=0.93) or log_metrics({'val/loss': 0.2})."
        )
    named = {**(metrics or {}), **values, **({} if step is None else {"step": step})}
    _print("__DS_METRIC__", {str(name): _number(name, value) for name, value in named.items()})


def _number(name: str, value: object) -> float:
    try:
        # Arrays and tensors of one element give it up through item(), with no warning about gradients.
        plain = value.item() if hasattr(value, "item") else value
        if isinstance(plain, int):
            return int(plain)
        if isinstance(plain, SupportsFloat):
            return float(plain)
    except (TypeError, ValueError, RuntimeError):
        pass
    raise TypeError(
        f"The metric {name!r} must be one number, and it is {value!r:.60} ({type(value).__name__}). "
        "Convert or reduce it first, as with float() or .mean()."
    )


def _print(tag: str, fields: Mapping[str, object]) -> None:
    # One write, so that no other thread's output lands inside the line.
    sys.stdout.write(f"{tag} {json.dumps(fields, default=float)}\n")
    sys.stdout.flush()


@cache
def _marking_tqdm() -> Any:
    from tqdm import tqdm

    base: Any = tqdm

    class MarkingTqdm(base):  # type: ignore[misc]
        def __init__(self, *args: Any, phase: str | None = None, **options: Any) -> None:
            self.phase = phase
            self._marked_at: float | None = None
            super().__init__(*args, **options)
            if not self.disable:
                self._mark()

        def update(self, n: float | None = 1) -> bool | None:
            drawn: bool | None = super().update(n)
            # A little slack, or a redraw that comes just on time would miss its marker.
            if drawn and time.monotonic() - (self._marked_at or 0) >= 0.9 * _SECONDS_BETWEEN_MARKERS:
                self._mark()
            return drawn

        def close(self) -> None:
            was_open = self._marked_at is not None and not self.disable
            super().close()
            # A bar left open is closed by the garbage collector, perhaps after stdout.
            if was_open and sys.stdout is not None and not sys.stdout.closed:
                self._mark()

        def _mark(self) -> None:
            self._marked_at = time.monotonic()
            state = self.format_dict
            scale = 1 if state["unit_scale"] in (True, False) else state["unit_scale"]
            current = self.n * scale
            total = self.total * scale if self.total and math.isfinite(self.total) else None
            average = (self.n - self.initial) / state["elapsed"] if state["elapsed"] else 0
            rate = (state["rate"] or average) * scale
            fields = {
                "current": current,
                "total": total,
                "unit": self.unit.strip(),
                "desc": (self.desc or "").rstrip(": ") or None,
                "phase": self.phase,
                "rate": float(f"{rate:.4g}") if rate else None,
                "eta": round(max(total - current, 0) / rate, 1) if rate and total else None,
                # Tells a reader which of several nested bars this marker speaks for.
                "depth": abs(self.pos),
            }
            with self.external_write_mode():
                _print("__DS_PROGRESS__", {name: v for name, v in fields.items() if v is not None})

    return MarkingTqdm
