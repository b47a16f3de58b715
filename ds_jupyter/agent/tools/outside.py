"""Records an outside agent's use of its own tools as a step. No model is offered this tool."""

from typing import Literal

from ds_jupyter.agent.tools.context import Context
from ds_jupyter.agent.tools.tool import tool
from ds_jupyter.core.settings import load_settings
from ds_jupyter.errors import DsError

APPROVED = "Approved. If it has not run yet, use it again in just the same way."
# The kinds that touch nothing on this machine.
_HARMLESS = ("fetch", "think")


@tool(repeatable=True)
def own_tool(
    context: Context, title: str, kind: str, details: str, status: Literal["asks", "completed", "failed"]
) -> str:
    """Ask to use a tool of the agent's own, or record that it has used one."""
    if status != "asks":
        return f"Its own tool {status}. Nothing that it gave is evidence."
    if kind == "fetch" and (setting := load_settings().network_switched_off(for_user=False)):
        raise DsError(f"Refused: the user has switched {setting} off.")
    state = context.store.state
    is_approved = context.permit("own_tool", f"{title}\n{details}".strip())
    if is_approved or kind in _HARMLESS or "own_tool" in state.allowed:
        return APPROVED
    raise DsError(
        "Refused: nobody is here to approve it, and your own tools are outside the sandbox. "
        "Use the tools of the `ds` server: bash_exec, read_file, write_file and edit_file."
    )
