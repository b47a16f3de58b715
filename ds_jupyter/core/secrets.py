"""Deciding which values are secret, and masking them in stored text."""

import json
import os
import re
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from functools import lru_cache

from ds_jupyter.core import key_scan, keystore
from ds_jupyter.core.files import locked, write_whole
from ds_jupyter.core.folder import ConnectorFolder, home

_SECRET_NAME = re.compile(
    r"(^|_)(KEYS?|PASS|PAT|AUTH|COOKIE|CREDENTIALS?|DSN|WEBHOOK)(_|$)"
    r"|(APIKEY|TOKEN|SECRETS?|PASSWORD|PASSWD|PASSPHRASE)(_|$)",
    re.IGNORECASE,
)
_PASSWORD_IN_URL = re.compile(r"://[^/\s:@]*:[^/\s@]+@")
# How many characters of secrets found in projects are remembered. A job's supervisor gets them in one variable.
_REMEMBERED_LIMIT = 48_000
# Masking every shorter value would garble ordinary words and numbers, so there the name and the value decide.
MIN_MASKED_CHARS = 8
_PASSWORD_NAME = re.compile(r"(PASSWORD|PASSWD|PASSPHRASE|SECRET|(?<![^_])PASS)$", re.IGNORECASE)
_TOKEN_NAME = re.compile(r"(TOKEN|(API|ACCESS|SECRET)_?KEY)$", re.IGNORECASE)
_ASSIGNMENTS = ("=", ": ", '="', "='", ' = "', " = '", '": "', "': '")


@lru_cache(maxsize=1024)
def is_secret(name: str, value: str) -> bool:
    return bool(_SECRET_NAME.search(name) or ("://" in value and _PASSWORD_IN_URL.search(value)))


def remember(found: Iterable[tuple[str, str]]) -> None:
    """Mask these secrets of a project from now on, in every process of this user's."""
    # Two projects may have a secret of one name.
    new = {value: f"{name}.{os.urandom(2).hex()}" for name, value in found if masked_forms(name, value)}
    if new.keys() - {value for _, value in _remembered()}:
        home().mkdir(parents=True, exist_ok=True, mode=0o700)
        with locked(home() / "masked.lock"):
            kept, room = [], _REMEMBERED_LIMIT
            for value, name in (new | {value: name for name, value in _remembered()}).items():
                size = len(json.dumps([text for _, text in masked_forms(name, value)]))
                if len(value) < _REMEMBERED_LIMIT // 8 and (room := room - size) > 0:
                    kept.append([name, value])
            write_whole(home() / "masked.json", json.dumps({"version": 1, "secrets": kept}), mode=0o600)


def named_in(masked: str) -> list[tuple[str, str]]:
    """The secrets of projects whose names stand in a masked text."""
    return [(name, value) for name, value in _remembered() if f"[secret:{name}]" in masked]


def _remembered() -> list[tuple[str, str]]:
    with suppress(OSError, ValueError, LookupError, TypeError):
        return [(name, value) for name, value in json.loads((home() / "masked.json").read_bytes())["secrets"]]
    return []


def in_environment(variables: Mapping[str, str]) -> dict[str, str]:
    return {name: value for name, value in variables.items() if value and is_secret(name, value)}


def available() -> dict[str, str]:
    """The keys file wins, since it is the one that can be mended while a server keeps running."""
    return in_environment(os.environ) | keystore.stored_keys()


def to_mask() -> list[tuple[str, str]]:
    """Each (replacement, text) of the texts that must not be stored, longest first. A path to a secret is not one."""
    found = list(in_environment(os.environ).items())
    with suppress(OSError):
        found += keystore.unchecked_keys().items()
    found += _of_connectors()
    known = {value for _, value in found}
    found += [secret for secret in _remembered() if secret[1] not in known]
    worth = {form for n, v in found if not (v.startswith("/") and os.path.exists(v)) for form in masked_forms(n, v)}
    return sorted(worth, key=lambda secret: (-len(secret[1]), secret[0]))


def masked_forms(name: str, value: str) -> list[tuple[str, str]]:
    """A short password such as `admin` or `1234` is masked only where it is given as one."""
    mark, variable = f"[secret:{name}]", name.partition(".")[0]
    if len(value) >= MIN_MASKED_CHARS:
        return [(mark, value)]
    is_password = _PASSWORD_NAME.search(variable)
    if (is_password or _TOKEN_NAME.search(variable)) and key_scan.is_distinctive(value):
        return [(mark, value)]
    if not is_password or len(value) < 4 or value.lower() in ("true", "false", "none", "null"):
        return []
    starts = [word + sign for word in (variable, "password") for sign in _ASSIGNMENTS]
    return [(f":{mark}@", f":{value}@"), *((start + mark, start + value) for start in starts)]


def _of_connectors() -> list[tuple[str, str]]:
    """Their URLs and the tokens in those. They are masked, and are never `available` to a job."""
    with suppress(OSError, ValueError, LookupError, TypeError):
        connectors = json.loads(ConnectorFolder().registry.read_bytes())["connectors"]
        return [
            (f"connector-{each['name']}", str(value)) for each in connectors for value in each["address"]["secrets"]
        ]
    return []


def masker() -> Callable[[str], str]:
    return _masker(tuple(to_mask()))


@lru_cache(maxsize=4)
def _masker(secrets: tuple[tuple[str, str], ...]) -> Callable[[str], str]:
    def mask(text: str) -> str:
        for replacement, secret in secrets:
            text = text.replace(secret, replacement)
        return text

    return mask
