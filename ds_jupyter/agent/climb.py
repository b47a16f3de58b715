"""How the search is going: the tries since the leader last changed, and the ways off a plateau. Pure."""

from ds_jupyter.agent.state.quest import State
from ds_jupyter.experiments import leader, results
from ds_jupyter.experiments.state import TrialRecord

# After this many tries without a new leader the agent is pointed elsewhere, and after this many it may stop.
STUCK_TRIES, PLATEAU_TRIES = 6, 12
_MAX_NAMED = 2


def _tries(state: State) -> list[TrialRecord]:
    experiments = (r for r in state.judged if r.trial.kind == "experiment" and not r.trial.same_as)
    return [record for record in experiments if not results.is_superseded(state, record)]


def tries_since(state: State, first: TrialRecord) -> int:
    """Count the ideas that were run after the leader. One that crashed says nothing about a plateau."""
    ids = list(state.trials)
    later = set(ids[ids.index(first.id) + 1 :])
    return sum(record.id in later and record.measured for record in _tries(state))


def _combined(state: State, first: TrialRecord) -> set[str]:
    ids = {step.id for step in leader.path_to(state, first)}
    return {id for idea in state.ideas.values() if idea.parent == first.id or idea.id in ids for id in idea.combines}


def gains_left_aside(state: State, first: TrialRecord) -> list[str]:
    """Those that the leader lacks. The later one left the leader's path, the likelier it is to fit, so it comes first.

    What was built on the leader has it already, and is new only together with another.
    """
    path, combined = {step.id for step in leader.path_to(state, first)}, _combined(state, first)
    aside = (r for r in _tries(state) if r.id not in path | combined and r.trial.against != first.id)
    ahead = (record for record in aside if _own_gain(record) > 0 and leader.is_eligible(state, record))

    def fit(record: TrialRecord) -> tuple[int, float]:
        return sum(step.id in path for step in leader.path_to(state, record)), _own_gain(record)

    return [record.id for record in sorted(ahead, key=fit, reverse=True)]


def ways_on(state: State, first: TrialRecord) -> list[str]:
    """Name the combinations, branches and crashed ideas that have not been followed up."""
    path = leader.path_to(state, first)
    ids = {first.id, *(step.id for step in path)}
    combined = _combined(state, first)
    parents = {idea.parent for idea in state.ideas.values()}
    aside = [record for record in _tries(state) if record.id not in ids]
    ahead = [r for r in aside if _own_gain(r) > 0 and leader.is_eligible(state, r)]
    ahead.sort(key=_own_gain, reverse=True)
    ways = []
    if others := gains_left_aside(state, first):
        ways.append(f"combine the leader with {' or '.join(others[:_MAX_NAMED])}, which gained on another branch")
    if len(near := [r.id for r in ahead if r.id not in combined and r.trial.against == first.id]) > 1:
        ways.append(f"combine {near[0]} and {near[1]}, each a little ahead of the leader")
    if leaves := [r for r in ahead if r.id not in parents]:
        ways.append(f"branch from {max(leaves, key=lambda r: results.gain(state, r) or 0).id} (`parent`)")
    if crashed := [r.id for r in aside if results.label(r) == "failed" and not r.cancelled and r.id not in parents]:
        ways.append(f"debug {' or '.join(crashed[-_MAX_NAMED:])} (`parent`)")
    start = path[-1].trial.against if path else first.id
    return [*ways, f"try a method of another kind from {start} (`parent`)"]


def _own_gain(record: TrialRecord) -> float:
    found = record.judgement.comparison if record.judgement else None
    return found.difference * (1 if found.direction == "max" else -1) if found else 0
