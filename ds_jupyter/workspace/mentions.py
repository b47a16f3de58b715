"""Finding the paths that a text names, in prose, in a shell line or in code. Pure."""

import os
import re
from typing import Literal, NamedTuple

from ds_jupyter.core.text import decode_text
from ds_jupyter.workspace import credentials, kinds
from ds_jupyter.workspace.notebooks import cells


class Mention(NamedTuple):
    # `joined` is a name that code adds to some folder, as in `ROOT / "data"`.
    start: Literal["home", "root", "relative", "joined"]
    # Only the disk can tell where a name ends, so other words may follow the path.
    rest: str


_REST = r"""(?=([^\n"'`]{1,300}))"""
_PLUS = r"""\s{0,40}[/,+]\s{0,40}[rf]?["']"""
_BETWEEN_PARTS = re.compile(rf"""["']{_PLUS}(?![~$]|\.\./|/[^"'\n]*/)""")
_HOME_FOLDER = r"""(?<![\w/])(?:~|(?:HOME|home|home_?dir)(?:\(\))?)["'\])}]{0,4}"""
_HOME = re.compile(rf"""{_HOME_FOLDER}(?:/|{_PLUS}|\.joinpath\([rf]?["']){_REST}""")
_ROOT = re.compile(rf"(?<![\w.~/)}}])/{_REST}")
_RELATIVE = re.compile(r"""(?<![\w./])(?=((?:\./)?\.\./[^\n"'`]{1,300}))""")
_JOINED = re.compile(rf"""(?:[\w)\]] ?[/+] ?[rf]?["']|\}}/|(?:join|Path|path)\([^"'\n]{{0,200}}[rf]?["']){_REST}""")
_IMPORT = re.compile(r"^[ \t]*(?:from|import) (\w+)", re.MULTILINE)
_JSON_PATH = re.compile(r'"(?:~|\.\.|\$\{?HOME\}?)?/[^"\n]*"')
_RECIPES = ("Makefile", "makefile", "Snakefile", "justfile")


def in_text(text: str) -> set[Mention]:
    return {
        *(Mention("home", rest) for rest in _HOME.findall(text)),
        *(Mention("root", rest) for rest in _ROOT.findall(text)),
        *(Mention("relative", rest) for rest in _RELATIVE.findall(text)),
    }


def in_code(text: str) -> set[Mention]:
    """Also the paths that are put together from parts, and the modules that a longer `sys.path` would find."""
    text = _BETWEEN_PARTS.sub("/", text)
    modules = _IMPORT.findall(text) if "sys.path" in text else []
    joined = [*_JOINED.findall(_HOME.sub(" ", text)), *modules, *(f"{name}.py" for name in modules)]
    return in_text(text) | {Mention("joined", rest) for rest in joined}


def is_searched(path: str) -> bool:
    """Source and settings. Prose and data are left out, since they are often somebody else's."""
    is_code = kinds.suffix(path) in (*kinds.PROGRAMS_AND_SETTINGS, kinds.NOTEBOOK) or os.path.basename(path) in _RECIPES
    return is_code or credentials.is_dotenv(path) or (path.endswith(".json") and kinds.may_be_settings(path))


def in_file(path: str, content: bytes) -> set[Mention]:
    if path.endswith(kinds.NOTEBOOK):
        notebook = cells.parse(content)
        return in_code(notebook.code) if notebook else set()
    text = decode_text(content)
    return in_text("\n".join(_JSON_PATH.findall(text))) if path.endswith(".json") else in_code(text)
