import os

import pytest

from ds_jupyter import DsError, Quest
from ds_jupyter.agent.state.events import ToolStarted
from ds_jupyter.agent.state.quest import State, Store
from ds_jupyter.archive import importing
from ds_jupyter.archive.pacing import Pacing
from ds_jupyter.journal.chain import Entry
from ds_jupyter.journal.events import Posted
from ds_jupyter.views import cards, panels
from ds_jupyter.views.html import as_html
from ds_jupyter.views.protocol import PanelRef
from ds_jupyter.views.text import as_text
from ds_jupyter.views.widgets import CardWidget
from ds_jupyter.views.wire import Action, CardRef
from tests.support import processes
from tests.support.model import call, does


def press(store, control, value=""):
    cards.perform(store, Action(label="", verb="replay", target=control, value=str(value)), "", "test")


def card(store, kind="quest", id=""):
    return cards.build(store, CardRef(quest=store.state.uid, kind=kind, id=id))


def blocks(shown, kind):
    return [block for block in shown.blocks if block.type == kind]


def test_it_plays_by_the_clock_and_obeys_each_control(replay):
    wall = [1000.0]
    store = Store(replay.path, clock=lambda: wall[0])

    def after(seconds):
        wall[0] += seconds
        (player,) = blocks(card(store), "player")
        return round(player.position, 6), player.playing

    assert after(5) == (0, False)
    press(store, "play")
    assert after(1) == (1, True)
    press(store, "speed", 2)
    assert after(0.5) == (2, True)
    press(store, "pause")
    assert after(60) == (2, False)
    press(store, "seek", 0.5)
    assert after(0) == (0.5, False)
    press(store, "play")
    assert after(1e6) == (store.playback.length, False)
    press(store, "play")
    assert after(0) == (0, True)
    for control, value in [("seek", "nan"), ("speed", 0), ("step", "far"), ("eject", "")]:
        with pytest.raises(DsError, match=r"is not a|no control"):
            press(store, control, value)


def test_stepping_on_and_back_passes_through_the_same_states_and_never_reads_ahead(study, replay, monkeypatch):
    monkeypatch.setattr("ds_jupyter.journal.store.SNAPSHOT_EVERY", 7)
    store, seen = replay.store, []
    for _ in store.playback.replay.stops:
        seen.append(store.state.model_copy(deep=True))
        assert [entry.seq for entry in store.journal.entries()] == list(range(1, store.state.seq + 1))
        assert store.clock() == pytest.approx(store.state.at, abs=1e-3)
        for kind in ("quest", "results", "jobs", "usage", "digest", "timeline"):
            shown = card(store, kind)
            assert "replay" in as_text(shown).partition("\n")[0]
            assert not blocks(shown, "actions")
        press(store, "step", 1)
    assert (seen[0].jobs, seen[-1].seq, len(seen) > 5) == ({}, study.quest.store.state.seq, True)
    assert replay.results().drop(columns="takeaway").equals(study.quest.results().drop(columns="takeaway"))
    for state in reversed(seen):
        assert store.state == state
        press(store, "step", -1)


def test_a_jobs_card_has_its_log_bar_curve_and_picture_as_of_the_playhead(replay):
    store, seen = replay.store, []
    assert card(store, "job", "job-1").badge.text == "not yet"
    for twentieths in range(1, 400):
        press(store, "seek", twentieths / 20)
        if "job-1" in store.state.jobs:
            job, shown = replay.job("job-1"), card(store, "job", "job-1")
            lines = sum("finished step" in line["line"] for line in job.logs())
            pictures = [picture.caption for block in blocks(shown, "pictures") for picture in block.pictures]
            seen.append((job.status, job.progress and job.progress.current, lines, len(pictures)))
            if job.status == "completed":
                break
            # The job takes its steps 1.2 s apart.
            assert lines <= 1 + (job.info().seconds or 0) / 1.2
    assert {("running", 1, 1, 0), ("running", 2, 2, 1), ("running", 3, 3, 1)} <= set(seen)
    assert (seen[-1], "curve.png" in pictures) == (("completed", 3, 3, 2), True)
    press(store, "seek", (twentieths - seen[::-1].index(("running", 1, 1, 0))) / 20)
    assert replay.job("job-1").progress.current == 1


def test_it_is_a_quest_of_its_own_imported_once_and_labelled(study, replay, project):
    assert replay.ref.quest != study.quest.ref.quest
    assert Quest.open(replay.ref.quest).path == Quest.replay(study.file).path == replay.path
    assert [path.name for path in (project / "quests").glob("[!.]*")] == ["replay-study"]
    label = replay.info().replay
    assert label.startswith('Replay of a quest driven by hand, with no model. Its exporter says: "redacted_user, for')
    assert label in as_text(card(replay.store))
    assert panels.mailbox(replay.store, PanelRef(kind="mailbox"), project).player.playing
    assert "<script>" in replay.info().title
    assert "<script>" not in as_html(card(replay.store))


def test_the_code_can_be_read_with_its_redacted_copies_in_place(replay):
    diff = Quest.replay(replay.id, at="end").diff("gain")
    assert "\n-GAIN = 0.0\n+GAIN = 0.3\n DATA = '.' +" in diff


def test_nothing_can_be_done_to_it_and_it_starts_nothing(replay, project):
    Quest.replay(replay.id, at="start", step=3)
    assert replay.store.state.active_trials
    replay.store.folder.mailbox.write_text('{"version": 2, "pending": [{"content": "hello"}], "completed": []}')
    (project / "a.txt").write_text("mine")
    before = set(replay.path.rglob("*"))
    attempts = [
        lambda: replay.say("hello", files=["a.txt"]),
        lambda: replay.run("touch ran"),
        lambda: replay.experiment("mine", "true"),
        lambda: replay.job("job-1").kill(),
        lambda: replay.tool("bash_exec", {"command": "touch ran"}),
        lambda: replay.apply("baseline"),
        lambda: replay.resume(refresh_env=True),
        lambda: cards.perform(replay.store, Action(label="", verb="resume"), "", "test"),
        lambda: Quest.scratch().attach_baseline(replay),
        replay.pause,
        replay.stop,
    ]
    for attempt in attempts:
        with pytest.raises(DsError, match="is a replay"):
            attempt()
    assert (replay.status, replay.thread(), processes.workers()) == ("waiting", [], [])
    assert {path for path in replay.path.rglob("*") if path.suffix != ".lock"} <= before


def test_an_import_has_no_environment_hooks_or_git_settings_of_the_original(replay):
    assert not (replay.path / ".ds/environments").exists()
    assert set(os.listdir(replay.path / ".git")) <= {"HEAD", "config", "info", "objects", "packed-refs", "refs"}


def test_new_jobs_go_past_the_replay_to_the_quest_that_was_open(study, ds):
    mine = Quest.start("My own")
    assert ds.json("replay", study.file, "--at", "end")["id"] == ds.json("status")["id"] == "replay-study"
    ds("run", "--", "true")
    assert [job.id for job in mine.jobs()] == ["job-1"]
    assert "is a replay" in ds("run", "-q", "replay-study", "--", "true", check=False).stderr
    assert "is a live quest" in ds("replay", mine.id, check=False).stderr
    assert (
        "recordings that ship are: bikes, circles, classifier, heat, integrators, notebook, tutoring"
        in ds("replay", "nothing", check=False).stderr
    )


def test_a_models_quest_plays_in_a_terminal_with_its_approval_inert(project, model, ds):
    model.script(does(call("bash_exec", command="echo hi", mode="await"), text="I will \x1b[2Jlook."), "It says hi.")
    quest = Quest.start("goal", **model.options)
    quest.say("Look")
    quest.wait().answer("always").wait().export("copilot.dsquest")

    replay = Quest.replay("copilot.dsquest", pause=True)
    while not replay.store.state.questions:
        press(replay.store, "step")
    assert ("echo hi" in as_text(card(replay.store)), blocks(card(replay.store), "actions")) == (True, [])
    with pytest.raises(DsError, match="is a replay"):
        replay.answer("once")

    shown = ds("replay", "copilot.dsquest", "--at", "start", "--speed", "10").stdout
    assert shown.startswith("Replay of a quest driven by the model scripted.")
    assert ("agent: It says hi." in shown, "\x1b" in shown, len(model.requests)) == (True, False, 2)


def test_the_widgets_drive_it_and_drawing_them_does_not(replay):
    store = replay.store
    widget = CardWidget(lambda action, note: cards.perform(store, action, note, "widget"))
    widget.draw(card(store))
    (player,) = (part for part in widget.box.children if len(getattr(part, "children", ())) == 6)
    _, play, step, scrubber, speed, _ = player.children
    step.click()
    assert store.moment.position == store.playback.replay.stops[1]
    scrubber.value, speed.value = 3, 0.5
    assert (store.moment.position, store.moment.speed) == (3, 0.5)
    play.click()
    playhead = store.folder.playhead.read_text()
    widget.draw(card(store))
    assert (play.description, store.folder.playhead.read_text()) == ("Pause", playhead)


def test_a_night_is_played_in_seconds_and_a_burst_of_messages_slowly_enough_to_read():
    def length(gap, event, working):
        pacing = Pacing()
        for seq in range(3):
            pacing.add(Entry(seq + 1, seq * gap, event, "", ""), State(active_jobs=["job-1"] * working))
        return pacing.positions[-1]

    quiet, message = ToolStarted(), Posted(role="agent", kind="progress", text="word " * 30)
    assert length(1, quiet, True) == 2
    assert length(8 * 3600, quiet, False) < length(8 * 3600, quiet, True) < 30
    assert length(0.001, message, False) > 4


def test_the_shipped_recordings_are_small_and_verify(project):
    recordings = importing.shipped()
    assert sum(path.stat().st_size for path in recordings.values()) < 5_000_000
    for name in recordings:
        replay = Quest.replay(name, at="end")
        assert (replay.verify(), replay.store.state.work) == ([], [])
        assert replay.info().replay.startswith("Replay of a quest driven by the model")
