"""The command that chooses the result to use."""

from argparse import Namespace

from ds_jupyter.commands.command import Command, CommandResult, FrontEnd, Option, Steering
from ds_jupyter.errors import DsError
from ds_jupyter.experiments import recommendation, results


def recommend(front_end: FrontEnd, arguments: Namespace) -> CommandResult:
    quest = front_end.quest(arguments)
    if arguments.reason and not arguments.id:
        raise DsError("Name the result that this reason is for, as in `ds recommend ID --reason TEXT`.")
    if arguments.id:
        quest.recommend(arguments.id, arguments.reason or "")
    state = quest.store.state
    chosen, made = recommendation.chosen(state), recommendation.standing(state)
    value = {"id": chosen and chosen.id, "reason": made and made.reason, "author": made and made.author}
    return CommandResult(value, results.statement(state))


COMMANDS = (
    Command(
        "recommend",
        "Choose the result that the report's headline and a bare `apply` follow, or show which that is",
        recommend,
        [
            Option("ID", "A result, or `leader` to follow the leader again", completes="results"),
            Option("--reason", "Why it is the one to use, such as being simpler and as good", "TEXT"),
        ],
        steers=Steering(applies=lambda arguments: arguments.id),
    ),
)
