"""Start the trial that tests a claim: a script of the main workspace, under a contract of its own."""

from collections.abc import Iterator

from ds_jupyter.claims import asserting, criteria, knowledge
from ds_jupyter.claims.records import Assertion
from ds_jupyter.claims.state import State, Store
from ds_jupyter.errors import DsError
from ds_jupyter.experiments import trials
from ds_jupyter.experiments.baselines import DEFAULT_SEEDS, MAX_SEEDS
from ds_jupyter.experiments.events import TrialStarted
from ds_jupyter.experiments.records import Metric
from ds_jupyter.experiments.state import TrialRecord
from ds_jupyter.experiments.trials import Origin
from ds_jupyter.journal import index
from ds_jupyter.workspace.git import Repository
from ds_jupyter.workspace.state import MAIN


def testable(state: State, id: str) -> Assertion:
    record = state.knowledge.claims.get(id)
    if record is None or not record.assertion.conditions:
        raise DsError(f"{id} is not a claim with conditions. Freeze its criterion with record_claim first.")
    if running := [test for test in record.tests if state.trials[test].active]:
        raise DsError(f"{running[0]} is already running. Call `wait`.")
    if knowledge.measured_test(state, record):
        raise DsError(
            f"{id} has been tested, and stands as {knowledge.claim_of(state, id).tag}. "
            f"A repaired claim is a new one: record it with repairs={id!r}."
        )
    # Otherwise a test could be stopped, or made to crash, whenever its first runs looked bad.
    scored = (r for test in record.tests for r in state.trials[test].receipts.values() if r.run.phase == "screen")
    if missed := [r for r in scored if r.metrics and not criteria.is_met(record.assertion.conditions, r.metrics)]:
        raise DsError(f"{missed[0].run.job} has already missed the criterion. Record a new claim with repairs={id!r}.")
    return record.assertion


def seeds_for(state: State, assertion: Assertion, command: str, count: int) -> list[int]:
    """Seeds on which like tests missed, so that no retry can pass by luck, and then `count` of the claim's own.

    Having seeds of its own, a repair is not tested only on the runs that suggested it.
    """
    earlier: list[int] = []
    for other, test in _like_tests(state, assertion, command):
        outcome = criteria.evaluate(other.conditions, test)
        if test.active or outcome.result == "mixed":
            earlier += test.trial.seeds
            count = max(count, DEFAULT_SEEDS) if outcome.result == "mixed" else count
        elif outcome.result == "missed":
            earlier.append(max(r.run.seed for r in test.receipts.values() if r.metrics and r.run.phase == "screen"))
    first = MAX_SEEDS * list(state.knowledge.claims).index(assertion.id) + 1
    return [*sorted({*earlier} - {*range(first, first + count)})[:MAX_SEEDS], *range(first, first + count)]


def _like_tests(state: State, assertion: Assertion, command: str) -> Iterator[tuple[Assertion, TrialRecord]]:
    """The tests of the claims that it repairs, and those that have its command or one of its metrics.

    One that is still running counts only if it has both, as a second try at the same thing would.
    """
    repaired, metrics = asserting.repaired_by(state, assertion), set(criteria.metrics_of(assertion.conditions))
    for id, record in state.knowledge.claims.items():
        shares_metric = not metrics.isdisjoint(criteria.metrics_of(record.assertion.conditions))
        for test in (state.trials[each] for each in record.tests if id != assertion.id):
            signs = shares_metric + (test.trial.command == command)
            if id in repaired or signs >= (2 if test.active else 1):
                yield record.assertion, test


def draft(store: Store, assertion: Assertion, command: str, seeds: list[int], origin: Origin) -> TrialStarted:
    """Snapshot the workspace and build the test's event. Nothing runs until that is in the journal."""
    state = store.state
    id = index.unused(f"{assertion.id}-test", state.trials.__contains__)
    code = trials.take_workspace(store, MAIN, f"The test of {assertion.id}")
    larger = {condition.metric for condition in assertion.conditions if condition.must_be[0] == ">"}
    names = criteria.metrics_of(assertion.conditions)
    terms = trials.contract_on(
        code,
        origin,
        version=0,
        metrics=[Metric(name=name, direction="max" if name in larger else "min") for name in names],
        command=command,
        seeds=seeds,
    )
    trial = trials.prepare(
        store,
        origin,
        terms,
        id=id,
        kind="test",
        code=code,
        parent=None,
        command=command,
        against=None,
    )
    return TrialStarted(trial=trial, terms=terms, tests=assertion.id)


def start(store: Store, drafted: TrialStarted, assertion: Assertion) -> None:
    Repository(store.folder).name(f"test/{drafted.trial.id}", drafted.trial.commit)
    with store.edit() as state:
        if testable(state, assertion.id) != assertion:
            raise DsError(f"{assertion.id} was revised while its script was under review. Ask again.")
        store.append(drafted)
