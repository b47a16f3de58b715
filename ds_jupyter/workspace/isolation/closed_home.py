"""A sandboxed job's home folder: empty, but for the `opened` paths and the `links` of its rules."""

import os
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress

from ds_jupyter.workspace.isolation.names import inside, inside_any
from ds_jupyter.workspace.isolation.plan import Plan, names_in

Rules = dict[str, list[str]]
NOTICE = "The sandbox has closed "
_MISSING = re.compile(r"No such file|not found|not exist|n't exist|NotFound|(?:annot|an't|ot|nable to) (?:open|find)")
_PATH = r"(?:~|\.\.)?/"
_SHAPES = (rf"""['"\u2018]({_PATH}[^'"\u2019]+)""", rf"(?:^|: )({_PATH}[^:]+):", rf"(?:^|\s)({_PATH}[^\s:,]+)")


def advice(path: str) -> str:
    return (
        f"{NOTICE}{path}, like all of the home folder that the user has not named. The user can open it by naming "
        "the path in a message to the agent, or with `ds config sandbox_readable PATH`."
    )


def is_closed(real: str, rules: Rules) -> bool:
    """Hidden files are another matter, since no message opens them."""
    in_home = any(real.startswith(f"{home}/") and not real.startswith(f"{home}/.") for home in rules["home"])
    return in_home and not inside_any(rules["opened"])(real)


def mounts(rules: Rules, layers: dict[str, str]) -> list[str]:
    """`layers` are the private ones over folders outside the project, from which `closed_in` has been left out."""
    line = []
    for home in rules["home"]:
        line += ["--tmpfs", home, *(word for path in rules["opened"] for word in ("--ro-bind-try", path, path))]
        # A mount in a link's place would show its target without the covers that lie on that.
        for link in filter(os.path.islink, rules["links"]):
            line += ["--symlink", os.readlink(link), link]
        for place, point in layers.items():
            if inside(place, home) or inside(home, place):
                part = max(place, home, key=len)
                line += ["--bind", point + part.removeprefix(place), part]
    return line


def last_mounts(rules: Rules, layers: dict[str, str]) -> list[str]:
    """A write that seemed to succeed would be lost."""
    return [word for home in rules["home"] if not inside_any(layers)(home) for word in ("--remount-ro", home)]


def closed_in(place: str, rules: Rules, written: Iterable[str]) -> Iterator[str]:
    """The outermost closed paths in a folder. The `written` folders stay, without what they hold."""
    kept = {*rules["opened"], *rules["links"]}
    ways = {path[: slash.start()] for path in (*kept, *(f"{w}/" for w in written)) for slash in re.finditer("/", path)}
    pending = [max(place, home, key=len) for home in rules["home"] if inside(place, home) or inside(home, place)]
    while pending and not inside_any(rules["opened"])(folder := pending.pop()):
        for path in {os.path.join(folder, name) for name in names_in(folder)} - kept:
            if path in ways and not os.path.islink(path):
                pending.append(path)
            else:
                yield path


def explain(log: str, text: str, plan: Plan, rules: Rules) -> None:
    """If the log's `text` says that a closed path is missing, add why. The kernel can only say that it is."""
    lines = (line[-4096:] for line in reversed(text.splitlines()) if _MISSING.search(line))
    for named in (named for line in lines for shape in _SHAPES for named in re.findall(shape, line)):
        with suppress(ValueError):
            path = os.path.join(plan.project, plan.subfolder, re.sub("^~", lambda _: plan.home, named))
            if _lies_in_closed(real := os.path.realpath(path), rules):
                with open(log, "ab") as file:
                    file.write(os.fsencode(("" if text.endswith("\n") else "\n") + f"{advice(real)}\n"))
                return


def _lies_in_closed(real: str, rules: Rules) -> bool:
    while not os.path.lexists(real):
        real = os.path.dirname(real)
    return is_closed(real, rules) and not any(inside(path, real) for path in rules["opened"])
