"""The notebook front end: cards in the cell's output, and launches and steering that Run All does not repeat."""

import os
import shlex
import sys
import time
from argparse import Namespace
from collections import Counter
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import TYPE_CHECKING

from IPython.core.getipython import get_ipython

from ds_jupyter.commands import line as lines
from ds_jupyter.commands import repeats, table
from ds_jupyter.commands.command import Command, CommandResult, FrontEnd
from ds_jupyter.commands.standing import Standing
from ds_jupyter.core import secrets
from ds_jupyter.errors import DsError
from ds_jupyter.experiments.notebook_trials import notebook_of
from ds_jupyter.handles import Shown
from ds_jupyter.jobs.notebook_command import NotebookCommand
from ds_jupyter.quest import Quest
from ds_jupyter.views import display
from ds_jupyter.views.text import printable
from ds_jupyter.views.wire import AGAIN_KEY
from ds_jupyter.workspace.snapshots import Unsaved

if TYPE_CHECKING:
    from IPython.core.interactiveshell import ExecutionInfo

_NOT_IN_KEY = ("wait", "json", "again", "quest")
# By whether the code has changed since.
_ADVICE = {
    False: "This is that outcome; add --again to repeat it.",
    True: "This is that outcome, and the code has changed since. Add --again to run the code as it is now.",
}


class Notebook(FrontEnd):
    in_notebook = True

    def __init__(self) -> None:
        super().__init__()
        self._execution: ExecutionInfo | None = None
        # The same launch twice in one go of a cell, as in a loop, is two launches.
        self._times: Counter[str] = Counter()
        self._cell = repeats.Cell(None, "")
        self._arguments = Namespace()
        self._name = ""
        self._typed_line: str | None = None
        self._standing = Standing(self._cell, {})
        self._shown: list[Shown] = []
        self._unsaved: Unsaved = {}
        self._saved_only: str | None = None

    def run(
        self, line: str, body: str | None, variables: Mapping[str, object], execution: "ExecutionInfo | None"
    ) -> None:
        try:
            self._run(line, body, variables, execution)
        except DsError as error:
            raise DsError(secrets.masker()(str(error))) from error
        except KeyboardInterrupt:
            raise DsError("Interrupted. Jobs and quests go on; `%ds stop` ends them.") from None

    def _run(
        self, line: str, body: str | None, variables: Mapping[str, object], execution: "ExecutionInfo | None"
    ) -> None:
        name, text = table.split_name(line, default="help" if body is None else "say")
        if name in table.HELP_WORDS or text.strip() in ("--help", "-h"):
            print(table.help_text("%ds", text.strip() or None if name in table.HELP_WORDS else name))
            return
        command = table.find(name)
        arguments = _with_body(command, lines.split(command, text, variables), body)
        if execution is not self._execution or execution is None:
            self._times.clear()
        self._execution, self._arguments, self._shown = execution, arguments, []
        self._cell = repeats.Cell(display.request_metadata().get("cellId"), (execution and execution.raw_cell) or line)
        self._standing, self._unsaved, self._saved_only = Standing(self._cell, variables), {}, None
        self._name, self._typed_line = name, getattr(arguments, "line", None)
        outcome = self._execute(command)
        if arguments.json:
            print(table.as_json(outcome.value))
        else:
            for card in outcome.cards:
                self.show_now(card)
            if outcome.text:
                print(printable(secrets.masker()(outcome.text)))
        display.refresh_all()
        if outcome.failure:
            raise DsError(outcome.failure)

    def _execute(self, command: Command) -> CommandResult:
        arguments, steers = self._arguments, command.steers
        # IPython in a terminal has no Run All, so a line that comes twice was typed twice.
        if not (steers and steers.applies(arguments) and hasattr(get_ipython(), "kernel")):
            return table.execute(command, self, arguments)
        key = self._next_key("" if steers.ends_work else self.quest(arguments).store.state.uid)
        pressed = display.request_metadata().get(AGAIN_KEY)
        if not arguments.again and (repeat := repeats.steered(self._cell, key, pressed)):
            self._decline(repeat, "Nothing was changed; add --again to do it now.")
            return CommandResult({"done": False, "done_at": repeat.at})
        outcome = table.execute(command, self, arguments)
        repeats.record_steering(self._cell, key)
        return outcome

    def _next_key(self, scope: str = "") -> str:
        key = _key(self._name, self._arguments, self._typed_line) + scope
        self._times[key] += 1
        return f"{key} {self._times[key]}"

    def _decline(self, repeat: repeats.Repeat, advice: str) -> None:
        when = time.strftime("%d %b %H:%M", time.localtime(repeat.at))
        self._note(f"Not done again: this cell already did it on {when}. {advice}")
        if not self._arguments.json:
            display.offer_again(repeat.launch)

    def show_now(self, card: Shown) -> None:
        if not self._arguments.json and card not in self._shown:
            self._shown.append(card)
            display.show(card.store, card.ref)

    def to_measure(self, quest: Quest, line: str | None, *, stands_alone: bool = False) -> tuple[Quest, str | None]:
        here, usual = self._standing, notebook_of(quest.store.state.contract)
        is_own = line is None and (stands_alone or (usual is not None and here.measures_itself()))
        named = NotebookCommand.of(shlex.quote(os.path.relpath(here.require_path())) if is_own else line or usual)
        if not named:
            return quest, line
        document = here.on_screen(path := Path(named.path).resolve())
        self._unsaved = {path: document.content} if document else {}
        self._saved_only = named.path if not document and (is_own or path == here.path) else None
        return self.adopt(quest.store, self._unsaved), named.line if is_own else line

    def _note(self, text: str) -> None:
        print(text, file=sys.stderr if self._arguments.json else sys.stdout)

    def once(
        self, quest: Quest | None, start: Callable[[], tuple[Quest, str]], code: str | None = None
    ) -> tuple[Quest, str]:
        key = self._next_key()
        now = repeats.code_state(Path.cwd(), code, self._unsaved) if code else {}
        pressed = display.request_metadata().get(AGAIN_KEY)
        found, made, repeat = repeats.once(
            self._cell, key, quest, start, now, again=self._arguments.again, pressed=pressed
        )
        if repeat:
            self._decline(repeat, _ADVICE[repeat.has_changed])
        elif self._saved_only:
            self._note(f"Measuring {self._saved_only} as it was last saved, without any unsaved edits.")
        return found, made

    def completions(self, typed: str, symbol: str) -> list[str]:
        """IPython replaces `symbol`, which is the word being typed or only its part after a hyphen."""
        _, *words = typed.split()
        *before, start = [*words, ""] if typed[-1:].isspace() else words
        return [word[len(start) - len(symbol) :] for word in table.complete(self, before, start)]


def _key(command: str, arguments: Namespace, line: str | None) -> str:
    """Only what was given counts, so that neither a new option nor a renamed notebook changes a key."""
    every = sorted((vars(arguments) | {"line": line}).items())
    given = {name: value for name, value in every if name not in _NOT_IN_KEY}
    kept = {name: value for name, value in given.items() if value is not None and value is not False}
    return repr([command, kept, getattr(arguments, "quest", None)])


def _with_body(command: Command, parts: tuple[list[str], list[str]], body: str | None) -> Namespace:
    words, rest = parts
    if body is None:
        return table.parse(command, words, rest)
    if command.text:
        return table.parse(command, words, ["\n".join([*rest, body.strip("\n")])])
    if command.name != "run":
        raise DsError(f"`{command.name}` takes no cell body. Write it with one percent sign: %ds {command.name}")
    arguments = table.parse(command, words, rest)
    arguments.script = body
    return arguments
