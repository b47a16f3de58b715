"""The programs in the last release's docs, which `tests/docs/test_docs.py` runs beside today's.

After a release, store its programs in their place:

    python -m tests.compatibility.programs REVISION
"""

import re
import shutil
import subprocess
import sys
from pathlib import Path

RELEASED = Path(__file__).with_name("released_docs")


def store(revision):
    def git(*words):
        return subprocess.check_output(["git", *words], cwd=RELEASED.parents[2], text=True)

    pages = git("ls-tree", "-r", "--name-only", revision, "README.md", "docs/").split()
    shutil.rmtree(RELEASED, ignore_errors=True)
    RELEASED.mkdir()
    for page in (page for page in pages if page.endswith(".md") and "contributing" not in page):
        blocks = re.findall(r"(?ms)^```.*?^```\n", git("show", f"{revision}:{page}"))
        if programs := [block for block in blocks if re.search(r"(?m)\A```(python|sh)|^(%|jupyter )ds ", block)]:
            (RELEASED / Path(page).name).write_text("\n".join(programs))


if __name__ == "__main__":
    store(sys.argv[1])
