"""What a supervisor needs of a dataclass. Importing `dataclasses` and `typing` would be a third of its start."""

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import dataclass_transform
else:

    def dataclass_transform(**_):
        return lambda cls: cls


@dataclass_transform(kw_only_default=True)
class Fields:
    """Each annotated name is a field. Every instance has its own copy of a default that is a list or a dict."""

    def __init__(self, **values: object) -> None:
        for name in type(self).__annotations__:
            if name in values:
                setattr(self, name, values[name])
            elif isinstance(default := getattr(self, name), list | dict):
                setattr(self, name, default.copy())

    def as_dict(self) -> dict[str, object]:
        return {name: getattr(self, name) for name in type(self).__annotations__}
