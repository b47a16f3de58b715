"""Building a pydantic-ai model from a quest's choice, and explaining why it did not answer."""

import os
import re
import time

from pydantic_ai import exceptions
from pydantic_ai.models import Model, infer_model

from ds_jupyter.agent.models import full_name, key_names
from ds_jupyter.errors import DsError
from ds_jupyter.store import secrets
from ds_jupyter.store.records import ModelChoice
from ds_jupyter.store.text import shorten

_OTHER_MODEL = "Choose another with `ds resume --model PROVIDER:NAME`, or add `--base-url` for your own server."
_SPAN = re.compile(
    r"(?:again in|retry in|resets? in|resets_in_seconds|retryDelay)\W+((?:\d+(?:\.\d+)? ?(?:[dhms][a-z]*)?,? ?)+)", re.I
)
_SECONDS = {"d": 86400, "h": 3600, "m": 60, "s": 1, "": 1, "ms": 0.001}
_LONGEST_WAIT = 8 * 86400


def build(choice: ModelChoice) -> Model:
    # Providers read their keys from the environment.
    os.environ.update(secrets.stored_keys())
    name, keys = full_name(choice), key_names(choice)
    key = next((os.environ[name] for name in keys if os.environ.get(name)), None)
    if choice.base_url:
        from pydantic_ai.models.openai import OpenAIChatModel
        from pydantic_ai.providers.openai_compatible import OpenAICompatibleProvider

        server = OpenAICompatibleProvider("server", base_url=choice.base_url, api_key=key or "none")
        return OpenAIChatModel(re.sub("^(openai|ollama):", "", name), provider=server)
    if keys and not key:
        raise DsError(f"{name} needs a key. In a terminal, run `jupyter ds key {keys[0]}`, then `ds resume`.")
    if ":" not in name:
        raise DsError(f"The model {name!r} is unknown: its name does not say who serves it. {_OTHER_MODEL}")
    os.environ.setdefault("OLLAMA_BASE_URL", "http://localhost:11434/v1")
    try:
        return infer_model(name)
    except (exceptions.UserError, ValueError, ImportError) as error:
        raise DsError(
            f"The model {name!r} cannot be used: {shorten(str(error), 300).rstrip('.')}. {_OTHER_MODEL}"
        ) from error


def wait_of(error: Exception) -> float:
    """How long the provider asks to be left alone: by `Retry-After`, or by the usual fields and words. Else 0."""
    said = str(getattr(error, "body", None) or "")
    seconds = float(getattr(error, "retry_after", None) or 0)
    if not seconds and (moment := re.search(r"resets?_at\W+(\d{10})\b", said)):
        seconds = int(moment[1]) - time.time()
    if not seconds and (span := _SPAN.search(said)):
        parts = re.findall(r"(\d+(?:\.\d+)?) ?(ms|[dhms]?)", span[1].lower())
        seconds = sum(float(number) * _SECONDS[unit] for number, unit in parts)
    return min(max(seconds, 0), _LONGEST_WAIT)


def explain(error: Exception, choice: ModelChoice, address: str | None) -> str:
    name = full_name(choice)
    status = getattr(error, "status_code", None)
    said = shorten(" ".join(str(getattr(error, "body", None) or error.__cause__ or error).split()), 300).rstrip(".")
    if isinstance(error, exceptions.ModelAuthenticationError) or status in (401, 403):
        key = next(iter(key_names(choice)), "NAME")
        return f"The key for {name} was refused (HTTP {status}: {said}). Run `jupyter ds key {key}`, then `ds resume`."
    if isinstance(error, exceptions.ModelNotFoundError) or status == 404:
        return f"The model {name!r} was not found at {address} (HTTP {status}: {said}). {_OTHER_MODEL}"
    if isinstance(error, exceptions.ModelConnectionError):
        return f"Cannot reach the model at {address}: {said}. Start it and `ds resume`, or `ds resume --base-url URL`."
    return f"{name} gave an error ({f'HTTP {status}: ' if status else ''}{said}). `ds resume` tries again."
