"""A quest as one file: exporting it, importing it as a replay, and running its runs again."""
