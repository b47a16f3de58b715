"""Make the most of the few replies that QQ and WeChat allow for each message of the user's."""

from ds_jupyter.notifications.formatting import escape_mentions, utf16_length
from ds_jupyter.notifications.outbox import Notification

MAX_DIGEST = 3500
_URGENCY = {"test": 0, "question": 1, "choice": 1, "answer": 2, "result": 3, "figure": 5, "report": 5}
_NEWS = ("milestone", "failure")


def condense(pending: list[Notification], target: str, replies: int) -> list[Notification]:
    """If more waits than can be sent, join each quest's news, and put questions first and files last.

    A choice that was made for want of an answer takes its question's place.
    """
    waiting = [each for each in pending if each.target == target]
    if len(waiting) <= max(replies, 1):
        return pending
    kept: list[Notification] = []
    latest: dict[tuple[str, str], int] = {}
    for each in waiting:
        # One that was tried may have arrived, and is known to the service as it was then.
        if each.was_tried or each.kind not in (*_NEWS, "choice", "answer"):
            kept.append(each)
            continue
        group = "news" if each.kind in _NEWS else each.kind, each.about.uid if each.about else ""
        if group in latest and (joined := _join(kept[latest[group]], each)):
            kept[latest[group]] = joined
        else:
            latest[group] = len(kept)
            kept.append(each)
    kept.sort(key=lambda each: _URGENCY.get(each.kind, 4))
    return kept + [each for each in pending if each.target != target]


def _join(first: Notification, second: Notification) -> Notification | None:
    text = f"{first.text}\n\n{second.text}"
    if first.tail != second.tail or utf16_length(escape_mentions(text)) > MAX_DIGEST:
        return None
    return second.model_copy(update={"text": text})
