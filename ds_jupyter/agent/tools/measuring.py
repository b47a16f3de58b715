"""The tool that measures, with no baseline to compare with."""

from typing import Annotated

from ds_jupyter.agent.context import news
from ds_jupyter.agent.state.events import ToolReturned
from ds_jupyter.agent.tools import bounds
from ds_jupyter.agent.tools.context import Context
from ds_jupyter.agent.tools.evidence import leave_to_measure
from ds_jupyter.agent.tools.shell import AWAIT_SECONDS
from ds_jupyter.agent.tools.tool import about, tool
from ds_jupyter.experiments import names
from ds_jupyter.experiments.measurements import starting
from ds_jupyter.jobs.launch import shell_line


@tool()
def measure(
    context: Context,
    name: str,
    command: str,
    question: str = "",
    seeds: Annotated[int, about("Values of $DS_SEED to average over", ge=1)] = 1,
    of: Annotated[str | None, about("Run on this result's code")] = None,
) -> ToolReturned:
    """Run a script or notebook with a receipt, and get its output. Needs no baseline. Kept for citing: CSV files and
    pictures in $DS_OUTPUT, and numbers printed as `__DS_METRIC__ {"slope": 0.3, "slope_ci": [0.2, 0.4]}`."""
    store = context.store
    if not (context.woken and context.has_waited):
        # A workspace that has not been run is no result yet, and is measured as it stands.
        is_result = of and names.find(store.state, of) in store.state.trials
        workspace = bounds.workspace_name(store, None if is_result else of)
        request = starting.Request(
            name, shell_line(command), question, seeds, of=of if is_result else None, workspace=workspace
        )
        heading = f"# measure {name}" + (f", on {seeds} seeds" if seeds > 1 else "")
        origin = leave_to_measure(context, heading + (f", on the code of {of}" if of else ""), request.command)
        id = starting.start(store, request, origin)
        raise context.park(f"Measuring {id}.", [id], AWAIT_SECONDS)
    (id,) = context.woken.work
    if id in store.state.active_trials:
        return ToolReturned(text=f"{id} goes on in the background. Start other work, or call `wait`.")
    return ToolReturned(text=news.report(store, id), news=[id])
