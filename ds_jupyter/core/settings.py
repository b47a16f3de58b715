"""Per-user settings, in `settings.json` in the home folder."""

import json
from contextlib import suppress
from difflib import get_close_matches
from pathlib import Path
from typing import Literal

from pydantic import ConfigDict, Field, JsonValue, ValidationError

from ds_jupyter.core import mcp_servers
from ds_jupyter.core.cpus import usable_cpus
from ds_jupyter.core.documents import Document, read_document
from ds_jupyter.core.files import locked, write_whole
from ds_jupyter.core.folder import home
from ds_jupyter.core.records import Positive
from ds_jupyter.errors import DsError, explain_invalid


class Settings(Document):
    # A setting from a later release is kept, so that going back a version loses nothing.
    model_config = ConfigDict(extra="allow")

    model: str | None = Field(default=None, description="The model of new quests, as provider:name")
    base_url: str | None = Field(default=None, description="A Chat Completions server for that model")
    agent: str | None = Field(default=None, description="The outside agent of new quests, in place of a model")
    agent_commands: list[str] = Field(default=[], description="How agents are started, each as NAME=COMMAND")
    agent_keys: list[str] = Field(default=[], description="Names of secrets that an outside agent's program receives")
    agent_start_seconds: Positive = Field(default=30, description="How long an outside agent may take to start")
    agent_silence_seconds: Positive = Field(default=300, description="Silence after which it counts as hung")
    # Each entry is checked when it is used, so that a wrong one stops nothing else.
    mcp_servers: dict[str, JsonValue] = Field(default={}, description="MCP servers for the agent, by name, as JSON")
    mcp_start_seconds: Positive = Field(default=15, description="How long the agent waits for one of them to start")
    mcp_call_seconds: Positive = Field(default=120, description="How long a call of one of their tools may take")
    mcp_wait_seconds: Positive = Field(default=45, description="`ds mcp` answers every call within about this time")
    director_model: str | None = Field(default=None, description="The director's model; unset means the quest's")
    critic_model: str | None = Field(default=None, description="The same for the critic, consultant and council")
    reviewer_model: str | None = Field(default=None, description="The same for a report's reviewer")
    quests_dir: str = Field(default="quests", description="Where quests go, from the notebook's folder")
    display: Literal["auto", "lab", "widgets", "static"] = Field(
        default="auto", description="How cards are shown: auto, lab, widgets or static"
    )
    grant: list[str] = Field(default=[], description="Names of secrets that the agent's jobs receive")
    context_limit_kb: int = Field(default=240, ge=16, description="A longer conversation is compacted")
    context_steps: int = Field(default=40, ge=4, description="So is one of this many model calls")
    notes: bool = Field(default=True, description="Let the agent keep notes with `task_note`")
    recall: bool = Field(default=True, description="Let the agent search its compacted history")
    director: bool = Field(default=True, description="In Autonomous, have a second context look over the quest")
    check_in_seconds: Positive | None = Field(default=None, description="Let the model look at running jobs this often")
    decision_seconds: Positive = Field(default=86400, description="In Autonomous, how long a choice waits for you")
    time_grace_seconds: Positive = Field(default=600, description="How long jobs may run on past the time budget")
    linger_seconds: float = Field(default=900, ge=0, description="How long an idle agent stays ready for your reply")
    max_jobs: int | None = Field(
        default=None, gt=0, description="Jobs at once on one host; unset means one per CPU, and at least 4"
    )
    gpus: list[str] | None = Field(default=None, description="Devices for `--gpus`; unset means all visible")
    log_limit_mb: Positive = Field(default=1024, description="A job whose log passes this size is stopped")
    watchdog_seconds: Positive = Field(default=1800, description="Silence after which a job is overdue")
    kill_grace_seconds: Positive = Field(default=5, description="Time between SIGTERM and SIGKILL")
    slurm_poll_seconds: Positive = Field(default=10, description="Time between calls of `squeue`")
    pause_on_shutdown: bool = Field(default=False, description="Pause working quests when Jupyter shuts down")
    sandbox: bool = Field(default=True, description="Confine commands that nobody approved")
    sandbox_network: bool = Field(
        default=True, description="Let sandboxed commands and the agent's fetches use the network"
    )
    sandbox_writable: list[str] = Field(default=[], description="More folders that they may write")
    sandbox_hidden: list[str] = Field(default=[], description="More paths that they may not read")
    sandbox_readable: list[str] = Field(default=[], description="More paths of your home folder that they may read")
    isolation: Literal["auto", "overlay", "tree"] = Field(
        default="auto", description="How a run gets its private view of the project: auto, overlay or tree"
    )
    sources_network: bool = Field(default=True, description="Search and fetch sources over the network")
    sources_services: list[str] = Field(
        default=["arxiv", "crossref", "openalex", "semanticscholar"],
        description="The services that are searched, each as NAME or NAME=URL",
    )
    sources_email: str | None = Field(default=None, description="Your address, for Crossref's polite pool")
    sources_private: list[str] = Field(default=[], description="Private hosts or networks that may be fetched from")
    sources_limit_mb: Positive = Field(default=30, description="The largest download or file that becomes a source")

    @property
    def slots(self) -> int:
        return self.max_jobs or max(4, usable_cpus())

    def network_switched_off(self, *, for_user: bool) -> str | None:
        """The setting that keeps searches and fetches off the network. A query or an address can carry data out."""
        if not self.sources_network:
            return "sources_network"
        return None if for_user or self.sandbox_network else "sandbox_network"


def settings_file() -> Path:
    return home() / "settings.json"


def load_settings() -> Settings:
    try:
        return read_document(settings_file(), Settings)
    except FileNotFoundError:
        return Settings()


def unknown_settings() -> str | None:
    """A warning about names in the settings file that have no effect."""
    with suppress(DsError, OSError):
        if unknown := load_settings().model_extra:
            near = {name: get_close_matches(name.lower().replace("-", "_"), setting_names(), 1) for name in unknown}
            names = ", ".join(
                f"{name!a} (did you mean {meant[0]}?)" if meant else ascii(name) for name, meant in near.items()
            )
            return f"{settings_file()} has unknown settings, which have no effect: {names}."
    return None


def setting_names() -> list[str]:
    return [name for name in Settings.model_fields if name != "version"]


def check_setting_name(name: str) -> None:
    if name not in setting_names():
        raise DsError(f"There is no setting {name!r}. The settings are: {', '.join(setting_names())}.")


def change_setting(name: str, text: str | None) -> Settings:
    """Set a setting from what the user typed; None restores its default. `mcp_servers.NAME` is one server."""
    name, _, server = name.partition(".") if name.startswith("mcp_servers.") else (name, "", None)
    check_setting_name(name)
    home().mkdir(parents=True, exist_ok=True, mode=0o700)
    with locked(home() / "settings.lock"):
        values = load_settings().model_dump(exclude_unset=True) | {"version": 1}
        values.pop(name, None)
        try:
            if name == "mcp_servers":
                values[name] = mcp_servers.changed(load_settings().mcp_servers, server, text)
            elif text is not None:
                values[name] = _items(text) if "list[" in str(Settings.model_fields[name].annotation) else text
            settings = Settings.model_validate(values)
        except ValidationError as error:
            raise DsError(f"That value does not fit: {explain_invalid(error)}.") from error
        write_whole(settings_file(), json.dumps(settings.model_dump(exclude_unset=True), indent=2) + "\n")
    return settings


def _items(text: str) -> list[str]:
    return [item for part in text.strip("[]").split(",") if (item := part.strip(" '\""))]
