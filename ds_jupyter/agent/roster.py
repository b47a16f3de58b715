"""The outside agents that are known by name, and how each is started with its own shell switched off."""

import json
import os
import re
import shlex
import shutil
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import pairwise
from pathlib import Path
from typing import Any

from ds_jupyter.agent.state.records import ModelChoice
from ds_jupyter.core.settings import load_settings
from ds_jupyter.errors import DsError

CUSTOM = "custom"
# Programs that only start another, which is among their arguments.
_LAUNCHERS = frozenset(
    {"npx", "npm", "pnpx", "pnpm", "yarn", "bunx", "bun", "node", "deno", "uvx", "uv", "pipx"}
    | {"env", "nice", "nohup", "time", "timeout", "stdbuf", "conda", "mamba", "micromamba", "pixi", "mise"}
)
# What may stand between a launcher and its program: a subcommand, an option, a variable or an amount.
_LAUNCHERS_WORD = re.compile(r"run|exec|dlx|x|tool|-.*|\w+=.*|[\d.]+[smhd]?")
_OPTIONS_WITH_A_VALUE = ("-n", "--name", "-p", "--prefix", "--package", "--from", "--python", "-u")


@dataclass(frozen=True)
class Program:
    title: str
    command: str
    install: str = "Install it"
    login: str = "Log in to it in a terminal"
    # What a launcher such as npx calls it, beside the name of its command.
    packages: tuple[str, ...] = ()
    # Options with their values, which are added to any command that lacks them.
    options: tuple[tuple[str, str], ...] = ()
    variables: dict[str, str] = field(default_factory=dict)
    # Variables that hold a JSON object, which may have settings of the user's in it already.
    json_variables: dict[str, dict[str, Any]] = field(default_factory=dict)
    # Goes with `session/new`.
    meta: dict[str, Any] = field(default_factory=dict)
    # Without one, the model is chosen through the session's options.
    model_variable: str | None = None
    # Settings files for its working folder, as JSON.
    files: dict[str, dict[str, Any]] = field(default_factory=dict)
    # Secrets that hold the login to a subscription. They are passed on, unlike keys.
    login_variables: tuple[str, ...] = ()
    # Given its environment. What the agent itself reports about its login takes precedence.
    has_subscription: Callable[[Mapping[str, str]], bool] = lambda variables: False


def _gemini_has_google_login(variables: Mapping[str, str]) -> bool:
    home = variables.get("GEMINI_CLI_HOME") or variables.get("HOME") or Path.home()
    with suppress(OSError, ValueError, LookupError, TypeError):
        settings = json.loads(Path(home, ".gemini/settings.json").read_bytes())
        return bool(settings["security"]["auth"]["selectedType"] == "oauth-personal")
    return False


_GEMINI_SETTINGS = {
    # Its list of allowed tools, `tools.core`, would shut out those of MCP servers too.
    "tools": {
        "exclude": [
            *("run_shell_command", "list_background_processes", "read_background_output"),
            *("read_many_files", "replace", "list_directory", "glob", "grep_search", "enter_plan_mode", "invoke_agent"),
            # By class, since the names read_file and write_file would exclude our tools of those names as well.
            *("ReadFileTool", "WriteFileTool"),
        ]
    },
    "general": {"defaultApprovalMode": "default"},
    # It would end a turn without a word where the quest has a stall detector and a director.
    "model": {"disableLoopDetection": True},
}

# In order of preference, when several are installed.
PROGRAMS = {
    "claude": Program(
        "Claude Code",
        "claude-agent-acp",
        "With Node 22 or later, run `npm install -g @agentclientprotocol/claude-agent-acp`",
        "Run `claude` in a terminal and log in",
        packages=("claude-code-acp",),
        # Unless told otherwise, the adapter starts Claude Code with leave to bypass permissions.
        meta={
            "claudeCode": {"options": {"tools": ["WebSearch", "WebFetch"], "allowDangerouslySkipPermissions": False}}
        },
        # In its other modes it would not ask us, or would have a model judge each call of our tools.
        files={".claude/settings.json": {"permissions": {"defaultMode": "default"}}},
        model_variable="ANTHROPIC_MODEL",
        login_variables=("CLAUDE_CODE_OAUTH_TOKEN",),
    ),
    "codex": Program(
        "Codex",
        "codex-acp",
        "Run `npm install -g @agentclientprotocol/codex-acp`",
        "Run `codex login` in a terminal",
        variables={"INITIAL_AGENT_MODE": "workspace-write"},
        json_variables={
            "CODEX_CONFIG": {
                "features.shell_tool": False,
                # Its newer models would otherwise have to search for our tools, and poll them from a script.
                "features.code_mode.direct_only_tool_namespaces": ["mcp__ds"],
            }
        },
    ),
    "gemini": Program(
        "Gemini CLI",
        "gemini --acp",
        "Run `npm install -g @google/gemini-cli`",
        "Run `gemini` in a terminal and log in",
        packages=("gemini-cli",),
        # It starts no MCP server in a folder that it does not trust, and this one is ours and empty.
        variables={"GEMINI_CLI_TRUST_WORKSPACE": "true"},
        model_variable="GEMINI_MODEL",
        files={".gemini/settings.json": _GEMINI_SETTINGS},
        has_subscription=_gemini_has_google_login,
    ),
    "opencode": Program(
        "opencode",
        "opencode acp",
        "Run `npm install -g opencode-ai`",
        "Run `opencode auth login` in a terminal",
        packages=("opencode-ai",),
        json_variables={"OPENCODE_PERMISSION": {"*": "deny", "ds_*": "allow", "webfetch": "ask"}},
    ),
    "kimi": Program("Kimi CLI", "kimi acp", packages=("kimi-cli",)),
    "goose": Program("goose", "goose acp", variables={"GOOSE_MODE": "approve"}, model_variable="GOOSE_MODEL"),
    "copilot": Program(
        "GitHub Copilot CLI",
        "copilot --acp --stdio",
        options=(("--deny-tool", "shell"), ("--deny-tool", "write")),
        model_variable="COPILOT_MODEL",
        login_variables=("COPILOT_GITHUB_TOKEN", "GH_TOKEN", "GITHUB_TOKEN"),
    ),
}


def commands() -> dict[str, str]:
    """By name: the known ones, and those that the user has added or changed."""
    listed = [entry.partition("=") for entry in load_settings().agent_commands]
    if wrong := [name for name, _, command in listed if not command.strip()]:
        raise DsError(f"Each entry of the setting agent_commands is NAME=COMMAND, and {wrong[0]!r} is not.")
    return {name: program.command for name, program in PROGRAMS.items()} | {n.strip(): c for n, _, c in listed}


def words_of(command: str) -> list[str]:
    try:
        program, *arguments = shlex.split(command)
    except ValueError as error:
        raise DsError(
            f"The agent's command {command!r} cannot be read: it is empty, or leaves a quote open."
        ) from error
    return [os.path.expanduser(program), *arguments]


def installed() -> list[str]:
    if os.environ.get("DS_NO_AGENTS"):
        return []
    return [name for name, command in commands().items() if shutil.which(words_of(command)[0])]


def title_of(name: str) -> str:
    return PROGRAMS[name].title if name in PROGRAMS else name


def choice(agent: str, model: str | None) -> ModelChoice:
    """`agent` is a name or a command line. A known one need not be installed yet: the quest then says how."""
    known = commands()
    if agent in known:
        return ModelChoice(name=model or "", agent=agent)
    if not shutil.which(words_of(agent)[0]):
        raise DsError(f"There is no agent {agent!r}. Give one of {', '.join(known)}, or a command that speaks ACP.")
    return ModelChoice(name=model or "", agent=CUSTOM, command=agent)


def program_of(chosen: ModelChoice) -> tuple[Program, list[str]]:
    """With its command line as the settings have it now."""
    command = chosen.command or commands().get(chosen.agent or "")
    if not command:
        raise DsError(f"The agent {chosen.agent} is no longer in the setting agent_commands. Use `ds resume --agent`.")
    words = words_of(command)
    # A known program keeps its precautions when it is started by a command of the user's own.
    by_name = {name: each for each in PROGRAMS.values() for name in (each.command.split()[0], *each.packages)}
    known = PROGRAMS.get(chosen.agent or "") or by_name.get(_program_name(words))
    if not known:
        return Program(f"The agent `{os.path.basename(words[0])}`", command), words
    given = set(pairwise(words))
    return known, [*words, *(word for option in known.options if option not in given for word in option)]


def _program_name(words: list[str]) -> str:
    """The name of the program or package that a command starts in the end, without its scope or version."""
    for before, word in pairwise(["", *words]):
        if before in _OPTIONS_WITH_A_VALUE or _LAUNCHERS_WORD.fullmatch(word) or os.path.basename(word) in _LAUNCHERS:
            continue
        in_package = re.search(r".*node_modules/(?:@[^/]+/)?([^./][^/]*)/", word)
        return in_package[1] if in_package else re.split(r"[@=]", os.path.basename(word.removeprefix("npm:")))[0]
    return ""
