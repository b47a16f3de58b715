"""Turn a finished quest into the recording that `jupyter ds demo` plays.

    python scripts/record_demo.py QUEST_FOLDER "who drove it"

The quest must be Autonomous, must have started in an empty folder, and must have had no messages from its user.
"""

import sys

from ds_jupyter import Quest
from ds_jupyter.agent.backends.recording import RECORDINGS, record
from ds_jupyter.commands.demo import NAME
from ds_jupyter.store.documents import write_document


def main(folder: str, driven_by: str) -> None:
    quest = Quest.open(folder)
    if quest.status != "completed" or quest.store.state.mail_seqs or quest.store.state.replay:
        sys.exit(f"{quest.id} is not a quest that a model completed by itself.")
    write_document(RECORDINGS / f"{NAME}.json", record(quest.store, driven_by))


if __name__ == "__main__":
    main(*sys.argv[1:])
