"""The agent's tools. Each is defined once, as a typed function, whoever calls it."""

from ds_jupyter.agent.tools import evidence, files, memory, notebook, route, shell, talk
from ds_jupyter.agent.tools.tool import Tool
from ds_jupyter.store.records import Stage
from ds_jupyter.store.settings import Settings
from ds_jupyter.store.state import State

_IDEAS = [evidence.submit_idea, evidence.record_main_experiment, evidence.summarize_result, evidence.scoreboard]
_BY_STAGE: dict[Stage, list[Tool]] = {
    "intake": [
        *(files.read_file, files.write_file, files.edit_file, files.view_image, shell.bash_exec, notebook.notebook),
        *(talk.interact, talk.wait, route.decide, route.complete_quest, memory.task_note, memory.memory),
        *(evidence.confirm_baseline, evidence.waive_baseline),
    ],
    "idea": _IDEAS,
    "analysis": [evidence.create_analysis_campaign, evidence.record_analysis_slice],
    "finalize": [route.classify_claims],
}
_RECALL = [memory.history_search, memory.history_read]
TOOLS = {tool.name: tool for tools in (*_BY_STAGE.values(), _RECALL) for tool in tools}


def offered(state: State, settings: Settings) -> list[Tool]:
    """A stage adds its tools at the end and they stay, so that what a provider has cached remains a prefix."""
    recall = _RECALL if settings.recall and state.talk.compactions else []
    staged = [tool for stage in state.stages for tool in _BY_STAGE.get(stage, ())]
    return [tool for tool in (*recall, *staged) if settings.notes or tool is not memory.task_note]
