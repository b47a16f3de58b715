"""Replies that a real model once gave, played back while their jobs really run again."""

import time
from pathlib import Path

from ds_jupyter.agent.conversation import Request
from ds_jupyter.errors import DsError
from ds_jupyter.jobs.detach import PACKAGE
from ds_jupyter.store.documents import Document, read_document
from ds_jupyter.store.events import JobEnded, Judged, Replied
from ds_jupyter.store.records import Record, Reply
from ds_jupyter.store.store import Store

RECORDINGS = PACKAGE / "recordings"


class Step(Record):
    # The work that had ended when the model gave this reply. Timing differs from one machine to the next.
    after: list[str]
    reply: Reply


class Recording(Document):
    goal: str
    driven_by: str
    seed_salt: str
    steps: list[Step]
    verdicts: dict[str, str | None]


def load_recording(name: str) -> Recording:
    return read_document(RECORDINGS / f"{Path(name).name}.json", Recording)


def record(store: Store, driven_by: str) -> Recording:
    """A finished quest's replies, untouched, in the form that is played back."""
    state = store.state
    steps, ended = [], []
    told: list[str] = []
    for entry in store.journal.entries():
        match event := entry.event:
            case Judged():
                ended.append(event.trial)
            case JobEnded() if not state.jobs[event.id].created.trial:
                ended.append(event.id)
            case Replied(reply=reply):
                steps.append(Step(after=told, reply=Reply(text=reply.text, calls=reply.calls)))
                told = []
        told += [id for id in getattr(event, "news", []) if id in ended]
    verdicts = {id: r.judgement.verdict for id, r in state.trials.items() if r.judgement}
    return Recording(goal=state.goal, driven_by=driven_by, seed_salt=state.seed_salt, steps=steps, verdicts=verdicts)


class Playback:
    def __init__(self, store: Store, recording: Recording) -> None:
        self._store, self._recording = store, recording

    def reply(self, request: Request) -> Reply | None:
        steps, played = self._recording.steps, self._store.state.usage.model_calls
        if played >= len(steps):
            raise DsError("This is a replay, and its recording has ended. Start a quest of your own with `ds start`.")
        while set(steps[played].after) & set(self._store.state.work):
            if request.cancelled():
                return None
            time.sleep(0.05)
        self._check_faithful()
        return steps[played].reply

    def _check_faithful(self) -> None:
        """The recorded words speak of the recorded verdicts, and must not be shown beside others."""
        for id, record in self._store.state.trials.items():
            then = self._recording.verdicts.get(id)
            if record.judgement and record.judgement.verdict != then:
                now = record.judgement.verdict or "confirmed"
                raise DsError(
                    f"The replay stops here: {id} was {then or 'confirmed'}, and is now {now}. "
                    f"{record.judgement.reason}"
                )
