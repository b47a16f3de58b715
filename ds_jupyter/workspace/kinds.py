"""Kinds of file. They decide what may be shown and exported, and never what a run sees."""

import os

PROGRAMS = frozenset(
    {".py", ".pyi", ".pyx", ".pxd", ".sh", ".bash", ".zsh", ".r", ".jl", ".m", ".c", ".h", ".cc", ".cpp", ".hpp"}
    | {".cu", ".cuh", ".rs", ".go", ".java", ".scala", ".js", ".ts", ".lua", ".pl", ".f90", ".stan", ".sql"}
    | {".sbatch", ".slurm", ".mk", ".smk", ".nf"}
)
PROGRAMS_AND_SETTINGS = PROGRAMS | {".toml", ".yaml", ".yml", ".cfg", ".ini", ".gin"}
NOTEBOOK = ".ipynb"
CLUTTER = frozenset(
    {".git", ".hg", ".svn", ".ds", ".DS_Store", ".ipynb_checkpoints", "__pycache__", ".mypy_cache"}
    | {".pytest_cache", ".ruff_cache", ".virtual_documents", ".jupyter_ystore.db"}
)
_WRITTEN_BY_HAND = PROGRAMS_AND_SETTINGS | {NOTEBOOK, ".j2", ".md", ".rst", ".tex", ".bib"}
_SETTINGS_OR_DATA = frozenset({".json", ".txt", ".xml", ""})
_DATA_FOLDERS = frozenset({"data", "dataset", "datasets"})
_MAX_SETTINGS_SIZE = 100_000
# How ELF, an archive of objects, and the three kinds of Mach-O begin.
_COMPILED = (b"\x7fELF", b"!<arch>\n", b"\xcf\xfa\xed\xfe", b"\xce\xfa\xed\xfe", b"\xca\xfe\xba\xbe")


def is_compiled(content: bytes) -> bool:
    return content.startswith(_COMPILED)


def suffix(path: str) -> str:
    return os.path.splitext(path)[1].lower()


def is_source(path: str) -> bool:
    return suffix(path) in PROGRAMS or path.endswith(NOTEBOOK)


def is_written_by_hand(path: str) -> bool:
    return suffix(path) in _WRITTEN_BY_HAND


def may_be_settings(path: str, size: int = 0) -> bool:
    """Whether this is a small JSON or text file outside the folders of data."""
    is_among_data = not _DATA_FOLDERS.isdisjoint(path.lower().split("/")[:-1])
    return suffix(path) in _SETTINGS_OR_DATA and size <= _MAX_SETTINGS_SIZE and not is_among_data
