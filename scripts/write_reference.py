"""Write docs/reference/commands.md from the command table and the settings. A test fails while it is out of date."""

import json
from collections.abc import Iterable
from pathlib import Path

from ds_jupyter.commands import table
from ds_jupyter.commands.command import AGAIN, JSON, QUEST, Command, Option
from ds_jupyter.commands.jobs import PLACEMENT
from ds_jupyter.core.settings import Settings, setting_names

PAGE = Path(__file__).parent.parent / "docs" / "reference" / "commands.md"
INTRODUCTION = """\
# Commands and settings

Type a command as `%ds NAME` in a notebook, or as `jupyter ds NAME` or `ds NAME` in a terminal. `ds help NAME` also
describes its arguments. This page is written by `scripts/write_reference.py`.

- Options come before `--`. In a terminal, one argument after it is a shell line and several are an argument list.
- An error exits with 1. With `--json`, it prints `{"ok": false, "error": ...}`. `verify` with a finding, `doctor`
  with a problem and `wait` at its timeout also exit with 1.
- A job or an experiment that fails is not an error, so read its `status` or `verdict`.
- For tab completion in bash, run `complete -C 'jupyter-ds complete; :' jupyter-ds`."""


def shared_options() -> list[Option]:
    """The flags that mean the same in several commands, less the resource options."""
    flags = [option for command in table.COMMANDS.values() for option in command.options if option.is_flag]
    return [flag for at, flag in enumerate(flags) if flag not in [*flags[:at], *PLACEMENT] and flag in flags[at + 1 :]]


def option_list(options: Iterable[Option]) -> str:
    return "\n".join(f"- `{table.spelling(option)}`: {table.describe(option)}" for option in options)


def section(command: Command, shared: list[Option]) -> list[str]:
    takes = [f"`{option.name}`" for option in command.options if option in shared]
    if PLACEMENT[0] in command.options:
        takes.append("the resource options")
    summary = f"{command.help}. Takes {', '.join(takes)}." if takes else f"{command.help}."
    own = [o for o in command.options if (o.is_flag or o.choices) and o not in (*shared, *PLACEMENT)]
    return [f"### `{table.usage(command).replace(' [options]', '')}`", summary, option_list(own)]


def setting(name: str) -> str:
    field = Settings.model_fields[name]
    default = "" if field.default in (None, [], {}) else f" (`{json.dumps(field.default)}`)"
    return f"- `{name}`{default}: {field.description}"


def page() -> str:
    shared = shared_options()
    parts = [INTRODUCTION, "## Shared options", option_list([QUEST, JSON, AGAIN])]
    parts += ["The commands that take the following options name them below.", option_list(shared)]
    parts += ["These are the **resource options**. On `start` they set the quest's defaults.", option_list(PLACEMENT)]
    for title, commands in table.GROUPS.items():
        parts += [f"## {title}", *(part for command in commands for part in section(command, shared))]
    parts += ["## Settings", "`ds config NAME VALUE` changes one. Defaults are in parentheses."]
    parts += ["\n".join(map(setting, setting_names()))]
    return "\n\n".join(filter(None, parts)) + "\n"


if __name__ == "__main__":
    PAGE.write_text(page(), encoding="utf-8")
