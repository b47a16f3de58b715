"""What an export must not give away, even to somebody who can guess."""

import hashlib
import json
import re

from ds_jupyter import Quest
from ds_jupyter.archive import export
from ds_jupyter.workspace.git import Repository, object_id
from tests.archive.forgery import Forgery
from tests.support.literature import pdf_of
from tests.support.model import call, does

TRAIN = """\
import os
password = "hunter2"
for name in ("config.yaml", "config.ini"):
    open(os.path.join(os.environ["DS_OUTPUT"], name), "w").write(f"password: {password}")
print(f"password={password}")
print('__DS_METRIC__ {"m": 1}')
"""
LINES = [
    "Notes on energy",
    "Our unpublished method is called Zebrafinch. It was tried on the ward's own patients.",
    "Verlet keeps the energy bounded for long runs. The funding ends in spring and nobody knows yet.",
    "The drift was 0.0371 in all of our runs. Its step can be doubled at no cost. Tell no reviewer of the rest.",
]
REPORT = "# Energy\n\nOthers saw a drift of 0.0371, and say “its step can be doubled at no cost” [@S1].\n"


def all_of(path):
    forged = Forgery(path)
    return b"\n".join([*map(str.encode, forged.files), *forged.files.values(), json.dumps(forged.manifest).encode()])


def test_no_hash_confirms_a_guess_at_a_redacted_password(quest, project):
    (project / "src").mkdir()
    (project / "src/train.py").write_text(TRAIN)
    quest.baseline("python src/train.py", metrics="m:max", deterministic=True).wait()
    (quest.path / "memory").mkdir(exist_ok=True)
    (quest.path / "memory/note.md").write_text("My password: hunter2")
    assert quest.export("a.dsquest").findings == []
    everything = all_of("a.dsquest")

    repository, commit = Repository(quest.store.folder), quest.store.state.contract.commit
    trees = [id for id, kind, _ in repository.objects([commit]) if kind == "tree"]
    guessed = [path.read_bytes() for path in quest.path.rglob("*") if path.is_file()]
    hashes = [hashlib.sha256(content).hexdigest() for content in guessed if b"hunter2" in content]
    hashes += [object_id("blob", TRAIN.encode()), *trees]
    assert [each for each in hashes if each.encode() in everything or bytes.fromhex(each) in everything] == []

    # The journal has the hashes of these two, and their salts are what cannot be guessed.
    listing = next(quest.path.rglob("outputs.json")).read_text()
    ((_, _, header),) = repository.read_all([commit])
    salts = [json.loads(listing)["salt"].encode(), re.search(rb"\nsalt (\w+)", header)[1]]
    assert [each for each in (b"hunter2", *salts) if each in everything] == []

    replayed = Repository(Quest.replay("a.dsquest", at="end").store.folder)
    assert replayed.read(replayed.files(commit)["src/train.py"]).decode() == TRAIN.replace(
        "hunter2", "[secret:PASSWORD]"
    )


def test_of_the_users_own_sources_only_the_cited_sentences_are_exported(quest, project, tmp_path):
    (project / "draft.pdf").write_bytes(pdf_of(LINES))
    quest.tool("sources", {"action": "fetch", "ids": ["draft.pdf"]})
    quotations = [{"of": "S1", "quote": "Verlet keeps the energy bounded"}]
    quest.tool("record_claim", {"kind": "fact", "claim": "Verlet is stable.", "quotations": quotations})
    quest.tool("write_file", {"path": "REPORT.md", "content": REPORT, "workspace": "main"})
    assert quest.report().findings == []

    made = quest.export("a.dsquest")
    assert (made.findings, any("draft.pdf" in note for note in made.notes)) == ([], True)
    assert [word for word in (b"patients", b"funding", b"Tell no reviewer") if word in all_of("a.dsquest")] == []

    forged = Forgery("a.dsquest")
    forged.replace("literature/S1.txt", b"bounded", b"growing")
    assert "does not occur in S1" in export.check(forged.save(tmp_path / "forged.dsquest")).findings[0]


def test_nor_does_the_journal_carry_what_the_agent_read_of_them(project, model):
    (project / "draft.pdf").write_bytes(pdf_of(LINES))
    model.script(
        does(call("sources", action="search", query="patients")),
        does(call("sources", action="fetch", ids=["draft.pdf"])),
        does(call("sources", action="read", ids=["S1"])),
        does(call("sources", action="read", ids=["S1"], query="funding")),
        "I have read it.",
    )
    quest = Quest.start("Read the draft", **model.options)
    quest.say("Go")
    quest.wait()
    assert b"ends in spring" in quest.store.folder.journal.read_bytes()
    assert quest.export("a.dsquest").findings == []
    assert [word for word in (b"own patients", b"ends in spring", b"Tell no") if word in all_of("a.dsquest")] == []
