import json
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from ds_jupyter.agent.state.quest import Store
from ds_jupyter.errors import Damaged, NewerFormat
from ds_jupyter.jobs.events import JobCreated, JobEnded
from ds_jupyter.journal import chain
from ds_jupyter.journal import store as store_module
from ds_jupyter.journal.events import Created, Posted

quick = settings(derandomize=True, deadline=None, max_examples=60, database=None)
texts = st.lists(st.text(max_size=40), min_size=2, max_size=6)
# Taken modulo a journal's length, which varies with its timestamps and so cannot bound a draw.
spots = st.integers(0, 1 << 14)


def note(text):
    return Posted(role="runtime", kind="notice", text=text)


def new_store(parent, notes=()):
    root = Path(tempfile.mkdtemp(dir=parent))
    (root / ".ds").mkdir()
    (root / ".ds/events.jsonl").touch()
    store = Store(root)
    store.append(Created(id="q", uid="u", title="t", goal="g", seed_salt="s"), *map(note, notes))
    return store


def notes_in(root):
    return [entry.event.text for entry in Store(root).journal.entries(1)]


@pytest.fixture(scope="module")
def shelf(tmp_path_factory):
    return tmp_path_factory.mktemp("journals")


@quick
@given(notes=texts)
def test_any_text_comes_back_as_it_was_written(shelf, notes):
    assert notes_in(new_store(shelf, notes).folder.root) == notes


@quick
@given(notes=texts, spot=spots)
def test_a_write_cut_anywhere_keeps_the_whole_lines_and_sets_the_rest_aside(shelf, notes, spot):
    store = new_store(shelf, notes)
    whole = store.journal.path.read_bytes()
    cut = len(whole) - spot % (len(whole) - whole.index(b"\n"))
    store.journal.path.write_bytes(whole[:cut])

    Store(store.folder.root).append(note("after"))

    # A line that lacks only its newline is whole.
    kept = whole[: cut + 1].count(b"\n")
    assert notes_in(store.folder.root) == [*notes[: kept - 1], "after"]
    aside = b"".join(path.read_bytes() for path in store.folder.private.glob("torn/*"))
    assert aside == whole[whole[: cut + 1].rindex(b"\n") + 1 : cut]


@quick
@given(notes=texts, spot=spots)
def test_a_changed_byte_is_reported_with_its_line_and_nothing_is_rewritten(shelf, notes, spot):
    store = new_store(shelf, notes)
    content = bytearray(store.journal.path.read_bytes())
    place = spot % (len(content) - 1)
    content[place] = ord("#") if content[place] != ord("#") else ord("%")
    store.journal.path.write_bytes(content)

    with pytest.raises(Damaged, match=f"line {content[:place].count(10) + 1}:"):
        Store(store.folder.root)
    assert store.journal.path.read_bytes() == content


@pytest.mark.parametrize("order", [(0, 2, 3), (0, 2, 1, 3), (0, 1, 1, 2, 3)], ids=["removed", "swapped", "doubled"])
def test_lines_that_were_moved_about_are_reported(tmp_path, order):
    store = new_store(tmp_path, "abc")
    lines = store.journal.path.read_bytes().splitlines(keepends=True)
    store.journal.path.write_bytes(b"".join(lines[index] for index in order))
    with pytest.raises(Damaged, match="does not follow the line before"):
        Store(store.folder.root)


def test_a_newer_format_is_refused_by_name(tmp_path):
    store = new_store(tmp_path)
    with store.journal.path.open("a") as file:
        file.write('{"v": 7, "shape": "unknown"}\n')
    with pytest.raises(NewerFormat, match=r"format version 7, .* up to version 3\. Upgrade"):
        Store(store.folder.root)


def test_a_journal_saved_by_a_windows_editor_still_opens(tmp_path):
    store = new_store(tmp_path, ["é"])
    store.journal.path.write_bytes(b"\xef\xbb\xbf" + store.journal.path.read_bytes().replace(b"\n", b"\r\n"))
    Store(store.folder.root).append(note("more"))
    assert notes_in(store.folder.root) == ["é", "more"]


def test_text_that_is_not_unicode_is_stored_with_a_mark(tmp_path):
    assert notes_in(new_store(tmp_path, ["caf\udce9"]).folder.root) == ["caf?"]


def test_several_processes_append_at_once(tmp_path):
    store = new_store(tmp_path)
    program = """
import sys, pathlib
from ds_jupyter.journal.events import Posted
from ds_jupyter.journal.store import Store
store = Store(pathlib.Path(sys.argv[1]))
for number in range(150):
    store.append(Posted(role="runtime", kind="notice", text=f"{sys.argv[2]} {number}"))
"""
    writers = [subprocess.Popen([sys.executable, "-c", program, store.folder.root, name]) for name in "abcd"]
    assert [writer.wait() for writer in writers] == [0] * 4
    notes = notes_in(store.folder.root)
    for name in "abcd":
        assert [text for text in notes if text[0] == name] == [f"{name} {number}" for number in range(150)]


@quick
@given(notes=texts, letter=st.sampled_from("0aé "))
def test_the_chain_holds_after_redaction_and_keeps_no_salt_of_what_was_removed(shelf, notes, letter):
    store = new_store(shelf, [*notes, "on host zeus"])
    before = [entry.hash for entry in store.journal.entries()]
    lines = store.journal.path.read_bytes().splitlines(keepends=True)
    once = chain.redact(iter(lines), lambda text: text.replace("zeus", "[host]"))
    twice = list(chain.redact(once, lambda text: text.replace(letter, "_")))
    store.journal.path.write_bytes(b"".join(twice))

    entries = list(Store(store.folder.root).journal.entries())
    assert [entry.hash for entry in entries] == before
    assert entries[-1].event.text == "on host [host]".replace(letter, "_")
    assert entries[-1].redacted == ("/text",)
    last = json.loads(twice[-1])
    assert "salt" not in last
    assert last["salts"] == {}


def test_redaction_cannot_be_used_to_change_an_outcome(tmp_path):
    store = new_store(tmp_path)
    store.append(JobCreated(id="j", command="x", author="user"), JobEnded(id="j", status="failed", ended_at=1))
    *earlier, last = map(json.loads, store.journal.path.read_bytes().splitlines())
    last["data"]["status"] = "completed"
    last["redacted"] = {"/status": "failed"}
    store.journal.path.write_text("".join(json.dumps(line) + "\n" for line in [*earlier, last]))
    with pytest.raises(Damaged, match="does not match its hash"):
        Store(store.folder.root)


def test_any_page_of_a_long_journal_is_found(tmp_path):
    store = new_store(tmp_path, [str(seq) * (seq % 50) for seq in range(2, 700)])
    for after in (0, 1, 17, 349, 350, 698):
        assert next(store.journal.entries(after)).seq == after + 1
    assert list(store.journal.entries(699)) == list(store.journal.entries(5000)) == []


class TestSnapshot:
    @pytest.fixture
    def store(self, tmp_path):
        return new_store(tmp_path, map(str, range(store_module.SNAPSHOT_EVERY + 20)))

    def test_gives_the_state_of_a_full_fold_without_reading_the_start(self, store, monkeypatch):
        store.append(note("later"))
        whole = Store(store.folder.root, use_snapshot=False).state
        decoded, decode = [], chain.decode
        monkeypatch.setattr(chain, "decode", lambda *line: decoded.append(line) or decode(*line))
        assert Store(store.folder.root).state == whole
        assert len(decoded) == 1

    @pytest.mark.parametrize("content", [b"", b"{", b'{"version": 99}'])
    def test_is_only_a_cache(self, store, content):
        store.folder.snapshot.write_bytes(content)
        assert Store(store.folder.root).state == store.state

    def test_of_another_journal_is_not_used(self, store, tmp_path):
        other = new_store(tmp_path, ["mine"])
        shutil.copy(store.folder.snapshot, other.folder.snapshot)
        assert Store(other.folder.root).state.seq == 2


def test_events_that_the_state_cannot_take_are_not_stored_and_the_quest_goes_on(tmp_path):
    store = new_store(tmp_path, ["first"])
    before = store.journal.path.read_bytes()
    with store.edit() as state:
        with pytest.raises(KeyError):
            store.append(note("second"), JobEnded(id="no-such-job", status="lost", ended_at=0))
        assert (store.journal.path.read_bytes(), state) == (before, Store(store.folder.root).state)
    store.append(note("third"))
    assert (notes_in(store.folder.root), store.state) == (["first", "third"], Store(store.folder.root).state)
