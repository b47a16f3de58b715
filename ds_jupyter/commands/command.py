"""The types of a command: its options, its front end and its result."""

import sys
from argparse import Namespace
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

from ds_jupyter.agent.state.quest import Store
from ds_jupyter.core.folder import QuestFolder
from ds_jupyter.handles import Shown
from ds_jupyter.quest import Quest
from ds_jupyter.workspace.snapshots import Unsaved

if TYPE_CHECKING:
    from pydantic import BaseModel


@dataclass(frozen=True)
class Option:
    """A flag such as `--mode`, or a positional argument such as `ID`. With no `value`, a flag is a switch."""

    name: str
    help: str
    value: str | None = None
    type: Callable[[str], object] = str
    choices: Sequence[str] = ()
    many: bool = False
    required: bool = False
    completes: Literal["quests", "jobs", "results", "settings"] | None = None
    # Its name in the Python API, if that is another.
    keyword: str | None = None

    @property
    def is_flag(self) -> bool:
        return self.name.startswith("-")

    @property
    def takes_value(self) -> bool:
        return bool(self.value or self.choices)

    @property
    def key(self) -> str:
        return self.name.lstrip("-").replace("-", "_").lower()


@dataclass(frozen=True)
class CommandResult:
    """`value` is what --json prints. Otherwise the cards are shown, and then the text."""

    value: "BaseModel | Sequence[Any] | dict[str, Any]"
    text: str = ""
    cards: Sequence[Shown] = ()
    failure: str | None = None


class FrontEnd:
    """The terminal or the notebook through which a command came. This is the terminal's behaviour."""

    in_notebook = False

    def __init__(self, python: str | None = None) -> None:
        self.python = python
        self.current: Path | None = None

    def root(self, arguments: Namespace) -> str | Path | None:
        return arguments.quest or (self.current if self.current and self.current.exists() else None)

    def quest(self, arguments: Namespace, *, scratch: bool = False) -> Quest:
        name = self.root(arguments)
        # New work goes past a replay that happens to be open. One that is named refuses it.
        if scratch and not arguments.quest and name and QuestFolder(Path(name)).replay.exists():
            name = self.current = None
        store = Quest.scratch(python=self.python).store if scratch and name is None else Quest.open(name).store
        return self.adopt(store)

    def adopt(self, store: Store, unsaved: Unsaved | None = None) -> Quest:
        return Quest(store, python=self.python, source="notebook" if self.in_notebook else "cli", unsaved=unsaved)

    def to_measure(self, quest: Quest, line: str | None, *, stands_alone: bool = False) -> tuple[Quest, str | None]:
        """The handle and the command with which to start a trial. A notebook can stand in for the command.

        A trial that `stands_alone` has no baseline to take its command from.
        """
        return quest, line

    def show_now(self, card: Shown) -> None:
        """Called before a wait, for a front end that can show a card while it is live."""

    def agrees(self, question: str) -> bool:
        """Ask the user, if anybody is there to answer."""
        # Under nbclient, `input` is not implemented.
        with suppress(EOFError, NotImplementedError):
            if self.in_notebook:
                return input(f"{question} [y/N] ").strip().lower() in ("y", "yes")
            if sys.stdin.isatty():
                print(f"{question} [y/N] ", end="", file=sys.stderr, flush=True)
                return input().strip().lower() in ("y", "yes")
        return False

    def once(
        self, quest: Quest | None, start: Callable[[], tuple[Quest, str]], code: str | None = None
    ) -> tuple[Quest, str]:
        """Start something, unless this is a repeat. `code` is the command line whose code it depends on."""
        return start()


@dataclass(frozen=True)
class Steering:
    """How a command changes a quest's course. A cell does that once, so that Run All undoes nothing done since."""

    # Whether it halts or removes work. Otherwise the cell does it again for another quest.
    ends_work: bool = False
    # With some arguments, a command only shows or asks.
    applies: Callable[[Namespace], object] = lambda arguments: True


@dataclass(frozen=True)
class Command:
    name: str
    help: str
    run: Callable[[FrontEnd, Namespace], CommandResult]
    options: Sequence[Option] = ()
    # Free text that arrives verbatim, such as GOAL; it is `arguments.text`.
    text: str | None = None
    # Whether a command follows `--`; it is `arguments.line`.
    takes_line: bool = False
    # Whether it starts something, and so is not done twice by Run All.
    starts: bool = False
    steers: Steering | None = None
    on_quest: bool = True

    @property
    def all_options(self) -> list[Option]:
        common = [QUEST] * self.on_quest + ([AGAIN] if self.starts or self.steers else [])
        return [*self.options, *common, JSON]


QUEST = Option(
    "--quest", "The quest's id or path (also -q); default: the one last started or opened", "ID", completes="quests"
)
AGAIN = Option("--again", "In a notebook, do it although this cell has done it before")
JSON = Option("--json", "Print exactly one JSON value")
PARAM = Option(
    "--param",
    "The values for {P} in the command: a,b,c or LOW..HIGH or log:LOW..HIGH",
    "P=SPEC",
    many=True,
    required=True,
    keyword="params",
)
WAIT = Option("--wait", "Return only when it has ended")


def given(arguments: Namespace, options: Sequence[Option]) -> dict[str, Any]:
    """The options that the user gave, as keyword arguments."""
    values = {option.keyword or option.key: getattr(arguments, option.key) for option in options}
    return {key: value for key, value in values.items() if value is not None and value is not False}
