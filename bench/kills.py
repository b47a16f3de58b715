"""What survives when the worker, the server and the kernel are killed at random moments."""

from bench import own_project, print_table, row
from tests.support import chaos
from tests.support.model import ScriptedModel

KILLS = 200


def main() -> None:
    with own_project() as project, ScriptedModel() as model:
        findings, killed = chaos.survive(project, project.parent, model, KILLS)
    victims = ", ".join(f"{name}: {count}" for name, count in killed.items())
    print_table([row(f"Lost, doubled or unverified after {KILLS} kills", len(findings), "", victims, 0)])
    print(*findings, sep="\n")
