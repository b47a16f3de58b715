"""A command that is a notebook's path, with values for its variables: `model.ipynb depth=4`."""

import re
import shlex
from dataclasses import dataclass, replace
from typing import Self

from ds_jupyter.core.text import shorten
from ds_jupyter.errors import DsError
from ds_jupyter.jobs.variables import BOOT

# Set while a notebook runs as a job.
IN_NOTEBOOK = "DS_JOB_NOTEBOOK"
_WORD = re.compile(r"""(?>(?:[^\s"'\\]|\\.|"(?>(?:[^"\\]|\\.)*)"|'[^']*+')+)""", re.DOTALL)
_SETTING = re.compile(r"([^\W\d]\w*)=(.*)", re.DOTALL)


@dataclass(frozen=True)
class NotebookCommand:
    # As the shell is to get them.
    path_word: str
    words: dict[str, str]

    @classmethod
    def of(cls, command: str | None) -> Self | None:
        first, *rest = _WORD.findall(command or "") or [""]
        program = next((word for word in (first, *rest) if not _SETTING.match(word)), "")
        if program != first and _plain(program).endswith(".ipynb"):
            raise DsError(f"A notebook's path comes first, and then its variables, as in `{program} depth=4`.")
        if not _plain(first).endswith(".ipynb") or _SETTING.match(first):
            return None
        if wrong := [word for word in rest if not _SETTING.match(_plain(word))]:
            raise DsError(f"A notebook takes only NAME=VALUE after its path, and not {shorten(wrong[0], 60)}.")
        return cls(first, {_plain(word).partition("=")[0]: word for word in rest})

    @property
    def path(self) -> str:
        return _plain(self.path_word)

    @property
    def line(self) -> str:
        return " ".join([self.path_word, *self.words.values()])

    def value(self, name: str) -> str:
        return _plain(self.words[name]).partition("=")[2]

    def is_constant(self, name: str) -> bool:
        """Whether the value is known before a run: neither the shell nor a sweep fills it in."""
        unquoted = re.sub(r"'[^']*'", "", self.words[name])
        return not re.search(r"[$`]|\{[A-Za-z_]\w*\}", unquoted)

    def with_words(self, words: dict[str, str]) -> Self:
        return replace(self, words=words)


def _plain(word: str) -> str:
    return "".join(shlex.split(word))


def for_shell(command: str) -> str:
    notebook = NotebookCommand.of(command)
    return f"exec python {shlex.quote(str(BOOT / 'ds_notebook.py'))} {notebook.line}" if notebook else command
