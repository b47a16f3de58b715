"""What the two example guards share. It needs only the standard library and a running Jupyter server."""

import argparse
import json
import os
import sys
import time
import urllib.error
import urllib.parse
import urllib.request
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any

Event = dict[str, Any]


@dataclass(frozen=True)
class Finding:
    # The event that gave rise to it, which names the occasion.
    event: Event
    blockers: list[str]
    evidence_summary: str
    next_route: str


class Quest:
    def __init__(self, url: str, token: str, id: str) -> None:
        self._url = f"{url.rstrip('/')}/api/quests/{urllib.parse.quote(id, safe='')}"
        self._token = token
        self.events: list[Event] = []

    def request(self, route: str, **body: object) -> Any:
        data = json.dumps(body).encode() if body else None
        request = urllib.request.Request(self._url + route, data, {"Authorization": f"token {self._token}"})
        with urllib.request.urlopen(request, timeout=60) as response:
            return json.load(response)

    def catch_up(self) -> None:
        more = True
        while more:
            # A guard that only looks should not keep an idle server alive.
            page = self.request(f"/events?after={len(self.events)}&limit=1000&no_track_activity=1")
            self.events += page["events"]
            more = page["has_more"]


def tool_calls(event: Event) -> Iterator[tuple[str, dict[str, Any]]]:
    for call in event["data"]["reply"]["calls"] if event["type"] == "agent.replied" else []:
        try:
            yield call["name"], dict(json.loads(call["arguments"]))
        except (ValueError, TypeError):
            continue


def intervene(quest: Quest, name: str, finding: Finding) -> None:
    """Each step can be repeated without harm, so a guard that dies halfway can simply be started again."""
    filed = quest.request(
        "/reports",
        source=name,
        status="blocked",
        generated_at=datetime.fromtimestamp(finding.event["at"], UTC).isoformat(),
        recommended_action=finding.next_route,
        blockers=finding.blockers,
        evidence_summary=finding.evidence_summary,
    )
    quest.request("/control", action="stop", keep_jobs=True, source=name)
    text = f"{' '.join(finding.blockers)} Next route: {finding.next_route} See {filed['path']}."
    quest.request("/chat", text=text, source=name, client_message_id=f"{name}-{finding.event['seq']}")
    print(text)


def main(name: str, check: Callable[[Quest, list[Event]], Finding | None]) -> None:
    """`check` gets the events since this guard last spoke."""
    parser = argparse.ArgumentParser(description=f"The {name}. Jupyter's token is read from JUPYTER_TOKEN.")
    parser.add_argument("url", help="The Jupyter server's address")
    parser.add_argument("quest", help="The quest's id")
    parser.add_argument("--every", type=float, metavar="SECONDS", help="Keep checking; by default, check once")
    arguments = parser.parse_args()
    quest = Quest(arguments.url, os.environ.get("JUPYTER_TOKEN", ""), arguments.quest)
    while True:
        try:
            quest.catch_up()
            spoke = [e["seq"] for e in quest.events if e["type"] == "mail.queued" and e["data"]["source"] == name]
            finding = check(quest, quest.events[max(spoke, default=0) :])
            # A message would restart a quest that the user has halted, or that has ended.
            if finding and not _halted_by_another(quest.events, name):
                intervene(quest, name, finding)
        except urllib.error.HTTPError as error:
            sys.exit(f"The server refused ({error.code}): {error.read(300).decode(errors='replace')}")
        except OSError as error:
            print(f"The server did not answer: {error}", file=sys.stderr)
            if not arguments.every:
                sys.exit(1)
        if not arguments.every:
            return
        time.sleep(arguments.every)


def _halted_by_another(events: list[Event], name: str) -> bool:
    last = next((e for e in reversed(events) if e["type"] in ("quest.halted", "quest.resumed", "agent.replied")), None)
    return last is not None and last["type"] == "quest.halted" and last["data"]["source"] != name
