"""Import the tour's recording and save its card in the notebook, so that it plays before any cell is run."""

from pathlib import Path

import nbformat

from ds_jupyter import Quest
from ds_jupyter.views import cards, display

TOUR = Path("notebooks/tour.ipynb")

replay = Quest.replay("bikes", pause=True, folder=TOUR.parent)
notebook = nbformat.read(TOUR, as_version=4)
(cell,) = (cell for cell in notebook.cells if cell.cell_type == "code" and "%ds replay bikes" in cell.source)
cell.outputs = [nbformat.v4.new_output("display_data", display.bundle(cards.build(replay.store, replay.ref)))]
nbformat.write(notebook, TOUR)
