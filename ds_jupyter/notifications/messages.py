"""Decide which events become notifications, and word them: the conclusion first, the quest's name last."""

import re
from contextlib import suppress

from ds_jupyter.agent.state.events import Alerted, Answered, Asked, Consulted, Deferred, Faulted, MailQueued, Replied
from ds_jupyter.agent.state.quest import State, Store
from ds_jupyter.agent.state.thread import message_of
from ds_jupyter.claims import knowledge
from ds_jupyter.core import secrets
from ds_jupyter.core.text import decode_text, shorten
from ds_jupyter.experiments import names, results
from ds_jupyter.experiments.events import Judged
from ds_jupyter.jobs.events import JobEnded
from ds_jupyter.journal.chain import Entry
from ds_jupyter.journal.events import Halted, Posted, Resumed
from ds_jupyter.notifications import attachments, questions, wording
from ds_jupyter.notifications.formatting import first_sentences, plain_text
from ds_jupyter.notifications.outbox import Cursor, Kind, Notification, Origin
from ds_jupyter.notifications.registry import Connector
from ds_jupyter.runtime.pages import publish

MAX_CONCISE, MAX_DETAILED, MAX_ANSWER, MAX_EXCERPT = 320, 1500, 3500, 700
# A job that ends sooner was probably being watched.
LONG_JOB_SECONDS = 300
# Someone at the desk gives an approval within this time, and their phone stays quiet.
APPROVAL_DELAY = 10
OUTAGE_SECONDS = 6 * 3600
_Content = tuple[Kind, str]


def notification_for(store: Store, entry: Entry, connector: Connector, cursor: Cursor) -> Notification | None:
    """Return the entry's notification, if it has one, and update the cursor's state."""
    state, event, profile = store.state, entry.event, connector.profile
    if isinstance(event, Asked):
        if state.question_seqs.get(event.id) != entry.seq:
            return None
        notification = questions.notification_for(state, event, connector)
        notification.not_before = entry.at + APPROVAL_DELAY if event.permission and not cursor.owed else 0
        return notification
    if isinstance(event, Answered) and event.source == "timeout":
        return questions.choice_made(store, entry.seq, event, connector)
    news = _answer(entry, connector, cursor) or _outage(entry, connector, cursor) or _for_event(state, entry, connector)
    if news is None or not (text := names.in_text(state, plain_text(news[1]))):
        return None
    kind, limit = news[0], MAX_DETAILED if profile.is_detailed else MAX_CONCISE
    tail = [questions.signature(state)]
    if kind == "result":
        # The measured facts come last, and must not be what is cut.
        words, mark, facts = text.rpartition("\n\nFrom the receipts: ")
        text = first_sentences(words, limit) + mark + facts if mark else first_sentences(text, 2 * limit)
        text, tail = _with_report(store, connector, text, tail)
    else:
        text = first_sentences(text, MAX_ANSWER if kind == "answer" else limit)
    about = Origin(uid=state.uid, message=f"event-{entry.seq}")
    return Notification(kind=kind, text=text, tail="\n".join(tail), about=about)


def _answer(entry: Entry, connector: Connector, cursor: Cursor) -> _Content | None:
    """Forward the agent's reply, but only if the user last wrote from this chat."""
    match event := entry.event:
        case MailQueued():
            cursor.owed = "words" if event.source == connector.source else None
        case Answered() | Resumed() if event.source == connector.source:
            cursor.owed = cursor.owed or "answer"
        case Replied() | Posted(role="agent", kind="answer" | "progress") if cursor.owed:
            message = message_of(entry)
            if message and (message.kind == "answer" or cursor.owed == "words"):
                cursor.owed = None if message.kind == "answer" else "answer"
                return "answer", message.text
    return None


def _outage(entry: Entry, connector: Connector, cursor: Cursor) -> _Content | None:
    if isinstance(entry.event, Deferred) and entry.at - cursor.outage_told_at > OUTAGE_SECONDS:
        cursor.outage_told_at = entry.at
        return "failure", connector.say("The model cannot answer for now. {}", entry.event.reason)
    return None


def _for_event(state: State, entry: Entry, connector: Connector) -> _Content | None:
    say = connector.say
    match event := entry.event:
        case Posted(kind="milestone" | "decision_request"):
            return "milestone", event.text
        case Consulted() if event.usage.role == "summary" and event.text:
            return "milestone", event.text
        case Halted(halt="completed"):
            return "result", say("Finished: {}", plain_text(event.reason))
        case Halted(source="budget"):
            return "result", say("Paused: {}", event.reason)
        case Faulted():
            return "failure", say("Blocked: {}", event.reason)
        case Alerted(trouble=True):
            return "failure", say("A job may be in trouble: {}", event.text)
        case Judged():
            return _verdict(state, event, connector)
        case JobEnded():
            return _job_end(state, event, connector)
    return None


def _verdict(state: State, event: Judged, connector: Connector) -> _Content | None:
    profile, say = connector.profile, connector.say
    record, judgement = state.trials[event.trial], event.judgement
    trial = record.trial
    if record.cancelled or trial.kind == "comparator":
        return None
    if judgement.verdict == "failed":
        if trial.kind == "baseline":
            return "failure", say("The baseline failed. {}", judgement.reason)
        return "failure", say("The {0} {1} failed. {2}", trial.kind, trial.id, judgement.reason)
    if trial.kind == "baseline":
        metric = state.contract_of(trial).primary.name
        value = judgement.metrics.get(metric)
        return None if value is None else ("milestone", say("The baseline is measured: {} is {:.4g}.", metric, value))
    if item := knowledge.tested_by(state, record):
        return "milestone", f"{item.tag}: {item.text}" + (f"\n{item.basis}" if profile.is_detailed else "")
    if held := judgement.held_out:
        figures = say("{} {} against {}", held.metric, *results.both(held))
        return "milestone", say("On held-out data, {} has {}.", trial.id, figures)
    is_win = (judgement.verdict, trial.kind) == ("better", "experiment")
    if not (profile.is_detailed or trial.author == "user" or is_win) or not event.summary:
        return None
    found = judgement.comparison
    figures = ": " + say("{} {} against {}", found.metric, *results.both(found)) if found else ""
    reason = f" {judgement.reason}" if profile.is_detailed else ""
    # The runtime's own takeaway is in English. It stays, since it has the caveats.
    lead = wording.CHINESE_VERDICTS.get(judgement.verdict or "", "") if connector.language == "zh" else ""
    return "milestone", f"{lead}{event.summary.takeaway}\n{trial.id}{figures}.{reason}"


def _job_end(state: State, event: JobEnded, connector: Connector) -> _Content | None:
    """Report a job's end. A trial's runs are left to its verdict, and the agent's short commands to the agent."""
    job, profile, say = state.jobs[event.id].created, connector.profile, connector.say
    is_long = event.ended_at - (event.started_at or event.ended_at) >= LONG_JOB_SECONDS
    if job.trial or (job.author == "agent" and not profile.is_detailed and not is_long):
        return None
    command = shorten(" ".join(job.command.split()), 200 if profile.is_detailed else 60)
    if event.status == "completed":
        return ("milestone", say("Your job has finished: {}", command)) if is_long and job.author == "user" else None
    if event.status == "terminated" and event.stop_reason != "timeout":
        return None
    how = {"failed": say("A job failed: {}", command), "lost": say("A job was lost: {}", command)}
    return "failure", how.get(event.status) or say("A job ran out of time: {}", command)


def _with_report(store: Store, connector: Connector, text: str, tail: list[str]) -> tuple[str, list[str]]:
    profile, say = connector.profile, connector.say
    with suppress(OSError):
        # The worker may not have written the pages for this event yet.
        publish(store)
    path = next(attachments.report_files(store, attachments.TEXT_REPORTS), None)
    if path and profile.report in ("excerpt", "both"):
        with suppress(OSError), path.open("rb") as file:
            if excerpt := _excerpt(secrets.masker()(decode_text(file.read(1 << 20))), text):
                text += f"\n\n{say('From the report:')}\n{excerpt}"
    return text, [say("Report: {}", path), *tail] if path and profile.report in ("path", "both") else tail


def _excerpt(report: str, said: str) -> str:
    """Return the report's first prose, without the paragraphs that the message already has."""
    lines = (line for line in report.splitlines() if not line.lstrip().startswith(("#", "|", "![", "<", ">", "---")))
    prose = attachments.without_escapes("\n".join(lines))
    paragraphs = plain_text(re.sub(r" \[N\d+\]", "", prose)).split("\n\n")
    unsaid = [each for each in paragraphs if each not in said]
    return first_sentences("\n\n".join(unsaid or paragraphs[:1]), MAX_EXCERPT)
