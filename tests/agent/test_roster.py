import pytest

from ds_jupyter.agent import roster
from ds_jupyter.agent.state.records import ModelChoice


def started_by(command):
    return roster.program_of(ModelChoice(name="", agent=roster.CUSTOM, command=command))


@pytest.mark.parametrize(
    ("command", "name"),
    [
        ("/opt/bin/gemini --acp", "gemini"),
        ("npx @google/gemini-cli --acp", "gemini"),
        ("npx -y @agentclientprotocol/claude-agent-acp@latest", "claude"),
        ("pnpm dlx @zed-industries/codex-acp@0.9", "codex"),
        ("npm exec --package=@google/gemini-cli -- gemini --acp", "gemini"),
        ("bunx opencode-ai acp", "opencode"),
        ("node node_modules/@google/gemini-cli/bundle/index.js --acp", "gemini"),
        ("env DEBUG=1 nice -n 5 goose acp", "goose"),
        ("conda run -n agents codex-acp", "codex"),
    ],
)
def test_a_known_agent_keeps_its_precautions_however_it_is_started(command, name):
    assert started_by(command) == (roster.PROGRAMS[name], command.split())


@pytest.mark.parametrize("command", ["mine --provider copilot", "npx mine --model gemini", "python gemini/agent.py"])
def test_another_agent_does_not_get_a_known_ones_login(command):
    assert started_by(command)[0] not in roster.PROGRAMS.values()


@pytest.mark.parametrize("given", ["", " --deny-tool shell", " --deny-tool shell --deny-tool write"])
def test_precautions_that_are_arguments_are_added_once(given):
    _, words = started_by(f"npx @github/copilot --acp{given}")
    assert " ".join(words) == "npx @github/copilot --acp --deny-tool shell --deny-tool write"
