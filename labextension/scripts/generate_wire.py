"""Writes src/wire.ts from views/wire.py and views/protocol.py. With --check, fails instead if it is out of date.

Each model and each alias gets a TypeScript type, and a reader that checks untrusted JSON against that type.
"""

import json
import sys
from pathlib import Path
from types import NoneType, UnionType
from typing import Annotated, Any, Literal, NamedTuple, Union, get_args, get_origin

from pydantic import BaseModel

from ds_jupyter.views import protocol, wire

TARGET = Path(__file__).resolve().parents[1] / "src" / "wire.ts"
HEADER = """\
// Generated from ds_jupyter/views/wire.py and protocol.py by `make wire`. Do not edit.

import * as read from './read';"""


class Spelling(NamedTuple):
    type: str
    reader: str


PRIMITIVES: dict[Any, str] = {str: "string", bool: "boolean", int: "number", float: "number"}
NAMES = vars(wire) | vars(protocol)
MODELS = [model for model in wire.Wire.__subclasses__() if model.__name__ in NAMES]
ALIASES = {name: value for name, value in NAMES.items() if get_origin(value) in (Literal, Annotated)}
CONSTANTS = {name: value for name, value in vars(wire).items() if name.isupper()}


def spell(annotation: Any) -> Spelling:
    for name, alias in ALIASES.items():
        # Fields compare by identity, so an alias is recognised by what it wraps.
        if bare(annotation) == bare(alias):
            return Spelling(name, f"read{name}")
    return expand(bare(annotation))


def bare(annotation: Any) -> Any:
    return get_args(annotation)[0] if get_origin(annotation) is Annotated else annotation


def expand(annotation: Any) -> Spelling:
    origin, arguments = get_origin(annotation), get_args(annotation)
    if annotation in PRIMITIVES:
        return Spelling(PRIMITIVES[annotation], f"read.{PRIMITIVES[annotation]}")
    if annotation in MODELS:
        return Spelling(annotation.__name__, f"read{annotation.__name__}")
    if origin is Literal:
        values = [json.dumps(value) for value in arguments]
        return Spelling(" | ".join(values), f"read.oneOf({', '.join(values)})")
    if origin is list:
        item = spell(arguments[0])
        element = f"({item.type})" if "|" in item.type else item.type
        return Spelling(f"{element}[]", f"read.list({item.reader})")
    if origin is tuple and len(arguments) == 2:
        first, second = map(spell, arguments)
        return Spelling(f"[{first.type}, {second.type}]", f"read.pair({first.reader}, {second.reader})")
    if origin in (Union, UnionType) and arguments[1:] == (NoneType,):
        inner = spell(arguments[0])
        return Spelling(f"{inner.type} | null", f"read.nullable({inner.reader})")
    if origin in (Union, UnionType) and all(member in MODELS for member in arguments):
        cases = "".join(f"    {m.model_fields['type'].default}: read{m.__name__},\n" for m in arguments)
        union = " | ".join(member.__name__ for member in arguments)
        return Spelling(union, f"read.tagged<{union}>({{\n{cases}  }})")
    raise SystemExit(f"{Path(__file__).name} cannot translate {annotation!r}. Add a case to its expand().")


def comment(text: str | None, indent: str = "") -> str:
    return f"{indent}/** {' '.join(text.split())} */\n" if text else ""


def reader_function(name: str, reader: str) -> str:
    # A declaration is hoisted, which lets a section and its blocks refer to each other.
    signature = f"export function read{name}(value: unknown, depth = 0): {name}"
    return f"{signature} {{\n  return {reader}(value, depth);\n}}"


def declare_alias(name: str, alias: Any) -> str:
    spelling = expand(bare(alias))
    return f"export type {name} = {spelling.type};\n\n{reader_function(name, spelling.reader)}"


def declare_model(model: type[BaseModel]) -> str:
    model.model_rebuild()
    members = readers = ""
    for key, field in model.model_fields.items():
        kind, reader = spell(field.annotation)
        if not field.is_required():
            # A card that was saved before this field existed must still open.
            reader = f"read.orElse({reader}, {json.dumps(field.get_default(call_default_factory=True))})"
        members += f"{comment(field.description, '  ')}  {key}: {kind};\n"
        readers += f"    {key}: {reader},\n"
    name = model.__name__
    interface = f"{comment(model.__doc__)}export interface {name} {{\n{members}}}"
    return interface + "\n\n" + reader_function(name, f"read.shape<{name}>({{\n{readers}  }})")


def generate() -> str:
    parts = [
        HEADER,
        *(f"export const {name} = {json.dumps(value)};" for name, value in CONSTANTS.items()),
        *(declare_alias(name, alias) for name, alias in ALIASES.items()),
        *(declare_model(model) for model in MODELS),
    ]
    return "\n\n".join(parts) + "\n"


if __name__ == "__main__":
    if "--check" not in sys.argv:
        TARGET.write_text(generate(), encoding="utf-8")
    elif TARGET.read_text(encoding="utf-8") != generate():
        sys.exit("labextension/src/wire.ts is out of date. Run `make wire`.")
