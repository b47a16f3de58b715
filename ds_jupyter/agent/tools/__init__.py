"""The agent's tools. Each is defined once, as a typed function, whoever calls it."""

from ds_jupyter.agent.tools import evidence, files, notebook, shell, talk
from ds_jupyter.agent.tools.tool import Tool

# A stage adds its tools at the end, so that what a provider has cached stays a prefix.
_BY_STAGE = {
    "baseline": [
        *(files.read_file, files.write_file, files.edit_file, files.view_image, shell.bash_exec, notebook.notebook),
        *(talk.interact, talk.wait, talk.complete_quest, evidence.confirm_baseline, evidence.waive_baseline),
    ],
    "experiment": [
        evidence.submit_idea,
        evidence.record_main_experiment,
        evidence.summarize_result,
        evidence.scoreboard,
    ],
    "analysis": [evidence.create_analysis_campaign, evidence.record_analysis_slice],
}
TOOLS = {tool.name: tool for tools in _BY_STAGE.values() for tool in tools}


def offered(stage: str) -> list[Tool]:
    stages = list(_BY_STAGE)
    return [tool for earlier in stages[: stages.index(stage) + 1] for tool in _BY_STAGE[earlier]]
