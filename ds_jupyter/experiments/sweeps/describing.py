"""A sweep in words."""

from ds_jupyter.experiments.results import figure
from ds_jupyter.experiments.state import State
from ds_jupyter.experiments.sweeps.importance import importance
from ds_jupyter.experiments.sweeps.settings import ranked, settings_of, tally

MAX_LINES = 8


def sweep_text(state: State, id: str) -> str:
    record, search, settings = state.trials[id], state.sweeps[id], settings_of(state, id)
    progress = f"running, with {len(settings)} of {search.sweep.trials} settings chosen. {tally(settings)}"
    lines = [f"{id}: {record.judgement.reason if record.judgement else progress}"]
    metric = state.contract_of(record.trial).primary.name
    lines += [f"{each.text}: {metric} {figure(each.score or 0)}" for each in ranked(settings)[:MAX_LINES]]
    lines += [f"{each.text}: {each.problem}" for each in settings if each.problem and ranked(settings)][:2]
    if shares := importance(search.sweep.params, settings):
        lines.append(f"Share of the ranking explained: {', '.join(f'{k} {v:.0%}' for k, v in shares.items())}.")
    if winner := state.winner_of(id):
        lines.append(f"These are single runs, and no result. The winner is tested against its parent as {winner.id}.")
    elif not record.active and record.trial.author == "agent":
        lines.append(f"{search.sweep.idea} is open again: mend it, and sweep or run it.")
    return "\n".join(lines)
