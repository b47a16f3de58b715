"""Errors meant to be read: each says what happened and what to do next."""

from __future__ import annotations

import errno
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from pydantic import ValidationError


class DsError(Exception):
    """Something the user or the model can put right."""


class NotFound(DsError):
    """No quest, job or result has that name."""


class TimedOut(DsError, TimeoutError):
    """A wait has reached its limit. What was waited for goes on."""


class Damaged(DsError):
    """A stored record is not what was written."""


class NewerFormat(DsError):
    """A stored record comes from a later release."""

    def __init__(self, what: object, found: object, known: int) -> None:
        super().__init__(
            f"{what} is in format version {found}, and this ds_jupyter reads up to version {known}. "
            "Upgrade ds_jupyter to open it."
        )


def require_posix() -> None:
    if sys.platform == "win32":
        raise DsError("ds_jupyter runs on Linux and macOS. On Windows, install it inside WSL (`wsl --install`).")


def explain_os_error(error: OSError) -> str:
    where = f" ({error.filename})" if error.filename else ""
    if error.errno in (errno.ENOSPC, errno.EDQUOT):
        return f"The disk is full{where}. Free some space and try again; what was recorded is intact."
    return f"{error.strerror or error}{where}."


def explain_invalid(error: ValidationError) -> str:
    return "; ".join(
        f"{'.'.join(map(str, problem['loc']))}: {problem['msg'].removeprefix('Value error, ')}".lstrip(": ")
        for problem in error.errors()[:6]
    )
