"""The part of a log that a model is given. It always says what it left out."""

from collections import deque
from collections.abc import Iterable, Iterator
from itertools import islice
from typing import Literal

from ds_jupyter.core.text import shorten
from ds_jupyter.jobs.folder import JobFolder
from ds_jupyter.jobs.logs.reader import Log
from ds_jupyter.jobs.progress.markers import is_progress_marker

BUDGET = 8000
WIDTH = 600


def _fitting(lines: Iterable[str], budget: int) -> Iterator[str]:
    for line in lines:
        if len(line) > WIDTH:
            line = f"{line[: WIDTH // 2]} [{len(line) - WIDTH:,} characters left out] {line[-WIDTH // 2 :]}"
        if (budget := budget - len(line) - 1) < 0:
            return
        yield line


def ending(folder: JobFolder, most: int = 60) -> str:
    """The last lines, and before them the last traceback if shutdown noise has pushed it out."""
    with Log(folder) as log:
        total, shown = log.count(unfinished=True), log.screen(length=1 << 18)
        whole = log.size <= 1 << 18
    if not any(shown):
        return "(no output)"
    superseded = set([i for i, line in enumerate(shown) if is_progress_marker(line)][:-1])
    shown = [line for i, line in enumerate(shown) if i not in superseded]
    is_short = sum(map(len, shown)) + len(shown) <= BUDGET * 3 // 4
    kept = list(_fitting(reversed(shown if is_short else shown[-most:]), BUDGET))[::-1]
    if whole and len(kept) == len(shown):
        return "\n".join(kept)
    earlier = shown[: -len(kept)]
    start = max((i for i, line in enumerate(shown) if "Traceback (most recent call last)" in line), default=len(shown))
    trace = earlier[start:]
    if trace:
        # The exception is on the first line that is not indented, and matters most.
        end = next((i for i, line in enumerate(trace[1:], 2) if not line.startswith(" ")), len(trace))
        trace = [trace[0], *list(_fitting(reversed(trace[1:end]), BUDGET // 2))[::-1], "[...]"]
    note = f"[excerpt: the end of {total:,} lines; bash_exec mode=read gives more]"
    return "\n".join([note, *trace, *kept])


def page(
    folder: JobFolder, *, ended: bool, tail: int, after_seq: int | None, order: Literal["asc", "desc"], grep: str | None
) -> str:
    """Numbered lines: the `tail` after `after_seq`, or else the last ones. `grep` is plain text, in any case."""
    # No more than this many could fit, however short.
    tail = min(tail, BUDGET // 4)
    with Log(folder) as log:
        total = log.count(unfinished=ended or after_seq is None)
        if grep:
            needle = grep.casefold()
            found = (line for line in log.lines(after_seq or 0, total) if needle in line["line"].casefold())
            lines = list(deque(found, tail) if after_seq is None else islice(found, tail))
        else:
            after = max(total - tail, 0) if after_seq is None else after_seq
            lines = list(log.lines(after, min(after + tail, total)))
    if after_seq is None:
        lines.reverse()
    texts = _fitting((f"{line['seq']}: {line['line']}" for line in lines), BUDGET)
    kept = sorted(zip((line["seq"] for line in lines), texts, strict=False))
    about = f" that contain {shorten(grep, 60)!r}" if grep else ""
    if not kept:
        return f"[no lines{about}; the log has {total:,}]"
    note = f"[lines {kept[0][0]} to {kept[-1][0]}{about}, of {total:,}]"
    return "\n".join([note, *(text for _, text in (kept if order == "asc" else kept[::-1]))])
