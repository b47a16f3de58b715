"""An export's manifest. It is the file's first member, and an import keeps it for `verify`."""

from typing import Annotated, Literal

from pydantic import Field

from ds_jupyter.core.documents import Document
from ds_jupyter.core.records import Record

Sha256 = Annotated[str, Field(pattern=r"^[0-9a-f]{64}$")]
ObjectId = Annotated[str, Field(pattern=r"^[0-9a-f]{40}$")]
Branch = Annotated[str, Field(pattern=r"^[A-Za-z0-9_-]+([./][A-Za-z0-9_-]+)*$", max_length=300)]

# Not the names that they have in a quest, so that an export unzipped by hand is not one.
JOURNAL, CODE = "journal.jsonl", "code/"


class Member(Record):
    size: int = Field(ge=0)
    sha256: Sha256
    original: Sha256 | None = Field(
        default=None, description="What the records call it, if it was cut or redacted: its earlier hash, or an alias"
    )


class Manifest(Document):
    format: Literal["ds_jupyter quest"] = "ds_jupyter quest"
    driven_by: str = Field(default="", max_length=300, description="The exporter's own note")
    branches: dict[Branch, ObjectId] = {}
    stand_ins: dict[ObjectId, ObjectId] = Field(
        default={}, description="Withheld git objects, and their redacted copies"
    )
    members: dict[str, Member] = {}
