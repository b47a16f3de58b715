"""Run in the user's kernel, which may lack ds_jupyter, to describe its variables. It leaves no name behind.

Only the standard containers and the well-known array libraries are asked anything: other objects could run code.
A string's content is never shown, since it may be a key.
"""

import sys
import types
from typing import Any

MOST, ROOM = 80, 12_000
_ARRAYS = ("numpy", "torch", "jax", "jaxlib", "tensorflow", "scipy", "xarray", "pandas", "polars")


def describe(value: Any) -> str:
    kind = type(value)
    library = str(kind.__module__).partition(".")[0]
    text = kind.__name__ if library in ("builtins", "__main__") else f"{library}.{kind.__name__}"
    if kind in (bool, float, complex, type(None)) or (kind is int and abs(value) < 10**30):
        return f"{text} = {value!r}"
    if kind in (str, bytes, list, tuple, set, frozenset, dict):
        return f"{text}, length {len(value)}"
    if library not in _ARRAYS or not hasattr(kind, "shape"):
        return text
    text += f", shape {tuple(value.shape)}"
    if kind.__name__ != "DataFrame":
        return f"{text}, {getattr(value, 'dtype', '')}"
    columns = ", ".join(f"{name} ({dtype})" for name, dtype in list(zip(value.columns, value.dtypes))[:60])  # noqa: B905
    head = value.head(3).to_string(max_cols=20, max_colwidth=40) if library == "pandas" else str(value.head(3))
    return f"{text}\n  columns: {columns}\n{head[:2000]}"


def main(shell: Any) -> None:
    hidden = shell.user_ns_hidden
    mine = [
        (name, value)
        for name, value in list(shell.user_ns.items())
        if name[0] != "_" and not (name in hidden and hidden[name] is value) and type(value) is not types.ModuleType
    ]
    lines = [f"(the latest {MOST} of {len(mine)})"] if len(mine) > MOST else []
    for name, value in mine[-MOST:]:
        try:
            lines.append(f"{name}: {describe(value)}")
        except Exception:  # noqa: BLE001 - one odd value must not hide the others
            lines.append(f"{name}: {type(value).__name__}")
    print("\n".join(lines)[:ROOM] or "The kernel has no variables.")


if __name__ == "in_the_kernel":
    main(sys.modules["IPython"].get_ipython())
