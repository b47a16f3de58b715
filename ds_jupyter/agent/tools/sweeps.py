"""The tool that sweeps an idea's parameters."""

from ds_jupyter.agent.tools.context import Context
from ds_jupyter.agent.tools.evidence import leave_to_measure
from ds_jupyter.agent.tools.tool import tool
from ds_jupyter.errors import DsError
from ds_jupyter.experiments import ideas
from ds_jupyter.experiments.sweeps import starting
from ds_jupyter.jobs.launch import shell_line
from ds_jupyter.workspace.state import MAIN


@tool()
def sweep(
    context: Context,
    params: list[str],
    trials: int,
    command: str | None = None,
    idea: str | None = None,
) -> str:
    """Tune an idea, and test its best setting. Each param, P=a,b,c or P=[log:]LOW..HIGH, fills {P} in command. For a
    notebook give no command: P sets its variable of that name."""
    state = context.store.state
    if (name := idea or state.workspace) == MAIN:
        raise DsError("A sweep tunes an idea. Call submit_idea first, or say which `idea`.")
    chosen = ideas.open_idea(state, name)
    search = starting.search_of(shell_line(command or ideas.command_of(state, chosen, None)), params, trials)
    origin = leave_to_measure(context, f"# sweep {chosen.id}, {search.count} runs", search.command, *params)
    id = starting.of_submitted(context.store, chosen.id, search, origin)
    return f"Started {id}. Its winner will be tested as {chosen.id}. Start other work, or call `wait`."
