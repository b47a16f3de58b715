"""Redacting the user's keys, folders, name and host from an export."""

import builtins
import getpass
import json
import keyword
import os
import re
import sys
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from urllib.parse import quote, urlsplit

from ds_jupyter.agent.state.events import Configured
from ds_jupyter.agent.state.quest import Store
from ds_jupyter.core import key_scan, secrets
from ds_jupyter.core.folder import home
from ds_jupyter.errors import DsError
from ds_jupyter.jobs.detach import PACKAGE
from ds_jupyter.jobs.environment import Environment
from ds_jupyter.jobs.executors.local import host
from ds_jupyter.jobs.folder import JobFolder, read_note
from ds_jupyter.workspace import workspaces

# Valid as names in code, so that a script which happens to use one for a variable still runs.
USER, HOST = "redacted_user", "redacted_host"
# As words, these are more often words than names. They are replaced only where they plainly name someone.
_ORDINARY = frozenset(
    {"admin", "build", "data", "debian", "docker", "guest", "home", "host", "jupyter", "linux", "login", "main"}
    | {"master", "model", "node", "python", "root", "runner", "server", "test", "train", "ubuntu", "user", "worker"}
    | {*dir(builtins), *keyword.kwlist}
)
_NOBODY = ("localhost", "127.0.0.1", "::1", "0.0.0.0", "")
_SYSTEM = ("/usr", "/opt", "/bin")
# A name also begins after an escape in JSON text, such as \n, and after a colour code.
_START, _END = rb"(?:(?<![A-Za-z0-9])|(?<=\\[nrt])|(?<=[0-9\[]m))", rb"(?![A-Za-z0-9])"
_PATH_END = rb"(?![\w-]|\.\w)"
# Keys that the exporting process does not have can still be known by their shape.
_PRIVATE_KEY = rb"-----BEGIN [A-Z ]*PRIVATE KEY[A-Z ]*-----(?:[\w\s+/=:,]|\\+[nr]|-(?!-)){40,}"
_KEY_SHAPES = {
    b"sk-": rb"(?:(?:ant|proj|or)-[\w-]{20,}|[A-Za-z0-9]{32,})",
    b"hf_": rb"[A-Za-z0-9]{30,}",
    b"gh": rb"[pousr]_[A-Za-z0-9]{30,}",
    b"github_pat_": rb"\w{40,}",
    b"AIza": rb"[\w-]{35}",
    b"AKIA": rb"[0-9A-Z]{16}",
    b"xox": rb"[abpr]-[\w-]{20,}",
}


class Redactor:
    def __init__(self, keys: Mapping[str, str], paths: Mapping[str, str], names: Mapping[str, str]) -> None:
        """Each maps what is private to its replacement."""
        # (what the text must contain in lower case, what to look for, what to put there)
        rules = [(form, re.escape(form), new) for old, new in _longest_first(keys) for form in _forms(old)]
        rules += [(start, _START + start + rest, "[secret]") for start, rest in _KEY_SHAPES.items()]
        rules.append((b"PRIVATE KEY", _PRIVATE_KEY, "[secret]"))
        rules.append((b"://", rb"(?<=://)[^/\s:@\"']{0,99}:[^/\s@\"']{1,200}(?=@)", "[secret]"))
        for old, new in _longest_first(paths):
            start = _START if old.count("/") == 1 else b""
            rules += [(form, start + re.escape(form) + _PATH_END, new) for form in _forms(old)]
        rules += [(top, _START + top + rb"[\w.-]+", "~") for top in (b"/home/", b"/Users/")]
        self._grave = len(rules)
        rules += [(old.encode(), _name_pattern(old), new) for old, new in _longest_first(names)]
        self._rules = [(sign.lower(), pattern, new.encode()) for sign, pattern, new in rules]

    def edits(self, content: bytes, *, grave: bool = False) -> Iterator[tuple[int, int, bytes]]:
        """Each (start, end, replacement). With `grave`, only of keys and paths."""
        lower = content.lower()
        # Looking for a plain string is many times quicker than a pattern, and most texts hold none of them.
        rules = [rule for rule in self._rules[: self._grave if grave else None] if rule[0] in lower]
        if any(sign in lower for sign in (b"key", b"token", b"secret", b"passw")):
            assigned = {value.encode() for _, value in key_scan.assigned_keys(content.decode("ascii", "replace"))}
            rules += [(value, re.escape(value), b"[secret]") for value in sorted(assigned, key=len, reverse=True)]
        if rules:
            for found in re.finditer(b"|".join(b"(" + pattern + b")" for _, pattern, _ in rules), content):
                assert found.lastindex is not None
                yield found.start(), found.end(), rules[found.lastindex - 1][2]

    def redact(self, content: bytes) -> bytes:
        pieces, done = [], 0
        for start, end, new in self.edits(content):
            pieces += [content[done:start], new]
            done = end
        return b"".join([*pieces, content[done:]])

    def redact_text(self, text: str) -> str:
        return self.redact(text.encode(errors="surrogatepass")).decode(errors="surrogatepass")

    def finds(self, content: bytes, *, grave: bool = False) -> bool:
        """Also in UTF-16 and UTF-32, whose zero bytes are passed over."""
        forms = [content, content.replace(b"\0", b"")] if b"\0" in content else [content]
        return any(form[start:end] != new for form in forms for start, end, new in self.edits(form, grave=grave))


def _longest_first(terms: Mapping[str, str]) -> list[tuple[str, str]]:
    return sorted(terms.items(), key=lambda term: -len(term[0]))


def _forms(text: str) -> list[bytes]:
    """As it is, as JSON has it in a tool's arguments, and as an address has it."""
    raw = os.fsencode(text)
    return list(dict.fromkeys([raw, json.dumps(text)[1:-1].encode(), quote(raw).encode()]))


def _name_pattern(name: str) -> bytes:
    word = re.escape(name.encode())
    if len(name) > 3 and name.lower() not in _ORDINARY:
        return _START + rb"(?i:" + word + rb")" + _END
    labels = (rb"(?<=%s%s)" % (label, sign) for label in (b"user", b"host", b"name") for sign in (b"=", b": "))
    after = rb"(?:(?<=[\w]@)|(?i:" + b"|".join(labels) + rb"))" + word + _END
    # As `whoami` and `hostname` print it, and as `ls -l` does.
    alone = rb"(?:(?<![^\n])|(?<=\\n))" + word + rb"(?=\r?\n|\\n)|(?<=\d )" + word + rb" +" + word + rb"(?= +\d)"
    return b"|".join([after, _START + word + rb"(?=@\w)", alone])


def redactor_for(store: Store, found_keys: Sequence[tuple[str, str]]) -> Redactor:
    """From this process, and from every environment and host that the quest has recorded."""
    quest = store.folder
    recorded = [Environment.load(quest, path.stem) for path in sorted(quest.environment("*").parent.glob("*.json"))]
    settings = [os.environ, *(environment.variables for environment in recorded)]

    def values(*names: str) -> list[str]:
        return [variables[name] for variables in settings for name in names if variables.get(name)]

    # Where one folder is known by several of these, the later wins.
    places: list[tuple[str | Path, str]] = [(PACKAGE, "/ds_jupyter"), (home(), "~/.ds_jupyter")]
    if not PACKAGE.parent.name.endswith("-packages"):
        places.append((PACKAGE.parent, "/source"))
    for python in map(Path, [sys.executable, *(environment.python for environment in recorded)]):
        prefixes = [python.parent.parent, python.resolve().parent.parent]
        places += [(prefix, "/python") for prefix in prefixes if not str(prefix).startswith(_SYSTEM)]
        places += [] if str(python).startswith(_SYSTEM) else [(python, "python")]
    places += [(root, "/quest") for root in (str(quest.root), *(environment.quest for environment in recorded))]
    # As relative paths, those into the project still work in a rerun.
    with suppress(DsError):
        project = workspaces.project(store)
        places.append((project.root, os.path.relpath(project.root, project.folder)))
    places += [(folder, ".") for each in recorded for folder in (each.folder, str(each.project(quest)))]
    paths = {form: new for place, new in places for form in _spellings(place) if form.count("/") > 1}
    paths |= {form: "~" for place in (str(Path.home()), *values("HOME")) for form in _spellings(place) if form != "/"}

    known = [*(form for key in found_keys for form in secrets.masked_forms(*key)), *secrets.to_mask()]
    keys = {line: replacement for replacement, value in known for line in _lines(value)}
    hosts = [host(), *values("HOSTNAME", "SLURM_SUBMIT_HOST", "SLURMD_NODENAME")]
    hosts += [(read_note(JobFolder(quest.job(id)).spec) or {}).get("host", "") for id in store.state.jobs]
    hosts += [name.partition(".")[0] for name in hosts if not name[:1].isdigit()]
    for entry in store.journal.entries():
        if isinstance(event := entry.event, Configured) and event.model and event.model.base_url:
            hosts.append(urlsplit(event.model.base_url).hostname or "")
    users = values("USER", "LOGNAME", "JUPYTERHUB_USER")
    with suppress(OSError, KeyError):
        users.append(getpass.getuser())
    names = dict.fromkeys(hosts, HOST) | dict.fromkeys(users, USER)
    return Redactor(keys, paths, {name: new for name, new in names.items() if name not in _NOBODY})


def _spellings(place: str | Path) -> set[str]:
    return {os.path.normpath(place), os.path.realpath(place)} if os.path.isabs(place) else set()


def _lines(secret: str) -> list[str]:
    """A log may be cut between the lines of a key."""
    return [secret, *(line for line in secret.splitlines() if len(line) >= 2 * secrets.MIN_MASKED_CHARS)]
