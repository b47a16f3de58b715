"""Stops a quest that has begun to write without a confirmed win and an analysis of it."""

import re

from controller import Event, Finding, Quest, main, tool_calls

MANUSCRIPT = re.compile(r"(^|/)(paper|manuscript)/|\.tex$|(^|/)(paper|draft|report)\.md$", re.IGNORECASE)


def is_writing(event: Event) -> bool:
    if event["type"] == "route.decided":
        return bool(event["data"]["stage"] == "write")
    written = (str(given.get("path")) for tool, given in tool_calls(event) if tool in ("write_file", "edit_file"))
    return any(map(MANUSCRIPT.search, written))


def check(quest: Quest, events: list[Event]) -> Finding | None:
    began = next(filter(is_writing, events), None)
    if began is None:
        return None
    rows = quest.request("/results?no_track_activity=1")
    experiments = [row for row in rows if row["kind"] == "experiment"]
    wins = {row["id"] for row in experiments if row["verdict"] == "better"}
    analyses = [
        row for row in rows if row["kind"] == "slice" and row["parent"] in wins and row["difference"] is not None
    ]
    summary = f"Experiments: {len(experiments)}. Confirmed wins: {len(wins)}. Analyses of a win: {len(analyses)}."
    if not wins:
        route = "experiment: get a result that holds on fresh seeds, or end the quest as unresolved."
        return Finding(began, ["Writing began, but nothing has been shown to beat the baseline."], summary, route)
    if not analyses:
        route = "analysis: run an ablation of the best result before writing more."
        return Finding(began, ["Writing began, but no win has been analysed."], summary, route)
    return None


if __name__ == "__main__":
    main("publishability-guard", check)
