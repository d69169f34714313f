"""A provider's error, as a sentence that says what to do."""

from collections.abc import Mapping

from pydantic_ai.exceptions import ModelAPIError, ModelHTTPError

from gatelist.state.audit.redact import mask

_MAX_QUOTED = 300
_BAD_KEY = "refused the API key. Set a valid one, and start gatelist again."
_TOO_LONG = "refused the request. If the conversation has grown too long, begin a new one."
_BY_STATUS = {
    401: _BAD_KEY,
    402: "wants payment. Check the account's credit, then send again.",
    403: _BAD_KEY,
    404: "does not know it. Check 'model' in the policy, and the provider's address.",
    429: "has reached a rate limit or a quota. Wait, or check the account, then send again.",
}


def describe(model: str, error: Exception) -> str:
    lead = f"The model '{model}' failed"
    if isinstance(error, ModelHTTPError):
        status = error.status_code
        usual = _TOO_LONG if status < 500 else "is in trouble. Send again in a moment."
        words = " ".join(mask(_message_in(error.body)).split())[:_MAX_QUOTED]
        said = f"HTTP {status}: {words}" if words else f"HTTP {status}"
        return f"{lead}: its provider {_BY_STATUS.get(status, usual)} ({said})"
    if isinstance(error, ModelAPIError):
        advice = "Check the network and the provider's address, then send again."
        return f"{lead}: no whole answer came. {advice} ({mask(error.message)[:_MAX_QUOTED]})"
    return f"{lead}: {error}"


def _message_in(body: object) -> str:
    """Empty for a body that is not the provider's own, such as a proxy's page."""
    if not isinstance(body, Mapping):
        return ""
    message = body.get("message") or body.get("error")
    return message if isinstance(message, str) else _message_in(message)
