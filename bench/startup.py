"""What it costs to import the package and to load its magics."""

import subprocess
import sys
from statistics import median

from bench import print_table, row

ROUNDS = 9
SHELL = "from IPython import InteractiveShell; shell = InteractiveShell.instance()"
LOAD = "shell.run_line_magic('load_ext', {!r})"


def milliseconds(statement: str, before: str = "") -> float:
    """In a new interpreter each time."""
    source = f"import time\n{before}\nstart = time.perf_counter()\n{statement}\nprint(time.perf_counter() - start)"
    runs = (subprocess.run([sys.executable, "-c", source], capture_output=True, check=True) for _ in range(ROUNDS))
    return 1000 * median(float(run.stdout) for run in runs)


def main() -> None:
    tqdm = f"import tqdm: {milliseconds('import tqdm'):.3g} ms"
    autoreload = f"%load_ext autoreload: {milliseconds(LOAD.format('autoreload'), SHELL):.3g} ms"
    print_table(
        [
            row("import ds_jupyter", milliseconds("import ds_jupyter"), "ms", tqdm, 300),
            row("%load_ext ds_jupyter", milliseconds(LOAD.format("ds_jupyter"), SHELL), "ms", autoreload, 300),
            # Both of the above put off the heavy imports, so the first real use is shown too.
            row("from ds_jupyter import Quest", milliseconds("from ds_jupyter import Quest"), "ms", "", None),
        ]
    )
