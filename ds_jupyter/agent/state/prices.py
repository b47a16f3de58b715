"""What a call counts for in the cost budget when its price is unknown. It is labelled as an estimate."""

from ipaddress import ip_address
from urllib.parse import urlsplit

from ds_jupyter.agent.state.records import CallUsage, ModelChoice

# Dollars for a token of any kind, on the user's own server or in an outside agent's context, which is mostly cached.
FLAT_PRICE = 2e-6
# A hosted model that no price list has yet is most often a new and dear one.
_INPUT, _CACHED, _OUTPUT = 5e-6, 0.5e-6, 25e-6


def is_own_server(model: ModelChoice | None) -> bool:
    if not model or not model.base_url:
        return bool(model and model.name.startswith("ollama:"))
    host = ""
    try:
        host = urlsplit(model.base_url).hostname or ""
        return ip_address(host).is_private
    except ValueError:
        return "." not in host or host.endswith((".local", ".localhost", ".internal", ".lan"))


def assumed_cost(call: CallUsage, model: ModelChoice | None) -> float:
    sent, cached = (call.input_tokens or 0) + call.estimated_tokens, call.cached_tokens or 0
    if is_own_server(model):
        return (sent + (call.output_tokens or 0)) * FLAT_PRICE
    return max(sent - cached, 0) * _INPUT + cached * _CACHED + (call.output_tokens or 0) * _OUTPUT
